import type { Column } from '../../schema/property-path.ts'
import type { Include, KeysetPosition, QueryPlan } from '../../schema/query-plan.ts'
import type { FieldValue, Schema } from '../../schema/schema.ts'
import type { Scalar } from '../../wire/primitives.ts'
import { buildCanViewSql, buildIsTeamMemberSql, VISIBLE_ACL_IDS_SQL } from '../access/predicate.ts'
import { buildColumnSql, type NodeColumns } from './filters.ts'
import { renderFromWhere } from './link-joins.ts'
import {
  buildFullPathSql,
  compileSource,
  type QuerySource,
  type SourceOptions,
} from './query-source.ts'
import { type CompiledQuery, SqlBuilder } from './sql-builder.ts'

/** A node in a query result. `fields` includes restricted ones, which the hydrator redacts. */
export interface NodeRow {
  rowId: number
  version: number
  id: string
  key: string
  timestamp: number
  fields: Record<string, FieldValue | null>
  /** The rows of each include, in the plan's order. */
  includes: NodeRow[][]
  /** Each defined attribute that the user can view. */
  attributes: { name: string; isRestricted: 0 | 1; value: Scalar | null }[]
  /** `rowId,version,` for each node in `listPathTypes`. */
  path: string
  sortValue: KeysetPosition[0]
}

/** The JSON array that D1 returns for a node. An included node has no `sortValue`. */
export type EncodedNodeRow = [
  rowId: number,
  version: number,
  id: string,
  key: string,
  timestamp: number,
  fields: NodeRow['fields'],
  includes: EncodedNodeRow[][],
  attributes: NodeRow['attributes'],
  path: string,
  sortValue: NodeRow['sortValue'],
]

export function decodeNodeRow(row: EncodedNodeRow): NodeRow {
  const [rowId, version, id, key, timestamp, fields, includeRows, attributes, path, sortValue] = row
  const includes = includeRows.map((rows) => rows.map(decodeNodeRow))
  return { rowId, version, id, key, timestamp, fields, includes, attributes, path, sortValue }
}

/** A plan and its SQL, which reads `take + 1` rows to detect whether there are more. */
export interface Selection {
  plan: QueryPlan
  take: number
  compiledQuery: CompiledQuery
}

interface SelectOptions extends SourceOptions {
  /** The placeholder of the page index of the included lists. Nested lists are not paginated. */
  linkPageIndex?: string
}

// A scan by time is faster than merging the nodes of the user's ACLs if the user has more than
// `MAX_MERGED_ACLS`, and can view more than `MIN_VISIBLE_IN_SAMPLE` of the type's newest nodes.
const MAX_MERGED_ACLS = 300
const SAMPLE_SIZE = 1000
const MIN_VISIBLE_IN_SAMPLE = 10
// Some D1 accounts allow a function only 32 arguments.
const MAX_PROJECTED_FIELDS = 16

/** The named parameters are `skip`, a row offset, and `linkPageIndex`, for the included lists. */
export function compileSelection(schema: Schema, plan: QueryPlan, take: number): Selection {
  const sql = new SqlBuilder()
  return { plan, take, compiledQuery: sql.compileQuery(schema, buildPageSql(sql, plan, take + 1)) }
}

function buildPageSql(sql: SqlBuilder, plan: QueryPlan, rowCount: number): string {
  const linkPageIndex = sql.addParameter({ name: 'linkPageIndex' })
  const offset = sql.addParameter({ name: 'skip' })
  const buildBranch = (limit: string | number, scanByTime?: boolean): string =>
    `${buildSelectSql(sql, plan, { linkPageIndex, scanByTime })} LIMIT ${limit} OFFSET ${offset}`
  const isSortedByTime = (plan.order?.column ?? 'timestamp') === 'timestamp'
  if (plan.start.kind !== 'type' || !isSortedByTime) return buildBranch(rowCount)

  // The statement has a branch for each strategy, and gives the slower one a LIMIT of 0.
  const sample = `SELECT list FROM nodes WHERE type = '${plan.type.name}'
    ORDER BY timestamp DESC LIMIT ${SAMPLE_SIZE}`
  const hasManyAcls = `EXISTS (${VISIBLE_ACL_IDS_SQL} LIMIT 1 OFFSET ${MAX_MERGED_ACLS})`
  const canViewManyNodes = `EXISTS (SELECT 1 FROM (${sample}) a
    WHERE ${buildCanViewSql('a')} LIMIT 1 OFFSET ${MIN_VISIBLE_IN_SAMPLE})`
  const aclBranch = buildBranch(`(SELECT iif(by_time, 0, ${rowCount}) FROM strategy)`)
  const timeBranch = buildBranch(`(SELECT iif(by_time, ${rowCount}, 0) FROM strategy)`, true)
  return `WITH strategy (by_time) AS MATERIALIZED (
      SELECT CASE WHEN ${hasManyAcls} THEN ${canViewManyNodes} END)
    SELECT * FROM (${aclBranch}) UNION ALL SELECT * FROM (${timeBranch})`
}

/** Selects `[rowId, path]` for each node, sorted, with only the walk's path. Append a LIMIT. */
export function buildMatchListSql(sql: SqlBuilder, plan: QueryPlan): string {
  const source = compileSource(sql, plan)
  const { clauses, selectPath } = compileOrderedSource(sql, plan, source)
  return `SELECT json_array(${source.node}.n, ${selectPath(source.path)}) AS data ${clauses}`
}

/** Selects an `EncodedNodeRow` per node, sorted, after `plan.after`. The caller appends LIMIT. */
function buildSelectSql(sql: SqlBuilder, plan: QueryPlan, options: SelectOptions): string {
  const source = compileSource(sql, plan, options)
  const { clauses, sortKey, selectPath } = compileOrderedSource(sql, plan, source)
  const elements = listRowElements(sql, plan, source.node, options.linkPageIndex)
  if (!options.parent || source.linkedPaths.length)
    elements.push(['"%s"', selectPath(buildFullPathSql(source))])
  if (!options.parent) elements.push(['%s', `json_quote(${sortKey})`])
  // `format` joins JSON that is already text. `json_array` would parse and print every field again.
  const template = elements.map(([specifier]) => specifier)
  const values = elements.flatMap(([, value]) => value || [])
  return `SELECT format('[${template}]', ${values}) AS data ${clauses}`
}

/** `clauses` run from FROM to ORDER BY. `selectPath` chooses one of the paths to a node. */
function compileOrderedSource(
  sql: SqlBuilder,
  plan: QueryPlan,
  source: QuerySource,
): { clauses: string; sortKey: string; selectPath(path: string): string } {
  const { node, cardinality } = source
  const { order, after } = plan
  const {
    sortKey,
    descending,
    tieBreaker = `${node}.id`,
  } = order
    ? { sortKey: buildSortKeySql(sql, order.column, source), descending: order.descending }
    : source.indexOrder
  if (after) {
    const [afterValue, afterId] = after.map((value) => sql.addParameter(value))
    const operator = descending ? '<' : '>'
    source.where.push(
      `${sortKey} ${operator}= ${afterValue}`,
      `(${sortKey} ${operator} ${afterValue} OR ${node}.id ${operator} ${afterId})`,
    )
  }
  const sortTerms = [sortKey, tieBreaker]
    .filter(Boolean)
    .map((term) => (descending ? `${term} DESC` : term))
  const orderBy = cardinality === 'single' ? '' : `ORDER BY ${sortTerms}`
  const groupBy = cardinality === 'repeated' ? `GROUP BY ${node}.n` : ''
  return {
    clauses: `${renderFromWhere(source)} ${groupBy} ${orderBy}`,
    sortKey,
    selectPath: (path) => (groupBy ? `min(${path})` : path),
  }
}

// Text is truncated because cursors contain it. A key is never NULL, which compares with nothing.
function buildSortKeySql(sql: SqlBuilder, column: Column, source: NodeColumns): string {
  const value = buildColumnSql(sql, column, source)
  if (column === 'timestamp') return value
  return column.kind === 'string'
    ? `lower(substr(ifnull(${value}, ''), 1, 100))`
    : `ifnull(${value}, -1e308)`
}

/** Returns the elements of `EncodedNodeRow` up to `attributes`, as input for SQLite's `format`. */
function listRowElements(
  sql: SqlBuilder,
  plan: QueryPlan,
  node: string,
  linkPageIndex?: string,
): [specifier: string, value?: string][] {
  const includes = plan.includes
    .map((include) => buildIncludeSql(sql, include, node, linkPageIndex))
    .join(" || ',' || ")
  return [
    ['%d', `${node}.n`],
    ['%d', `${node}.version`],
    ['"%s"', `${node}.id`],
    ['%s', `json_quote(${node}.key)`],
    ['%d', `${node}.timestamp`],
    ['%s', buildFieldsSql(plan, node)],
    includes ? ['[%s]', includes] : ['[]'],
    plan.type.attributes && !plan.select ? ['%s', buildAttributesSql(plan, node)] : ['[]'],
  ]
}

function buildFieldsSql({ select }: QueryPlan, node: string): string {
  if (!select || select.length > MAX_PROJECTED_FIELDS) return `${node}.fields`
  return `json_object(${select.map(({ name }) => `'${name}', ${node}.fields -> '$.${name}'`)})`
}

const buildAttributesSql = ({ type }: QueryPlan, node: string): string => `(
  SELECT json_group_array(json_object('name', d.name, 'isRestricted', d.team IS NOT NULL,
    'value', ${node}.fields -> ('$."@' || d.name || '"')))
  FROM attributes d
  WHERE d.type = '${type.name}' AND (d.team IS NULL OR ${buildIsTeamMemberSql('d.team')}))`

/** The JSON array of the nodes that `link` leads to from the node with the alias `parent`. */
function buildIncludeSql(
  sql: SqlBuilder,
  { link, plan, take }: Include,
  parent: string,
  linkPageIndex?: string,
): string {
  const offset = linkPageIndex ? ` OFFSET ${take} * ${linkPageIndex}` : ''
  const limit = link.many ? `${take + 1}${offset}` : 1
  return `(SELECT '[' || ifnull(group_concat(data), '') || ']'
    FROM (${buildSelectSql(sql, plan, { parent })} LIMIT ${limit}))`
}
