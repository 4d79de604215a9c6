import { ApiError } from '../common/errors.ts'
import { generateId } from '../common/ids.ts'
import { evaluateDraftVisibility } from '../conversation/draft-visibility.ts'
import { describeTool } from '../tools/tool.ts'
import { MarkerFilter } from './markers.ts'
import { assertModelConfigured } from './settings.ts'
import {
  createOverBudgetError,
  isAnswerRequired,
  joinTextEvents,
  listCitedNumbers,
  TURN_BUDGET,
  type TurnEvent,
  type TurnStep,
} from './turn.ts'
import { insertImages } from './turn-images.ts'

const TRUNCATION_NOTICE = '\n\n(The model stopped before the end of its answer.)'
const ACCESS_RECHECK_INTERVAL_MS = 1000

/** Sends one request to the model, streams its text, and stores its messages and calls. */
export async function runModelStep({ state, sink, job, draft, tools }: TurnStep): Promise<void> {
  const { user, sender, usage } = job.body
  assertModelConfigured(state.env)
  if (usage.steps >= TURN_BUDGET.steps) throw createOverBudgetError()
  const citableNumbers = new Set([...draft.historySnippetNumbers, ...draft.readSnippetNumbers])
  const markers = new MarkerFilter((number) => citableNumbers.has(number))
  const emittedNumbers = new Set(listCitedNumbers(draft.events))
  const citations: TurnEvent[] = []
  const separator = joinTextEvents(draft.events) ? '\n\n' : ''
  let text = ''
  let nextCheckTime = 0

  async function assertDraftVisible(): Promise<void> {
    const graph = state.createGraph({ user })
    const { isVisibleToUser } = await evaluateDraftVisibility(state, graph, draft.fromSequence)
    if (!isVisibleToUser)
      throw new ApiError('revoked', 'Your access changed meanwhile. Ask again.', {
        retryAfterSeconds: 0,
      })
    nextCheckTime = Date.now() + ACCESS_RECHECK_INTERVAL_MS
  }

  async function emitText(delta: string): Promise<void> {
    const output = text ? delta : delta.trim() && separator + delta.trimStart()
    if (!output) return
    const newNumbers = markers.citedNumbers.difference(emittedNumbers)
    // A chat platform receives nothing until the turn stops. A citation quotes its source, so
    // access is checked before each one.
    if (!sender && (newNumbers.size || Date.now() >= nextCheckTime)) await assertDraftVisible()
    text += output
    sink.emitEvent(job, ['text', { text: output }])
    for (const number of newNumbers) {
      const citation: TurnEvent = ['citation', state.getSnippet(number)]
      emittedNumbers.add(number)
      citations.push(citation)
      sink.emitEvent(job, citation)
    }
  }

  try {
    const { requestModelStep } = await import('./model.ts')
    const request = {
      instructions: draft.instructions,
      messages: insertImages(draft),
      tools: tools.map(describeTool),
      mustAnswer: isAnswerRequired(usage),
    }
    const response = await requestModelStep(state.env, request, (delta) =>
      emitText(markers.push(delta)),
    )
    await emitText(markers.end())
    const isFinal = !response.calls.length
    if (isFinal && !text && !separator) {
      const message = 'The model returned no answer. Ask again, or rephrase the question.'
      throw new ApiError('empty_answer', message)
    }
    if (isFinal && response.isTruncated) await emitText(TRUNCATION_NOTICE)
    usage.steps++
    draft.messages.push(...response.messages)
    draft.pending = response.calls.map((call) => ({ ...call, call: generateId() }))
    draft.answered = isFinal
    if (text) draft.events.push(['text', { text }], ...citations)
  } catch (error) {
    // Subscribers have received text that is not stored, so their view is rebuilt without it.
    const rollback: TurnEvent[] = text ? [['restart', {}], ...draft.events] : []
    for (const event of rollback) sink.emitEvent(job, event)
    throw error
  }
}
