import { ApiError, type ToolErrorCode } from '../common/errors.ts'
import { computeDigest, isId } from '../common/ids.ts'
import { quoteName } from '../common/text/strings.ts'
import { formatSuggestion } from '../common/text/suggestions.ts'
import { defineMemberOperation } from '../conversation/session.ts'
import { callTool } from '../conversation/tool-calls.ts'
import { loadVisibleItems } from '../storage/query/items.ts'
import type { Tool } from '../tools/tool.ts'
import { jsonObjectSchema } from '../wire/primitives.ts'
import type { ToolResponse, ToolResult } from '../wire/tools.ts'
import { buildResultMessage } from './prompt.ts'
import type { Approval, PendingCall, TurnEvent, TurnStep } from './turn.ts'
import { isToolBudgetExhausted } from './turn.ts'
import { retainImages } from './turn-images.ts'

const createErrorResult = (code: ToolErrorCode, error: string): ToolResult => ({
  ok: false,
  code,
  error,
})

const OVER_BUDGET = createErrorResult(
  'over_budget',
  'This turn cannot read any more. Answer from what you have, and say what you did not read.',
)
const DECLINED = createErrorResult(
  'declined',
  'The user declined this call, so nothing was changed. Do not try it again.',
)
const ALREADY_RUN = createErrorResult(
  'already_run',
  'An identical call already ran in this turn. Tell the user its outcome.',
)
const INTERRUPTED = createErrorResult(
  'interrupted',
  'This call was interrupted, and may or may not have been saved. Do not repeat it. ' +
    'Read the record to find out, or tell the user.',
)

/** The errors after which a write may have been saved. */
const MAYBE_SAVED_CODES: string[] = ['tool_failed', 'partly_saved']

/** Runs the model's pending calls in order. Stops before an approval and after a write. */
export async function runPendingCalls(step: TurnStep): Promise<void> {
  const { state, job, draft } = step
  const { usage } = job.body
  for (let pending = draft.pending[0]; pending; pending = draft.pending[0]) {
    const result = await resolveCall(step, pending)
    if (!result) return
    usage.calls++
    usage.output += JSON.stringify(result).length
    draft.messages.push(buildResultMessage(pending.toolCallId, pending.toolName, result))
    draft.pending.shift()
    state.queue.saveJob(job)
    // A deletion revokes the draft. It must restart before the user is asked to approve more of it.
    if (pending.decision === 'begun') return
  }
}

/** Returns undefined if the call waits for an approval. */
async function resolveCall(step: TurnStep, pending: PendingCall): Promise<ToolResult | undefined> {
  const { job, tools } = step
  const { toolName } = pending
  if (isToolBudgetExhausted(job.body.usage)) return OVER_BUDGET
  const tool = tools.find(({ name }) => name === toolName)
  if (!tool) {
    const suggestion = formatSuggestion(
      toolName,
      tools.map(({ name }) => name),
    )
    const message = `There is no tool ${quoteName(toolName)}. ${suggestion}`
    return createErrorResult('unknown_tool', message)
  }
  const args = jsonObjectSchema.safeParse(pending.input).data
  if (args) return sendCall(step, pending, tool, args)
  const message = `The arguments were not a JSON object. Correct this and call ${toolName} again.`
  return createErrorResult('invalid_arguments', message)
}

async function sendCall(
  { state, sink, job, draft }: TurnStep,
  pending: PendingCall,
  { name, label, writes }: Tool,
  args: Record<string, unknown>,
): Promise<ToolResult | undefined> {
  const turn = job.body
  const caller = { user: turn.user }
  const { call, decision } = pending
  const finishCall = (result: ToolResult, finalLabel = label): ToolResult => {
    const event: TurnEvent = [
      'tool',
      { call, name, label: finalLabel, state: 'done', ok: result.ok },
    ]
    draft.events.push(event)
    sink.emitEvent(job, event)
    return result
  }
  if (decision === 'begun') return finishCall(INTERRUPTED)
  const digest = computeDigest(JSON.stringify([name, Object.entries(args).sort()]))
  const earlierWrite = turn.resolvedWrites.find((write) => write.digest === digest)
  if (earlierWrite) return earlierWrite.executed ? ALREADY_RUN : DECLINED
  if (decision) turn.resolvedWrites.push({ name, digest, executed: decision === 'approved' })
  if (decision === 'declined') return finishCall(DECLINED)
  if (decision) {
    pending.decision = 'begun'
    state.queue.saveJob(job)
  }
  if (decision || !writes) sink.emitEvent(job, ['tool', { call, name, label, state: 'running' }])
  try {
    const response = await callTool(state, caller, {
      name,
      args,
      basis: draft.basis,
      needsApproval: !decision,
    })
    const result = retainImages(state.env, draft, call, response)
    draft.readSnippetNumbers.push(...response.snippets.map(({ number }) => number))
    for (const { id, title } of listReadItems(response)) draft.readItemTitles[id] = title
    const write = decision && turn.resolvedWrites.at(-1)
    if (write && result.ok) write.succeeded = true
    // A rejected write saved nothing, so it can be tried again.
    if (write && !result.ok && !MAYBE_SAVED_CODES.includes(result.code)) turn.resolvedWrites.pop()
    return finishCall(result, response.label)
  } catch (error) {
    if (!(error instanceof ApiError) || error.code !== 'needs_approval') throw error
    const ids = Object.values(args).flat().filter(isId)
    const titles = ids.length ? await loadTitles(state, caller, ids) : undefined
    turn.waiting = { approval: { call, name, label, arguments: args, titles }, from: Date.now() }
  }
}

/** A record without text has no snippet, but its history entry names it. */
function listReadItems({ snippets, history }: ToolResponse): { id: string; title: string }[] {
  const { id, name, title = name } = jsonObjectSchema.safeParse(history).data ?? {}
  return isId(id) && typeof title === 'string' ? [{ id, title }, ...snippets] : snippets
}

/** The user needs the titles to know what they are approving. */
const loadTitles = defineMemberOperation(
  async ({ graph }, ids: string[]): Promise<Approval['titles']> => {
    const items = await loadVisibleItems(graph, ids)
    return Object.fromEntries(items.map((item) => [item.id, item.reveal().title]))
  },
)
