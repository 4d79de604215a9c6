import Papa from 'papaparse'
import { LIMITS } from '../common/limits.ts'
import { LineSplitter } from './lines.ts'

export interface CsvRecord {
  /** The 1-based number of the record's first line. */
  line: number
  cells: string[]
  /** If true, `cells` is that line split at every delimiter. */
  hasUnclosedQuote?: boolean
}

interface ParsedText {
  cells: string[]
  endsInsideQuotes: boolean
  /** Whether text follows a closing quote, as in `"Big" box`. */
  hasStrayQuote: boolean
}

/** Excel's declaration of the delimiter, on the first line. */
export const DELIMITER_DECLARATION = /^"?sep=(.)"?(?:[\r\n]|$)/i
const CHUNK_LENGTH = 64 * 1024
/** Bounds the text that is buffered while a quote is open. */
const MAX_RECORD_LENGTH = LIMITS.jsonBytes

const hasPaddedQuote = (cell: string): boolean =>
  (cell[0] === ' ' || cell[0] === '\t') && cell.trimStart().startsWith('"')

/** Yields the records of `text`, without holding all of them in memory. */
export function* parseCsv(text: string, delimiter: string): Generator<CsvRecord> {
  const chunks = Array.from({ length: Math.ceil(text.length / CHUNK_LENGTH) }, (_, index) =>
    text.slice(index * CHUNK_LENGTH, (index + 1) * CHUNK_LENGTH),
  )
  yield* parseCsvChunks(chunks, delimiter)
}

export function* parseCsvChunks(chunks: Iterable<string>, delimiter: string): Generator<CsvRecord> {
  const parser = new CsvParser(delimiter)
  for (const chunk of chunks) yield* parser.parseChunk(chunk)
  yield* parser.flushRecords()
}

/** Yields the same records as `parseCsv`, wherever the boundaries of `chunks` are. */
export async function* streamCsv(
  chunks: AsyncIterable<string>,
  delimiter: string,
): AsyncGenerator<CsvRecord> {
  const parser = new CsvParser(delimiter)
  for await (const chunk of chunks) yield* parser.parseChunk(chunk)
  yield* parser.flushRecords()
}

/**
 * Passes text to Papa Parse one line at a time. On a whole file, the library reads all rows between
 * a stray quote and the next quote as one cell. Here such a quote affects only its own row.
 */
class CsvParser {
  readonly #delimiter: string
  readonly #parser: Papa.Parser
  readonly #quotedFieldPattern: RegExp
  readonly #splitter = new LineSplitter()
  #lineCount = 0
  /** The lines of the current record, while one of its quotes is open. */
  #pendingLines: string[] = []
  #pendingLength = 0

  constructor(delimiter: string) {
    this.#delimiter = delimiter
    // The parser receives one record at a time, and no record contains a carriage return.
    this.#parser = new Papa.Parser({ delimiter, newline: '\r' })
    const escaped = RegExp.escape(delimiter)
    this.#quotedFieldPattern = new RegExp(
      `(?<=^|${escaped})[^\\S${escaped}]*"[^"]*(?:""[^"]*)*(?:"([^${escaped}]*))?`,
      'g',
    )
  }

  parseChunk(chunk: string): Generator<CsvRecord> {
    return this.#parseLines(this.#splitter.splitChunk(chunk))
  }

  *flushRecords(): Generator<CsvRecord> {
    // DOS programs end a file with Ctrl-Z.
    const { partialLine } = this.#splitter
    const lastLine = partialLine.endsWith('\x1a') ? partialLine.slice(0, -1) : partialLine
    if (lastLine) yield* this.#parseLines([lastLine])
    yield* this.#recoverPendingLines()
  }

  *#parseLines(texts: string[]): Generator<CsvRecord> {
    for (const text of texts) {
      if (this.#pendingLines.length) {
        // The added quote resumes the open cell.
        const { endsInsideQuotes, hasStrayQuote } = this.#parseText(`"${text}`)
        if (!hasStrayQuote && this.#pendingLength <= MAX_RECORD_LENGTH) {
          this.#lineCount++
          this.#bufferLine(text)
          if (endsInsideQuotes) continue
          const { line, lines } = this.#takePendingLines()
          yield { line, cells: this.#parseText(lines.join('\n')).cells }
          continue
        }
        yield* this.#recoverPendingLines()
      }
      const line = ++this.#lineCount
      if (line === 1 && DELIMITER_DECLARATION.test(text)) continue
      const { cells, endsInsideQuotes } = this.#parseText(text)
      if (endsInsideQuotes) this.#bufferLine(text)
      else yield { line, cells }
    }
  }

  #bufferLine(text: string): void {
    this.#pendingLines.push(text)
    this.#pendingLength += text.length + 1
  }

  #takePendingLines(): { line: number; lines: string[] } {
    const lines = this.#pendingLines
    this.#pendingLines = []
    this.#pendingLength = 0
    return { line: this.#lineCount - lines.length + 1, lines }
  }

  /** Yields each line from an unclosed quote onwards as a record of its own. */
  *#recoverPendingLines(): Generator<CsvRecord> {
    const { line, lines } = this.#takePendingLines()
    for (const [index, text] of lines.entries()) {
      const { cells, endsInsideQuotes } = this.#parseText(text)
      yield endsInsideQuotes
        ? { line: line + index, cells: text.split(this.#delimiter), hasUnclosedQuote: true }
        : { line: line + index, cells }
    }
  }

  #parseText(text: string): ParsedText {
    if (!text.includes('"')) {
      return { cells: text.split(this.#delimiter), endsInsideQuotes: false, hasStrayQuote: false }
    }
    let hasStrayQuote = false
    let result: Papa.ParseResult<string[]> = this.#parser.parse(text, 0, false)
    // The library accepts neither a space before an opening quote nor text after a closing one.
    const hasInvalidQuote = result.errors.some(({ code }) => code === 'InvalidQuotes')
    if (hasInvalidQuote || result.data[0]?.some(hasPaddedQuote)) {
      const repairedText = text.replace(this.#quotedFieldPattern, (field, suffix?: string) => {
        if (!suffix?.trim()) return field.trim()
        hasStrayQuote = true
        return `"${field.replaceAll('"', '""')}"`
      })
      if (repairedText !== text) result = this.#parser.parse(repairedText, 0, false)
    }
    const [cells = ['']] = result.data
    return { cells, endsInsideQuotes: result.errors.length > 0, hasStrayQuote }
  }
}
