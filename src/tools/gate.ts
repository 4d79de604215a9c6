// The gate: the checks that `consult` applies before a reader runs, in this order.
//
//   1. The id is well formed.                invalid_id    `runTool`, with the tool's input schema
//   2. A node has this id.                   not_found
//   3. The user can view the node.           not_found
//   4. It is attached to the conversation.   not_attached
//   5. Its type has a reader.                no_reader
import { LIMITS } from '../common/limits.ts'
import { isWithinEditDistance } from '../common/text/suggestions.ts'
import { loadAttachedItems, loadVisibleItems } from '../storage/query/items.ts'
import type { PageCursor } from './pagination/page-cursor.ts'
import { type FetchedNode, fetchNode, type Reader } from './reader.ts'
import { selectReadingTool } from './reading-tools.ts'
import { recordDenial } from './references.ts'
import { createToolError, type ToolError } from './result.ts'
import type { ToolContext } from './tool.ts'

const COPY_ATTACHED_ID_HINT = 'Copy the id exactly from the listing of attached items.'
const MAX_ID_EDIT_DISTANCE = 3

/**
 * Returns the node if it passes every check, in one round trip: the attachment selects the reader,
 * whose statement tests existence and access. Otherwise throws the error of the first failed check.
 */
export async function fetchNodeThroughGate(
  context: ToolContext,
  readers: Map<string, Reader>,
  cursor: PageCursor,
): Promise<FetchedNode> {
  const attachment = context.conversation.findAttachment(cursor.resourceId)
  const reader = attachment && readers.get(attachment.type)
  const fetched = reader && (await fetchNode(context, reader, cursor))
  if (fetched && fetched.row.rowId === attachment.rowId) return fetched
  throw await findGateError(context, cursor.resourceId, reader !== undefined)
}

async function findGateError(
  context: ToolContext,
  id: string,
  hasReader: boolean,
): Promise<ToolError> {
  // 2 and 3. Only the audit trail distinguishes a missing node from a hidden one.
  const [item] = await loadVisibleItems(context.graph, [id])
  if (!item) {
    const [hint] = await Promise.all([suggestAttachedId(context, id), recordDenial(context, id)])
    return createToolError('not_found', 'No item has this id.', hint)
  }
  // Every later error shows that the node exists, so the node is provenance.
  item.reveal()

  // 4. A node that was deleted and written again has the same id, but another `rowId`.
  if (context.conversation.findAttachment(id)?.rowId !== item.rowId) {
    const getTool = selectReadingTool(await context.listReadingTools(), item.type, false)
    if (getTool?.team) context.graph.hydrator.provenance.recordTeam(getTool.team)
    return createToolError(
      'not_attached',
      'This item is not attached to the conversation.',
      getTool
        ? `Call ${getTool.name} with the same 'id' to read it.`
        : 'Ask the user to attach it. You cannot attach it yourself.',
    )
  }

  // 5.
  if (!hasReader) {
    return createToolError(
      'no_reader',
      `Items of type '${item.type}' cannot be consulted.`,
      'Use only its entry in the listing, and tell the user so.',
    )
  }

  return createToolError(
    'try_again',
    'Access to this item changed during the call.',
    'Call consult again.',
  )
}

/**
 * Returns the remediation for a rejected id, naming the visible attachment that matches `input`
 * closely, if any. The call still fails, because the model must confirm the match.
 */
export async function suggestAttachedId(context: ToolContext, input: unknown): Promise<string> {
  const attachments = context.conversation.getAttachments()
  if (typeof input !== 'string' || input.length > LIMITS.titleLength || !attachments.length)
    return COPY_ATTACHED_ID_HINT
  const alphanumerics = input.replace(/[^A-Za-z0-9]/g, '')
  const items = await loadAttachedItems(context.graph, attachments)
  const match = items.find(
    (item) =>
      alphanumerics.includes(item.id) ||
      isWithinEditDistance(alphanumerics, item.id, MAX_ID_EDIT_DISTANCE) ||
      item.hasTitle(input.trim()),
  )
  if (!match) return COPY_ATTACHED_ID_HINT
  return `${COPY_ATTACHED_ID_HINT} If you meant '${match.reveal().title}', its id is ${match.id}.`
}
