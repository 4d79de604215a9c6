import { fail } from 'consult-worker'
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest'
import {
  createSharedConversation,
  expectOk,
  getNode,
  MISSING_ID,
  writeTeam,
} from '../../support/api.ts'
import { createRange } from '../../support/results.ts'
import { interceptStatement } from '../../support/storage.ts'
import {
  callWithKey,
  defineProjectAttribute,
  deployWritesWorkspace,
  failAfterCommit,
  isNodeStored,
  listAuditEntries,
  runHandler,
  setHandler,
  writeNode,
} from '../../support/writes-workspace.ts'

let ana, ben, editors, project

beforeAll(async () => {
  await deployWritesWorkspace()
  await defineProjectAttribute('room')
  await defineProjectAttribute('margin', { team: 'finance' })
})
beforeEach(async () => {
  ;({ ana, ben } = await createSharedConversation())
  editors = [`user:${ana.user}`]
  project = await writeNode('Project', { editors, viewers: [`user:${ben.user}`] })
})
afterEach(() => vi.restoreAllMocks())

const createProject = (scope) => scope.create('Project', { name: scope.user })
const updateProject = (member, values) =>
  runHandler(member, (scope) => scope.update(project, values))
const countCreatedProjects = async () =>
  (
    await runHandler(ana, async (scope) => ({
      count: await scope.all('Project').where({ name: scope.user }).count(),
    }))
  ).count

describe('scope.create', () => {
  test('makes a node private to its creator by default', async () => {
    const { id } = await runHandler(ana, createProject)
    expect(await getNode(id)).toMatchObject({ fields: { name: ana.user }, viewers: [], editors })
  })

  test('applies the declared grants', async () => {
    await writeTeam('hr', ...editors)
    const { id } = await runHandler(ana, (scope) => scope.create('Employee', { name: 'Eve' }))
    expect(await getNode(id)).toMatchObject({ viewers: ['everyone'], editors: ['team:hr'] })
  })

  test("refuses a user outside 'by'", async () => {
    const result = await runHandler(ben, (scope) => scope.create('Employee', { name: 'Eve' }))
    expect(result).toMatchObject({ code: 'forbidden' })
  })

  test('requires the required fields', async () => {
    const { error } = await runHandler(ana, (scope) => scope.create('Project', {}))
    expect(error).toContain("'name' is required")
  })

  test('is withheld from a member who cannot view the new node', async () => {
    await runHandler(ana, (scope) => createProject(scope).then(() => ({ saved: true })))
    expect((await ben.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })
})

describe('scope.update', () => {
  test('writes fields, attributes, and links as nodes or ids', async () => {
    const owner = await writeNode('Employee', { editors })
    const attributes = { room: 'Hall' }
    await updateProject(ana, { name: 'Apollo', owner, dependencies: [project.id], attributes })
    expect(await getNode(project.id)).toMatchObject({
      fields: { name: 'Apollo' },
      links: { owner: [owner.key], dependencies: [project.key] },
      attributes,
    })
  })

  test('clears null and skips undefined', async () => {
    await updateProject(ana, { dependencies: [project], attributes: { room: 'Hall' } })
    const values = { name: undefined, cost: undefined, dependencies: null }
    await updateProject(ana, { ...values, attributes: { room: null } })
    const { fields, links, attributes = {} } = await getNode(project.id)
    expect([fields, links.dependencies ?? [], attributes]).toEqual([{ name: project.key }, [], {}])
  })

  test('refuses a user who can only view the node', async () => {
    expect(await updateProject(ben, { name: 'Apollo' })).toMatchObject({ code: 'forbidden' })
  })

  test.each([
    { viewers: ['everyone'] },
    { editors: ['everyone'] },
    { parent: { type: 'Project', key: 'other' } },
    { key: 'other' },
    { id: MISSING_ID },
    { cost: 1 },
    { attributes: { margin: 1 } },
    { attributes: { undefinedName: 1 } },
    { attributes: null },
    { name: null },
    { name: 5 },
  ])('rejects %j and changes nothing', async (values) => {
    const expectedNode = await getNode(project.id)
    expect(await updateProject(ana, values)).toMatchObject({ code: 'invalid_arguments' })
    expect(await getNode(project.id)).toEqual(expectedNode)
  })

  test('withholds a write of a restricted field from a member outside its team', async () => {
    await writeTeam('finance', ...editors)
    expect(await updateProject(ana, { cost: 7 })).toMatchObject({ ok: true })
    expect((await ben.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test.each([
    ['cost', { cost: 'high' }],
    ['margin', { attributes: { margin: [] } }],
  ])('withholds an error that names the restricted %s from other members', async (name, values) => {
    await writeTeam('finance', ...editors)
    expect((await updateProject(ana, values)).error).toContain(name)
    expect((await ben.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test('answers for a hidden link target as for a missing one', async () => {
    const hidden = await writeNode('Employee', {})
    const expectedResult = await updateProject(ana, { owner: MISSING_ID })
    expect(expectedResult.code).toBe('not_found')
    expect(await updateProject(ana, { owner: hidden })).toEqual(expectedResult)
  })

  test('does not create a node for an undefined id', async () => {
    const handler = (scope) => scope.update({ type: 'Project' }, { name: scope.user })
    expect(await runHandler(ana, handler)).toMatchObject({ code: 'invalid_id' })
  })
})

describe('scope.delete', () => {
  test('needs edit access', async () => {
    const deleteProject = (scope) => scope.delete(project)
    expect(await runHandler(ben, deleteProject)).toMatchObject({ code: 'forbidden' })
    expect(await runHandler(ana, deleteProject)).toMatchObject({ ok: true, name: project.key })
    expect(await isNodeStored(project)).toBe(false)
  })

  test('honours unlessLinked', async () => {
    await writeNode('Project', { editors, links: { dependencies: [project.key] } })
    const result = await runHandler(ana, (scope) => scope.delete(project, { unlessLinked: true }))
    expect(result).toMatchObject({ code: 'still_linked' })
  })
})

describe('a tool that writes through scope', () => {
  test('audits each write and each refusal', async () => {
    const { id } = await runHandler(ben, async (scope) => {
      await scope.delete(project).catch(() => {})
      return scope.update(await createProject(scope), { name: 'Apollo' })
    })
    expect(await listAuditEntries(ben)).toMatchObject([
      { action: 'delete_node', tool: 'run_handler', target: project.id, outcome: 'forbidden' },
      { action: 'create_node', target: id, outcome: 'ok' },
      { action: 'update_node', target: id, outcome: 'ok' },
      { action: 'call', outcome: 'ok' },
    ])
  })

  test.each([
    ['returns an error', () => fail('Out of stock.', 'Tell the user.')],
    ['throws', () => Promise.reject(new Error('password=hunter2'))],
  ])('reports the saved changes if it then %s', async (_, finishHandler) => {
    vi.spyOn(console, 'error').mockImplementation(() => {})
    const result = await runHandler(ana, (scope) => createProject(scope).then(finishHandler))
    expect(result.code).toBe('partly_saved')
    expect(result.error).toContain('after saving 1 change.')
    expect(result.error).not.toContain('hunter2')
  })

  test('cancels its queued writes when it fails', async () => {
    const handler = (scope) => Promise.all([scope.delete(project), createProject(scope)])
    expect(await runHandler(ben, handler)).toMatchObject({ code: 'forbidden' })
    expect(await listAuditEntries(ben)).toHaveLength(2)
  })

  test('saves nothing if it starts more writes at once than the limit', async () => {
    const handler = (scope) => Promise.all(createRange(101).map(() => createProject(scope)))
    expect((await runHandler(ana, handler)).error).toContain('at most 100 changes')
    expect(await countCreatedProjects()).toBe(0)
  })

  test('finishes a write that it did not await before it responds', async () => {
    await runHandler(ana, (scope) => {
      createProject(scope)
      return {}
    })
    expect((await listAuditEntries(ana)).map(({ action }) => action)).toEqual([
      'create_node',
      'call',
    ])
  })

  test('cannot write after it has returned', async () => {
    const scopes = []
    await runHandler(ana, (scope) => ({ count: scopes.push(scope) }))
    expect(() => createProject(scopes[0])).toThrow('must start before')
  })

  test.each([
    ['succeeded', (send) => send(), { ok: true }],
    ['was interrupted', failAfterCommit, { code: 'interrupted' }],
  ])('has no second effect on a retry of a call that %s', async (_, intercept, expected) => {
    interceptStatement('INSERT INTO nodes', intercept)
    setHandler(createProject)
    await callWithKey(ana, 'run_handler', {})
    expect((await expectOk(callWithKey(ana, 'run_handler', {}))).result).toMatchObject(expected)
    expect(await countCreatedProjects()).toBe(1)
  })
})

test('a read-only tool and a reader that follows a write have no write methods', async () => {
  setHandler((scope) => ({ canWrite: 'create' in scope }))
  const { id } = await writeNode('Employee', { editors })
  expect(await ana.getResult('run_read_handler')).toMatchObject({ canWrite: false })
  expect(await ana.getResult('add_or_update_employee', { id })).toMatchObject({ canWrite: false })
})
