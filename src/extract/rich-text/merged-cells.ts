import { truncateText } from '../../common/text/strings.ts'

const MAX_REPEATED_LENGTH = 120
const NUMBER = /^[^\p{L}\d]*\d\P{L}*$/u
const YEAR = /^\D*(?:19|20)\d\d(?:[-–/]\d+)?\D*$/
export const MERGED_MARK = '(merged)'

export interface TableCell {
  row: number
  column: number
  rowSpan: number
  columnSpan: number
  text: string
}

/** Returns the text that a merged cell has in the positions that it covers. */
export function formatRepeatedText(text: string): string {
  if (text.length <= MAX_REPEATED_LENGTH) return text
  const prefix = truncateText(text, MAX_REPEATED_LENGTH)
  // A cut must not separate a pair of markers.
  const markers = prefix.match(/[\ufdd0-\ufdd6]/g) ?? []
  return prefix + (markers.length % 2 ? markers.at(-1) : '')
}

/** As `formatRepeatedText`, for a further column. A number is marked, because it is one amount. */
export function formatRepeatedAcross(text: string, isNumber = isAmount(text)): string {
  return isNumber ? `${text} ${MERGED_MARK}` : formatRepeatedText(text)
}

const isAmount = (text: string): boolean =>
  text.length <= MAX_REPEATED_LENGTH && NUMBER.test(text) && !YEAR.test(text)

/**
 * Finds the columns in which a merged cell repeats: those that another row gives separate values.
 * Other spans are layout, such as an amount that also covers the column of currency signs.
 */
export class ColumnDivisions {
  /** For each column, the nearest earlier column that has a value in the same row. */
  readonly #previousColumns: number[] = []
  #lastCell?: TableCell
  #width = 0

  /** Cells must be added in reading order. */
  addCell(cell: TableCell): void {
    this.#width = Math.max(this.#width, cell.column + cell.columnSpan)
    if (!/[^\s\p{Sc}%()*]/u.test(cell.text)) return
    if (this.#lastCell?.row === cell.row) {
      const previousColumn = this.#previousColumns[cell.column] ?? -1
      this.#previousColumns[cell.column] = Math.max(previousColumn, this.#lastCell.column)
    }
    this.#lastCell = cell
  }

  /** Whether `cell` has its text in `column`. A cell as wide as the table is a title. */
  isRepeatedIn(cell: Omit<TableCell, 'text'>, column: number): boolean {
    if (column === cell.column) return true
    return cell.columnSpan < this.#width && (this.#previousColumns[column] ?? -1) >= cell.column
  }
}
