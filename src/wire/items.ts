import { z } from 'zod'
import { idSchema, nextCursorSchema } from './primitives.ts'

export const itemSchema = z.object({
  id: idSchema,
  type: z.string(),
  title: z.string(),
  timestamp: z.string(),
})

/**
 * A node in a listing. It never holds content.
 *
 * @example
 * ```ts
 * import type { Conversation, Item } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const attachments: Item[] = (await conversation.context()).attachments
 * ```
 */
export type Item = z.output<typeof itemSchema>

const unreadableSchema = z.object({
  code: z.string(),
  problem: z.string(),
  instead: z.string(),
})

/**
 * Why a file has no text. The file is still stored and listed.
 *
 * @example
 * ```ts
 * import type { Unreadable } from 'consult-worker/client'
 * const formatHint = ({ problem, instead }: Unreadable) => `${problem} ${instead}`
 * ```
 */
export type Unreadable = z.output<typeof unreadableSchema>

/** Whether a file has text. */
export const fileStateShape = {
  unreadable: unreadableSchema.optional(),
  pendingPageCount: z.int().optional().describe('The number of pages that await OCR.'),
}

export const addedSchema = itemSchema.extend(fileStateShape)

/**
 * The result of adding a file or page.
 *
 * @example
 * ```ts
 * import type { Added, Conversation } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const added: Added = await conversation.addPage('https://example.com/pricing')
 * ```
 */
export type Added = z.output<typeof addedSchema>

export const ownFileSchema = itemSchema.extend({
  attached: z.boolean(),
  canDelete: z.boolean(),
  ...fileStateShape,
})

/**
 * A file, page or note that the user added to a conversation.
 *
 * @example
 * ```ts
 * import type { Conversation, OwnFile } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const files: OwnFile[] = (await conversation.listFiles()).files
 * ```
 */
export type OwnFile = z.output<typeof ownFileSchema>

export const searchHitSchema = itemSchema.omit({ timestamp: true }).extend({
  excerpt: z.string(),
  page: z.int().optional().describe('For a file, the page of the excerpt.'),
})

/**
 * A search result, with an excerpt of the matching text.
 *
 * @example
 * ```ts
 * import type { ConsultClient, SearchHit } from 'consult-worker/client'
 * declare const client: ConsultClient
 * const hits: SearchHit[] = (await client.search('refund policy')).results
 * ```
 */
export type SearchHit = z.output<typeof searchHitSchema>

export const snippetSchema = z.object({
  number: z.int(),
  id: idSchema,
  title: z.string(),
  page: z.int(),
  endPage: z.int(),
  quote: z.string(),
  sql: z.string().optional().describe('For the result of a statement. `quote` begins with it.'),
})

/**
 * A passage of a tool result. An answer cites it by `number`.
 *
 * @example
 * ```ts
 * import type { Conversation, Snippet } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const { title, quote }: Snippet = await conversation.snippet(1)
 * ```
 */
export type Snippet = z.output<typeof snippetSchema>

const sheetRowsSchema = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.object({ cells: z.array(z.string()), isCited: z.boolean() })),
  notes: z
    .array(z.object({ text: z.string(), isCited: z.boolean() }))
    .describe('The lines outside the table.'),
})

export type SheetRows = z.output<typeof sheetRowsSchema>

export const snippetPageSchema = z.object({
  snippet: snippetSchema,
  passages: z.array(z.string()),
  hasImage: z.literal(true).optional().describe('For a page of a PDF or a picture.'),
  sheet: sheetRowsSchema
    .extend({ name: z.string().optional() })
    .optional()
    .describe('For a sheet or a CSV file: `passages` as a table.'),
  citedRows: sheetRowsSchema.optional().describe('The cited rows, if they come after `sheet`.'),
  next: nextCursorSchema,
})

export type SnippetPage = z.output<typeof snippetPageSchema>
