import { Buffer } from 'node:buffer'
import { utils, write } from '@e965/xlsx'
import { unzipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { readWorkbook } from '../../../src/tabular/workbook.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildOpenDocument, encodeLatin1, encodeUtf8, encodeUtf16 } from '../../support/files.ts'
import {
  buildRelationships,
  buildXlsFromRecords,
  buildXlsRecord,
  buildXlsxFromCells,
  editZip,
  encodeWords,
} from '../../support/workbook-files.ts'

const readSheet = async (file) => (await extractPageTexts(file))[0]
const writeSheet = (rows, bookType) =>
  write(utils.book_new(utils.aoa_to_sheet(rows), 'S'), { type: 'buffer', bookType, bookSST: true })

describe.each(['xlsx', 'xlsb', 'xls', 'ods', 'xlml'])('%s', (bookType) => {
  const readCell = (cell) => readSheet(writeSheet([['A'], [{ t: 's', ...cell }]], bookType))

  test("includes a link's address", async () => {
    const text = await readCell({ v: 'Open', l: { Target: 'https://example.com/a' } })
    expect(text).toContain('| Open (link: https://example.com/a) |')
  })

  test('includes a comment', async () => {
    expect(await readCell({ v: '5', c: [{ a: 'Ana', t: 'Net' }] })).toContain('5 (comment: Net)')
  })
})

describe('XLSX', () => {
  const renderRun = (text, properties) => `<r><rPr>${properties}</rPr><t>${text}</t></r>`
  const SUPERSCRIPT = '<vertAlign val="superscript"/>'

  test.each([
    ['10^6 cycles', `<r><t>10</t></r>${renderRun(6, SUPERSCRIPT)}<r><t> cycles</t></r>`],
    ['🟢 𠮷', '<t>&#128994; &#x20BB7;</t>'],
    ['1st', `<r><t>1</t></r>${renderRun('st', SUPERSCRIPT)}`],
    ['101_2', `<r><t>101</t></r>${renderRun(2, '<vertAlign val="subscript"/>')}`],
    ['50 μg', `<r><t>50 </t></r>${renderRun('m', '<rFont val="Symbol"/>')}<r><t>g</t></r>`],
    ['~~60~~30 days', `${renderRun(60, '<strike/>')}${renderRun('30 days', '<strike val="0"/>')}`],
  ])('reads rich text as %s', async (expected, runs) => {
    const file = buildXlsxFromCells([`<c t="inlineStr"><is>${runs}</is></c>`])
    expect(await readSheet(file)).toContain(`| ${expected} |`)
  })

  test("applies a cell's symbol font only to the runs without their own", async () => {
    const runs = `<r><t>ü</t></r>${renderRun(' Paid', '<rFont val="Arial"/>')}`
    const file = buildXlsxFromCells(
      [`<c s="1" t="str"><v>ü</v></c><c s="1" t="inlineStr"><is>${runs}</is></c>`],
      {
        'xl/styles.xml':
          '<styleSheet><fonts><font></font><font><name val="Wingdings"/></font></fonts>' +
          '<cellXfs><xf fontId="0"/><xf fontId="1"/></cellXfs></styleSheet>',
      },
    )
    expect(await readSheet(file)).toContain('| ✓ | ✓ Paid |')
  })

  test('lists text boxes, charts, pictures and check boxes after the table', async () => {
    const renderParagraph = (text) => `<a:p><a:r><a:t>${text}</a:t></a:r></a:p>`
    const renderCheckbox = (label, state) =>
      `<v:shape><v:textbox><div>${label}</div></v:textbox>` +
      `<x:ClientData ObjectType="Checkbox">${state}</x:ClientData></v:shape>`
    const file = buildXlsxFromCells([], {
      'xl/worksheets/_rels/sheet1.xml.rels': buildRelationships({
        drawing: '../drawings/d.xml',
        vmlDrawing: '/xl/drawings/v.vml',
      }),
      'xl/drawings/d.xml':
        `<xdr:grpSp><xdr:sp>${renderParagraph('No VAT')}</xdr:sp></xdr:grpSp>` +
        `<mc:Fallback><xdr:sp>${renderParagraph('No VAT')}</xdr:sp></mc:Fallback>` +
        '<xdr:pic><xdr:cNvPr descr="A > B"/></xdr:pic>' +
        '<xdr:graphicFrame><c:chart r:id="chart"/></xdr:graphicFrame>',
      'xl/drawings/_rels/d.xml.rels': buildRelationships({ chart: '../charts/c.xml' }),
      'xl/charts/c.xml': `${renderParagraph('Sales')}<c:plotArea>${renderParagraph('Axis')}`,
      'xl/drawings/v.vml':
        renderCheckbox('Yes', '') + renderCheckbox('No', '<x:Checked>1</x:Checked>'),
    })
    expect((await readSheet(file)).split('\n\n').slice(1)).toEqual([
      'Text box: No VAT',
      '(picture not read: A > B)',
      '(chart not read: Sales)',
      '☐ Yes',
      '☒ No',
    ])
  })

  test('includes a page header, and omits a footer that has only page numbers', async () => {
    const margins =
      '<oddHeader>&amp;CDraft &amp;P</oddHeader><oddFooter>Page &amp;P of &amp;N</oddFooter>'
    const file = buildXlsxFromCells([], {
      'xl/worksheets/sheet1.xml': (xml) => xml.replace('</sheetData>', (tag) => tag + margins),
    })
    expect(await readSheet(file)).toMatch(/\|\n\nPage header: Draft$/)
  })

  test('includes the address in a HYPERLINK formula', async () => {
    const cell = '<c t="str"><f>HYPERLINK("https://example.com/a","Go")</f><v>Go</v></c>'
    expect(await readSheet(buildXlsxFromCells([cell]))).toContain(
      'Go (link: https://example.com/a)',
    )
  })

  test('names a picture in a cell in place of its stored error', async () => {
    const file = buildXlsxFromCells(['<c t="e" vm="1"><v>#VALUE!</v></c>'])
    expect(await readSheet(file)).toContain('| (picture or linked data not read) |')
  })
})

describe('XLS', () => {
  const buildFont = (scriptCode) =>
    buildXlsRecord(0x31, encodeWords(200, 0, 0, 400, scriptCode, 0, 0), [1, 0, 0x41])
  const buildObject = (type) =>
    buildXlsRecord(0x5d, encodeWords(0x15, 18, type, 1, ...Array(9).fill(0)))

  test('marks a superscript in a shared string that spans two records', async () => {
    const strings = [
      buildXlsRecord(0xfc, encodeWords(1, 0, 1, 0, 3), [0x08], encodeWords(1), Buffer.from('10')),
      buildXlsRecord(0x3c, [1], Buffer.from('6', 'utf16le'), encodeWords(2, 5)),
    ]
    const fonts = [0, 0, 0, 0, 1].map(buildFont)
    const cell = buildXlsRecord(0xfd, encodeWords(0, 0, 0, 0, 0))
    expect(await readSheet(buildXlsFromRecords([...fonts, ...strings], [cell]))).toContain('10^6')
  })

  test('lists a text box and a chart', async () => {
    const records = [
      buildObject(6),
      buildXlsRecord(0x1b6, encodeWords(0, 0, 0, 0, 0, 6, 0, 0, 0)),
      buildXlsRecord(0x3c, [0], Buffer.from('No VAT')),
      buildObject(5),
    ]
    const text = await readSheet(buildXlsFromRecords([], records))
    expect(text).toBe('Text box: No VAT\n\n(chart not read)')
  })
})

test('marks a superscript in XLSB', async () => {
  const file = writeSheet([['106']], 'xlsb')
  const styles = Buffer.from(unzipSync(file)['xl/styles.bin'])
  // The only font has a height of 240 and a weight of 400. Its script code follows them.
  const fontOffset = styles.indexOf(encodeWords(240, 0, 400))
  const font = Buffer.from(styles.subarray(fontOffset - 2, fontOffset + styles[fontOffset - 1]))
  font[8] = 1
  const fontEnd = fontOffset - 2 + font.length
  const richString = [
    [19, 19, 1],
    encodeWords(3, 0),
    Buffer.from('106', 'utf16le'),
    encodeWords(1, 0, 2, 1),
  ]
  const richFile = editZip(file, {
    'xl/styles.bin': Buffer.concat([styles.subarray(0, fontEnd), font, styles.subarray(fontEnd)]),
    'xl/sharedStrings.bin': Buffer.concat(richString.map((field) => Buffer.from(field))),
  })
  expect(await readSheet(richFile)).toContain('| 10^6 |')
})

test("reads a superscript in ODS, and keeps a shape's text out of its cell", async () => {
  const file = buildOpenDocument(
    'spreadsheet',
    `<style:style style:name="T">
    <style:text-properties style:text-position="super 58%"/></style:style>
    <table:table table:name="S"><table:table-row><table:table-cell office:value-type="string">
    <draw:custom-shape><text:p>No VAT</text:p></draw:custom-shape>
    <draw:frame><draw:image/><svg:desc>Logo</svg:desc></draw:frame>
    <text:p>10<text:span text:style-name="T">6</text:span></text:p>
    </table:table-cell></table:table-row></table:table>`,
  )
  expect(await readSheet(file)).toBe(
    '| 10^6 |\n| --- |\n\nText box: No VAT\n\n(picture not read: Logo)',
  )
})

test('applies the percentage format of an ODS column to its cells', async () => {
  const file = buildOpenDocument(
    'spreadsheet',
    `<number:percentage-style style:name="N"><number:number number:min-integer-digits="1"/>
    <number:text>%</number:text></number:percentage-style>
    <style:style style:name="c" style:family="table-cell" style:data-style-name="N"/>
    <table:table table:name="S"><table:table-column table:default-cell-style-name="c"/>
    <table:table-row><table:table-cell office:value-type="percentage" office:value="0.25">
    <text:p>25%</text:p></table:table-cell></table:table-row></table:table>`,
  )
  expect(await readSheet(file)).toContain('| 25% |')
})

describe('Excel 2003 XML', () => {
  const NAMESPACE = 'urn:schemas-microsoft-com:office:spreadsheet'
  const renderCell = (xml) => `<Cell><ss:Data ss:Type="String">${xml}</ss:Data></Cell>`
  const renderWorkbook = (cells, encoding = 'UTF-8') =>
    `<?xml version="1.0" encoding="${encoding}"?><?mso-application progid="Excel.Sheet"?>
    <Workbook xmlns="${NAMESPACE}" xmlns:ss="${NAMESPACE}"><Worksheet ss:Name="S"><Table>
    <Row>${['A', 'B', 'C'].map(renderCell).join('')}</Row><Row>${cells}</Row>
    </Table></Worksheet></Workbook>`

  test.each([
    ['UTF-8', encodeUtf8],
    ['UTF-16', encodeUtf16],
    ['windows-1252', encodeLatin1],
  ])('reads a workbook in %s', async (encoding, encodeText) => {
    const file = encodeText(renderWorkbook(renderCell('Müller'), encoding))
    expect(await readSheet(file)).toBe('| A | B | C |\n| --- | --- | --- |\n| Müller |')
  })

  test.each([
    ['a superscript', renderCell('10<Sup>6</Sup>'), '| 10^6 |'],
    ['CDATA', renderCell('<![CDATA[a <b> & c]]>'), '| a <b> & c |'],
    ['a formula without a result', '<Cell ss:Formula="=R[-1]C"/>', '| =A1 (not calculated) |'],
    ['an empty merged cell', `<Cell ss:MergeAcross="1"/>${renderCell('x')}`, '|  |  | x |'],
  ])('reads %s', async (_title, cells, expected) => {
    expect((await readSheet(encodeUtf8(renderWorkbook(cells)))).split('\n').at(-1)).toBe(expected)
  })

  test('keeps other XML with the root Workbook verbatim', async () => {
    const xml = '<Workbook xmlns="urn:example"><Page/></Workbook>'
    expect(await readSheet(encodeUtf8(xml))).toBe(xml)
  })
})

test.each([
  [1251, [0xd1, 0xf7, 0xb8, 0xf2], 'Счёт'],
  [850, [0x4d, 0x81, 0x6c, 0x6c], 'Müll'],
  [932, [0x90, 0xbf, 0x8b, 0x81], '請求'],
])('decodes an Excel 2 workbook in code page %i', async (codePage, textBytes, expectedText) => {
  const encodeRecord = (type, data) => [type, 0, data.length, 0, ...data]
  const bytes = Uint8Array.from([
    ...encodeRecord(0x09, [2, 0, 0x10, 0]),
    ...encodeRecord(0x42, [codePage & 0xff, codePage >> 8]),
    ...encodeRecord(0x04, [0, 0, 0, 0, 0, 0, 0, textBytes.length, ...textBytes]),
    ...encodeRecord(0x0a, []),
  ])
  const [row] = readWorkbook(bytes).sheets[0].readRows()
  expect(row.cells).toEqual([expectedText])
})
