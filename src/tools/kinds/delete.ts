import { z } from 'zod'
import { quoteName } from '../../common/text/strings.ts'
import { parseOptions } from '../../common/validation.ts'
import { deleteNodeAsUser, MAX_LINKING_NODES } from '../../ingest/nodes/delete-as-user.ts'
import { getNodeType, type NodeType, type Schema } from '../../schema/schema.ts'
import { loadVisibleItems } from '../../storage/query/items.ts'
import type { ToolResult } from '../../wire/tools.ts'
import { idArgument } from '../arguments.ts'
import { COPY_ID_HINT, combineErrors, validateReferences } from '../references.ts'
import { createToolError, type NodeName, type ToolError } from '../result.ts'
import { requireWriteContext, type Tool, type ToolContext } from '../tool.ts'
import { formatTypeName, toolOptionsSchema, toSingularName } from './options.ts'
import { createForbiddenError, NOT_SAVED } from './save-node.ts'

const deleteOptionsSchema = toolOptionsSchema.extend({ unlessLinked: z.boolean().default(false) })

/** It omits the name, because the content of a deleted node is never shown again. */
const buildReplayResult = ({ id }: Record<string, unknown>): ToolResult => ({
  ok: true,
  id,
  notice: 'This call already deleted it.',
})

export function createDeleteTool(schema: Schema, typeName: string, options: unknown): Tool {
  const type = getNodeType(schema, typeName)
  const {
    name = `delete_${toSingularName(type)}`,
    unlessLinked,
    ...common
  } = parseOptions(deleteOptionsSchema, options)
  return {
    ...common,
    name,
    label: `Deleting a ${formatTypeName(type)}`,
    writes: true,
    input: z.strictObject({ id: idArgument(`The id of the ${formatTypeName(type)} to delete.`) }),
    references: new Map([['id', type]]),
    buildReplayResult,
    async run(args, context) {
      if (await isAlreadyDeleted(context)) return { result: buildReplayResult(args) }
      const deleted = await deleteNode(context, type, String(args.id), unlessLinked)
      context.label = `Deleting '${deleted.name}'`
      return { result: { ok: true, ...deleted } }
    },
  }
}

/** Compares row ids, so that a retry cannot delete a node that was created again since. */
async function isAlreadyDeleted(context: ToolContext): Promise<boolean> {
  const { wasInterrupted, nodeKey: rowId } = requireWriteContext(context)
  if (!wasInterrupted) return false
  context.graph.hydrator.hasEmptyResult = true
  return !(await context.graph.database.hasRows('FROM nodes WHERE n = ?', Number(rowId)))
}

/** Deletes node `id` as the user, and returns its name. Throws a `ToolError` if it is refused. */
export async function deleteNode(
  context: ToolContext,
  type: NodeType,
  id: string,
  unlessLinked: boolean,
): Promise<NodeName> {
  const write = requireWriteContext(context)
  const { itemsById, errors } = await validateReferences(context, [{ argument: 'id', type, id }])
  const item = itemsById.get(id)
  if (!item || errors.length) throw combineErrors(errors, `${NOT_SAVED} ${COPY_ID_HINT}`)
  context.target = id
  write.recordIntent(id, String(item.rowId))
  const outcome = await deleteNodeAsUser(context.graph, write.bucket, item, unlessLinked)
  switch (outcome.status) {
    case 'deleted':
      return { id, name: item.reveal().title }
    case 'missing':
      throw createToolError('not_found', 'This record was deleted during the call. Tell the user.')
    case 'not_editable':
      throw createForbiddenError('This user may view this record but not delete it.')
    case 'linked':
      throw await createLinkedError(context, outcome.linkingIds)
  }
}

async function createLinkedError({ graph }: ToolContext, ids: string[]): Promise<ToolError> {
  const names = (await loadVisibleItems(graph, ids))
    .map((item) => item.reveal())
    .map(({ type, title, id }) => `${type} ${quoteName(title)} (id ${id})`)
  const introduction = ids.length < MAX_LINKING_NODES ? ':' : ', including'
  return createToolError(
    'still_linked',
    `It was not deleted, because other records link to it${introduction} ${names.join(', ')}.`,
    'Tell the user. Those links must be removed first.',
  )
}
