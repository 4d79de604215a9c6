import { abortAllDurableObjects } from 'cloudflare:test'
import { defineGraph, z } from 'consult-worker'
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest'
import { getChatConversationId } from '../../../src/chat/adapters/adapter.ts'
import { LIMITS } from '../../../src/common/limits.ts'
import { reserveBytes } from '../../../src/ingest/files/memory-limits.ts'
import {
  createUniqueName,
  deployWorkspace,
  expectOk,
  sendAsAdmin,
  writeTeam,
} from '../../support/api.ts'
import { runConversationSql } from '../../support/conversation-sql.ts'
import { createModelResponse, MODEL_VARS } from '../../support/model-stub.ts'
import { findDamagedFiles, interceptStatement, NO_DAMAGED_FILES } from '../../support/storage.ts'
import { CHAT_VARS, deliverToSlack } from '../../support/webhooks.ts'
import { setVars } from '../../support/worker.ts'

// These tests stub fetch, because the harness in test/node follows redirects itself and turns a
// lost connection into a response.

const MODEL_URL = `${MODEL_VARS.MODEL_BASE_URL}/chat/completions`
const POST_MESSAGE_URL = 'https://slack.com/api/chat.postMessage'
const BOT_AUTHORIZATION = `Bearer ${CHAT_VARS.SLACK_BOT_TOKEN}`

const pollValue = (getValue) => expect.poll(getValue, { timeout: 15_000 })
const createModelHandler = (text) => () => createModelResponse({ text })
const createRedirectHandler = (location) => () =>
  new Response(null, { status: 302, headers: { location } })

afterEach(() => {
  setVars()
  vi.unstubAllGlobals()
})

/** Links a new user to Slack. Each request to a URL consumes one of `handlersByUrl[url]`. */
async function createFixture(handlersByUrl) {
  const userName = createUniqueName('ana')
  const user = createUniqueName('U').replace('-', '')
  const account = `slack:T1:${user}`
  await expectOk(sendAsAdmin('PUT', `/users/${userName}`, { accounts: [account] }))
  setVars({ ...MODEL_VARS, ...CHAT_VARS })
  const posts = []
  const authorizationByUrl = {}
  vi.stubGlobal('fetch', async (input, init) => {
    const request = new Request(input, init)
    authorizationByUrl[request.url] = request.headers.get('authorization')
    if (request.url === POST_MESSAGE_URL) posts.push((await request.formData()).get('text'))
    return handlersByUrl[request.url]?.shift()?.(request) ?? Response.json({ ok: true })
  })
  const sendMessage = (text, overrides = {}) =>
    deliverToSlack({
      type: 'message',
      channel: 'D1',
      user,
      ts: createUniqueName('1'),
      text,
      ...overrides,
    })
  const listJobs = () => runConversationSql(getChatConversationId(account), 'SELECT id FROM jobs')
  return { userName, posts, authorizationByUrl, sendMessage, listJobs }
}

describe('a file download', () => {
  const FILE_URL = 'https://files.slack.com/a'
  const files = [{ id: 'F1', name: 'q3.txt', url_private: FILE_URL }]

  test('follows redirects and sends the bot token only to Slack', async () => {
    const [teamUrl, externalUrl] = ['https://team.slack.com/b', 'https://cdn.example.com/c']
    const { posts, authorizationByUrl, sendMessage } = await createFixture({
      [FILE_URL]: [createRedirectHandler(teamUrl)],
      [teamUrl]: [createRedirectHandler(externalUrl)],
      [externalUrl]: [() => new Response('Revenue rose.')],
    })
    await sendMessage('', { files })
    await pollValue(() => posts).toEqual([expect.stringContaining("Attached 'q3.txt'")])
    expect(authorizationByUrl).toEqual({
      [FILE_URL]: BOT_AUTHORIZATION,
      [teamUrl]: BOT_AUTHORIZATION,
      [externalUrl]: null,
      [POST_MESSAGE_URL]: BOT_AUTHORIZATION,
    })
  })

  test('waits for the memory that other uploads have reserved', async () => {
    const { posts, authorizationByUrl, sendMessage } = await createFixture({
      [FILE_URL]: [() => new Response('A fictional line.\n'.repeat(20_000))],
    })
    {
      using _reservation = await reserveBytes(LIMITS.fileBytes)
      await sendMessage('', { files })
      await scheduler.wait(1000)
      expect(authorizationByUrl).toEqual({})
    }
    await pollValue(() => posts).toEqual([expect.stringContaining("Attached 'q3.txt'")])
  })

  test('does not follow a redirect to a non-public host', async () => {
    const { posts, authorizationByUrl, sendMessage } = await createFixture({
      [FILE_URL]: [createRedirectHandler('https://files.internal/d')],
    })
    await sendMessage('', { files })
    await pollValue(() => posts).toEqual([expect.stringContaining('redirected')])
    expect(Object.keys(authorizationByUrl)).toEqual([FILE_URL, POST_MESSAGE_URL])
  })
})

test('a post with an unknown outcome is followed by a notice instead of a retry', async () => {
  const { posts, sendMessage } = await createFixture({
    [MODEL_URL]: [createModelHandler('Once.')],
    [POST_MESSAGE_URL]: [() => Promise.reject(new Error('Network connection lost'))],
  })
  await sendMessage('Hello')
  await pollValue(() => posts).toEqual([
    'Once.',
    expect.stringContaining('may not have reached you'),
  ])
})

test('each message gets one reply despite a restart and a redelivery', async () => {
  const stalledHandler = vi.fn(() => scheduler.wait(60_000))
  const { posts, sendMessage, listJobs } = await createFixture({
    [MODEL_URL]: [stalledHandler, createModelHandler('One.'), createModelHandler('Two.')],
  })
  await sendMessage('First', { ts: '1.1' })
  await pollValue(() => stalledHandler.mock.calls.length).toBe(1)
  await abortAllDurableObjects()
  await sendMessage('First', { ts: '1.1' })
  await sendMessage('Second')
  await pollValue(() => posts).toEqual(['One.', 'Two.'])
  await pollValue(listJobs).toEqual([])
})

describe('a tool that is restricted to a team', () => {
  const CHANNEL_MENTION = { type: 'app_mention', channel: 'C1' }

  beforeAll(async () => {
    const { lookup, workspace } = defineGraph({
      Plan: { title: 'name', fields: { name: z.string() } },
    })
    const tool = lookup('Plan', {
      name: 'plan_merger',
      description: 'Plans.',
      instructions: 'The merger is in May.',
      team: 'board',
    })
    await deployWorkspace(workspace({ readers: [], tools: [tool] }))
  })
  afterAll(() => deployWorkspace())

  /** Runs a team member's turn that makes `calls`. Returns the bodies of the model requests. */
  async function runTeamMemberTurn(eventOverrides, calls?) {
    const requestBodies = []
    const replies = [...(calls ? [{ calls }] : []), { text: 'Done.' }]
    const { userName, posts, sendMessage } = await createFixture({
      [MODEL_URL]: replies.map((reply) => async (request) => {
        requestBodies.push(await request.text())
        return createModelResponse(reply)
      }),
    })
    await writeTeam('board', `user:${userName}`)
    await sendMessage('Any plans?', eventOverrides)
    await pollValue(() => posts).toEqual(['Done.'])
    return requestBodies
  }

  test('is offered in a direct message', async () => {
    const [body] = await runTeamMemberTurn({})
    expect(body).toMatch(/in May.*plan_merger/)
  })

  test('is not offered in a channel', async () => {
    const [body] = await runTeamMemberTurn(CHANNEL_MENTION)
    expect(body).not.toContain('merger')
  })

  test('cannot be called in a channel', async () => {
    const bodies = await runTeamMemberTurn(CHANNEL_MENTION, [['plan_merger', {}]])
    expect(bodies[1]).toContain('unknown_tool')
  })
})

test('!attach fetches a link without the bot token and attaches the page', async () => {
  const url = 'https://example.com/?a=1&b=2'
  const headers = { 'content-type': 'text/html' }
  const { posts, authorizationByUrl, sendMessage } = await createFixture({
    [url]: [() => new Response('<title>Returns</title><p>Two years.</p>', { headers })],
  })
  await sendMessage('!attach <https://example.com/?a=1&amp;b=2|our policy>')
  await sendMessage('!list')
  await pollValue(() => posts).toEqual(["Attached 'Returns'.", '1. Returns (WebPage)'])
  expect(authorizationByUrl[url]).toBeNull()
})

test("a linked web page is extracted by the queue's consumer, and stored as a page", async () => {
  const url = 'https://example.com/tides'
  const html = '<title>Tides</title><p>Fictional tide table.</p>'
  const { posts, sendMessage } = await createFixture({
    [url]: [() => new Response(html, { headers: { 'content-type': 'text/html' } })],
  })
  const taskInserts = interceptStatement('INTO background_tasks', (send) => send())
  await sendMessage(`!attach ${url}`)
  await pollValue(() => posts).toEqual(["Attached 'Tides'."])
  vi.restoreAllMocks()
  expect(taskInserts.callCount).toBe(1)
  const { nodes } = await expectOk(sendAsAdmin('GET', '/nodes?type=WebPage'))
  expect(nodes.find(({ fields }) => fields.url === url).fields.text).toMatch(/tide table\.$/)
  expect(await findDamagedFiles()).toEqual(NO_DAMAGED_FILES)
})
