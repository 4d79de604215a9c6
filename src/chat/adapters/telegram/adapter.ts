import type { Api, ApiClientOptions } from 'grammy/web'
import { z } from 'zod'
import { ApiError, createUnauthorizedError } from '../../../common/errors.ts'
import { parseJson } from '../../../common/json.ts'
import { createLogger } from '../../../common/logger.ts'
import { isSameSecret } from '../../../common/secrets.ts'
import type { WorkerSettings } from '../../../common/settings.ts'
import type { Upload } from '../../../ingest/files/write-file.ts'
import { parseCommand } from '../../command-syntax.ts'
import {
  type Address,
  type Button,
  CALL_TIMEOUT_SECONDS,
  type ChatAdapter,
  createNoResponseError,
  createPlatformError,
  type MessageSender,
  type SharedFile,
  toEpochMilliseconds,
  type WebhookEvent,
} from '../adapter.ts'
import { createStatusError, createTooLargeError, fetchFile, readWebhook } from '../http.ts'
import { hasLeft, parseTelegramDeparture } from './departures.ts'

const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024

const fileSchema = z.object({
  file_id: z.string(),
  file_name: z.string().optional(),
  mime_type: z.string().optional(),
  file_size: z.number().optional(),
})
const attachmentsSchema = z.object({
  document: fileSchema.optional(),
  photo: z.array(fileSchema).optional(),
})
const senderSchema = z.object({ id: z.int(), is_bot: z.literal(false).optional() })

const messageSchema = attachmentsSchema.extend({
  message_id: z.int(),
  date: z.int().optional(),
  from: senderSchema,
  // A message sent on behalf of a group or channel does not identify its author.
  sender_chat: z.never().optional(),
  chat: z.object({ id: z.int(), type: z.string() }),
  is_topic_message: z.boolean().optional(),
  message_thread_id: z.int().optional(),
  text: z.string().optional(),
  caption: z.string().optional(),
  reply_to_message: attachmentsSchema
    .extend({ from: z.object({ id: z.int() }).optional() })
    .optional(),
})

const updateSchema = z.object({
  message: messageSchema.optional(),
  callback_query: z.object({ id: z.string(), from: senderSchema, data: z.string() }).optional(),
})

function listFiles({ document, photo }: z.output<typeof attachmentsSchema> = {}): SharedFile[] {
  const shared = document ?? photo?.at(-1)
  if (!shared) return []
  const name = shared.file_name ?? (document ? 'file' : 'photo.jpg')
  return [{ id: shared.file_id, name, contentType: shared.mime_type, size: shared.file_size }]
}

/** Telegram detects mentions even in plain text. An invisible word joiner prevents that. */
const escapeMentions = (text: string): string => text.replace(/(?<!\w)@(?=\w)/g, '@\u2060')

/** A gateway's error page is not JSON, and the library would report it as a lost connection. */
async function fetchJson(...request: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...request)
  const { status } = response
  return status < 500
    ? response
    : Response.json({ ok: false, error_code: status, description: `status ${status}` })
}

let cachedBot: { token: string; id: number; usernames: string[] } | undefined

export class TelegramAdapter implements ChatAdapter {
  readonly commandPrefix = '/'
  readonly #token: string
  readonly #secret: string
  readonly #apiRoot: string

  constructor({ TELEGRAM_BOT_TOKEN, TELEGRAM_WEBHOOK_SECRET, TELEGRAM_API_URL }: WorkerSettings) {
    if (!TELEGRAM_BOT_TOKEN || !TELEGRAM_WEBHOOK_SECRET)
      throw new ApiError(
        'not_configured',
        "Set TELEGRAM_BOT_TOKEN and TELEGRAM_WEBHOOK_SECRET, with 'wrangler secret put'.",
      )
    this.#token = TELEGRAM_BOT_TOKEN
    this.#secret = TELEGRAM_WEBHOOK_SECRET
    this.#apiRoot = (TELEGRAM_API_URL || 'https://api.telegram.org').replace(/\/$/, '')
  }

  async parseWebhook(request: Request): Promise<WebhookEvent> {
    if (!isSameSecret(request.headers.get('x-telegram-bot-api-secret-token') ?? '', this.#secret))
      throw createUnauthorizedError(
        "The secret is wrong. Give setWebhook TELEGRAM_WEBHOOK_SECRET as its 'secret_token'.",
      )
    const input = parseJson(String(await readWebhook(request)), 'The body')
    const departure = parseTelegramDeparture(input)
    if (departure) return { departure }
    const { message, callback_query: click } = updateSchema.safeParse(input).data ?? {}
    if (!click) return message ? this.#parseMessage(message) : {}
    const { id } = click.from
    const sender: MessageSender = {
      platform: 'telegram',
      account: `telegram:${id}`,
      address: { chat: String(id) },
      direct: true,
    }
    return {
      incoming: { key: `press:${click.id}`, sender, text: '', files: [], buttonValue: click.data },
      acknowledgement: { method: 'answerCallbackQuery', callback_query_id: click.id },
    }
  }

  async #parseMessage(input: z.output<typeof messageSchema>): Promise<WebhookEvent> {
    const { chat, from, message_id, reply_to_message: repliedTo } = input
    const direct = chat.type === 'private'
    const rawText = input.text ?? input.caption ?? ''
    const text = direct ? rawText : await this.#extractAddressedText(rawText, repliedTo?.from?.id)
    if (text === undefined) return {}
    const thread = input.is_topic_message ? input.message_thread_id?.toString() : undefined
    const isFromOtherMember = repliedTo?.from?.id !== from.id
    const address = {
      chat: String(chat.id),
      thread,
      replyTo: direct ? undefined : String(message_id),
    }
    return {
      threadKey: direct ? undefined : `telegram:${chat.id}:${thread ?? ''}`,
      incoming: {
        // A private chat's message ids start again if the bot is replaced.
        key: `message:${message_id}:${input.date}`,
        sender: { platform: 'telegram', account: `telegram:${from.id}`, address, direct },
        text: text.trim(),
        files: [
          ...listFiles(repliedTo).map((file) => ({ ...file, isFromOtherMember })),
          ...listFiles(input),
        ],
        sentAt: toEpochMilliseconds(input.date),
      },
    }
  }

  /** Returns `text` without the bot's name if it mentions, replies to or commands the bot. */
  async #extractAddressedText(text: string, repliedTo?: number): Promise<string | undefined> {
    if (!text.includes('@') && repliedTo === undefined)
      return parseCommand(text) && text.startsWith('/') ? text : undefined
    if (cachedBot?.token !== this.#token) {
      const { id, username, active_usernames = [] } = await this.#callApi((api) => api.getMe())
      cachedBot = { id, usernames: [username ?? [], active_usernames].flat(), token: this.#token }
    }
    const rest = cachedBot.usernames.reduce(
      (remaining, username) =>
        remaining.replace(new RegExp(`(?<=^/\\w+|^|\\W)@${username}\\b`, 'gi'), ''),
      text,
    )
    return rest !== text ||
      repliedTo === cachedBot.id ||
      (text.startsWith('/') && parseCommand(text))
      ? rest
      : undefined
  }

  /** The Bot API cannot list a group's members. */
  async readRoster(): Promise<undefined> {}

  async listMembers(chat: string, memberIds: string[]): Promise<string[]> {
    const accounts: string[] = []
    for (const id of new Set(memberIds)) {
      const member = await this.#callApi((api) =>
        api.getChatMember(Number(chat), Number(id)).catch((error) => {
          // 400: the user or chat is unknown. 403: the bot was removed from the chat.
          if (![400, 403].includes(error.error_code)) throw error
        }),
      )
      if (member && !hasLeft(member)) accounts.push(`telegram:${id}`)
    }
    return accounts
  }

  async downloadFile({ id, name, contentType, size = 0 }: SharedFile): Promise<Upload> {
    if (size > MAX_DOWNLOAD_BYTES)
      throw createTooLargeError('A file that Telegram gives to a bot', MAX_DOWNLOAD_BYTES)
    const { file_path } = await this.#callApi((api) => api.getFile(id))
    // This URL contains the token, so it is not stored as the file's `url`.
    const { response, bytes } = await fetchFile(
      'Telegram',
      `${this.#apiRoot}/file/bot${this.#token}/${file_path}`,
    )
    if (!response.ok) throw createStatusError('Telegram', response)
    return { bytes, name, contentType }
  }

  async openDirectMessage(account: string): Promise<Address> {
    return { chat: account.slice('telegram:'.length) }
  }

  async postMessage(
    { chat, thread, replyTo }: Address,
    text: string,
    buttons?: Button[],
  ): Promise<void> {
    await this.#callApi((api) =>
      api.sendMessage(Number(chat), escapeMentions(text), {
        message_thread_id: thread ? Number(thread) : undefined,
        reply_parameters: replyTo
          ? { message_id: Number(replyTo), allow_sending_without_reply: true }
          : undefined,
        link_preview_options: { is_disabled: true },
        reply_markup: buttons && {
          inline_keyboard: buttons.map(({ label, value }) => [
            { text: label, callback_data: value },
          ]),
        },
      }),
    )
  }

  sendFallbackNotice({ address }: MessageSender): Promise<void> {
    return this.postMessage(
      address,
      'I cannot write to you privately yet. Open a chat with me, press Start, and ask again.',
    )
  }

  async #callApi<Result>(request: (api: Api) => Promise<Result>): Promise<Result> {
    const { Api, GrammyError } = await import('grammy/web')
    try {
      return await request(
        new Api(this.#token, {
          apiRoot: this.#apiRoot,
          timeoutSeconds: CALL_TIMEOUT_SECONDS,
          fetch: fetchJson as unknown as ApiClientOptions['fetch'],
        }),
      )
    } catch (error) {
      if (!(error instanceof GrammyError)) throw createNoResponseError('Telegram')
      createLogger().warn('Telegram rejected a request', {
        method: error.method,
        reason: error.description,
      })
      throw createPlatformError(
        'Telegram',
        error.error_code,
        error.description,
        error.parameters.retry_after,
      )
    }
  }
}
