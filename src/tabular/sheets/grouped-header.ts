import { FormattedValue, formatCell, isBlank } from '../cells.ts'
import { findHeader, type Header, type HeadingPredicate, SAMPLE_ROW_COUNT } from '../header.ts'
import type { SheetCells, SheetRow } from './rows.ts'

/**
 * Finds a sheet's header, which may have several rows. A column under a merged heading is named
 * with both, as in `2025 Q2`, unless `isHeading` accepts its own heading and no other column has
 * it.
 */
export function findSheetHeader(
  sheet: Pick<SheetCells, 'readRows'>,
  isHeading: HeadingPredicate = () => false,
): Header {
  const rows = sheet.readRows().take(SAMPLE_ROW_COUNT).toArray()
  const header = findHeader(
    rows.map(({ cells }) => cells),
    isHeading,
  )
  let { rowIndex } = header
  let firstRowIndex = rowIndex
  while (rows[rowIndex + 2] && hasSubheadings(rows[rowIndex], rows[rowIndex + 1])) rowIndex++
  while (isGroupRow(rows[firstRowIndex - 1], rows[firstRowIndex])) firstRowIndex--
  if (firstRowIndex === rowIndex) return header
  const levels = rows.slice(firstRowIndex, rowIndex + 1).map(spreadMergedTexts)
  const paths = header.columns.map((_, index) =>
    levels.map((texts) => texts[index] ?? '').filter(Boolean),
  )
  const pathsByHeading = Map.groupBy(paths, (path) => path.at(-1) ?? '')
  const columns = paths.map((path) => {
    const heading = path.at(-1) ?? ''
    const isUsable = heading && isHeading(heading) && pathsByHeading.get(heading)?.length === 1
    return isUsable ? heading : [...new Set(path)].join(' ')
  })
  const matchCount = new Set(columns.filter((column) => column && isHeading(column))).size
  return { firstRowIndex, rowIndex, columns, matchCount }
}

/** Whether the row's only value starts in the first column, as a title or a section's name does. */
export const isTitleRow = ({ cells }: SheetRow): boolean => cells.slice(1).every(isBlank)

/** Returns the text of each cell. A merged cell's text is in each of its columns. */
function spreadMergedTexts({ cells, merges }: SheetRow): string[] {
  const texts = cells.map(formatCell)
  for (const [index, merge] of merges.entries()) {
    if (merge) texts.fill(texts[index] ?? '', index, index + merge.columnCount)
  }
  return texts
}

/** Whether `upper` has a merged cell above two or more headings of the next row, `lower`. */
function isGroupRow(upper: SheetRow | undefined, lower: SheetRow | undefined): boolean {
  if (!upper || lower?.rowNumber !== upper.rowNumber + 1) return false
  const isAboveHeadings = upper.merges.some((merge, index) => {
    const cellsBelow = lower.cells.slice(index, index + (merge?.columnCount ?? 0))
    return cellsBelow.filter((cell) => !isBlank(cell)).length > 1
  })
  // A merged title may have a date or another unmerged value beside it.
  const isTitle = upper.cells.every(
    (cell, index) =>
      index === 0 || isBlank(cell) || (!upper.merges[index] && !isBlank(lower.cells[index])),
  )
  return isAboveHeadings && !isTitle
}

/** Whether `lower` continues the header that `upper` is part of, and so is not the first record. */
function hasSubheadings(upper: SheetRow | undefined, lower: SheetRow | undefined): boolean {
  if (!upper || !lower) return false
  const isAdjacent = lower.rowNumber === upper.rowNumber + 1
  const isMergedDown = isAdjacent && lower.merges.some((merge) => merge?.isContinuation)
  if (!isMergedDown && !isGroupRow(upper, lower)) return false
  // Outside the groups, a header fills one of the two rows, and a record fills the second too.
  let balance = 0
  let ungroupedCount = 0
  for (let index = 0; index < upper.cells.length; index++) {
    const columnCount = upper.merges[index]?.columnCount ?? 1
    if (columnCount > 1) {
      index += columnCount - 1
      continue
    }
    const fillsBothRows =
      !isBlank(upper.cells[index]) &&
      !isBlank(lower.cells[index]) &&
      !lower.merges[index]?.isContinuation
    if (fillsBothRows && lower.cells[index] instanceof FormattedValue) return false
    ungroupedCount++
    balance += fillsBothRows ? -1 : 1
  }
  return balance > 0 || ungroupedCount === 0 || (isMergedDown && isGroupRow(upper, lower))
}
