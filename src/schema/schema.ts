import { z } from 'zod'
import { teamNameSchema } from '../common/subjects.ts'
import { quoteName } from '../common/text/strings.ts'
import { DefinitionError, getOrThrow, parseOptions } from '../common/validation.ts'
import { NAME_PATTERN } from '../wire/nodes.ts'
import type { Scalar } from '../wire/primitives.ts'
import {
  BUILT_IN_TYPES,
  type GraphDefinition,
  type Restricted,
  type Reverse,
  type TypeDefinition,
} from './definition.ts'

export type FieldValue = Scalar | Scalar[]
type FieldKind = 'string' | 'date' | 'datetime' | 'number' | 'boolean' | 'list'

export interface Field {
  name: string
  kind: FieldKind
  value: z.ZodType
  required: boolean
  /** Whether the schema lists every value, so that a value reveals nothing about any node. */
  enumerated?: boolean
  /** The value for a node that was stored before the field existed. */
  fallback?: FieldValue
  team?: string
}

export interface Link {
  name: string
  target: NodeType
  many: boolean
  reverse: boolean
  /** The stored name, 'Type.link'. A reverse link has the name of its forward link. */
  storedAs: string
}

export interface NodeType {
  name: string
  title: Field
  fields: Map<string, Field>
  links: Map<string, Link>
  attributes: boolean
}

export interface Schema {
  types: Map<string, NodeType>
  /** The teams that fields are restricted to. */
  teams: string[]
  issues: string[]
}

const RESERVED_NAMES = [
  'id',
  'type',
  'key',
  'timestamp',
  'attributes',
  'ok',
  'next',
  'notice',
  'constructor',
  'then',
]

const typeDefinitionSchema = z.strictObject({
  title: z.string(),
  fields: z.record(z.string(), z.unknown()),
  links: z.record(z.string(), z.unknown()).optional(),
  attributes: z.boolean().optional(),
})

/** Errors are collected in `issues`, not thrown, so that one check reports them all. */
export function compileSchema(declared: GraphDefinition): Schema {
  const schema: Schema = { types: new Map(), teams: [], issues: [] }
  const tryCompile = (location: string, step: () => void): void => {
    try {
      step()
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error
      schema.issues.push(`${location}: ${error.message}`)
    }
  }
  const definitions: GraphDefinition = { ...BUILT_IN_TYPES, ...declared }
  for (const [name, definition] of Object.entries(definitions)) {
    tryCompile(`type ${name}`, () => {
      if (Object.hasOwn(declared, name) && Object.hasOwn(BUILT_IN_TYPES, name)) {
        throw new DefinitionError('This type is built in. Choose another name.')
      }
      schema.types.set(validateName(name), compileType(name, definition))
    })
  }
  const invalidTypeNames = Object.keys(definitions).filter((name) => !schema.types.has(name))
  for (const type of schema.types.values()) {
    for (const [name, link] of Object.entries(definitions[type.name]?.links ?? {})) {
      // A link to an invalid type is validated only after that type is fixed.
      if (invalidTypeNames.includes(isReverse(link) ? link.reverse : String(link))) continue
      tryCompile(`type ${type.name}, link ${name}`, () =>
        type.links.set(name, compileLink(schema, definitions, type, name)),
      )
    }
  }
  const fields = [...schema.types.values()].flatMap((type) => [...type.fields.values()])
  schema.teams = [...new Set(fields.flatMap((field) => field.team ?? []))]
  return schema
}

export const getNodeType = (schema: Schema, name: string): NodeType =>
  getOrThrow(schema.types, name, 'a type')
export const getField = (type: NodeType, name: string): Field =>
  getOrThrow(type.fields, name, `a field of ${type.name}`)
export const getLink = (type: NodeType, name: string): Link =>
  getOrThrow(type.links, name, `a link of ${type.name}`)

/** Returns the links that are stored on nodes of `type`, which are the writable ones. */
export const getForwardLinks = (type: NodeType): Map<string, Link> =>
  new Map([...type.links].filter(([, link]) => !link.reverse))

/** Returns a field to filter or sort by. The results would reveal a restricted field's values. */
export function getUnrestrictedField(type: NodeType, name: string): Field {
  const field = getField(type, name)
  if (!field.team) return field
  throw new DefinitionError(
    `'${name}' is restricted to a team, so it cannot be a title, a filter or an order.`,
  )
}

function validateName(name: string): string {
  if (RESERVED_NAMES.includes(name))
    throw new DefinitionError(`The name '${name}' is reserved. Choose another.`)
  // Names are interpolated into SQL and JSON paths, which this pattern makes safe.
  if (NAME_PATTERN.test(name)) return name
  throw new DefinitionError(
    `${quoteName(name)} must be a letter followed by up to 47 letters, digits or underscores.`,
  )
}

function compileType(name: string, definition: TypeDefinition): NodeType {
  parseOptions(typeDefinitionSchema, definition)
  const fields = new Map(
    Object.entries(definition.fields).map(([key, value]) => [key, compileField(key, value)]),
  )
  const title = getOrThrow(fields, definition.title, 'a field, so it cannot be the title')
  if (title.team)
    throw new DefinitionError(`The title '${title.name}' cannot be restricted to a team.`)
  if (fields.has('title') && title.name !== 'title') {
    throw new DefinitionError("A field called 'title' must be the type's title.")
  }
  return { name, title, fields, links: new Map(), attributes: definition.attributes ?? false }
}

function compileField(name: string, definition: z.ZodType | Restricted): Field {
  const { value, team: teamInput } =
    definition instanceof z.ZodType ? { value: definition, team: undefined } : { ...definition }
  if (!(value instanceof z.ZodType)) {
    throw new DefinitionError(
      `The field '${name}' must be a zod type, or visibleTo('team', a zod type).`,
    )
  }
  const { data: team, error } = teamNameSchema.optional().safeParse(teamInput)
  if (error)
    throw new DefinitionError(
      `The team of the field '${name}' is invalid: ${error.issues[0]?.message}.`,
    )
  const json = toFieldJsonSchema(value)
  const kind = inferFieldKind(json)
  if (!kind) {
    throw new DefinitionError(
      `The field '${name}' must be a string, a number, a boolean or an array of those. ` +
        'For dates use z.iso.date().',
    )
  }
  const parsedAbsent = value.safeParse(undefined)
  const fallback = (parsedAbsent.data ?? undefined) as FieldValue | undefined
  const required = !parsedAbsent.success && !value.validate(null)
  const enumerated = kind === 'boolean' || json.enum !== undefined
  return { name: validateName(name), kind, value, required, enumerated, fallback, team }
}

/** Zod omits the format of a time that can lack its zone or seconds, so it would count as text. */
export const toFieldJsonSchema = (value: z.ZodType): z.core.JSONSchema.BaseSchema =>
  z.toJSONSchema(value, {
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      if ('format' in zodSchema && zodSchema.format === 'datetime') jsonSchema.format = 'date-time'
    },
  })

const KINDS_BY_FORMAT = new Map<unknown, FieldKind>([
  ['date', 'date'],
  ['date-time', 'datetime'],
])

function inferFieldKind(json: z.core.JSONSchema.BaseSchema): FieldKind | undefined {
  const options = json.anyOf ?? [json.type].flat().map((type) => ({ ...json, type }))
  if (options.length > 1) {
    const kinds = new Set(options.filter((option) => option.type !== 'null').map(inferFieldKind))
    return kinds.size === 1 ? [...kinds][0] : undefined
  }
  if (json.type === 'string') return KINDS_BY_FORMAT.get(json.format) ?? 'string'
  if (json.type === 'number' || json.type === 'integer') return 'number'
  if (json.type === 'boolean') return 'boolean'
  const itemKind =
    json.type === 'array' &&
    typeof json.items === 'object' &&
    !Array.isArray(json.items) &&
    inferFieldKind(json.items)
  return itemKind && itemKind !== 'list' ? 'list' : undefined
}

const isReverse = (link: unknown): link is Reverse =>
  typeof (link as Reverse | undefined)?.link === 'string'

function compileLink(
  schema: Schema,
  definitions: GraphDefinition,
  type: NodeType,
  name: string,
): Link {
  if (type.fields.has(validateName(name)) || name === 'title')
    throw new DefinitionError('A field has the same name.')
  const definition = definitions[type.name]?.links?.[name]
  if (typeof definition === 'string' || (Array.isArray(definition) && definition.length === 1)) {
    const many = typeof definition !== 'string'
    return {
      name,
      target: getNodeType(schema, String(definition)),
      many,
      reverse: false,
      storedAs: `${type.name}.${name}`,
    }
  }
  if (!isReverse(definition)) {
    throw new DefinitionError("A link must be 'Type', ['Type'] or reverse('Type', 'link').")
  }
  const target = getNodeType(schema, definition.reverse)
  const inbound = Object.entries(definitions[target.name]?.links ?? {}).filter(
    ([, link]) => String(link) === type.name,
  )
  getOrThrow(new Map(inbound), definition.link, `a link from ${target.name} to ${type.name}`)
  return { name, target, many: true, reverse: true, storedAs: `${target.name}.${definition.link}` }
}
