import { findHeader, SAMPLE_ROW_COUNT } from '../tabular/header.ts'
import { TextBudget } from './limits.ts'

/** Rows are joined in batches, since a million small strings use several times their length. */
const ROWS_PER_BATCH = 2000
const STREAM_CHUNK_LENGTH = 32_000
const ESCAPED_CHARACTERS = /[|\r\n\v\f]/

/** Builds a Markdown table one row at a time. Title rows above the header become plain lines. */
export class MarkdownTableBuilder {
  readonly #budget: TextBudget
  readonly #sampleRows: string[][] = []
  readonly #batches: string[] = []
  #pendingLines: string[] = []
  #width: number

  constructor(budget: TextBudget, minWidth = 0) {
    this.#budget = budget
    this.#width = minWidth
  }

  addRow(cells: string[]): void {
    const row = trimRow(cells)
    if (row.length === 0) return
    this.#width = Math.max(this.#width, row.length)
    if (this.#sampleRows.length < SAMPLE_ROW_COUNT) this.#sampleRows.push(row)
    else this.#pendingLines.push(this.#formatRow(row))
    if (this.#pendingLines.length < ROWS_PER_BATCH) return
    this.#batches.push(this.#pendingLines.join('\n'))
    this.#pendingLines = []
  }

  buildText(): string {
    if (this.#width === 0) return ''
    const { firstRowIndex, rowIndex, columns } = findHeader(this.#sampleRows)
    const titles = this.#sampleRows
      .slice(0, firstRowIndex)
      .map((row) => row.filter(Boolean).join(' '))
    return [
      ...(titles.length ? [...titles, ''] : []),
      this.#formatRow(Array.from({ length: this.#width }, (_, index) => columns[index] ?? '')),
      this.#formatRow(Array(this.#width).fill('---')),
      ...this.#sampleRows.slice(rowIndex + 1).map((row) => this.#formatRow(row)),
      ...this.#batches,
      ...this.#pendingLines,
    ].join('\n')
  }

  #formatRow(row: string[]): string {
    return this.#budget.consumeText(formatMarkdownRow(row))
  }
}

/** Yields the text of `MarkdownTableBuilder` in chunks. A first pass finds the header's width. */
export function* streamMarkdownTable(readRows: () => Iterable<string[]>): Generator<string> {
  let width = 0
  for (const cells of readRows()) width = Math.max(width, trimRow(cells).length)
  const rows = Iterator.from(readRows())
    .map(trimRow)
    .filter(({ length }) => length > 0)
  const table = new MarkdownTableBuilder(new TextBudget(), width)
  for (let index = 0; index < SAMPLE_ROW_COUNT; index++) table.addRow(rows.next().value ?? [])
  let chunk = table.buildText()
  for (const row of rows) {
    chunk += `\n${formatMarkdownRow(row)}`
    if (chunk.length < STREAM_CHUNK_LENGTH) continue
    yield chunk
    chunk = ''
  }
  yield chunk
}

/** Trims each cell, and omits the blank cells at the end. */
function trimRow(cells: string[]): string[] {
  const row = cells.map((cell) => cell.trim())
  while (row.at(-1) === '') row.pop()
  return row
}

export const formatMarkdownRow = (row: string[]): string => `| ${row.map(escapeCell).join(' | ')} |`

function escapeCell(text: string): string {
  if (!ESCAPED_CHARACTERS.test(text)) return text
  return text.replaceAll('|', '\\|').replace(/\r\n?|[\n\v\f]/g, '<br>')
}
