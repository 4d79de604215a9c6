import { LRUCache } from 'lru-cache'
import { Semaphore } from '../common/semaphore.ts'
import { wrapR2Errors } from '../storage/files/stored-files.ts'
import type { StoredColumn, StoredTable, StoredTables } from '../storage/files/stored-tables.ts'
import { StatementBudget } from './engine/budget.ts'
import { prepareSelect, type SelectStatement, type SqlValue } from './engine/select.ts'
import { openStoredDatabase } from './engine/stored-database.ts'
import { SIGNIFICANT_DIGITS } from './engine/sum-functions.ts'
import { SQL_LIMITS } from './limits.ts'

export interface QueryRequest {
  sql: string
  parameters?: SqlValue[]
  /** The statements of one user run one at a time. */
  user: string
  /** The value of 'now'. With the same value, a statement returns the same rows. */
  now: number
  /** The number of leading rows to skip. */
  offset?: number
  /** Returns the maximum JSON length of the rows. */
  getMaxLength(header: QueryHeader): number
}

export interface QueryHeader {
  columns: string[]
  /** The tables that the statement reads, each with only the columns that it reads. */
  readTables: StoredTable[]
}

export interface QueryResult extends QueryHeader {
  rows: SqlValue[][]
  hasMoreRows: boolean
}

/** UTF-8 needs up to 3 bytes per UTF-16 unit, and a join combines rows. */
const VALUE_BYTES_PER_ROW_UNIT = 6
/** The relative error of a few operations on doubles. */
const RELATIVE_ERROR = 2 * Number.EPSILON
const MAX_TRACKED_USERS = 1000

const isolateSemaphore = new Semaphore(SQL_LIMITS.concurrentStatements)
const semaphoresByUser = new LRUCache<string, Semaphore>({
  max: MAX_TRACKED_USERS,
  memoMethod: () => new Semaphore(1),
})

/** Runs one SELECT on the tables of one file. Throws a `SqlError` if it fails. */
export const runQuery = (
  bucket: R2Bucket,
  tables: StoredTables,
  request: QueryRequest,
): Promise<QueryResult> =>
  semaphoresByUser
    .memo(request.user)
    .runWithPermit(1, () =>
      isolateSemaphore.runWithPermit(1, () => executeQuery(bucket, tables, request)),
    )

async function executeQuery(
  bucket: R2Bucket,
  { tables, keyPrefix, bytes, maxRowLength }: StoredTables,
  request: QueryRequest,
): Promise<QueryResult> {
  const { sql, parameters = [], now } = request
  const maxValueBytes = SQL_LIMITS.valueBytes + maxRowLength * VALUE_BYTES_PER_ROW_UNIT
  const budget = new StatementBudget({
    rowCount: tables.reduce((sum, { rowCount }) => sum + rowCount, 0),
    maxValueBytes,
    advanceClock: () => wrapR2Errors(bucket.head(keyPrefix)),
  })
  try {
    const file = openStoredDatabase({ bucket, keyPrefix }, bytes)
    const statement = await prepareSelect({ sql, parameters, now, file, budget, maxValueBytes })
    const readTables = tables.flatMap((table) => {
      const names = statement.readColumns.get(table.name)
      return names ? { ...table, columns: table.columns.filter(({ name }) => names.has(name)) } : []
    })
    return await readRows(statement, { columns: statement.columns, readTables }, request)
  } finally {
    budget.releaseResources()
  }
}

async function readRows(
  statement: SelectStatement,
  header: QueryHeader,
  { sql, offset = 0, getMaxLength }: QueryRequest,
): Promise<QueryResult> {
  const readColumns = header.readTables.flatMap(({ columns }) => columns)
  const removeNoise = createNoiseFilter(sql, readColumns)
  const rows: SqlValue[][] = []
  let remainingLength = getMaxLength(header)
  for (let index = 0; await statement.stepRow(); index++) {
    if (index < offset) continue
    const row = statement.readRow().map(removeNoise)
    remainingLength -= JSON.stringify(row).length + 1
    if (remainingLength < 0) return { ...header, rows, hasMoreRows: true }
    rows.push(row)
  }
  return { ...header, rows, hasMoreRows: false }
}

/**
 * Returns a function that removes the rounding error of binary arithmetic from a value. After a
 * subtraction the error is relative to the operands: 1234.56 - 1234.46 is 0.0999999999999091.
 */
function createNoiseFilter(sql: string, columns: StoredColumn[]): (value: SqlValue) => SqlValue {
  const decimals = Math.max(0, ...columns.map((column) => column.decimals ?? 0))
  const magnitude = columns.reduce((sum, column) => sum + (column.magnitude ?? 0), 0)
  const tolerance = Math.min(magnitude * RELATIVE_ERROR, 10 ** -(decimals + 3))
  return (value) => {
    if (typeof value !== 'number' || Number.isInteger(value)) return value
    const rounded = Number(value.toFixed(Math.min(decimals, SIGNIFICANT_DIGITS)))
    // A quotient can be smaller than the tolerance.
    const isNoise = Math.abs(value - rounded) <= tolerance && (rounded !== 0 || !sql.includes('/'))
    return isNoise ? rounded : Number(value.toPrecision(SIGNIFICANT_DIGITS))
  }
}
