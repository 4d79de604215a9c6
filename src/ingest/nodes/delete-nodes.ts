import { UNKNOWN_DIGEST } from '../../schema/property-versions.ts'
import { buildIndexDeletions } from '../../search/indexer.ts'
import { buildAclUpdates } from '../../storage/access/acls.ts'
import { buildBulkStatements, type Database, type Statement } from '../../storage/database.ts'
import {
  buildVersionChecks,
  retryOnWriteConflict,
  type StoredNodes,
} from '../../storage/nodes/stored-nodes.ts'
import { buildRevisionUpdates } from '../../storage/revisions.ts'
import { discardFiles } from '../files/discard-files.ts'
import { readStoredFromSource } from '../sync/import-sources.ts'

const IN_INPUT_SQL = 'IN (SELECT value FROM json_each(?1))'

// A node that loses a link must not compare as unchanged when the link is written again. Its
// version stays, because the deleted node may have been hidden from its viewers. An entry of
// `marks` is a `PropertyVersion`, and the key of a link starts with '>'.
const INVALIDATE_LINK_DIGESTS_SQL = `
  UPDATE nodes SET writes = writes + 1, marks = json_patch(marks, (
    SELECT json_group_object(key, json_replace(value, '$[0]', '${UNKNOWN_DIGEST}', '$[1]', 0))
    FROM json_each(nodes.marks) WHERE key GLOB '>*'))
  WHERE n IN (SELECT node FROM links WHERE target ${IN_INPUT_SQL})`

/**
 * Deletes nodes with their text, index entries, bytes and links in both directions, and returns
 * their count. With `source`, deletes only nodes that have that source when the deletion commits.
 */
export function deleteNodes(
  database: Database,
  bucket: R2Bucket,
  requestedIds: string[],
  source?: string,
): Promise<number> {
  return retryOnWriteConflict(async () => {
    const stored = await readStoredFromSource(database, requestedIds, source)
    if (stored.size) await commitDeletion(database, bucket, stored)
    return stored.size
  })
}

/**
 * Deletes the nodes of `stored` in one transaction that begins with `guards`, and then their files.
 * Throws `WriteConflictError` if a node was written after `stored` was read.
 */
export async function commitDeletion(
  database: Database,
  bucket: R2Bucket,
  stored: StoredNodes,
  guards: Statement[] = [],
): Promise<void> {
  const nodes = [...stored.values()]
  const ids = [...stored.keys()]
  const rowIds = nodes.map(({ rowId }) => rowId)
  await database.write([
    ...guards,
    ...buildVersionChecks(ids, stored),
    ...buildBulkStatements(INVALIDATE_LINK_DIGESTS_SQL, ids),
    ...buildBulkStatements(`DELETE FROM links WHERE target ${IN_INPUT_SQL}`, ids),
    ...buildBulkStatements(`DELETE FROM links WHERE node ${IN_INPUT_SQL}`, rowIds),
    ...buildBulkStatements(`DELETE FROM nodes WHERE n ${IN_INPUT_SQL}`, rowIds),
    ...buildIndexDeletions(rowIds),
    ...buildAclUpdates(nodes.map(({ id, aclId }) => ({ id, previousAclId: aclId }))),
    ...buildRevisionUpdates(nodes.map(({ type }) => type)),
  ])
  const fileIds = nodes.flatMap(({ fileId }) => fileId ?? [])
  await discardFiles(database, bucket, fileIds)
}
