import type { Connection } from '../engine/connection.ts'
import type { SqlValue } from '../engine/select.ts'

/** Unicode normalization triples a text at most, and UTF-8 needs 3 bytes per UTF-16 unit. */
const MAX_BYTES_PER_UNIT = 9
/** An ISO date and time can be longer than its source text. */
const MAX_DATE_BYTES = 32
const BATCH_BYTES = 64 * 1024

/** Inserts several rows with each statement, since an asynchronous call costs more than a row. */
export class RowInserter {
  readonly #connection: Connection
  readonly #quotedTable: string
  readonly #columnCount: number
  readonly #batchValueCount: number
  /** A heap region for the text of one batch. */
  readonly #buffer: number
  readonly #values: SqlValue[] = []
  #statement = 0

  /** `maxRowLength` is the length of the longest row's source text. */
  constructor(
    connection: Connection,
    quotedTable: string,
    columnCount: number,
    maxRowLength: number,
  ) {
    this.#connection = connection
    this.#quotedTable = quotedTable
    this.#columnCount = columnCount
    const maxRowBytes = maxRowLength * MAX_BYTES_PER_UNIT + columnCount * MAX_DATE_BYTES
    const batchRowCount = Math.ceil(BATCH_BYTES / maxRowBytes)
    this.#batchValueCount = batchRowCount * columnCount
    this.#buffer = connection.api.malloc(batchRowCount * maxRowBytes)
  }

  /** Returns true if the batch is full. The caller must then await `insertBatch`. */
  addRow(values: SqlValue[]): boolean {
    return this.#values.push(...values) === this.#batchValueCount
  }

  async insertBatch(): Promise<void> {
    const connection = this.#connection
    const { api } = connection
    this.#statement ||= await this.#prepareInsert()
    const statement = this.#statement
    let pointer = this.#buffer
    let position = 0
    for (const value of this.#values.splice(0)) {
      position++
      if (value === null) api.sqlite3_bind_null(statement, position)
      else if (typeof value === 'number') api.sqlite3_bind_double(statement, position, value)
      else {
        const byteCount = connection.heap.write(value, pointer)
        api.sqlite3_bind_text(statement, position, pointer, byteCount, 0)
        pointer += byteCount
      }
    }
    await connection.stepStatement(statement)
    api.sqlite3_reset(statement)
  }

  /** Inserts the last, partial batch, and frees the statement and the buffer. */
  async finishInserts(): Promise<void> {
    const { api } = this.#connection
    api.sqlite3_finalize(this.#statement)
    this.#statement = 0
    if (this.#values.length) await this.insertBatch()
    api.sqlite3_finalize(this.#statement)
    api.free(this.#buffer)
  }

  async #prepareInsert(): Promise<number> {
    const row = `(${Array(this.#columnCount).fill('?')})`
    const rows = Array(this.#values.length / this.#columnCount).fill(row)
    const sql = `INSERT INTO ${this.#quotedTable} VALUES ${rows}`
    return (await this.#connection.prepareStatement(sql)).statement
  }
}
