import pRetry from 'p-retry'
import { ApiError, createUnavailableError } from '../common/errors.ts'
import { generateId } from '../common/ids.ts'
import { formatMegabytes, LIMITS } from '../common/limits.ts'
import { createLogger } from '../common/logger.ts'
import { formatCount } from '../common/text/strings.ts'

export type SqlValue = string | number | null

export interface Statement {
  sql: string
  values: SqlValue[]
}

export const createStatement = (sql: string, ...values: SqlValue[]): Statement => ({ sql, values })

/** A batch aborted itself, because the state that it was planned from has changed. */
export class WriteConflictError extends Error {}

/** A result row exceeds D1's limit of 2 MB. */
export class RowTooLargeError extends Error {}

/** A write exceeds a size limit, and was not sent to D1. */
export class WriteTooLargeError extends ApiError {
  constructor(reason: string) {
    super('write_too_large', `${reason} Nothing was stored. Send fewer nodes in each request.`)
  }
}

// D1 retries a read after these errors, but not a write. Its timeout error, which must not be
// retried, ends in "which caused object to be reset".
const RETRYABLE_ERRORS = [
  'Network connection lost',
  'code was updated',
  'transient issue on remote node',
  'storage caused object to be reset',
]
const WRITE_BACKOFF = { retries: 4, minTimeout: 50, randomize: true }
const DUPLICATE_RECEIPT_ERROR = 'UNIQUE constraint failed: write_receipts.'
// Far longer than all attempts of one write, each of which D1 ends after 30 seconds.
const RECEIPT_TTL_MS = 15 * 60_000
const RECEIPT_CONDITION = 'created = ? AND id = ?'

interface PendingRead {
  statement: Statement
  resolve(rows: string[]): void
  reject(error: unknown): void
}

/**
 * The D1 client of one request. Every query selects one column of JSON, named `data`. It uses the
 * plain binding and never a session, because a read replica can have stale permissions.
 */
export class Database {
  readonly #d1: D1Database
  readonly #claimStatements: Statement[]
  readonly #pendingReads: PendingRead[] = []

  /** `claimStatements` run in every write transaction of a request with an idempotency key. */
  constructor(d1: D1Database, claimStatements: Statement[] = []) {
    this.#d1 = d1
    this.#claimStatements = claimStatements
  }

  /** Reads that start in the same tick share one round trip and one transaction. */
  async read<Row>(statement: Statement): Promise<Row[]> {
    const rows = await new Promise<string[]>((resolve, reject) => {
      if (!this.#pendingReads.length) queueMicrotask(() => this.#flushReads())
      this.#pendingReads.push({ statement, resolve, reject })
    })
    return rows.map((row) => JSON.parse(row))
  }

  /** Returns true if the FROM and WHERE clauses in `fromWhere` match a row. */
  async hasRows(fromWhere: string, ...values: SqlValue[]): Promise<boolean> {
    const rows = await this.read({ sql: `SELECT 1 AS data ${fromWhere} LIMIT 1`, values })
    return rows.length > 0
  }

  /**
   * Runs `statements` as one transaction, at most once, and retries transient errors. The
   * transaction inserts a receipt first, so a retry after a lost reply aborts, as a success.
   *
   * `resultQuery` selects one small JSON value at the end of the transaction. The receipt stores
   * it, so it is returned after a lost reply too. Without it, the rows of the last statement are
   * returned. After a lost reply, a SELECT runs again, outside the transaction, and the rows of a
   * RETURNING clause cannot be recovered, so this throws a 503.
   */
  async write<Row = never>(statements: Statement[], resultQuery?: Statement): Promise<Row[]> {
    const now = Date.now()
    const receipt = [now, generateId()]
    const batch = [
      createStatement('INSERT INTO write_receipts (created, id) VALUES (?, ?)', ...receipt),
      createStatement(
        'DELETE FROM write_receipts WHERE created BETWEEN 0 AND ?',
        now - RECEIPT_TTL_MS,
      ),
      ...this.#claimStatements,
      ...collectWithinSizeLimit(statements),
    ]
    if (resultQuery) {
      const sql = `UPDATE write_receipts SET result = (${resultQuery.sql})
        WHERE ${RECEIPT_CONDITION} RETURNING result AS data`
      batch.push(createStatement(sql, ...resultQuery.values, ...receipt))
    }
    try {
      const results = await pRetry(() => this.#sendBatch(batch), {
        ...WRITE_BACKOFF,
        shouldRetry: ({ error }) => RETRYABLE_ERRORS.some((text) => String(error).includes(text)),
      })
      return (results.at(-1) ?? []).map((row) => JSON.parse(row))
    } catch (error) {
      if (!String(error).includes(DUPLICATE_RECEIPT_ERROR)) {
        const storageError = toStorageError(error)
        // A request that wrote under a claim never runs again, so only it can recover its outcome.
        const isCommitted =
          this.#claimStatements.length > 0 &&
          storageError instanceof ApiError &&
          (await this.hasRows(`FROM write_receipts WHERE ${RECEIPT_CONDITION}`, ...receipt))
        if (!isCommitted) throw storageError
      }
    }
    if (resultQuery) {
      const sql = `SELECT result AS data FROM write_receipts WHERE ${RECEIPT_CONDITION}`
      return this.read(createStatement(sql, ...receipt))
    }
    const lastStatement = statements.at(-1)
    if (lastStatement?.sql.trimStart().startsWith('SELECT')) return this.read(lastStatement)
    if (lastStatement && /\bAS data\b/.test(lastStatement.sql)) throw createUnavailableError()
    return []
  }

  async #flushReads(): Promise<void> {
    const reads = this.#pendingReads.splice(0)
    try {
      const results = await this.#sendBatch(reads.map(({ statement }) => statement))
      for (const [index, { resolve }] of reads.entries()) resolve(results[index] ?? [])
    } catch (error) {
      const storageError = toStorageError(error)
      for (const { reject } of reads) reject(storageError)
    }
  }

  async #sendBatch(statements: Statement[]): Promise<string[][]> {
    const prepared = statements.map(({ sql, values }) => this.#d1.prepare(sql).bind(...values))
    const [first] = prepared
    const results =
      first && prepared.length === 1
        ? [await first.all<{ data: string }>()]
        : await this.#d1.batch<{ data: string }>(prepared)
    return results.map((result) => result.results.map((row) => row.data))
  }
}

function toStorageError(error: unknown): Error {
  if (String(error).includes('write_conflict')) return new WriteConflictError()
  if (String(error).includes('SQLITE_TOOBIG'))
    return new RowTooLargeError('A result row exceeds the D1 limit of 2 MB.')
  createLogger().error('D1 failed', { error })
  return createUnavailableError()
}

/** V8 serializes a string at two bytes per character if any character is outside Latin-1. */
const getSerializedBytes = (text: string): number =>
  text.length * (/[\u0100-\uffff]/.test(text) ? 2 : 1)

/** Throws as soon as `statements` exceed the limits of one write, which stops a generator. */
export function collectWithinSizeLimit(statements: Iterable<Statement>): Statement[] {
  const { writeBytes, writeCharacters } = LIMITS
  let byteCount = 0
  let characterCount = 0
  return Array.from(statements, (statement) => {
    for (const text of [statement.sql, ...statement.values].map(String)) {
      byteCount += getSerializedBytes(text)
      characterCount += text.length
    }
    if (byteCount <= writeBytes && characterCount <= writeCharacters) return statement
    const limit =
      byteCount > writeBytes
        ? formatMegabytes(writeBytes)
        : `${formatCount(writeCharacters)} characters`
    throw new WriteTooLargeError(`With its links and index entries, this write exceeds ${limit}.`)
  })
}

// Below D1's limit of 2,000,000 bytes per value, and above the maximum size of one node.
const MAX_PARAMETER_BYTES = 1_900_000

/**
 * Binds `rows` to `sql`, which reads them from `json_each(?1)`, in as few statements as D1's limits
 * allow. `values` are the parameters from ?2 on.
 */
export const buildBulkStatements = (
  sql: string,
  rows: Iterable<unknown>,
  ...values: SqlValue[]
): Statement[] => [...generateBulkStatements(sql, rows, ...values)]

/** The lazy form of `buildBulkStatements`. */
export function* generateBulkStatements(
  sql: string,
  rows: Iterable<unknown>,
  ...values: SqlValue[]
): Generator<Statement> {
  let chunk: string[] = []
  let chunkBytes = 0
  const buildStatement = (): Statement => createStatement(sql, `[${chunk.join()}]`, ...values)
  for (const row of rows) {
    const json = JSON.stringify(row)
    const rowBytes = Buffer.byteLength(json) + 1
    if (chunk.length && chunkBytes + rowBytes > MAX_PARAMETER_BYTES) {
      yield buildStatement()
      chunk = []
      chunkBytes = 0
    }
    chunk.push(json)
    chunkBytes += rowBytes
  }
  if (chunk.length) yield buildStatement()
}
