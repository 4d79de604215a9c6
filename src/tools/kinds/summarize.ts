import { z } from 'zod'
import { LIMITS } from '../../common/limits.ts'
import { formatCount } from '../../common/text/strings.ts'
import { parseOptions } from '../../common/validation.ts'
import {
  type Expression,
  filterMeasures,
  type Grouping,
  listGroupOrders,
  listMeasurePaths,
  type Measure,
  parseGrouping,
  parseGroupOrder,
  parseMeasures,
} from '../../schema/aggregate-plan.ts'
import type { QueryPlan } from '../../schema/query-plan.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import {
  type AggregateResult,
  findMixedMeasures,
  reportMixedUnits,
  runAggregate,
} from '../../storage/query/aggregates.ts'
import { cursorArgumentSchema } from '../arguments.ts'
import {
  buildContinuationHint,
  hashToolArguments,
  parsePageRequest,
} from '../pagination/page-cursor.ts'
import { paginateResult } from '../pagination/paginate-result.ts'
import { assertReferences, listReferences } from '../references.ts'
import { success } from '../result.ts'
import type { Tool, ToolContext, ToolOutput } from '../tool.ts'
import { collectionOptionsSchema, compileFilterArguments } from './filters.ts'
import { toPluralName, toWords } from './options.ts'

const summarizeOptionsSchema = collectionOptionsSchema.extend({
  by: z.record(z.string(), z.unknown()).default({}),
  measures: z.record(z.string(), z.unknown()).default({}),
})

/** One call. `orderBy` and `limit` exist only in a tool with measures and groupings. */
interface SummaryRequest {
  toolName: string
  args: Record<string, unknown>
  plan: QueryPlan
  measures: Measure[]
  grouping?: Grouping
  orderBy?: string
  limit?: number
}

export function createSummarizeTool(schema: Schema, typeName: string, options: unknown): Tool {
  const type = getNodeType(schema, typeName)
  const {
    name = `summarize_${toPluralName(type)}`,
    filters,
    where,
    by,
    measures: measureDefinitions,
    ...common
  } = parseOptions(summarizeOptionsSchema, options)
  const allMeasures = parseMeasures(type, measureDefinitions)
  const groupings = new Map(
    Object.entries(by).map(([choice, definition]) => [choice, parseGrouping(type, definition)]),
  )
  const { argumentSchemas, references, buildPlan } = compileFilterArguments(
    type,
    { filters, where },
    Object.keys(buildRankingSchemas(groupings, allMeasures)),
  )

  // Outside a measure's team, the tool is identical to one that does not declare the measure.
  const variants = new Map<string, Tool>()
  const restrictToTeams = (teams: readonly string[]): Tool => {
    const measures = filterMeasures(allMeasures, teams)
    return variants.getOrInsertComputed(measures.map(({ name }) => name).join(), () =>
      createVariant(measures),
    )
  }
  const createVariant = (measures: Measure[]): Tool => {
    const rankingSchemas = buildRankingSchemas(groupings, measures)
    return {
      ...common,
      name,
      description: [common.description, ...measures.map(describeMeasure)].join(' '),
      label: `${measures.length ? 'Summarizing' : 'Counting'} ${toWords(toPluralName(type))}`,
      writes: false,
      input: z.strictObject({
        ...argumentSchemas,
        ...(groupings.size ? { by: buildGroupingSchema(groupings) } : {}),
        ...rankingSchemas,
        cursor: cursorArgumentSchema,
      }),
      references,
      // Finding the user's teams costs a round trip.
      restrictToTeams: allMeasures.some(({ teams }) => teams.length) ? restrictToTeams : undefined,
      // A rejected call can reveal any measure, because its error lists the orders.
      argumentFields: listMeasurePaths(measures).flatMap(({ type, column }) =>
        typeof column === 'object' ? [[type.name, [column.name]]] : [],
      ),
      async run(args, context) {
        const ranking = rankingSchemas.limit ? (args as Partial<SummaryRequest>) : {}
        const request: SummaryRequest = {
          toolName: name,
          args,
          plan: buildPlan(args),
          measures,
          grouping: typeof args.by === 'string' ? groupings.get(args.by) : undefined,
          orderBy: ranking.orderBy,
          limit: ranking.limit,
        }
        const [output] = await Promise.all([
          runSummary(context, request),
          assertReferences(context, listReferences(args, references)),
        ])
        return output
      },
    }
  }
  return restrictToTeams([])
}

async function runSummary(context: ToolContext, request: SummaryRequest): Promise<ToolOutput> {
  const { toolName, args, plan, measures, grouping, orderBy, limit } = request
  const { graph } = context
  // The author's filters can include a `page` or `find` with another meaning.
  const cursor = parsePageRequest(hashToolArguments(toolName, args), {
    cursor: args.cursor as string | undefined,
  })
  // Groups are read in batches, as a reader's lists of links are.
  const groups = grouping && {
    ...grouping,
    order: parseGroupOrder(grouping, measures, orderBy),
    offset: cursor.linkPageIndex * LIMITS.take,
    take: limit ?? LIMITS.take,
  }
  const result = await runAggregate(graph, { plan, measures, groups })
  reportMixedUnits(graph, measures, [result.total])
  if (result.hasMoreGroups) {
    const extent = limit ? `the first ${formatCount(limit)}` : 'these'
    graph.hydrator.notices.add(`There are more groups than ${extent}. The totals include them.`)
  }
  return paginateResult(context, success(formatSummary(result, request)), {
    cursor,
    hasMoreLinks: result.hasMoreGroups && !limit,
    continuationHint: buildContinuationHint(toolName),
  })
}

function formatSummary(
  { total: { count, ...totals }, groups }: AggregateResult,
  { measures, grouping }: SummaryRequest,
): object {
  // If all nodes have the same unit, the total names it and the groups need not.
  const hasMixedUnits = findMixedMeasures(measures, [{ count, ...totals }]).length > 0
  const formattedGroups = groups.map(({ measures: values, byUnit, ...group }) => ({
    ...group,
    ...(measures.length ? { measures: values } : {}),
    ...(hasMixedUnits && byUnit ? { byUnit } : {}),
  }))
  return { total: count, ...(measures.length ? totals : {}), groups: grouping && formattedGroups }
}

const buildGroupingSchema = (groupings: Map<string, Grouping>): z.ZodType =>
  z
    .enum([...groupings.keys()])
    .optional()
    .describe('What to group by. One record can be in several groups, or in none.')

function buildRankingSchemas(
  groupings: Map<string, Grouping>,
  measures: Measure[],
): Record<string, z.ZodType> {
  if (!groupings.size || !measures.length) return {}
  return {
    orderBy: z
      .enum([...listGroupOrders(measures).keys()])
      .optional()
      .describe(
        "The order of the groups, descending with '-'. " +
          `Default: 'value' for periods, otherwise '-${measures[0]?.name}'.`,
      ),
    limit: z.int().min(1).max(LIMITS.take).optional().describe('Return only this many groups.'),
  }
}

const OPERATOR_SYMBOLS = { add: ' + ', subtract: ' - ', multiply: ' * ', divide: ' / ' } as const

function formatExpression(expression: Expression): string {
  if (typeof expression === 'number') return String(expression)
  if ('links' in expression) return expression.name
  const { operator } = expression
  const operands = expression.operands.map(formatExpression)
  return operator === 'coalesce'
    ? `coalesce(${operands.join(', ')})`
    : `(${operands.join(OPERATOR_SYMBOLS[operator])})`
}

const describeMeasure = ({ name, aggregate, expression }: Measure): string =>
  `'${name}' is the ${aggregate} of ${formatExpression(expression)}.`
