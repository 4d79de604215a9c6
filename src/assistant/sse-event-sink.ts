import type { Idempotency } from '../common/idempotency.ts'
import { evaluateDraftVisibility } from '../conversation/draft-visibility.ts'
import type { Job } from '../conversation/job-queue.ts'
import { assertCanWriteAsUser } from '../conversation/messages.ts'
import { defineMemberOperation, type Session } from '../conversation/session.ts'
import type { ConversationState } from '../conversation/state.ts'
import {
  assertCanStartTurn,
  enqueueTurn,
  joinTextEvents,
  type Turn,
  type TurnEvent,
  type TurnEventSink,
} from './turn.ts'

// Keeps proxies from closing an idle stream, and detects a disconnected client.
const HEARTBEAT_INTERVAL_MS = 15_000

/** One client's server-sent events. Writes are not awaited, so no client delays a turn. */
class SseSubscriber {
  readonly #pipe = new IdentityTransformStream()
  readonly #writer = this.#pipe.writable.getWriter()
  readonly #heartbeat = setInterval(() => this.#writeText(': waiting\n\n'), HEARTBEAT_INTERVAL_MS)
  readonly stream = this.#pipe.readable

  constructor() {
    this.#writeText(': open\n\n')
  }

  sendEvents(events: TurnEvent[]): void {
    for (const [name, data] of events)
      this.#writeText(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`)
  }

  /** Sends `finalEvents` and closes the stream. Returns whether the client read all of it. */
  close(finalEvents: TurnEvent[]): Promise<boolean> {
    this.sendEvents(finalEvents)
    clearInterval(this.#heartbeat)
    return this.#writer.close().then(
      () => true,
      () => false,
    )
  }

  #writeText(text: string): void {
    this.#writer.write(Buffer.from(text)).catch(() => clearInterval(this.#heartbeat))
  }
}

interface ActiveStream {
  subscribers: SseSubscriber[]
  /** These joined after part of the draft was revoked. They receive nothing until it restarts. */
  pausedSubscribers: SseSubscriber[]
  /** The events sent so far, including those of the step that is not stored yet. */
  events: TurnEvent[]
}

/** `endedJob` keeps a finished turn for a repeated request, after the queue has deleted the job. */
interface TurnOutcome {
  jobId: number
  endedJob?: Job<Turn>
}

const EMPTY_DONE_EVENT: TurnEvent = ['done', { text: '' }]
const DELETED_EVENT: TurnEvent = [
  'error',
  { code: 'not_found', error: 'This conversation was deleted.' },
]

function buildFinalEvents({ waiting, ended, draft }: Turn): TurnEvent[] {
  const done: TurnEvent = ['done', { text: joinTextEvents(draft?.events) }]
  if (waiting) return [['approval', waiting.approval], done]
  return ended?.failure ? [['error', ended.failure], done] : [done]
}

/** Streams the turns that were started over HTTP. */
export class SseEventSink implements TurnEventSink {
  readonly #state: ConversationState
  readonly #streamsByJobId = new Map<number, ActiveStream>()

  constructor(state: ConversationState) {
    this.#state = state
    state.onErase = () => {
      for (const { subscribers, pausedSubscribers } of this.#streamsByJobId.values())
        for (const subscriber of [...subscribers, ...pausedSubscribers])
          void subscriber.close([DELETED_EVENT, EMPTY_DONE_EVENT])
      this.#streamsByJobId.clear()
    }
  }

  readonly startTurn = defineMemberOperation(
    (session, question: string, idempotency?: Idempotency): Promise<ReadableStream> => {
      const { state, caller, user } = session
      assertCanWriteAsUser(session)
      return state.requests.runOnce<TurnOutcome, ReadableStream>(user, idempotency, {
        execute: async (saveOutcome) => {
          await assertCanStartTurn(session)
          const canApprove = !caller.agent && !caller.readOnly
          const job = enqueueTurn(state, { user, question, canApprove, idempotency })
          saveOutcome({ jobId: job.id })
          const subscriber = new SseSubscriber()
          this.#getStream(job).subscribers.push(subscriber)
          return subscriber.stream
        },
        replay: ({ jobId }) =>
          this.#subscribe(session, () => {
            const queued = state.queue.listUserJobs<Turn>(user).find(({ id }) => id === jobId)
            const record = idempotency && state.requests.findRecord<TurnOutcome>(user, idempotency)
            return queued ?? record?.outcome?.endedJob
          }),
      })
    },
  )

  /** Streams the user's running turn, else a waiting one, else one that ended undelivered. */
  readonly watchTurn = defineMemberOperation(
    (session): Promise<ReadableStream> =>
      this.#subscribe(session, () => {
        const jobs = session.state.queue.listUserJobs<Turn>(session.user)
        const running = jobs.find(({ body }) => !body.waiting && !body.ended)
        return running ?? jobs.find(({ body }) => body.waiting) ?? jobs.at(-1)
      }),
  )

  /** Streams the turn that `findJob` returns from its start, if the user can still view it. */
  async #subscribe(
    session: Session,
    findJob: () => Job<Turn> | undefined,
  ): Promise<ReadableStream> {
    const { state, graph } = session
    const fromSequence = findJob()?.body.draft?.fromSequence
    const visibility = await (fromSequence === undefined
      ? graph.assertUserEnabled()
      : evaluateDraftVisibility(state, graph, fromSequence))
    state.requireMetadata()
    const job = findJob()
    const draft = job?.body.draft
    // The turn advanced during the query, so `visibility` describes another draft.
    if (draft && draft.fromSequence !== fromSequence) return this.#subscribe(session, findJob)
    const isRevoked = draft !== undefined && !visibility?.isVisibleToUser
    const subscriber = new SseSubscriber()
    if (!job || (job.body.ended && isRevoked)) void subscriber.close([EMPTY_DONE_EVENT])
    else if (isRevoked) this.#pauseSubscriber(job, subscriber)
    else if (job.body.ended || job.body.waiting) {
      subscriber.sendEvents(draft?.events ?? [])
      this.#closeSubscribers(job, [subscriber])
    } else {
      const stream = this.#getStream(job)
      subscriber.sendEvents(stream.events)
      stream.subscribers.push(subscriber)
    }
    return subscriber.stream
  }

  /** A running turn restarts at its next step. One that waits for an approval is restarted here. */
  #pauseSubscriber(job: Job<Turn>, subscriber: SseSubscriber): void {
    this.#getStream(job).pausedSubscribers.push(subscriber)
    if (!job.body.waiting) return
    job.body.waiting = undefined
    job.body.draft = undefined
    this.emitEvent(job, ['restart', {}])
    this.#state.queue.resumeJob(job)
  }

  async getAudience(): Promise<undefined> {}

  emitEvent(job: Job<Turn>, event: TurnEvent): void {
    const stream = this.#getStream(job)
    const [name] = event
    for (const subscriber of stream.subscribers) subscriber.sendEvents([event])
    if (name === 'restart') stream.events = []
    else stream.events.push(event)
    if (!job.body.draft) stream.subscribers.push(...stream.pausedSubscribers.splice(0))
  }

  handleStop(job: Job<Turn>): void {
    const { subscribers, pausedSubscribers } = this.#getStream(job)
    const { user, idempotency, ended, draft } = job.body
    if (idempotency && ended) {
      const outcome: TurnOutcome = { jobId: job.id, endedJob: job }
      this.#state.requests.saveRecord(user, idempotency, { outcome })
    }
    if (draft)
      for (const paused of pausedSubscribers.splice(0)) void paused.close([EMPTY_DONE_EVENT])
    this.#closeSubscribers(job, [...subscribers, ...pausedSubscribers])
    this.#streamsByJobId.delete(job.id)
  }

  /** An answer is kept until a client reads it. A failure is kept until the next question. */
  #closeSubscribers(job: Job<Turn>, subscribers: SseSubscriber[]): void {
    const { ended } = job.body
    for (const subscriber of subscribers) {
      void subscriber.close(buildFinalEvents(job.body)).then((wasRead) => {
        if (wasRead && ended && !ended.failure) this.#state.queue.removeJob(job)
      })
    }
  }

  #getStream({ id, body }: Job<Turn>): ActiveStream {
    return this.#streamsByJobId.getOrInsertComputed(id, () => ({
      subscribers: [],
      pausedSubscribers: [],
      events: [...(body.draft?.events ?? [])],
    }))
  }
}
