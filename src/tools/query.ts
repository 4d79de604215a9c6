import { DefinitionError } from '../common/validation.ts'
import type {
  Group,
  GroupingDefinition,
  GroupOptions,
  Measures,
  MeasureValues,
  Summary,
} from '../schema/aggregate-types.ts'
import { resolvePath } from '../schema/property-path.ts'
import {
  addHop,
  addLinkFilter,
  listHops,
  listLinkTargets,
  parseFilters,
  parseIncludes,
  parseOrder,
  parseSelection,
  type QueryPlan,
  validateTake,
} from '../schema/query-plan.ts'
import { getLink } from '../schema/schema.ts'
import type {
  FieldName,
  GraphTypes,
  Included,
  Includes,
  LinkName,
  Node,
  OrderName,
  PathName,
  Selected,
  Taken,
  Target,
  Where,
} from '../schema/types.ts'
import { loadVisibleItems } from '../storage/query/items.ts'
import { compileSelection } from '../storage/query/selection.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { aggregateNodes, groupNodes } from './query-aggregates.ts'
import { listMatches, loadMatches } from './query-iteration.ts'

/** Rejects keys that are not links, which type inference would otherwise accept. */
export type OnlyLinks<G extends GraphTypes, T extends keyof G, I> = I & {
  [Name in Exclude<keyof I, LinkName<G, T>>]: `'${Name & string}' is not a link of ${T & string}`
}

/**
 * An immutable query that runs with the calling user's permissions. Nothing executes until `take`,
 * `first`, `count`, `aggregate`, `groupBy` or iteration. Queries that are started together share
 * one round trip.
 *
 * @example
 * ```ts
 * import { defineGraph } from 'consult-worker'
 *
 * defineGraph({}).reader('Note', {
 *   read: async (note, scope) => {
 *     const newer = scope.all('Note').where({ timestamp: { gt: note.timestamp } })
 *     const [count, newest] = await Promise.all([newer.count(), newer.first()])
 *     return { count, newest: newest?.title }
 *   },
 * })
 * ```
 */
export class Query<G extends GraphTypes, T extends keyof G, Result = Node<G, T>> {
  readonly #graph: UserGraph
  readonly #plan: QueryPlan

  constructor(graph: UserGraph, plan: QueryPlan) {
    this.#graph = graph
    this.#plan = plan
  }

  /**
   * Follows a link or a `reverse` link. A walk never passes through a hidden node.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({
   *   Task: { title: 'name', fields: { name: z.string() }, links: { notes: ['Note'] } },
   * }).reader('Task', {
   *   read: async (task, scope) => ({ noteCount: await scope.from(task).walk('notes').count() }),
   * })
   * ```
   */
  walk<L extends LinkName<G, T>>(link: L): Query<G, Target<G, T, L>> {
    return new Query(this.#graph, addHop(this.#plan, getLink(this.#plan.type, link)))
  }

  /**
   * Keeps the nodes that match all `conditions`, whose keys can be paths such as
   * `'customer.name'`. Restricted fields cannot be used.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async ({ title }, scope) => ({
   *     mentions: await scope.all('Note').where({ text: { contains: title } }).count(),
   *   }),
   * })
   * ```
   */
  where(conditions: Where<G, T>): Query<G, T, Result> {
    return this.#extendPlan({
      filters: [...this.#plan.filters, ...parseFilters(this.#plan.type, conditions)],
    })
  }

  /**
   * Keeps the nodes whose `link`, or path of links, leads to `node`.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({
   *   Task: { title: 'name', fields: { name: z.string() }, links: { notes: ['Note'] } },
   * }).reader('Note', {
   *   read: async (note, scope) => ({
   *     taskCount: await scope.all('Task').linkedTo('notes', note).count(),
   *   }),
   * })
   * ```
   */
  linkedTo(link: PathName<G, T, { isLink: true }>, node: { id: string }): Query<G, T, Result> {
    const { links, column } = resolvePath(this.#plan.type, link)
    if (column) throw new DefinitionError(`'${link}' is not a link of ${this.#plan.type.name}.`)
    return this.#extendPlan(addLinkFilter(this.#plan, links, node.id))
  }

  /**
   * Sorts by a field or the timestamp, descending if `name` starts with `-`. By default, a node's
   * own links keep their stored order, and all other results are newest first.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => {
   *     const file = await scope.all('FileEntry').orderBy('-pages').first()
   *     return { maxPageCount: file?.pages }
   *   },
   * })
   * ```
   */
  orderBy(name: OrderName<G, T> | `-${OrderName<G, T>}`): Query<G, T, Result> {
    return this.#extendPlan({ order: parseOrder(this.#plan.type, name) })
  }

  /**
   * Loads only the fields in `names` and the title. Call it before `include`.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => {
   *     const pages = await scope.all('WebPage').select('url').take(5)
   *     return { urls: pages.map((page) => page.url) }
   *   },
   * })
   * ```
   */
  select<Name extends FieldName<G, T>>(...names: Name[]): Query<G, T, Selected<G, T, Name>> {
    return this.#extendPlan({ select: parseSelection(this.#plan.type, names) })
  }

  /**
   * Loads `links` with each node, in the same statement. A list link requires `take`.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({
   *   Task: { title: 'name', fields: { name: z.string() }, links: { notes: ['Note'] } },
   * }).reader('Task', {
   *   read: async (_task, scope) => {
   *     const newest = await scope.all('Task').include({ notes: { take: 3 } }).first()
   *     return { notes: newest?.notes.map((note) => note.title) }
   *   },
   * })
   * ```
   */
  include<const I extends Includes<G, T>>(
    links: OnlyLinks<G, T, I>,
  ): Query<G, T, Result & Included<G, T, I>> {
    return this.#extendPlan({
      includes: [...this.#plan.includes, ...parseIncludes(this.#plan.type, links)],
    })
  }

  /**
   * Returns at most `count` nodes. If the user can view more, the model gets a notice.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => {
   *     const notes = await scope.all('Note').take(10)
   *     return { titles: notes.map((note) => note.title), hasMore: notes.more }
   *   },
   * })
   * ```
   */
  take(count: number): Promise<Taken<Result>> {
    return this.#loadNodes(validateTake(count), this.#plan.type.name)
  }

  /**
   * Returns the first node, or `undefined` if no visible node matches.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => ({ newest: (await scope.all('Note').first())?.title }),
   * })
   * ```
   */
  async first(): Promise<Result | undefined> {
    const [node] = await this.#loadNodes(1)
    return node
  }

  /**
   * Returns the number of visible nodes that match.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => ({ noteCount: await scope.all('Note').count() }),
   * })
   * ```
   */
  async count(): Promise<number> {
    return (await this.aggregate({})).count
  }

  /**
   * Returns the count and the `measures` of all visible nodes that match, computed in SQL.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: (_note, scope) => scope.all('FileEntry').aggregate({ pageCount: { sum: 'pages' } }),
   * })
   * ```
   */
  aggregate<const M extends Measures<G, T>>(measures: M): Promise<Summary<MeasureValues<G, T, M>>> {
    const pendingSummary = aggregateNodes(this.#graph, this.#plan, measures)
    return this.#recordLinkTargets(pendingSummary as Promise<Summary<MeasureValues<G, T, M>>>)
  }

  /**
   * Returns the count and the measures for each value, linked node or period of `grouping`.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * const measures = { pageCount: { sum: 'pages' } } as const
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => ({
   *     months: await scope.all('FileEntry').groupBy({ month: 'timestamp' }, { measures }),
   *   }),
   * })
   * ```
   */
  groupBy<const M extends Measures<G, T> = Record<never, never>>(
    grouping: GroupingDefinition<G, T>,
    options: GroupOptions<M> = {},
  ): Promise<Taken<Group<MeasureValues<G, T, M>>>> {
    const pendingGroups = groupNodes(this.#graph, this.#plan, grouping, options)
    return this.#recordLinkTargets(pendingGroups as Promise<Taken<Group<MeasureValues<G, T, M>>>>)
  }

  /**
   * Yields every visible node that matches, in order. The call fails if there are over 100,000.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async (_note, scope) => {
   *     const hosts = new Set<string>()
   *     for await (const { url } of scope.all('WebPage').select('url'))
   *       hosts.add(new URL(url).host)
   *     return { hosts: [...hosts] }
   *   },
   * })
   * ```
   */
  async *[Symbol.asyncIterator](): AsyncGenerator<Result> {
    const matches = await this.#recordLinkTargets(listMatches(this.#graph, this.#plan))
    yield* loadMatches(this.#graph, this.#plan, matches) as AsyncGenerator<Result>
  }

  #loadNodes(count: number, listName?: string): Promise<Taken<Result>> {
    const selection = compileSelection(this.#graph.schema, this.#plan, count)
    return this.#recordLinkTargets(
      this.#graph.loadNodes(selection, listName) as Promise<Taken<Result>>,
    )
  }

  /**
   * The result depends on each `linkedTo` node, so those nodes are provenance. They load in the
   * same round trip as `pendingResult`.
   */
  async #recordLinkTargets<Value>(pendingResult: Promise<Value>): Promise<Value> {
    const filters = [...listHops(this.#plan), this.#plan].flatMap((hop) => hop.filters)
    const ids = listLinkTargets(filters)
    const [result, targets] = await Promise.all([
      pendingResult,
      ids.length ? loadVisibleItems(this.#graph, ids) : [],
    ])
    for (const target of targets) target.reveal()
    return result
  }

  #extendPlan<Next>(changes: Partial<QueryPlan>): Query<G, T, Next> {
    return new Query(this.#graph, { ...this.#plan, ...changes })
  }
}
