import { createStatement, type Database } from '../../storage/database.ts'
import { readStoredNodes, type StoredNodes } from '../../storage/nodes/stored-nodes.ts'

const KEYS_PER_PAGE = 5000

// Uploads have a source too, such as 'slack' or 'web', and an import can use the same name. So a
// node counts as imported only if it has no conversation.

/** Returns the keys of one type and source, or of no source. `lastRowId` is set on a full page. */
export async function listSourceKeys(
  database: Database,
  { source, type }: { source?: string; type: string },
  afterRowId: number,
): Promise<{ keys: string[]; lastRowId?: number }> {
  const sql = `SELECT json_object('rowId', n, 'key', key) AS data FROM nodes
    WHERE source ${source ? '=' : 'IS'} ? AND +type = ? AND conversation IS NULL AND n > ?
    ORDER BY n LIMIT ${KEYS_PER_PAGE}`
  const rows = await database.read<{ rowId: number; key: string }>(
    createStatement(sql, source ?? null, type, afterRowId),
  )
  return { keys: rows.map(({ key }) => key), lastRowId: rows[KEYS_PER_PAGE - 1]?.rowId }
}

/** Like `readStoredNodes`. With `source`, returns only the nodes that were imported from it. */
export async function readStoredFromSource(
  database: Database,
  ids: string[],
  source: string | undefined,
): Promise<StoredNodes> {
  const stored = await readStoredNodes(database, ids)
  if (!source) return stored
  return new Map(
    [...stored].filter(([, node]) => node.source === source && node.conversation === null),
  )
}

/** Returns the stored node's source if an import of `source` would replace it. */
export const findConflictingSource = (
  source: string | null | undefined,
  stored?: { source: string | null },
): string | undefined =>
  source && stored?.source && stored.source !== source ? stored.source : undefined
