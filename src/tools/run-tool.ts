import type { z } from 'zod'
import { ApiError } from '../common/errors.ts'
import { INVALID_ID_MESSAGE } from '../common/id-format.ts'
import { isId } from '../common/ids.ts'
import { LIMITS } from '../common/limits.ts'
import { truncateText } from '../common/text/strings.ts'
import { describeIssues, PARSE_OPTIONS } from '../common/validation.ts'
import type { ToolResponse } from '../wire/tools.ts'
import { COPY_ID_HINT, listReferences, validateReferences } from './references.ts'
import { createToolError, ToolError } from './result.ts'
import type { Tool, ToolContext, ToolOutput } from './tool.ts'

// Fits in a result even if JSON escapes every character as six.
const MAX_ERROR_LENGTH = 2500
const MAX_LABEL_LENGTH = 400

/** Validates `input` and runs the tool. Any error but an `ApiError` becomes a failed result. */
export async function runTool(
  tool: Tool,
  input: Record<string, unknown>,
  context: ToolContext,
): Promise<ToolResponse & Pick<ToolOutput, 'historyKey'>> {
  const args = removeNullArguments(tool, input)
  if (isId(args.id)) context.target = args.id
  let output: ToolOutput
  try {
    const parsed = tool.input.safeParse(args, PARSE_OPTIONS)
    if (!parsed.success) throw await createArgumentError(tool, args, parsed.error, context)
    output = await tool.run(parsed.data, context)
    assertWithinResultLimit(output.result)
    assertWithinResultLimit(output.history ?? null)
  } catch (error) {
    if (error instanceof ApiError) throw error
    const { code, message } =
      error instanceof ToolError ? error : reportUnexpectedError(tool, context, error)
    output = { result: { ok: false, code, error: truncateText(message, MAX_ERROR_LENGTH) } }
    context.snippets.length = 0
  }
  if (output.result.noData === true) context.graph.hydrator.hasEmptyResult = true
  await context.graph.assertUserEnabled()
  const { result, images, history = result, historyKey } = output
  const label = truncateText(context.label, MAX_LABEL_LENGTH)
  return {
    result,
    ...(images && { images }),
    label,
    snippets: context.snippets,
    history,
    historyKey,
  }
}

/** `null` means absent, except for an argument that is both required and nullable. */
function removeNullArguments(
  { input: { shape } }: Tool,
  input: Record<string, unknown>,
): Record<string, unknown> {
  const isRequiredNullable = (name: string): boolean =>
    Object.hasOwn(shape, name) && shape[name].validate(null) && !shape[name].validate(undefined)
  return Object.fromEntries(
    Object.entries(input).filter(([name, value]) => value !== null || isRequiredNullable(name)),
  )
}

function assertWithinResultLimit(value: object | null): void {
  const { length } = JSON.stringify(value)
  if (length > LIMITS.resultLength)
    throw new RangeError(`The result or its history has ${length} characters.`)
}

/** Lists the schema's issues and the invalid references together, so one retry can fix all. */
async function createArgumentError(
  tool: Tool,
  args: Record<string, unknown>,
  error: z.ZodError,
  context: ToolContext,
): Promise<ToolError> {
  const references = listReferences(args, tool.references).filter(({ id }) => isId(id))
  const { errors } = await validateReferences(context, references)
  const description = [
    ...describeIssues(error, Object.keys(tool.input.shape)),
    ...errors.map(({ message }) => message),
  ].join(' ')
  const hasInvalidId = error.issues.some(
    ({ path, message }) => path[0] === 'id' || message === INVALID_ID_MESSAGE,
  )
  if (!hasInvalidId) {
    const remediation = `Correct this and call ${tool.name} again.`
    return createToolError('invalid_arguments', description, remediation)
  }
  const hint = await tool.suggestId?.(context, args.id)
  return createToolError('invalid_id', description, hint ?? COPY_ID_HINT)
}

/** Logs `error`, and returns an error for the model that has none of its details. */
function reportUnexpectedError(tool: Tool, context: ToolContext, error: unknown): ToolError {
  context.log.error('A reader or tool threw', { error, target: context.target })
  context.reason = 'threw'
  return createToolError(
    'tool_failed',
    `${tool.name} failed because of an error in this workspace, not in your arguments.`,
    'Tell the user that it failed. Do not guess the content.',
  )
}
