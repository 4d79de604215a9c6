import { utils, write } from '@e965/xlsx'
import { describe, expect, test } from 'vitest'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildOpenDocument, encodeUtf8 } from '../../support/files.ts'
import { buildXlsxFromCells } from '../../support/workbook-files.ts'

function buildWorkbook(rows, properties = {}, bookType = 'xlsx', isHidden = false) {
  const book = utils.book_new({ ...utils.aoa_to_sheet(rows), ...properties }, 'Data')
  utils.book_set_sheet_visibility(book, 'Data', isHidden ? 1 : 0)
  return write(book, { type: 'buffer', bookType })
}

/** Returns the non-blank lines of the first sheet, without the table's delimiter row. */
async function readLines(file, metadata?) {
  const [text] = await extractPageTexts(file, metadata)
  return text.split('\n').filter((line) => line && !line.startsWith('| ---'))
}

const mergeRanges = (...ranges) => ({ '!merges': ranges.map(utils.decode_range) })

describe('hidden content', () => {
  const ROWS = [
    ['Item', 'Cost'],
    ['Audit', 700],
  ]
  const SECOND_HIDDEN = [
    { wch: 9, hpt: 9 },
    { hidden: true, wch: 9, hpt: 9 },
  ]

  test.each(['xlsx', 'xlsb', 'xlml'])('marks a hidden row in %s', async (bookType) => {
    const file = buildWorkbook(ROWS, { '!rows': SECOND_HIDDEN }, bookType)
    expect(await readLines(file)).toEqual(['| Item | Cost |', '| (hidden row) Audit | 700 |'])
  })

  test.each(['xlsx', 'xlsb', 'xls', 'xlml'])('marks a hidden column in %s', async (bookType) => {
    const [header] = await readLines(buildWorkbook(ROWS, { '!cols': SECOND_HIDDEN }, bookType))
    expect(header).toBe('| Item | Cost (hidden column) |')
  })

  test.each(['xlsx', 'xlsb', 'xls', 'xlml'])('marks a hidden sheet in %s', async (bookType) => {
    expect(await readLines(buildWorkbook(ROWS, {}, bookType, true))).toContain('(hidden sheet)')
  })

  test('marks a filtered row, a hidden column and a hidden sheet in ODS', async () => {
    const cell =
      '<table:table-cell office:value-type="float" office:value="1"><text:p/></table:table-cell>'
    const file = buildOpenDocument(
      'spreadsheet',
      `<style:style style:name="h"><style:table-properties table:display="false"/></style:style>
      <table:table table:name="S" table:style-name="h">
      <table:table-column table:number-columns-repeated="2"/>
      <table:table-column table:visibility="collapse"/>
      <table:table-row table:number-rows-repeated="2">${cell.repeat(3)}</table:table-row>
      <table:table-row table:visibility="filter">${cell}</table:table-row></table:table>`,
    )
    expect(await readLines(file)).toEqual([
      '(hidden sheet)',
      '| 1 | 1 | 1 (hidden column) |',
      '| 1 | 1 | 1 |',
      '| (hidden row) 1 |',
    ])
  })
})

describe('merged cells', () => {
  const YEARS = [null, 2025, null, 2026, null]
  const QUARTERS = ['Shop', 'Q1', 'Q2', 'Q1', 'Q2']
  const RECORD = ['Alder', 1, 2, 3, 4]
  const EXPECTED = ['| Shop | 2025 Q1 | 2025 Q2 | 2026 Q1 | 2026 Q2 |', '| Alder | 1 | 2 | 3 | 4 |']

  test.each(['xlsx', 'xlsb', 'xls', 'ods', 'xlml'])(
    'names each quarter with its year, below a merged title, in %s',
    async (bookType) => {
      const merges = mergeRanges('A1:E1', 'B2:C2', 'D2:E2')
      const file = buildWorkbook([['Sales'], YEARS, QUARTERS, RECORD], merges, bookType)
      expect(await readLines(file)).toEqual(['Sales', ...EXPECTED])
    },
  )

  test.each([
    ['merged down', ['A1:A2']],
    ['in the upper row only', []],
  ])('joins the header rows if the first heading is %s', async (_title, ranges) => {
    const rows = [YEARS.with(0, 'Shop'), QUARTERS.with(0, null), RECORD]
    const file = buildWorkbook(rows, mergeRanges('B1:C1', 'D1:E1', ...ranges))
    expect(await readLines(file)).toEqual(EXPECTED)
  })

  test('joins three header rows', async () => {
    const rows = [[null, 'Net'], YEARS, QUARTERS, RECORD]
    const [header] = await readLines(buildWorkbook(rows, mergeRanges('B1:E1', 'B2:C2', 'D2:E2')))
    expect(header).toBe('| Shop | Net 2025 Q1 | Net 2025 Q2 | Net 2026 Q1 | Net 2026 Q2 |')
  })

  test('names repeated headings of a CSV with the labels above them', async () => {
    const csv = encodeUtf8([YEARS, QUARTERS, RECORD].join('\n'))
    expect(await readLines(csv, { name: 'a.csv' })).toEqual(EXPECTED)
  })

  test('keeps a merged title and the date beside it out of the header', async () => {
    const rows = [['Sales', null, null, 'May'], QUARTERS.slice(0, 3).concat('Q3', 'Q4'), RECORD]
    const lines = await readLines(buildWorkbook(rows, mergeRanges('A1:C1')))
    expect(lines.slice(0, 2)).toEqual(['Sales May', '| Shop | Q1 | Q2 | Q3 | Q4 |'])
  })

  test('keeps the first record below a heading that spans two columns', async () => {
    const rows = [
      ['Name', null, 'City'],
      ['Ana', 'Roy', 'Oslo'],
      ['Ben', 'Fox', 'Rome'],
    ]
    const lines = await readLines(buildWorkbook(rows, mergeRanges('A1:B1')))
    expect(lines[1]).toBe('| Ana | Roy | Oslo |')
  })

  test('repeats a value across its columns, but not the name of a section', async () => {
    const rows = [QUARTERS, RECORD, ['North'], ['Birch', 'Closed', null, 50]]
    const lines = await readLines(buildWorkbook(rows, mergeRanges('A3:E3', 'B4:C4', 'D4:E4')))
    expect(lines.slice(2)).toEqual(['| North |', '| Birch | Closed | Closed | 50 | 50 (merged) |'])
  })
})

describe('formulas', () => {
  /** Each formula is in column B, beside a 2. Returns the text of each. */
  async function readFormulas(formulas, requestsCalculation) {
    const rows = formulas.map(([formula, result]) => {
      const value = result === undefined ? '' : `<v>${result}</v>`
      return `<c><v>2</v></c><c><f>${formula}</f>${value}</c>`
    })
    const file = buildXlsxFromCells(rows, {
      'xl/workbook.xml': (xml) =>
        xml.replace('</sheets>', `$&<calcPr fullCalcOnLoad="${Number(requestsCalculation)}"/>`),
    })
    return (await readLines(file)).slice(1).map((line) => line.slice('| 2 | '.length, -2))
  }

  test.each([
    ['no result', [['MAX(A2)']], false],
    ['an empty result', [['MAX(A2)', '']], false],
    ['0 in a workbook that requests calculation', [['MAX(A2)', 0]], true],
    ['a 0 that its arithmetic contradicts', [['-(A2+1)*3/2', 0]], false],
    [
      'a 0 beside calculated formulas',
      [
        ['A2*2', 4],
        ['SUM($B$2:B2,1)', 0],
      ],
      true,
    ],
    ['an input that was not calculated', [['A2*2', 4], ['MAX(A3)'], ['B3*2', 0]], false],
  ])('marks a formula with %s as not calculated', async (_title, formulas, requestsCalculation) => {
    const texts = await readFormulas(formulas, requestsCalculation)
    expect(texts.at(-1)).toBe(`=${formulas.at(-1)[0]} (not calculated)`)
  })

  test.each([
    ['the workbook does not request calculation', [['MOD(A2,2)', 0]], false],
    ['its arithmetic confirms it', [['A2-2', 0]], true],
    [
      'another formula has a result',
      [
        ['A2*2', 4],
        ['MOD(A2,2)', 0],
      ],
      true,
    ],
    ['it is circular', [['B2+1', 0]], false],
  ])('keeps a result of 0 if %s', async (_title, formulas, requestsCalculation) => {
    expect((await readFormulas(formulas, requestsCalculation)).at(-1)).toBe('0')
  })

  test('keeps a calculated empty text blank', async () => {
    const file = buildXlsxFromCells(['<c><v>2</v></c><c t="str"><f>IF(A2,"",1)</f><v></v></c>'])
    expect((await readLines(file))[1]).toBe('| 2 |')
  })

  test('marks a formula without a value in ODS', async () => {
    const row = '<table:table-row><table:table-cell table:formula="of:=1+2"/></table:table-row>'
    const file = buildOpenDocument(
      'spreadsheet',
      `<table:table table:name="S">${row}</table:table>`,
    )
    expect(await readLines(file)).toEqual(['| =1+2 (not calculated) |'])
  })
})
