// Converting HTML copies it several times, so a large page is converted in sections. Each section
// begins with the start tags of the elements that are open at its first character.
import { Parser } from 'htmlparser2'
import { convertHtmlToMarkdown } from '../html/html.ts'
import { StyleRules } from '../html/style-rules.ts'

const MIN_SECTION_LENGTH = 256 * 1024
/** Bounds the text that each section repeats. */
const MAX_CONTEXT_LENGTH = 64 * 1024
const BLOCK_TAG = /^(?:p|div|section|article|h[1-6]|table|ul|ol|dl|pre|blockquote|li|br)$/
const ROW_GROUP_TAG = /^t(?:head|body|foot)$/
/** Up to a table's delimiter row. */
const TABLE_HEADER = /^.*?^[ >]*\|[ :|-]+\n/ms

interface Section {
  html: string
  /** Whether it repeats the first row of a table that the previous section began. */
  continuesTable: boolean
}

interface OpenElement {
  name: string
  startTag: string
  /** The remaining properties apply to a table. `firstRow` is set once that row has ended. */
  rowCount: number
  firstRowStart: number
  firstRow?: string
  /** The row count at which its last `rowspan` ends. */
  spanEnd: number
}

/** Yields the Markdown of the HTML in `chunks`. Relative links are resolved against `url`. */
export async function* streamHtml(chunks: Iterable<string>, url?: string): AsyncGenerator<string> {
  const rules = new StyleRules()
  let separator = ''
  for (const { html, continuesTable } of splitSections(chunks)) {
    const text = await convertHtmlToMarkdown(html, { url, rules })
    yield continuesTable ? `\n${`${text}\n`.replace(TABLE_HEADER, '').trimEnd()}` : separator + text
    if (text) separator = '\n\n'
  }
}

function* splitSections(chunks: Iterable<string>): Generator<Section> {
  const splitter = new SectionSplitter()
  for (const chunk of chunks) yield* splitter.splitChunk(chunk)
  yield splitter.takeSection(Number.POSITIVE_INFINITY)
}

class SectionSplitter {
  readonly #parser = new Parser(
    {
      onopentag: (name, { rowspan }) => this.#openElement(name, Number(rowspan) || 1),
      onclosetag: () => this.#openElements.pop(),
    },
    { decodeEntities: false },
  )
  readonly #openElements: OpenElement[] = []
  readonly #sections: Section[] = []
  /** The text from the offset `#start` on, and what precedes it in its section. */
  #buffer = ''
  #start = 0
  #context: Section = { html: '', continuesTable: false }

  splitChunk(chunk: string): Section[] {
    this.#buffer += chunk
    this.#parser.write(chunk)
    return this.#sections.splice(0)
  }

  takeSection(end: number): Section {
    const html = this.#context.html + this.#slice(this.#start, end)
    this.#buffer = this.#slice(end)
    this.#start = end
    return { ...this.#context, html }
  }

  #slice(start: number, end = Number.POSITIVE_INFINITY): string {
    return this.#buffer.slice(Math.max(start - this.#start, 0), end - this.#start)
  }

  #openElement(name: string, rowSpan: number): void {
    const { startIndex, endIndex } = this.#parser
    const isTablePart = /^t[rdh]$/.test(name)
    const table = isTablePart ? this.#openElements.findLast(isTable) : undefined
    if (table && name !== 'tr')
      table.spanEnd = Math.max(table.spanEnd, table.rowCount - 1 + rowSpan)
    if (table && name === 'tr') {
      if (table.rowCount === 0) table.firstRowStart = startIndex
      if (table.rowCount === 1 && table.firstRowStart >= this.#start && table.spanEnd <= 1)
        table.firstRow = this.#slice(table.firstRowStart, startIndex)
    }
    if (startIndex - this.#start >= MIN_SECTION_LENGTH) this.#trySplit(name, startIndex, table)
    if (table && name === 'tr') table.rowCount++
    const startTag = this.#slice(startIndex, endIndex + 1)
    this.#openElements.push({ name, startTag, rowCount: 0, firstRowStart: 0, spanEnd: 0 })
  }

  /** Splits before a block or a row, unless that would restart a list's numbers or cut a span. */
  #trySplit(name: string, offset: number, table?: OpenElement): void {
    const tables = this.#openElements.filter(isTable)
    const isRow = name === 'tr' && tables.length === 1 && table && table.spanEnd <= table.rowCount
    // Only a cell that holds the layout of a page is longer than a section.
    const isInOpenCell = tables.length > 0 && offset - this.#start < 2 * MIN_SECTION_LENGTH
    const isBlock =
      BLOCK_TAG.test(name) && !isInOpenCell && !this.#openElements.some(({ name }) => name === 'ol')
    if (!isRow && !isBlock) return
    const firstRow = (isRow && table.firstRow) || ''
    const startTags = this.#openElements.filter(({ name }) => !ROW_GROUP_TAG.test(name))
    const html = startTags.map(({ startTag }) => startTag).join('') + firstRow
    if (html.length > MAX_CONTEXT_LENGTH) return
    this.#sections.push(this.takeSection(offset))
    this.#context = { html, continuesTable: firstRow !== '' }
  }
}

const isTable = ({ name }: OpenElement): boolean => name === 'table'
