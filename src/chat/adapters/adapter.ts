import { ApiError } from '../../common/errors.ts'
import { nodeId } from '../../common/ids.ts'
import type { Upload } from '../../ingest/files/write-file.ts'

/** A key of the registry, which is also the prefix of the platform's account names. */
export type Platform = string

// The types from here to `IncomingMessage` are stored in job bodies.

/** Where a message is posted. */
export interface Address {
  chat: string
  thread?: string
  replyTo?: string
}

/** The account that sent a message, and where it was sent. */
export interface MessageSender {
  platform: Platform
  account: string
  address: Address
  /** Whether only the account and the bot can read it. */
  direct: boolean
}

export interface SharedFile {
  id: string
  name: string
  contentType?: string
  size?: number
  url?: string
  /** Set if someone other than the message's sender posted it. */
  isFromOtherMember?: boolean
}

export interface Button {
  label: string
  /** At most 64 bytes. The platform returns it as `buttonValue`. */
  value: string
}

/** A message for the bot or a button click, independent of the platform. */
export interface IncomingMessage {
  /** The same for every delivery of one message. */
  key: string
  sender: MessageSender
  text: string
  files: SharedFile[]
  /** Whether it replies in a thread whose first message is not in the webhook. */
  inThread?: boolean
  /** The value of the clicked button. */
  buttonValue?: string
  /** The platform's time of the message, in epoch milliseconds. */
  sentAt?: number
}

/** A Slack channel or Telegram chat, with all its threads. */
export interface ChannelRef {
  platform: Platform
  chat: string
}

/** The platform's report that a member left a channel. */
export interface Departure {
  chat: string
  /** The platform's user id, or `ALL_MEMBERS` if the bot can no longer observe the channel. */
  member: string
  /** The names under which the member's account can be linked. */
  accounts: string[]
  /** In epoch milliseconds. */
  leftAt: number
}

/** The members of a private channel. */
export interface Roster {
  accounts: string[]
  /** Set if it is shared with another workspace, whose accounts cannot be named. */
  isShared: boolean
}

/** The parsed body of a webhook request. */
export interface WebhookEvent {
  incoming?: IncomingMessage
  departure?: Departure
  /** Identifies the thread or group. A direct message has none. */
  threadKey?: string
  /** The response body that the platform expects. */
  acknowledgement?: object
}

/** A chat platform. Methods throw `ApiError`, whose message never contains the bot token. */
export interface ChatAdapter {
  /** The character that starts a command in the help text. */
  readonly commandPrefix: string
  /** Throws unless the platform signed the request. */
  parseWebhook(request: Request): Promise<WebhookEvent>
  /** Returns undefined if non-members can read the channel, or if its members cannot be listed. */
  readRoster(sender: MessageSender): Promise<Roster | undefined>
  /**
   * Returns accounts in `chat`, including each of `memberIds` that is a member. Returns an empty
   * array if the bot has no access to `chat`, and undefined if the list would be incomplete.
   */
  listMembers(chat: string, memberIds: string[]): Promise<string[] | undefined>
  /** Returns the user of an unlinked account, if the platform verifies their email address. */
  resolveUser?(account: string): Promise<string | undefined>
  /** Returns the files of a thread's first message. */
  listOpeningFiles?(sender: MessageSender): Promise<SharedFile[]>
  /** Returns the account that uploaded a file. */
  findFilePoster?(fileId: string): Promise<string | undefined>
  downloadFile(file: SharedFile): Promise<Upload>
  openDirectMessage(account: string): Promise<Address>
  /** Posts up to `MAX_MESSAGE_LENGTH` characters of plain text, without mentions or previews. */
  postMessage(address: Address, text: string, buttons?: Button[]): Promise<void>
  /** Notifies a user who cannot receive direct messages. Others may see the notice. */
  sendFallbackNotice(sender: MessageSender): Promise<void>
}

export const MAX_MESSAGE_LENGTH = 3000
export const CALL_TIMEOUT_SECONDS = 30

/** For direct messages, `threadKey` is the account. The hash input is a stored name. */
export const getChatConversationId = (threadKey: string): string =>
  nodeId('chat conversation', threadKey)

export const getChannelRef = ({ platform, address }: MessageSender): ChannelRef => ({
  platform,
  chat: address.chat,
})

export const getChannelKey = ({ platform, chat }: ChannelRef): string => `${platform}:${chat}`

/** Returns the platform's user id. Slack reports one user under several team ids. */
export const getMemberId = (account: string): string => account.slice(account.lastIndexOf(':') + 1)

/** Converts a platform's timestamp. A missing or invalid one is taken as the current time. */
export const toEpochMilliseconds = (seconds?: string | number): number =>
  Math.round(Number(seconds) * 1000) || Date.now()

/** The request may or may not have arrived. */
export const createNoResponseError = (platform: string): ApiError =>
  new ApiError('no_answer', `${platform} did not answer.`, { retryAfterSeconds: 0 })

/** A 429 or a 5xx is retryable. */
export const createPlatformError = (
  platform: string,
  status: number,
  reason: string,
  retryAfterSeconds = 0,
): ApiError =>
  new ApiError(
    'platform_refused',
    `${platform} rejected the request: ${reason}.`,
    status === 429 || status >= 500 ? { retryAfterSeconds } : {},
  )
