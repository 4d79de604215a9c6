import { z } from 'zod'
import { isId, nodeId } from '../common/ids.ts'
import type { Logger } from '../common/logger.ts'
import { FILE_PROPERTY } from '../schema/property-versions.ts'
import { createPlan, type Start } from '../schema/query-plan.ts'
import { getNodeType } from '../schema/schema.ts'
import type { GraphTypes, Node, NodeHead, TypeName } from '../schema/types.ts'
import { readFileDetails, readPage } from '../storage/files/file-text.ts'
import { LongText } from './pagination/long-text.ts'
import { Query } from './query.ts'
import { assertReferences } from './references.ts'
import type { HandlerResult } from './result.ts'
import { readAllRows, type SqlRows } from './tables.ts'
import type { ToolContext } from './tool.ts'

/** An author's function: a reader's `read`, or a custom tool's `run`. */
export type Handler<Input, G extends GraphTypes = GraphTypes> = (
  input: Input,
  scope: Scope<G>,
) => HandlerResult | Promise<HandlerResult>

export const handlerSchema = z.custom<Handler<object>>(
  (value) => typeof value === 'function',
  'must be a function',
)

export interface CiteOptions {
  /** The node that contains the text. In a reader, it defaults to the node being read. */
  of?: NodeHead
  page?: number
  endPage?: number
}

export type LoadSpec<G extends GraphTypes> = Record<
  string,
  { type: TypeName<G>; id: string | undefined; optional?: true }
>

export type LoadedNodes<G extends GraphTypes, Spec extends LoadSpec<G>> = {
  [Name in keyof Spec]:
    | Node<G, Spec[Name]['type']>
    | (Spec[Name] extends { optional: true } ? undefined : never)
}

/**
 * A reader's or tool's only access to data. It returns only what the calling user can view.
 *
 * @example
 * ```ts
 * import { defineGraph } from 'consult-worker'
 *
 * defineGraph({}).reader('Note', {
 *   read: ({ text }, scope) => ({ text: scope.cite(text), readBy: scope.user }),
 * })
 * ```
 */
export class Scope<G extends GraphTypes> {
  readonly #context: ToolContext
  readonly #currentNode?: NodeHead

  constructor(context: ToolContext, currentNode?: NodeHead) {
    this.#context = context
    this.#currentNode = currentNode
  }

  /** The name of the calling user. */
  get user(): string {
    return this.#context.graph.user
  }

  /** The conversation in which the call runs. */
  get conversation(): { id: string; members: string[] } {
    const { id, members } = this.#context.conversation
    return { id, members: [...members] }
  }

  /** A structured logger. */
  get log(): Logger {
    return this.#context.log
  }

  /**
   * Sets the text that the user sees for this call.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('WebPage', {
   *   read: ({ url, text }, scope) => {
   *     scope.label(`Reading ${url}`)
   *     return { text }
   *   },
   * })
   * ```
   */
  label(text: string): void {
    this.#context.label = text
  }

  /**
   * Marks `text` as citable. Each returned passage gets a snippet and a `[number]` marker.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', { read: ({ text }, scope) => ({ text: scope.cite(text) }) })
   * ```
   */
  cite(
    text: string | LongText | undefined,
    { of: node = this.#currentNode, page, endPage }: CiteOptions = {},
  ): LongText | undefined {
    if (text === undefined) return undefined
    const rowId = node && this.#context.graph.hydrator.rowIds.get(node.id)
    if (!rowId) throw new TypeError("cite() requires 'of': a node that this call has loaded.")
    const firstPage = page ?? 1
    const lastPage = endPage ?? firstPage
    if (![firstPage, lastPage].every(Number.isInteger) || firstPage < 1 || lastPage < firstPage)
      throw new TypeError("cite() requires integers with 1 <= 'page' <= 'endPage'.")
    const content = text instanceof LongText ? text.content : text
    return new LongText(content, { rowId, id: node.id, title: node.title }, page, endPage)
  }

  /**
   * Starts a query at `node`.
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
  from<T extends TypeName<G>>(node: { id: string; type: T }): Query<G, T> {
    return this.#createQuery(node.type, { kind: 'id', id: node.id })
  }

  /**
   * Starts a query at the node with this `type` and `key`.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).reader('Note', {
   *   read: async ({ text }, scope) => {
   *     const glossary = await scope.byKey('Note', 'glossary').first()
   *     return { text, glossary: glossary?.text }
   *   },
   * })
   * ```
   */
  byKey<T extends TypeName<G>>(type: T, key: string): Query<G, T> {
    return this.from({ type, id: nodeId(type, key) })
  }

  /**
   * Starts a query over every visible node of `type`.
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
  all<T extends TypeName<G>>(type: T): Query<G, T> {
    return this.#createQuery(type, { kind: 'type' })
  }

  /**
   * Returns the text of one page of `file`, for example to cite a linked file.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({
   *   Order: { title: 'name', fields: { name: z.string() }, links: { contract: 'FileEntry' } },
   * }).reader('Order', {
   *   include: { contract: true },
   *   read: async ({ contract }, scope) => ({
   *     terms: contract && scope.cite(await scope.pageOf(contract, 2), { of: contract, page: 2 }),
   *   }),
   * })
   * ```
   */
  async pageOf(file: NodeHead<'FileEntry'>, page: number): Promise<string> {
    const { graph } = this.#context
    const [passages] = await Promise.all([
      readPage(graph, file.id, page),
      // Loading the node records it as provenance.
      this.#createQuery(file.type, { kind: 'id', id: file.id }).first(),
    ])
    graph.hydrator.provenance.recordProperties(file.type, [FILE_PROPERTY])
    return passages.map(({ passage }) => passage.text).join('')
  }

  /**
   * Runs one SELECT on the tables of `file`, with a value in `parameters` for each `?`. If it
   * fails, the call fails with `invalid_sql` or `query_too_expensive`.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({
   *   Budget: { title: 'name', fields: { name: z.string() }, links: { sheet: 'FileEntry' } },
   * }).reader('Budget', {
   *   include: { sheet: true },
   *   read: async ({ name, sheet }, scope) => {
   *     const sql = 'SELECT sum(amount) FROM data WHERE budget = ?'
   *     const result = sheet && (await scope.sql(sheet, sql, [name]))
   *     return { name, spent: result?.rows[0]?.[0], notes: result?.notes }
   *   },
   * })
   * ```
   */
  async sql(
    file: NodeHead<'FileEntry'>,
    sql: string,
    parameters: SqlRows['rows'][number] = [],
  ): Promise<SqlRows> {
    const [details] = await Promise.all([
      readFileDetails(this.#context.graph, file.id),
      // Loading the node records it as provenance.
      this.#createQuery(file.type, { kind: 'id', id: file.id }).first(),
    ])
    return readAllRows(this.#context, details, sql, parameters)
  }

  /**
   * Loads the nodes that a tool's arguments reference, in one round trip. If any reference is
   * invalid, the call fails with one error that names every invalid argument.
   *
   * @example
   * ```ts
   * import { defineGraph, idArgument, z } from 'consult-worker'
   *
   * defineGraph({}).tool({
   *   name: 'measure_note',
   *   description: 'The length of a note.',
   *   input: z.object({ note: idArgument('The id of the note.') }),
   *   run: async (args, scope) => {
   *     const { note } = await scope.load({ note: { type: 'Note', id: args.note } })
   *     return { length: note.text.length }
   *   },
   * })
   * ```
   */
  async load<const Spec extends LoadSpec<G>>(spec: Spec): Promise<LoadedNodes<G, Spec>> {
    const requests = Object.entries(spec).filter(
      ([, { id, optional }]) => !optional || id !== undefined,
    )
    const references = requests.map(([argument, { type, id }]) => ({
      argument,
      type: getNodeType(this.#context.graph.schema, type),
      id,
    }))
    const pendingEntries = requests.map(async ([argument, { type, id }]) => [
      argument,
      isId(id) ? await this.from({ type, id }).first() : undefined,
    ])
    const [entries] = await Promise.all([
      Promise.all(pendingEntries),
      assertReferences(this.#context, references),
    ])
    return Object.fromEntries(entries)
  }

  #createQuery<T extends keyof G>(type: string, start: Start): Query<G, T> {
    const { graph } = this.#context
    return new Query(graph, createPlan(getNodeType(graph.schema, type), start))
  }
}
