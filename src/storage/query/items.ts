import { toIsoString } from '../../common/time.ts'
import { getLastChangedVersion } from '../../provenance/provenance.ts'
import type { PropertyVersions } from '../../schema/property-versions.ts'
import type { FieldValue, Schema } from '../../schema/schema.ts'
import type { Item } from '../../wire/items.ts'
import { buildCanViewSql } from '../access/predicate.ts'
import { formatTitle } from './node-hydrator.ts'
import type { SqlBuilder } from './sql-builder.ts'
import type { UserGraph } from './user-graph.ts'

/** A node that the user can view. */
export interface VisibleItem {
  rowId: number
  id: string
  type: string
  key: string
  /**
   * Records the node as provenance and returns its listing entry. The title is available only
   * here, so it cannot be shown unrecorded. Call it too when only the node's existence is shown.
   */
  reveal(): Item
  /** Compares the title without revealing it, ignoring letter case. */
  hasTitle(text: string): boolean
}

type ItemRow = [
  rowId: number,
  id: string,
  type: string,
  key: string,
  timestamp: number,
  titleValue: FieldValue | null,
  propertyVersions: PropertyVersions | null,
]

/** The value of the title field of the node with the alias `node`, whatever its type. */
function buildTitleSql(schema: Schema, node: string): string {
  const cases = [...schema.types.values()].map(
    (type) => `WHEN '${type.name}' THEN '$.${type.title.name}'`,
  )
  return `${node}.fields ->> (CASE ${node}.type ${cases.join(' ')} END)`
}

/** Returns the nodes among `ids` that the user can view, in the order of `ids`. */
export const loadVisibleItems = (graph: UserGraph, ids: string[]): Promise<VisibleItem[]> =>
  queryVisibleItems(
    graph,
    (sql) => `${sql.addTable(ids)} j CROSS JOIN nodes a WHERE a.id = j.value`,
  )

/** Returns the visible nodes `a` of `buildSource`: a FROM clause's tables and a WHERE clause. */
export async function queryVisibleItems(
  graph: UserGraph,
  buildSource: (sql: SqlBuilder) => string,
  limit?: number,
): Promise<VisibleItem[]> {
  const rows = await graph.query<ItemRow>(
    (sql) => `SELECT json_array(a.n, a.id, a.type, a.key, a.timestamp,
        substr(${buildTitleSql(graph.schema, 'a')}, 1, 400),
        json(iif(a.version > 1, a.marks, NULL))) AS data
      FROM ${buildSource(sql)} AND ${buildCanViewSql('a')} ${limit ? `LIMIT ${limit}` : ''}`,
  )
  return rows.flatMap(([rowId, id, typeName, key, timestamp, titleValue, propertyVersions]) => {
    const type = graph.schema.types.get(typeName)
    if (!type) return []
    const version = getLastChangedVersion(type, propertyVersions, [])
    const title = formatTitle(titleValue ?? type.title.fallback, key)
    return {
      rowId,
      id,
      type: typeName,
      key,
      reveal(): Item {
        graph.hydrator.provenance.recordNode(typeName, [type.title.name], rowId, version)
        return { id, type: typeName, title, timestamp: toIsoString(timestamp) }
      },
      hasTitle: (text: string) => title.toLowerCase() === text.toLowerCase(),
    }
  })
}

/**
 * Returns the attachments that the user can view. It compares `rowId`, because a node that was
 * deleted and created again has the same id, but is not attached.
 */
export async function loadAttachedItems(
  graph: UserGraph,
  attachments: { id: string; rowId: number }[],
): Promise<VisibleItem[]> {
  const ids = attachments.map(({ id }) => id)
  const rowIds = new Set(attachments.map(({ rowId }) => rowId))
  const items = await loadVisibleItems(graph, ids)
  return items.filter(({ rowId }) => rowIds.has(rowId))
}

/** Returns why the user cannot view node `id`. Only the audit log may contain the result. */
export async function getDenialReason(graph: UserGraph, id: string): Promise<'hidden' | 'missing'> {
  return (await graph.database.hasRows('FROM nodes WHERE id = ?', id)) ? 'hidden' : 'missing'
}
