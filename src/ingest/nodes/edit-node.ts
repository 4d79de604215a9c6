import { toUserSubject } from '../../common/subjects.ts'
import type { NodeWrite } from '../../schema/node-input.ts'
import type { Link } from '../../schema/schema.ts'
import { buildCanEditSql, buildCanViewSql } from '../../storage/access/predicate.ts'
import { createStatement, type Statement } from '../../storage/database.ts'
import { computeNodeChange } from '../../storage/nodes/node-change.ts'
import { readStoredNodes, retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import type { UserGraph } from '../../storage/query/user-graph.ts'
import { commitChanges } from './write-nodes.ts'

type EditOutcome =
  | { errorCode: 'not_editable' }
  | { errorCode: 'invalid'; problems: string[] }
  | { errorCode?: never }

interface LinkEntry {
  targetKey: string
  isVisible: 0 | 1
}

const ABORT_UNLESS_EDITABLE_SQL = `
  INSERT INTO aborts SELECT 1 FROM nodes a WHERE a.id = ?2 AND NOT ${buildCanEditSql('a')}`

/** Aborts a transaction if node `id` exists and the user cannot edit it. */
export const buildEditGuard = (graph: UserGraph, id: string): Statement =>
  createStatement(ABORT_UNLESS_EDITABLE_SQL, toUserSubject(graph.user), id)

export async function canEditNode(graph: UserGraph, id: string): Promise<boolean> {
  const rows = await graph.query(
    (sql) => `SELECT a.n AS data FROM nodes a
      WHERE a.id = ${sql.addParameter(id)} AND ${buildCanEditSql('a')}`,
  )
  return rows.length > 0
}

/**
 * Writes as a user. An existing node needs edit access, which the transaction checks again, and its
 * link lists keep the entries that are hidden from this user.
 */
export function editNode(graph: UserGraph, write: NodeWrite, isNew: boolean): Promise<EditOutcome> {
  const { database } = graph
  const { id } = write
  const listLinks = isNew ? [] : [...write.links.keys()].filter((link) => link.many)
  return retryOnWriteConflict(async () => {
    const [stored, isEditable, ...storedEntries] = await Promise.all([
      readStoredNodes(database, [id]),
      canEditNode(graph, id),
      ...listLinks.map((link) => readLinkEntries(graph, id, link)),
    ])
    // A repeated creation must not overwrite the edits and revocations made since the first.
    if (isNew && stored.has(id)) return {}
    if (!isNew && !isEditable) return { errorCode: 'not_editable' }
    const links = new Map(write.links)
    for (const [index, link] of listLinks.entries())
      links.set(link, mergeHiddenTargets(links.get(link) ?? [], storedEntries[index] ?? []))
    const change = computeNodeChange(
      { ...write, links, origin: 'user' },
      stored.get(id),
      Date.now(),
    )
    if (change.problems.length) return { errorCode: 'invalid', problems: change.problems }
    await commitChanges(database, [change], stored, [buildEditGuard(graph, id)])
    return {}
  })
}

/** A target that does not exist yet counts as hidden, or an edit would distinguish the two. */
function readLinkEntries(graph: UserGraph, id: string, link: Link): Promise<LinkEntry[]> {
  const isVisible = `EXISTS (
    SELECT 1 FROM nodes t WHERE t.id = l.target AND ${buildCanViewSql('t')})`
  return graph.query(
    (sql) => `SELECT json_object('targetKey', l.target_key, 'isVisible', ${isVisible}) AS data
      FROM nodes a CROSS JOIN links l ON l.node = a.n
      WHERE a.id = ${sql.addParameter(id)} AND l.name = '${link.storedAs}'
      ORDER BY l.position LIMIT -1`,
  )
}

/** `newKeys` take the positions of the visible entries, so writing a list as read is a no-op. */
function mergeHiddenTargets(newKeys: string[], storedEntries: LinkEntry[]): string[] {
  const remainingKeys = [...newKeys]
  const mergedKeys = storedEntries.flatMap(({ targetKey, isVisible }) =>
    isVisible ? (remainingKeys.shift() ?? []) : targetKey,
  )
  return [...new Set([...mergedKeys, ...remainingKeys])]
}
