import { describe, expect, test } from 'vitest'
import { extractText } from '../../../src/extract/index.ts'
import { withPdfDocument } from '../../../src/extract/pdf/document.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildPdf, drawText } from '../../support/files.ts'

const readContent = async (content: string, annotations: string[] = []) =>
  (await extractPageTexts(buildPdf([{ content, annotations }])))[0]
/** Draws runs of `[text, font, size, rise]` on one line. */
const drawRuns = (...runs: [string, string?, number?, number?][]) =>
  `BT 72 700 Td ${runs
    .map(([text, font = 'F', size = 10, rise = 0]) => `/${font} ${size} Tf ${rise} Ts (${text}) Tj`)
    .join(' ')} ET\n`

describe('characters', () => {
  test.each([
    ['an exponent', drawRuns(['10'], ['6', 'F', 7, 4], [' cycles']), '10^6 cycles'],
    ['a note marker', drawRuns(['EUR 250'], ['1', 'F', 7, 4], ['.']), 'EUR 250^1.'],
    ['a raised number of full size', drawRuns(['10'], ['3', 'F', 10, 4]), '10^3'],
    ['the marker that starts a note', drawRuns(['1', 'F', 7, 4], ['Net']), '^1 Net'],
    [
      'a marker that is drawn last',
      drawRuns(['EUR 250']) + drawText(72, 600, 'End') + drawText(113, 704, '1', 'F', 7),
      'EUR 250^1\nEnd',
    ],
    ['an ordinal', drawRuns(['1'], ['st', 'F', 7, 4], [' May']), '1st May'],
    ['OpenSymbol bullets', drawRuns(['\x01\x02\x03', 'OpenSymbol'], [' Item']), '••✓ Item'],
    ['a subscript of a number', drawRuns(['101'], ['2', 'F', 7, -2]), '101_2'],
    ['a subscript of a letter', drawRuns(['H'], ['2', 'F', 7, -2], ['O']), 'H2O'],
    ['the Symbol font', drawRuns(['50 '], ['m', 'Symbol'], ['g '], ['\xb1', 'Symbol']), '50 µg ±'],
    [
      'Wingdings',
      drawRuns(['\xfe', 'Wingdings'], [' A '], ['\xa8', 'Wingdings'], [' B']),
      '☑ A ☐ B',
    ],
    ['Zapf Dingbats', drawRuns(['Paid '], ['4', 'Dingbats']), 'Paid ✔'],
  ])('reads %s', async (_, content, expected) => {
    expect(await readContent(content)).toBe(expected)
  })

  const TERMS = drawText(72, 700, '3060 days')

  test('marks text that a line strikes out', async () => {
    expect(await readContent(`${TERMS}72 703 m 83 703 l S`)).toBe('~~30~~60 days')
  })

  test('marks text that an annotation strikes out', async () => {
    const annotation =
      '/Subtype /StrikeOut /Rect [72 698 83 708] /QuadPoints [72 708 83 708 72 698 83 698]'
    expect(await readContent(TERMS, [annotation])).toBe('~~30~~60 days')
  })

  test.each([
    ['invisible', '3 Tr'],
    ['clipped', '0 0 80 20 re W n'],
  ])('does not strike out %s text', async (_, state) => {
    expect(await readContent(`q ${state}\n${TERMS}Q 72 703 m 83 703 l S`)).toBe('3060 days')
  })

  test.each([
    ['an underline', '72 698.5 m 118 698.5 l S'],
    ['a line across the page', '20 703 m 500 703 l S'],
  ])('does not take %s for a deletion', async (_, line) => {
    expect(await readContent(TERMS + line)).toBe('3060 days')
  })
})

describe('forms', () => {
  const drawBox = (x: number) => `${x} 699 10 10 re S\n`
  const OPTIONS =
    drawText(72, 700, 'Approved?') + drawText(215, 700, 'Yes') + drawText(295, 700, 'No')
  const BOXES = OPTIONS + drawBox(200) + drawBox(280)
  const buildCheckbox = (x: number, name: string, state: string) =>
    `/Subtype /Widget /FT /Btn /T (${name}) /Rect [${x} 699 ${x + 10} 709] /V /${state} ` +
    `/AS /${state} /AP << /N << /Yes 1 0 R /Off 1 0 R >> >>`

  test.each([
    ['a cross', '280 699 m 290 709 l S 280 709 m 290 699 l S'],
    ['a tick', '282 704 m 285 701 l 292 712 l S'],
    ['a solid square', '282.5 701.5 5 5 re f'],
    ['a letter', drawText(281.5, 700.5, 'X')],
    ['a dingbat', drawText(281, 700.5, '4', 'Dingbats')],
  ])('reads a drawn checkbox that is marked with %s', async (_, mark) => {
    expect(await readContent(BOXES + mark)).toBe('Approved? ☐ Yes ☒ No')
  })

  test('reads a checkbox that follows its label', async () => {
    const boxes = `${drawBox(236)}${drawBox(312)}236 699 m 246 709 l S`
    expect(await readContent(OPTIONS + boxes)).toBe('Approved? Yes ☒ No ☐')
  })

  test("does not take a chart's legend for checkboxes", async () => {
    const legend = '1 0 0 rg 200 699 10 10 re B 0 0 1 rg 280 699 10 10 re f'
    expect(await readContent(OPTIONS + legend)).toBe('Approved? Yes No')
  })

  test('shows each checkbox field once, beside its label', async () => {
    const fields = [buildCheckbox(200, 'c1', 'Off'), buildCheckbox(280, 'c2', 'Yes')]
    expect(await readContent(BOXES, fields)).toBe('Approved? ☐ Yes ☒ No\n\nc2: checked (Yes)')
  })

  test('shows which radio button is selected', async () => {
    const buttons = [buildCheckbox(200, 'r1', 'Yes'), buildCheckbox(280, 'r2', 'Off')].map(
      (button) => `${button} /Ff 32768`,
    )
    expect(await readContent(OPTIONS, buttons)).toBe('Approved? ☒ Yes ☐ No\n\nr1: Yes')
  })

  test("shows a choice field's selected label, not its export value", async () => {
    const field =
      '/Subtype /Widget /FT /Ch /Ff 131072 /T (f1) /Rect [130 696 250 712] ' +
      '/Opt [[(1) (Economy)] [(2) (Business)]] /V (2)'
    expect(await readContent(drawText(72, 700, 'Class:'), [field])).toBe(
      'Class: Business\n\nf1: Business',
    )
  })

  test('puts the values of a flattened form beside their labels', async () => {
    const labels = ['Name', 'Phone', 'City', 'Country']
      .map((label, index) => drawText(72, 700 - 24 * index, label))
      .join('')
    const values =
      drawText(200, 628, 'Norway') + drawText(200, 701, 'Ann') + drawText(200, 652, 'Oslo')
    expect(await readContent(labels + values)).toContain(
      '| Name | Ann |\n| Phone |  |\n| City | Oslo |\n| Country | Norway |',
    )
  })

  test('puts a single flattened value after its label', async () => {
    const form = drawText(72, 700, 'Name:') + drawText(72, 660, 'Sign below.')
    expect(await readContent(form + drawText(130, 701, 'Ann'))).toBe('Name: Ann\nSign below.')
  })

  test('puts a flattened value after the caption above it', async () => {
    const form = drawText(72, 700, 'Name') + drawText(300, 700, 'City') + drawText(72, 600, 'End')
    const text = await readContent(form + drawText(300, 686, 'Oslo') + drawText(72, 686, 'Ann'))
    expect(text).toBe('Name\nAnn\nCity\nOslo\nEnd')
  })
})

test('reads only the text inside the crop box', async () => {
  const content = drawText(72, 700, 'Left half') + drawText(400, 700, 'Right half')
  const pages = ['0 0 306 792', '306 0 612 792'].map((box) => ({
    content,
    entries: `/CropBox [${box}]`,
  }))
  expect(await extractPageTexts(buildPdf(pages))).toEqual(['Left half', 'Right half'])
})

test('reads the ligature ff of Computer Modern that is mapped to a return symbol', async () => {
  const content = 'BT /F 10 Tf 72 700 Td (e) Tj /ComputerModern 10 Tf <01> Tj /F 10 Tf (ort) Tj ET'
  expect(await readContent(content)).toBe('effort')
})

describe('content that cannot be recovered', () => {
  const GLYPH_IDS = drawText(150, 700, '\x007\x00K\x00H', 'Unmapped')
  const DRAWING = { content: '0 0 m 9 9 l S\n'.repeat(400_000) }

  test('is counted on its page if a font has no Unicode mapping', async () => {
    expect(await readContent(drawText(72, 700, 'Total') + GLYPH_IDS)).toMatch(
      /^Total \ufffd{3}\n\n\[Characters on this page that could not be decoded.*: 3\./,
    )
  })

  test('is left to OCR if no text of its page can be decoded', async () => {
    expect(await extractText(buildPdf([{ content: GLYPH_IDS }]), {})).toMatchObject({
      pages: [{ text: '', ocrAddress: { entryPath: [], pageIndex: 0 } }],
    })
  })

  test('is stated on a page that exceeds the memory limit, and the others are read', async () => {
    expect(await extractPageTexts(buildPdf(['First', DRAWING, 'Third']))).toEqual([
      'First',
      expect.stringMatching(/^\[This page could not be read\..*64 MB/),
      'Third',
    ])
  })

  test('is the cause of the error if the only page exceeds the memory limit', async () => {
    expect(await extractText(buildPdf([DRAWING]), {})).toMatchObject({ code: 'too_large' })
  })
})

test('rethrows an error that is not caused by the file', async () => {
  const bug = new TypeError('A bug')
  const result = withPdfDocument(buildPdf(['Text']), (document) =>
    document.withPage(0, () => {
      throw bug
    }),
  )
  await expect(result).rejects.toBe(bug)
})
