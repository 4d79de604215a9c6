import type { ApiError } from '../common/errors.ts'
import { computeDigest } from '../common/ids.ts'
import {
  appendUserInstructions,
  buildInstructions,
  listAvailableTools,
} from '../conversation/context.ts'
import { evaluateDraftVisibility } from '../conversation/draft-visibility.ts'
import { parseBasis, replayHistory } from '../conversation/history.ts'
import type { Job } from '../conversation/job-queue.ts'
import type { JobHandler, JobOutcome } from '../conversation/job-runner.ts'
import type { ConversationState } from '../conversation/state.ts'
import { waitForPendingUploads } from '../conversation/uploads/pending-uploads.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { describeTool, type Tool } from '../tools/tool.ts'
import { runModelStep } from './model-step.ts'
import {
  alignHistoryForCache,
  appendChatInstructions,
  buildSystemPrompt,
  toAiSdkMessages,
  toPromptMessages,
} from './prompt.ts'
import { filterSharedTools, findSharedTeams } from './shared-tools.ts'
import { runPendingCalls } from './tool-calls.ts'
import {
  type Draft,
  joinTextEvents,
  listCitedNumbers,
  TURN_BUDGET,
  type Turn,
  type TurnEventSink,
} from './turn.ts'
import { releaseImages } from './turn-images.ts'

/** A deletion always restarts the draft, so the new one must be able to report and continue. */
function describeWrite({ name, executed, succeeded }: Turn['resolvedWrites'][number]): string {
  if (!executed) return `I declined a call of ${name}.`
  return succeeded
    ? `${name} has already been run for this, and succeeded. Do not repeat that call. ` +
        'Do only what remains, if anything.'
    : `${name} has already been run for this. Do not run it again.`
}

/** The model loop. Each step first checks that the user can still view the turn's sources. */
export class TurnJobHandler implements JobHandler<Turn> {
  readonly #state: ConversationState
  readonly #sink: TurnEventSink

  constructor(state: ConversationState, sink: TurnEventSink) {
    this.#state = state
    this.#sink = sink
  }

  async runStep(job: Job<Turn>): Promise<JobOutcome> {
    const state = this.#state
    const turn = job.body
    const isFirstStep = !turn.seq
    this.#logQuestion(job)
    const graph = state.createGraph({ user: turn.user })
    const [availableTools, visibility, hasWaited] = await Promise.all([
      listAvailableTools(state, graph),
      turn.draft && evaluateDraftVisibility(state, graph, turn.draft.fromSequence),
      isFirstStep && waitForPendingUploads(state, graph.database, turn.user),
    ])
    // The user's tools may have changed meanwhile.
    if (hasWaited) return { status: 'continue' }
    const userTools = availableTools.filter(({ writes }) => turn.canApprove || !writes)
    const toolset = [buildInstructions(state, userTools), userTools.map(describeTool)]
    const toolsetDigest = computeDigest(JSON.stringify(toolset))
    // A decided call runs before the restart, so that a deploy does not discard an approval.
    const isOutdated =
      turn.draft?.toolsetDigest !== toolsetDigest && !turn.draft?.pending[0]?.decision
    if (turn.draft && (!visibility?.isVisibleToUser || isOutdated)) {
      releaseImages(turn.draft)
      turn.draft = undefined
      this.#sink.emitEvent(job, ['restart', {}])
    }
    turn.draft ??= await this.#createDraft(turn, graph, userTools, toolsetDigest)
    const { draft } = turn
    state.queue.saveJob(job)

    if (draft.answered) return this.#finishTurn(job, draft)
    const tools = filterSharedTools(userTools, draft.teams)
    const step = { state, sink: this.#sink, job, draft, tools }
    await (draft.pending.length ? runPendingCalls(step) : runModelStep(step))
    return turn.waiting ? this.#stopTurn(job) : { status: 'continue' }
  }

  handleFailure(job: Job<Turn>, { code, message }: ApiError): JobOutcome {
    const turn = job.body
    this.#logQuestion(job)
    const hasWritten = turn.resolvedWrites.some(({ executed }) => executed)
    const warning = hasWritten ? ' A change that you approved may have been made.' : ''
    releaseImages(turn.draft)
    turn.draft = undefined
    turn.ended = { failure: { code, error: message + warning } }
    this.#state.log.appendEvent(turn.user, { action: 'turn', outcome: code })
    return this.#stopTurn(job)
  }

  /** A question enters history when its turn starts, so that each is followed by its own answer. */
  #logQuestion(job: Job<Turn>): void {
    const { user, question, seq } = job.body
    if (seq) return
    job.body.seq = this.#state.log.append({ user, kind: 'user', body: { content: question } })
    this.#state.queue.saveJob(job)
  }

  async #createDraft(
    turn: Turn,
    graph: UserGraph,
    tools: Tool[],
    toolsetDigest: string,
  ): Promise<Draft> {
    const state = this.#state
    const { user, question, seq, resolvedWrites } = turn
    const audience = await this.#sink.getAudience(turn)
    const teams = audience && (await findSharedTeams(graph, tools, audience))
    const options = { maxTokens: TURN_BUDGET.historyTokens, audience, excludedSeq: seq }
    const { history, listing, self, dependencies } = await replayHistory(state, { user }, options)
    const toolInstructions = buildInstructions(state, filterSharedTools(tools, teams))
    const chatInstructions = appendChatInstructions(state.requireMetadata(), toolInstructions)
    // Not in `toolsetDigest`, so that a new date restarts no draft and discards no approval.
    const instructions = appendUserInstructions(chatInstructions, user, self)
    // The model can repeat a tool's description, and people can join before the answer is posted.
    if (teams?.length) state.log.append({ user, kind: 'shown', provenance: { nodes: [], teams } })
    // The note of an executed write reveals that its target existed, so the answer is private.
    if (resolvedWrites.some(({ executed }) => executed))
      state.log.append({ user, kind: 'shown', provenance: { nodes: [], counted: [] } })
    const writeNotes = resolvedWrites.map((write) => `\n\n(${describeWrite(write)})`)
    return {
      basis: history.basis,
      fromSequence: parseBasis(state, user, history.basis),
      toolsetDigest,
      teams,
      instructions: buildSystemPrompt({ instructions, attachments: listing }),
      messages: toAiSdkMessages([
        ...toPromptMessages(alignHistoryForCache(history), user),
        { role: 'user', content: question.trimEnd() + writeNotes.join('') },
      ]),
      pending: [],
      historySnippetNumbers: state.log.listSnippetNumbers(dependencies),
      readSnippetNumbers: [],
      readItemTitles: {},
      events: [],
    }
  }

  #finishTurn(job: Job<Turn>, draft: Draft): JobOutcome {
    this.#state.log.append({
      user: job.body.user,
      kind: 'answer',
      fromSequence: draft.fromSequence,
      body: { content: joinTextEvents(draft.events), citations: listCitedNumbers(draft.events) },
      audit: { action: 'turn', outcome: 'ok' },
    })
    releaseImages(draft)
    draft.messages = []
    job.body.ended = {}
    return this.#stopTurn(job)
  }

  /** The job stays stored, so that the sink can deliver it. The sink deletes it afterwards. */
  #stopTurn(job: Job<Turn>): JobOutcome {
    return { status: 'suspend', onStored: () => this.#sink.handleStop(job) }
  }
}
