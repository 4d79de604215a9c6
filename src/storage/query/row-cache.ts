import { LRUCache } from 'lru-cache'
import { computeDigest } from '../../common/ids.ts'
import { createLogger } from '../../common/logger.ts'
import type { Filter } from '../../schema/query-plan.ts'
import { buildRevisionsSql } from '../revisions.ts'
import type { NodeRow, Selection } from './selection.ts'
import type { UserGraph } from './user-graph.ts'

const MAX_MEMORY_CHARACTERS = 4_000_000
const MAX_ENTRY_CHARACTERS = 250_000
const KV_TTL_SECONDS = 24 * 60 * 60
/** KV entries outlive a deployment, so increment the number whenever `NodeRow` changes. */
const KEY_PREFIX = 'rows:2:'

const memoryCache = new LRUCache<string, string>({
  maxSize: MAX_MEMORY_CHARACTERS,
  sizeCalculation: (json, key) => json.length + key.length,
})

/** A KV outage or rate limit is a cache miss, not a failure. */
function logCacheError(error: unknown): null {
  createLogger().warn('KV failed', { error })
  return null
}

const listLinkedTypeNames = (filters: Filter[]): string[] =>
  filters.flatMap((filter) =>
    'filters' in filter ? [filter.link.target.name, ...listLinkedTypeNames(filter.filters)] : [],
  )

/**
 * Returns the rows of a selection without hops or includes, from memory or KV if cached. The key
 * includes the revisions that D1 reports in this call, so no entry needs invalidation and KV's
 * replication lag cannot serve a stale one. It includes the SQL too, so a changed query is a cache
 * miss.
 */
export async function loadCachedRows(
  graph: UserGraph,
  kv: KVNamespace,
  selection: Selection,
): Promise<NodeRow[]> {
  const { type, filters } = selection.plan
  const typeNames = [type.name, ...listLinkedTypeNames(filters)]
  const readKey = async (): Promise<string> => {
    const revisions = await graph.query(() => buildRevisionsSql(typeNames))
    const keyInputs = [selection.compiledQuery, graph.user, revisions]
    return KEY_PREFIX + computeDigest(JSON.stringify(keyInputs))
  }
  const key = await readKey()
  const cached = memoryCache.get(key) ?? (await kv.get(key).catch(logCacheError))
  if (cached) {
    memoryCache.set(key, cached)
    return JSON.parse(cached)
  }
  // These share a transaction, so the rows are stored under the revisions that they were read at.
  const [currentKey, rows] = await Promise.all([readKey(), graph.loadRows(selection)])
  const json = JSON.stringify(rows)
  if (json.length <= MAX_ENTRY_CHARACTERS) {
    memoryCache.set(currentKey, json)
    // A KV write is slow, and the Durable Object that this runs in outlives the call.
    void kv.put(currentKey, json, { expirationTtl: KV_TTL_SECONDS }).catch(logCacheError)
  }
  return rows
}
