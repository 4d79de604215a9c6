import { env } from 'cloudflare:workers'
import { defineGraph } from 'consult-worker'
import { afterEach, expect, it, vi } from 'vitest'
import {
  createPrivateConversation,
  createUniqueName,
  deleteNode,
  deployWorkspace,
  expectOk,
  MISSING_ID,
  measureCost,
} from '../../support/api.ts'
import { callHandler, deployLibrary } from '../../support/library-workspace.ts'
import { createMcpClient, joinStandingConversation } from '../../support/mcp.ts'
import { createModelResponse, MODEL_VARS, runTurn, stubModel } from '../../support/model-stub.ts'
import { putFile } from '../../support/storage.ts'
import { uploadTable } from '../../support/tables.ts'
import { setVars } from '../../support/worker.ts'

const CSV = 'item,amount\nDesk,4000\nLamp,711'
const sql = 'SELECT sum(amount) FROM data'

afterEach(async () => {
  setVars()
  vi.unstubAllGlobals()
  await deployWorkspace()
})

async function importFile() {
  const { member, viewers } = await createPrivateConversation()
  const key = createUniqueName('costs')
  const writeFile = (content = CSV, node = { viewers }) =>
    expectOk(putFile(key, content, { node, name: 'costs.csv' }))
  return { member, writeFile, id: (await writeFile()).id }
}

it('requires the file to be attached', async () => {
  const { member, id } = await importFile()
  expect(await member.consult(id, { sql })).toMatchObject({ code: 'not_attached' })
})

it('withholds a result, its citation and further statements after a revocation', async () => {
  const { member, id, writeFile } = await importFile()
  await member.attach(id)
  const { result, snippets } = await member.call('consult', { id, sql })
  expect(result.rows).toEqual([[4711]])
  await writeFile(CSV, { viewers: [] })
  expect(await member.consult(id, { sql })).toEqual(await member.consult(MISSING_ID, { sql }))
  expect((await member.request('GET', `/snippets/${snippets[0].number}`)).status).toBe(404)
  expect(JSON.stringify(await member.history())).toContain('"withheld":true')
})

it('queries the new rows of a replaced file, and rejects a cursor into the old ones', async () => {
  const { member, id, writeFile } = await importFile()
  await member.attach(id)
  const longSql = 'SELECT hex(zeroblob(5000)) FROM data'
  const { next: cursor } = await member.consult(id, { sql: longSql })
  await writeFile('item,amount\nRug,3')
  expect((await member.consult(id, { sql })).rows).toEqual([[3]])
  expect(await member.consult(id, { sql: longSql, cursor })).toMatchObject({ code: 'stale_cursor' })
})

it('deletes the stored tables with the file', async () => {
  const countObjects = async () => (await env.FILES.list()).objects.length
  const initialCount = await countObjects()
  const { id } = await importFile()
  expect(await countObjects()).toBe(initialCount + 2)
  await deleteNode(id)
  expect(await countObjects()).toBe(initialCount)
})

it('makes one round trip to D1 for the description, and one for a statement', async () => {
  const { consult, query } = await uploadTable(CSV)
  expect((await measureCost(consult)).d1).toBe(1)
  expect((await measureCost(() => query(sql))).d1).toBe(1)
})

it('runs a statement over MCP', async () => {
  const member = await joinStandingConversation()
  const { id } = await member.upload('costs.csv', CSV)
  const { content } = await createMcpClient('2026-07-28').callTool(member.token, 'consult', {
    id,
    sql,
  })
  expect(JSON.parse(content[0].text).rows).toEqual([[4711]])
})

it("shows the statement in the assistant's citation", async () => {
  setVars(MODEL_VARS)
  const { member, id } = await uploadTable(CSV)
  stubModel([
    () => createModelResponse({ calls: [['consult', { id, sql }]] }),
    () => createModelResponse({ text: 'It is 4,711 [1].' }),
  ])
  const { citation } = await runTurn(member, 'What is the total?')
  expect(citation).toMatchObject([{ number: 1, id, sql, quote: `${sql}\n\nsum(amount)\n4711` }])
})

it('runs a statement through get_*, without an attachment', async () => {
  const { member, id } = await importFile()
  const { reader, get, workspace } = defineGraph({})
  const fileReader = reader('FileEntry', { read: ({ text }) => ({ text }) })
  const tools = [get(fileReader, { name: 'get_file', description: 'A file.' })]
  await deployWorkspace(workspace({ readers: [fileReader], tools }))
  expect((await member.getResult('get_file', { id, sql })).rows).toEqual([[4711]])
})

it("returns no tables or rows if the reader omits the file's text", async () => {
  const { consult, query } = await uploadTable(CSV)
  const { reader, workspace } = defineGraph({})
  await deployWorkspace(
    workspace({ readers: [reader('FileEntry', { read: ({ name }) => ({ name }) })] }),
  )
  expect(await consult()).not.toHaveProperty('tables')
  expect(await query(sql)).toMatchObject({ code: 'invalid_sql' })
})

it('gives a tool the rows of a visible file only, with bound parameters', async () => {
  const { member, id } = await importFile()
  const { member: stranger } = await createPrivateConversation()
  await deployLibrary()
  const handler = (scope) => scope.sql({ type: 'FileEntry', id }, `${sql} WHERE item = ?`, ['Lamp'])
  expect((await callHandler(member, handler)).result.rows).toEqual([[711]])
  const { result } = await callHandler(stranger, handler)
  expect(result).toMatchObject({ ok: false, error: expect.not.stringContaining('amount') })
})
