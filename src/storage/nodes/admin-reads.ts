import { toIsoString } from '../../common/time.ts'
import { isAttributeKey, isFieldKey } from '../../schema/property-versions.ts'
import type { KeysetPosition } from '../../schema/query-plan.ts'
import type { FieldValue, Schema } from '../../schema/schema.ts'
import type { ExportedNode, NodeSnapshot } from '../../wire/exports.ts'
import type { AdminNode } from '../../wire/nodes.ts'
import type { Scalar } from '../../wire/primitives.ts'
import { buildAncestorAclIdsSql, type DirectGrants } from '../access/acls.ts'
import { createStatement, type Database, type SqlValue, type Statement } from '../database.ts'
import { describeState, type FileDetails } from '../files/stored-files.ts'
import { buildHasUnknownDigestSql } from './stored-nodes.ts'

export interface NodeFilter {
  id?: string
  type?: string
  source?: string
  after?: KeysetPosition
}

interface ContentRow {
  node: Pick<ExportedNode, 'id' | 'type' | 'key' | 'source' | 'conversation' | 'fileOrder'> & {
    rowId: number
    timestamp: number
  }
  /** The number of matching nodes, up to `MAX_PAGE_NODES + 1`. */
  matchCount: number
  file: FileDetails | null
  /** Fields and attributes, by property key. */
  values: Record<string, FieldValue>
}

interface AclRow {
  grants: DirectGrants
  ancestorAclIds: string[]
}

/** Consecutive entries of one link. `storedName` is 'Type.link'. */
interface LinkRow {
  rowId: number
  storedName: string
  entries: string[]
}

const MAX_PAGE_NODES = 500
const MAX_PAGE_BYTES = 8_000_000
// A D1 row is at most 2 MB, so grants are read apart from fields, and links in chunks.
const LINKS_PER_ROW = 20_000

// The size of each link is element 1 of its entry in `marks`, unless a deletion invalidated it.
const LINK_BYTES_SQL = `iif(${buildHasUnknownDigestSql('nodes')},
  (SELECT total(octet_length(target_key) + 3) FROM links WHERE node = nodes.n),
  (SELECT total(value ->> 1) FROM json_each(marks) WHERE key GLOB '>*'))`

// A link is exported with its target's id, which is several times the size of a short key.
const NODE_BYTES_SQL = `octet_length(fields) + 5 * ${LINK_BYTES_SQL}
  + (SELECT octet_length(own) FROM access_lists WHERE list = nodes.list)`

// The following fragments continue the WITH clause of `buildPageCte`.
const IS_IN_PAGE_SQL = `page.ordinal <= ${MAX_PAGE_NODES} AND preceding_bytes < ${MAX_PAGE_BYTES}`

const SELECT_CONTENT_SQL = `
  SELECT '{"node":' || json_object('rowId', a.n, 'id', a.id, 'type', a.type, 'key', a.key,
      'timestamp', a.timestamp, 'source', a.source, 'conversation', a.conversation,
      'fileOrder', a.file)
    || ',"matchCount":' || match_count
    || ',"file":' || ifnull((
      SELECT json_remove(details, '$.tableHeaders') FROM files WHERE file = a.file), 'null')
    || ',"values":' || a.fields || '}' AS data
  FROM page CROSS JOIN nodes a ON a.n = page.n WHERE ${IS_IN_PAGE_SQL} ORDER BY ordinal`

const ANCESTOR_ACL_IDS_SQL = `iif(l.parent IS NULL, '[]', (${buildAncestorAclIdsSql('l.parent')}))`

const buildSelectAclsSql = (ancestorAclIds: string): string => `
  SELECT '{"grants":' || l.own || ',"ancestorAclIds":' || ${ancestorAclIds} || '}' AS data
  FROM page CROSS JOIN nodes a ON a.n = page.n CROSS JOIN access_lists l ON l.list = a.list
  WHERE ${IS_IN_PAGE_SQL} ORDER BY ordinal`

const LINK_CHUNK_SQL = `l.node, l.name, l.position / ${LINKS_PER_ROW}`

const buildSelectLinksSql = (column: 'target' | 'target_key'): string => `
  SELECT json_object('rowId', l.node, 'storedName', l.name,
    'entries', json_group_array(l.${column} ORDER BY l.position)) AS data
  FROM page CROSS JOIN links l ON l.node = page.n WHERE ${IS_IN_PAGE_SQL}
  GROUP BY ${LINK_CHUNK_SQL} ORDER BY ${LINK_CHUNK_SQL}`

/** Returns a page of nodes, with only the properties that `schema` declares. */
export async function listNodes(
  database: Database,
  schema: Schema,
  filter: NodeFilter,
): Promise<{ nodes: AdminNode[]; next?: KeysetPosition }> {
  const { nodes, next } = await listExportedNodes(database, filter, false)
  return { nodes: nodes.map((node) => toAdminNode(schema, node)), next }
}

/**
 * Returns a page of nodes, bounded in count and in bytes. They are newest first if `filter` has a
 * type and no source, and otherwise in row id order.
 */
export async function listExportedNodes(
  database: Database,
  filter: NodeFilter,
  isExport = true,
): Promise<{ nodes: NodeSnapshot[]; next?: KeysetPosition }> {
  const isSortedByTime = filter.type !== undefined && filter.source === undefined
  const pageCte = buildPageCte(filter, isSortedByTime)
  const readRows = <Row>(select: string): Promise<Row[]> =>
    database.read(createStatement(pageCte.sql + select, ...pageCte.values))
  const [rows, aclRows, keyRows, targetRows] = await Promise.all([
    readRows<ContentRow>(SELECT_CONTENT_SQL),
    readRows<AclRow>(buildSelectAclsSql(isExport ? ANCESTOR_ACL_IDS_SQL : "'[]'")),
    readRows<LinkRow>(buildSelectLinksSql('target_key')),
    isExport ? readRows<LinkRow>(buildSelectLinksSql('target')) : [],
  ])
  const keysByNode = Map.groupBy(keyRows, ({ rowId }) => rowId)
  const targetsByNode = Map.groupBy(targetRows, ({ rowId }) => rowId)
  const nodes = rows.map((row, index) => {
    const { rowId } = row.node
    const acl = aclRows[index] as AclRow
    return toNodeSnapshot(row, acl, keysByNode.get(rowId), targetsByNode.get(rowId))
  })
  const lastRow = rows.at(-1)
  if (!lastRow || lastRow.matchCount === rows.length) return { nodes }
  const { timestamp, rowId, id } = lastRow.node
  return { nodes, next: [isSortedByTime ? timestamp : rowId, id] }
}

/** Defines `page`: the matching nodes, each with its ordinal and the size of those before it. */
function buildPageCte({ id, type, source, after }: NodeFilter, isSortedByTime: boolean): Statement {
  const values: SqlValue[] = []
  const addParameter = (value: SqlValue): string => `?${values.push(value)}`
  // The unary plus prevents SQLite from using the index on `type`.
  const typeColumn = isSortedByTime ? 'type' : '+type'
  const conditions = Object.entries({ id, [typeColumn]: type, source }).flatMap(
    ([column, value]) => (value === undefined ? [] : `${column} = ${addParameter(value)}`),
  )
  if (after) {
    const [sortValue] = after
    conditions.push(
      isSortedByTime
        ? `(timestamp, id) < (${after.map(addParameter)})`
        : `n > ${addParameter(sortValue)}`,
    )
  }
  const order = isSortedByTime ? 'timestamp DESC, id DESC' : 'n'
  const sql = `WITH page AS (
    SELECT n, row_number() OVER running AS ordinal, count(*) OVER () AS match_count,
      sum(bytes) OVER running - bytes AS preceding_bytes
    FROM (SELECT n, id, timestamp, ${NODE_BYTES_SQL} AS bytes FROM nodes
      WHERE ${conditions.join(' AND ') || 'true'} ORDER BY ${order} LIMIT ${MAX_PAGE_NODES + 1})
    WINDOW running AS (ORDER BY ${order}))`
  return { sql, values }
}

function toNodeSnapshot(
  { node, file, values }: ContentRow,
  { grants, ancestorAclIds }: AclRow,
  keyRows: LinkRow[] = [],
  targetRows: LinkRow[] = [],
): NodeSnapshot {
  const { id, type, key, timestamp, source, conversation, fileOrder } = node
  const properties = Object.entries(values).filter(([, value]) => value !== null)
  const attributes = properties
    .filter(([propertyKey]) => isAttributeKey(propertyKey))
    .map(([propertyKey, value]) => [propertyKey.slice(1), value as Scalar])
  const mergeLinkRows = (linkRows: LinkRow[]): Record<string, string[]> => {
    const chunksByLink = Map.groupBy(linkRows, ({ storedName }) =>
      storedName.slice(type.length + 1),
    )
    return Object.fromEntries(
      [...chunksByLink].map(([name, chunks]) => [name, chunks.flatMap(({ entries }) => entries)]),
    )
  }
  return {
    id,
    type,
    key,
    fields: Object.fromEntries(properties.filter(([propertyKey]) => isFieldKey(propertyKey))),
    links: mergeLinkRows(keyRows),
    targets: mergeLinkRows(targetRows),
    attributes: attributes.length ? Object.fromEntries(attributes) : undefined,
    ...grants,
    timestamp: toIsoString(timestamp),
    source,
    conversation,
    file: file ? { bytes: file.bytes, digest: file.digest, ...describeState(file) } : undefined,
    fileOrder,
    declaredType: file?.declaredType,
    ancestorAclIds,
  }
}

function toAdminNode(schema: Schema, snapshot: NodeSnapshot): AdminNode {
  const { targets, conversation, fileOrder, declaredType, ancestorAclIds, ...node } = snapshot
  const type = schema.types.get(node.type)
  const fields = Object.entries(node.fields).filter(([name]) => type?.fields.has(name))
  const links = Object.entries(node.links).filter(([name]) => type?.links.has(name))
  return {
    ...node,
    fields: Object.fromEntries(fields),
    links: Object.fromEntries(links),
    attributes: type?.attributes ? node.attributes : undefined,
  }
}
