import { LRUCache } from 'lru-cache'
import { z } from 'zod'
import { ApiError } from '../../common/errors.ts'
import { DefinitionError, getOrThrow, parseOptions } from '../../common/validation.ts'
import { toAttributeKey } from '../../schema/property-versions.ts'
import type { NodeType, Schema } from '../../schema/schema.ts'
import { type Scalar, scalarSchema } from '../../wire/primitives.ts'
import type { AttributeDefinition } from '../../wire/workspace.ts'
import { idArgument } from '../arguments.ts'
import { parsePageRequest } from '../pagination/page-cursor.ts'
import type { Reader } from '../reader.ts'
import { ToolError } from '../result.ts'
import type { Tool, ToolContext, ToolOutput } from '../tool.ts'
import { assertWritableType, createOptionsSchema, validateCreateOptions } from './create-options.ts'
import { readVisibleNode } from './get.ts'
import { formatTypeName, toolOptionsSchema, toSingularName } from './options.ts'
import {
  buildValueSchema,
  getReferenceTypes,
  getWritableProperties,
  isLink,
  isRequired,
  type Property,
  restrictProperties,
} from './properties.ts'
import { type SaveOptions, type SaveRequest, saveNode } from './save-node.ts'

/** In `edit`, it selects the custom attributes. No field or link can have this name. */
const ATTRIBUTES = 'attributes'
const MAX_CACHED_VARIANTS = 200

const addOrUpdateOptionsSchema = toolOptionsSchema.extend({
  edit: z.array(z.string()).min(1),
  create: createOptionsSchema.optional(),
})

type SaveArguments = Record<string, unknown> & {
  id?: string
  clear?: string[]
  attributes?: { name: string; value: Scalar | null }[]
}

export function createAddOrUpdateTool(schema: Schema, reader: Reader, options: unknown): Tool {
  const { type } = reader
  const {
    name = `add_or_update_${toSingularName(type)}`,
    edit,
    create,
    ...common
  } = parseOptions(addOrUpdateOptionsSchema, options)
  const editable = parseEditable(type, edit)
  if (create) {
    validateCreateOptions(schema, create)
    const missing = type.fields
      .values()
      .find((field) => field.required && !editable.includes(field))
    if (missing)
      throw new DefinitionError(
        `A new ${type.name} needs '${missing.name}', so 'edit' must name it.`,
      )
  }

  const createVariant = (properties: Property[], attributes: AttributeDefinition[]): Tool => {
    const saveOptions = { type, properties, create }
    const restrictedAttributes = attributes.filter(({ team }) => team)
    const propertyKeys = [
      ...properties.filter((property) => !isLink(property)).map(({ name }) => name),
      ...restrictedAttributes.map(({ name }) => toAttributeKey(name)),
    ]
    return {
      ...common,
      name,
      label: `Saving a ${formatTypeName(type)}`,
      writes: true,
      input: buildInputSchema(saveOptions, attributes),
      references: getReferenceTypes(type, properties),
      restrictToTeams: (teams) =>
        getVariant(
          restrictProperties(editable, teams),
          attributes.filter(({ team }) => !team || teams.includes(team)),
        ),
      withAttributes: edit.includes(ATTRIBUTES)
        ? (definitions) =>
            getVariant(
              properties,
              definitions.filter((definition) => definition.type === type.name),
            )
        : undefined,
      attributeTeams: restrictedAttributes.flatMap(({ team }) => team ?? []),
      // A rejected call can reveal any of these names, because its error lists the arguments.
      argumentFields: [[type.name, propertyKeys]],
      run: async (args, context) =>
        readSavedNode(context, reader, await saveNode(context, saveOptions, toSaveRequest(args))),
    }
  }
  // Bounded, because an admin can change the attributes at run time.
  const variants = new LRUCache<string, Tool>({ max: MAX_CACHED_VARIANTS })
  const getVariant = (properties: Property[], attributes: AttributeDefinition[]): Tool => {
    const key = JSON.stringify([properties.map(({ name }) => name), attributes])
    const variant = variants.get(key) ?? createVariant(properties, attributes)
    variants.set(key, variant)
    return variant
  }
  return getVariant(restrictProperties(editable, []), [])
}

/** Returns the fields and links that the option `edit` names. */
function parseEditable(type: NodeType, edit: string[]): Property[] {
  const writable = getWritableProperties(type)
  const editable = edit
    .filter((name) => name !== ATTRIBUTES)
    .map((name) => getOrThrow(writable, name, `a writable field or link of ${type.name}`))
  assertWritableType(type)
  if (edit.includes('clear')) throw new DefinitionError("The argument 'clear' is reserved.")
  if (edit.includes(ATTRIBUTES) && !type.attributes)
    throw new DefinitionError(`${type.name} has no attributes. Declare 'attributes: true' on it.`)
  return editable
}

function buildInputSchema(
  { type, properties, create }: SaveOptions,
  attributes: AttributeDefinition[],
): z.ZodObject {
  const createHint = create ? ' Leave it out to add a new one.' : ''
  const id = idArgument(`The id of the ${formatTypeName(type)} to change.${createHint}`)
  const schemas: Record<string, z.ZodType> = { id: create ? id.optional() : id }
  for (const property of properties) schemas[property.name] = buildValueSchema(property).optional()
  if (attributes.length) schemas.attributes = buildAttributesSchema(attributes)
  const clearable = properties.filter((property) => !isRequired(property)).map(({ name }) => name)
  if (clearable.length) {
    schemas.clear = z
      .array(z.enum(clearable))
      .optional()
      .describe('Values to remove. What is left out stays as it is.')
  }
  return z.strictObject(schemas)
}

/** A list, because OpenAI's strict mode cannot express a nested object's optional properties. */
function buildAttributesSchema(attributes: AttributeDefinition[]): z.ZodType {
  const descriptions = attributes.flatMap(({ name, description }) =>
    description ? `${name}: ${JSON.stringify(description)}` : [],
  )
  const name = z.enum(attributes.map(({ name }) => name))
  const entry = z.strictObject({
    name: descriptions.length ? name.describe(descriptions.join('; ')) : name,
    value: z.union(
      [...scalarSchema.options, z.null()],
      'must be text, a number, a boolean or null',
    ),
  })
  return z
    .array(entry, 'must be a list of {name, value}')
    .optional()
    .describe('Custom attributes to set. A null value removes one. The others stay as they are.')
}

function toSaveRequest({ id, clear = [], attributes = [], ...values }: SaveArguments): SaveRequest {
  const issues: string[] = []
  for (const name of new Set(clear)) {
    if (values[name] === undefined) values[name] = null
    else issues.push(`'${name}' is both set and in 'clear'.`)
  }
  for (const [name, entries] of Map.groupBy(attributes, ({ name }) => name))
    if (entries.length > 1) issues.push(`'attributes' has '${name}' more than once.`)
  const entries = attributes.map(({ name, value }) => [name, value])
  return { id, values, attributes: Object.fromEntries(entries), issues }
}

/** Never fails: the write is stored, and an error would make the model repeat it. */
async function readSavedNode(
  context: ToolContext,
  reader: Reader,
  id: string,
): Promise<ToolOutput> {
  try {
    const hint = "To continue, read this record again with 'next' as 'cursor'."
    const output = await readVisibleNode(context, reader, parsePageRequest(id, {}), hint)
    context.label = context.label.replace(/^Reading/, 'Saving')
    return output
  } catch (error) {
    if (!(error instanceof ToolError || error instanceof ApiError))
      context.log.error('A reader threw after a write', { error })
    return { result: { ok: true, id, notice: 'It was saved, but could not be read back.' } }
  }
}
