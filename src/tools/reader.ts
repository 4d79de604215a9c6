import { z } from 'zod'
import { parseOptions } from '../common/validation.ts'
import { FILE_TYPE } from '../schema/definition.ts'
import { createPlan, parseIncludes } from '../schema/query-plan.ts'
import { getNodeType, type NodeType, type Schema } from '../schema/schema.ts'
import type { FileDetails } from '../storage/files/stored-files.ts'
import type { AnyNode } from '../storage/query/node-hydrator.ts'
import { compileSelection, type NodeRow, type Selection } from '../storage/query/selection.ts'
import { jsonObjectSchema } from '../wire/primitives.ts'
import { assertReadable, readPageImage } from './page-image.ts'
import { splitResult } from './pagination/fragments.ts'
import { LongText } from './pagination/long-text.ts'
import { type PageCursor, parsePageRequest } from './pagination/page-cursor.ts'
import { paginateResult } from './pagination/paginate-result.ts'
import { type PrefetchedFile, prefetchFile } from './pagination/select-fragments.ts'
import { assertCompatibleArguments } from './read-arguments.ts'
import { toSuccess } from './result.ts'
import { type Handler, handlerSchema, Scope } from './scope.ts'
import { parseSqlRequest, readSqlResult, type SqlRequest } from './sql-result.ts'
import { createNoTablesError } from './tables.ts'
import type { ToolContext, ToolOutput } from './tool.ts'

export interface Reader {
  type: NodeType
  /** One statement for the node, the user's access to it, and every included link. */
  selection: Selection
  read: Handler<AnyNode>
}

/** A part of a reader's result or, with `statement`, of the rows of a file's tables. */
interface ReadRequest extends PageCursor {
  statement?: SqlRequest
  image?: boolean
}

/** A node that the user can view, before it is hydrated and recorded as provenance. */
export interface FetchedNode {
  reader: Reader
  cursor: ReadRequest
  row: NodeRow
  file?: PrefetchedFile
}

const readerOptionsSchema = z.strictObject({
  include: jsonObjectSchema.optional(),
  read: handlerSchema,
})

export function compileReader(schema: Schema, typeName: string, options: unknown): Reader {
  const type = getNodeType(schema, typeName)
  const { include, read } = parseOptions(readerOptionsSchema, options)
  const plan = {
    ...createPlan(type, { kind: 'id', id: { name: 'id' } }),
    includes: parseIncludes(type, include),
  }
  return { type, selection: compileSelection(schema, plan, 1), read }
}

export function parseReadRequest(id: string, args: Record<string, unknown>): ReadRequest {
  assertCompatibleArguments(args)
  const statement = parseSqlRequest(id, args)
  if (statement) return { ...parsePageRequest(id, {}), statement }
  const cursor = parsePageRequest(id, args)
  // A cursor can carry other arguments, which also have to be compatible.
  if (args.image) assertCompatibleArguments({ ...cursor, image: true })
  return { ...cursor, image: args.image === true }
}

/** Loads the node and any file text in one round trip. Returns nothing if it is not visible. */
export async function fetchNode(
  { graph }: ToolContext,
  reader: Reader,
  cursor: ReadRequest,
): Promise<FetchedNode | undefined> {
  const [[row], file] = await Promise.all([
    graph.loadRows(reader.selection, {
      id: cursor.resourceId,
      linkPageIndex: cursor.linkPageIndex,
    }),
    reader.type.name === FILE_TYPE ? prefetchFile(graph, cursor) : undefined,
  ])
  return row && { reader, cursor, row, file }
}

/**
 * Runs the node's reader and returns one page of its result, for consult, get and add-or-update.
 * `buildDefaultHistory` applies if the reader does not set `history`.
 */
export async function runReader(
  context: ToolContext,
  { reader, cursor, row, file }: FetchedNode,
  continuationHint: string,
  buildDefaultHistory: (title: string, pages: number[]) => object,
): Promise<ToolOutput> {
  const { plan } = reader.selection
  const node = context.graph.hydrator.hydrateNode(plan, row)
  context.label = `Reading '${node.title}'`
  if (file) assertReadable(file.details, cursor.image)
  if (file) node.text = new LongText()
  const hasMoreLinks = plan.includes.some(
    ({ take }, index) => (row.includes[index]?.length ?? 0) > take,
  )
  const options = {
    cursor,
    nodeId: node.id,
    file,
    hasMoreLinks,
    continuationHint,
    hasImage: cursor.image,
  }
  const output = toSuccess(await reader.read(node, new Scope(context, node)))
  // A reader that withholds a file's text withholds its rows and images too.
  const getReturnedFile = (): FileDetails | undefined =>
    splitResult(output.data).fileText && file?.details
  const readRows = async (request: SqlRequest): ReturnType<typeof paginateResult> => {
    const details = getReturnedFile()
    if (!details) throw createNoTablesError()
    const source = { rowId: row.rowId, id: node.id, title: node.title }
    const hint = continuationHint.replace("'id'", "'id' and 'sql',")
    return { result: await readSqlResult(context, source, details, request, hint), pages: [] }
  }
  const { result, pages } = await (cursor.statement
    ? readRows(cursor.statement)
    : paginateResult(context, output, options))
  const images = cursor.image
    ? [await readPageImage(context, getReturnedFile(), cursor.page)]
    : undefined
  const { history = buildDefaultHistory(node.title, pages), historyKey } = output.options
  return { result, images, history, historyKey }
}
