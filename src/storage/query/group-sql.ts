import { LIMITS } from '../../common/limits.ts'
import type { Grouping, GroupSelection, Period } from '../../schema/aggregate-plan.ts'
import { getPathKind, listInnerLinks } from '../../schema/property-path.ts'
import type { Scalar } from '../../wire/primitives.ts'
import { buildFieldJsonSql, type NodeColumns } from './filters.ts'
import {
  buildIsVisibleTargetSql,
  type FromWhere,
  joinEdges,
  joinVisibleTargets,
  renderFromWhere,
} from './link-joins.ts'
import type { CompiledMeasures, Partition } from './measure-sql.ts'
import type { SqlBuilder } from './sql-builder.ts'

/** `rowId`, `version` and `id` are those of the linked node, or of one node with the value. */
export type GroupRow = [
  value: Scalar,
  partitions: Partition[],
  rowId: number,
  version: number,
  id: string,
]

interface CompiledGroups {
  /** The result columns that the table `matches` needs for this grouping. */
  matchColumns: string[]
  /** Defines `visible_groups`, and `selected_groups`, which has one more row than `take`. */
  tables: string[]
  /** Selects a `GroupRow` for each row of `selected_groups`. */
  rows: string
  /** Selects the number of matches that are in at least one of `visible_groups`. */
  groupedCount: string
}

/** One row for each row of `matches m` and each of its values. */
interface Memberships extends FromWhere {
  matchColumns: string[]
  /** A value as JSON text, or the key of a linked node. */
  groupKey: string
  /** The row id of the node that has the value or the last link. */
  owner: string
  /** The query of the groups in `merged g` that the user can view, with their labels. */
  labeledGroups: string
}

const PERIOD_FORMATS = { day: '%Y-%m-%d', week: '%G-W%V', month: '%Y-%m', year: '%Y' } as const

export function compileGroups(
  sql: SqlBuilder,
  selection: GroupSelection,
  compiled: CompiledMeasures,
  source: NodeColumns,
): CompiledGroups {
  const { path, offset, take } = selection
  const { groupKey, owner, matchColumns, labeledGroups, ...join } = joinMemberships(
    sql,
    selection,
    source,
  )
  // A node counts once in a group, however many list elements or paths lead to that group.
  const hasDuplicates =
    getPathKind(path) === 'list' || listInnerLinks(path).some((link) => link.many)
  const canOverlap = hasDuplicates || path.links.some((link) => link.many)
  const members = `SELECT m.*, ${groupKey} AS group_key,
      ${hasDuplicates ? `min(${owner})` : owner} AS owner
    ${renderFromWhere(join)} ${hasDuplicates ? 'GROUP BY m.n, group_key' : ''}`
  const representatives = 'min(n) AS n, min(owner) AS owner'
  const partitions = `SELECT group_key, ${representatives}, ${compiled.partitionColumns}
    FROM (${members}) GROUP BY ${['group_key', ...compiled.unitColumns]} LIMIT -1`
  const merged = `SELECT group_key, ${representatives}, ${compiled.mergeColumns},
      ${compiled.partitionsJson} AS partitions
    FROM (${partitions}) WHERE group_key IS NOT NULL GROUP BY group_key`
  const orderBy = `ORDER BY ${buildOrderSql(selection, compiled)}, label, tie_breaker`
  const value = path.column ? "iif(typeof(label) = 'text', NULL, json(group_key))" : 'NULL'
  return {
    matchColumns,
    tables: [
      `visible_groups AS MATERIALIZED (WITH merged AS (${merged}) ${labeledGroups})`,
      `selected_groups AS MATERIALIZED (
        SELECT * FROM visible_groups ${orderBy} LIMIT ${take + 1} OFFSET ${offset})`,
    ],
    // The unary plus keeps SQLite from searching the memberships once for each group.
    groupedCount: canOverlap
      ? `SELECT count(DISTINCT n) FROM (${members})
        WHERE +group_key IN (SELECT group_key FROM visible_groups)`
      : 'SELECT total(size) FROM visible_groups',
    rows: `SELECT json_array(json(ifnull(${value}, json_quote(label))), json(partitions),
        t.n, t.version, t.id) AS data
      FROM selected_groups CROSS JOIN nodes t ON t.n = label_node ${orderBy} LIMIT -1`,
  }
}

function joinMemberships(sql: SqlBuilder, grouping: Grouping, source: NodeColumns): Memberships {
  const { links, column } = grouping.path
  const matchColumns = links[0]?.reverse ? [`${source.node}.id`] : []
  const tables = ['matches m']
  const where: string[] = []
  const addJoin = <Added extends FromWhere>(join: Added): Added => {
    tables.push(join.from)
    where.push(...join.where)
    return join
  }
  const lastLink = column ? undefined : links.at(-1)
  let owner: NodeColumns | undefined
  for (const link of listInnerLinks(grouping.path))
    owner = addJoin(joinVisibleTargets(sql, owner?.node ?? 'm', link))
  const ownerAlias = owner?.node ?? 'm'
  const toMemberships = (groupKey: string, labeledGroups: string): Memberships => {
    const from = tables.join(' CROSS JOIN ')
    return { from, where, matchColumns, groupKey, owner: `${ownerAlias}.n`, labeledGroups }
  }
  // A label is longer than a title, so that `formatTitle` marks it as truncated.
  const buildLabelColumn = (value: string): string =>
    `iif(typeof(${value}) = 'text', substr(${value}, 1, ${LIMITS.titleLength + 1}), ${value})`

  if (lastLink) {
    // Links are grouped before their targets are joined, so each target gets one access check.
    const { targetKey, targetColumn } = addJoin(joinEdges(sql, ownerAlias, lastLink))
    const title = `ifnull(t.fields ->> '$.${lastLink.target.title.name}', t.key)`
    return toMemberships(
      targetKey,
      `SELECT g.*, ${buildLabelColumn(title)} AS label, t.n AS label_node, t.id AS tie_breaker
      FROM merged g CROSS JOIN nodes t ON t.${targetColumn} = g.group_key
      WHERE ${buildIsVisibleTargetSql('t', lastLink)}`,
    )
  }
  let groupKey = buildValueJsonSql(sql, grouping, owner ?? source)
  if (!owner) {
    matchColumns.push(`${groupKey} AS group_value`)
    groupKey = 'm.group_value'
  }
  if (getPathKind(grouping.path) === 'list') {
    tables.push(`json_each(${groupKey}) item`)
    groupKey = "iif(item.type IN ('true', 'false'), item.type, json_quote(item.value))"
  }
  return toMemberships(
    groupKey,
    `SELECT g.*, ${buildLabelColumn("(group_key ->> '$')")} AS label, owner AS label_node,
      group_key AS tie_breaker
    FROM merged g WHERE group_key <> 'null'`,
  )
}

/** The node's value or period, as JSON text. */
function buildValueJsonSql(sql: SqlBuilder, { path, period }: Grouping, node: NodeColumns): string {
  const { column = 'timestamp' } = path
  if (column === 'timestamp')
    return buildPeriodJsonSql(`${node.timestamp} / 1000.0, 'unixepoch'`, period)
  const json = buildFieldJsonSql(sql, column, node.node)
  return period ? buildPeriodJsonSql(`(${json}) ->> '$'`, period) : json
}

/** `time` is the arguments of a SQLite date function, which converts an offset to UTC. */
function buildPeriodJsonSql(time: string, period?: Period): string {
  if (period === 'quarter')
    return `strftime('"%Y-Q', ${time}) || ((strftime('%m', ${time}) + 2) / 3) || '"'`
  return `strftime('"${period ? PERIOD_FORMATS[period] : '%Y-%m-%dT%H:%M:%fZ'}"', ${time})`
}

function buildOrderSql({ order }: GroupSelection, { measures }: CompiledMeasures): string {
  const direction = order.descending ? 'DESC' : 'ASC'
  const compiled = measures.find(({ measure }) => measure === order.by)
  if (!compiled) return `${order.by === 'count' ? 'size' : 'label COLLATE NOCASE'} ${direction}`
  const { measure, valueColumn, countColumn } = compiled
  const value = measure.aggregate === 'average' ? `${valueColumn} / ${countColumn}` : valueColumn
  return `${value} ${direction} NULLS LAST`
}
