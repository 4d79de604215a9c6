import { SqlError } from '../errors.ts'
import { SQL_LIMITS } from '../limits.ts'
import { INSTRUCTIONS_PER_REPORT, type StatementBudget } from './budget.ts'
import { Connection } from './connection.ts'
import { registerSearchFunctions, UNSUPPORTED_FUNCTION } from './search-functions.ts'
import {
  ACTION,
  COPY_VALUE,
  LIMIT,
  OPEN_FLAG,
  RESULT,
  Suspending,
  VALUE_TYPE,
} from './sqlite-api.ts'
import { registerSumFunctions } from './sum-functions.ts'
import { type BlockFile, registerVfs } from './vfs.ts'

export type SqlValue = string | number | null

export interface SelectOptions {
  sql: string
  /** The values of the statement's `?` parameters. */
  parameters: SqlValue[]
  file: BlockFile
  budget: StatementBudget
  now: number
  maxValueBytes: number
}

export interface SelectStatement {
  columns: string[]
  /** The names of the columns that the statement reads, by table name. */
  readColumns: Map<string, Set<string>>
  /** Returns false after the last row. */
  stepRow(): Promise<boolean>
  readRow(): SqlValue[]
}

// Beyond the soft limit, sorts and intermediate tables continue in temporary files.
const SETUP_SQL = `PRAGMA temp_store = FILE; PRAGMA cache_size = -1024; PRAGMA query_only = ON;
  PRAGMA soft_heap_limit = ${SQL_LIMITS.heapBytes / 4}`
const MAX_EXPRESSION_DEPTH = 200
const MAX_PROGRAM_SIZE = 50_000
const DENY = 1
const ALLOWED_ACTIONS = new Set<number>([ACTION.select, ACTION.function, ACTION.recursive])

const createNotSelectError = (): SqlError =>
  new SqlError('invalid_sql', 'Only one SELECT statement is allowed, optionally with WITH.')

/** Compiles `sql` on a read-only connection to `file`. Throws unless it is one SELECT. */
export async function prepareSelect(options: SelectOptions): Promise<SelectStatement> {
  const connection = await openReadOnly(options)
  const { api, handle } = connection
  const readColumns = new Map<string, Set<string>>()
  let isDenied = false
  let isSelect = false
  const { xAuth, xProgress } = connection.registerCallbacks({
    xAuth(_data: number, action: number, table: number, column: number) {
      isSelect ||= action === ACTION.select
      // For a function, the last argument is its name.
      if (action === ACTION.function && UNSUPPORTED_FUNCTION.test(connection.readString(column)))
        return DENY
      if (action === ACTION.read) {
        const names = readColumns.getOrInsert(connection.readString(table), new Set())
        names.add(connection.readString(column))
      } else if (action === ACTION.pragma)
        isDenied ||= connection.readString(table) !== 'table_info'
      else isDenied ||= !ALLOWED_ACTIONS.has(action)
      return isDenied ? DENY : RESULT.ok
    },
    xProgress: new Suspending(() => options.budget.reportProgress()),
  })
  api.sqlite3_set_authorizer(handle, xAuth, 0)
  api.sqlite3_progress_handler(handle, INSTRUCTIONS_PER_REPORT, xProgress, 0)

  const { statement, remainder } = await connection.prepareStatement(options.sql).catch((error) => {
    throw isDenied ? createNotSelectError() : error
  })
  const hasSecondStatement = await connection.prepareStatement(remainder).then(
    (second) => second.statement !== 0,
    () => true,
  )
  const isQuery = isSelect && api.sqlite3_stmt_readonly(statement)
  // SQLite would ignore the text after a NUL character.
  const hasIgnoredText = hasSecondStatement || options.sql.includes('\0')
  if (!isQuery || api.sqlite3_stmt_isexplain(statement) || hasIgnoredText)
    throw createNotSelectError()
  api.sqlite3_limit(handle, LIMIT.length, options.maxValueBytes)
  bindParameters(connection, statement, options.parameters)

  const columns = Array.from({ length: api.sqlite3_column_count(statement) }, (_, index) =>
    connection.readString(api.sqlite3_column_name(statement, index)),
  )
  return {
    columns,
    readColumns,
    stepRow: () => connection.stepStatement(statement),
    readRow: () => columns.map((_, index) => readValue(connection, statement, index)),
  }
}

async function openReadOnly(options: SelectOptions): Promise<Connection> {
  const { file, budget, now, maxValueBytes } = options
  const connection = new Connection()
  const createTemporaryFile = (): BlockFile => budget.createTemporaryFile()
  registerVfs(connection, { mainFile: file, createTemporaryFile, now })
  await connection.openDatabase(OPEN_FLAG.readOnly)
  await connection.executeScript(SETUP_SQL)
  registerSumFunctions(connection)
  registerSearchFunctions(connection, budget, maxValueBytes)
  const { api, handle } = connection
  // Removes virtual tables such as sqlite_dbpage. SQLite adds json_each on demand.
  api.sqlite3_drop_modules(handle, 0)
  api.sqlite3_limit(handle, LIMIT.expressionDepth, MAX_EXPRESSION_DEPTH)
  api.sqlite3_limit(handle, LIMIT.programSize, MAX_PROGRAM_SIZE)
  return connection
}

function bindParameters(connection: Connection, statement: number, values: SqlValue[]): void {
  const { api } = connection
  const count = api.sqlite3_bind_parameter_count(statement)
  if (count !== values.length) {
    const problem = `The statement has ${count} parameters, and ${values.length} values were given.`
    throw new SqlError('invalid_sql', problem)
  }
  for (const [index, value] of values.entries()) {
    if (typeof value === 'string') {
      const pointer = connection.allocateString(value)
      api.sqlite3_bind_text(statement, index + 1, pointer, Buffer.byteLength(value), COPY_VALUE)
    } else if (Number.isSafeInteger(value))
      api.sqlite3_bind_int64(statement, index + 1, BigInt(value as number))
    else if (value !== null) api.sqlite3_bind_double(statement, index + 1, value)
  }
}

/** Returns a number that JSON cannot represent exactly as text. */
function readValue(connection: Connection, statement: number, index: number): SqlValue {
  const { api } = connection
  const type = api.sqlite3_column_type(statement, index)
  if (type === VALUE_TYPE.null) return null
  if (type === VALUE_TYPE.blob)
    throw new SqlError('invalid_sql', 'A result cannot contain a BLOB. Convert it with hex().')
  if (type !== VALUE_TYPE.text) {
    const value = api.sqlite3_column_double(statement, index)
    if (type === VALUE_TYPE.float ? Number.isFinite(value) : Number.isSafeInteger(value))
      return value
  }
  const pointer = api.sqlite3_column_text(statement, index)
  return connection.readString(pointer, api.sqlite3_column_bytes(statement, index))
}
