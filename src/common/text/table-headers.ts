import { truncateText } from './strings.ts'

const DELIMITER_ROW = /^\|[ :|]*-[ :|-]*\r?\n$/
export const CELL_BORDER = /(?<!\\)\|/
const MAX_HEADER_LENGTH = 4000
const MAX_CELL_LENGTH = 60
/** Bounds the text that is buffered. A longer line is not a header row. */
const MAX_HEADER_ROW_LENGTH = 300_000

/** The point in a Markdown table at which a passage starts. */
export interface TablePosition {
  /** The row of column names and the delimiter row. */
  header: string
  /** The column in which the text resumes, or -1 at the start of a row. */
  columnIndex: number
  /** The first cell of the row, if the text resumes after it. */
  firstCell: string
}

/** Follows the Markdown tables of a text that it consumes in order, in linear time. */
export class TableTracker {
  /** The header of the current table, or '' outside a table's body. */
  #header = ''
  /** The previous line, if it could be a row of column names. */
  #nameRow = ''
  /** The start of the current line. */
  #line = ''
  #borderCount = 0

  /** Returns the position of the start of `text`, if it is in the body of a table. */
  consumeText(text: string): TablePosition | undefined {
    const position = this.#getPosition(text)
    const segments = text.split('\n')
    const lastSegment = segments.pop() ?? ''
    for (const segment of segments) this.#endLine(`${segment}\n`)
    this.#extendLine(lastSegment)
    if (this.#header) this.#borderCount += lastSegment.split(CELL_BORDER).length - 1
    return position
  }

  #getPosition(nextText: string): TablePosition | undefined {
    const isInRow = this.#line ? !nextText.startsWith('\n') : nextText.startsWith('|')
    if (!this.#header || !isInRow || /^[^|]/.test(this.#line)) return undefined
    const columnIndex = this.#borderCount - 1
    const [, firstCell = ''] = this.#line.slice(0, 2 * MAX_CELL_LENGTH).split(CELL_BORDER)
    return { header: this.#header, columnIndex, firstCell: columnIndex > 0 ? firstCell : '' }
  }

  #extendLine(segment: string): void {
    if (this.#line.length <= MAX_HEADER_ROW_LENGTH) this.#line += segment
  }

  #endLine(segment: string): void {
    this.#extendLine(segment)
    const line = this.#line
    const isRow = line.startsWith('|')
    // Within a table, a row of single dashes is data.
    const isDelimiter = DELIMITER_ROW.test(line) && (!this.#header || line.includes('---'))
    if (!isRow) this.#header = ''
    else if (this.#nameRow && isDelimiter) this.#header = this.#nameRow + line
    this.#nameRow = isRow && !isDelimiter && line.endsWith('\n') ? line : ''
    this.#line = ''
    this.#borderCount = 0
  }
}

/** Returns the prefix that aligns the text at `position` with the table's columns. */
export function formatTablePrefix(position: TablePosition): string {
  const columnNames = position.header.split('\n', 1).join().split(CELL_BORDER).slice(1, -1)
  const columnIndex = Math.min(position.columnIndex, columnNames.length)
  // A continued row adds up to 4 characters, " … |", for each column.
  const isRepeatable =
    JSON.stringify(position.header).length + 4 * columnNames.length <= MAX_HEADER_LENGTH
  const header = isRepeatable ? position.header : formatPartialHeader(columnNames, columnIndex)
  if (columnIndex < 0) return header
  if (columnIndex === 0) return `${header}| `
  // A continued row repeats its first cell, which identifies it.
  const skippedCells = Array(isRepeatable ? columnIndex - 1 : 0).fill('…')
  return `${header}${formatRow([position.firstCell, ...skippedCells])} `
}

/** Returns a header of the first column, and as many as fit from `columnIndex` onwards. */
function formatPartialHeader(columnNames: string[], columnIndex: number): string {
  const start = Math.max(columnIndex, 1)
  // Each column takes at least 8 characters: its name as JSON, its borders and its delimiter cell.
  const candidates = columnNames.slice(start, start + MAX_HEADER_LENGTH / 8)
  let length = 0
  const names = [...columnNames.slice(0, 1), ...candidates].filter((name) => {
    length += JSON.stringify(truncateText(name, MAX_CELL_LENGTH)).length + 7
    return length < MAX_HEADER_LENGTH
  })
  return `${formatRow(names)}\n${formatRow(names.map(() => '---'))}\n`
}

const formatRow = (cells: string[]): string =>
  `|${cells.map((cell) => ` ${truncateText(cell.trim(), MAX_CELL_LENGTH)} |`).join('')}`
