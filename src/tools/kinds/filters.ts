import { z } from 'zod'
import { foldCase, listFoldedLetters, MAX_FOLDED_LETTERS } from '../../common/text/case-folding.ts'
import { INVALID_INSTANT_MESSAGE, instantSchema } from '../../common/time.ts'
import { DefinitionError } from '../../common/validation.ts'
import { parseSingleEntry } from '../../schema/aggregate-plan.ts'
import {
  getPathKind,
  type PropertyPath,
  resolveUnrestrictedPath,
} from '../../schema/property-path.ts'
import {
  addLinkFilter,
  createPlan,
  mergeFilters,
  type Operator,
  parseFilters,
  type QueryPlan,
} from '../../schema/query-plan.ts'
import { type Field, type NodeType, toFieldJsonSchema } from '../../schema/schema.ts'
import { NAME_PATTERN } from '../../wire/nodes.ts'
import { jsonObjectSchema } from '../../wire/primitives.ts'
import { idArgument } from '../arguments.ts'
import { formatTypeName, toolOptionsSchema } from './options.ts'

/** The options that `list` and `summarize` share. */
export const collectionOptionsSchema = toolOptionsSchema.extend({
  filters: z.record(z.string(), z.unknown()).default({}),
  where: jsonObjectSchema.default({}),
})

interface FilterArguments {
  argumentSchemas: Record<string, z.ZodType>
  references: Map<string, NodeType>
  buildPlan(args: Record<string, unknown>, basePlan?: Partial<QueryPlan>): QueryPlan
}

interface FilterArgument {
  schema: z.ZodType
  description: string
  /** The type of node whose id the argument contains. */
  reference?: NodeType
  addToPlan(plan: QueryPlan, value: unknown): QueryPlan
}

const BOUNDS = {
  atLeast: { operator: 'gte', phrase: 'is at least' },
  atMost: { operator: 'lte', phrase: 'is at most' },
  greaterThan: { operator: 'gt', phrase: 'is greater than' },
  lessThan: { operator: 'lt', phrase: 'is less than' },
} as const
const FILTER_KINDS = [
  ...(Object.keys(BOUNDS) as (keyof typeof BOUNDS)[]),
  'contains',
  'isNull',
] as const

const MAX_TEXT_LENGTH = 10_000

// A field's own schema could reject a part of a value, or a value in another letter case.
const textArgumentSchema = z
  .string()
  .refine((text) => text.length <= MAX_TEXT_LENGTH, {
    error: `must have at most ${MAX_TEXT_LENGTH} characters`,
    abort: true,
  })
  .refine(
    (text) => listFoldedLetters(text).length <= MAX_FOLDED_LETTERS,
    `must have at most ${MAX_FOLDED_LETTERS} distinct non-ASCII letters with case`,
  )

/** `reservedNames` are the tool's other arguments, in addition to `cursor` and `by`. */
export function compileFilterArguments(
  type: NodeType,
  { filters, where }: Pick<z.output<typeof collectionOptionsSchema>, 'filters' | 'where'>,
  reservedNames: string[],
): FilterArguments {
  const argumentSchemas: FilterArguments['argumentSchemas'] = {}
  const references: FilterArguments['references'] = new Map()
  const fixedFilters = parseFilters(type, where)
  const filterArguments = Object.entries(filters).map(([argument, definition]) => {
    if (!NAME_PATTERN.test(argument) || ['cursor', 'by', ...reservedNames].includes(argument))
      throw new DefinitionError(`A filter cannot be named '${argument}'.`)
    const { schema, description, reference, addToPlan } = compileFilter(type, argument, definition)
    if (reference) references.set(argument, reference)
    argumentSchemas[argument] = schema.optional().describe(description)
    return { argument, addToPlan }
  })
  return {
    argumentSchemas,
    references,
    buildPlan(args, basePlan) {
      let plan: QueryPlan = {
        ...createPlan(type, { kind: 'type' }),
        ...basePlan,
        filters: fixedFilters,
      }
      for (const { argument, addToPlan } of filterArguments)
        if (args[argument] !== undefined) plan = addToPlan(plan, args[argument])
      return { ...plan, filters: mergeFilters(plan.filters) }
    },
  }
}

function compileFilter(type: NodeType, argument: string, definition: unknown): FilterArgument {
  const [kind, name] =
    typeof definition === 'string'
      ? (['equals', definition] as const)
      : parseSingleEntry(definition, FILTER_KINDS, `The filter '${argument}', unless a path,`)
  const path = resolveUnrestrictedPath(type, String(name))
  const addCondition = (plan: QueryPlan, operator: Operator, value: unknown): QueryPlan => ({
    ...plan,
    filters: [...plan.filters, ...parseFilters(type, { [path.name]: { [operator]: value } })],
  })
  if (kind === 'isNull') {
    if (path.column === 'timestamp')
      throw new DefinitionError("'timestamp' always has a value, so 'isNull' cannot test it.")
    return {
      schema: z.boolean(),
      description: `True for only those with no ${path.name}, false for only those with one.`,
      addToPlan: (plan, isNull) => addCondition(plan, isNull ? 'eq' : 'ne', null),
    }
  }
  const { column } = path
  if (!column) {
    if (kind === 'equals') return compileLinkFilter(path)
    const example = `${path.name}.${path.type.title.name}`
    throw new DefinitionError(`'${kind}' needs a field, such as '${example}', and not a link.`)
  }
  const createArgument = (
    operator: Operator,
    schema: z.ZodType,
    condition: string,
  ): FilterArgument => ({
    schema,
    description: `Only those whose ${path.name === 'timestamp' ? 'date' : path.name} ${condition}.`,
    addToPlan: (plan, value) => addCondition(plan, operator, value),
  })
  const schema = column === 'timestamp' ? instantSchema : getElementSchema(column)
  const pathKind = getPathKind(path)
  const { type: jsonType, format, enum: options } = toFieldJsonSchema(schema)
  if (kind === 'contains') {
    if (column === 'timestamp' || (pathKind !== 'string' && jsonType !== 'string'))
      throw new DefinitionError(`'contains' needs a text field, which '${path.name}' is not.`)
    return createArgument('contains', textArgumentSchema, 'contains this text')
  }
  const { operator, phrase } =
    kind === 'equals'
      ? ({ operator: 'eq', phrase: pathKind === 'list' ? 'has' : 'is' } as const)
      : BOUNDS[kind]
  if (pathKind === 'datetime') {
    const formats = 'YYYY-MM-DD (UTC), or a time with its zone'
    return createArgument(operator, acceptInstants(schema), `${phrase} this: ${formats}`)
  }
  // A bound need not be a valid value, as in "a positive integer greater than 0".
  if (kind !== 'equals' && pathKind === 'number')
    return createArgument(operator, z.number(), `${phrase} this`)
  if (kind !== 'equals' || jsonType !== 'string' || format?.startsWith('date'))
    return createArgument(operator, schema, `${phrase} this`)
  return options
    ? createArgument('eq', acceptAnyCase(schema, options), `${phrase} this`)
    : createArgument('eqIgnoreCase', textArgumentSchema, `${phrase} this`)
}

function compileLinkFilter({ name, links, type }: PropertyPath): FilterArgument {
  const relation = links.length > 1 ? `whose ${name} is` : 'linked to'
  const description = `Only those ${relation} the ${formatTypeName(type)} with this id.`
  return {
    schema: idArgument(description),
    description,
    reference: type,
    addToPlan: (plan, id) => addLinkFilter(plan, links, String(id)),
  }
}

/** Accepts a date or a zoned time, in addition to the values of a time field's `schema`. */
const acceptInstants = (schema: z.ZodType): z.ZodType =>
  schema === instantSchema
    ? schema
    : z
        .string()
        .refine(
          (text) => instantSchema.validate(text) || schema.validate(text),
          INVALID_INSTANT_MESSAGE,
        )

/** Maps a value in another letter case to the one of `options` that it spells. */
const acceptAnyCase = (schema: z.ZodType, options: unknown[]): z.ZodType =>
  z.preprocess((value) => {
    if (typeof value !== 'string' || value.length > MAX_TEXT_LENGTH || schema.validate(value))
      return value
    const folded = foldCase(value)
    return options.find((option) => foldCase(String(option)) === folded) ?? value
  }, schema)

/** Removes `optional`, `nullable` and any default, which would fill in an omitted argument. */
export function unwrapSchema(schema: z.ZodType): z.ZodType {
  const isWrapper = [z.ZodOptional, z.ZodNullable, z.ZodDefault, z.ZodPrefault].some(
    (wrapper) => schema instanceof wrapper,
  )
  if (!isWrapper) return schema
  const inner = unwrapSchema((schema as z.ZodOptional<z.ZodType>).unwrap())
  return schema.description ? inner.describe(schema.description) : inner
}

/** Returns the schema of a field's value or list element. A union of strings becomes an enum. */
function getElementSchema({ value }: Field): z.ZodType {
  const inner = unwrapSchema(value)
  const element = inner instanceof z.ZodArray ? (inner.element as z.ZodType) : inner
  const constants = toFieldJsonSchema(element).anyOf?.map((option) => option.const)
  return constants?.every((constant) => typeof constant === 'string') ? z.enum(constants) : element
}
