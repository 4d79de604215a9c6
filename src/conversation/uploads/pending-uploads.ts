import { pollUntil } from '../../common/polling.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import type { Database } from '../../storage/database.ts'
import type { ConversationState } from '../state.ts'

/** A file that is this recent came with the question. */
const MAX_UPLOAD_AGE_MS = 60_000
const TIMEOUT_MS = 20_000

const FROM_PENDING_UPLOADS_SQL = `
  FROM json_each(?) j CROSS JOIN nodes a ON a.id = j.value CROSS JOIN files f ON f.file = a.file
  WHERE a.timestamp > ? AND f.details -> 'pendingPages' IS NOT NULL`

/** Waits briefly for OCR of the files that `user` has just attached. Returns true if it waited. */
export async function waitForPendingUploads(
  state: ConversationState,
  database: Database,
  user: string,
): Promise<boolean> {
  const ids = state
    .getAttachments()
    .filter(({ id, type }) => type === FILE_TYPE && state.findAttachment(id)?.user === user)
    .map(({ id }) => id)
  if (!ids.length) return false
  const values = [JSON.stringify(ids), Date.now() - MAX_UPLOAD_AGE_MS]
  let hasWaited = false
  await pollUntil(async () => {
    const isPending = await database.hasRows(FROM_PENDING_UPLOADS_SQL, ...values)
    hasWaited ||= isPending
    return !isPending
  }, TIMEOUT_MS)
  return hasWaited
}
