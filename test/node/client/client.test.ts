import { ConsultAdmin, ConsultClient, ConsultError, pages } from 'consult-worker/client'
import { build } from 'esbuild'
import { describe, expect, onTestFinished, test } from 'vitest'
import { startHttpServer } from '../../support/http-server.ts'
import { createUniqueName } from '../support/api-client.ts'
import { createAssistantFixture, createToolCall } from '../support/assistant-fixture.ts'

const { model, worker } = await createAssistantFixture()
// The trailing slash and the token callback are the less common forms of these options.
const admin = new ConsultAdmin({ url: `${worker.url}/`, key: worker.adminKey })
const client = new ConsultClient({ url: worker.url, token: () => worker.mintToken('ann') })

const createNote = (key, viewers) => ({
  type: 'Note',
  key,
  viewers,
  fields: { title: key, text: `Text of ${key}.` },
})

async function createClientOfMockServer(handleRequest) {
  const server = await startHttpServer(handleRequest)
  onTestFinished(server.stop)
  return new ConsultClient({ url: server.url })
}

describe('ConsultAdmin', () => {
  // Both need escaping in a URL path.
  const FILE_KEY = 'a/b c?#%é.txt'
  const TEAM = 'R&D/x'
  const writeFile = () =>
    admin.writeFile(FILE_KEY, new File(['Plain words.'], 'a.txt'), { viewers: [`team:${TEAM}`] })

  test('writes and downloads a file', async () => {
    await writeFile()
    expect(await (await admin.downloadFile(FILE_KEY)).text()).toBe('Plain words.')
  })

  test('reads a node', async () => {
    expect(await admin.readNode((await writeFile()).id)).toMatchObject({ key: FILE_KEY })
  })

  test('deletes a node', async () => {
    expect(await admin.deleteNode((await writeFile()).id)).toMatchObject({ deleted: 1 })
  })

  test("explains a user's access", async () => {
    const { id } = await writeFile()
    await admin.writeTeam(TEAM, ['user:ann'])
    expect(await admin.explainAccess(id, 'ann')).toMatchObject({ allowed: true })
  })

  test('writes, reads and lists a team', async () => {
    await admin.writeTeam(TEAM, ['user:ann'])
    expect(await admin.readTeam(TEAM)).toEqual({ members: ['user:ann'] })
    expect(await admin.listTeams()).toEqual({ teams: [{ name: TEAM, size: 1 }] })
  })

  test('writes and lists a user', async () => {
    await admin.writeUser('ann', { accounts: ['telegram:1'] })
    expect(await admin.listUsers()).toMatchObject({ users: [{ user: 'ann' }] })
  })

  test('writes and reads the settings', async () => {
    await admin.writeSettings({ retentionDays: 30 })
    expect(await admin.readSettings()).toEqual({ retentionDays: 30 })
  })

  test('defines, lists and removes an attribute', async () => {
    const { name: type } = (await admin.readSchema()).types.find(({ attributes }) => attributes)
    await admin.defineAttribute({ type, name: 'colour' })
    expect((await admin.listAttributes()).attributes).toMatchObject([{ name: 'colour' }])
    await admin.undefineAttribute(type, 'colour')
    expect((await admin.listAttributes()).attributes).toEqual([])
  })

  test('iterates over pages of nodes', async () => {
    const source = 'paged'
    await admin.writeNodes(
      Array.from({ length: 501 }, (_, index) => ({ ...createNote(`n${index}`, []), source })),
    )
    const results = await Array.fromAsync(
      pages((cursor) => admin.listNodes({ type: 'Note', source, cursor })),
    )
    expect(results.map(({ nodes }) => nodes.length)).toEqual([500, 1])
  })

  test("lists the same conversations as the user's client", async () => {
    await client.createConversation({ members: ['bob'] })
    expect(await admin.listConversations({ user: 'ann' })).toEqual(await client.listConversations())
  })

  test('reads the audit log of a deleted conversation', async () => {
    const conversation = await client.createConversation({ members: ['bob'] })
    await conversation.delete()
    await admin.deleteConversation(conversation.id)
    expect((await admin.readAudit(conversation.id)).entries.at(-1).action).toBe('delete')
  })
})

describe('Conversation', () => {
  async function uploadFile() {
    const owner = await worker.createClient(createUniqueName('owner'))
    const conversation = await owner.createConversation()
    const file = new File(['Quokkas smile.'], 'q.txt')
    const { id } = await conversation.upload(file, { language: 'en' })
    return { owner, conversation, id }
  }

  test('reads a snippet by its number', async () => {
    const { conversation, id } = await uploadFile()
    const [snippet] = (await conversation.call('consult', { id })).snippets
    expect(await conversation.snippet(snippet.number)).toEqual(snippet)
  })

  test('downloads an upload', async () => {
    const { conversation, id } = await uploadFile()
    expect(await (await conversation.download(id)).text()).toBe('Quokkas smile.')
  })

  test('makes an upload searchable', async () => {
    const { owner, id } = await uploadFile()
    expect((await owner.search('quokkas')).results).toMatchObject([{ id }])
  })

  test('lists an upload and a page in its context', async () => {
    const { conversation } = await uploadFile()
    await conversation.addPage('https://example.com/', '<title>Page</title><p>Words.</p>')
    const { attachments } = await conversation.context()
    expect(attachments).toMatchObject([{ title: 'q.txt' }, { title: 'Page' }])
  })

  test('throws on an id that is a dot segment', async () => {
    const conversation = await client.createConversation()
    expect(() => conversation.detach('..')).toThrow(TypeError)
  })
})

describe('ConsultError', () => {
  const createClientOfHtmlServer = (status) =>
    createClientOfMockServer((_request, response) =>
      response.writeHead(status, { 'retry-after': '7' }).end('<html>'),
    )

  test('has the details of an API error', async () => {
    const error = await admin.writeNodes([{ type: 'Nope', key: 'x' }]).catch((error) => error)
    expect(error).toBeInstanceOf(ConsultError)
    expect(error).toMatchObject({
      status: 400,
      problems: [expect.stringContaining('Nope')],
      requestId: expect.any(String),
    })
  })

  test('has the code bad_response for a body that is not JSON', async () => {
    await expect((await createClientOfHtmlServer(200)).listConversations()).rejects.toMatchObject({
      code: 'bad_response',
      status: 200,
    })
  })

  test("has the status and Retry-After of another server's error", async () => {
    await expect((await createClientOfHtmlServer(429)).createConversation()).rejects.toMatchObject({
      status: 429,
      retryAfterSeconds: 7,
    })
  })
})

describe('Turn', () => {
  test('posts its answer with its own basis', async () => {
    const [id] = (await admin.writeNodes([createNote('secret', ['user:ann'])])).ids
    const conversation = await client.createConversation()
    await conversation.attach(id)
    const turnBeforeRevocation = await conversation.turn({ message: 'First?' })
    await admin.writeNodes([createNote('secret', [])])
    const turnAfterRevocation = await conversation.turn({ message: 'Second?' })
    await turnBeforeRevocation.answer('It is called secret.')
    await turnAfterRevocation.answer('Nothing is attached.')
    expect((await conversation.history()).messages.map(({ content }) => content)).toEqual([
      'First?',
      'Second?',
      undefined,
      'Nothing is attached.',
    ])
  })

  test.each([
    [['nothing'], 'unknown_tool'],
    [[''], 'unknown_tool'],
    [['consult', '{"id":'], 'invalid_request'],
    [['consult', '[]'], 'invalid_request'],
    [['lookup_products', ''], undefined],
  ])('resolves the call %j with the error code %s', async (call, expectedCode) => {
    const turn = await (await client.createConversation()).turn()
    expect((await turn.call(...call)).result.code).toBe(expectedCode)
  })
})

describe('the event stream', () => {
  async function runTurn() {
    const conversation = await client.createConversation({ members: ['bob'] })
    const { id } = await conversation.addNote('Plan', 'Ship on Friday.')
    model.script(createToolCall('consult', { id }), 'Friday 🚢 [1].')
    return { conversation, events: await Array.fromAsync(conversation.chat('When?')) }
  }

  test('yields typed events and ends with the answer', async () => {
    const { events } = await runTurn()
    const types = new Set(events.map(({ type }) => type))
    expect(types).toEqual(new Set(['tool', 'text', 'citation', 'done']))
    expect(events.at(-1)).toEqual({ type: 'done', text: 'Friday 🚢 [1].' })
  })

  test("stores the answer in another member's formatted history", async () => {
    const { conversation } = await runTurn()
    const bob = await worker.createClient('bob')
    const { messages } = await bob.conversation(conversation.id).history({ format: 'openai-chat' })
    expect(messages.at(-1)).toEqual({ role: 'assistant', content: 'Friday 🚢 [1].' })
  })

  test('throws an error response', async () => {
    const conversation = await client.createConversation()
    await expect(conversation.chat(' ').next()).rejects.toMatchObject({ status: 400 })
  })

  test('throws interrupted if it ends before the done event', async () => {
    const mockClient = await createClientOfMockServer((_request, response) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .end('event: text\ndata: {"text":"Fri"}\n\n'),
    )
    const events = mockClient.conversation('id').watch()
    await expect(Array.fromAsync(events)).rejects.toMatchObject({ code: 'interrupted' })
  })
})

test('bundles for a browser without zod or server code', async () => {
  const { metafile } = await build({
    entryPoints: ['src/client/index.ts'],
    bundle: true,
    metafile: true,
    write: false,
  })
  const isExternal = (path) => !/^src\/(client\/|wire\/tool-output)|eventsource-parser/.test(path)
  expect(Object.keys(metafile.inputs).filter(isExternal)).toEqual([])
})
