import { LIMITS } from '../common/limits.ts'
import { formatCount } from '../common/text/strings.ts'
import type { QueryPlan } from '../schema/query-plan.ts'
import type { AnyNode } from '../storage/query/node-hydrator.ts'
import { buildMatchListSql, compileSelection } from '../storage/query/selection.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { createToolError, type ToolError } from './result.ts'

const createLimitError = (limit: number): ToolError =>
  createToolError(
    'query_too_expensive',
    `This call would read more than ${formatCount(limit)} records.`,
    'Narrow it with the arguments of the tool, or tell the user.',
  )

/** A matching node, and `rowId,version,` of each intermediate node of the walk to it. */
type Match = [rowId: number, path: string]

/**
 * Lists the matches in order. Paging over this list reads each node twice in total, whereas keyset
 * pagination by a field would scan all nodes for each page.
 */
export async function listMatches(graph: UserGraph, plan: QueryPlan): Promise<Match[]> {
  const matches = await graph.query<Match>(
    (sql) => `${buildMatchListSql(sql, plan)} LIMIT ${LIMITS.iteratedNodes + 1}`,
  )
  if (matches.length > LIMITS.iteratedNodes) throw createLimitError(LIMITS.iteratedNodes)
  if (!matches.length) graph.hydrator.hasEmptyResult = true
  graph.hydrator.recordConditions(plan)
  return matches
}

/** Yields the nodes of `matches` that are still visible and still pass the filters of `plan`. */
export async function* loadMatches(
  graph: UserGraph,
  plan: QueryPlan,
  matches: Match[],
): AsyncGenerator<AnyNode> {
  const { hydrator } = graph
  for (let offset = 0; offset < matches.length; offset += LIMITS.take) {
    const pathsByRowId = new Map(matches.slice(offset, offset + LIMITS.take))
    const start = { kind: 'rowIds', rowIds: [...pathsByRowId.keys()] } as const
    const pagePlan: QueryPlan = { ...plan, start, order: undefined }
    for (const row of await graph.loadRows(compileSelection(graph.schema, pagePlan, LIMITS.take))) {
      if (hydrator.provenance.countNodes() > LIMITS.iterationSources)
        throw createLimitError(LIMITS.iterationSources)
      hydrator.recordPath(plan, pathsByRowId.get(row.rowId) ?? '')
      yield hydrator.hydrateNode(pagePlan, row)
    }
  }
}
