import { z } from 'zod'
import { LIMITS } from '../common/limits.ts'
import { parseOptions } from '../common/validation.ts'
import { parseGrouping, parseGroupOrder, parseMeasures } from '../schema/aggregate-plan.ts'
import type { Group, Summary } from '../schema/aggregate-types.ts'
import { type QueryPlan, validateTake } from '../schema/query-plan.ts'
import type { Taken } from '../schema/types.ts'
import { reportMixedUnits, runAggregate } from '../storage/query/aggregates.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'

const groupOptionsSchema = z.strictObject({
  measures: z.record(z.string(), z.unknown()).optional(),
  orderBy: z.string().optional(),
  take: z.number().default(LIMITS.take),
})

/** Runs `Query.aggregate`. */
export async function aggregateNodes(
  graph: UserGraph,
  plan: QueryPlan,
  measureDefinitions: object,
): Promise<Summary> {
  const measures = parseMeasures(plan.type, measureDefinitions)
  const { total } = await runAggregate(graph, { plan, measures })
  reportMixedUnits(graph, measures, [total])
  return total
}

/** Runs `Query.groupBy`. */
export async function groupNodes(
  graph: UserGraph,
  plan: QueryPlan,
  groupingDefinition: unknown,
  options: unknown,
): Promise<Taken<Group>> {
  const { orderBy, take, measures: measureDefinitions } = parseOptions(groupOptionsSchema, options)
  const measures = parseMeasures(plan.type, measureDefinitions)
  const grouping = parseGrouping(plan.type, groupingDefinition)
  const order = parseGroupOrder(grouping, measures, orderBy)
  const { groups, hasMoreGroups } = await runAggregate(graph, {
    plan,
    measures,
    groups: { ...grouping, order, offset: 0, take: validateTake(take) },
  })
  reportMixedUnits(graph, measures, groups)
  if (hasMoreGroups) graph.hydrator.truncatedLists.set('groups', take)
  return Object.defineProperty(groups, 'more', { value: hasMoreGroups }) as Taken<Group>
}
