import { LIMITS } from '../../common/limits.ts'
import type { Passage, PassageText } from '../../common/text/passages.ts'
import { formatTablePrefix, type TablePosition } from '../../common/text/table-headers.ts'
import { buildPassageIndexInserts } from '../../search/indexer.ts'
import { buildBulkStatements, type Database, type Statement } from '../../storage/database.ts'
import { buildFileCheck } from './discard-files.ts'

/** `reach` is the sequence number of the last passage that could share a result with this one. */
type PassageRow = [sequence: number, reach: number, passage: Passage]

// Bounds the memory of one batch. Normalization can make a text 18 times longer.
const MAX_PASSAGES_PER_BATCH = 400
/** The characters that a result needs for a passage besides its text. */
const MIN_PASSAGE_OVERHEAD = 20
/** A table header up to this length is stored in each passage, and a longer one once. */
const MAX_INLINE_HEADER_LENGTH = 120
/** Keeps `files.details` within a D1 row. Further headers are stored in each passage. */
const MAX_SHARED_HEADERS_LENGTH = 400_000

// Rows: `PassageRow`. ?2: the file id.
const INSERT_PASSAGES_SQL = `
  INSERT OR REPLACE INTO passages (file, seq, reach, passage, page)
  SELECT ?2, value ->> 0, value ->> 1, value -> 2, value ->> '$[2].page' FROM json_each(?1)`

/** Stores and indexes the passages of one file in batches, with one batch in memory at a time. */
export class PassageWriter {
  passageCount = 0
  characterCount = 0
  readonly #database: Database
  readonly #fileId: number
  readonly #headerIndexes = new Map<string, number>()
  #sharedHeadersLength = 0
  /** The rows whose `reach` is final. */
  readonly #completeRows: PassageRow[] = []
  /** A sliding window of one result's length, which ends at the latest passage. */
  readonly #window: Passage[] = []
  #windowLength = 0

  constructor(database: Database, fileId: number) {
    this.#database = database
    this.#fileId = fileId
  }

  get tableHeaders(): string[] {
    return [...this.#headerIndexes.keys()]
  }

  async addPassages(texts: PassageText[], location: Omit<Passage, 'text'>): Promise<void> {
    for (const { text, position } of texts) {
      this.#window.push({ ...location, text, ...(position && this.#encodePosition(position)) })
      this.#windowLength += text.length + MIN_PASSAGE_OVERHEAD
      this.passageCount++
      this.characterCount += text.length
      while (this.#windowLength >= LIMITS.resultLength) this.#shiftWindow()
      if (this.#completeRows.length >= MAX_PASSAGES_PER_BATCH) await this.#writeBatch([])
    }
  }

  /** Writes the remaining passages, in one transaction with `finalStatements`. */
  async flushPassages(finalStatements: Statement[]): Promise<void> {
    while (this.#window.length) this.#shiftWindow()
    await this.#writeBatch(finalStatements)
  }

  #shiftWindow(): void {
    const sequence = this.passageCount - this.#window.length
    const passage = this.#window.shift()
    if (!passage) return
    this.#windowLength -= passage.text.length + MIN_PASSAGE_OVERHEAD
    this.#completeRows.push([sequence, this.passageCount - 1, passage])
  }

  #encodePosition(position: TablePosition): Pick<Passage, 'header' | 'table'> {
    const { header, columnIndex, firstCell } = position
    const hasCapacity = this.#sharedHeadersLength + header.length <= MAX_SHARED_HEADERS_LENGTH
    const isLong = header.length > MAX_INLINE_HEADER_LENGTH
    if (isLong && hasCapacity && !this.#headerIndexes.has(header)) {
      this.#headerIndexes.set(header, this.#headerIndexes.size)
      this.#sharedHeadersLength += header.length
    }
    const headerIndex = this.#headerIndexes.get(header)
    return headerIndex === undefined
      ? { header: formatTablePrefix(position) }
      : { table: [headerIndex, columnIndex, firstCell] }
  }

  async #writeBatch(finalStatements: Statement[]): Promise<void> {
    const rows = this.#completeRows.splice(0)
    await this.#database.write([
      buildFileCheck(this.#fileId),
      ...buildBulkStatements(INSERT_PASSAGES_SQL, rows, this.#fileId),
      ...buildPassageIndexInserts(
        this.#fileId,
        rows.map(([sequence, , passage]) => [sequence, passage]),
      ),
      ...finalStatements,
    ])
  }
}
