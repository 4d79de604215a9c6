import { decodeHTML, escapeText } from 'entities'
import { collapseWhitespace } from '../../common/text/strings.ts'
import {
  ColumnDivisions,
  formatRepeatedAcross,
  formatRepeatedText,
  MERGED_MARK,
  type TableCell,
} from '../rich-text/merged-cells.ts'
import { TextEdits } from '../rich-text/text-edits.ts'

const TABLE_TAG = /<(\/?)(table|thead|tbody|tfoot|tr|td|th)(?=[\s>])([^<>]*)>/gi
const COLUMN_SPAN = /\bcolspan=["']?(\d+)["']?/i
const ROW_SPAN = /\browspan=["']?(\d+)/i
/** The converter's own limit. */
const MAX_COLUMN_SPAN = 64
const EMPTY_CELL = '<td></td>'

interface SourceCell extends Omit<TableCell, 'text'> {
  tagOffset: number
  contentOffset: number
  /** The offset of the first table tag after `contentOffset`. */
  contentEndOffset: number
  /** The offset of the next cell, or of the row's end. */
  endOffset: number
}

/** Columns of a row that a cell from an earlier row covers. */
interface CoveredColumn {
  offset: number
  column: number
  cell: SourceCell
}

/**
 * Writes each merged cell as the cells that it covers. The converter ignores `rowspan`, which
 * shifts the rows below to the left, and it joins the cells of a row wider than the first.
 */
export function alignTables(html: string): string {
  const edits = new TextEdits(html)
  const tableStack: Table[] = []
  // Spans can require far more cells than a page has characters.
  const budget = { cellCount: html.length / 8 + 1000, textLength: html.length / 4 + 1_000_000 }
  for (const tag of html.matchAll(TABLE_TAG)) {
    if (budget.cellCount < 0) return html
    const isEndTag = Boolean(tag[1])
    const name = tag[2]?.toLowerCase()
    const table = tableStack.at(-1)
    table?.endText(tag.index)
    if (name === 'table' && !isEndTag) tableStack.push(new Table(edits, budget))
    else if (name === 'td' || name === 'th') {
      if (!isEndTag) table?.startCell(tag)
    } else {
      table?.endRow(tag.index, name !== 'tr')
      if (name === 'table') tableStack.pop()?.writeEdits()
    }
  }
  for (const table of tableStack) table.writeEdits()
  return edits.apply()
}

function readText(html: string): string {
  const text = html
    .replace(/<(?:br|sup|\/p|\/div|\/li)\b/gi, ' $&')
    .replace(/<input\b/gi, '☐$&')
    .replace(/<[^<>]*>/g, '')
  return collapseWhitespace(decodeHTML(text))
}

class Table {
  readonly #edits: TextEdits
  readonly #budget: { cellCount: number; textLength: number }
  readonly #divisions = new ColumnDivisions()
  readonly #wideCells: SourceCell[] = []
  readonly #coveredColumns: CoveredColumn[] = []
  /** For each column, the last cell with a `rowspan`. */
  #tallCells: (SourceCell | undefined)[] = []
  #cell?: SourceCell
  #isInText = false
  #firstRow?: { endOffset: number; width: number }
  #row = 0
  #column = 0
  #width = 0

  constructor(edits: TextEdits, budget: { cellCount: number; textLength: number }) {
    this.#edits = edits
    this.#budget = budget
  }

  startCell(tag: RegExpExecArray): void {
    this.#endCell(tag.index)
    const columnSpan = Math.min(Number(COLUMN_SPAN.exec(tag[0])?.[1]) || 1, MAX_COLUMN_SPAN)
    const rowSpan = Number(ROW_SPAN.exec(tag[0])?.[1]) || 1
    const cell = {
      row: this.#row,
      column: this.#column,
      rowSpan,
      columnSpan,
      tagOffset: tag.index,
      contentOffset: tag.index + tag[0].length,
      contentEndOffset: 0,
      endOffset: 0,
    }
    for (let index = 0; rowSpan > 1 && index < columnSpan; index++)
      this.#tallCells[cell.column + index] = cell
    this.#cell = cell
    this.#isInText = true
    this.#column += columnSpan
    this.#width = Math.max(this.#width, this.#column)
  }

  /** Ends the current cell's text, which excludes nested tables. */
  endText(offset: number): void {
    const cell = this.#cell
    if (!cell || !this.#isInText) return
    this.#isInText = false
    cell.contentEndOffset = offset
    const text = readText(this.#edits.source.slice(cell.contentOffset, offset))
    this.#divisions.addCell({ ...cell, text })
    if (cell.columnSpan > 1 && text) this.#wideCells.push(cell)
  }

  endRow(offset: number, isGroupBoundary: boolean): void {
    if (this.#cell) {
      this.#endCell(offset)
      this.#firstRow ??= { endOffset: offset, width: this.#column }
    }
    // Both the start tag and the end tag of a row end the previous one.
    if (this.#cell || /^<\/tr/i.test(this.#edits.source.slice(offset, offset + 4))) this.#row++
    this.#cell = undefined
    this.#column = 0
    if (isGroupBoundary) this.#tallCells = []
  }

  writeEdits(): void {
    for (const cell of this.#wideCells) {
      const columns = Array.from(
        { length: cell.columnSpan - 1 },
        (_, index) => cell.column + 1 + index,
      )
      if (!cell.endOffset || !columns.some((column) => this.#divisions.isRepeatedIn(cell, column)))
        continue
      const tag = this.#edits.source.slice(cell.tagOffset, cell.contentOffset)
      this.#edits.replace(cell.tagOffset, cell.contentOffset, tag.replace(COLUMN_SPAN, ''))
      this.#budget.cellCount -= columns.length
      this.#insert(cell.endOffset, columns.map((column) => this.#buildCell(cell, column)).join(''))
      if (this.#budget.cellCount < 0) break
    }
    for (const { offset, column, cell } of this.#coveredColumns)
      this.#insert(offset, this.#buildCell(cell, column))
    const { endOffset = 0, width = this.#width } = this.#firstRow ?? {}
    this.#budget.cellCount -= this.#width - width
    if (width < this.#width) this.#insert(endOffset, EMPTY_CELL.repeat(this.#width - width))
  }

  /** Ends the current cell at `offset`, and skips the covered columns that follow it. */
  #endCell(offset: number): void {
    if (this.#cell) this.#cell.endOffset = offset
    for (
      let cell = this.#tallCells[this.#column];
      cell && cell.row + cell.rowSpan > this.#row;
      cell = this.#tallCells[this.#column]
    ) {
      this.#coveredColumns.push({ offset, column: this.#column++, cell })
      this.#budget.cellCount--
    }
  }

  #buildCell(cell: SourceCell, column: number): string {
    if (!this.#divisions.isRepeatedIn(cell, column)) return EMPTY_CELL
    if (this.#budget.textLength <= 0) return `<td>${MERGED_MARK}</td>`
    const html = this.#edits.source.slice(cell.contentOffset, cell.contentEndOffset)
    this.#budget.textLength -= html.length
    const text = readText(html)
    const repeatedText =
      column === cell.column ? formatRepeatedText(text) : formatRepeatedAcross(text)
    return `<td>${repeatedText === text ? html : escapeText(repeatedText)}</td>`
  }

  #insert(offset: number, html: string): void {
    this.#edits.replace(offset, offset, html)
  }
}
