import { beforeAll, beforeEach, expect, test } from 'vitest'
import {
  createSharedConversation,
  expectOk,
  getNode,
  measureCost,
  writeTeam,
} from '../../support/api.ts'
import {
  defineProjectAttribute,
  deployWritesWorkspace,
  writeNode,
} from '../../support/writes-workspace.ts'

const TOOL_NAME = 'add_or_update_project'

let ana, ben, project

beforeAll(() => deployWritesWorkspace())
beforeEach(async () => {
  ;({ ana, ben } = await createSharedConversation())
  await writeTeam('treasury', `user:${ana.user}`)
  await defineProjectAttribute('room', { description: 'Where it meets', team: null })
  await defineProjectAttribute('margin', { description: 'The profit', team: 'treasury' })
  const attributes = { room: 'Hall', margin: 3 }
  project = await writeNode('Project', { editors: ['everyone'], attributes })
})

const setAttribute = (member, name, value) =>
  member.getResult(TOOL_NAME, { id: project.id, attributes: [{ name, value }] })
const readAttributes = async () => (await getNode(project.id)).attributes

async function readTool(member, toolName = TOOL_NAME, query = '') {
  const { tools } = await expectOk(member.request('GET', `/context${query}`))
  return tools.find(({ name }) => name === toolName)
}

test('lists the attributes with their descriptions', async () => {
  const { attributes } = (await readTool(ana)).inputSchema.properties
  expect(attributes.items.properties.name).toMatchObject({
    enum: ['margin', 'room'],
    description: 'margin: "The profit"; room: "Where it meets"',
  })
})

test('omits a restricted attribute from the context of a user outside its team', async () => {
  expect(JSON.stringify(await ben.context())).not.toMatch(/margin|profit/)
})

test("has no attributes argument unless 'edit' selects it", async () => {
  const { inputSchema } = await readTool(ana, 'rename_project')
  expect(inputSchema.properties).not.toHaveProperty('attributes')
})

test("keeps OpenAI's strict mode", async () => {
  expect(await readTool(ana, TOOL_NAME, '?format=openai-responses')).toMatchObject({ strict: true })
})

test('is declared to Gemini as JSON Schema, because a value has several types', async () => {
  const context = await expectOk(ana.request('GET', '/context?format=gemini'))
  const declarations = context.tools.flatMap(({ functionDeclarations }) => functionDeclarations)
  const declaration = declarations.find(({ name }) => name === TOOL_NAME)
  expect(declaration).not.toHaveProperty('parameters')
  expect(declaration.parametersJsonSchema).toEqual((await readTool(ana)).inputSchema)
})

test('reads the definitions in the round trip of the context', async () => {
  expect((await measureCost(() => ana.context())).d1).toBe(1)
})

test.each(['Attic', 4, false])('sets an attribute to %j and keeps the others', async (room) => {
  expect(await setAttribute(ben, 'room', room)).toMatchObject({ attributes: { room } })
  expect(await readAttributes()).toEqual({ room, margin: 3 })
})

test('removes an attribute whose value is null', async () => {
  await setAttribute(ana, 'margin', null)
  expect(await readAttributes()).toEqual({ room: 'Hall' })
})

test('creates a node with attributes', async () => {
  const attributes = [{ name: 'room', value: 'Attic' }]
  const { id } = await ben.getResult(TOOL_NAME, { name: 'Apollo', attributes })
  expect((await getNode(id)).attributes).toEqual({ room: 'Attic' })
})

test('answers for a restricted attribute as for an undefined one', async () => {
  const expectedResult = await setAttribute(ben, 'undefinedName', 9)
  expect(expectedResult.code).toBe('invalid_arguments')
  expect(await setAttribute(ben, 'margin', 9)).toEqual(expectedResult)
})

test('obeys a new restriction in the next call', async () => {
  await setAttribute(ben, 'room', 'Attic')
  await defineProjectAttribute('room', { team: 'treasury' })
  expect(await setAttribute(ben, 'room', 'Cellar')).toMatchObject({ code: 'invalid_arguments' })
  expect((await ben.history()).messages[0]).toEqual({ role: 'tool', withheld: true })
})

test('rejects an attribute that is set twice', async () => {
  const attributes = ['Attic', 'Cellar'].map((value) => ({ name: 'room', value }))
  const { error } = await ana.getResult(TOOL_NAME, { id: project.id, attributes })
  expect(error).toContain("'room' more than once")
})

test('withholds an error that lists a restricted attribute from other members', async () => {
  expect((await setAttribute(ana, 'undefinedName', 9)).error).toContain('margin')
  expect((await ben.history()).messages).toEqual([{ role: 'tool', withheld: true }])
})
