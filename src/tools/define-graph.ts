import type { GraphDefinition } from '../schema/definition.ts'
import { compileSchema } from '../schema/schema.ts'
import type { InferGraphTypes } from '../schema/types.ts'
import type { ReaderDefinition, ToolDefinition, WorkspaceDefinition } from './definitions.ts'
import type { Graph } from './graph.ts'
import { createAddOrUpdateTool } from './kinds/add-or-update.ts'
import { createCustomTool } from './kinds/custom.ts'
import { createDeleteTool } from './kinds/delete.ts'
import { createGetTool } from './kinds/get.ts'
import { createListTool } from './kinds/list.ts'
import { createLookupTool } from './kinds/lookup.ts'
import { createSearchTool } from './kinds/search.ts'
import { createSummarizeTool } from './kinds/summarize.ts'

const captureStack = (): string => new Error().stack ?? ''

/**
 * Declares a workspace's node types. FileEntry, WebPage and Note are built in.
 *
 * @example
 * ```ts
 * import { defineGraph, z } from 'consult-worker'
 *
 * export const { reader, search, workspace } = defineGraph({
 *   Order: {
 *     title: 'number',
 *     fields: { number: z.string(), due: z.iso.date() },
 *     links: { documents: ['FileEntry'] },
 *   },
 * })
 * ```
 */
export function defineGraph<const Definition extends GraphDefinition>(
  definition: Definition,
): Graph<InferGraphTypes<Definition>> {
  const schema = compileSchema(definition)
  const schemaOrigin = captureStack()
  const definitions: WorkspaceDefinition['definitions'] = []
  const addDefinition = <Entry extends ReaderDefinition | ToolDefinition>(entry: Entry): Entry => {
    definitions.push(entry)
    return entry
  }
  const defineTool = (name: string, compile: ToolDefinition['compile']): ToolDefinition =>
    addDefinition({ kind: 'tool', name, origin: captureStack(), compile })
  return {
    reader: (type, options) =>
      addDefinition({
        kind: 'reader',
        name: `reader for ${type}`,
        origin: captureStack(),
        type,
        options,
      }),
    lookup: (type, options) =>
      defineTool(`lookup of ${type}`, () => createLookupTool(schema, type, options)),
    get: (reader, options) =>
      defineTool(`get of ${reader?.type}`, (getReader) =>
        createGetTool(getReader(reader), options),
      ),
    list: (type, options) =>
      defineTool(`list of ${type}`, () => createListTool(schema, type, options)),
    summarize: (type, options) =>
      defineTool(`summary of ${type}`, () => createSummarizeTool(schema, type, options)),
    addOrUpdate: (reader, options) =>
      defineTool(`add-or-update of ${reader?.type}`, (getReader) =>
        createAddOrUpdateTool(schema, getReader(reader), options),
      ),
    remove: (type, options) =>
      defineTool(`deletion of ${type}`, () => createDeleteTool(schema, type, options)),
    search: (options = {}) => defineTool('search', () => createSearchTool(schema, options)),
    tool: (options) => defineTool(`tool ${options?.name}`, () => createCustomTool(schema, options)),
    workspace: (options) => ({
      kind: 'workspace',
      origin: captureStack(),
      schema,
      schemaOrigin,
      options,
      definitions,
    }),
  }
}
