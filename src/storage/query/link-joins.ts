import type { Filter } from '../../schema/query-plan.ts'
import type { Link } from '../../schema/schema.ts'
import { buildCanViewSql } from '../access/predicate.ts'
import { buildColumnFilterSql, type NodeColumns } from './filters.ts'
import type { SqlBuilder } from './sql-builder.ts'

// Every join is a CROSS JOIN, which SQLite does not reorder: a query reads outward from its start.

export interface FromWhere {
  from: string
  where: string[]
}

/** Tables and conditions that lead to the node with the alias `node`. */
export interface Join extends FromWhere, NodeColumns {
  /** The order of the index. `tieBreaker` replaces the id, and is '' if `sortKey` is unique. */
  indexOrder: { sortKey: string; descending: boolean; tieBreaker?: string }
}

/** The rows of `links` that lead from one node, without their targets. */
interface EdgeJoin extends FromWhere {
  edge: string
  /** The expression that identifies each target, and the column of `nodes` that it equals. */
  targetKey: string
  targetColumn: 'n' | 'id'
}

export const renderFromWhere = ({ from, where }: FromWhere): string =>
  `FROM ${from}${where.length ? ` WHERE ${where.join(' AND ')}` : ''}`

/** An expression for `rowId,version,` of the node with the alias `node`. */
export const buildNodeVersionSql = (node: string): string =>
  `format('%d,%d,', ${node}.n, ${node}.version)`

/** A link row has an owner row id and a target id. */
export function joinEdges(sql: SqlBuilder, origin: string, link: Link): EdgeJoin {
  const edge = sql.createAlias('l')
  const isFromOrigin = link.reverse ? `${edge}.target = ${origin}.id` : `${edge}.node = ${origin}.n`
  return {
    edge,
    from: `links ${edge}`,
    where: [isFromOrigin, `${edge}.name = '${link.storedAs}'`],
    targetKey: link.reverse ? `${edge}.node` : `${edge}.target`,
    targetColumn: link.reverse ? 'n' : 'id',
  }
}

/** Joins `node` to `origin` through `link`. The caller adds the access check. */
export function joinLink(sql: SqlBuilder, origin: string, link: Link, node: string): Join {
  const { edge, targetKey, targetColumn, ...edges } = joinEdges(sql, origin, link)
  const from = `${edges.from} CROSS JOIN nodes ${node}`
  const where = [...edges.where, `${node}.${targetColumn} = ${targetKey}`]
  if (link.reverse) {
    // The link row has a copy of its owner's timestamp, so the link index is in time order.
    const timestamp = `${edge}.timestamp`
    const indexOrder = { sortKey: timestamp, descending: true, tieBreaker: targetKey }
    return { node, timestamp, from, where, indexOrder }
  }
  const indexOrder = { sortKey: `${edge}.position`, descending: false, tieBreaker: '' }
  return { node, timestamp: `${node}.timestamp`, from, where, indexOrder }
}

/** True if the user can view `node`, and it has the type that `link` now leads to. */
export const buildIsVisibleTargetSql = (node: string, link: Link): string =>
  `${node}.type = '${link.target.name}' AND ${buildCanViewSql(node)}`

/** Joins the nodes that `link` leads to from `origin` and that the user can view. */
export function joinVisibleTargets(sql: SqlBuilder, origin: string, link: Link): Join {
  const join = joinLink(sql, origin, link, sql.createAlias('a'))
  return { ...join, where: [...join.where, buildIsVisibleTargetSql(join.node, link)] }
}

interface CompiledFilters {
  conditions: string[]
  /**
   * Expressions for `rowId,version,` of the linked nodes that satisfy the filters, in the order of
   * `listFilterTypes`. A match reveals something about those nodes, so they are provenance.
   */
  linkedPaths: string[]
}

export function compileFilters(
  sql: SqlBuilder,
  filters: Filter[],
  source: NodeColumns,
): CompiledFilters {
  const linkedPaths: string[] = []
  const conditions = filters.map((filter) => {
    if ('column' in filter) return buildColumnFilterSql(sql, filter, source)
    const join = joinVisibleTargets(sql, source.node, filter.link)
    if ('to' in filter) {
      const hasId = `${join.node}.id = ${sql.addParameter(filter.to)}`
      return `EXISTS (SELECT 1 ${renderFromWhere(join)} AND ${hasId})`
    }
    const nested = compileFilters(sql, filter.filters, join)
    const targets = renderFromWhere({ ...join, where: [...join.where, ...nested.conditions] })
    if (filter.isNegated) return `NOT EXISTS (SELECT 1 ${targets})`
    const path = [buildNodeVersionSql(join.node), ...nested.linkedPaths].join(' || ')
    linkedPaths.push(`(SELECT ${path} ${targets} LIMIT 1)`)
    return `EXISTS (SELECT 1 ${targets})`
  })
  return { conditions, linkedPaths }
}
