import { readFileSync } from 'node:fs'
import { quoteName } from '../../common/text/strings.ts'
import { formatSuggestion } from '../../common/text/suggestions.ts'
import type { HeadingPredicate } from '../../tabular/header.ts'
import { findSheetHeader, readWorkbook, type Sheet } from '../../tabular/workbook.ts'
import { CommandError } from '../errors.ts'
import { isSeparatorRow, type Table, type TableOptions } from './table.ts'

/** Opens the sheet that `options.sheet` names, or else the one with the most matching headings. */
export function openSheetTable(
  path: string,
  isHeading: HeadingPredicate,
  options: TableOptions,
): Table {
  const [best, ...others] = readSheets(path, options.sheet)
    .map((sheet) => ({
      ...sheet,
      ...findSheetHeader(sheet, isHeading),
      cellColumns: sheet.columns,
    }))
    .sort((left, right) => right.matchCount - left.matchCount || +left.isHidden - +right.isHidden)
  if (!best) throw new CommandError(`${path} has no sheets.`)
  // Records on a second sheet would otherwise count as deleted.
  const conflicts = others.filter(
    ({ matchCount }) => matchCount > 1 && matchCount * 2 > best.matchCount,
  )
  const fileErrors = new Set<string>()
  if (conflicts.length) {
    const names = [best, ...conflicts].map(describeSheet).join(', ')
    fileErrors.add(
      `${path}: the sheets ${names} all have matching columns. Choose one with --sheet.`,
    )
  } else if (best.isHidden && options.sheet === undefined) {
    const name = quoteName(best.name)
    fileErrors.add(
      `${path}: the sheet whose columns match, ${name}, is hidden. To import it, pass ` +
        `--sheet ${name}.`,
    )
  }
  // The workbook is then rejected, but each sheet that has the same matching columns still revokes.
  const matchingColumns = best.columns.filter(isHeading)
  const equivalentSheets = conflicts.filter(({ columns }) =>
    matchingColumns.every((name) => columns.includes(name)),
  )
  return {
    columns: best.columns,
    fileErrors,
    sheet: {
      name: best.name,
      isHidden: best.isHidden,
      hiddenColumnIndexes: best.cellColumns.flatMap(({ isHidden }, index) =>
        isHidden ? index : [],
      ),
    },
    async *readRows() {
      for (const { readRows, rowIndex, columns } of [best, ...equivalentSheets]) {
        const columnIndexes = best.columns.map((name, index) =>
          columns[index] === name ? index : columns.indexOf(name),
        )
        for (const row of readRows().drop(rowIndex + 1)) {
          const cells = columnIndexes.map((index) => row.cells[index] ?? '')
          if (!isSeparatorRow(cells, best.columns))
            yield { location: `row ${row.rowNumber}`, cells, isHidden: row.isHidden }
        }
      }
    },
  }
}

const describeSheet = ({ name, isHidden }: Pick<Sheet, 'name' | 'isHidden'>): string =>
  quoteName(name) + (isHidden ? ' (hidden)' : '')

/** Returns the sheet `sheetName`, or all sheets if it is `undefined`. */
function readSheets(path: string, sheetName: string | undefined): Sheet[] {
  const bytes = readFileSync(path)
  let sheets: Sheet[]
  try {
    sheets = readWorkbook(bytes).sheets
  } catch (error) {
    throw new CommandError(`${path} cannot be read as a workbook: ${(error as Error).message}`)
  }
  if (sheetName === undefined) return sheets
  const sheet = sheets.find(({ name }) => name === sheetName)
  if (sheet) return [sheet]
  const sheetNames = sheets.map(({ name }) => name)
  throw new CommandError(
    `${path} has no sheet ${quoteName(sheetName)}. ${formatSuggestion(sheetName, sheetNames)}`,
  )
}
