import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { nodeId } from '../common/ids.ts'
import { DefinitionError } from '../common/validation.ts'
import { getNodeType, getUnrestrictedField, type Schema } from '../schema/schema.ts'
import { loadVisibleItems, queryVisibleItems, type VisibleItem } from '../storage/query/items.ts'
import type { SqlBuilder } from '../storage/query/sql-builder.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { buildRevisionsSql } from '../storage/revisions.ts'

export const selfOptionsSchema = z.strictObject({ type: z.string(), field: z.string().optional() })

/** A user's own node has this `type`, and their name in `field`, or else as its key. */
export type SelfOptions = z.output<typeof selfOptionsSchema>

const MAX_CACHED_USERS = 10_000

/** The result of each user's last scan, and the JSON of the revisions that it read. */
const scanCache = new LRUCache<string, { revisions: string; ids: string[] }>({
  max: MAX_CACHED_USERS,
})

export function validateSelfOptions(schema: Schema, { type, field }: SelfOptions): void {
  const nodeType = getNodeType(schema, type)
  if (field !== undefined && getUnrestrictedField(nodeType, field).kind !== 'string')
    throw new DefinitionError(`'self.field' must be a text field, and '${field}' is not.`)
}

/** Returns the user's own node, if exactly one node that they can view matches `options`. */
export async function findSelf(
  graph: UserGraph,
  options: SelfOptions | undefined,
): Promise<VisibleItem | undefined> {
  if (!options) return undefined
  const { type, field } = options
  if (field === undefined) return (await loadVisibleItems(graph, [nodeId(type, graph.user)]))[0]
  const [item, duplicate] = await findMatches(graph, type, field)
  if (!item || duplicate) return undefined
  return {
    ...item,
    reveal() {
      graph.hydrator.provenance.recordProperties(type, [field])
      return item.reveal()
    },
  }
}

/**
 * Returns up to two visible nodes that have the user's name in `field`, in one transaction. The
 * scan of the type runs only if a revision has changed since the user's last one.
 */
async function findMatches(graph: UserGraph, type: string, field: string): Promise<VisibleItem[]> {
  const cacheKey = `${type}.${field} ${graph.user}`
  const cached = scanCache.get(cacheKey)
  const revisionsSql = buildRevisionsSql([type])
  // The outer loop has no row if the revisions are unchanged. User names are stored in lower case.
  const buildScanSql = (sql: SqlBuilder): string => `
    (SELECT 1 WHERE (${revisionsSql}) IS NOT ${sql.addParameter(cached?.revisions ?? null)})
    CROSS JOIN nodes a WHERE a.type = '${type}'
      AND lower(a.fields ->> '$.${field}') = ${sql.addParameter(graph.user)}`
  const [[revisionList], scannedItems, cachedItems] = await Promise.all([
    graph.query<string[]>(() => revisionsSql),
    queryVisibleItems(graph, buildScanSql, 2),
    cached ? loadVisibleItems(graph, cached.ids) : [],
  ])
  const revisions = JSON.stringify(revisionList)
  if (revisions === cached?.revisions) return cachedItems
  scanCache.set(cacheKey, { revisions, ids: scannedItems.map(({ id }) => id) })
  return scannedItems
}
