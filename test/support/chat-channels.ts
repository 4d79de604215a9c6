import { env } from 'cloudflare:workers'
import { afterEach, beforeEach, expect, vi } from 'vitest'
import { getChatConversationId } from '../../src/chat/adapters/adapter.ts'
import {
  createUniqueName,
  expectOk,
  mergeNodes,
  mintToken,
  sendAsAdmin,
  sendRequest,
} from './api.ts'
import { runConversationSql } from './conversation-sql.ts'
import { createModelResponse, MODEL_VARS } from './model-stub.ts'
import { CHAT_VARS, deliverToSlack, deliverToTelegram } from './webhooks.ts'
import { setVars } from './worker.ts'

// Simulated Slack and Telegram channels. Importing this module stubs fetch for each test.

// Platform time in seconds. It is in the past, as every event is when a roster is read.
let clock = Math.floor(Date.now() / 1000) - 100_000
let lastId = 100
export const rosters = {}
const openingMessages = {}
const filePosters = {}

/** Advances the platform's clock by one second. Returns the new time. */
export const advanceClock = () => ++clock

const SLACK_METHODS = {
  'auth.test': () => ({ team_id: 'T1', user_id: 'UBOT' }),
  'conversations.info': () => ({ channel: { is_private: true } }),
  'conversations.members': ({ channel }) =>
    rosters[channel]
      ? { members: [...rosters[channel]].map(String) }
      : { ok: false, error: 'channel_not_found' },
  'conversations.replies': ({ ts }) => ({ messages: [openingMessages[ts] ?? {}] }),
  'files.info': ({ file }) => ({ file: { user: filePosters[file] } }),
}

function getChatMember({ chat_id, user_id }) {
  if (!rosters[chat_id])
    return Response.json({ ok: false, error_code: 403, description: 'bot was kicked' })
  const status = rosters[chat_id].has(user_id) ? 'member' : 'left'
  return Response.json({ ok: true, result: { status } })
}

beforeEach(() => {
  setVars({ ...MODEL_VARS, ...CHAT_VARS })
  vi.stubGlobal('fetch', async (input, init) => {
    const request = new Request(input, init)
    const { host, pathname } = new URL(request.url)
    if (host === 'model.test') return createModelResponse({ text: 'Noted.' })
    if (pathname.startsWith('/file/')) return new Response('Marmalade sales rose.')
    if (pathname.endsWith('/getChatMember')) return getChatMember(await request.json())
    if (host !== 'slack.com') return Response.json({ ok: true, result: { id: 1, file_path: 'a' } })
    const method = SLACK_METHODS[pathname.replace('/api/', '')]
    return Response.json({ ok: true, ...method?.(Object.fromEntries(await request.formData())) })
  })
})

afterEach(() => {
  setVars()
  vi.unstubAllGlobals()
  vi.restoreAllMocks()
})

const createSlackFile = (name, poster) => {
  const id = `F${++lastId}`
  filePosters[id] = String(poster.id)
  return { id, name, url_private: `https://files.slack.com/file/${id}` }
}

/** Each platform's payloads. `file` is a name, and `poster` is who posted that file. */
export const PLATFORMS = {
  slack: {
    getThreadKey: (chat, thread) => `slack:T1:${chat}:${thread}`,
    sendMessage({ chat, thread, member, time, text, file, poster }) {
      const files = file ? [createSlackFile(file, poster)] : []
      if (poster !== member)
        openingMessages[thread] = { user: String(poster.id), files: files.splice(0) }
      const [user, channel, ts, thread_ts] = [member.id, chat, time, thread].map(String)
      return deliverToSlack({
        type: 'app_mention',
        user,
        channel,
        ts,
        thread_ts,
        text: text ?? '!help',
        files,
      })
    },
    sendDeparture: (chat, member, time) =>
      deliverToSlack({
        type: 'member_left_channel',
        channel: `${chat}`,
        user: `${member.id}`,
        event_ts: `${time}`,
      }),
    sendBotRemoval: (chat) =>
      deliverToSlack({ type: 'group_left', channel: `${chat}`, event_ts: `${advanceClock()}` }),
  },
  telegram: {
    getThreadKey: (chat, thread) => `telegram:${chat}:${thread}`,
    sendMessage({ chat, thread, member, time, text, file, poster }) {
      const content = { document: file && { file_id: `F${++lastId}`, file_name: file } }
      const message = {
        message_id: ++lastId,
        date: time,
        from: { id: member.id },
        chat: { id: chat, type: 'supergroup' },
        is_topic_message: true,
        message_thread_id: thread,
        text: text ?? '/help',
        ...(poster === member
          ? content
          : { reply_to_message: { from: { id: poster.id }, ...content } }),
      }
      return deliverToTelegram({ message })
    },
    sendDeparture: (chat, { id }, date) =>
      deliverToTelegram({
        message: { chat: { id: chat }, date, from: { is_bot: true }, left_chat_member: { id } },
      }),
    sendBotRemoval: (chat) =>
      sendMemberUpdate('my_chat_member', chat, { user: { id: 1 }, status: 'kicked' }),
  },
}

export const sendMemberUpdate = (kind, chat, new_chat_member) =>
  deliverToTelegram({ [kind]: { chat: { id: chat }, date: advanceClock(), new_chat_member } })

export async function createMember() {
  const [name, id] = [createUniqueName('user'), ++lastId]
  await expectOk(
    sendAsAdmin('PUT', `/users/${name}`, { accounts: [`slack:T1:${id}`, `telegram:${id}`] }),
  )
  const token = await mintToken(name)
  const listVisibleFiles = async () =>
    (await expectOk(sendRequest(token, 'GET', '/v1/search?query=marmalade'))).results
      .map(({ title }) => title)
      .sort()
  return { name, id, subject: `user:${name}`, listVisibleFiles }
}

export function createChannel(platform, members) {
  const { getThreadKey, sendMessage, sendDeparture } = PLATFORMS[platform]
  const chat = ++lastId
  rosters[chat] = new Set(members.map(({ id }) => id))
  function createThread() {
    const thread = ++lastId
    const id = getChatConversationId(getThreadKey(chat, thread))
    const runSql = (query) => runConversationSql(id, query)
    return {
      runSql,
      /** Delivers a message and waits until its jobs are done. */
      async post(member, options = {}) {
        const response = await sendMessage({
          chat,
          thread,
          member,
          time: advanceClock(),
          poster: member,
          ...options,
        })
        expect(response.status).toBe(200)
        await expect
          .poll(() => runSql('SELECT id FROM jobs'), { timeout: 15_000, interval: 10 })
          .toEqual([])
      },
      async setViewers(...viewers) {
        const key = await env.DB.prepare('SELECT key FROM nodes WHERE conversation = ?')
          .bind(id)
          .first('key')
        await mergeNodes({ type: 'FileEntry', key, viewers: viewers.map(({ subject }) => subject) })
      },
      /** Rewrites the thread as release 0.1.0 stored it. Participants must have every grant. */
      async convertToLegacy({ hasMessageKeys = true } = {}) {
        await runSql('UPDATE speakers SET granted = (SELECT max(n) FROM posted)')
        if (!hasMessageKeys) await runSql('DELETE FROM received')
        const queries = [
          'DELETE FROM chat_grants WHERE node IN (SELECT n FROM nodes WHERE conversation = ?)',
          'REPLACE INTO chat_backfill_queue SELECT id, lower(creator) FROM conversations ' +
            'WHERE id = ?',
        ]
        await env.DB.batch(queries.map((query) => env.DB.prepare(query).bind(id)))
      },
    }
  }
  const reportDeparture = async (member, time = advanceClock()) =>
    expect((await sendDeparture(chat, member, time)).status).toBe(200)
  return { chat, createThread, reportDeparture }
}

/** Creates a thread in which Ana has posted `a.txt` and Ben has then posted a message. */
export async function createChannelFixture(platform) {
  const [ana, ben] = [await createMember(), await createMember()]
  const channel = createChannel(platform, [ana, ben])
  async function shareFile(file, target = channel) {
    const thread = target.createThread()
    await thread.post(ana, { file })
    await thread.post(ben)
    expect(await ben.listVisibleFiles()).toContain(file)
    return thread
  }
  return { ana, ben, channel, shareFile, thread: await shareFile('a.txt') }
}
