import { env } from 'cloudflare:workers'
import { afterEach, expect, test, vi } from 'vitest'
import {
  buildProduct,
  createUniqueName,
  expectOk,
  getNode,
  mergeNodes,
  sendRequest,
} from '../../support/api.ts'
import { interceptD1, interceptStatement } from '../../support/storage.ts'

const SAVE_RESPONSE_SQL = 'UPDATE idempotent_responses SET response'
const WRITE_NODES_SQL = 'INTO nodes'

const throwTimeout = () =>
  Promise.reject(new Error('D1 storage operation exceeded timeout which caused object to be reset'))
const expireClaims = () =>
  env.DB.prepare('UPDATE idempotent_responses SET created = created - 61000').run()

afterEach(() => vi.restoreAllMocks())

function createFixture() {
  const node = buildProduct(createUniqueName('kettle'), ['everyone'])
  const headers = { 'idempotency-key': createUniqueName('key') }
  const postNodes = (nodes = [node]) =>
    sendRequest(env.ADMIN_KEY, 'POST', '/v1/admin/nodes', { nodes }, headers)
  const revokeGrant = async () => {
    const { ids } = await mergeNodes({ type: 'Product', key: node.key, viewers: [] })
    return ids[0]
  }
  return { postNodes, revokeGrant }
}

/** Starts a request, and pauses it before the first D1 call whose SQL includes `fragment`. */
async function startPausedRequest(postNodes, fragment = SAVE_RESPONSE_SQL) {
  let isPaused = true
  const state = interceptStatement(fragment, async (send) => {
    while (isPaused) await scheduler.wait(10)
    return send()
  })
  const pending = postNodes()
  await vi.waitUntil(() => state.callCount > 0, { timeout: 10_000 })
  return () => {
    isPaused = false
    return pending
  }
}

test('an overlapping repeat gets a retryable 503 and restores no revoked grant', async () => {
  const { postNodes, revokeGrant } = createFixture()
  const resumeRequest = await startPausedRequest(postNodes)
  const id = await revokeGrant()

  const { status, headers, body } = await postNodes()
  const first = await expectOk(resumeRequest())

  expect([status, body.code, headers.get('retry-after')]).toEqual([503, 'contended', '1'])
  expect(await expectOk(postNodes())).toEqual(first)
  expect((await getNode(id)).viewers).toEqual([])
})

test('an overlapping repeat returns the response that is stored while it waits', async () => {
  const { postNodes } = createFixture()
  const resumeRequest = await startPausedRequest(postNodes)
  const repeat = postNodes()
  await scheduler.wait(150)

  expect(await expectOk(resumeRequest())).toMatchObject({ changed: 1 })
  expect(await expectOk(repeat)).toMatchObject({ changed: 1 })
})

test('an overlapping request with a different body is rejected', async () => {
  const { postNodes } = createFixture()
  const resumeRequest = await startPausedRequest(postNodes)
  const { body } = await postNodes([buildProduct(createUniqueName('lamp'), [])])
  await resumeRequest()

  expect(body.code).toBe('idempotency_key_reused')
})

test('a failed request releases its key', async () => {
  const { postNodes } = createFixture()
  expect((await postNodes([{ type: 'Unknown', key: 'a' }])).status).toBe(400)
  expect(await expectOk(postNodes())).toMatchObject({ changed: 1 })
})

test('a repeat takes over an expired claim that has no write', async () => {
  const { postNodes, revokeGrant } = createFixture()
  const resumeRequest = await startPausedRequest(postNodes, WRITE_NODES_SQL)
  await expireClaims()
  const repeat = await expectOk(postNodes())
  const id = await revokeGrant()
  const { status } = await resumeRequest()

  expect((await getNode(id)).viewers).toEqual([])
  expect([status, repeat.changed]).toEqual([503, 1])
  expect(await expectOk(postNodes())).toEqual(repeat)
})

test('a repeat does not take over an expired claim that has a write', async () => {
  const { postNodes, revokeGrant } = createFixture()
  const resumeRequest = await startPausedRequest(postNodes)
  const id = await revokeGrant()
  await expireClaims()
  const { status, headers, body } = await postNodes()
  const first = await expectOk(resumeRequest())

  expect((await getNode(id)).viewers).toEqual([])
  expect([status, body.code, headers.get('retry-after')]).toEqual([409, 'already_applied', null])
  expect(await expectOk(postNodes())).toEqual(first)
})

test('a repeat returns the first outcome of a write that committed and timed out', async () => {
  const { postNodes, revokeGrant } = createFixture()
  interceptStatement(WRITE_NODES_SQL, (send) => send().then(throwTimeout))
  await postNodes()
  const id = await revokeGrant()

  expect(await expectOk(postNodes())).toMatchObject({ ids: [id], changed: 1 })
  expect((await getNode(id)).viewers).toEqual([])
})

test('a repeat after a 503 with a committed write restores no revoked grant', async () => {
  const { postNodes, revokeGrant } = createFixture()
  interceptD1((send, statements) => {
    if (statements.some(({ sql }) => sql.includes(WRITE_NODES_SQL)))
      return send().then(throwTimeout)
    return statements[0].sql.includes('FROM write_receipts') ? throwTimeout() : send()
  })
  expect((await postNodes()).status).toBe(503)
  vi.restoreAllMocks()
  const id = await revokeGrant()
  const { body } = await postNodes()

  expect((await getNode(id)).viewers).toEqual([])
  expect(body.code).toBe('already_applied')
})

test('a write that reaches D1 after its claim was released does not commit', async () => {
  const { postNodes } = createFixture()
  let delayedStatements
  interceptD1((send, statements) => {
    if (!statements.some(({ sql }) => sql.includes(WRITE_NODES_SQL))) return send()
    delayedStatements = statements.map(({ sql, values }) => env.DB.prepare(sql).bind(...values))
    return throwTimeout()
  })
  expect((await postNodes()).status).toBe(503)
  vi.restoreAllMocks()

  await expect(env.DB.batch(delayedStatements)).rejects.toThrow('write_conflict')
  expect(await expectOk(postNodes())).toMatchObject({ changed: 1 })
})

test('a repeat executes after a claim that committed and timed out', async () => {
  const { postNodes } = createFixture()
  interceptStatement('INSERT INTO idempotent_responses', (send) => send().then(throwTimeout))
  expect((await postNodes()).status).toBe(503)
  expect(await expectOk(postNodes())).toMatchObject({ changed: 1 })
})

test('a request succeeds even if its response cannot be stored', async () => {
  const { postNodes } = createFixture()
  interceptStatement(SAVE_RESPONSE_SQL, () => Promise.reject(new Error('D1 is overloaded')))
  expect(await expectOk(postNodes())).toMatchObject({ changed: 1 })
})
