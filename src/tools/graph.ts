import type { z } from 'zod'
import type {
  FieldName,
  GraphTypes,
  Included,
  Includes,
  LinkName,
  Node,
  TypeName,
  UnrestrictedFieldName,
  Where,
} from '../schema/types.ts'
import type {
  ReaderDefinition,
  ToolDefinition,
  WorkspaceDefinition,
  WorkspaceOptions,
} from './definitions.ts'
import type { ListOptions, SummarizeOptions } from './kinds/collection-options.ts'
import type { CreateDefinition } from './kinds/create-options.ts'
import type { ToolOptions } from './kinds/options.ts'
import type { LongText } from './pagination/long-text.ts'
import type { OnlyLinks } from './query.ts'
import type { HandlerResult } from './result.ts'
import type { Handler, Scope } from './scope.ts'
import type { WriteScope } from './write-scope.ts'

type FileText<T> = T extends 'FileEntry' ? { readonly text: LongText } : unknown

/**
 * The functions that define readers and tools for one schema. They can be destructured.
 *
 * @example
 * ```ts
 * import { defineGraph } from 'consult-worker'
 *
 * export const { reader, list, search, tool, workspace } = defineGraph({})
 * ```
 */
export interface Graph<G extends GraphTypes> {
  /**
   * Defines the result for a node of `type`. `read` is called after the gate has passed, with the
   * links in `include` loaded.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * const note = defineGraph({}).reader('Note', {
   *   read: ({ title, text }, scope) => ({ title, text: scope.cite(text) }),
   * })
   * ```
   */
  reader<T extends TypeName<G>, const I extends Includes<G, T> = Record<never, never>>(
    type: T,
    options: {
      include?: OnlyLinks<G, T, I>
      read: Handler<Node<G, T> & Included<G, T, I> & FileText<T>, G>
    },
  ): ReaderDefinition<T>

  /**
   * Defines a tool that returns all of a small reference set, sorted by title.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * const graph = defineGraph({
   *   Product: { title: 'name', fields: { name: z.string(), active: z.boolean() } },
   * })
   * graph.lookup('Product', { description: 'All products on sale.', where: { active: true } })
   * ```
   */
  lookup<T extends TypeName<G>>(
    type: T,
    options: ToolOptions & { where?: Where<G, T>; show?: FieldName<G, T>[] },
  ): ToolDefinition

  /**
   * Defines a tool that reads any node of the reader's type that the user can view, even if it is
   * not attached.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * const { reader, get } = defineGraph({})
   * const note = reader('Note', { read: ({ title, text }) => ({ title, text }) })
   * get(note, { description: 'One note, in full.' })
   * ```
   */
  get(reader: ReaderDefinition, options: ToolOptions): ToolDefinition

  /**
   * Defines a tool that returns a filtered, paginated list, by default newest first.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).list('WebPage', {
   *   description: 'Saved web pages, newest first.',
   *   filters: { from: { atLeast: 'timestamp' } },
   *   show: ['url'],
   * })
   * ```
   */
  list<T extends TypeName<G>>(type: T, options: ListOptions<G, T>): ToolDefinition

  /**
   * Defines a tool that counts nodes and computes `measures`, in total and for each group of the
   * entry of `by` that the model selects.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).summarize('FileEntry', {
   *   description: 'Counts files by format or by language.',
   *   by: { format: 'contentType', language: 'language' },
   * })
   * ```
   */
  summarize<T extends TypeName<G>>(type: T, options: SummarizeOptions<G, T>): ToolDefinition

  /**
   * Defines a tool that writes the fields and links in `edit`, and returns the reader's result.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * const { reader, addOrUpdate } = defineGraph({})
   * const note = reader('Note', { read: ({ title, text }) => ({ title, text }) })
   * addOrUpdate(note, {
   *   description: 'Adds a note, or changes the one with the given id.',
   *   edit: ['title', 'text'],
   *   create: { by: ['everyone'], editors: ['creator'] },
   * })
   * ```
   */
  addOrUpdate<T extends TypeName<G>>(
    reader: ReaderDefinition<T>,
    options: ToolOptions & {
      /** 'attributes' selects the custom attributes that the user can view. */
      edit: (FieldName<G, T> | LinkName<G, T> | (keyof G[T]['extras'] & 'attributes'))[]
      /** Who can create a node, and the new node's grants. If omitted, the tool only updates. */
      create?: CreateDefinition<G>
    },
  ): ToolDefinition

  /**
   * Defines a tool, by default named `delete_TYPE`, that deletes a node which the user can edit.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).remove('Note', { description: 'Deletes a note.', unlessLinked: true })
   * ```
   */
  remove(
    type: TypeName<G>,
    options: ToolOptions & {
      /** Refuses while another node that the user can view links to the node. */
      unlessLinked?: boolean
    },
  ): ToolDefinition

  /**
   * Defines a tool that searches the titles, unrestricted fields and file text of `types`, by
   * default all types. Each group of `synonyms` lists words or phrases that mean the same.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).search({ types: ['FileEntry', 'Note'], synonyms: [['PTO', 'annual leave']] })
   * ```
   */
  search(
    options?: Partial<ToolOptions> & { types?: TypeName<G>[]; synonyms?: string[][] },
  ): ToolDefinition

  /**
   * Defines a custom tool. `run` receives the arguments after `input` has validated them.
   *
   * @example
   * ```ts
   * import { defineGraph, z } from 'consult-worker'
   *
   * defineGraph({}).tool({
   *   name: 'count_files',
   *   description: 'Counts the files in a language.',
   *   input: z.object({ language: z.string() }),
   *   run: async ({ language }, scope) => ({
   *     count: await scope.all('FileEntry').where({ language }).count(),
   *   }),
   * })
   * ```
   */
  tool<
    Input extends z.ZodObject = z.ZodObject<Record<never, never>>,
    Writes extends boolean = boolean,
  >(
    options: ToolOptions & {
      name: string
      input?: Input
      /** Must be true if a call has side effects. `scope` can then create, update and delete. */
      writes?: Writes
      /** The rules of `scope.create`, by type. By default a new node is private to its creator. */
      create?: { [T in TypeName<G>]?: CreateDefinition<G> }
      run: (
        input: z.output<Input>,
        scope: [Writes] extends [true] ? WriteScope<G> : Scope<G>,
      ) => HandlerResult | Promise<HandlerResult>
    },
  ): ToolDefinition

  /**
   * Registers readers and tools. Export the result as the default of `readers/index.ts`.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * const { reader, search, workspace } = defineGraph({})
   * const note = reader('Note', { read: ({ title, text }) => ({ title, text }) })
   * export default workspace({ readers: [note], tools: [search()] })
   * ```
   */
  workspace<T extends TypeName<G>>(
    options: WorkspaceOptions & { self?: { type: T; field?: UnrestrictedFieldName<G, T> } },
  ): WorkspaceDefinition
}
