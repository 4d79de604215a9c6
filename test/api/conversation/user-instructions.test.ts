import { afterEach, describe, expect, test, vi } from 'vitest'
import {
  createConversation,
  createSharedConversation,
  createUniqueName,
  expectOk,
  measureCost,
  mergeNodes,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { createMcpClient, joinStandingConversation } from '../../support/mcp.ts'
import { createModelResponse, MODEL_VARS, runTurn, stubModel } from '../../support/model-stub.ts'
import { createRange } from '../../support/results.ts'
import { setVars } from '../../support/worker.ts'
import { deployWritesWorkspace, isNodeStored, writeNode } from '../../support/writes-workspace.ts'

const mcp = createMcpClient('2025-11-25')

afterEach(() => {
  setVars()
  vi.useRealTimers()
  vi.unstubAllGlobals()
})

const setTime = (time) => vi.useFakeTimers({ toFake: ['Date'], now: new Date(time) })
const createMember = () => createConversation(createUniqueName('ana'))

/** Scripts the model's `replies`, each a text or `{calls}`, and returns its requests. */
function scriptModel(...replies) {
  setVars(MODEL_VARS)
  const toChunkOptions = (reply) => (reply.calls ? reply : { text: reply })
  return stubModel(replies.map((reply) => () => createModelResponse(toChunkOptions(reply))))
}

/** Approves the pending call, and waits until the turn stops again. Returns its event stream. */
async function approveCall(member, eventStream) {
  const { call } = JSON.parse(/^event: approval\ndata: (.*)$/m.exec(eventStream)[1])
  await expectOk(member.request('POST', `/approvals/${call}`, { approve: true }))
  return (await member.request('GET', '/chat')).text
}

describe('the user and the date', () => {
  test('end the instructions', async () => {
    await deployWritesWorkspace()
    setTime('2026-03-03T23:58:00Z')
    const ana = await createMember()
    expect((await ana.context()).instructions).toMatch(
      new RegExp(
        `^Be brief.*\nThe user's name is "${ana.user}". Today is Tuesday, 2026-03-03`,
        's',
      ),
    )
  })

  test('do not change the context within a day', async () => {
    setTime('2026-03-03T10:00:00Z')
    const ana = await createMember()
    const expectedContext = await ana.context()
    setTime('2026-03-03T10:30:00Z')
    expect(await ana.context()).toEqual(expectedContext)
  })

  test("are in the MCP server's instructions, and not in its tools", async () => {
    const { token, user } = await joinStandingConversation()
    const clientInfo = { name: 'test', version: '1' }
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo }
    const { instructions } = await mcp.getResult(token, 'initialize', params)
    expect(instructions).toMatch(new RegExp(`"${user}".*\\d{4}-\\d\\d-\\d\\d`))
    expect(JSON.stringify(await mcp.getResult(token, 'tools/list'))).not.toContain('Today is')
  })

  test('keep an approval valid across midnight', async () => {
    const rename = { calls: [['add_or_update_project', { name: 'Apollo' }]] }
    const requests = scriptModel(rename, 'Added.', 'Hello.')
    setTime('2026-03-03T23:58:00Z')
    const ana = await createMember()
    const { text } = await ana.request('POST', '/chat', { message: 'Add Apollo' })
    setTime('2026-03-04T00:01:00Z')
    expect(await approveCall(ana, text)).toContain('Added.')
    await runTurn(ana, 'Hello')
    const [first, second, third] = requests.map(({ messages }) => messages)
    expect(first[0].content).toContain('2026-03-03')
    expect(second.slice(0, first.length)).toEqual(first)
    expect(third[0].content).toContain('2026-03-04')
    expect(JSON.stringify(third)).toContain('Added.')
  })
})

describe('self', () => {
  const writeEmployee = (email, viewers = ['everyone']) =>
    writeNode('Employee', { viewers, fields: { email } })

  async function createMemberWithSelf(self = { type: 'Employee', field: 'email' }) {
    await deployWritesWorkspace({ self })
    return createMember()
  }

  test('names the node whose key is the user name', async () => {
    const ana = await createMemberWithSelf({ type: 'Employee' })
    const { id } = await writeNode('Employee', { key: ana.user, viewers: ['everyone'] })
    expect(await ana.context()).toMatchObject({
      instructions: expect.stringContaining(id),
      self: { id },
    })
  })

  test('matches a field in any letter case, and ignores a hidden duplicate', async () => {
    const ana = await createMemberWithSelf()
    await writeEmployee(ana.user, [])
    const { id } = await writeEmployee(ana.user.toUpperCase())
    expect((await ana.context()).instructions).toContain(id)
  })

  test('does not scan an unchanged type again for its field', async () => {
    const ana = await createMemberWithSelf()
    const keys = createRange(500).map(() => createUniqueName('employee'))
    await writeNodes(...keys.map((key) => ({ type: 'Employee', key, fields: { name: key } })))
    const { id } = await writeEmployee(ana.user)
    await ana.context()
    const { value, d1, rowsRead } = await measureCost(() => ana.context())
    expect([value.self.id, d1]).toEqual([id, 1])
    expect(rowsRead).toBeLessThan(100)
  })

  test('follows a change of team that reveals a duplicate', async () => {
    const ana = await createMemberWithSelf()
    const team = createUniqueName('team')
    await writeEmployee(ana.user)
    await writeEmployee(ana.user, [`team:${team}`])
    expect(await ana.context()).toHaveProperty('self')
    await writeTeam(team, `user:${ana.user}`)
    expect(await ana.context()).not.toHaveProperty('self')
  })

  test.each([
    ['is hidden', [[]]],
    ['is ambiguous', [['everyone'], ['everyone']]],
  ])('changes nothing if the node %s', async (_, viewerLists) => {
    const ana = await createMemberWithSelf()
    const expectedContext = await ana.context()
    for (const viewers of viewerLists) await writeEmployee(ana.user, viewers)
    expect(await ana.context()).toEqual(expectedContext)
  })

  test.each([
    ['with a basis', async (ana) => (await ana.history()).basis],
    ['without a basis', () => undefined],
  ])('is a source of an answer %s', async (_, readBasis) => {
    const ana = await createMemberWithSelf()
    const { type, key } = await writeEmployee(ana.user)
    await ana.context()
    await ana.postMessage('assistant', `You are ${key}.`, await readBasis(ana))
    await mergeNodes({ type, key, viewers: [] })
    expect((await ana.history()).messages).toEqual([{ role: 'assistant', withheld: true }])
  })

  test('is given to the built-in assistant, and is a source of its answer', async () => {
    await deployWritesWorkspace({ self: { type: 'Employee', field: 'email' } })
    const requests = scriptModel('You are Ana.')
    const { ana, ben } = await createSharedConversation()
    const { id } = await writeEmployee(ana.user, [`user:${ana.user}`])
    await runTurn(ana, 'Who am I?')
    expect(requests[0].messages[0].content).toContain(id)
    expect((await ben.history()).messages[1]).toEqual({ role: 'assistant', withheld: true })
  })

  test("is in the result of MCP's listing tool", async () => {
    await deployWritesWorkspace({ self: { type: 'Employee', field: 'email' } })
    const { token, user } = await joinStandingConversation()
    const { id } = await writeEmployee(user)
    const { structuredContent } = await mcp.callTool(token, 'list_attachments')
    expect(structuredContent.userRecord).toMatchObject({ id })
  })

  test.each([
    [{ type: 'Employe' }, "Did you mean 'Employee'?"],
    [{ type: 'Employee', field: 'mail' }, "'mail' is not a field"],
    [{ type: 'Project', field: 'cost' }, 'is restricted to a team'],
    [{ type: 'FileEntry', field: 'pages' }, 'must be a text field'],
  ])('rejects %j', async (self, expectedMessage) => {
    await expect(deployWritesWorkspace({ self })).rejects.toThrow(expectedMessage)
  })
})

test('the assistant asks for each of two deletions once, and runs both', async () => {
  await deployWritesWorkspace()
  const projects = []
  for (const key of ['apollo', 'gemini'])
    projects.push(await writeNode('Project', { key, editors: ['everyone'] }))
  const calls = projects.map(({ id }) => ['delete_project', { id }])
  const requests = scriptModel({ calls }, { calls: calls.slice(1) }, 'Both are deleted.')
  const ana = await createMember()
  const { text } = await ana.request('POST', '/chat', { message: 'Delete both' })
  expect(await isNodeStored(projects[0])).toBe(true)
  expect(await approveCall(ana, await approveCall(ana, text))).toContain('Both are deleted.')
  expect(await Promise.all(projects.map(isNodeStored))).toEqual([false, false])
  expect(requests[2].messages.at(-1).content).toContain('and succeeded')
  expect((await ana.history()).messages.at(-1)).toMatchObject({ content: 'Both are deleted.' })
})

test("the assistant's answer after a deletion is withheld from other members", async () => {
  const { id } = await writeNode('Project', { editors: ['everyone'] })
  scriptModel({ calls: [['delete_project', { id }]] }, 'It is deleted.')
  const { ana, ben } = await createSharedConversation()
  const { text } = await ana.request('POST', '/chat', { message: 'Delete it' })
  expect(await approveCall(ana, text)).toContain('It is deleted.')
  expect((await ben.history()).messages.at(-1)).toEqual({ role: 'assistant', withheld: true })
})
