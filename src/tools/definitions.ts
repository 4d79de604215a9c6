import type { Schema } from '../schema/schema.ts'
import type { NodeInput } from '../wire/nodes.ts'
import type { AttributeDefinition } from '../wire/workspace.ts'
import type { Reader } from './reader.ts'
import type { SelfOptions } from './self.ts'
import type { Tool } from './tool.ts'

/** A declaration by a workspace's author. `compileWorkspace` validates and compiles it. */
export interface BaseDefinition {
  /** Its name in error messages, such as "reader for SupportCase". */
  name: string
  /** The stack trace of the declaration, from which `consult check` derives the file and line. */
  origin: string
}

/**
 * The return value of `reader`.
 *
 * @example
 * ```ts
 * import { defineGraph, type ReaderDefinition } from 'consult-worker'
 *
 * const note: ReaderDefinition<'Note'> = defineGraph({}).reader('Note', {
 *   read: ({ title, text }) => ({ title, text }),
 * })
 * ```
 */
export interface ReaderDefinition<T extends string = string> extends BaseDefinition {
  kind: 'reader'
  type: T
  options: unknown
}

/**
 * The return value of each function that defines a tool, such as `get`, `list` and `tool`.
 *
 * @example
 * ```ts
 * import { defineGraph, type ToolDefinition } from 'consult-worker'
 *
 * const { list, search } = defineGraph({})
 * const tools: ToolDefinition[] = [search(), list('Note', { description: 'All notes.' })]
 * ```
 */
export interface ToolDefinition extends BaseDefinition {
  kind: 'tool'
  compile(getReader: (definition: unknown) => Reader): Tool
}

export interface WorkspaceOptions {
  /** The start of the model's instructions in every conversation. */
  instructions?: string
  /** The user's own node: it has this `type`, and their name in `field`, or else as its key. */
  self?: SelfOptions
  readers: ReaderDefinition[]
  /** Tools in addition to `consult`, which is always registered. */
  tools?: ToolDefinition[]
}

/**
 * The return value of `workspace`, and the argument of `createConsult`.
 *
 * @example
 * ```ts
 * import { defineGraph, type WorkspaceDefinition } from 'consult-worker'
 *
 * const definition: WorkspaceDefinition = defineGraph({}).workspace({ readers: [] })
 * ```
 */
export interface WorkspaceDefinition {
  kind: 'workspace'
  origin: string
  schema: Schema
  schemaOrigin: string
  options: WorkspaceOptions
  /** Every declared reader and tool, including those that `options` does not register. */
  definitions: (ReaderDefinition | ToolDefinition)[]
}

/**
 * Sample data, which `npm start` loads once from `readers/demo.ts`. It is never deployed.
 *
 * @example
 * ```ts
 * import type { Demo } from 'consult-worker'
 *
 * const fields = { title: 'Opening hours', text: 'We open at nine.' }
 * export default {
 *   teams: { staff: ['user:ana'] },
 *   nodes: [{ type: 'Note', key: 'hours', viewers: ['team:staff'], fields }],
 *   conversation: { members: ['ana'], attach: [{ type: 'Note', key: 'hours' }] },
 * } satisfies Demo
 * ```
 */
export interface Demo {
  teams: Record<string, string[]>
  attributes?: AttributeDefinition[]
  nodes: NodeInput[]
  /**
   * The initial conversation. Its first member attaches the nodes in `attach`, and `npm start`
   * prints for each member a request that consults the first node.
   */
  conversation: { members: string[]; attach: { type: string; key: string }[] }
}
