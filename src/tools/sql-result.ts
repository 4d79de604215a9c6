import { z } from 'zod'
import { decodeCursor, encodeCursor } from '../common/cursor.ts'
import { computeDigest } from '../common/ids.ts'
import { LIMITS } from '../common/limits.ts'
import { collapseWhitespace, truncateText } from '../common/text/strings.ts'
import type { QueryHeader, QueryResult } from '../sql/run-query.ts'
import type { FileDetails } from '../storage/files/stored-files.ts'
import type { ToolResult } from '../wire/tools.ts'
import { createInvalidCursorError, createStaleCursorError } from './arguments.ts'
import { getJsonLength } from './pagination/fragments.ts'
import type { CitationSource } from './pagination/long-text.ts'
import { registerSnippet } from './pagination/render.ts'
import { createToolError } from './result.ts'
import { listTableNotes, queryFile } from './tables.ts'
import type { ToolContext } from './tool.ts'

/** Identifies one page of a statement's rows. */
export interface SqlRequest {
  sql: string
  offset: number
  /** The time of the first page, so that 'now' and `random()` are the same on every page. */
  now: number
  /** Detects a file that was replaced between pages. */
  fileHash?: string
}

/** For the keys of the result, its id, its citation and the notices about pagination. */
const RESERVED_LENGTH = 600
/** A longer statement is not in the cursor, which the model has to copy. */
const MAX_EMBEDDED_SQL_BYTES = 200
const MAX_QUOTED_ROWS_LENGTH = 2000
const CONVERTS_TO_REAL = /\d\.\d|\b(?:real|float|double|total|avg)\b/i

const cursorSchema = z.tuple([
  z.literal('sql'),
  z.string().describe('The hash of the id and the statement'),
  z.string().describe('fileHash'),
  z.int().min(0).describe('offset'),
  z.int().min(0).describe('now'),
  z.string().nullable().describe('The statement, if it is short'),
])
const CURSOR_PREFIX = encodeCursor(['sql']).slice(0, 8)

const hashValues = (...values: string[]): string =>
  computeDigest(JSON.stringify(values)).slice(0, 8)

/** Returns nothing if `args` has neither a statement nor the cursor of one. */
export function parseSqlRequest(id: string, args: Record<string, unknown>): SqlRequest | undefined {
  const { cursor, ...others } = args as Record<string, string | undefined>
  // A model that must fill every argument sends an empty string for an absent one.
  const sql = others.sql?.trim() || undefined
  if (!sql && !cursor?.startsWith(CURSOR_PREFIX)) return undefined
  if (others.find?.trim()) {
    const problem = "'sql' cannot be combined with 'find'."
    throw createToolError('invalid_arguments', problem, 'Omit it, and filter with WHERE.')
  }
  if (!cursor) return { sql: sql ?? '', offset: 0, now: Date.now() }
  const position = decodeCursor(cursorSchema, cursor, createInvalidCursorError)
  const [, requestHash, fileHash, offset, now, embeddedSql] = position
  const statement = sql ?? embeddedSql ?? ''
  if (requestHash !== hashValues(id, statement)) throw createInvalidCursorError()
  return { sql: statement, offset, now, fileHash }
}

function listNotices(sql: string, { readTables }: QueryHeader): string[] {
  const types = new Set(readTables.flatMap(({ columns }) => columns.map(({ type }) => type)))
  const mayTruncate =
    types.has('integer') &&
    sql.replace(/'[^']*'|"[^"]*"/g, '').includes('/') &&
    !CONVERTS_TO_REAL.test(sql)
  const divisionNotice = 'A division of two integers drops the fraction. For it, write 1.0 * a / b.'
  return [...listTableNotes(readTables), ...(mayTruncate ? [divisionNotice] : [])]
}

/** Returns the rows as text, for a person who opens the citation. */
function formatRows({ columns, rows }: QueryResult, offset: number): string {
  const lines = [columns, ...rows].map((values) =>
    values.map((value) => collapseWhitespace(String(value ?? 'NULL'))).join(' | '),
  )
  if (offset) lines.unshift(`From row ${offset + 1}:`)
  return truncateText(lines.join('\n'), MAX_QUOTED_ROWS_LENGTH)
}

/** Returns one page of the statement's rows, with a citation that quotes the statement. */
export async function readSqlResult(
  context: ToolContext,
  source: CitationSource,
  details: FileDetails,
  { sql, offset, now, fileHash }: SqlRequest,
  continuationHint: string,
): Promise<ToolResult> {
  const currentHash = hashValues(details.sql?.keyPrefix ?? '')
  if (fileHash && fileHash !== currentHash) throw createStaleCursorError()
  const embeddedSql = Buffer.byteLength(sql) <= MAX_EMBEDDED_SQL_BYTES ? sql : null
  const encodePosition = (rowIndex: number): string =>
    encodeCursor(['sql', hashValues(source.id, sql), currentHash, rowIndex, now, embeddedSql])
  const getMaxLength = (header: QueryHeader): number =>
    LIMITS.resultLength -
    RESERVED_LENGTH -
    getJsonLength([header.columns, listNotices(sql, header), encodePosition(offset)])
  const result = await queryFile(context, details, { sql, offset, now, getMaxLength })
  const { columns, rows, hasMoreRows } = result
  if ((hasMoreRows && !rows.length) || getMaxLength(result) < 0) {
    throw createToolError(
      'query_too_expensive',
      `Row ${offset + 1} is longer than a result can be.`,
      'Select fewer columns, or a part of a long text with substr().',
    )
  }
  const page = result.readTables[0]?.page ?? 1
  const quote = `${sql}\n\n${formatRows(result, offset)}`
  const { rowId, id, title } = source
  const number = registerSnippet(context, rowId, { id, title, page, endPage: page, quote, sql })
  const notices = listNotices(sql, result)
  if (hasMoreRows) notices.push('This result is incomplete.', continuationHint)
  return {
    ok: true,
    id,
    citation: `[${number}]`,
    columns,
    rows,
    ...(notices.length && { notice: notices.join(' ') }),
    ...(hasMoreRows && { next: encodePosition(offset + rows.length) }),
  }
}
