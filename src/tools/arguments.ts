import { z } from 'zod'
import { INVALID_ID_MESSAGE } from '../common/id-format.ts'
import { isId } from '../common/ids.ts'
import { MAX_QUERY_LENGTH } from '../search/query.ts'
import { SQL_LIMITS } from '../sql/limits.ts'
import { createToolError, type ToolError } from './result.ts'

/**
 * Returns the schema of a tool argument that contains a node's id. It validates only the format:
 * `scope.load` checks existence, access and type.
 *
 * @example
 * ```ts
 * import { idArgument, z } from 'consult-worker'
 *
 * const input = z.object({ note: idArgument('The id of the note to translate.') })
 * ```
 */
export const idArgument = (description: string): z.ZodString =>
  z
    .string({ error: ({ input }) => (input === undefined ? undefined : INVALID_ID_MESSAGE) })
    .refine((text): boolean => isId(text), INVALID_ID_MESSAGE)
    .describe(description)

export const cursorArgumentSchema = z
  .string()
  // A cursor can contain `find`, as base64 of up to three bytes for each character.
  .max(5 * MAX_QUERY_LENGTH)
  .optional()
  .describe("The 'next' of an earlier result, to go on from there.")

const imageArgumentSchema = z
  .boolean()
  .optional()
  .describe("Also show the 'page' of a PDF or picture, for charts, stamps or handwriting.")

const sqlArgumentSchema = z
  .string()
  .max(SQL_LIMITS.statementLength)
  .optional()
  .describe("One SQLite SELECT on the 'tables' of a spreadsheet. A CSV's table is data.")

/** Returns the input schema of a tool that reads one node. */
export const createReadInputSchema = (idDescription: string, readsFiles: boolean): z.ZodObject =>
  z.strictObject({
    id: idArgument(idDescription),
    page: z.int().min(1).optional().describe('Read only this page, sheet or slide.'),
    endPage: z.int().min(1).optional().describe("Read from 'page' to this page."),
    outline: z.boolean().optional().describe('List the sections and their pages.'),
    find: z
      .string()
      .max(MAX_QUERY_LENGTH)
      .optional()
      .describe('Return the passages of this item that best match this question or these words.'),
    ...(readsFiles && { image: imageArgumentSchema, sql: sqlArgumentSchema }),
    cursor: cursorArgumentSchema,
  })

export const createInvalidCursorError = (): ToolError =>
  createToolError(
    'invalid_cursor',
    "'cursor' is not valid for these arguments.",
    "Copy 'next' exactly and keep the other arguments the same, or omit 'cursor' to restart.",
  )

export const createStaleCursorError = (): ToolError =>
  createToolError(
    'stale_cursor',
    "The content has changed since this 'cursor' was returned.",
    "Omit 'cursor' to restart.",
  )
