import { LIMITS } from '../../common/limits.ts'
import { type GroupSelection, listMeasurePaths, type Measure } from '../../schema/aggregate-plan.ts'
import { listPathTypes, nestFilters, type QueryPlan } from '../../schema/query-plan.ts'
import type { Link, NodeType } from '../../schema/schema.ts'
import { compileGroups } from './group-sql.ts'
import { buildNodeVersionSql, compileFilters, renderFromWhere } from './link-joins.ts'
import { type CompiledMeasures, compileMeasures, type Partition } from './measure-sql.ts'
import { compileSource, type QuerySource } from './query-source.ts'
import type { SqlBuilder } from './sql-builder.ts'

export interface AggregatePlan {
  plan: QueryPlan
  measures: Measure[]
  groups?: GroupSelection
}

/**
 * The first row of an aggregate, which each `GroupRow` follows. A source is `rowId,version,` for
 * the types in `listSourceTypes`. A count has at most one, with only the hops of its walk.
 */
export type TotalRow = [partitions: Partition[], sources: (string | null)[], groupedCount: number]

/** Returns the distinct chains of links through which the measures and groups read values. */
function listLinkChains({ measures, groups }: AggregatePlan): Link[][] {
  const paths = listMeasurePaths(measures).concat(groups?.path ?? [])
  const chains = new Map(paths.map(({ links }) => [links.map(({ name }) => name).join(), links]))
  return [...chains.values()].filter((links) => links.length)
}

/** Returns the type of each node in a source of `TotalRow`. */
export function listSourceTypes(aggregate: AggregatePlan): NodeType[] {
  const linkedTypes = listLinkChains(aggregate).flatMap((links) =>
    links.map(({ target }) => target),
  )
  return [...listPathTypes(aggregate.plan), aggregate.plan.type, ...linkedTypes]
}

/** Selects a `TotalRow`, then the groups. The table `matches` has one row per visible match. */
export function buildAggregateSql(sql: SqlBuilder, aggregate: AggregatePlan): string {
  const { plan, measures } = aggregate
  const source = compileSource(sql, plan)
  const { node, path } = source
  const compiled = compileMeasures(sql, measures, source)
  const groups = aggregate.groups && compileGroups(sql, aggregate.groups, compiled, source)
  const isRepeated = source.cardinality === 'repeated'
  const matchColumns = [
    `${node}.n`,
    `${node}.list`,
    `${isRepeated ? `min(${path})` : path} AS path`,
    ...compiled.inputColumns,
    ...(groups?.matchColumns ?? []),
  ]
  const groupBy = (columns: string[]): string => (columns.length ? `GROUP BY ${columns}` : '')
  // A count can read only an index, which costs less than a copy of its rows.
  const tables = [
    `matches AS ${measures.length ? '' : 'NOT'} MATERIALIZED (
      SELECT ${matchColumns} ${renderFromWhere(source)}
      ${groupBy(isRepeated ? [`${node}.n`] : [])})`,
    `acl_partitions AS MATERIALIZED (
      SELECT min(n) AS n, min(path) AS path, ${compiled.partitionColumns}
      FROM matches ${groupBy(measures.length ? ['list', ...compiled.unitColumns] : [])})`,
    `total_partitions AS (
      SELECT ${compiled.mergeColumns} FROM acl_partitions ${groupBy(compiled.unitColumns)})`,
    ...(groups?.tables ?? []),
  ]
  const sources = measures.length
    ? buildSourcesSql(sql, aggregate, source, compiled)
    : 'SELECT path FROM acl_partitions'
  return `WITH ${tables}
    SELECT json_array(
      json((SELECT ${compiled.partitionsJson} FROM total_partitions WHERE size)),
      json((SELECT json_group_array(path) FROM (${sources}))),
      (${groups?.groupedCount ?? 0})) AS data
    ${groups ? `UNION ALL SELECT * FROM (${groups.rows})` : ''}`
}

/**
 * Selects the `path` of up to `LIMITS.aggregateSources` matches. If there are more, it prefers
 * those whose revocation matters most: one node of each ACL, since revoking a team or a parent
 * hides a whole ACL; the nodes whose value is shown as a minimum or maximum; one node of each
 * group, since a small group reveals its members' values; and then the largest values.
 */
function buildSourcesSql(
  sql: SqlBuilder,
  aggregate: AggregatePlan,
  source: QuerySource,
  { measures }: CompiledMeasures,
): string {
  const resultTables = ['total_partitions', ...(aggregate.groups ? ['selected_groups'] : [])]
  const extremeTests = measures
    .filter(({ combine }) => combine !== 'total')
    .map(({ nodeValue, valueColumn }) => {
      const shownValues = resultTables.map((table) => `SELECT ${valueColumn} FROM ${table}`)
      return `${nodeValue} IN (${shownValues.join(' UNION ALL ')})`
    })
  const priorities = [
    '2 * (n IN (SELECT n FROM acl_partitions))',
    ...(extremeTests.length ? [`1.5 * ((${extremeTests.join(' OR ')}) IS TRUE)`] : []),
    ...(aggregate.groups ? ['(n IN (SELECT n FROM selected_groups))'] : []),
  ]
  const sample = `SELECT n, path FROM matches
    ORDER BY ${priorities.join(' + ')} DESC, abs(${measures[0]?.nodeValue}) DESC, n
    LIMIT ${LIMITS.aggregateSources}`
  const { node } = source
  const chainPaths = listLinkChains(aggregate).map((links) => {
    const { linkedPaths } = compileFilters(sql, nestFilters(links, []), source)
    return `ifnull(${linkedPaths}, '${'0,0,'.repeat(links.length)}')`
  })
  const paths = ['s.path', ...source.linkedPaths, buildNodeVersionSql(node), ...chainPaths]
  // The alias is that of `source`, to which `linkedPaths` refer.
  return `SELECT ${paths.join(' || ')} AS path
    FROM (${sample}) s CROSS JOIN nodes ${node} ON ${node}.n = s.n`
}
