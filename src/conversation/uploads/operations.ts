import type { Caller } from '../../common/caller.ts'
import { ApiError, createItemNotFoundError } from '../../common/errors.ts'
import type { Idempotency } from '../../common/idempotency.ts'
import { generateId, nodeId } from '../../common/ids.ts'
import { deleteNodes } from '../../ingest/nodes/delete-nodes.ts'
import { listConversationNodeIds } from '../../storage/conversation-index.ts'
import { type FileState, readFileStates } from '../../storage/files/stored-files.ts'
import { loadVisibleItems } from '../../storage/query/items.ts'
import type { Added, OwnFile } from '../../wire/items.ts'
import { addAttachment, prepareCapacityCheck, requireVisibleItem } from '../attachments.ts'
import { defineMemberOperation, Session } from '../session.ts'
import type { ConversationState } from '../state.ts'

/** `rowId` distinguishes the first attempt's node from one that a later attempt recreated. */
type UploadOutcome = FileState & { id: string; rowId: number }

/** The node that an attempt is to write, and the `seq` of its audit entry. */
export interface UploadIntent {
  nodeKey: string
  intentSeq: number
}

/**
 * Step 1 of an upload, before its body is read. Returns the users who will see it, or null if
 * `idempotencyKey` already has an outcome.
 */
export const authorizeUpload = defineMemberOperation(
  async (session, idempotencyKey?: string): Promise<readonly string[] | null> => {
    const { state, graph, user } = session
    const [assertCapacity] = await Promise.all([
      prepareCapacityCheck(session),
      graph.assertUserEnabled(),
    ])
    if (idempotencyKey && state.requests.findRecord(user, { key: idempotencyKey })?.outcome)
      return null
    assertCapacity()
    return state.members
  },
)

/**
 * Step 2: audits the intent to write a node of `type`. For a repeat, returns the first result.
 * It omits `defineMemberOperation` to save a round trip, because steps 1 and 3 verify the user.
 */
export async function beginUpload(
  state: ConversationState,
  caller: Caller,
  type: string,
  request?: Idempotency,
): Promise<UploadIntent | Added> {
  const { user } = new Session(state, caller)
  const record = request && state.requests.findRecord<UploadOutcome>(user, request)
  if (record?.outcome) return defineMemberOperation(replayUpload)(state, caller, record.outcome)
  const nodeKey = record?.nodeKey ?? generateId()
  if (request) state.requests.saveRecord(user, request, { nodeKey })
  const target = nodeId(type, nodeKey)
  return { nodeKey, intentSeq: state.log.appendIntent(user, { action: 'attach', target }) }
}

/** Step 3: attaches the stored node, unless a concurrent attempt has completed the request. */
export const completeUpload = defineMemberOperation(
  (
    session,
    { id, ...fileState }: Omit<UploadOutcome, 'rowId'>,
    intentSeq: number,
    request?: Idempotency,
  ): Promise<Added> =>
    session.state.requests.runOnce<UploadOutcome, Added>(session.user, request, {
      async execute(saveOutcome) {
        const item = await addAttachment(session, id)
        const added = { ...item.reveal(), ...fileState }
        saveOutcome({ id, ...fileState, rowId: item.rowId })
        session.commit()
        session.state.log.removeIntent(intentSeq)
        return added
      },
      replay(outcome) {
        session.audit = undefined
        session.state.log.removeIntent(intentSeq)
        return replayUpload(session, outcome)
      },
    }),
  ({ id }) => ({ action: 'attach', target: id }),
)

async function replayUpload(
  session: Session,
  { id, rowId, ...fileState }: UploadOutcome,
): Promise<Added> {
  const item = await requireVisibleItem(session, id)
  if (item.rowId !== rowId) throw createItemNotFoundError()
  return { ...item.reveal(), ...fileState }
}

async function listOwnUploadIds({ state, graph, user }: Session): Promise<string[]> {
  const uploadIds = await listConversationNodeIds(graph.database, state.id)
  const uploaders = state.log.findFirstAttachers(uploadIds)
  return uploadIds.filter((id) => uploaders.get(id) === user)
}

export const listOwnUploads = defineMemberOperation(
  async (session): Promise<{ files: OwnFile[] }> => {
    const { state, graph, caller } = session
    // Read apart from the session, so that the list does not become provenance: it is shown only to
    // a person, and would otherwise hide their model's next answer from the other members.
    const ids = await listOwnUploadIds(session)
    const listGraph = state.createGraph(caller)
    const [items, fileStates] = await Promise.all([
      loadVisibleItems(listGraph, ids),
      readFileStates(listGraph.database, ids),
    ])
    const files = items
      .sort((first, second) => first.rowId - second.rowId)
      .map((item) => ({
        ...item.reveal(),
        attached: state.findAttachment(item.id) !== undefined,
        canDelete: !graph.caller.readOnly,
        ...fileStates.get(item.id),
      }))
    return { files }
  },
)

export const deleteUpload = defineMemberOperation(
  async (session, id: string): Promise<void> => {
    const { state, graph } = session
    const [, ownIds] = await Promise.all([
      requireVisibleItem(session, id),
      listOwnUploadIds(session),
    ])
    if (!ownIds.includes(id)) {
      const message = 'Only the user who added a file, page or note here can delete it.'
      throw new ApiError('forbidden', message)
    }
    session.recordIntent()
    await deleteNodes(graph.database, state.env.FILES, [id])
    state.removeAttachment(id)
  },
  (id) => ({ action: 'delete_file', target: id }),
)
