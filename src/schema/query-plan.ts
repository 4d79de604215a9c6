import { z } from 'zod'
import { LIMITS } from '../common/limits.ts'
import { dateSchema, instantSchema, parseTimeRange } from '../common/time.ts'
import { DefinitionError, getOrThrow, parseOptions } from '../common/validation.ts'
import { jsonObjectSchema, type Scalar } from '../wire/primitives.ts'
import {
  type Column,
  listInnerLinks,
  type PropertyPath,
  resolveUnrestrictedPath,
} from './property-path.ts'
import {
  type Field,
  getField,
  getLink,
  getUnrestrictedField,
  type Link,
  type NodeType,
} from './schema.ts'

const OPERATORS = ['eq', 'eqIgnoreCase', 'ne', 'in', 'gt', 'gte', 'lt', 'lte', 'contains'] as const
export type Operator = (typeof OPERATORS)[number]

/** A value that is bound when a precompiled statement runs. */
export interface NamedParameter {
  name: string
}

export type Start =
  | { kind: 'id'; id: string | NamedParameter }
  | { kind: 'type' }
  | { kind: 'rowIds'; rowIds: readonly number[] }
  /** Starts at the node that includes this plan. */
  | { kind: 'parent'; link: Link }
  | { kind: 'walk'; from: QueryPlan; link: Link }

export type Filter =
  | { column: Column; operator: Operator; value: Scalar | Scalar[] | null }
  | { link: Link; to: string }
  | LinkedFilter

/** Keeps the nodes with a visible `link` target that passes all `filters`, or those without. */
interface LinkedFilter {
  link: Link
  filters: Filter[]
  isNegated?: boolean
}

/** The end of a keyset page: the last row's sort value and id. */
export type KeysetPosition = [value: string | number, id: string]

/** A query that is independent of the user. The SQL compiler adds access checks to every hop. */
export interface QueryPlan {
  type: NodeType
  start: Start
  filters: Filter[]
  order?: { column: Column; descending: boolean }
  after?: KeysetPosition
  /** If absent, all fields and attributes are loaded. */
  select?: Field[]
  includes: Include[]
}

export interface Include {
  link: Link
  plan: QueryPlan
  take: number
}

export const createPlan = (type: NodeType, start: Start): QueryPlan => ({
  type,
  start,
  filters: [],
  includes: [],
})

export const listHops = ({ start }: QueryPlan): QueryPlan[] =>
  start.kind === 'walk' ? [...listHops(start.from), start.from] : []

export function addHop(from: QueryPlan, link: Link): QueryPlan {
  if (listHops(from).length >= LIMITS.hops)
    throw new DefinitionError(`A walk has at most ${LIMITS.hops} hops.`)
  return createPlan(link.target, { kind: 'walk', from, link })
}

const isLinkedFilter = (filter: Filter): filter is LinkedFilter =>
  'filters' in filter && !filter.isNegated

/** Returns the types of the linked nodes that satisfy `filters`, depth first. */
const listFilterTypes = (filters: Filter[]): NodeType[] =>
  filters
    .filter(isLinkedFilter)
    .flatMap(({ link, filters: nested }) => [link.target, ...listFilterTypes(nested)])

/** Returns the types of the nodes that make a node match: its hops, and those that filters read. */
export function listPathTypes({ start, filters }: QueryPlan): NodeType[] {
  const hopTypes = start.kind === 'walk' ? [...listPathTypes(start.from), start.from.type] : []
  return [...hopTypes, ...listFilterTypes(filters)]
}

/** Returns the ids that `filters` compare links with. */
export const listLinkTargets = (filters: Filter[]): string[] =>
  filters.flatMap((filter) => {
    if ('to' in filter) return filter.to
    return 'filters' in filter ? listLinkTargets(filter.filters) : []
  })

/** Applies `filters` to the node that `links` lead to. */
export const nestFilters = (links: Link[], filters: Filter[]): Filter[] =>
  links.reduceRight<Filter[]>((nested, link) => [{ link, filters: nested }], filters)

/** Combines the filters through each link, so that one linked node must pass them all. */
export function mergeFilters(filters: Filter[]): Filter[] {
  const linkedFilters = Map.groupBy(filters.filter(isLinkedFilter), ({ link }) => link)
  return [
    ...filters.filter((filter) => !isLinkedFilter(filter)),
    ...[...linkedFilters].map(([link, group]) => ({
      link,
      filters: mergeFilters(group.flatMap((filter) => filter.filters)),
    })),
  ]
}

/**
 * Keeps the nodes from which `links` lead to `id`. A scan of a whole type becomes a reverse walk
 * from that node, which reads far fewer rows.
 */
export function addLinkFilter(plan: QueryPlan, links: Link[], id: string): QueryPlan {
  const innerLinks = links.slice(0, -1)
  const lastLink = links.at(-1) as Link
  // A filter through a list link must stay a filter, for `mergeFilters` to combine it with others.
  if (plan.start.kind !== 'type' || innerLinks.some((link) => link.many)) {
    const added = nestFilters(innerLinks, [{ link: lastLink, to: id }])
    return { ...plan, filters: [...plan.filters, ...added] }
  }
  const { start } = links.reduceRight(
    (from, link, index) => {
      const target = links[index - 1]?.target ?? plan.type
      return addHop(from, { ...link, target, reverse: !link.reverse, many: true })
    },
    createPlan(lastLink.target, { kind: 'id', id }),
  )
  return { ...plan, start, order: plan.order ?? { column: 'timestamp', descending: true } }
}

const getColumn = (type: NodeType, name: string): Column =>
  name === 'timestamp' ? name : getUnrestrictedField(type, name)

export function parseOrder(type: NodeType, name: string): QueryPlan['order'] {
  return { column: getColumn(type, name.replace(/^-/, '')), descending: name.startsWith('-') }
}

export function parseSelection(type: NodeType, names: readonly string[]): Field[] {
  return [...new Set([type.title, ...names.map((name) => getField(type, name))])]
}

export function validateTake(take: number): number {
  if (Number.isInteger(take) && take >= 1 && take <= LIMITS.take) return take
  throw new DefinitionError(`'take' must be an integer from 1 to ${LIMITS.take}.`)
}

const OPERATORS_BY_NAME = new Map(OPERATORS.map((operator) => [operator, operator]))

export function parseFilters(type: NodeType, where: object): Filter[] {
  const filters = Object.entries(where).flatMap(([name, condition]: [string, unknown]) => {
    const path = resolveUnrestrictedPath(type, name)
    const isComparison =
      typeof condition === 'object' && condition !== null && !(condition instanceof Date)
    return Object.entries(isComparison ? condition : { eq: condition }).flatMap(
      ([key, value]: [string, unknown]) => {
        const operator = getOrThrow(OPERATORS_BY_NAME, key, 'a comparison')
        if (value === undefined) return []
        return nestFilters(listInnerLinks(path), parseComparison(path, operator, value))
      },
    )
  })
  return mergeFilters(filters)
}

function parseComparison(path: PropertyPath, operator: Operator, value: unknown): Filter[] {
  const { name, links, column } = path
  if (column === 'timestamp') return parseTimeFilters(operator, value)
  if (column) {
    // SQLite converts any other value to NULL, which equals the value of a node without a time.
    const isTime = (element: unknown): boolean =>
      element === null || dateSchema.validate(String(element).slice(0, 'YYYY-MM-DD'.length))
    if (column.kind === 'datetime' && operator !== 'contains' && ![value].flat().every(isTime))
      throw new DefinitionError(`'${name}' must be compared with an ISO date or time.`)
    return [{ column, operator, value: value as Scalar | Scalar[] | null }]
  }
  if (value === null && (operator === 'eq' || operator === 'ne'))
    return [{ link: links.at(-1) as Link, filters: [], isNegated: operator === 'eq' }]
  throw new DefinitionError(
    `The link '${name}' can be compared only with null. Use linkedTo(), or a path to a field.`,
  )
}

function parseTimeFilters(operator: Operator, time: unknown): Filter[] {
  if (!(time instanceof Date) && !instantSchema.validate(time)) {
    throw new DefinitionError(
      "'timestamp' must be compared with a Date, an ISO date, or an ISO time with its zone.",
    )
  }
  if (operator === 'eq') return [...parseTimeFilters('gte', time), ...parseTimeFilters('lte', time)]
  if (!/^[gl]t/.test(operator))
    throw new DefinitionError("'timestamp' supports only eq, gt, gte, lt and lte.")
  const [first, last] = parseTimeRange(time)
  const value = operator === 'gt' || operator === 'lte' ? last : first
  return [{ column: 'timestamp', operator, value }]
}

const includeOptionsSchema = z.strictObject({
  take: z.number().optional(),
  select: z.array(z.string()).optional(),
  where: jsonObjectSchema.optional(),
  orderBy: z.string().optional(),
  include: jsonObjectSchema.optional(),
})

export function parseIncludes(type: NodeType, include: object = {}): Include[] {
  return Object.entries(include).map(([name, input]: [string, unknown]) => {
    const link = getLink(type, name)
    const options = parseOptions(includeOptionsSchema, input === true ? {} : input)
    const { take, select, where = {}, orderBy } = options
    if (link.many && take === undefined)
      throw new DefinitionError(`'${name}' is a list, and requires a limit such as { take: 20 }.`)
    const plan: QueryPlan = {
      ...createPlan(link.target, { kind: 'parent', link }),
      filters: parseFilters(link.target, where),
      order: orderBy === undefined ? undefined : parseOrder(link.target, orderBy),
      select: select && parseSelection(link.target, select),
      includes: parseIncludes(link.target, options.include),
    }
    return { link, plan, take: link.many ? validateTake(take ?? 0) : 1 }
  })
}
