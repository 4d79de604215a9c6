import { ApiError } from '../../common/errors.ts'
import {
  computeValueDigest,
  type PropertyVersion,
  type PropertyVersions,
  UNKNOWN_DIGEST,
} from '../../schema/property-versions.ts'
import type { DirectGrants } from '../access/acls.ts'
import {
  buildBulkStatements,
  createStatement,
  type Database,
  type Statement,
  WriteConflictError,
} from '../database.ts'

/** The state that a write is planned from. It has no field values, so it is always small. */
export interface StoredNode {
  id: string
  type: string
  key: string
  rowId: number
  /** Increases when a property changes. */
  version: number
  /** Increases with every write, including one that changes only grants. */
  writeCount: number
  timestamp: number
  aclId: string
  fileId: number | null
  source: string | null
  /** The conversation in which a user uploaded it. */
  conversation: string | null
  propertyVersions: PropertyVersions
  grants: DirectGrants
}

/** Stored nodes by id. */
export type StoredNodes = Map<string, StoredNode>

const MAX_WRITE_ATTEMPTS = 30
const MAX_BACKOFF_MS = 250

/** Nonzero if a deletion has invalidated the link digests of the node with this alias. */
export const buildHasUnknownDigestSql = (node: string): string =>
  `instr(${node}.marks, '["${UNKNOWN_DIGEST}"')`

// The current target keys of each link of `a` whose digest is unknown, by property key.
const INVALIDATED_LINKS_SQL = `
  SELECT json_group_object(m.key, (
    SELECT json_group_array(target_key ORDER BY position) FROM links
    WHERE node = a.n AND name = a.type || '.' || substr(m.key, 2)))
  FROM json_each(iif(${buildHasUnknownDigestSql('a')}, a.marks, '{}')) m
  WHERE m.value ->> 0 = '${UNKNOWN_DIGEST}'`

const SELECT_NODES_SQL = `
  SELECT json_object('id', a.id, 'type', a.type, 'key', a.key, 'rowId', a.n, 'version', a.version,
    'writeCount', a.writes, 'timestamp', a.timestamp, 'aclId', a.list, 'fileId', a.file,
    'source', a.source, 'conversation', a.conversation, 'propertyVersions', json(a.marks),
    'grants', json(l.own), 'invalidatedLinks', (${INVALIDATED_LINKS_SQL})) AS data
  FROM json_each(?1) j
  CROSS JOIN nodes a ON a.id = j.value
  CROSS JOIN access_lists l ON l.list = a.list`

// Rows: [id, rowId, writeCount].
const CHECK_VERSIONS_SQL = `
  INSERT INTO aborts SELECT 1 FROM json_each(?1) j LEFT JOIN nodes a ON a.id = j.value ->> 0
  WHERE a.n IS NOT j.value ->> 1 OR a.writes IS NOT j.value ->> 2`

export async function readStoredNodes(database: Database, ids: string[]): Promise<StoredNodes> {
  const nodes = await database.read<StoredNode & { invalidatedLinks: Record<string, string[]> }>(
    createStatement(SELECT_NODES_SQL, JSON.stringify(ids)),
  )
  for (const { propertyVersions, invalidatedLinks } of nodes) {
    for (const [propertyKey, targetKeys] of Object.entries(invalidatedLinks)) {
      const [, , version = 1, isUserEdit] = propertyVersions[propertyKey] ?? []
      const value = targetKeys.length ? targetKeys : null
      propertyVersions[propertyKey] = createPropertyVersion(value, version, isUserEdit === 1)
    }
  }
  return new Map(nodes.map((node) => [node.id, node]))
}

/** A `value` of null is a cleared property. */
export function createPropertyVersion(
  value: unknown,
  version: number,
  isUserEdit: boolean,
): PropertyVersion {
  const json = value === null ? '' : JSON.stringify(value)
  const entry: PropertyVersion = [computeValueDigest(json), Buffer.byteLength(json), version]
  if (isUserEdit) entry.push(1)
  return entry
}

/** Aborts the batch unless each of `ids` is still as in `stored`, or still absent. */
export const buildVersionChecks = (
  ids: string[],
  stored: Map<string, Pick<StoredNode, 'rowId' | 'writeCount'>>,
): Statement[] =>
  buildBulkStatements(
    CHECK_VERSIONS_SQL,
    ids.map((id) => [id, stored.get(id)?.rowId, stored.get(id)?.writeCount]),
  )

/** Optimistic concurrency: repeats `operation`, a read and a write, after each conflict. */
export async function retryOnWriteConflict<Result>(
  operation: () => Promise<Result>,
): Promise<Result> {
  for (let attempt = 1; attempt <= MAX_WRITE_ATTEMPTS; attempt++) {
    try {
      return await operation()
    } catch (error) {
      if (!(error instanceof WriteConflictError)) throw error
      const delayMs = Math.random() * Math.min(2 ** attempt, MAX_BACKOFF_MS)
      await new Promise((resolve) => setTimeout(resolve, delayMs))
    }
  }
  throw new ApiError(
    'contended',
    'Concurrent writes changed the same nodes in every attempt. Nothing was stored. Try again.',
    { retryAfterSeconds: 1 },
  )
}
