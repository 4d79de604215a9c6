import type { z } from 'zod'
import { nodeId } from '../common/ids.ts'
import { quoteName } from '../common/text/strings.ts'
import { formatSuggestion } from '../common/text/suggestions.ts'
import { parseTimeRange } from '../common/time.ts'
import {
  describeIssues,
  MAX_REPORTED_ISSUES,
  PARSE_OPTIONS,
  truncateIssues,
} from '../common/validation.ts'
import { nodeInputSchema, type Placement } from '../wire/nodes.ts'
import { jsonObjectSchema, type Scalar } from '../wire/primitives.ts'
import { FILE_TYPE } from './definition.ts'
import {
  type FieldValue,
  getForwardLinks,
  type Link,
  type NodeType,
  type Schema,
} from './schema.ts'

/** A validated request to write one node. */
export interface NodeWrite extends Omit<Placement, 'timestamp'> {
  /** The node's name in error messages. */
  label: string
  id: string
  type: NodeType
  key: string
  fields: Map<string, FieldValue | null>
  /** Whether stored fields that `fields` omits are kept. */
  merge: boolean
  links: Map<Link, string[]>
  attributes?: Record<string, Scalar | null> | null
  timestamp?: number
  /** The file to reference. If `hasSameContent`, the node's version does not change. */
  file?: { rowId: number; hasSameContent: boolean }
  /** The target id of each link key, by link name, where it cannot be derived from the schema. */
  targetIds?: Map<string, string[]>
  /** The conversation that the node was added in, and is deleted with. */
  conversation?: string
  /** A user's write marks the values that it changes, so that an import can report them. */
  origin?: 'user' | 'import'
  /** Validation errors. Storage adds those that depend on stored data, then rejects the write. */
  issues: string[]
}

export function createNodeWrite(
  type: NodeType,
  key: string,
  overrides: Partial<NodeWrite> = {},
): NodeWrite {
  return {
    label: `${type.name} ${quoteName(key)}`,
    id: nodeId(type.name, key),
    type,
    key,
    fields: new Map(),
    merge: true,
    links: new Map(),
    issues: [],
    ...overrides,
  }
}

/** Appends any validation errors to `issues`. */
export function parseNodeMetadata(
  schema: Schema,
  { viewers, editors, parent, source, timestamp }: Placement,
  issues: string[],
): Partial<NodeWrite> {
  if (parent && !schema.types.has(parent.type))
    issues.push(describeUnknownName('parent.type', parent.type, schema.types))
  const [milliseconds] = timestamp ? parseTimeRange(timestamp) : []
  return { viewers, editors, parent, source, timestamp: milliseconds }
}

/**
 * Validates every property of every node, so that one error can list all issues. Each write has
 * its own `issues`. The returned `issues` are those of the nodes that produced no write.
 */
export function parseNodes(
  schema: Schema,
  nodes: unknown[],
  merge: boolean,
): { writes: NodeWrite[]; issues: string[] } {
  const writes = new Map<string, NodeWrite>()
  const issues: string[] = []
  for (const [index, node] of nodes.entries()) {
    const { data, error } = nodeInputSchema.safeParse(node, PARSE_OPTIONS)
    const nodeIssues = error ? describeIssues(error, Object.keys(nodeInputSchema.shape)) : []
    const input = data ?? parseValidProperties(node)
    const { key = '' } = input
    const type = input.type === undefined ? undefined : schema.types.get(input.type)
    const label = `nodes[${index}] (${type?.name ?? 'key'} ${quoteName(key)})`
    if (type) {
      const write = createNodeWrite(type, key, {
        ...parseNodeMetadata(schema, input, nodeIssues),
        ...parseContent(type, input, merge, nodeIssues),
        label,
        issues: nodeIssues,
      })
      if (input.id !== undefined && input.id !== write.id)
        nodeIssues.push("'id' does not match 'type' and 'key'. Omit it.")
      const duplicate = writes.get(write.id)
      if (duplicate) nodeIssues.push(`It repeats ${duplicate.label}. Send each node once.`)
      else if (key) {
        writes.set(write.id, write)
        continue
      }
    } else if (input.type !== undefined) {
      nodeIssues.push(describeUnknownName('type', input.type, schema.types))
    }
    issues.push(...truncateIssues(nodeIssues).map((issue) => `${label}: ${issue}`))
  }
  return { writes: [...writes.values()], issues }
}

type ParsedInput = Partial<z.output<typeof nodeInputSchema>>

/** Returns the properties of an invalid node that are valid on their own. */
function parseValidProperties(node: unknown): ParsedInput {
  const input = jsonObjectSchema.safeParse(node).data ?? {}
  return Object.fromEntries(
    Object.entries(nodeInputSchema.shape).map(([name, propertySchema]) => [
      name,
      propertySchema.safeParse(input[name]).data,
    ]),
  )
}

function parseContent(
  type: NodeType,
  { fields, links, attributes }: ParsedInput,
  merge: boolean,
  issues: string[],
): Partial<NodeWrite> {
  const isFile = type.name === FILE_TYPE
  if (attributes && !type.attributes) issues.push(`${type.name} has no attributes.`)
  if (isFile && Object.keys(fields ?? {}).length)
    issues.push("A file's fields are set by uploading it: PUT /v1/admin/files/{key}.")
  return {
    links: parseLinks(type, links, issues),
    fields: parseFields(type, fields ?? {}, issues),
    merge: (merge && fields !== null) || fields === undefined || isFile,
    attributes,
  }
}

function parseLinks(
  type: NodeType,
  input: ParsedInput['links'],
  issues: string[],
): NodeWrite['links'] {
  const links: NodeWrite['links'] = new Map()
  const writable = getForwardLinks(type)
  if (input === null) for (const link of writable.values()) links.set(link, [])
  for (const [name, value] of Object.entries(input ?? {})) {
    const link = writable.get(name)
    if (!link && issues.length > MAX_REPORTED_ISSUES) continue
    const keys = [...new Set([value ?? []].flat())]
    if (!link) issues.push(describeUnknownName(`links.${name}`, name, writable))
    else if (link.many || keys.length <= 1) links.set(link, keys)
    else issues.push(`'links.${name}' takes one key, not ${keys.length}.`)
  }
  return links
}

function parseFields(
  type: NodeType,
  input: Record<string, unknown>,
  issues: string[],
): NodeWrite['fields'] {
  const fields: NodeWrite['fields'] = new Map()
  for (const [name, value] of Object.entries(input)) {
    const field = type.fields.get(name)
    if (field) {
      const { data = null, error } = value === null ? {} : field.value.safeParse(value)
      if (error) issues.push(...describeIssues(error, undefined, ['fields', name]))
      // An invalid value gets a placeholder, so that it is not also reported as missing.
      fields.set(name, error ? '' : (data as FieldValue | null))
    } else if (issues.length <= MAX_REPORTED_ISSUES) {
      issues.push(describeUnknownName(`fields.${name}`, name, type.fields))
    }
  }
  return fields
}

function describeUnknownName(path: string, name: string, declared: Map<string, unknown>): string {
  const subject = path.endsWith(name) ? quoteName(path) : `${quoteName(path)}: ${quoteName(name)}`
  return `${subject} is not in the schema. ${formatSuggestion(name, declared.keys())}`
}
