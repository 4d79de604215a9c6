import type { QueryPlan } from '../../schema/query-plan.ts'
import { buildCanViewSql, VISIBLE_ACL_IDS_SQL } from '../access/predicate.ts'
import {
  buildNodeVersionSql,
  compileFilters,
  type Join,
  joinLink,
  renderFromWhere,
} from './link-joins.ts'
import type { SqlBuilder } from './sql-builder.ts'

/** The FROM and WHERE of a plan: its visible nodes, before any order or limit. */
export interface QuerySource extends Join {
  /** An expression for `rowId,version,` of each intermediate node of a walk. */
  path: string
  /** The same for the linked nodes that satisfy the plan's own filters. They follow `path`. */
  linkedPaths: string[]
  /** At most one row, one row per node, or one row per path to a node. */
  cardinality: 'single' | 'distinct' | 'repeated'
}

export interface SourceOptions {
  /** The alias of the node that the plan is included in. */
  parent?: string
  /** Scans a type by time and checks each node, instead of reading the nodes of the user's ACLs. */
  scanByTime?: boolean
}

/** Every node of a plan, including each hop, is compiled here and so gets the access check. */
export function compileSource(
  sql: SqlBuilder,
  plan: QueryPlan,
  options: SourceOptions = {},
): QuerySource {
  const node = sql.createAlias('a')
  const source = compileStart(sql, plan, node, options)
  const canView =
    plan.start.kind === 'type' && !options.scanByTime
      ? `${node}.list IN (${VISIBLE_ACL_IDS_SQL})`
      : buildCanViewSql(node)
  const { conditions, linkedPaths } = compileFilters(sql, plan.filters, source)
  const where = [...source.where, `${node}.type = '${plan.type.name}'`, canView, ...conditions]
  return { ...source, where, linkedPaths }
}

/** An expression for `rowId,version,` of each node in `listPathTypes`. */
export const buildFullPathSql = ({ path, linkedPaths }: QuerySource): string =>
  [path, ...linkedPaths].join(' || ')

function compileStart(
  sql: SqlBuilder,
  { start }: QueryPlan,
  node: string,
  { parent = '', scanByTime }: SourceOptions,
): QuerySource {
  const timestamp = `${node}.timestamp`
  const defaults: QuerySource = {
    node,
    timestamp,
    from: `nodes ${node}`,
    where: [],
    indexOrder: { sortKey: timestamp, descending: true },
    path: "''",
    linkedPaths: [],
    cardinality: 'distinct',
  }
  switch (start.kind) {
    case 'id': {
      const where = [`${node}.id = ${sql.addParameter(start.id)}`]
      return { ...defaults, where, cardinality: 'single' }
    }
    case 'type': {
      const index = scanByTime ? 'nodes_by_time' : 'nodes_by_list'
      return { ...defaults, from: `nodes ${node} INDEXED BY ${index}` }
    }
    case 'rowIds': {
      const list = sql.createAlias('j')
      return {
        ...defaults,
        from: `${sql.addTable([...start.rowIds])} ${list} CROSS JOIN nodes ${node}`,
        where: [`${node}.n = ${list}.value`],
        indexOrder: { sortKey: `${list}.key`, descending: false, tieBreaker: '' },
      }
    }
    case 'parent':
      return { ...defaults, ...joinLink(sql, parent, start.link, node) }
    case 'walk': {
      const origin = deduplicatePaths(sql, compileSource(sql, start.from))
      const join = joinLink(sql, origin.node, start.link, node)
      return {
        ...defaults,
        // The link index sorts the nodes only if they all have the same origin.
        ...(origin.cardinality === 'single' ? join : { cardinality: 'repeated' }),
        from: `${origin.from} CROSS JOIN ${join.from}`,
        where: [...origin.where, ...join.where],
        path: `${buildFullPathSql(origin)} || ${buildNodeVersionSql(origin.node)}`,
      }
    }
  }
}

/** Keeps one path to each node, so that the cost of a walk grows with nodes and not with paths. */
function deduplicatePaths(sql: SqlBuilder, source: QuerySource): QuerySource {
  if (source.cardinality !== 'repeated') return source
  const { node } = source
  const alias = sql.createAlias('w')
  const from = `(SELECT ${node}.n, ${node}.id, ${node}.version, 
      min(${buildFullPathSql(source)}) AS path
    ${renderFromWhere(source)} GROUP BY ${node}.n) ${alias}`
  return {
    ...source,
    node: alias,
    from,
    where: [],
    path: `${alias}.path`,
    linkedPaths: [],
    cardinality: 'distinct',
  }
}
