import { Buffer } from 'node:buffer'
import { describe, expect, test } from 'vitest'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { renderRelationships, truncateFile } from '../../support/files.ts'
import { buildPptxFromXml, buildStyledOdf } from '../../support/markup-files.ts'
import {
  buildAtom,
  buildContainer,
  buildDrawing,
  buildPpt,
  buildShape,
  buildString,
  buildTextBox,
  encodeIntegers,
} from '../../support/ppt-file.ts'

describe('PPTX', () => {
  const buildTextShape = (runs = '', properties = '') =>
    `<p:sp><p:nvSpPr><p:cNvPr ${properties}/></p:nvSpPr><p:txBody><a:p><a:r><a:t>10</a:t>` +
    `</a:r>${runs}</a:p></p:txBody></p:sp>`

  test.each([
    ['a superscript', buildTextShape('<a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'), '10^6'],
    [
      'a symbol',
      buildTextShape('<a:r><a:rPr><a:sym typeface="Symbol"/></a:rPr><a:t>\uf06dg</a:t></a:r>'),
      '10μg',
    ],
    [
      'a hidden shape',
      buildTextShape('', 'hidden="1"') + buildTextShape(),
      '10\n\n(Hidden text is omitted.)',
    ],
    [
      'a footer',
      buildTextShape().replace('</p:nvSpPr>', '<p:nvPr><p:ph type="ftr"/></p:nvPr>$&'),
      'Footer: 10',
    ],
    ['a picture', `${buildTextShape()}<p:pic/>`, '10\n\n(picture not read)'],
  ])('reads %s', async (_, shapes, expected) => {
    expect(await extractPageTexts(buildPptxFromXml(shapes))).toEqual([expected])
  })

  test('marks a hidden slide', async () => {
    expect(await extractPageTexts(buildPptxFromXml(buildTextShape(), 'show="0"'))).toEqual([
      '(hidden slide)\n\n10',
    ])
  })

  test('reads the address of a linked shape', async () => {
    const shape = buildTextShape().replace(
      '/></p:nvSpPr>',
      '><a:hlinkClick r:id="rId1"/></p:cNvPr></p:nvSpPr>',
    )
    const file = buildPptxFromXml(shape, '', {
      'ppt/slides/_rels/slide1.xml.rels': renderRelationships([
        ['hyperlink', 'https://example.com/'],
      ]),
    })
    expect(await extractPageTexts(file)).toEqual(['10\n\n(link: https://example.com/)'])
  })

  test('appends a comment before its reply', async () => {
    const buildBody = (text: string) =>
      `<m:txBody><a:p><a:r><a:t>${text}</a:t></a:r></a:p></m:txBody>`
    const file = buildPptxFromXml(buildTextShape(), '', {
      'ppt/authors.xml': '<list><m:author id="1" name="Ines"/><m:author id="2" name="Bo"/></list>',
      'ppt/slides/_rels/slide1.xml.rels': renderRelationships([['comments', '../comments/a.xml']]),
      'ppt/comments/a.xml':
        `<m:cm authorId="1"><m:reply authorId="2">${buildBody('No')}</m:reply>` +
        `${buildBody('Low?')}</m:cm>`,
    })
    expect(await extractPageTexts(file)).toEqual([
      '10\n\nComment by Ines: Low?\n\nComment by Bo: No',
    ])
  })
})

describe('ODP', () => {
  const FRAME = '<draw:frame><draw:text-box><text:p>10</text:p></draw:text-box></draw:frame>'

  test('marks a hidden slide', async () => {
    const file = buildStyledOdf(
      'presentation',
      `<draw:page draw:style-name="H">${FRAME}</draw:page>`,
      {
        'drawing-page/H': '<style:drawing-page-properties presentation:visibility="hidden"/>',
      },
    )
    expect(await extractPageTexts(file)).toEqual(['(hidden slide)\n\n10'])
  })

  test('appends a comment', async () => {
    const comment =
      '<office:annotation><creator>Ines</creator><text:p>Low?</text:p></office:annotation>'
    const file = buildStyledOdf('presentation', `<draw:page>${comment}${FRAME}</draw:page>`)
    expect(await extractPageTexts(file)).toEqual(['10\n\nComment by Ines: Low?'])
  })
})

describe('PPT', () => {
  const buildText = (text: string, ...records: Buffer[]) =>
    buildDrawing(buildShape(buildTextBox(text, ...records)))
  /** Each run is a length, a mask and 16-bit fields. A paragraph run also has a level. */
  const buildStyles = (length: number, hasBullet: boolean, ...runs: number[][]) =>
    buildAtom(
      0x0fa1,
      Buffer.concat([
        encodeIntegers(2, length + 1, 0, 0, 1, 0, Number(hasBullet)),
        ...runs.flatMap((run) => [
          encodeIntegers(4, ...run.slice(0, 2)),
          encodeIntegers(2, ...run.slice(2)),
        ]),
      ]),
    )

  test('has a page for each slide, and marks a hidden one', async () => {
    const hidden = buildAtom(0x03f9, encodeIntegers(2, 0, 0, 0, 0, 0, 4, 0, 0))
    const file = buildPpt([[buildText('One')], [], [hidden, buildText('Three')]])
    expect(await extractPageTexts(file)).toEqual(['One', '', '(hidden slide)\n\nThree'])
  })

  test('reads a superscript and a symbol font', async () => {
    const styles = buildStyles(5, false, [2, 0], [1, 0x8_0000, 30], [3, 0x1_0000, 0])
    const font = buildAtom(0x0fb7, Buffer.from('Symbol', 'utf16le'))
    expect(await extractPageTexts(buildPpt([[buildText('106 W', styles)]], font))).toEqual([
      '10^6 Ω',
    ])
  })

  test('numbers paragraphs from their start value', async () => {
    const numbering = buildAtom(0x0fac, encodeIntegers(2, 0, 0x300, 1, 3, 4, 0, 0, 0, 0))
    const shape = buildShape(numbering, buildTextBox('A\rB', buildStyles(3, true, [4, 0])))
    expect(await extractPageTexts(buildPpt([[buildDrawing(shape)]]))).toEqual(['4. A\n5. B'])
  })

  test('reads the address of a link', async () => {
    const link = buildContainer(
      0x0fd7,
      buildAtom(0x0fd3, encodeIntegers(4, 9)),
      buildString('https://example.com/', 1),
    )
    const action = buildContainer(0x0ff2, buildAtom(0x0ff3, encodeIntegers(4, 0, 9)))
    const text = buildText('See terms', action, buildAtom(0x0fdf, encodeIntegers(4, 4, 9)))
    expect(await extractPageTexts(buildPpt([[text]], link))).toEqual([
      'See [terms](https://example.com/)',
    ])
  })

  test('appends a comment', async () => {
    const comment = buildContainer(0x2ee0, buildString('Ines', 0), buildString('Low?', 1))
    expect(await extractPageTexts(buildPpt([[buildText('10'), comment]]))).toEqual([
      '10\n\nComment by Ines: Low?',
    ])
  })

  test('reads a table with a merged cell', async () => {
    const buildCell = (text: string, ...edges: number[]) =>
      buildShape(buildAtom(0xf00f, encodeIntegers(4, ...edges)), buildTextBox(text))
    const table = buildContainer(
      0xf003,
      buildShape(buildAtom(0xf122, encodeIntegers(2, 0x39f, 1, 0), 1)),
      buildCell('2', 10, 10, 20, 20),
      buildCell('1', 10, 0, 20, 10),
      buildCell('North', 0, 0, 10, 20),
    )
    expect(await extractPageTexts(buildPpt([[buildDrawing(table)]]))).toEqual([
      '| North | 1 |\n| --- | --- |\n| North | 2 |',
    ])
  })

  test('reports a truncated file as damaged', async () => {
    const file = buildPpt([[buildText('x'.repeat(100_000))]])
    await expect(extractPageTexts(truncateFile(file))).rejects.toThrow('damaged')
  })
})
