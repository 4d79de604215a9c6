import { z } from 'zod'
import { LIMITS } from '../common/limits.ts'
import { createIdentifierSchema, subjectSchema } from '../common/subjects.ts'
import { instantSchema } from '../common/time.ts'
import { addedSchema, fileStateShape } from './items.ts'
import { idSchema, jsonObjectSchema, scalarSchema } from './primitives.ts'

/** The syntax of the name of a type, field, link or attribute. */
export const NAME_PATTERN = /^[A-Za-z][A-Za-z0-9_]{0,47}$/

export const nodeKeySchema = createIdentifierSchema(1024)

export const attributeNameSchema = z
  .string()
  .regex(NAME_PATTERN, 'must be a letter, then letters, digits or underscores')

const grantListSchema = z
  .array(subjectSchema)
  .max(LIMITS.grantsPerNode, `must hold at most ${LIMITS.grantsPerNode} subjects`)

/** A record in which `null` and `[]` both clear every entry. */
const createClearableRecordSchema = <Value extends z.ZodType>(
  keySchema: z.ZodString,
  valueSchema: Value,
): z.ZodType<
  Record<string, z.output<Value>> | null | undefined,
  Record<string, z.input<Value>> | [] | null | undefined
> =>
  z.preprocess(
    (input) => (Array.isArray(input) && !input.length ? null : input),
    z.record(keySchema, valueSchema).nullish(),
  )

const nodeMetadataSchema = z.strictObject({
  viewers: grantListSchema.nullish(),
  editors: grantListSchema.nullish(),
  parent: z.strictObject({ type: z.string(), key: nodeKeySchema }).nullish(),
  timestamp: instantSchema.nullish(),
  source: createIdentifierSchema(200).nullish(),
})

/**
 * A node's grants, parent, timestamp and source. An omitted one is kept, and `null` clears it.
 *
 * @example
 * ```ts
 * import type { Placement } from 'consult-worker/client'
 * const placement: Placement = { viewers: ['team:sales'], parent: null }
 * ```
 */
export type Placement = z.output<typeof nodeMetadataSchema>

export const nodeInputSchema = nodeMetadataSchema.extend({
  type: z.string(),
  key: nodeKeySchema,
  id: z.string().optional().describe('Follows from the type and key, and must agree with them.'),
  fields: jsonObjectSchema.nullish(),
  links: createClearableRecordSchema(
    z.string(),
    z.union([z.array(nodeKeySchema), nodeKeySchema, z.null()], 'must be a list of keys'),
  ).optional(),
  attributes: createClearableRecordSchema(
    attributeNameSchema,
    z.union([z.string(), z.number(), z.boolean(), z.null()]),
  ).optional(),
})

/**
 * A node to write, identified by `type` and `key`.
 *
 * @example
 * ```ts
 * import type { NodeInput } from 'consult-worker/client'
 * const node: NodeInput = { type: 'Product', key: 'p1', fields: { name: 'Lamp' } }
 * ```
 */
export type NodeInput = z.input<typeof nodeInputSchema>

export const writeNodesResultSchema = z.object({ ids: z.array(idSchema), changed: z.int() })

export type WriteNodesResult = z.output<typeof writeNodesResultSchema>

export const writeFileResultSchema = addedSchema.extend({ changed: z.boolean() })

export type WriteFileResult = z.output<typeof writeFileResultSchema>

export const fileNodeSchema = nodeMetadataSchema.extend({
  url: z.string().max(8000).nullish(),
  language: z.string().max(35).nullish(),
})

/**
 * The metadata of a file that the admin writes.
 *
 * @example
 * ```ts
 * import type { FileNode } from 'consult-worker/client'
 * const node: FileNode = { viewers: ['everyone'], language: 'de' }
 * ```
 */
export type FileNode = z.input<typeof fileNodeSchema>

export const adminNodeSchema = z.object({
  id: idSchema,
  type: z.string(),
  key: z.string(),
  viewers: z.array(z.string()),
  editors: z.array(z.string()),
  parent: z.object({ type: z.string(), key: z.string() }).nullable(),
  fields: z.record(z.string(), z.union([scalarSchema, z.array(scalarSchema)])),
  links: z.record(z.string(), z.array(z.string())),
  attributes: z.record(z.string(), scalarSchema).optional(),
  timestamp: z.string(),
  source: z.string().nullable(),
  file: z.object({ bytes: z.int(), digest: z.string(), ...fileStateShape }).optional(),
})

/**
 * A node as the admin wrote it, with its direct grants.
 *
 * @example
 * ```ts
 * import type { AdminNode, ConsultAdmin } from 'consult-worker/client'
 * declare const admin: ConsultAdmin
 * declare const id: string
 * const { fields, viewers }: AdminNode = await admin.readNode(id)
 * ```
 */
export type AdminNode = z.output<typeof adminNodeSchema>

export const nodeIdResultSchema = z.object({ id: idSchema })

export type NodeIdResult = z.output<typeof nodeIdResultSchema>
