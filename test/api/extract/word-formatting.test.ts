import { describe, expect, test } from 'vitest'
import { buildDoc } from '../../support/doc-file.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildDocx, encodeUtf8 } from '../../support/files.ts'
import { buildDocxFromXml, buildStyledOdf } from '../../support/markup-files.ts'
import { encodeIntegers } from '../../support/ppt-file.ts'
import { readUploadedText } from '../../support/uploaded-text.ts'

const HIDDEN_NOTICE = '\n\n(Hidden text is omitted.)'

const readText = async (file: Uint8Array) => (await extractPageTexts(file)).join()

describe('DOCX', () => {
  const buildRun = (text: string, properties = '') =>
    `<w:r><w:rPr>${properties}</w:rPr><w:t xml:space="preserve">${text}</w:t></w:r>`
  const buildParagraph = (...runs: string[]) => `<w:p>${runs.join('')}</w:p>`
  const readDocx = (body: string, parts = {}) => readText(buildDocxFromXml(body, parts))
  const readRuns = (...runs: string[]) => readDocx(buildParagraph(...runs))
  const buildField = (instruction: string, data = '') =>
    `<w:r><w:fldChar w:fldCharType="begin"><w:ffData>${data}</w:ffData></w:fldChar></w:r>` +
    `<w:r><w:instrText>${instruction}</w:instrText></w:r>` +
    '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
  const SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'

  test.each([
    ['a symbol', '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', 'μ'],
    ['an unknown symbol', '<w:r><w:sym w:font="Custom" w:char="F041"/></w:r>', '\ufffd'],
    ['a symbol font', buildRun('ü', '<w:rFonts w:ascii="Wingdings"/>'), '✓'],
    ['a symbol field', buildField('SYMBOL 109 \\f "Symbol"'), 'μ'],
    ['a non-breaking hyphen', '<w:r><w:noBreakHyphen/></w:r>', '-'],
    ['a soft hyphen', '<w:r><w:softHyphen/></w:r>', ''],
    ['a superscript in two runs', buildRun('-', SUPERSCRIPT) + buildRun('3', SUPERSCRIPT), '^-3'],
    ['an italic superscript', buildRun('6', `<w:i/>${SUPERSCRIPT}`), '^6'],
    ['a subscript', buildRun('2', '<w:vertAlign w:val="subscript"/>'), '_2'],
    ['a raised digit', buildRun('6', '<w:position w:val="8"/>'), '^6'],
    ['an ordinal suffix', buildRun('th', SUPERSCRIPT), 'th'],
    [
      'a former superscript',
      buildRun('0', `<w:rPrChange><w:rPr>${SUPERSCRIPT}</w:rPr></w:rPrChange>`),
      '0',
    ],
    ['a check box', buildField('FORMCHECKBOX', '<w:checkBox><w:checked/></w:checkBox>'), '☒'],
    [
      'a cleared check box',
      buildField(
        'FORMCHECKBOX',
        '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>',
      ),
      '☐',
    ],
    [
      'a drop-down list',
      buildField(
        'FORMDROPDOWN',
        '<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/>' +
          '</w:ddList>',
      ),
      'B',
    ],
    [
      'a picture',
      '<w:r><w:drawing><docPr descr="R&amp;D"/><blip/></w:drawing></w:r>',
      '(picture not read: R&D)',
    ],
    [
      'an object',
      '<w:r><w:object><OLEObject ProgID="Visio"/></w:object></w:r>',
      '(embedded object not read: Visio)',
    ],
  ])('reads %s', async (_, runs, expected) => {
    expect(await readRuns(buildRun('10'), runs)).toBe(`10${expected}`)
  })

  test('delimits a superscript from the digit after it', async () => {
    expect(await readRuns(buildRun('x'), buildRun('2', SUPERSCRIPT), buildRun('5'))).toBe('x^(2)5')
  })

  test('omits text that an inherited style hides from an upload', async () => {
    const styles =
      '<w:style w:styleId="Base"><w:rPr><w:vanish/></w:rPr></w:style>' +
      '<w:style w:styleId="Old"><w:basedOn w:val="Base"/></w:style>'
    const body = buildParagraph(buildRun('90 ', '<w:rStyle w:val="Old"/>'), buildRun('30 days'))
    const file = buildDocxFromXml(body, { 'styles.xml': styles })
    expect(await readUploadedText('terms.docx', file)).toBe(`30 days${HIDDEN_NOTICE}`)
  })

  test('reports a document that has only a picture as without text', async () => {
    await expect(readRuns('<w:r><w:drawing><blip/></w:drawing></w:r>')).rejects.toThrow('no text')
  })

  const buildRow = (text: string, properties = '') =>
    `<w:tr><w:trPr>${properties}</w:trPr><w:tc>${buildParagraph(buildRun(text))}</w:tc></w:tr>`

  test('reads the rows of a repeating section', async () => {
    const section = `<w:sdt><w:sdtPr/><w:sdtContent>${buildRow('B')}</w:sdtContent></w:sdt>`
    expect(await readDocx(`<w:tbl>${buildRow('A')}${section}</w:tbl>`)).toContain('| B |')
  })

  test.each([
    [
      'hidden',
      '<w:r><w:rPr><w:vanish/></w:rPr><w:footnoteReference w:id="2"/></w:r>',
      HIDDEN_NOTICE,
    ],
    ['deleted', '<w:del><w:r><w:footnoteReference w:id="2"/></w:r></w:del>', ''],
  ])('omits a footnote whose reference is %s', async (_, reference, notice) => {
    const note = `<w:footnote w:id="2">${buildParagraph(buildRun('Old'))}</w:footnote>`
    const parts = { 'footnotes.xml': note }
    expect(await readDocx(buildParagraph(buildRun('Fee'), reference), parts)).toBe(`Fee${notice}`)
  })

  test('does not count layout properties towards the limit of the converter', async () => {
    const run = buildRun('a', '<w:sz w:val="20"/><w:lang w:val="en"/>'.repeat(40))
    expect(await readRuns(run.repeat(2100))).toHaveLength(2100)
  })

  test('omits a deleted row', async () => {
    const text = await readDocx(`<w:tbl>${buildRow('A')}${buildRow('B', '<w:del/>')}</w:tbl>`)
    expect(text.match(/[AB]/g)).toEqual(['A'])
  })

  test('marks the prompt of an empty content control', async () => {
    const content = `<w:sdtContent>${buildParagraph(buildRun('Choose'))}</w:sdtContent>`
    expect(await readDocx(`<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>${content}</w:sdt>`)).toBe(
      'Choose (not filled in)',
    )
  })

  test('repeats merged cells across and down', async () => {
    const buildCell = (text: string, properties = '') =>
      `<w:tc><w:tcPr>${properties}</w:tcPr>${buildParagraph(buildRun(text))}</w:tc>`
    const rows = [
      buildCell('Shop', '<w:vMerge w:val="restart"/>') +
        buildCell('2025', '<w:gridSpan w:val="2"/>'),
      buildCell('', '<w:vMerge/>') + buildCell('Q1') + buildCell('Q2'),
    ]
    expect(await readDocx(`<w:tbl><w:tr>${rows.join('</w:tr><w:tr>')}</w:tr></w:tbl>`)).toContain(
      '| Shop | 2025 | 2025 |\n| Shop | Q1 | Q2 |',
    )
  })

  test.each([
    ['chunk.html', '<html><body><p>Failed</p></body></html>', 'Failed'],
    ['chunk.mht', 'MIME-Version: 1.0\r\nContent-Type: text/html\r\n\r\n<p>Failed</p>', 'Failed'],
    ['chunk.rtf', '{\\rtf1 Failed}', 'Failed'],
    ['chunk.txt', 'Failed', 'Failed'],
    ['chunk.docx', buildDocx(['Failed']), 'Failed'],
    ['truncated.rtf', '{\\rtf1 Fail', '(embedded object not read)'],
  ])('reads the altChunk %s in its position', async (name, content, expected) => {
    const body = ['A', 'B']
      .map((text) => buildParagraph(buildRun(text)))
      .join('<w:altChunk r:id="rId1"/>')
    expect(await readDocx(body, { [name]: content })).toBe(`A\n\n${expected}\n\nB`)
  })

  describe('numbering', () => {
    const buildLevel = (index: number, template: string) =>
      `<w:lvl w:ilvl="${index}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>` +
      `<w:lvlText w:val="${template}"/></w:lvl>`
    const buildInstance = (id: number, overrides = '') =>
      `<w:num w:numId="${id}"><w:abstractNumId w:val="1"/>${overrides}</w:num>`
    const numbering =
      `<w:abstractNum w:abstractNumId="1">${buildLevel(0, '%1.')}${buildLevel(1, '%1.%2')}` +
      '</w:abstractNum>' +
      buildInstance(1) +
      buildInstance(2) +
      buildInstance(3, '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>')
    const buildItem = (id: number, level: number, properties = '', runs = buildRun('x')) =>
      buildParagraph(
        `<w:pPr><w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="${id}"/></w:numPr>` +
          `${properties}</w:pPr>`,
        runs,
      )
    const deletedItem = buildItem(
      1,
      0,
      '<w:rPr><w:del/></w:rPr>',
      `<w:del>${buildRun('old')}</w:del>`,
    )

    test.each([
      ['continues in another instance', buildItem(2, 0) + buildItem(2, 1), ['2.', '2.1']],
      ['restarts once at an override', buildItem(3, 0) + buildItem(3, 0), ['7.', '8.']],
      ['skips a deleted paragraph', deletedItem + buildItem(1, 0), ['2.']],
      ['continues in a heading', buildItem(2, 0, '<w:outlineLvl w:val="0"/>'), ['2.']],
    ])('%s', async (_, items, expected) => {
      const text = await readDocx(buildItem(1, 0) + items, { 'numbering.xml': numbering })
      expect(text.match(/[\d.]+/g)).toEqual(['1.', ...expected])
    })
  })
})

describe('DOC', () => {
  test.each([
    ['a superscript', '6', [0x48, 0x2a, 1], '^6'],
    ['a symbol', '(', [0x09, 0x6a, 0, 0, 0x6d, 0xf0], 'μ'],
    ['a symbol font', 'm', [0x4f, 0x4a, 0, 0], 'μ'],
    ['hidden text', '90', [0x3c, 0x08, 1], HIDDEN_NOTICE],
    ['a picture', '\x01', [], '(picture not read)'],
  ])('reads %s', async (_, text, properties, expected) => {
    const file = buildDoc(['10', { text, properties }, '\r'], { font: 'Symbol' })
    expect(await readText(file)).toBe(`10${expected}`)
  })

  test.each([
    ['visible', [], 'Fee[^1]\n\n[^1]: Net'],
    ['hidden', [0x3c, 0x08, 1], 'Fee'],
  ])('has a footnote only if its reference is visible: %s', async (_, properties, expected) => {
    const file = buildDoc(['Fee', { text: '\x02', properties }, '\r'], { footnote: 'Net' })
    expect(await readText(file)).toBe(expected)
  })

  test.each([
    ['FORMCHECKBOX', 1, '☒'],
    ['FORMDROPDOWN', 2, 'B'],
  ])('reads the state of a %s field', async (instruction, type, expected) => {
    const entries = [0xffff, 2, 0, 1, 'A'.charCodeAt(0), 1, 'B'.charCodeAt(0)]
    const data = [
      ...Array(72).fill(0),
      ...encodeIntegers(2, type | (1 << 2), ...Array(15).fill(0), ...entries),
    ]
    const fieldData = { text: '\x01', properties: [0x03, 0x6a, 0, 0, 0, 0] }
    const file = buildDoc([`Choice: \x13 ${instruction} `, fieldData, '\x15\r'], { data })
    expect(await readText(file)).toBe(`Choice: ${expected}`)
  })
})

describe('RTF', () => {
  const FONTS = String.raw`{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}`

  test.each([
    ['a superscript', String.raw`\super \'e96\nosupersub .`, '^é6.'],
    ['a symbol font', String.raw`{\f1 m\'b1\u-3987\'3f}`, 'μ±μ'],
    ['a symbol field', String.raw`{\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt}}`, 'μ'],
    ['hidden text', String.raw`\v 9\u233?\emdash\v0 0`, `0${HIDDEN_NOTICE}`],
    [
      'a check box',
      String.raw`{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\ffres25\ffdefres1}}}}`,
      '☒',
    ],
    [
      'a drop-down list',
      String.raw`{\field{\*\fldinst FORMDROPDOWN{\*\formfield{\ffres1{\*\ffl A}{\*\ffl B}}}}}`,
      'B',
    ],
    [
      'a picture once',
      String.raw`{\*\shppict{\pict 00}}{\nonshppict{\pict 00}}`,
      '(picture not read)',
    ],
  ])('reads %s', async (_, content, expected) => {
    expect(await readText(encodeUtf8(`{\\rtf1\\ansi${FONTS}10${content}}`))).toBe(`10${expected}`)
  })
})

test.each([
  ['v', HIDDEN_NOTICE],
  ['deleted', ''],
])('an RTF omits a footnote whose reference has the property %s', async (property, notice) => {
  const rtf = `{\\rtf1 Fee{\\${property}\\chftn{\\footnote\\plain Old}}}`
  expect(await readText(encodeUtf8(rtf))).toBe(`Fee${notice}`)
})

test('an RTF paragraph has the number that its writer stored', async () => {
  const rtf = String.raw`{\rtf1{\listtext\pard\plain 3.1\tab}\pard\ls2\ilvl1 Notice\par}`
  expect(await readText(encodeUtf8(rtf))).toBe('3.1 Notice')
})

test('an RTF paragraph keeps its text before a misplaced number', async () => {
  const rtf = String.raw`{\rtf1 Terms{\listtext 1.\tab} apply\par}`
  expect(await readText(encodeUtf8(rtf))).toContain('Terms apply')
})

describe('ODT', () => {
  const SPAN = '<text:span text:style-name="T">m</text:span>'

  test.each([
    ['a superscript', 'style:text-position="super 58%"', '^m'],
    ['a symbol font', 'style:font-name="Symbol"', 'μ'],
    ['hidden text', 'text:display="none"', HIDDEN_NOTICE],
  ])('reads %s', async (_, attribute, expected) => {
    const styles = { 'text/T': `<style:text-properties ${attribute}/>` }
    expect(await readText(buildStyledOdf('text', `<text:p>10${SPAN}</text:p>`, styles))).toBe(
      `10${expected}`,
    )
  })

  test.each([
    [
      'a hidden section',
      '<text:section text:display="none"><text:p>Old</text:p></text:section><text:p>New</text:p>',
      `New${HIDDEN_NOTICE}`,
    ],
    [
      'a check box',
      '<office:forms xmlns:form="form">' +
        '<form:checkbox form:id="c" form:label="Insured" form:current-state="checked"/>' +
        '</office:forms><text:p><draw:control draw:control="c"/></text:p>',
      '☒ Insured',
    ],
    [
      'the text of a shape',
      '<text:p><draw:custom-shape><text:p>5</text:p></draw:custom-shape>6</text:p>',
      '6\n\n5',
    ],
  ])('reads %s', async (_, body, expected) => {
    expect(await readText(buildStyledOdf('text', body))).toBe(expected)
  })

  test('continues a nested list without counting the item that wraps it', async () => {
    const levels = [1, 2].map(
      (level) =>
        `<text:list-level-style-number text:level="${level}" ` +
        `num-format="1" text:display-levels="${level}"/>`,
    )
    const buildList = (...items: string[]) =>
      `<text:list text:style-name="L" text:continue-numbering="true">` +
      `${items.map((item) => `<text:list-item>${item}</text:list-item>`).join('')}</text:list>`
    const paragraph = '<text:p>x</text:p>'
    const body =
      buildList(paragraph + buildList(paragraph)) +
      paragraph +
      buildList(buildList(paragraph), paragraph)
    const styles =
      `<styles xmlns:text="text"><text:list-style name="L">${levels.join('')}</text:list-style>` +
      '</styles>'
    const text = await readText(buildStyledOdf('text', body, {}, { 'styles.xml': styles }))
    expect(text.match(/[\d.]+/g)).toEqual(['1', '1.1', '1.2', '2'])
  })

  test('reads the title and the data of a chart', async () => {
    const chart =
      '<chart:chart><chart:title><text:p>Sales</text:p></chart:title><table:table>' +
      '<table:table-row>' +
      '<table:table-cell><text:p>77</text:p></table:table-cell></table:table-row>' +
      '</table:table></chart:chart>'
    const body = '<text:p><draw:frame><draw:object href="./Chart"/></draw:frame></text:p>'
    const file = buildStyledOdf('text', body, {}, { 'Chart/content.xml': chart })
    expect(await readText(file)).toMatch(/^Chart: Sales\n.*77/s)
  })
})
