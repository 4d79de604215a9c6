import { parseOptions } from '../../common/validation.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createReadInputSchema } from '../arguments.ts'
import { buildContinuationHint, type PageCursor } from '../pagination/page-cursor.ts'
import { fetchNode, parseReadRequest, type Reader, runReader } from '../reader.ts'
import { assertReferences } from '../references.ts'
import { createToolError } from '../result.ts'
import type { Tool, ToolContext, ToolOutput } from '../tool.ts'
import { formatTypeName, toolOptionsSchema, toSingularName } from './options.ts'

export function createGetTool(reader: Reader, options: unknown): Tool {
  const { type } = reader
  const { name = `get_${toSingularName(type)}`, ...common } = parseOptions(
    toolOptionsSchema,
    options,
  )
  const continuationHint = buildContinuationHint(name, "'id'")
  return {
    ...common,
    name,
    label: `Reading a ${formatTypeName(type)}`,
    writes: false,
    input: createReadInputSchema(`The id of the ${formatTypeName(type)}.`, type.name === FILE_TYPE),
    readableTypes: new Set([type.name]),
    references: new Map([['id', type]]),
    run: (args, context) =>
      readVisibleNode(context, reader, parseReadRequest(String(args.id), args), continuationHint),
  }
}

/** Runs `reader` on a node that the user can view, whether or not it is attached. */
export async function readVisibleNode(
  context: ToolContext,
  reader: Reader,
  cursor: PageCursor,
  continuationHint: string,
): Promise<ToolOutput> {
  const id = cursor.resourceId
  const node = await fetchNode(context, reader, cursor)
  if (node) return runReader(context, node, continuationHint, (name) => ({ id, name }))
  await assertReferences(context, [{ argument: 'id', type: reader.type, id }])
  throw createToolError('try_again', 'Access to this record changed during the call. Call again.')
}
