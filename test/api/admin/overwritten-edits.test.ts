import { beforeAll, beforeEach, expect, test } from 'vitest'
import { createPrivateConversation, deleteNode, expectOk, sendAsAdmin } from '../../support/api.ts'
import {
  defineProjectAttribute,
  deployWritesWorkspace,
  writeNode,
} from '../../support/writes-workspace.ts'

let member, editors, project

beforeAll(async () => {
  await deployWritesWorkspace()
  await defineProjectAttribute('room')
})
beforeEach(async () => {
  ;({ member, viewers: editors } = await createPrivateConversation())
  project = await writeNode('Project', { editors })
})

const editProject = (args) => member.call('add_or_update_project', { id: project.id, ...args })

async function importProject(properties, dryRun = false) {
  const nodes = [{ type: 'Project', key: project.key, ...properties }]
  const { outcomes } = await expectOk(sendAsAdmin('POST', '/imports/nodes', { nodes, dryRun }))
  return outcomes[0]
}

test("names the fields, attributes and links in which it replaces a user's edit", async () => {
  const attributes = [{ name: 'room', value: 'Hall' }]
  await editProject({ name: 'Edited', dependencies: [project.id], attributes })
  const properties = { fields: { name: 'Imported', cost: 1 }, links: null, attributes: null }
  expect(await importProject(properties)).toEqual({
    outcome: 'updated',
    overwrittenEdits: ['name', 'attributes.room', 'dependencies'],
  })
})

test('reports an edit in a dry run and in the next run, and not afterwards', async () => {
  await editProject({ name: 'Edited' })
  const expectedOutcome = { outcome: 'updated', overwrittenEdits: ['name'] }
  expect(await importProject({ fields: { name: 'First' } }, true)).toEqual(expectedOutcome)
  expect(await importProject({ fields: { name: 'First' } })).toEqual(expectedOutcome)
  expect(await importProject({ fields: { name: 'Second' } })).toEqual({ outcome: 'updated' })
})

test('ignores an edit of a property that it does not write', async () => {
  await editProject({ name: 'Edited' })
  expect(await importProject({ fields: { cost: 2 } })).toEqual({ outcome: 'updated' })
})

test('ignores an edit that the source has adopted', async () => {
  await editProject({ name: 'Edited' })
  expect(await importProject({ fields: { name: 'Edited' } })).toEqual({ outcome: 'unchanged' })
  expect(await importProject({ fields: { name: 'Later' } })).toEqual({ outcome: 'updated' })
})

test('reports an edited list after one of its targets is deleted', async () => {
  const { id } = await writeNode('Project', { editors })
  await editProject({ dependencies: [project.id, id] })
  await deleteNode(id)
  expect(await importProject({ links: null })).toMatchObject({ overwrittenEdits: ['dependencies'] })
})
