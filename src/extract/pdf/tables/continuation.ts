import { computeBounds, type Interval, isAligned, isOverlapping } from '../geometry.ts'
import { groupIntoLines, type Phrase } from '../lines.ts'
import { isYear } from './cells.ts'
import type { Table } from './table.ts'

/** The most lines of a page header, and of a page footer. */
const MAX_MARGIN_LINE_COUNT = 3
/** In points. A parenthesis or a currency sign can hang outside its column. */
const ALIGNMENT_TOLERANCE = 6

/** Gives a table that continues from the previous page the header that it has there. */
export class TableContinuation {
  /** The table that ends the previous page. */
  #openTable: Table | undefined
  #previousTopLines: string[] = []

  /** Edits the first of a page's `tables` in place. `phrases` are the rest of the page's text. */
  addPage(tables: Table[], phrases: Phrase[]): void {
    const openTable = this.#openTable
    this.#openTable = undefined
    if (tables.length === 0) return
    const entries = tables
      .map((table) => ({ table, bounds: computeBounds(table.phrases) }))
      .sort((upper, lower) => upper.bounds.top - lower.bounds.top)
    const [first, last] = [entries[0], entries.at(-1)]
    if (!first || !last) return
    const topLines = formatLines(phrases.filter(({ baseline }) => baseline < first.bounds.top))
    const startsPage =
      topLines.length <= MAX_MARGIN_LINE_COUNT &&
      topLines.every(
        (line) => this.#previousTopLines.includes(line) || /\bcont(?:inued|['’]d)/i.test(line),
      )
    if (openTable && startsPage) continueTable(first.table, openTable)
    const bottomLines = groupIntoLines(phrases.filter(({ top }) => top > last.bounds.bottom))
    if (bottomLines.length <= MAX_MARGIN_LINE_COUNT) this.#openTable = last.table
    this.#previousTopLines = topLines.slice(0, MAX_MARGIN_LINE_COUNT)
  }
}

/** Masks numbers, so that a page header equals the one on the next page. */
const maskNumbers = (text: string): string => text.replace(/\d+/g, '0')

const formatLines = (phrases: Phrase[]): string[] =>
  groupIntoLines(phrases).map((line) => maskNumbers(line.phrases.map(({ text }) => text).join(' ')))

function continueTable(table: Table, previous: Table): void {
  const hasHeader = table.header.some(Boolean)
  if (table.titles.length > 0 || !previous.header.some(Boolean)) return
  // A label that ends with a colon was mistaken for a heading.
  if (previous.header.some((name) => name.endsWith(':'))) return
  if (hasHeader && !isHeaderData(table, previous)) return
  // A column that is empty on this page is missing from `table`.
  const sourceIndexes = previous.columns.map((column) =>
    table.columns.findIndex((other) => isSameColumn(column, other)),
  )
  const foundIndexes = sourceIndexes.filter((index) => index >= 0)
  if (
    foundIndexes.length !== table.columns.length ||
    foundIndexes.length * 2 <= sourceIndexes.length
  )
    return
  if (foundIndexes.some((sourceIndex, index) => sourceIndex !== index)) return
  const rows = hasHeader ? [table.header, ...table.rows] : table.rows
  table.rows = rows.map((row) => sourceIndexes.map((index) => row[index] ?? ''))
  table.header = previous.header
  table.isHeaderBold = previous.isHeaderBold
  table.columns = previous.columns
}

const isSameColumn = (first: Interval, second: Interval): boolean =>
  isOverlapping(first, second) && isAligned(first, second, ALIGNMENT_TOLERANCE)

/** Whether the row that was inferred to be the header of `table` is a record. */
function isHeaderData({ header, isHeaderBold, rows }: Table, previous: Table): boolean {
  if (isHeaderBold || header.some((name) => name && previous.header.includes(name))) return false
  const isValue = (name: string, index: number): boolean =>
    name !== '' &&
    !isYear(name) &&
    rows.some((row) => maskNumbers(row[index] ?? '') === maskNumbers(name))
  return previous.isHeaderBold || header.some(isValue)
}
