import { env } from 'cloudflare:workers'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import {
  buildSupportCase,
  createConversation,
  createUniqueName,
  expectOk,
  joinConversation,
  mergeNodes,
  mintToken,
  sendAsAdmin,
  sendRequest,
  writeNodes,
} from '../../support/api.ts'
import { buildPdf } from '../../support/files.ts'

const MINUTE_MS = 60_000
const createCode = async () => (await expectOk(sendAsAdmin('POST', '/sign-in-codes'))).code
const redeemCode = (code) => sendRequest(undefined, 'POST', '/v1/admin-sessions', { code })
const createSession = async () => (await expectOk(redeemCode(await createCode()))).token
const requestSchema = (credential) => sendRequest(credential, 'GET', '/v1/admin/schema')
const advanceClock = (milliseconds) => vi.setSystemTime(Date.now() + milliseconds)

function rotateAdminKey() {
  const { ADMIN_KEY } = env
  onTestFinished(() => void Object.assign(env, { ADMIN_KEY }))
  env.ADMIN_KEY = `${ADMIN_KEY}-replaced`
}

afterEach(() => vi.useRealTimers())

describe('the console page', () => {
  test('is HTML with a strict content security policy', async () => {
    const { headers } = await sendRequest(undefined, 'GET', '/')
    expect(headers.get('content-type')).toContain('text/html')
    const policy = headers.get('content-security-policy')
    expect(policy).toMatch(/^default-src 'none'; script-src 'self';/)
    expect(policy).not.toMatch(/unsafe|\*|data:|https?:/)
  })

  test('references only assets that the Worker serves', async () => {
    const { text } = await sendRequest(undefined, 'GET', '/')
    const assets = await Promise.all(
      text.matchAll(/(?:src|href)="(.*?)"/g).map(([, path]) => sendRequest(undefined, 'GET', path)),
    )
    const contentTypes = assets.map(({ headers }) => headers.get('content-type').split(';')[0])
    expect(contentTypes).toEqual(['image/svg+xml', 'text/css', 'text/javascript'])
  })

  test('has no asset for the name of an Object.prototype property', async () => {
    expect((await sendRequest(undefined, 'GET', '/console/constructor')).status).toBe(404)
  })
})

describe('a sign-in code', () => {
  const listStoredCodes = async () =>
    (await env.DB.prepare('SELECT * FROM sign_in_codes').all()).results

  test('is redeemed by only one of several concurrent requests', async () => {
    const code = await createCode()
    const responses = await Promise.all([redeemCode(code), redeemCode(code), redeemCode(code)])
    expect(responses.map(({ status }) => status).sort()).toEqual([200, 401, 401])
  })

  test('is not stored in clear text', async () => {
    const code = await createCode()
    const rows = await listStoredCodes()
    expect(rows).not.toEqual([])
    expect(JSON.stringify(rows)).not.toContain(code)
  })

  test('is not a bearer credential', async () => {
    expect((await requestSchema(await createCode())).status).toBe(401)
  })

  test('cannot be created with a user token', async () => {
    const response = await sendRequest(await mintToken('ana'), 'POST', '/v1/admin/sign-in-codes')
    expect(response.status).toBe(401)
  })

  test('expires after 10 minutes', async () => {
    const code = await createCode()
    advanceClock(11 * MINUTE_MS)
    expect((await redeemCode(code)).status).toBe(401)
  })

  test('is deleted after expiry when another is created', async () => {
    await createCode()
    advanceClock(11 * MINUTE_MS)
    await createCode()
    expect(await listStoredCodes()).toHaveLength(1)
  })

  test('is invalidated by rotating the admin key', async () => {
    const code = await createCode()
    rotateAdminKey()
    expect((await redeemCode(code)).status).toBe(401)
  })
})

describe('an admin session', () => {
  test('is accepted only on admin routes', async () => {
    const session = await createSession()
    await expectOk(requestSchema(session))
    expect((await sendRequest(session, 'GET', '/v1/conversations')).status).toBe(401)
  })

  test('cannot create a sign-in code', async () => {
    const response = await sendRequest(await createSession(), 'POST', '/v1/admin/sign-in-codes')
    expect(response.status).toBe(403)
  })

  test('expires after 12 hours', async () => {
    const session = await createSession()
    await expectOk(requestSchema(session))
    advanceClock(12 * 60 * MINUTE_MS + 1000)
    expect(await requestSchema(session)).toMatchObject({
      status: 401,
      body: { error: expect.stringContaining('expired') },
    })
  })

  test('is invalidated by rotating the admin key', async () => {
    const session = await createSession()
    rotateAdminKey()
    expect((await requestSchema(session)).status).toBe(401)
  })
})

test('/node-id returns the id for a type and key', async () => {
  const [id] = await writeNodes(buildSupportCase('a/b c', []))
  const body = await expectOk(sendAsAdmin('GET', '/node-id?type=SupportCase&key=a%2Fb%20c'))
  expect(body).toEqual({ id })
})

describe("a snippet's page", () => {
  const requestPage = (member, query = '') => member.request('GET', `/snippets/1/page${query}`)

  /** Creates snippet 1 from a case that only Ana can view. */
  async function createCaseSnippet() {
    const key = createUniqueName('case')
    const [id] = await writeNodes(buildSupportCase(key, ['user:ana']))
    const ana = await createConversation('ana', { members: ['ben'] })
    await ana.call('get_support_case', { id })
    expect((await expectOk(requestPage(ana))).passages).toEqual([`Body of ${key}.`])
    return { ana, key }
  }

  test('has the passages of that page only', async () => {
    const ana = await createConversation('ana')
    const { id } = await ana.upload(
      'plan.pdf',
      buildPdf(['Apples come first.', 'Pears come second.']),
    )
    const [snippet] = (await ana.call('consult', { id, find: 'pears' })).snippets
    const page = await expectOk(ana.request('GET', `/snippets/${snippet.number}/page`))
    expect(page).toEqual({ snippet, passages: ['Pears come second.'], hasImage: true })
  })

  test('is read without changing the history', async () => {
    const ana = await createConversation('ana')
    await ana.consult((await ana.addNote('Plan', 'Ship it.')).id)
    const { messages } = await ana.history()
    await expectOk(requestPage(ana))
    expect((await ana.history()).messages).toEqual(messages)
  })

  test('is paginated by cursor', async () => {
    const ana = await createConversation('ana')
    const paragraphs = Array.from({ length: 30 }, (_, i) => `Paragraph ${i}.${' word'.repeat(200)}`)
    await ana.consult((await ana.addNote('Long', paragraphs.join('\n\n'))).id)
    const first = await expectOk(requestPage(ana))
    const second = await expectOk(requestPage(ana, `?cursor=${first.next}`))
    const third = await expectOk(requestPage(ana, `?cursor=${second.next}`))
    expect([first, second, third].flatMap(({ passages }) => passages)).toEqual(paragraphs)
  })

  test('rejects an invalid cursor', async () => {
    const { ana } = await createCaseSnippet()
    expect((await requestPage(ana, '?cursor=nonsense')).status).toBe(400)
  })

  test('returns 403 to an agent', async () => {
    const { ana } = await createCaseSnippet()
    const agent = await joinConversation(ana.id, 'ana', { agent: true })
    expect((await requestPage(agent)).status).toBe(403)
  })

  test('returns 404 to a member who cannot view its source', async () => {
    const { ana } = await createCaseSnippet()
    expect((await requestPage(await joinConversation(ana.id, 'ben'))).status).toBe(404)
  })

  test('returns 404 after a revocation', async () => {
    const { ana, key } = await createCaseSnippet()
    await mergeNodes({ type: 'SupportCase', key, viewers: [] })
    expect((await requestPage(ana)).status).toBe(404)
  })
})
