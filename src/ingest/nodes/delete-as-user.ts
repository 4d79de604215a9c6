import { toUserSubject } from '../../common/subjects.ts'
import { getForwardLinks, type Schema } from '../../schema/schema.ts'
import { buildCanViewSql } from '../../storage/access/predicate.ts'
import { createStatement } from '../../storage/database.ts'
import { readStoredNodes, retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import type { UserGraph } from '../../storage/query/user-graph.ts'
import { commitDeletion } from './delete-nodes.ts'
import { buildEditGuard, canEditNode } from './edit-node.ts'

type DeletionOutcome =
  { status: 'deleted' | 'missing' | 'not_editable' } | { status: 'linked'; linkingIds: string[] }

/** The number of linking nodes that a refusal returns. */
export const MAX_LINKING_NODES = 5

/**
 * Deletes `target` as a user with edit access. With `unlessLinked`, it refuses while a node that
 * this user can view links to it. The transaction checks both conditions again.
 */
export function deleteNodeAsUser(
  graph: UserGraph,
  bucket: R2Bucket,
  target: { id: string; type: string; rowId: number },
  unlessLinked: boolean,
): Promise<DeletionOutcome> {
  const { database, schema } = graph
  const { id, type, rowId } = target
  const guards = [buildEditGuard(graph, id)]
  if (unlessLinked) {
    const sql = `INSERT INTO aborts SELECT 1 ${buildLinkingNodesSql(schema, type, '?2')} LIMIT 1`
    guards.push(createStatement(sql, toUserSubject(graph.user), id))
  }
  return retryOnWriteConflict(async () => {
    const [stored, isEditable, linkingIds] = await Promise.all([
      readStoredNodes(database, [id]),
      canEditNode(graph, id),
      unlessLinked
        ? graph.query<string>(
            (sql) => `SELECT DISTINCT json_quote(s.id) AS data
              ${buildLinkingNodesSql(schema, type, sql.addParameter(id))}
              LIMIT ${MAX_LINKING_NODES}`,
          )
        : [],
    ])
    // A node that was created again under the same key is not the one that the call named.
    if (stored.get(id)?.rowId !== rowId) return { status: 'missing' }
    if (!isEditable) return { status: 'not_editable' }
    if (linkingIds.length) return { status: 'linked', linkingIds }
    await commitDeletion(database, bucket, stored, guards)
    return { status: 'deleted' }
  })
}

/**
 * The other nodes `s` with a declared link to the node whose id is the SQL expression `id`. Hidden
 * nodes are excluded, because a refusal would reveal that they exist.
 */
function buildLinkingNodesSql(schema: Schema, typeName: string, id: string): string {
  const linkNames = [...schema.types.values()]
    .flatMap((type) => [...getForwardLinks(type).values()])
    .filter(({ target }) => target.name === typeName)
    .map(({ storedAs }) => `'${storedAs}'`)
  return `FROM links l CROSS JOIN nodes s ON s.n = l.node
    WHERE l.target = ${id} AND l.name IN (${linkNames}) AND s.id != ${id}
      AND ${buildCanViewSql('s')}`
}
