import { type Cell, formatCell } from './cells.ts'
import { isNumber } from './value-parsers.ts'

/** Whether the caller can use the column `heading`. */
export type HeadingPredicate = (heading: string) => boolean

export interface Header {
  /** The header's last row. The records follow it. */
  rowIndex: number
  /** The header's first row. Earlier rows are titles. */
  firstRowIndex: number
  columns: string[]
  /** The number of distinct headings that the `HeadingPredicate` accepts. */
  matchCount: number
}

/** The number of rows that are sampled to detect the header and the delimiter. */
export const SAMPLE_ROW_COUNT = 50
/** The number of non-blank rows that are compared by layout. More could include a second table. */
const LAYOUT_ROW_COUNT = 12

/**
 * Returns the first of `rows` with the most headings that `isHeading` accepts. If there is none,
 * returns the first row that is not a title.
 */
export function findHeader(rows: Cell[][], isHeading: HeadingPredicate = () => false): Header {
  const candidates = rows
    .map((cells, rowIndex) => {
      const columns = cells.map(formatCell)
      const matchCount = new Set(columns.filter((column) => column && isHeading(column))).size
      return { rowIndex, firstRowIndex: rowIndex, columns, matchCount }
    })
    .filter(({ columns }) => columns.some(Boolean))
  const [bestMatch] = candidates.toSorted((left, right) => right.matchCount - left.matchCount)
  if (bestMatch?.matchCount) return bestMatch
  const header = findHeaderByLayout(candidates.slice(0, LAYOUT_ROW_COUNT))
  if (!header) return { rowIndex: 0, firstRowIndex: 0, columns: [], matchCount: 0 }
  return applyGroupLabels(header, rows[header.rowIndex - 1] ?? [])
}

/**
 * In a CSV, a heading that was merged across columns is only in the first of them. The row above
 * `header` has such labels if they make its repeated headings unique.
 */
function applyGroupLabels(header: Header, rowAbove: Cell[]): Header {
  const hasDuplicates = (names: string[]): boolean =>
    new Set(names.filter(Boolean)).size < names.filter(Boolean).length
  let label = ''
  const columns = header.columns.map((heading, index) => {
    label = formatCell(rowAbove[index]) || label
    return `${label} ${heading}`.trim()
  })
  const coversLabels = measureWidth(rowAbove.map(formatCell)) <= columns.length
  if (!coversLabels || !hasDuplicates(header.columns) || hasDuplicates(columns)) return header
  return { ...header, firstRowIndex: header.rowIndex - 1, columns }
}

/** A title fills at most half of the table's columns, and not the last one. */
function findHeaderByLayout(candidates: Header[]): Header | undefined {
  const countValues = ({ columns }: Header): number => columns.filter(Boolean).length
  const maxValueCount = Math.max(...candidates.map(countValues))
  const maxWidth = Math.max(...candidates.map(({ columns }) => measureWidth(columns)))
  const wideRow = candidates.find(
    (row) => countValues(row) * 2 > maxValueCount || measureWidth(row.columns) === maxWidth,
  )
  // A record with remarks beside the table is wider than its header.
  const amountIndexes = wideRow?.columns.flatMap((text, index) => (isAmount(text) ? index : []))
  if (!wideRow || !amountIndexes?.length || amountIndexes.length * 2 > countValues(wideRow))
    return wideRow
  const isHeaderOfWideRow = (row: Header): boolean =>
    row.rowIndex < wideRow.rowIndex &&
    countValues(row) > 1 &&
    !row.columns.some(isAmount) &&
    amountIndexes.every((index) => row.columns[index])
  return candidates.find(isHeaderOfWideRow) ?? wideRow
}

/** A year can be a heading. */
export const YEAR = /^(?:19|20)\d\d$/

const isAmount = (text: string): boolean => isNumber(text) && !YEAR.test(text)

/** Returns the length of `texts` without its trailing empty strings. */
export const measureWidth = (texts: string[]): number => texts.findLastIndex(Boolean) + 1
