import { toUserSubject } from '../common/subjects.ts'
import { isRetryableError } from '../conversation/job-runner.ts'
import type { ConversationState } from '../conversation/state.ts'
import { type ChatGrant, recordChatGrants } from '../ingest/nodes/chat-grants.ts'
import { listUnknownChannelGrants } from '../ingest/nodes/legacy-chat-grants.ts'
import { Database } from '../storage/database.ts'
import { type ChannelRef, getChannelKey, getChatConversationId } from './adapters/adapter.ts'
import { createChatAdapter } from './adapters/registry.ts'
import { ChannelMemberships } from './membership.ts'

type PostedRow = { rowId: number; id: string; origin: string }

// Slack's limit of files per message.
const MAX_OPENING_FILES = 10
// Each candidate costs one hash.
const MAX_TOPIC_CANDIDATES = 10_000

/**
 * Migrates a thread whose grants are recorded only in `speakers.granted` to `chat_grants`.
 * Unless `isOwnChannel` is set, `channel` is only a candidate for the thread's channel (`chat` is
 * empty if there is none), and the thread's restored grants also get their channel and poster.
 */
export async function backfillGrants(
  state: ConversationState,
  channel: ChannelRef,
  isOwnChannel = false,
): Promise<void> {
  if (!state.metadata?.chat || (state.metadata.chat.direct && !isOwnChannel)) return
  const { sql } = state.storage
  const database = new Database(state.env.DB)
  const restoredGrants = isOwnChannel ? [] : await listUnknownChannelGrants(database, state.id)
  const speakers = sql
    .exec<{ user: string; granted: number }>('SELECT user, granted FROM speakers')
    .toArray()
  if (!restoredGrants.length && !speakers.some(({ granted }) => granted)) return
  const channelKey = isOwnChannel ? getChannelKey(channel) : inferChannelKey(state, channel)
  if (!channelKey && !restoredGrants.length) return
  const posted = sql
    .exec<PostedRow>('SELECT n AS rowId, id, origin FROM posted ORDER BY n')
    .toArray()
  const posters = await findPosters(state, channel, posted)
  const legacyGrants = speakers.flatMap(({ user, granted }) =>
    posted
      .filter(({ rowId }) => rowId <= granted)
      .map(({ id }) => ({ id, user: toUserSubject(user) })),
  )
  // Only the admin can have granted a file to a user who never wrote in the thread.
  const speakerNames = new Map(speakers.map(({ user }) => [toUserSubject(user), user]))
  const grants = [...legacyGrants, ...restoredGrants].map(({ id, user }): ChatGrant => {
    const name = speakerNames.get(user)
    return {
      id,
      user,
      channel: channelKey ?? channel.platform,
      member: user,
      confirmedAt: 0,
      state: !name || posters.get(id) === name ? 'unmanaged' : 'active',
    }
  })
  await recordChatGrants(database, grants)
  sql.exec('UPDATE speakers SET granted = 0')
}

/**
 * The thread stores no channel, but its deduplication keys hold Slack's channel id or Telegram's
 * message ids. Returns undefined for another Telegram group. Returns the platform's name if the
 * channel is unknown, so that any departure or the cron handler ends the grant until the user's
 * next message.
 */
function inferChannelKey(
  state: ConversationState,
  { platform, chat }: ChannelRef,
): string | undefined {
  const keys = state.storage.sql.exec<{ key: string }>('SELECT key FROM received').toArray()
  const findMatches = (pattern: RegExp): string[] =>
    keys.flatMap(({ key }) => pattern.exec(key)?.[1] ?? [])
  if (platform === 'slack') {
    const [channelId] = findMatches(/^([^:]+):[^:]+$/)
    return channelId ? getChannelKey({ platform, chat: channelId }) : platform
  }
  if (!chat) return platform
  // A topic's id is the id of its first message, so no message in it has a lower id.
  const maxTopicId = findMatches(/^message:(\d+):/).reduce(
    (min, id) => Math.min(min, Number(id)),
    Infinity,
  )
  for (let topicId = 0; topicId <= Math.min(maxTopicId, MAX_TOPIC_CANDIDATES); topicId++) {
    if (getChatConversationId(`telegram:${chat}:${topicId || ''}`) === state.metadata?.id)
      return getChannelKey({ platform, chat })
  }
  return maxTopicId > MAX_TOPIC_CANDIDATES ? platform : undefined
}

/** Maps node ids to their posters. Another user can have attached a thread's opening files. */
async function findPosters(
  state: ConversationState,
  channel: ChannelRef,
  posted: PostedRow[],
): Promise<Map<string, string | undefined>> {
  const posters = new Map<string, string | undefined>(
    state.log.findFirstAttachers(posted.map(({ id }) => id)),
  )
  const memberships = new ChannelMemberships(state.env, state.workspace.schema, channel)
  const files = posted.slice(0, MAX_OPENING_FILES).filter(({ origin }) => !URL.canParse(origin))
  await Promise.all(
    files.map(async ({ id, origin }) => {
      try {
        const account = await createChatAdapter(channel.platform, state.env).findFilePoster?.(
          origin,
        )
        if (account) posters.set(id, (await memberships.resolveUsers([account]))[0])
      } catch (error) {
        // An outage must not delay a revocation, so the file then counts as someone else's.
        if (isRetryableError(error)) posters.delete(id)
      }
    }),
  )
  return posters
}
