import { z } from 'zod'
import { literalTeamNameSchema } from '../common/subjects.ts'
import { jsonObjectSchema } from './primitives.ts'

const fieldDescriptionSchema = z.object({
  name: z.string(),
  kind: z.string(),
  required: z.boolean(),
  team: z.string().optional(),
  jsonSchema: jsonObjectSchema,
})

const linkDescriptionSchema = z.object({
  name: z.string(),
  target: z.string(),
  many: z.boolean(),
  reverse: z.boolean(),
})

export const schemaDescriptionSchema = z.object({
  types: z.array(
    z.object({
      name: z.string(),
      title: z.string(),
      hasReader: z.boolean(),
      attributes: z.boolean(),
      fields: z.array(fieldDescriptionSchema),
      links: z.array(linkDescriptionSchema),
    }),
  ),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      writes: z.boolean(),
      team: z.string().optional(),
    }),
  ),
})

/**
 * The workspace's types and tools.
 *
 * @example
 * ```ts
 * import type { ConsultAdmin, SchemaDescription } from 'consult-worker/client'
 * declare const admin: ConsultAdmin
 * const { types, tools }: SchemaDescription = await admin.readSchema()
 * ```
 */
export type SchemaDescription = z.output<typeof schemaDescriptionSchema>

export type TypeDescription = SchemaDescription['types'][number]

export const attributeDefinitionSchema = z.strictObject({
  type: z.string(),
  name: z.string(),
  team: literalTeamNameSchema.nullish().describe('Only this team sees the values.'),
  description: z.string().max(1000).nullish(),
})

/**
 * A custom attribute of a type. With `team`, only that team can view its values.
 *
 * @example
 * ```ts
 * import type { AttributeDefinition } from 'consult-worker/client'
 * const margin: AttributeDefinition = { type: 'Product', name: 'margin', team: 'finance' }
 * ```
 */
export type AttributeDefinition = z.output<typeof attributeDefinitionSchema>

export const workspaceSettingsSchema = z.strictObject({
  retentionDays: z
    .number()
    .positive()
    .max(36_500)
    .nullable()
    .describe('Conversations idle for this long are deleted. null keeps them.'),
})

/**
 * The settings that can change without a deploy. A conversation that is idle for `retentionDays` is
 * deleted, unless that is `null`.
 *
 * @example
 * ```ts
 * import type { Settings } from 'consult-worker/client'
 * const settings: Settings = { retentionDays: 90 }
 * ```
 */
export type Settings = z.output<typeof workspaceSettingsSchema>

export const assistantStatusSchema = z.object({
  configured: z.boolean(),
  error: z.string().optional(),
})

export type AssistantStatus = z.output<typeof assistantStatusSchema>
