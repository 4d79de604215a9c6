import type { GraphTypes, NodeHead, TypeName } from '../schema/types.ts'
import type { Scalar } from '../wire/primitives.ts'
import type { ScopeWriter } from './kinds/scope-writer.ts'
import type { NodeName } from './result.ts'
import { Scope } from './scope.ts'
import type { ToolContext } from './tool.ts'

/** A loaded node, or the id and type of one. */
interface NodeReference<T> {
  id: string
  type: T
}

type LinkValue<Link extends { target: string; many: boolean }> = Link['many'] extends true
  ? readonly (NodeReference<Link['target']> | string)[]
  : NodeReference<Link['target']> | string

/** Fields, links and `attributes`. `null` clears a value, and `undefined` leaves it unchanged. */
type NodeValues<G extends GraphTypes, T extends keyof G> = {
  [Name in keyof G[T]['fields']]?: G[T]['fields'][Name] | null
} & { [Name in keyof G[T]['links']]?: LinkValue<G[T]['links'][Name]> | null } & {
  attributes?: G[T]['extras'] extends { attributes: unknown }
    ? Record<string, Scalar | null | undefined>
    : never
}

type WritableTypeName<G extends GraphTypes> = Exclude<TypeName<G>, 'FileEntry'>

/**
 * The scope of a tool with `writes: true`. Each write runs as the calling user, needs the access
 * that `addOrUpdate` and `remove` need, and throws an error for the model if it is refused.
 *
 * @example
 * ```ts
 * import { defineGraph } from 'consult-worker'
 *
 * defineGraph({}).tool({
 *   name: 'start_note',
 *   description: 'Adds an empty note.',
 *   writes: true,
 *   run: async (_args, scope) => scope.create('Note', { title: 'Draft', text: '' }),
 * })
 * ```
 */
export class WriteScope<G extends GraphTypes> extends Scope<G> {
  readonly #writer: ScopeWriter

  constructor(context: ToolContext, writer: ScopeWriter) {
    super(context)
    this.#writer = writer
  }

  /**
   * Creates a node with a generated key, and the grants that the tool's `create` declares for
   * `type`. By default only its creator can view and edit it.
   *
   * @example
   * ```ts
   * import { defineGraph, nameOnly, z } from 'consult-worker'
   *
   * defineGraph({}).tool({
   *   name: 'post_announcement',
   *   description: 'Adds a note that all staff can read.',
   *   input: z.object({ title: z.string(), text: z.string() }),
   *   writes: true,
   *   create: { Note: { by: ['team:staff'], viewers: ['team:staff'], editors: ['creator'] } },
   *   run: async (values, scope) => nameOnly(await scope.create('Note', values)),
   * })
   * ```
   */
  create<T extends WritableTypeName<G>>(type: T, values: NodeValues<G, T>): Promise<NodeHead<T>> {
    return this.#writer.saveNode(type, undefined, values) as Promise<NodeHead<T>>
  }

  /**
   * Changes the given fields, links and attributes of `node`. It never changes grants.
   *
   * @example
   * ```ts
   * import { defineGraph, idArgument, z } from 'consult-worker'
   *
   * defineGraph({}).tool({
   *   name: 'clear_note',
   *   description: 'Removes the text of a note.',
   *   input: z.object({ id: idArgument('The id of the note.') }),
   *   writes: true,
   *   run: ({ id }, scope) => scope.update({ type: 'Note', id }, { text: '' }),
   * })
   * ```
   */
  update<T extends WritableTypeName<G>>(
    node: NodeReference<T>,
    values: NodeValues<G, NoInfer<T>>,
  ): Promise<NodeHead<T>> {
    // An undefined id is invalid here, and must not select creation.
    return this.#writer.saveNode(node.type, String(node.id), values) as Promise<NodeHead<T>>
  }

  /**
   * Deletes `node`. With `unlessLinked`, it fails while a visible node links to `node`.
   *
   * @example
   * ```ts
   * import { defineGraph } from 'consult-worker'
   *
   * defineGraph({}).tool({
   *   name: 'discard_draft',
   *   description: 'Deletes the newest draft.',
   *   writes: true,
   *   run: async (_args, scope) => {
   *     const draft = await scope.all('Note').where({ title: 'Draft' }).first()
   *     return { deleted: draft && (await scope.delete(draft)) }
   *   },
   * })
   * ```
   */
  delete(node: NodeReference<TypeName<G>>, { unlessLinked = false } = {}): Promise<NodeName> {
    return this.#writer.deleteNode(node.type, node.id, unlessLinked)
  }
}
