import { describe, expect, test } from 'vitest'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildPdf, drawText } from '../../support/files.ts'

const readContent = async (...operators: string[]) =>
  (await extractPageTexts(buildPdf([{ content: operators.join('') }])))[0]
const drawRow = (y: number, xs: number[], cells: string[], font?: 'Bold') =>
  cells.map((cell, index) => (cell ? drawText(xs[index] ?? 0, y, cell, font) : '')).join('')
const drawRows = (top: number, xs: number[], rows: string[][]) =>
  rows.map((cells, index) => drawRow(top - 16 * index, xs, cells)).join('')
const drawColumn = (x: number, texts: string[], pitch = 12) =>
  texts.map((text, index) => drawText(x, 700 - pitch * index, text)).join('')
const drawLine = (x1: number, y1: number, x2: number, y2: number) =>
  `${x1} ${y1} m ${x2} ${y2} l S\n`
const drawCell = (x: number, top: number, width: number, height: number, ...lines: string[]) =>
  `${x} ${top - height} ${width} ${height} re S\n` +
  lines.map((line, index) => drawText(x + 4, top - 14 - 12 * index, line)).join('')
const formatTable = (header: string[], ...rows: string[][]) =>
  [header, header.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')

const TRANSACTIONS_XS = [72, 170, 330, 440]
const TRANSACTIONS_HEADER = ['Date', 'Payee', 'Paid out', 'Paid in']
const TRANSACTIONS_ROWS = [
  ['1 June', 'Birch Ltd', '120.00', ''],
  ['2 June', 'Cedar Ltd', '', '80.00'],
  ['3 June', 'Maple Ltd', '15.00', ''],
]
const TRANSACTIONS = drawRows(700, TRANSACTIONS_XS, [TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS])
const FRUITS = ['Apples', 'Pears', 'Plums', 'Limes', 'Figs']

describe('a borderless table', () => {
  test('keeps its empty cells', async () => {
    expect(await readContent(TRANSACTIONS)).toBe(
      formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS),
    )
  })

  test('is read on a page that is turned sideways', async () => {
    expect(await readContent('0 1 -1 0 780 0 cm\n', TRANSACTIONS)).toBe(
      formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS),
    )
  })

  test('stays between the text above and below it', async () => {
    const text = await readContent(
      drawText(72, 730, 'Ledger'),
      TRANSACTIONS,
      drawText(72, 620, 'End'),
    )
    expect(text).toBe(`Ledger\n\n${formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS)}\n\nEnd`)
  })

  test('has rows that share no column', async () => {
    const rows = [
      ['A-1', 'North', '', ''],
      ['', '', '4', '7'],
      ['B-2', '', '5', ''],
      ['', 'South', '', '9'],
    ]
    const header = ['Code', 'Site', 'In', 'Out']
    const text = await readContent(drawRows(700, TRANSACTIONS_XS, [header, ...rows]))
    expect(text).toBe(formatTable(header, ...rows))
  })

  test('can be drawn one column at a time', async () => {
    const amounts = ['10', '20', '30', '40', '50']
    expect(await readContent(drawColumn(300, amounts), drawColumn(72, FRUITS))).toBe(
      formatTable(['', ''], ...FRUITS.map((name, index) => [name, amounts[index] ?? ''])),
    )
  })

  test('joins a currency sign, a parenthesis and a percent sign to their figure', async () => {
    const text = await readContent(
      drawRow(716, [330, 430], ['2025', '2024']),
      drawRow(700, [72, 300, 330, 400, 430], ['Sales', '$', '1,200', '$', '1,100']),
      drawRow(684, [72, 330, 360, 430], ['Costs', '(300', ')', '250']),
      drawRow(668, [72, 330, 360, 430, 460], ['Margin', '75', '%', '77', '%']),
    )
    expect(text).toBe(
      formatTable(
        ['', '2025', '2024'],
        ['Sales', '$1,200', '$1,100'],
        ['Costs', '(300)', '250'],
        ['Margin', '75%', '77%'],
      ),
    )
  })

  test('joins a wrapped label, but not a section label', async () => {
    const rows = [
      ['', '2025', '2024'],
      ['Assets:', '', ''],
      ['Cash', '10', '20'],
      ['Receivables, net of', '', ''],
      ['allowances', '30', '40'],
    ]
    expect(await readContent(drawRows(700, [72, 300, 400], rows))).toBe(
      formatTable(
        ['', '2025', '2024'],
        ['Assets:', '', ''],
        ['Cash', '10', '20'],
        ['Receivables, net of allowances', '30', '40'],
      ),
    )
  })

  test('omits dot leaders', async () => {
    const rows = FRUITS.slice(0, 3).map((name) => [`${name}${'.'.repeat(30)}`, '12'])
    expect(await readContent(drawRows(700, [72, 200], rows))).toBe(
      formatTable(['', ''], ['Apples', '12'], ['Pears', '12'], ['Plums', '12']),
    )
  })

  test('is separate from the table below it', async () => {
    const header = ['Name', 'Role', 'Office']
    const rows = [
      ['Ann', 'Buyer', 'Oslo'],
      ['Bo', 'Clerk', 'Rome'],
    ]
    const second =
      drawRow(624, TRANSACTIONS_XS, header, 'Bold') + drawRows(608, TRANSACTIONS_XS, rows)
    expect(await readContent(TRANSACTIONS, second)).toBe(
      [formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS), formatTable(header, ...rows)].join(
        '\n\n',
      ),
    )
  })

  test('reads left-aligned headings over right-aligned figures', async () => {
    const text = await readContent(
      drawRow(716, [140, 320], ['2025', '2026']),
      drawRow(700, [72, 140, 200, 260, 320, 380], ['Shop', 'Q2', 'Q3', 'Q4', 'Q1', 'Q2']),
      drawRow(684, [72, 190, 250, 310, 370, 430], ['Elm', '1', '2', '3', '4', '5']),
    )
    expect(text).toBe(
      formatTable(
        ['Shop', '2025 Q2', '2025 Q3', '2025 Q4', '2026 Q1', '2026 Q2'],
        ['Elm', '1', '2', '3', '4', '5'],
      ),
    )
  })

  test.each([
    ['centred', drawRow(716, [245, 370], ['2025', '2026'])],
    ['left-aligned', drawRow(716, [200, 350], ['2025', '2026'])],
    [
      'underlined',
      drawRow(716, [295, 395], ['2025', '2026']) +
        drawLine(195, 712, 320, 712) +
        drawLine(345, 712, 420, 712),
    ],
  ])('repeats a %s group heading in each of its columns', async (_, groups) => {
    const rows = [
      ['Elm', '11', '12', '13', '14', '15'],
      ['Oak', '21', '', '23', '24', '25'],
    ]
    const header = ['Shop', 'Q1', 'Q2', 'Q3', 'Q1', 'Q2']
    const body = drawRows(700, [72, 200, 250, 300, 350, 400], [header, ...rows])
    expect(await readContent(groups, body)).toBe(
      formatTable(['Shop', '2025 Q1', '2025 Q2', '2025 Q3', '2026 Q1', '2026 Q2'], ...rows),
    )
  })
})

describe('a ruled table', () => {
  const drawCells = (top: number, texts: string[], firstColumn = 0) =>
    texts
      .map((text, index) => drawCell(72 + 100 * (firstColumn + index), top, 100, 20, text))
      .join('')

  test('joins the lines of a cell, and escapes a pipe', async () => {
    const text = await readContent(
      drawCells(700, ['Item', 'Note', 'Owner']),
      drawCell(72, 680, 100, 32, 'Pump'),
      drawCell(172, 680, 100, 32, 'Check A|B', 'Every week'),
      drawCell(272, 680, 100, 32),
    )
    expect(text).toBe(
      formatTable(['Item', 'Note', 'Owner'], ['Pump', 'Check A\\|B Every week', '']),
    )
  })

  test('repeats a heading that is merged across, and a cell that is merged down', async () => {
    const text = await readContent(
      drawCell(72, 700, 100, 40, 'Region'),
      drawCell(172, 700, 200, 20, '2025'),
      drawCells(680, ['Q1', 'Q2'], 1),
      drawCell(72, 660, 100, 40, 'North'),
      drawCells(660, ['1', '2'], 1),
      drawCells(640, ['3', '4'], 1),
    )
    expect(text).toBe(
      formatTable(['Region', '2025 Q1', '2025 Q2'], ['North', '1', '2'], ['North', '3', '4']),
    )
  })

  test('has rows with no rule between them', async () => {
    const borders = [68, 166, 326, 436, 520].map((x) => drawLine(x, 712, x, 645)).join('')
    const rules = [712, 695, 645].map((y) => drawLine(68, y, 520, y)).join('')
    expect(await readContent(borders, rules, TRANSACTIONS)).toBe(
      formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS),
    )
  })
})

describe('text that is not a table', () => {
  const PROSE = FRUITS.map((name) => `and the sentence goes on to speak of ${name}`)

  test.each([
    ['a list beside prose', FRUITS, PROSE],
    ['two columns of prose', PROSE, PROSE.toReversed()],
    ['two addresses', ['Ann Lee', 'High Street', 'Oslo'], ['Bo Chen', 'Low Road', 'Rome']],
  ])('keeps the order of %s', async (_, left, right) => {
    const text = await readContent(drawColumn(72, left), drawColumn(320, right))
    expect(text).toBe([...left, ...right].join('\n'))
  })

  test('keeps columns of prose that are drawn line by line', async () => {
    const rows = PROSE.map((line) => [line, line])
    expect(await readContent(drawRows(700, [72, 320], rows))).not.toContain('|')
  })

  test('keeps a heading in the margin apart from the numbered lines beside it', async () => {
    const rows = PROSE.slice(0, 2).map((line, index) => [`${index + 38}`, line, `${index + 38}`])
    const text = await readContent(
      drawColumn(30, ['Tax and', 'Credits'], 16),
      drawRows(700, [100, 130, 480], rows),
    )
    expect(text).toContain('Tax and\nCredits')
  })

  test('keeps a numbered list', async () => {
    const rows = FRUITS.map((name, index) => [`${index + 1}.`, name])
    expect(await readContent(drawRows(700, [72, 100], rows))).toBe(
      rows.map((row) => row.join(' ')).join('\n'),
    )
  })

  test("ignores a chart's grid", async () => {
    const lines = [0, 1, 2, 3, 4, 5].map(
      (step) =>
        drawLine(100, 400 + 40 * step, 300, 400 + 40 * step) +
        drawLine(100 + 40 * step, 400, 100 + 40 * step, 600),
    )
    expect(await readContent(...lines, drawText(110, 570, 'Peak'), drawText(230, 410, 'Low'))).toBe(
      'Peak\nLow',
    )
  })

  test('reads a table in one column of a page apart from the prose in the other', async () => {
    const rows = FRUITS.map((name) => [name, '12'])
    expect(await readContent(drawColumn(72, PROSE, 16), drawRows(700, [340, 480], rows))).toBe(
      `${PROSE.join('\n')}\n\n${formatTable(['', ''], ...rows)}`,
    )
  })
})

describe('a table at the top of a page', () => {
  const FIRST_PAGE = drawText(72, 760, 'Statement, page 1') + TRANSACTIONS
  const readSecondPage = async (content: string, firstPage = FIRST_PAGE) =>
    (await extractPageTexts(buildPdf([{ content: firstPage }, { content }])))[1]

  test('gets the header of the table that it continues', async () => {
    const page =
      drawText(72, 760, 'Statement, page 2') + drawRows(700, TRANSACTIONS_XS, TRANSACTIONS_ROWS)
    expect(await readSecondPage(page)).toContain(
      formatTable(TRANSACTIONS_HEADER, ...TRANSACTIONS_ROWS),
    )
  })

  test('keeps a column that is empty on its page', async () => {
    const rows = ['4', '5', '6'].map((day) => [`${day} June`, 'Oak Ltd', '', `${day}0.00`])
    expect(await readSecondPage(drawRows(700, TRANSACTIONS_XS, rows))).toBe(
      formatTable(TRANSACTIONS_HEADER, ...rows),
    )
  })

  test('does not take its first record for a header', async () => {
    const header = ['Fruit', 'Origin', 'Grade']
    const rows = FRUITS.map((fruit) => [fruit, 'Spain', 'Fine'])
    const firstPage =
      drawRow(716, TRANSACTIONS_XS, header, 'Bold') + drawRows(700, TRANSACTIONS_XS, rows)
    expect(await readSecondPage(drawRows(700, TRANSACTIONS_XS, rows), firstPage)).toBe(
      formatTable(header, ...rows),
    )
  })

  test.each([
    [
      'a title of its own',
      drawText(72, 760, 'Savings') + drawRows(700, TRANSACTIONS_XS, TRANSACTIONS_ROWS),
    ],
    ['other columns', drawRows(700, [72, 220, 290, 500], TRANSACTIONS_ROWS)],
  ])('is a new table if it has %s', async (_, page) => {
    expect(await readSecondPage(page)).not.toContain('Paid out')
  })
})

test('a ruled cell that is merged across repeats, and an amount is marked', async () => {
  const drawCells = (top: number, texts: string[]) =>
    texts.map((text, index) => drawCell(72 + 80 * index, top, 80, 20, text)).join('')
  const text = await readContent(
    drawCells(700, ['Site', 'May', 'June']) + drawCells(680, ['North', '10', '20']),
    drawCells(660, ['South']) + drawCell(152, 660, 160, 20, '50'),
  )
  expect(text).toContain('| South | 50 | 50 (merged) |')
})
