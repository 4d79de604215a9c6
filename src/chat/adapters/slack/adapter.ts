import type { AnyMessageBlock, SlackAPIClient } from 'slack-web-api-client'
import { ApiError } from '../../../common/errors.ts'
import { LIMITS } from '../../../common/limits.ts'
import { createLogger } from '../../../common/logger.ts'
import type { WorkerSettings } from '../../../common/settings.ts'
import { literalUserNameSchema } from '../../../common/subjects.ts'
import { splitText } from '../../../common/text/passages.ts'
import { isRetryableError } from '../../../conversation/job-runner.ts'
import type { Upload } from '../../../ingest/files/write-file.ts'
import { parsePublicUrl } from '../../../ingest/web/public-url.ts'
import {
  type Address,
  type Button,
  CALL_TIMEOUT_SECONDS,
  type ChatAdapter,
  createNoResponseError,
  createPlatformError,
  type MessageSender,
  type Roster,
  type SharedFile,
  type WebhookEvent,
} from '../adapter.ts'
import { createStatusError, createTooLargeError, fetchFile } from '../http.ts'
import { parseSlackWebhook, slackFileSchema } from './events.ts'

const MAX_MEMBER_PAGES = 25
const MAX_REDIRECTS = 5
// A section holds 3,000 characters, and escaping can turn one into five.
const MAX_SECTION_LENGTH = 600
const RETRYABLE_ERRORS = [
  'ratelimited',
  'rate_limited',
  'internal_error',
  'service_unavailable',
  'request_timeout',
]

/** This also neutralizes `<!channel>` and `<@user>`. */
const escapeText = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')

const toPlainText = (text: string) =>
  ({ type: 'plain_text', text: escapeText(text), emoji: false }) as const

const parseAccount = (account: string): { team: string; user: string } => {
  const [, team = '', user = ''] = account.split(':')
  return { team, user }
}

export class SlackAdapter implements ChatAdapter {
  // Slack intercepts messages that start with a slash.
  readonly commandPrefix = '!'
  readonly #settings: WorkerSettings
  readonly #api: URL

  constructor(settings: WorkerSettings) {
    if (!settings.SLACK_SIGNING_SECRET || !settings.SLACK_BOT_TOKEN)
      throw new ApiError(
        'not_configured',
        "Set SLACK_SIGNING_SECRET and SLACK_BOT_TOKEN, with 'wrangler secret put'.",
      )
    this.#settings = settings
    this.#api = new URL(settings.SLACK_API_URL || 'https://slack.com')
    if (this.#api.pathname === '/') this.#api.pathname = '/api/'
  }

  parseWebhook(request: Request): Promise<WebhookEvent> {
    return parseSlackWebhook(request, this.#settings.SLACK_SIGNING_SECRET as string)
  }

  async readRoster({ address: { chat } }: MessageSender): Promise<Roster | undefined> {
    try {
      const { channel } = await this.#callApi((api) => api.conversations.info({ channel: chat }))
      // Anyone in the workspace can read a public channel without joining it.
      if (!channel?.is_private && !channel?.is_mpim) return undefined
      const isShared = Boolean(
        channel.is_shared ||
          channel.is_ext_shared ||
          channel.is_org_shared ||
          channel.is_pending_ext_shared,
      )
      const accounts = await this.listMembers(chat)
      return accounts && { accounts, isShared }
    } catch (error) {
      if (isRetryableError(error)) throw error
    }
  }

  async listMembers(chat: string): Promise<string[] | undefined> {
    const bot = await this.#callApi((api) => api.auth.test())
    const members: string[] = []
    let cursor: string | undefined
    for (let pages = 0; pages < MAX_MEMBER_PAGES; pages++) {
      const page = await this.#callApi((api) =>
        api.conversations.members({ channel: chat, cursor, limit: 1000 }).catch((error) => {
          if (error.error !== 'channel_not_found') throw error
        }),
      )
      if (!page) return []
      if (!page.members) return undefined
      members.push(...page.members)
      cursor = page.response_metadata?.next_cursor
      if (cursor) continue
      return members.filter((id) => id !== bot.user_id).map((id) => `slack:${bot.team_id}:${id}`)
    }
  }

  async resolveUser(account: string): Promise<string | undefined> {
    const { SLACK_LINK_TEAM: linkedTeam, SLACK_LINK_DOMAINS: domains } = this.#settings
    const { team, user: id } = parseAccount(account)
    if (!domains.length || team !== linkedTeam) return undefined
    const { user } = await this.#callApi((api) => api.users.info({ user: id })).catch((error) => {
      if (isRetryableError(error)) throw error
      return { user: undefined }
    })
    if (user?.team_id !== linkedTeam || user.is_email_confirmed === false) return undefined
    if (
      user.is_restricted ||
      user.is_ultra_restricted ||
      user.is_stranger ||
      user.is_bot ||
      user.deleted
    )
      return undefined
    const email = literalUserNameSchema.safeParse(user.profile?.email).data
    const hasEmailDomain = (domain: string): boolean =>
      email?.endsWith(`@${domain.toLowerCase()}`) === true
    return domains.some(hasEmailDomain) ? email : undefined
  }

  async listOpeningFiles({
    account,
    address: { chat, thread = '' },
  }: MessageSender): Promise<SharedFile[]> {
    // The question can be answered without them, and the error is logged.
    const first = await this.#callApi((api) =>
      api.conversations.replies({ channel: chat, ts: thread, limit: 1 }),
    ).catch(() => undefined)
    const message = first?.messages?.[0]
    const isFromOtherMember = message?.user !== parseAccount(account).user
    return (slackFileSchema.array().safeParse(message?.files).data ?? []).map((file) => ({
      ...file,
      isFromOtherMember,
    }))
  }

  async findFilePoster(fileId: string): Promise<string | undefined> {
    const { file } = await this.#callApi((api) => api.files.info({ file: fileId }))
    if (!file?.user) return undefined
    const team = file.user_team ?? (await this.#callApi((api) => api.auth.test())).team_id
    return `slack:${team}:${file.user}`
  }

  async downloadFile(shared: SharedFile): Promise<Upload> {
    // In a channel that is shared with another company, an event holds only the file's id.
    const file = shared.url ? shared : await this.#fetchFileInfo(shared.id)
    if ((file.size ?? 0) > LIMITS.fileBytes) throw createTooLargeError('A file', LIMITS.fileBytes)
    let url = URL.parse(file.url ?? '')
    if (!url || !this.#isSlackUrl(url))
      throw new ApiError('not_hosted', 'Slack does not hold this file. Upload the file itself.')
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const headers = this.#isSlackUrl(url)
        ? { authorization: `Bearer ${this.#settings.SLACK_BOT_TOKEN}` }
        : undefined
      const { response, bytes } = await fetchFile('Slack', url.href, headers)
      const location = response.headers.get('location')
      if (response.status >= 300 && response.status < 400 && location) {
        url = URL.parse(location, url.href)
        if (!url || (!this.#isSlackUrl(url) && parsePublicUrl(url.href) instanceof Error)) break
        continue
      }
      const isHtml = response.headers.get('content-type')?.includes('text/html')
      const isSignIn =
        response.ok && isHtml && !(file.contentType?.includes('html') && bytes.length === file.size)
      if (isSignIn || [401, 403].includes(response.status))
        throw new ApiError(
          'missing_scope',
          'Slack asked for a sign-in. ' +
            "Ask the admin to give the app the scope 'files:read' and reinstall it.",
        )
      if (!response.ok) throw createStatusError('Slack', response)
      return { bytes, name: file.name, contentType: file.contentType }
    }
    throw new ApiError(
      'bad_redirect',
      'Slack redirected the download to a URL that cannot be fetched.',
    )
  }

  async openDirectMessage(account: string): Promise<Address> {
    const { user } = parseAccount(account)
    const { channel } = await this.#callApi((api) => api.conversations.open({ users: user }))
    return { chat: channel?.id ?? user }
  }

  async postMessage({ chat, thread }: Address, text: string, buttons?: Button[]): Promise<void> {
    const blocks: AnyMessageBlock[] | undefined = buttons && [
      ...splitText(text, MAX_SECTION_LENGTH).map(
        (part) => ({ type: 'section', text: toPlainText(part) }) as const,
      ),
      {
        type: 'actions',
        elements: buttons.map(({ label, value }) => ({
          type: 'button',
          text: toPlainText(label),
          action_id: value,
          value,
        })),
      },
    ]
    const plainTextOptions = {
      mrkdwn: false,
      parse: 'none',
      link_names: false,
      unfurl_links: false,
      unfurl_media: false,
    } as const
    await this.#callApi((api) =>
      api.chat.postMessage({
        channel: chat,
        thread_ts: thread,
        text: escapeText(text),
        blocks,
        ...plainTextOptions,
      }),
    )
  }

  async sendFallbackNotice({ account, address }: MessageSender): Promise<void> {
    const text = 'I could not send you a direct message. Write to me directly, or tell the admin.'
    await this.#callApi((api) =>
      api.chat.postEphemeral({ channel: address.chat, user: parseAccount(account).user, text }),
    )
  }

  #isSlackUrl({ origin, protocol, host }: URL): boolean {
    return (
      origin === this.#api.origin || (protocol === 'https:' && `.${host}`.endsWith('.slack.com'))
    )
  }

  async #fetchFileInfo(id: string): Promise<SharedFile> {
    const { file } = await this.#callApi((api) => api.files.info({ file: id }))
    return slackFileSchema.parse(file)
  }

  /** The job queue retries, not the library, so that a delay survives a restart. */
  async #callApi<Result>(request: (api: SlackAPIClient) => Promise<Result>): Promise<Result> {
    const { SlackAPIClient, SlackAPIError, SlackAPIConnectionError } = await import(
      'slack-web-api-client'
    )
    const api = new SlackAPIClient(this.#settings.SLACK_BOT_TOKEN, {
      baseUrl: this.#api.href,
      retryHandlers: [],
    })
    const timeout = Promise.withResolvers<never>()
    const timer = setTimeout(timeout.reject, CALL_TIMEOUT_SECONDS * 1000)
    try {
      return await Promise.race([request(api), timeout.promise])
    } catch (error) {
      if (error instanceof SlackAPIConnectionError && error.status > 0)
        throw createStatusError('Slack', error)
      if (!(error instanceof SlackAPIError)) throw createNoResponseError('Slack')
      const { needed } = error.result as { needed?: string }
      const reason = needed ? `${error.error} (${needed})` : error.error
      createLogger().warn('Slack rejected a request', { method: error.apiName, reason })
      throw createPlatformError('Slack', RETRYABLE_ERRORS.includes(error.error) ? 503 : 400, reason)
    } finally {
      clearTimeout(timer)
    }
  }
}
