import { z } from 'zod'
import { itemSchema, snippetSchema } from './items.ts'
import { jsonObjectSchema } from './primitives.ts'

const toolDescriptionSchema = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: jsonObjectSchema,
  instructions: z.string().optional(),
  writes: z.boolean(),
})

/**
 * A tool as a model receives it. `inputSchema` is a JSON Schema.
 *
 * @example
 * ```ts
 * import type { Conversation, ToolDescription } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const tools: ToolDescription[] = (await conversation.context()).tools
 * ```
 */
export type ToolDescription = z.output<typeof toolDescriptionSchema>

export const contextSchema = z.object({
  instructions: z.string(),
  self: itemSchema.optional().describe("The user's own node, which the instructions also name."),
  attachments: z.array(itemSchema),
  tools: z.array(toolDescriptionSchema),
})

/**
 * Everything that a model receives before its turn, except the history.
 *
 * @example
 * ```ts
 * import type { Context, Conversation } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const { instructions, tools }: Context = await conversation.context()
 * ```
 */
export type Context = z.output<typeof contextSchema>

const toolResultSchema = z.discriminatedUnion('ok', [
  z.looseObject({ ok: z.literal(true), next: z.string().optional() }),
  z.looseObject({ ok: z.literal(false), code: z.string(), error: z.string() }),
])

/**
 * The part of a tool's response that is for the model.
 *
 * @example
 * ```ts
 * import type { ToolResult } from 'consult-worker/client'
 * const getError = (result: ToolResult) => (result.ok ? undefined : result.error)
 * ```
 */
export type ToolResult = z.output<typeof toolResultSchema>

export const pageImageSchema = z.object({
  mediaType: z.enum(['image/png', 'image/jpeg']),
  data: z.string().describe('Base64'),
})

/**
 * A page of a PDF or a picture, from a read with `image: true`.
 *
 * @example
 * ```ts
 * import type { PageImage } from 'consult-worker/client'
 * const toDataUrl = ({ mediaType, data }: PageImage) => `data:${mediaType};base64,${data}`
 * ```
 */
export type PageImage = z.output<typeof pageImageSchema>

export const toolResponseSchema = z.object({
  result: toolResultSchema,
  images: z.array(pageImageSchema).optional(),
  label: z.string(),
  snippets: z.array(snippetSchema),
  history: (jsonObjectSchema as z.ZodType<object>).nullable(),
})

/**
 * `result` and `images` are for the model, and `label` and `snippets` are for the user. Later turns
 * receive only `history`.
 *
 * @example
 * ```ts
 * import type { Conversation, ToolResponse } from 'consult-worker/client'
 * declare const conversation: Conversation
 * declare const id: string
 * const { result, label }: ToolResponse = await conversation.call('consult', { id })
 * ```
 */
export type ToolResponse = z.output<typeof toolResponseSchema>
