import { z } from 'zod'
import { LIMITS } from '../common/limits.ts'
import { describeIssues, PARSE_OPTIONS } from '../common/validation.ts'
import { createStaleCursorError, cursorArgumentSchema } from '../tools/arguments.ts'
import type { Workspace } from '../tools/workspace.ts'
import type { Context, ToolDescription, ToolResult } from '../wire/tools.ts'

const argumentsSchema = z.strictObject({ cursor: cursorArgumentSchema })
const { $schema, ...inputSchema } = z.toJSONSchema(argumentsSchema)

// Reserves 300 characters for the other fields of the result.
const MAX_LISTING_LENGTH = LIMITS.resultLength - 300
const MAX_LISTED_ISSUES = 5

/** Adds a prefix if the workspace has a tool of this name, as it can for a type `Attachment`. */
export const getListingToolName = (workspace: Workspace, name = 'list_attachments'): string =>
  workspace.tools.has(name) ? getListingToolName(workspace, `consult_${name}`) : name

/** Many clients do not pass resources to their model, so the listing is also a tool. */
export const describeListingTool = (workspace: Workspace): ToolDescription => ({
  name: getListingToolName(workspace),
  description:
    'Lists the items that the user has attached to this conversation, with their ids. ' +
    'Call it first, and again whenever the user may have attached more.',
  instructions: workspace.instructions,
  inputSchema,
  writes: false,
})

/** Also returns the user's own node, because a client may ignore the server's instructions. */
export function runListingTool(
  { attachments, self }: Context,
  args: Record<string, unknown>,
): ToolResult {
  const input = Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
  const { data, error } = argumentsSchema.safeParse(input, PARSE_OPTIONS)
  if (error) {
    const issues = describeIssues(error, ['cursor']).slice(0, MAX_LISTED_ISSUES)
    const message = `${issues.join(' ')} Call it without arguments.`
    return { ok: false, code: 'invalid_arguments', error: message }
  }
  const startIndex = data.cursor ? attachments.findIndex(({ id }) => id === data.cursor) : 0
  if (startIndex < 0) {
    const { code, message } = createStaleCursorError()
    return { ok: false, code, error: message }
  }
  let remainingLength = MAX_LISTING_LENGTH - JSON.stringify(self ?? '').length
  const results = attachments.slice(startIndex).filter((item) => {
    remainingLength -= JSON.stringify(item).length + 1
    return remainingLength >= 0
  })
  const listing = { ok: true as const, ...(self && { userRecord: self }), results }
  const next = attachments[startIndex + results.length]?.id
  if (next) {
    const notice = "There are more. To continue, call again with 'next' as 'cursor'."
    return { ...listing, next, notice }
  }
  if (results.length) return listing
  return { ...listing, notice: 'Nothing is attached. Only the user can attach an item.' }
}
