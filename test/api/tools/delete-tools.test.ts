import { env } from 'cloudflare:workers'
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest'
import {
  createPrivateConversation,
  expectOk,
  getNode,
  joinConversation,
  MISSING_ID,
  mergeNodes,
} from '../../support/api.ts'
import { interceptStatement, putFile } from '../../support/storage.ts'
import {
  callWithKey,
  deployWritesWorkspace,
  failAfterCommit,
  isNodeStored,
  listAuditEntries,
  writeNode,
} from '../../support/writes-workspace.ts'

const DELETE_SQL = 'DELETE FROM nodes'

let member, editors, project

beforeAll(() => deployWritesWorkspace())
beforeEach(async () => {
  ;({ member, viewers: editors } = await createPrivateConversation())
  project = await writeNode('Project', { editors })
})
afterEach(() => vi.restoreAllMocks())

const deleteProject = (id = project.id) => member.getResult('delete_project', { id })
const setGrants = (grants) => mergeNodes({ type: 'Project', key: project.key, ...grants })
const writeLinkingProject = (viewers) =>
  writeNode('Project', { viewers, links: { dependencies: [project.key] } })

/** Runs `operation` between the deletion's checks and its transaction. */
const runBeforeCommit = (operation) =>
  interceptStatement(DELETE_SQL, (send) => operation().then(send))

describe('a delete tool', () => {
  test('deletes a node that the user can edit', async () => {
    expect(await deleteProject()).toEqual({ ok: true, id: project.id, name: project.key })
    expect(await isNodeStored(project)).toBe(false)
  })

  test('refuses a user who can only view the node', async () => {
    await setGrants({ viewers: editors, editors: [] })
    expect(await deleteProject()).toMatchObject({ ok: false, code: 'forbidden' })
    expect(await isNodeStored(project)).toBe(true)
  })

  test('answers for a hidden node as for a missing one', async () => {
    await setGrants({ editors: [] })
    expect(await deleteProject()).toEqual(await deleteProject(MISSING_ID))
    expect(await listAuditEntries(member)).toMatchObject([
      { outcome: 'not_found', reason: 'hidden' },
      { outcome: 'not_found', reason: 'missing' },
    ])
  })

  test('refuses a node of another type', async () => {
    const employee = await writeNode('Employee', { editors })
    expect(await deleteProject(employee.id)).toMatchObject({ code: 'wrong_type' })
    expect(await isNodeStored(employee)).toBe(true)
  })

  test('obeys a revocation between its check and its transaction', async () => {
    runBeforeCommit(() =>
      env.DB.prepare('UPDATE grants SET edit = 0 WHERE subject = ?').bind(editors[0]).run(),
    )
    expect(await deleteProject()).toMatchObject({ code: 'forbidden' })
    expect(await isNodeStored(project)).toBe(true)
  })

  test('is refused to a read-only token', async () => {
    const reader = await joinConversation(member.id, member.user, { readOnly: true })
    const response = await reader.request('POST', '/tools/delete_project', { id: project.id })
    expect(response.status).toBe(403)
  })

  test('is audited with its target', async () => {
    await deleteProject()
    expect(await listAuditEntries(member)).toMatchObject([
      { action: 'call', tool: 'delete_project', target: project.id, outcome: 'ok' },
    ])
  })

  test("keeps the deleted node's name out of history", async () => {
    await deleteProject()
    expect((await member.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test("deletes a file's bytes", async () => {
    const { id } = await expectOk(putFile('minutes', 'Minutes.', { node: { editors } }))
    expect((await env.FILES.list()).objects).toHaveLength(1)
    expect(await member.getResult('delete_file', { id })).toMatchObject({ ok: true })
    expect((await env.FILES.list()).objects).toEqual([])
  })

  test('removes the links to the node', async () => {
    const employee = await writeNode('Employee', { editors })
    await setGrants({ links: { owner: [employee.key] } })
    await member.getResult('delete_employee', { id: employee.id })
    expect((await getNode(project.id)).links.owner ?? []).toEqual([])
  })
})

describe('unlessLinked', () => {
  test('refuses, and names only the visible linking nodes', async () => {
    const visible = await writeLinkingProject(editors)
    const hidden = await writeLinkingProject([])
    const { code, error } = await deleteProject()
    expect(code).toBe('still_linked')
    expect(error).toContain(visible.id)
    expect(error).not.toContain(hidden.id)
    expect(await isNodeStored(project)).toBe(true)
  })

  test('ignores hidden linking nodes', async () => {
    await writeLinkingProject([])
    expect(await deleteProject()).toEqual({ ok: true, id: project.id, name: project.key })
  })

  test('ignores a link from the node to itself', async () => {
    await setGrants({ links: { dependencies: [project.key] } })
    expect(await deleteProject()).toMatchObject({ ok: true })
  })

  test('withholds the refusal from history when a linking node is revoked', async () => {
    const { type, key } = await writeLinkingProject(editors)
    await deleteProject()
    await mergeNodes({ type, key, viewers: [] })
    expect((await member.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test('detects a link that is added between its check and its transaction', async () => {
    const { id } = await writeNode('Project', { editors })
    const sql = `INSERT INTO links SELECT n, 'Project.dependencies', 0, ?, ?, timestamp
      FROM nodes WHERE id = ?`
    runBeforeCommit(() => env.DB.prepare(sql).bind(project.id, project.key, id).run())
    expect(await deleteProject()).toMatchObject({ code: 'still_linked' })
  })
})

describe('a deletion that is repeated with its Idempotency-Key', () => {
  const sendDeletion = () => callWithKey(member, 'delete_project', { id: project.id })

  test.each([
    ['succeeded', (send) => send(), 200],
    ['was interrupted after its commit', failAfterCommit, 503],
  ])('spares a new node with the same key if the first %s', async (_, intercept, status) => {
    interceptStatement(DELETE_SQL, intercept)
    expect((await sendDeletion()).status).toBe(status)
    await writeNode('Project', { key: project.key, editors })
    expect((await expectOk(sendDeletion())).result).toEqual({
      ok: true,
      id: project.id,
      notice: 'This call already deleted it.',
    })
    expect(await isNodeStored(project)).toBe(true)
  })

  test('deletes the node if the first was interrupted before its commit', async () => {
    interceptStatement(DELETE_SQL, () => failAfterCommit(() => {}))
    expect((await sendDeletion()).status).toBe(503)
    expect((await expectOk(sendDeletion())).result).toMatchObject({ name: project.key })
    expect(await isNodeStored(project)).toBe(false)
  })
})
