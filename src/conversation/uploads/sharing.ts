import { ApiError } from '../../common/errors.ts'
import { toUserSubject } from '../../common/subjects.ts'
import { updateGrants } from '../../ingest/nodes/update-grants.ts'
import type { Session } from '../session.ts'

// The other members can view an upload only while it is attached. Detaching stores the grants that
// it removes, so that attaching restores those alone and never one that the admin revoked.

function assertCanChangeGrants({ caller }: Session): void {
  if (!caller.readOnly) return
  throw new ApiError(
    'forbidden',
    'This token is read-only, and this would change who sees an upload.',
  )
}

const findUploader = ({ state }: Session, id: string): string | undefined =>
  state.log.findFirstAttachers([id]).get(id)

/** Revokes the other members' access to node `id`, if it was uploaded in this conversation. */
export async function suspendUploadGrants(session: Session, id: string): Promise<void> {
  const { state, graph } = session
  if (state.members.length <= 1) return
  const uploader = findUploader(session, id)
  const otherMembers = new Set(
    state.members.filter((member) => member !== uploader).map(toUserSubject),
  )
  let revoked: string[] = []
  const upload = { id, conversation: state.id }
  await updateGrants(graph.database, graph.schema, upload, ({ grants: { viewers } }) => {
    revoked = viewers.filter((viewer) => otherMembers.has(viewer))
    if (revoked.length) assertCanChangeGrants(session)
    return { viewers: viewers.filter((viewer) => !otherMembers.has(viewer)) }
  })
  state.requireMetadata()
  const insert = 'INSERT OR IGNORE INTO suspended_grants SELECT ?, value FROM json_each(?)'
  state.storage.sql.exec(insert, id, JSON.stringify(revoked))
}

/** Reverses `suspendUploadGrants`, if the session's user uploaded node `id`. */
export async function restoreUploadGrants(session: Session, id: string): Promise<void> {
  const { state, graph } = session
  const { sql } = state.storage
  const rows = sql.exec<{ subject: string }>(
    'SELECT subject FROM suspended_grants WHERE id = ?',
    id,
  )
  const subjects = rows.toArray().map(({ subject }) => subject)
  if (!subjects.length || findUploader(session, id) !== session.user) return
  assertCanChangeGrants(session)
  const upload = { id, conversation: state.id }
  await updateGrants(graph.database, graph.schema, upload, ({ grants }) => ({
    viewers: [...grants.viewers, ...subjects],
  }))
  state.requireMetadata()
  sql.exec('DELETE FROM suspended_grants WHERE id = ?', id)
}
