import { formatCount } from '../../common/text/strings.ts'
import { filterMeasures, listMeasurePaths, type Measure } from '../../schema/aggregate-plan.ts'
import type { Group, Summary } from '../../schema/aggregate-types.ts'
import { listUserTeams } from '../access/access-snapshot.ts'
import {
  type AggregatePlan,
  buildAggregateSql,
  listSourceTypes,
  type TotalRow,
} from './aggregate-sql.ts'
import type { GroupRow } from './group-sql.ts'
import { countValues, summarizePartitions } from './measure-values.ts'
import { formatTitle } from './node-hydrator.ts'
import type { UserGraph } from './user-graph.ts'

export interface AggregateResult {
  total: Summary
  /** A node is in no group if it has no value, or if a node on the path to it is hidden. */
  groups: Group[]
  hasMoreGroups: boolean
}

/**
 * Aggregates the visible nodes of a plan in one round trip, and records the provenance. A measure
 * that reads a field restricted to another team is omitted.
 */
export async function runAggregate(
  graph: UserGraph,
  aggregate: AggregatePlan,
): Promise<AggregateResult> {
  const [rows, teams] = await Promise.all([
    graph.query((sql) => buildAggregateSql(sql, aggregate)),
    listUserTeams(graph),
  ])
  const [[partitions, sources, groupedCount], ...groupRows] = rows as [TotalRow, ...GroupRow[]]
  const { plan, measures, groups: selection } = aggregate
  const { hydrator } = graph
  const { provenance } = hydrator
  const visibleMeasures = filterMeasures(measures, teams)

  provenance.recordAggregate(teams)
  hydrator.recordConditions(plan)
  const sourceTypes = listSourceTypes(aggregate)
  for (const source of sources) if (source) hydrator.recordNodes(sourceTypes, source)
  for (const { type, column } of listMeasurePaths(visibleMeasures).concat(selection?.path ?? []))
    if (typeof column === 'object') provenance.recordProperties(type.name, [column.name])

  const total = summarizePartitions(partitions, measures, visibleMeasures)
  const formatShare = (count: number): string =>
    `${formatCount(count)} of ${formatCount(total.count)} records`
  for (const measure of visibleMeasures) {
    const omittedCount = total.count - countValues(partitions, measures.indexOf(measure))
    if (!omittedCount) continue
    const share = formatShare(omittedCount)
    hydrator.notices.add(`'${measure.name}' omits ${share}, which have no value for it.`)
  }
  if (!selection) return { total, groups: [], hasMoreGroups: false }
  if (groupedCount < total.count) {
    const share = formatShare(total.count - groupedCount)
    hydrator.notices.add(`The groups omit ${share}, which have no value to group by.`)
  }

  const { type, column } = selection.path
  const labelKeys = column ? [] : [type.title.name]
  // An enumerated value comes from the schema, so it reveals nothing about one node.
  const isEnumerated = typeof column === 'object' && column.enumerated
  const groups = groupRows.map(([value, groupPartitions, rowId, version, id]): Group => {
    if (!isEnumerated) provenance.recordNode(type.name, labelKeys, rowId, version)
    return {
      value: !column || typeof value === 'string' ? formatTitle(value, '') : value,
      ...(column ? {} : { id }),
      ...summarizePartitions(groupPartitions, measures, visibleMeasures),
    }
  })
  const { take } = selection
  return { total, groups: groups.slice(0, take), hasMoreGroups: groups.length > take }
}

/** Returns the measures that combine values of several units in any of `summaries`. */
export const findMixedMeasures = (measures: Measure[], summaries: Summary[]): Measure[] =>
  measures.filter(({ name }) =>
    summaries.some(({ byUnit }) => Object.keys(byUnit?.[name] ?? {}).length > 1),
  )

/** Adds a notice for each measure that combines several units in any of `summaries`. */
export function reportMixedUnits(
  graph: UserGraph,
  measures: Measure[],
  summaries: Summary[],
): void {
  for (const { name, unit } of findMixedMeasures(measures, summaries)) {
    graph.hydrator.notices.add(
      `'${name}' mixes records with a different ${unit?.name}, without conversion. ` +
        `Do not report or rank it as one amount: give the amount for each ${unit?.name}.`,
    )
  }
}
