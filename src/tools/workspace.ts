import { z } from 'zod'
import { DefinitionError, parseOptions } from '../common/validation.ts'
import type { Schema } from '../schema/schema.ts'
import { getFieldSlot } from '../search/index-layout.ts'
import type {
  BaseDefinition,
  ReaderDefinition,
  ToolDefinition,
  WorkspaceDefinition,
} from './definitions.ts'
import { createConsultTool } from './kinds/consult.ts'
import { compileReader, type Reader } from './reader.ts'
import { type SelfOptions, selfOptionsSchema, validateSelfOptions } from './self.ts'
import { describeTool, type Tool } from './tool.ts'

/** The compiled schema, readers and tools, which every transport shares. */
export interface Workspace {
  schema: Schema
  instructions?: string
  self?: SelfOptions
  readers: Map<string, Reader>
  tools: Map<string, Tool>
}

/** An error in the reader, tool or schema that `name` and `origin` identify. */
interface DefinitionIssue extends BaseDefinition {
  message: string
  /** The `origin` of the earlier definition that this one conflicts with. */
  conflictingOrigin?: string
}

const createDefinitionSchema = <Definition extends { kind: string }>(
  kind: Definition['kind'],
  factoryNames: string,
): z.ZodType<Definition> =>
  z.custom<Definition>(
    (value) => (value as Definition | undefined)?.kind === kind,
    `must be created by ${factoryNames}`,
  )

const TOOL_FACTORY_NAMES =
  'lookup(), get(), list(), summarize(), addOrUpdate(), remove(), search() or tool()'

const workspaceOptionsSchema = z.strictObject({
  instructions: z.string().optional(),
  self: selfOptionsSchema.optional(),
  readers: z.array(createDefinitionSchema<ReaderDefinition>('reader', 'reader()')),
  tools: z.array(createDefinitionSchema<ToolDefinition>('tool', TOOL_FACTORY_NAMES)).default([]),
})

// D1's limits for one statement.
const MAX_PARAMETER_COUNT = 100
const MAX_SQL_LENGTH = 100_000

/** Compiles every reader and tool. Errors are collected in `issues`, not thrown. */
export function compileWorkspace(definition: WorkspaceDefinition): {
  workspace: Workspace
  issues: DefinitionIssue[]
} {
  const { schema, schemaOrigin, origin, definitions } = definition
  const workspace: Workspace = { schema, readers: new Map(), tools: new Map() }
  const issues: DefinitionIssue[] = []
  const addIssue = (
    { name, origin }: BaseDefinition,
    message: string,
    conflictingOrigin?: string,
  ): void => void issues.push({ name, origin, message, conflictingOrigin })
  const tryCompile = <Result>(source: BaseDefinition, step: () => Result): Result | undefined => {
    try {
      return step()
    } catch (error) {
      addIssue(source, error instanceof Error ? error.message : String(error))
    }
  }
  const originsByKey = new Map([['tool consult', origin]])
  /** Returns true for the first definition with `key`, and adds an issue for each later one. */
  const claimKey = (key: string, source: BaseDefinition, conflictMessage: string): boolean => {
    const conflictingOrigin = originsByKey.get(key)
    if (conflictingOrigin === undefined) originsByKey.set(key, source.origin)
    else addIssue(source, conflictMessage, conflictingOrigin)
    return conflictingOrigin === undefined
  }

  for (const message of [...schema.issues, ...findSlotCollisions(schema)])
    addIssue({ name: 'schema', origin: schemaOrigin }, message)
  const options = tryCompile({ name: 'workspace', origin }, () =>
    parseOptions(workspaceOptionsSchema, definition.options),
  )
  if (!options || issues.length) return { workspace, issues }
  const { instructions, self } = options
  Object.assign(workspace, { instructions, self })
  if (self) tryCompile({ name: 'workspace', origin }, () => validateSelfOptions(schema, self))

  const readersByDefinition = new Map<unknown, Reader>()
  for (const source of options.readers) {
    tryCompile(source, () => {
      const { type } = source
      const reader = compileReader(schema, type, source.options)
      assertWithinStatementLimits(reader)
      readersByDefinition.set(source, reader)
      if (claimKey(`reader ${type}`, source, `${type} has two readers, and a type can have one.`))
        workspace.readers.set(type, reader)
    })
  }

  const getReader = (source: unknown): Reader => {
    const reader = readersByDefinition.get(source)
    if (reader) return reader
    throw new DefinitionError('The first argument must be a registered reader with no errors.')
  }
  workspace.tools.set('consult', createConsultTool(workspace.readers))
  for (const source of options.tools) {
    tryCompile(source, () => {
      const tool = source.compile(getReader)
      const { name } = describeTool(tool)
      if (claimKey(`tool ${name}`, source, `Two tools are called '${name}'. Give one a 'name'.`))
        workspace.tools.set(name, tool)
    })
  }

  const registered = new Set([...options.readers, ...options.tools])
  for (const source of definitions.filter((source) => !registered.has(source))) {
    const remediation = `Add it to '${source.kind}s' in workspace({ … }).`
    addIssue(source, `It was written but never registered. ${remediation}`)
  }
  return { workspace, issues }
}

function assertWithinStatementLimits(reader: Reader): void {
  const { sql, parameters } = reader.selection.compiledQuery
  if (parameters.length < MAX_PARAMETER_COUNT && sql.length < MAX_SQL_LENGTH) return
  throw new DefinitionError(
    "'include' is too large for one D1 statement. Load some of its links with scope.from().",
  )
}

/** If two fields shared a slot of the search index, a restricted one could match as the other. */
function findSlotCollisions(schema: Schema): string[] {
  const fields = [...schema.types.values()].flatMap((type) =>
    [...type.fields.keys()].map((name) => ({
      path: `${type.name}.${name}`,
      slot: getFieldSlot(type.name, name),
    })),
  )
  return [...Map.groupBy(fields, ({ slot }) => slot).values()]
    .filter((group) => group.length > 1)
    .map((group) => group.map(({ path }) => path).join(' and '))
    .map((paths) => `${paths} have the same hash in the search index. Rename one.`)
}
