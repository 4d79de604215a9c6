import { env, exports } from 'cloudflare:workers'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { LIMITS } from '../../../src/common/limits.ts'
import { reserveBytes } from '../../../src/ingest/files/memory-limits.ts'
import {
  buildProduct,
  createConversation,
  createForm,
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  expectOk,
  getNode,
  sendRequest,
  writeNodes,
} from '../../support/api.ts'
import { buildPdf } from '../../support/files.ts'
import { createRange } from '../../support/results.ts'
import { findDamagedFiles, interceptStatement, putFile, runSweep } from '../../support/storage.ts'
import { setVars } from '../../support/worker.ts'

afterEach(() => vi.restoreAllMocks())

async function createSharedUpload() {
  const { ana, ben } = await createSharedConversation()
  const word = createUniqueName('payroll').replace('-', '')
  const { id } = await ana.upload('payroll.txt', `The ${word} figures.`)
  const canFind = async ({ token }) =>
    (await expectOk(sendRequest(token, 'GET', `/v1/search?query=${word}`))).results.length > 0
  return { ana, ben, id, canFind }
}

describe('a detached upload', () => {
  test('is hidden from the other members, in their history too', async () => {
    const { ana, ben, id, canFind } = await createSharedUpload()
    await ben.consult(id)
    await ana.detach(id)
    expect(await canFind(ben)).toBe(false)
    expect((await ben.request('GET', `/files/${id}`)).status).toBe(404)
    expect((await ben.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test('stays visible to its uploader, whoever detached it', async () => {
    const { ana, ben, id, canFind } = await createSharedUpload()
    await ben.detach(id)
    expect(await canFind(ana)).toBe(true)
    expect((await expectOk(ana.request('GET', '/files'))).files).toMatchObject([
      { id, attached: false, canDelete: true },
    ])
  })

  test('is shared again when its uploader attaches it', async () => {
    const { ana, ben, id } = await createSharedUpload()
    await ana.detach(id)
    await ana.attach(id)
    expect((await ben.consult(id)).ok).toBe(true)
  })
})

test('attaching and detaching a record changes none of its grants', async () => {
  const ana = await createConversation(createUniqueName('ana'), { members: ['ben', 'cleo'] })
  const viewers = [`user:${ana.user}`, 'user:ben']
  const [id] = await writeNodes(buildProduct(createUniqueName('kettle'), viewers))
  for (const _ of [1, 2]) {
    await ana.attach(id)
    await ana.detach(id)
  }
  expect((await getNode(id)).viewers).toEqual(viewers)
})

describe('deleting an upload', () => {
  test('removes its node, attachment and bytes', async () => {
    const { ana, id, canFind } = await createSharedUpload()
    const objectCount = (await env.FILES.list()).objects.length
    await expectOk(ana.request('DELETE', `/files/${id}`))
    expect(await canFind(ana)).toBe(false)
    expect((await ana.context()).attachments).toEqual([])
    expect((await env.FILES.list()).objects).toHaveLength(objectCount - 1)
  })

  test('is forbidden to another member, even after they attach it', async () => {
    const { ana, ben, id, canFind } = await createSharedUpload()
    await ben.attach(id)
    expect((await ben.request('DELETE', `/files/${id}`)).status).toBe(403)
    expect(await canFind(ana)).toBe(true)
  })

  test('is forbidden from another conversation', async () => {
    const { ana, id } = await createSharedUpload()
    const otherConversation = await createConversation(ana.user)
    await otherConversation.attach(id)
    expect((await otherConversation.request('DELETE', `/files/${id}`)).status).toBe(403)
  })

  test('returns the same error for a hidden item as for a missing one', async () => {
    const { ana, ben, id } = await createSharedUpload()
    await ana.detach(id)
    const hidden = await ben.request('DELETE', `/files/${id}`)
    await expectOk(ana.request('DELETE', `/files/${id}`))
    expect(hidden.status).toBe(404)
    expect((await ben.request('DELETE', `/files/${id}`)).text).toBe(hidden.text)
  })
})

describe('downloading an upload', () => {
  const HTML = '<script>alert(1)</script><p>Hello</p>'

  async function uploadHtml() {
    const { ana, ben } = await createSharedConversation()
    const { id } = await ana.upload('C:\\Users\\ana\\é";.html', HTML)
    return { ben, path: `/files/${id}` }
  }

  test('returns the original bytes to another member', async () => {
    const { ben, path } = await uploadHtml()
    expect((await ben.request('GET', path)).text).toBe(HTML)
  })

  test('sets headers that prevent a browser from rendering it', async () => {
    const { ben, path } = await uploadHtml()
    expect(Object.fromEntries((await ben.request('GET', path)).headers)).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': `attachment; filename=___.html; filename*=UTF-8''%C3%A9%22%3B.html`,
      'x-content-type-options': 'nosniff',
    })
  })

  test('responds with 404 to a user who cannot view it', async () => {
    const { path } = await uploadHtml()
    const { member } = await createPrivateConversation()
    expect((await member.request('GET', path)).status).toBe(404)
  })
})

describe('an upload', () => {
  const postFile = (member, content) =>
    member.request('POST', '/files', createForm('a.txt', content))

  test('drops a Windows directory from a file name as browsers and curl encode it', async () => {
    const { member } = await createPrivateConversation()
    const header = 'Content-Disposition: form-data; name="file"; filename="C:\\d\\計画 %22a%22.txt"'
    const response = await exports.default.fetch(
      `https://consult.test/v1/conversations/${member.id}/files`,
      {
        method: 'POST',
        headers: {
          authorization: `Bearer ${member.token}`,
          'content-type': 'multipart/form-data; boundary=b',
        },
        body: `--b\r\n${header}\r\n\r\nText.\r\n--b--\r\n`,
      },
    )
    expect((await response.json()).title).toBe('計画 "a".txt')
  })

  test('that fails in D1 leaves a row that the scheduled cleanup deletes', async () => {
    interceptStatement('passages', () => Promise.reject(new Error('D1 is overloaded')), Infinity)
    expect((await putFile('partial', 'Text.')).status).toBe(503)
    vi.restoreAllMocks()
    expect((await findDamagedFiles()).orphanedRows).toHaveLength(1)
    await runSweep()
    expect((await findDamagedFiles()).orphanedRows).toEqual([])
  })

  test('that fails in R2 leaves no attachment and no row', async () => {
    const { member } = await createPrivateConversation()
    vi.spyOn(Object.getPrototypeOf(env.FILES), 'put').mockImplementation(() =>
      Promise.reject(new Error('R2 is down')),
    )
    expect((await postFile(member, 'Text.')).status).toBe(503)
    expect((await member.context()).attachments).toEqual([])
    expect((await findDamagedFiles()).orphanedRows).toEqual([])
  })

  test('is rejected above 25 MB', async () => {
    const { member } = await createPrivateConversation()
    const { body } = await postFile(member, new Uint8Array(25 * 2 ** 20 + 1))
    expect(body.error).toContain('25 MB')
    expect((await member.context()).attachments).toEqual([])
  })

  test('is rejected unless it is multipart', async () => {
    const { member } = await createPrivateConversation()
    const { body } = await member.request('POST', '/files', { file: 'text' })
    expect(body.error).toContain('multipart')
    expect((await member.context()).attachments).toEqual([])
  })

  test('is rate-limited after 120 attempts, including invalid ones', async () => {
    const { member } = await createPrivateConversation()
    for (const _ of createRange(118)) await member.request('POST', '/files', { file: 'text' })
    for (const _ of createRange(2)) await expectOk(postFile(member, 'x'))
    const { status, body, headers } = await postFile(member, 'x')
    expect([status, body.error]).toEqual([429, expect.stringContaining('120')])
    expect(Number(headers.get('retry-after'))).toBeGreaterThan(0)
    expect((await member.context()).attachments).toHaveLength(2)
  })
})

describe('adding a web page', () => {
  const url = 'https://example.com/hours'
  const html = `<html><head><title>Opening hours</title></head>
    <body><p>We open at <a href="/nine">nine</a>.</p></body></html>`
  const headers = { 'content-type': 'text/html' }
  const mockFetch = (body, options) =>
    vi.spyOn(globalThis, 'fetch').mockImplementation(async () => new Response(body, options))

  test.each([
    ['fetches the URL', { url }, 1],
    ['uses supplied HTML without a fetch', { url, html }, 0],
  ])('%s, and converts it to Markdown', async (_name, body, fetchCount) => {
    const { member } = await createPrivateConversation()
    const fetchMock = mockFetch(html, { headers })
    const { id, type } = await expectOk(member.request('POST', '/pages', body))
    expect(type).toBe('WebPage')
    expect(await member.consult(id)).toMatchObject({
      title: 'Opening hours',
      url,
      text: expect.stringContaining('We open at [nine](https://example.com/nine)'),
    })
    expect(fetchMock).toHaveBeenCalledTimes(fetchCount)
  })

  test('stores a fetched PDF as a file', async () => {
    const { member } = await createPrivateConversation()
    const url = 'https://example.com/terms.pdf'
    mockFetch(buildPdf(['From the web.']), { headers })
    const { id, type } = await expectOk(member.request('POST', '/pages', { url }))
    expect(type).toBe('FileEntry')
    expect(await member.consult(id)).toMatchObject({ name: 'terms.pdf', url, pages: 1 })
  })

  test('waits for the memory that other uploads have reserved', async () => {
    const { member } = await createPrivateConversation()
    mockFetch('A fictional line.\n'.repeat(20_000))
    const reservation = await reserveBytes(LIMITS.fileBytes)
    const response = member.request('POST', '/pages', { url })
    const earlyResponse = await Promise.race([response, scheduler.wait(2000)])
    reservation[Symbol.dispose]()
    expect(earlyResponse).toBeUndefined()
    expect((await expectOk(response)).type).toBe('FileEntry')
  })

  test('fetches through PAGE_PROXY_URL if it is set', async () => {
    const { member } = await createPrivateConversation()
    setVars({ PAGE_PROXY_URL: 'http://proxy.test/' })
    onTestFinished(() => setVars())
    const fetchMock = mockFetch(html, { headers })
    await expectOk(member.request('POST', '/pages', { url }))
    expect(fetchMock.mock.calls).toMatchObject([
      ['http://proxy.test/', { headers: { 'x-page-url': url } }],
    ])
  })

  const redirect = { status: 302, headers: { location: 'http://intranet.internal/' } }

  test.each([
    ['a URL that is not HTTP', 'invalid_request', 'ftp://example.com/a', redirect, 0],
    ['a private host', 'forbidden_url', 'http://localhost/', redirect, 0],
    ['a redirect to a private host', 'forbidden_url', url, redirect, 1],
    ['a 404 response', 'fetch_failed', url, { status: 404 }, 1],
  ])('fails for %s with %s', async (_name, code, url, responseOptions, fetchCount) => {
    const { member } = await createPrivateConversation()
    const fetchMock = mockFetch(null, responseOptions)
    expect((await member.request('POST', '/pages', { url })).body.code).toBe(code)
    expect(fetchMock).toHaveBeenCalledTimes(fetchCount)
    expect((await member.context()).attachments).toEqual([])
  })
})
