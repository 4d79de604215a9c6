import { assertCanStartTurn, enqueueTurn } from '../assistant/turn.ts'
import { ApiError } from '../common/errors.ts'
import { LIMITS } from '../common/limits.ts'
import { ensureChatConversation, ensureIndexed } from '../conversation/creation.ts'
import type { Job } from '../conversation/job-queue.ts'
import { isRetryableError, type JobHandler, type JobOutcome } from '../conversation/job-runner.ts'
import type { ConversationState } from '../conversation/state.ts'
import { addFile } from '../conversation/uploads/uploader.ts'
import { reserveBytes } from '../ingest/files/memory-limits.ts'
import { sanitizeFileName } from '../ingest/files/write-file.ts'
import type { IncomingMessage, SharedFile } from './adapters/adapter.ts'
import { parseButtonAction, parseCommand } from './command-syntax.ts'
import { formatHelp, runButtonAction, runCommand } from './commands.ts'
import { enqueueMessage, type Reply } from './outbox.ts'
import type { Author, ChatThread } from './thread.ts'

export const INCOMING_JOB = 'incoming'

/** The body of a stored job. */
interface ReceivedMessage extends IncomingMessage {
  /** The time of receipt, in epoch milliseconds. */
  at: number
  /** The names of the files attached so far. */
  attached: string[]
  /** One sentence for each file that could not be attached or read. */
  fileErrors: string[]
}

export function receiveMessage(
  state: ConversationState,
  id: string,
  message: IncomingMessage,
): void {
  const { sender, buttonValue } = message
  const chat = state.metadata?.chat
  // A button refers to an existing conversation, and never creates one.
  if (buttonValue !== undefined && !chat) return
  ensureChatConversation(state, id, sender.platform, chat?.direct ?? sender.direct)
  const body: ReceivedMessage = { ...message, at: Date.now(), attached: [], fileErrors: [] }
  if (state.queue.claimDeliveryKey(message.key)) state.queue.enqueueJob(INCOMING_JOB, body)
}

/** Resolves a message's user, attaches its files, and then runs its command or starts its turn. */
export class Inbox implements JobHandler<ReceivedMessage> {
  readonly #thread: ChatThread

  constructor(thread: ChatThread) {
    this.#thread = thread
  }

  async runStep(job: Job<ReceivedMessage>): Promise<JobOutcome> {
    const thread = this.#thread
    const { state } = thread
    const message = job.body
    const { sender, files } = message
    const [user] = await Promise.all([thread.resolveUser(sender), ensureIndexed(state)])
    if (!user) {
      const text =
        'Your account is not linked to a user yet. ' +
        `Ask the admin to link ${sender.account} to you, and then ask again.`
      return this.#finishWithReply(message, { text })
    }
    await state.createGraph({ user }).assertUserEnabled()
    const author: Author = { user, sender, sentAt: message.sentAt ?? message.at }
    const buttonAction = parseButtonAction(message.buttonValue ?? '')
    if (buttonAction) {
      // A client can forge a button's value, so it gives a non-participant no access.
      if (!thread.isParticipant(user))
        throw new ApiError('not_found', 'This button no longer works.')
      return this.#finishWithReply(
        message,
        await runButtonAction(thread, author, buttonAction),
        user,
      )
    }
    if (message.inThread && !thread.hasParticipants()) {
      files.unshift(...((await thread.getAdapter(sender).listOpeningFiles?.(sender)) ?? []))
      state.queue.saveJob(job)
    }
    await thread.grantPostedFiles(author)
    const [file] = files
    if (!file) return this.#handleText(message, author)
    await this.#attachFile(message, author, file)
    files.shift()
    return { status: 'continue' }
  }

  handleFailure({ body }: Job<ReceivedMessage>, { message }: ApiError): JobOutcome {
    return this.#finishWithReply(body, { text: message })
  }

  async #handleText(message: ReceivedMessage, author: Author): Promise<JobOutcome> {
    const thread = this.#thread
    const { state } = thread
    const { user, sender } = author
    const { text, attached, fileErrors, at: askedAt } = message
    const command = parseCommand(text)
    if (command && command.name !== 'ask')
      return this.#finishWithReply(message, await runCommand(thread, author, command), user)
    const question = command ? command.argument : text
    if (question && (attached.length || !fileErrors.length)) {
      await assertCanStartTurn({ state, graph: state.createGraph({ user }) })
      const onStored = (): void => {
        this.#enqueueReply(message)
        enqueueTurn(
          state,
          { user, question, canApprove: true, sender },
          { askedAt, isUrgent: true },
        )
      }
      return { status: 'done', onStored }
    }
    if (attached.length) {
      const prompt = `Attached ${attached.join(', ')}. What would you like to know?`
      return this.#finishWithReply(message, { text: prompt })
    }
    const help = { text: formatHelp(thread.getAdapter(sender)) }
    return this.#finishWithReply(message, fileErrors.length ? undefined : help)
  }

  async #attachFile(
    { attached, fileErrors }: ReceivedMessage,
    author: Author,
    file: SharedFile,
  ): Promise<void> {
    const thread = this.#thread
    const { sender } = author
    const name = `'${sanitizeFileName(file.name)}'`
    try {
      if (!thread.isAttached(file.id)) {
        const { unreadable } = await addFile(
          thread.createUploadTarget(author, file),
          async (resources) => {
            resources.use(await reserveBytes(file.size ?? LIMITS.fileBytes))
            return thread.getAdapter(sender).downloadFile(file)
          },
          sender.platform,
        )
        if (unreadable) fileErrors.push(`${name} could not be read. ${unreadable.problem}`)
      }
      attached.push(name)
    } catch (error) {
      if (!(error instanceof ApiError) || isRetryableError(error)) throw error
      fileErrors.push(`${name} was not attached. ${error.message}`)
    }
  }

  #finishWithReply(message: ReceivedMessage, reply?: Reply, user?: string): JobOutcome {
    return { status: 'done', onStored: () => this.#enqueueReply(message, reply, user) }
  }

  /** Sends the file errors and `reply` as one message, unless both are empty. */
  #enqueueReply({ sender, fileErrors }: ReceivedMessage, reply?: Reply, user?: string): void {
    const text = [...fileErrors, reply?.text ?? []].flat().join('\n')
    if (text) enqueueMessage(this.#thread.state, { ...reply, text, sender, user })
  }
}
