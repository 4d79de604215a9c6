// The first of two passes over a source. It separates records from totals, notes and further
// tables, and profiles the columns. It keeps only a few rows in memory.
import { YEAR } from '../../tabular/header.ts'
import { createCellClassifier } from './classify-cell.ts'
import { describeRow, type ScannedRow, ScannedTable } from './scanned-table.ts'
import type { TableSource } from './sources.ts'
import { countValues } from './total-rows.ts'

const MAX_PREAMBLE_ROWS = 13

/** A first row can be a record if it has amounts or dates wherever the row below it has. */
function classifyFirstRow(
  { values: cells }: ScannedRow,
  nextRow?: ScannedRow,
): 'header' | 'record' | 'ambiguous' {
  const values = cells.filter(({ kind }) => kind === 'number' || kind === 'date')
  const areOrdinals =
    values.length > 1 && values.every(({ text }, index) => text === `${index + 1}`)
  if (!nextRow || !values.length || areOrdinals) return 'header'
  const hasSameKinds = cells.every(({ kind }, index) => {
    const kindBelow = nextRow.values[index]?.kind ?? 'blank'
    return kind === kindBelow || (kind !== 'blank' && kindBelow === 'blank')
  })
  if (!hasSameKinds) return 'header'
  if (!values.every(({ text }) => YEAR.test(text))) return 'record'

  // `Rent,2000` and `Region,2024` have the same shape, so years need further evidence.
  const years = [...new Set(values.map(({ text }) => Number(text)))]
  const steps = years.slice(1).map((year, index) => year - (years[index] ?? year))
  if (steps.length && steps.every((step) => Math.abs(step) === 1)) return 'header'
  const isUnordered = steps.some((step) => step > 1) && steps.some((step) => step < -1)
  const repeatsText = cells.some(
    ({ kind, text }, index) => kind === 'text' && text === nextRow.values[index]?.text,
  )
  return isUnordered || repeatsText ? 'record' : 'ambiguous'
}

const listTexts = ({ values }: ScannedRow): string[] => values.map(({ text }) => text)

/** Yields the small table that `rows`, which precede the main header, contain besides titles. */
function* scanLeadingTable(rows: ScannedRow[]): Generator<ScannedTable> {
  const hasNumber = ({ values }: ScannedRow): boolean =>
    values.some(({ kind }) => kind === 'number')
  const headerIndex = rows.findIndex((row) => countValues(row.values) > 1)
  const [header, ...records] = rows.slice(headerIndex)
  if (!header || hasNumber(header) || records.filter(hasNumber).length < 2) return
  const note = `It is above the main table, from row ${header.rowNumber}.`
  const table = new ScannedTable(listTexts(header), note)
  table.isLeading = true
  for (const [index, row] of records.entries()) table.addRow(row, records[index + 1])
  table.finishScan()
  yield table
}

/** Yields the tables of `source`, from top to bottom. */
export function* scanTables(source: TableSource): Generator<ScannedTable> {
  const classifyCell = createCellClassifier()
  const rows = source
    .readRows()
    .map((row): ScannedRow => Object.assign(row, { values: row.cells.map(classifyCell) }))
  const leadingRows: ScannedRow[] = []
  let header = rows.next().value
  for (; header?.isAboveHeader; header = rows.next().value) leadingRows.push(header)
  if (!header) return
  yield* scanLeadingTable(leadingRows)
  const preambleRows = [header]
  let row = rows.next().value
  let table = new ScannedTable(source.headings)
  const firstRowKind = classifyFirstRow(header, row)
  if (firstRowKind === 'ambiguous') {
    const note =
      `Its header, ${describeRow(header)}, may be a record with amounts that look like years. ` +
      'If so, add it to the result: no query includes it.'
    table = new ScannedTable(source.headings, note)
  } else if (firstRowKind === 'record') {
    const headings = header.values.map((_, index) => `column_${index + 1}`)
    table = new ScannedTable(headings, 'It has no header, so its first row is a record.')
    table.addRow(header, row)
  }
  const firstTable = table
  while (row) {
    const nextRow = rows.next().value
    const mayEndPreamble = table === firstTable && preambleRows.length <= MAX_PREAMBLE_ROWS
    if (mayEndPreamble && table.isPreambleOf(row, nextRow)) {
      yield* scanLeadingTable(preambleRows)
      const note = `The rows above its header, row ${row.rowNumber}, were left out.`
      table = new ScannedTable(listTexts(row), note)
    } else if (table.isHeaderOfNextTable(row, nextRow)) {
      table.finishScan(row)
      yield table
      table = new ScannedTable(listTexts(row), `It is a further table, from row ${row.rowNumber}.`)
    } else table.addRow(row, nextRow)
    if (mayEndPreamble) preambleRows.push(row)
    row = nextRow
  }
  table.finishScan()
  yield table
}
