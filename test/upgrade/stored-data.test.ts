import { applyD1Migrations, createScheduledController, runInDurableObject } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { nodeId } from 'consult-worker'
import { beforeAll, describe, expect, test } from 'vitest'
import worker from '../support/worker.ts'
import { type Driver, TELEGRAM_GROUP, THREAD_TS, waitUntil } from './support/driver.ts'
import {
  FIXTURES,
  runStoredAlarm,
  setClock,
  startEmptyWorker,
  upgradeFixture,
} from './support/fixtures.ts'
import { readConversationResponses, readWorkspaceResponses } from './support/responses.ts'
import { runScenario } from './support/scenario.ts'
import { dumpD1, dumpDurableObject, dumpSearchIndex } from './support/storage.ts'
import { listStoredNames } from './support/stored-names.ts'

const ACME = nodeId('Client', 'acme')
const PLAN = nodeId('FileEntry', 'plans/bridge.pdf')

describe.each(FIXTURES)('after an upgrade from $name', (fixture) => {
  const { conversations, tokens, items, buttons } = fixture.client
  let driver: Driver
  let responses

  async function loadFixture(): Promise<void> {
    driver = await upgradeFixture(fixture)
  }
  const getClient = (user: string) => driver.createClient(tokens[user])
  const getConversation = (name: string, user: string) =>
    getClient(user).conversation(conversations[name])
  const searchTitles = async (user: string, query: string) =>
    (await getClient(user).search(query)).results.map(({ title }) => title)
  const countProjects = async (name: string) =>
    (await driver.admin.listNodes({ type: 'Project' })).nodes.filter(
      ({ fields }) => fields.name === name,
    ).length
  const listTexts = (channel: string) => driver.services.listPosts(channel).map(({ text }) => text)
  const getLastPrompt = () => JSON.stringify(driver.services.modelRequests.at(-1).messages)

  /**
   * A stored draft is discarded by design if its instructions or tool definitions have changed.
   * The default `name` is a conversation that offers every tool.
   */
  async function canResumeDrafts(name = 'shared'): Promise<boolean> {
    const { instructions, tools } = await getConversation(name, 'ana').context()
    const captured = fixture.responses.context
    const capturedTools = JSON.stringify(captured.tools)
    return (
      // The last paragraph names the user and the date, which do not restart a draft.
      captured.instructions.startsWith(instructions.slice(0, instructions.lastIndexOf('\n\n'))) &&
      tools.every((tool) => capturedTools.includes(JSON.stringify(tool)))
    )
  }

  describe('reading', () => {
    beforeAll(async () => {
      await loadFixture()
      responses = await readConversationResponses(driver, fixture.client)
    })

    test('the search index has the captured postings', async () => {
      expect(await dumpSearchIndex(env.DB)).toEqual(fixture.d1.search)
    })

    test('the workspace responses match those of the release', async () => {
      expect(await readWorkspaceResponses(driver)).toMatchObject(fixture.responses.workspace)
    })

    test.each(['conversations', 'history', 'audit'])(
      'the %s responses match those of the release',
      (name) => {
        expect(responses[name]).toMatchObject(fixture.responses[name])
      },
    )

    test('the attachment listing matches that of the release', () => {
      expect(responses.context.attachments).toMatchObject(fixture.responses.context.attachments)
    })

    test('import notes are listed', async () => {
      const { connection } = driver.admin
      const { imports } = await connection.json('GET', '/v1/admin/imports')
      expect(imports).toMatchObject([
        { source: 'crm', type: 'Client', created: 1, at: expect.any(String) },
      ])
      const { teams } = await connection.json(
        'GET',
        '/v1/admin/imports/team-names?source=directory',
      )
      expect(teams).toEqual(['finance', 'staff'])
    })

    test.each([
      ['ben', 'ZÜRICH invoices', ['Bridge']],
      ['ben', 'INV-2024/17', ['Bridge']],
      ['ben', '東京', ['Bridge']],
      ['ben', 'girders', ['bridge.pdf']],
      ['ben', 'surveyor', ['Reminder']],
      ['ben', 'basalt', ['Tunnel']],
      ['ana', 'takeover', ['Merger']],
      ['ben', 'takeover', []],
      ['ben', '73519', []],
      ['ana', 'granite', []],
      ['ana', 'ferry', []],
    ])('a search by %s for %s returns %j', async (user, query, expected) => {
      expect(await searchTitles(user, query)).toEqual(expected)
    })

    test('search ranks title matches first', async () => {
      const titles = await searchTitles('ben', 'bridge')
      expect([titles.slice(0, 2).sort(), titles[2]]).toEqual([['Bridge', 'bridge.pdf'], 'Canal'])
    })

    test('restricted fields and attributes are returned only to their team', async () => {
      const readClient = async (user) =>
        (await getConversation('shared', user).call('get_client', { id: ACME })).result
      expect(await readClient('ana')).toMatchObject({
        creditLimit: 73519,
        attributes: { region: 'North', rating: 'AA' },
        projects: ['Bridge'],
      })
      expect(JSON.stringify(await readClient('ben'))).toMatch(/^(?!.*(73519|rating)).*North/)
    })

    test('a stored PDF is read by page', async () => {
      const conversation = await getClient('ben').createConversation()
      await conversation.attach(PLAN)
      const { snippets } = await conversation.call('consult', { id: PLAN, page: 3 })
      expect(snippets).toMatchObject([{ page: 3, quote: 'The girders arrive in May.' }])
    })

    test('an unreadable file reports its stored error', async () => {
      const conversation = await getClient('ben').createConversation()
      const { id } = await conversation.attach(nodeId('FileEntry', 'plans/empty.txt'))
      const { code, problem } =
        fixture.responses.workspace.nodes['FileEntry:plans/empty.txt'].file.unreadable
      const { result } = await conversation.call('consult', { id })
      expect(result).toMatchObject({ ok: false, code, error: expect.stringContaining(problem) })
    })

    test('an upload downloads with its original bytes', async () => {
      const response = await getConversation('shared', 'ben').download(items.upload)
      expect(Buffer.from(await response.bytes()).toString()).toBe('Fictional minutes: buy cement.')
    })

    test('a snippet opens only for members who can view its source', async () => {
      const [ana, ben] = ['ana', 'ben'].map((user) => getConversation('shared', user))
      expect(await ben.snippet(2)).toMatchObject({
        id: items.note,
        quote: 'Fictional note: call the surveyor.',
      })
      expect(await ana.snippet(4)).toMatchObject({
        title: 'Merger',
        page: 1,
        quote: 'A confidential takeover.',
      })
      await expect(ben.snippet(4)).rejects.toMatchObject({ status: 404 })
    })

    test('a passage that is read again keeps its snippet number', async () => {
      const { snippets } = await getConversation('shared', 'ana').call('consult', {
        id: items.note,
      })
      expect(snippets).toMatchObject([{ number: 2 }])
    })

    test("a disabled user's token is rejected", async () => {
      await expect(getClient('dora').search('bridge')).rejects.toMatchObject({
        status: expect.toBeOneOf([401, 403]),
      })
    })

    test('an agent token keeps its restrictions', async () => {
      const shared = getConversation('shared', 'agent')
      expect((await shared.call('consult', { id: items.note })).result.ok).toBe(true)
      await expect(shared.attach(ACME)).rejects.toMatchObject({ status: 403 })
      await expect(getConversation('approval', 'agent').history()).rejects.toMatchObject({
        status: 404,
      })
    })

    test('a conversation keeps its tool selection', async () => {
      const { tools } = await getConversation('approval', 'ana').context()
      expect(tools.map(({ name }) => name)).toEqual(['add_or_update_project'])
    })

    test('a deleted conversation stays deleted', async () => {
      await expect(getConversation('deleted', 'ana').history()).rejects.toMatchObject({
        status: 404,
      })
    })

    test('the standing conversation has the same id and history', async () => {
      const standing = await getClient('ben').standingConversation()
      expect(standing.id).toBe(conversations.standing)
      expect((await standing.history()).messages).toMatchObject([
        { content: 'And Canal?' },
        { name: 'get_project', content: { name: 'Canal' } },
        { content: 'It ends there [1].' },
        { content: { code: 'not_found' } },
      ])
    })
  })

  describe('writing', () => {
    beforeAll(loadFixture)

    test('writing the stored values again changes nothing', async () => {
      const { id, ...bridge } = fixture.responses.workspace.nodes['Project:bridge']
      const node = { ...bridge, links: { ...bridge.links, client: 'acme' } }
      expect(await driver.admin.writeNodes([node])).toMatchObject({ ids: [id], changed: 0 })
      const file = new File(
        [await (await driver.admin.downloadFile('plans/costs.csv')).bytes()],
        'costs.csv',
      )
      expect(await driver.admin.writeFile('plans/costs.csv', file)).toMatchObject({
        changed: false,
      })
    })

    test('an update replaces the stored index entry', async () => {
      await driver.admin.writeNodes([
        { type: 'Project', key: 'canal', fields: { name: 'Canal', summary: 'Dredged.' } },
      ])
      expect([await searchTitles('ben', 'ends'), await searchTitles('ben', 'dredged')]).toEqual([
        [],
        ['Canal'],
      ])
    })

    test('an answer with a stored basis is visible only with access to its sources', async () => {
      await getConversation('shared', 'ana').postMessage(
        'assistant',
        'As before.',
        fixture.client.basis,
      )
      const readLastEntry = async (user) =>
        (await getConversation('shared', user).history()).messages.at(-1)
      expect(await readLastEntry('ana')).toMatchObject({ content: 'As before.' })
      expect(await readLastEntry('ben')).toEqual({ role: 'assistant', withheld: true })
    })

    test('a revocation applies to inherited grants and stored history', async () => {
      await driver.admin.writeTeam('finance', [])
      expect(await searchTitles('ana', 'basalt')).toEqual([])
      const { messages } = await getConversation('shared', 'ana').history()
      expect(JSON.stringify(messages)).not.toMatch(/takeover|Acme|Tunnel/)
    })
  })

  // Each of these tests uses conversations that no other one changes.
  describe('stored jobs', () => {
    beforeAll(loadFixture)

    test('a pending approval can be approved, and only that write runs, once', async () => {
      const conversation = getConversation('approval', 'ana')
      const { approvalCall } = fixture.client
      expect(await Array.fromAsync(conversation.watch())).toContainEqual(
        expect.objectContaining({
          type: 'approval',
          call: approvalCall,
          titles: { [ACME]: 'Acme Fictional Ltd' },
        }),
      )
      await conversation.decide(approvalCall, true)
      let events = await Array.fromAsync(conversation.watch())
      const repeated = events.find(({ type }) => type === 'approval')
      if (repeated && !(await canResumeDrafts('approval'))) {
        await conversation.decide(repeated.call, true)
        events = await Array.fromAsync(conversation.watch())
      }
      expect(events.at(-1)).toEqual({ type: 'done', text: 'Added Pier.' })
      await expect(conversation.decide(approvalCall, true)).rejects.toMatchObject({ status: 404 })
      expect([await countProjects('Pier'), await countProjects('Dam')]).toEqual([1, 0])
    })

    test('an answer that no client has read is delivered', async () => {
      const events = await Array.fromAsync(getConversation('ended', 'ana').watch())
      expect(events.at(-1)).toEqual({ type: 'done', text: 'Added Weir.' })
    })

    test('a failed turn reports its error', async () => {
      const events = await Array.fromAsync(getConversation('ended', 'ben').watch())
      expect(events[0]).toMatchObject({ type: 'error', code: 'model_failed' })
    })

    test('queued turns are answered in order, with their citations', async () => {
      await runStoredAlarm(fixture, 'queued')
      const { messages } = await getConversation('queued', 'ana').history()
      const texts = messages
        .filter(({ role, user }) => role !== 'tool' && user !== 'cleo')
        .flatMap(({ content }) => content ?? [])
      expect(texts.slice(2)).toEqual([
        'Compare the projects.',
        'Reading.\n\nBoth are on time [1][2].',
        'Say hello.',
        'Hello.',
      ])
      if (!(await canResumeDrafts())) return
      expect(messages.filter(({ name }) => name === 'get_project')).toHaveLength(2)
      expect(await countProjects('Quay')).toBe(1)
    })

    test('a Slack thread continues with its history and files after a redelivery', async () => {
      await driver.sendSlackMessage('UANA', 'CPRIVATE', THREAD_TS, 'What is Bridge?', [
        'survey.txt',
      ])
      const post = await driver.waitForPost('CPRIVATE', () =>
        driver.sendSlackMessage('UCLEO', 'CPRIVATE', '100.3', 'Say hello.'),
      )
      expect(post).toMatchObject({ thread: THREAD_TS, text: 'Hello.' })
      expect(getLastPrompt()).toMatch(/survey\.txt.*What is Bridge\?.*Bridge spans the river/)
      expect(await searchTitles('cleo', 'survey')).toEqual(['survey.txt'])
    })

    test('a posted Slack button approves its write', async () => {
      const reply = await driver.waitForPost('DUBEN', () =>
        driver.clickSlackButton('UBEN', '100.4', buttons.approve),
      )
      if (reply.buttonValues.length && !(await canResumeDrafts()))
        await driver.clickSlackButton('UBEN', '100.5', reply.buttonValues[0])
      await waitUntil(() => listTexts('DUBEN').at(-1).includes('Added Lock.'))
      expect(await countProjects('Lock')).toBe(1)
    })

    test('an incoming message resumes after the files that it has processed', async () => {
      await runStoredAlarm(fixture, 'slackFiles')
      expect(listTexts('DUCLEO')).toEqual([
        expect.stringMatching(/'missing\.txt'.*'early\.txt', 'late\.txt'/s),
      ])
    })

    test('an outgoing Telegram answer is posted as a reply', async () => {
      await runStoredAlarm(fixture, 'telegramGroup')
      expect(driver.services.listPosts(TELEGRAM_GROUP)).toMatchObject([
        { thread: '7', text: 'Hello.' },
      ])
    })

    describe("in Ana's direct messages and the public thread", () => {
      let directPrompt: string

      beforeAll(async () => {
        await runStoredAlarm(fixture, 'slackDirect')
        await driver.waitForPost('DUANA', () =>
          driver.sendSlackMessage('UANA', 'DUANA', '200.4', 'What is Bridge?'),
        )
        directPrompt = getLastPrompt()
        await runStoredAlarm(fixture, 'slackPublicThread')
      })

      test('an outgoing message is posted with its buttons', () => {
        expect(driver.services.listPosts('DUANA')[0]).toMatchObject({
          text: expect.stringContaining('Dug through basalt.'),
          buttonValues: [`attach:${conversations.slackDirect}:${nodeId('Project', 'tunnel')}`],
        })
      })

      test('a forwarded answer adds its attachment and exchange to the direct conversation', () => {
        expect(directPrompt).toMatch(
          new RegExp(`${nodeId('Project', 'merger')}.*What is Merger.*is confidential`),
        )
      })

      test('history before `!new` stays excluded', () => {
        expect(directPrompt).not.toContain('Say hello.')
      })

      test('a private answer and a queued button click are delivered to the direct channel', () => {
        expect(listTexts('DUANA').slice(2)).toEqual([
          expect.stringMatching(/^You asked in a group(?!.*You asked).*Merger is confidential\./s),
          'Detached.',
        ])
      })

      test('a queued message is answered in its thread, without the private answer', () => {
        expect(driver.services.listPosts('CPUBLIC')).toMatchObject([
          { thread: THREAD_TS, text: 'Hello.' },
        ])
        expect(getLastPrompt()).not.toContain('confidential')
      })
    })
  })

  describe('as time passes', () => {
    beforeAll(loadFixture)

    async function runCleanup(daysAfterCapture: number): Promise<void> {
      await setClock(Date.parse(fixture.client.capturedAt) + daysAfterCapture * 24 * 60 * 60 * 1000)
      await worker.scheduled(createScheduledController({ scheduledTime: Date.now() }), env)
    }

    test('a stored token expires', async () => {
      await setClock(Date.parse(fixture.client.capturedAt) + 2 * 60 * 60 * 1000)
      await expect(getClient('ana').search('bridge')).rejects.toMatchObject({ status: 401 })
    })

    test('the cleanup keeps every file and conversation within the retention period', async () => {
      await runCleanup(89)
      expect((await env.FILES.list()).objects.map(({ key }) => key)).toEqual(
        expect.arrayContaining(Object.keys(fixture.r2)),
      )
      expect((await driver.admin.listConversations()).conversations).toMatchObject(
        fixture.responses.conversations,
      )
    })

    test('the cleanup deletes expired conversations and their uploads', async () => {
      await runCleanup(91)
      expect((await driver.admin.listConversations()).conversations).toEqual([])
      const { nodes } = await driver.admin.listNodes({ type: 'FileEntry' })
      expect(nodes.map(({ key }) => key).sort()).toEqual([
        'plans/bridge.pdf',
        'plans/costs.csv',
        'plans/empty.txt',
      ])
    })
  })
})

// The tests above miss a rename that only loses a counter or a flag, such as `spent.output`.
test('the current code writes every name that the latest fixture stores', async () => {
  const fixture = FIXTURES.at(-1)
  const driver = await startEmptyWorker(fixture.client.servicesOrigin)
  await applyD1Migrations(env.DB, env.MIGRATIONS)
  const { conversations } = await runScenario(driver)
  async function listMissingNames(): Promise<string[]> {
    const durableObjects = {}
    for (const [name, id] of Object.entries(conversations)) {
      const stub = env.CONVERSATIONS.getByName(id)
      durableObjects[name] = await runInDurableObject(stub, (_, { storage }) =>
        dumpDurableObject(storage),
      )
    }
    return [
      ...listStoredNames(fixture).difference(
        listStoredNames({ d1: await dumpD1(env.DB), durableObjects }),
      ),
    ]
  }
  // Only a name that a tested migration replaces may be added to the expected list.
  await expect.poll(listMissingNames, { timeout: 10_000 }).toEqual([])
})
