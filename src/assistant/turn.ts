import type { ModelMessage } from 'ai'
import { ApiError } from '../common/errors.ts'
import type { Idempotency } from '../common/idempotency.ts'
import { LIMITS } from '../common/limits.ts'
import type { Job } from '../conversation/job-queue.ts'
import { defineMemberOperation, type Session } from '../conversation/session.ts'
import type { ConversationState } from '../conversation/state.ts'
import type { Audience } from '../storage/access/audience.ts'
import { enforceRateLimit } from '../storage/rate-limits.ts'
import type { Tool } from '../tools/tool.ts'
import type { ChatEventData } from '../wire/chat-events.ts'
import { assertModelConfigured } from './settings.ts'

export const TURN_JOB = 'turn'

/** The limits of one turn. `output` counts the characters of tool results. */
export const TURN_BUDGET = { steps: 12, calls: 40, output: 128_000, historyTokens: 24_000 } as const

export const isToolBudgetExhausted = ({ calls, output }: TurnUsage): boolean =>
  calls >= TURN_BUDGET.calls || output >= TURN_BUDGET.output

/** The last step is reserved for the answer. */
export const isAnswerRequired = (usage: TurnUsage): boolean =>
  usage.steps >= TURN_BUDGET.steps - 1 || isToolBudgetExhausted(usage)

export const createOverBudgetError = (): ApiError =>
  new ApiError('over_budget', 'This needs more steps than one turn allows. Ask something narrower.')

export type Approval = ChatEventData['approval']

export type TurnEvent = {
  [Name in keyof ChatEventData]: [name: Name, data: ChatEventData[Name]]
}[keyof ChatEventData]

// The types below are the body of a stored job, so renaming a property needs an entry in
// `STORED_NAMES` of conversation/job-queue.ts.

/** A call that the model made and that has no result yet. */
export interface PendingCall {
  call: string
  toolCallId: string
  toolName: string
  input: unknown
  /** A write is `begun` from just before it runs, so that a restart does not run it again. */
  decision?: 'approved' | 'declined' | 'begun'
}

/** Everything that a turn has read from the workspace. It is discarded if any of it is revoked. */
export interface Draft {
  basis: string
  /** The log `seq` that `basis` names. */
  fromSequence: number
  /** A digest of the instructions and tools that it started with. */
  toolsetDigest: string
  /** In a group: the teams that the whole audience shares. Only their tools are available. */
  teams?: string[]
  instructions: string
  messages: ModelMessage[]
  /** The id of each call with an image, by the index of its result in `messages`. */
  imageCalls?: Record<number, string>
  pending: PendingCall[]
  /** The numbers of the citable snippets that the history depends on. */
  historySnippetNumbers: number[]
  /** The numbers of the snippets that this turn read. */
  readSnippetNumbers: number[]
  /** The title of each item that this turn read, by id. */
  readItemTitles: Record<string, string>
  /** The events sent to the user, with one text event for each step and one event for each call. */
  events: TurnEvent[]
  answered?: boolean
}

type TurnUsage = Record<'steps' | 'calls' | 'output', number>

export interface Turn {
  user: string
  question: string
  /** Whether a person can approve a write. If not, tools that write are unavailable. */
  canApprove: boolean
  /** For a chat platform: the sender, to whom the reply goes. */
  sender?: unknown
  /** For an HTTP request that had an Idempotency-Key. */
  idempotency?: Idempotency
  /** The log `seq` of the question, once the turn has started. */
  seq?: number
  draft?: Draft
  usage: TurnUsage
  /** The writes that were executed or declined. They outlast a discarded draft. */
  resolvedWrites: { name: string; digest: string; executed: boolean; succeeded?: true }[]
  /** The approval that it waits for, and since when. */
  waiting?: { approval: Approval; from: number }
  ended?: { failure?: ChatEventData['error'] }
}

/** Receives a turn's output. */
export interface TurnEventSink {
  /** Returns who else would read the answer. */
  getAudience(turn: Turn): Promise<Audience | undefined>
  emitEvent(job: Job<Turn>, event: TurnEvent): void
  /** The turn has ended, or waits for an approval. */
  handleStop(job: Job<Turn>): void
}

export const joinTextEvents = (events: TurnEvent[] = []): string =>
  events.map(([name, data]) => (name === 'text' ? data.text : '')).join('')

export const listCitedNumbers = (events: TurnEvent[]): number[] =>
  events.flatMap(([name, data]) => (name === 'citation' ? data.number : []))

/** Rejects a turn that could not run, before it is stored. */
export async function assertCanStartTurn({
  state,
  graph,
}: Pick<Session, 'state' | 'graph'>): Promise<void> {
  await graph.assertUserEnabled()
  assertModelConfigured(state.env)
  await enforceRateLimit(graph.database, graph.user, 'model turns', LIMITS.turnsPerMinute)
  state.requireMetadata()
}

/** Stores a turn. A question asked while an approval was pending withdraws that approval. */
export function enqueueTurn(
  state: ConversationState,
  request: Pick<Turn, 'user' | 'question' | 'canApprove' | 'sender' | 'idempotency'>,
  { askedAt = Date.now(), isUrgent = false } = {},
): Job<Turn> {
  const { user } = request
  for (const job of state.queue.listUserJobs<Turn>(user)) {
    const { waiting, ended } = job.body
    const isWithdrawn = waiting && request.canApprove && waiting.from <= askedAt
    if (isWithdrawn) recordDecision(state, user, waiting.approval, 'withdrawn')
    if (isWithdrawn || ended) state.queue.removeJob(job)
  }
  const turn: Turn = { ...request, usage: { steps: 0, calls: 0, output: 0 }, resolvedWrites: [] }
  return state.queue.enqueueJob(TURN_JOB, turn, { user, isUrgent })
}

/** Only the asker decides, once. The arguments that run are the stored ones. */
export const resolveApproval = defineMemberOperation(
  async (
    { state, graph, user },
    call: string,
    isApproved: boolean,
    request?: Idempotency,
  ): Promise<void> => {
    await graph.assertUserEnabled()
    state.requireMetadata()
    await state.requests.runOnce(user, request, {
      async execute(saveOutcome) {
        const job = state.queue
          .listUserJobs<Turn>(user)
          .find(({ body }) => body.waiting?.approval.call === call)
        const pending = job?.body.draft?.pending[0]
        if (!job?.body.waiting || !pending) {
          const message = 'No such call is waiting for your approval. It may be decided already.'
          throw new ApiError('not_found', message)
        }
        pending.decision = isApproved ? 'approved' : 'declined'
        recordDecision(state, user, job.body.waiting.approval, pending.decision)
        job.body.waiting = undefined
        state.queue.resumeJob(job)
        saveOutcome(call)
      },
      async replay() {},
    })
  },
)

function recordDecision(
  state: ConversationState,
  user: string,
  { name }: Approval,
  outcome: string,
): void {
  state.log.appendEvent(user, { action: 'approval', tool: name, outcome })
}

/** The inputs of one step of a turn, after its draft has passed the access check. */
export interface TurnStep {
  state: ConversationState
  sink: TurnEventSink
  job: Job<Turn>
  draft: Draft
  tools: Tool[]
}
