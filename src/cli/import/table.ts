import { type Cell, formatCell } from '../../tabular/cells.ts'

export interface Row {
  /** Such as `line 12`. */
  location: string
  cells: Cell[]
  /** Set if the cells may not be aligned with the columns. */
  error?: string
  isHidden?: boolean
}

export interface Table {
  columns: string[]
  /**
   * Errors that reject the whole file, complete after one pass of `readRows`. They are not thrown,
   * because the rows that are readable still revoke.
   */
  fileErrors: Set<string>
  /** Absent for a workbook, which declares its encoding. */
  encodingWarnings?: string[]
  /** Whether U+FFFD in a cell stands for a byte that could not be decoded. */
  hasInvalidBytes?: boolean
  /** Present for a workbook. */
  sheet?: { name: string; isHidden: boolean; hiddenColumnIndexes: number[] }
  /** Each call reads from the first row. */
  readRows(): AsyncIterable<Row>
}

export interface TableOptions {
  encoding?: string
  sheet?: string
  key?: string[]
  map?: string[]
}

/** Whether a row is blank, a horizontal rule, or the repeated header of a concatenated file. */
export const isSeparatorRow = (cells: Cell[], columns: string[]): boolean =>
  cells.every((cell) => /^(?:[-=_]{3,})?$/.test(formatCell(cell))) ||
  columns.every((column, index) => formatCell(cells[index]) === column)
