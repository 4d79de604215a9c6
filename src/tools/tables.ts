import { formatCount, truncateText } from '../common/text/strings.ts'
import { FILE_TYPE } from '../schema/definition.ts'
import { FILE_PROPERTY } from '../schema/property-versions.ts'
import type { SqlValue } from '../sql/engine/select.ts'
import { SqlError } from '../sql/errors.ts'
import { SQL_LIMITS } from '../sql/limits.ts'
import type { QueryRequest, QueryResult } from '../sql/run-query.ts'
import { quoteIdentifier } from '../sql/tables/names.ts'
import type { FileDetails } from '../storage/files/stored-files.ts'
import type { StoredTable } from '../storage/files/stored-tables.ts'
import { getJsonLength, takeLeadingItems } from './pagination/fragments.ts'
import { createToolError, type ToolError } from './result.ts'
import type { ToolContext } from './tool.ts'

/** What the first result of a file says about its tables. */
interface TableSummary {
  tables?: object[]
  notices: string[]
}

/**
 * The result of `scope.sql`. `notes` names omitted rows and unreadable values that affect it.
 *
 * @example
 * ```ts
 * import type { SqlRows } from 'consult-worker'
 *
 * const getTotal = ({ rows }: SqlRows) => rows[0]?.[0]
 * ```
 */
export interface SqlRows {
  columns: string[]
  rows: SqlValue[][]
  notes: string[]
}

const MAX_SUMMARY_LENGTH = 6000
const MAX_NOTES_LENGTH = 2500
const MAX_ERROR_LISTING_LENGTH = 1700
const MAX_SQLITE_MESSAGE_LENGTH = 400
const QUERY_HINT = "To sum, count, filter or join the rows of 'tables', pass a SELECT as 'sql'."
const CATALOG_HINT =
  'List tables with SELECT name FROM sqlite_schema, ' +
  "and columns with SELECT name FROM pragma_table_info('TABLE')."

/** Returns the notes on `tables` and on their columns, each with the name of its subject. */
export function listTableNotes(tables: StoredTable[]): string[] {
  const notes = tables.flatMap(({ name, notes, columns }) => [
    ...(notes ? [`Table ${quoteIdentifier(name)}: ${notes.join(' ')}`] : []),
    ...columns.flatMap((column) => {
      const path = tables.length > 1 ? [name, column.name] : [column.name]
      const subject = `Column ${path.map(quoteIdentifier).join('.')}`
      return column.notes ? `${subject}: ${column.notes.join(' ')}` : []
    }),
  ])
  const listed = takeLeadingItems(notes, MAX_NOTES_LENGTH)
  if (listed.length === notes.length) return notes
  const omittedCount = formatCount(notes.length - listed.length)
  return [...listed, `Notes on ${omittedCount} more tables or columns come with their queries.`]
}

export function summarizeTables({ sql }: FileDetails): TableSummary {
  const notices = sql?.problem ? [sql.problem] : []
  if (!sql?.tables.length) return { notices }
  const descriptions = sql.tables.map(({ name, rowCount, columns }) => ({
    name,
    rowCount,
    columns: columns.map(({ name, type }) => ({ name, type })),
  }))
  notices.push(QUERY_HINT, ...listTableNotes(sql.tables))
  if (getJsonLength(descriptions) <= MAX_SUMMARY_LENGTH) return { tables: descriptions, notices }
  // Half of the limit is for the tables, which share the other half for their leading columns.
  const maxLength = MAX_SUMMARY_LENGTH / 2
  const heads = descriptions.map((table) => ({ ...table, columns: [] }))
  const tables = takeLeadingItems(heads, maxLength).map((head, index, { length }) => ({
    ...head,
    columns: takeLeadingItems(descriptions[index]?.columns ?? [], maxLength / length),
  }))
  return { tables, notices: [...notices, `'tables' is incomplete. ${CATALOG_HINT}`] }
}

function formatTableListing(tables: StoredTable[]): string {
  const definitions = tables.map(({ name, columns }) => {
    const columnList = columns.map(({ name, type }) => `${quoteIdentifier(name)} ${type}`)
    return `${quoteIdentifier(name)} (${columnList.join(', ')})`
  })
  const listing = `The tables are ${definitions.join('; ')}.`
  if (listing.length <= MAX_ERROR_LISTING_LENGTH) return listing
  return `${truncateText(listing, MAX_ERROR_LISTING_LENGTH)} ${CATALOG_HINT}`
}

export const createNoTablesError = (problem?: string): ToolError =>
  createToolError(
    'invalid_sql',
    problem ?? "This item has no tables: 'sql' applies to CSV files and workbooks.",
    "Read it without 'sql'.",
  )

/** Runs a statement on a file that the caller has loaded as the user. Throws a `ToolError`. */
export async function queryFile(
  { graph, files }: ToolContext,
  details: FileDetails | undefined,
  request: Omit<QueryRequest, 'user'>,
): Promise<QueryResult> {
  graph.hydrator.provenance.recordProperties(FILE_TYPE, [FILE_PROPERTY])
  if (!details?.sql?.tables.length) throw createNoTablesError(details?.sql?.problem)
  // The CLI loads this module in Node, which cannot import the engine's wasm.
  const { runQuery } = await import('../sql/run-query.ts')
  try {
    return await runQuery(files, details.sql, { ...request, user: graph.user })
  } catch (error) {
    if (!(error instanceof SqlError)) throw error
    if (error.code === 'try_again') throw createToolError(error.code, error.message)
    const message = truncateText(error.message, MAX_SQLITE_MESSAGE_LENGTH)
    const listing = formatTableListing(details.sql.tables)
    throw createToolError(error.code, `The statement failed: ${message}`, listing)
  }
}

/** Returns every row of a statement, or throws. */
export async function readAllRows(
  context: ToolContext,
  details: FileDetails | undefined,
  sql: string,
  parameters: SqlValue[],
): Promise<SqlRows> {
  const maxLength = SQL_LIMITS.scopeResultLength
  const request = { sql, parameters, now: Date.now(), getMaxLength: () => maxLength }
  const { columns, rows, hasMoreRows, readTables } = await queryFile(context, details, request)
  if (!hasMoreRows) return { columns, rows, notes: listTableNotes(readTables) }
  const problem = `The rows of the statement exceed ${formatCount(maxLength)} characters.`
  throw createToolError('query_too_expensive', problem, 'Request fewer rows.')
}
