import { ApiError } from '../../common/errors.ts'
import { LIMITS } from '../../common/limits.ts'
import { createStatement, type Database, type Statement } from '../../storage/database.ts'
import { retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import { ACCESS_REVISION, buildRevisionUpdates } from '../../storage/revisions.ts'
import { deleteNodes } from '../nodes/delete-nodes.ts'
import { buildRestoredGrantInserts } from '../nodes/legacy-chat-grants.ts'
import { readState } from './import-state.ts'

/** Holds the id of the export, from when the workspace is empty until the restore ends. */
export const RESTORE_SETTING = 'restore:export'
/** The value of that setting while `replace` is deleting nodes. It is not a valid id. */
const DELETING = 'deleting'

const WORKSPACE_TABLES = ['team_members', 'memberships', 'accounts', 'attributes']

const SELECT_NODE_BATCH_SQL = `SELECT json_object('id', id, 'fileId', file) AS data FROM nodes
  LIMIT ${LIMITS.nodesPerWrite}`

export const getActiveRestoreId = (database: Database): Promise<string | undefined> =>
  readState(database, RESTORE_SETTING)

const buildStateUpdate = (state: string): Statement[] => [
  createStatement('REPLACE INTO settings VALUES (?, json_quote(?))', RESTORE_SETTING, state),
  ...buildRevisionUpdates([ACCESS_REVISION]),
]

/** Aborts the batch unless the setting still has the value `state`. */
const buildStateCheck = (state: string): Statement =>
  createStatement(
    `INSERT INTO aborts SELECT 1
      WHERE NOT EXISTS (SELECT 1 FROM settings WHERE name = ? AND value = json_quote(?))`,
    RESTORE_SETTING,
    state,
  )

const buildTableDeletes = (tables: string[]): Statement[] =>
  tables.map((table) => createStatement(`DELETE FROM ${table}`))

/**
 * Returns true if the restore has begun. With `replace`, first deletes one batch of nodes per call,
 * because remaining members or grants would widen access to the restored nodes. Disabled users stay
 * disabled, and revoked tokens stay revoked.
 */
export function beginRestore(
  database: Database,
  bucket: R2Bucket,
  exportId: string,
  replace: boolean,
): Promise<boolean> {
  const requiredEmptyTables = replace ? ['nodes'] : ['nodes', ...WORKSPACE_TABLES]
  const hasRowsSql = requiredEmptyTables
    .map((table) => `EXISTS (SELECT 1 FROM ${table})`)
    .join(' OR ')
  return retryOnWriteConflict(async () => {
    const [state, [hasRows], nodes] = await Promise.all([
      getActiveRestoreId(database),
      database.read<number>(createStatement(`SELECT ${hasRowsSql} AS data`)),
      database.read<{ id: string; fileId: number | null }>(createStatement(SELECT_NODE_BATCH_SQL)),
    ])
    if (!replace && state === exportId) {
      // A member who was added during the interruption would read the remaining nodes.
      await database.write([
        buildStateCheck(exportId),
        ...buildTableDeletes(WORKSPACE_TABLES),
        ...buildRevisionUpdates([ACCESS_REVISION]),
      ])
      return true
    }
    if (!hasRows) {
      await database.write([
        createStatement(`INSERT INTO aborts SELECT 1 WHERE ${hasRowsSql}`),
        ...buildTableDeletes([...WORKSPACE_TABLES, 'settings']),
        createStatement('DELETE FROM users WHERE NOT disabled AND NOT tokens_valid_from'),
        ...buildStateUpdate(exportId),
      ])
      return true
    }
    if (!replace)
      throw new ApiError('not_empty', 'This workspace contains data. Nothing was changed.')
    const batchSize = nodes.some(({ fileId }) => fileId)
      ? LIMITS.fileDeletionsPerRequest
      : nodes.length
    const ids = nodes.slice(0, batchSize).map(({ id }) => id)
    await database.write(buildStateUpdate(DELETING))
    await deleteNodes(database, bucket, ids)
    return false
  })
}

/**
 * Writes the result of `buildStatements` only while a restore is active, because these writes are
 * not validated against the schema.
 */
export function writeDuringRestore(
  database: Database,
  buildStatements: () => Promise<Statement[]>,
): Promise<void> {
  return retryOnWriteConflict(async () => {
    const state = await getActiveRestoreId(database)
    if (!state || state === DELETING)
      throw new ApiError(
        'no_restore',
        'No restore is active. Begin one with POST /v1/admin/restore.',
      )
    await database.write([buildStateCheck(state), ...(await buildStatements())])
  })
}

export async function endRestore(database: Database): Promise<void> {
  await database.write([
    ...buildRestoredGrantInserts(),
    createStatement('DELETE FROM settings WHERE name = ?', RESTORE_SETTING),
  ])
}
