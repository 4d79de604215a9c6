import { applyD1Migrations, evictAllDurableObjects } from 'cloudflare:test'
import { env, exports } from 'cloudflare:workers'
import { beforeAll, expect, vi } from 'vitest'
import { setWorkspace } from './worker.ts'

beforeAll(() => applyD1Migrations(env.DB, env.MIGRATIONS))

/** A well-formed id that no node has. */
export const MISSING_ID = '7bWQhKzR2mNvT4pLsXdYcE'

/** Runs `definition` (default: test/workspace) over the same stored data, as a deploy does. */
export async function deployWorkspace(definition?) {
  setWorkspace(definition)
  await evictAllDurableObjects()
}

export async function sendRequest(credential, method, path, body?, headers = {}) {
  const isRaw = body instanceof FormData || body instanceof Uint8Array || typeof body === 'string'
  const response = await exports.default.fetch(`https://consult.test${path}`, {
    method,
    headers: { ...(credential && { authorization: `Bearer ${credential}` }), ...headers },
    body: isRaw ? body : JSON.stringify(body),
  })
  const bytes = await response.bytes()
  const text = new TextDecoder().decode(bytes)
  const isJson = response.headers.get('content-type')?.includes('json')
  return {
    status: response.status,
    headers: response.headers,
    bytes,
    text,
    body: isJson ? JSON.parse(text) : undefined,
  }
}

/** Asserts that the response has status 200, and returns its body. */
export async function expectOk(pending) {
  const { status, body, text } = await pending
  expect(status, text).toBe(200)
  return body
}

export const sendAsAdmin = (method, path, body?) =>
  sendRequest(env.ADMIN_KEY, method, `/v1/admin${path}`, body)
export const writeNodes = async (...nodes) =>
  (await expectOk(sendAsAdmin('POST', '/nodes', { nodes }))).ids
export const mergeNodes = (...nodes) =>
  expectOk(sendAsAdmin('POST', '/nodes', { nodes, merge: true }))
export const getNode = (id) => expectOk(sendAsAdmin('GET', `/nodes/${id}`))
export const deleteNode = (id) => expectOk(sendAsAdmin('DELETE', `/nodes/${id}`))
export const writeTeam = (name, ...members) =>
  expectOk(sendAsAdmin('PUT', `/teams/${encodeURIComponent(name)}`, { members }))
export const mintToken = async (user, options = {}) =>
  (await expectOk(sendAsAdmin('POST', '/tokens', { user, ...options }))).token

export function createForm(name, content, extraFields = {}) {
  const form = new FormData()
  form.set('file', new File([content], name))
  for (const [key, value] of Object.entries(extraFields)) form.set(key, value)
  return form
}

let counter = 0
/** Tests in a file share a database, so each one needs unique names. */
export const createUniqueName = (name) => `${name}-${++counter}`

/** Returns a client that sends requests to conversation `id` as `user`. */
export async function joinConversation(id, user, tokenOptions = {}) {
  const token = await mintToken(user, tokenOptions)
  const request = (method, path, body?, headers?) =>
    sendRequest(token, method, `/v1/conversations/${id}${path}`, body, headers)
  const call = (tool, args = {}, basis?) =>
    expectOk(request('POST', `/tools/${tool}${basis ? `?basis=${basis}` : ''}`, args))
  const getResult = async (tool, args = {}) => (await call(tool, args)).result
  return {
    id,
    user,
    token,
    request,
    call,
    getResult,
    consult: (itemId, args = {}) => getResult('consult', { id: itemId, ...args }),
    attach: (itemId) => expectOk(request('POST', '/attachments', { id: itemId })),
    detach: (itemId) => expectOk(request('DELETE', `/attachments/${itemId}`)),
    upload: (name, content) => expectOk(request('POST', '/files', createForm(name, content))),
    addNote: (title, text) => expectOk(request('POST', '/notes', { title, text })),
    postMessage: (role, content, basis?) =>
      expectOk(request('POST', '/messages', { role, content, basis })),
    context: () => expectOk(request('GET', '/context')),
    history: (query = '') => expectOk(request('GET', `/history${query}`)),
    /** Returns the result of every page, following the `next` cursor. */
    async getAllPages(tool, args = {}) {
      const results = [await getResult(tool, args)]
      while (results.at(-1).next)
        results.push(await getResult(tool, { ...args, cursor: results.at(-1).next }))
      return results
    },
  }
}

export async function createConversation(user, options = {}) {
  const { id } = await expectOk(
    sendRequest(await mintToken(user), 'POST', '/v1/conversations', options),
  )
  return joinConversation(id, user)
}

/** Creates a conversation for a new user. `viewers` grants access to that user only. */
export async function createPrivateConversation() {
  const member = await createConversation(createUniqueName('ana'))
  return { member, viewers: [`user:${member.user}`] }
}

/** Creates a conversation of two new users, and returns a client for each. */
export async function createSharedConversation() {
  const benName = createUniqueName('ben')
  const ana = await createConversation(createUniqueName('ana'), { members: [benName] })
  return { ana, ben: await joinConversation(ana.id, benName) }
}

export const buildSupportCase = (key, viewers, fields = {}, properties = {}) => ({
  type: 'SupportCase',
  key,
  viewers,
  fields: {
    summary: `Case ${key}`,
    number: key,
    status: 'open',
    body: `Body of ${key}.`,
    ...fields,
  },
  ...properties,
})

export const buildProduct = (key, viewers, fields = {}) => ({
  type: 'Product',
  key,
  viewers,
  fields: { name: key, active: true, ...fields },
})
export const buildPerson = (key, viewers, fields = {}) => ({
  type: 'Person',
  key,
  viewers,
  fields: { name: key, ...fields },
})

/** Calls `wrapResult` on the return value of each call of `method`, and returns its result. */
function spyOnResult(instance, method, wrapResult) {
  const prototype = Object.getPrototypeOf(instance)
  const original = prototype[method]
  return vi.spyOn(prototype, method).mockImplementation(function (...args) {
    return wrapResult(original.apply(this, args))
  })
}

/** Counts the round trips of `operation`, and the rows that D1 read, wrote and returned. */
export async function measureCost(operation) {
  // The first request of a deployment also resumes background work.
  await sendRequest(undefined, 'GET', '/health')
  const cost = { d1: 0, statements: 0, durableObject: 0, rowsRead: 0, rowsWritten: 0, returned: '' }
  const recordD1Call = async (pending) => {
    const results = [await pending].flat()
    cost.d1++
    for (const { meta, results: rows } of results) {
      cost.statements++
      cost.rowsRead += meta.rows_read
      cost.rowsWritten += meta.rows_written
      cost.returned += JSON.stringify(rows)
    }
    return pending
  }
  const spies = [
    spyOnResult(env.DB, 'batch', recordD1Call),
    spyOnResult(env.DB.prepare('SELECT 1'), 'all', recordD1Call),
    spyOnResult(env.CONVERSATIONS, 'getByName', (stub) => {
      cost.durableObject++
      return stub
    }),
  ]
  try {
    return { value: await operation(), ...cost }
  } finally {
    for (const spy of spies) spy.mockRestore()
  }
}
