// The only workerd test of readers/. Every other test uses test/workspace/.
import { beforeAll, expect, test } from 'vitest'
import demo from '../../readers/demo.ts'
import shippedWorkspace from '../../readers/index.ts'
import {
  createConversation,
  deployWorkspace,
  expectOk,
  sendAsAdmin,
  writeNodes,
  writeTeam,
} from '../support/api.ts'

let nodeIds

beforeAll(async () => {
  await deployWorkspace(shippedWorkspace)
  nodeIds = await writeNodes(...demo.nodes)
  for (const [team, members] of Object.entries(demo.teams)) await writeTeam(team, ...members)
  for (const { type, name, ...definition } of demo.attributes)
    await expectOk(sendAsAdmin('PUT', `/attributes/${type}/${name}`, definition))
})

test.each(demo.conversation.members)('%s can consult the demo attachments', async (user) => {
  const member = await createConversation(user)
  for (const { type, key } of demo.conversation.attach) {
    const id = nodeIds[demo.nodes.findIndex((node) => node.type === type && node.key === key)]
    await member.attach(id)
    expect(await member.consult(id)).toMatchObject({ ok: true, id })
  }
})

test('every reader reads the demo nodes of its type', async () => {
  const readableTypes = shippedWorkspace.options.readers.map(({ type }) => type)
  const teams = Object.keys(demo.teams)
  for (const team of teams) await writeTeam(team, ...demo.teams[team], 'user:auditor')
  const member = await createConversation('auditor')
  for (const [index, { type }] of demo.nodes.entries()) {
    if (!readableTypes.includes(type)) continue
    await member.attach(nodeIds[index])
    expect(await member.consult(nodeIds[index]), type).toMatchObject({ ok: true })
  }
})

test("a group's creator can set its room and delete it", async () => {
  const member = await createConversation('ana')
  const args = { name: 'Chess', active: true, attributes: [{ name: 'room', value: 'Attic' }] }
  const { id, attributes } = await member.getResult('add_or_update_group', args)
  expect(attributes).toEqual({ room: 'Attic' })
  expect(await member.getResult('delete_group', { id })).toEqual({ ok: true, id, name: 'Chess' })
})

test('summarize_invoices sums by month, and separates currencies', async () => {
  const member = await createConversation('accountant')
  const invoices = [
    { total: 0.1, currency: 'EUR', due: '2026-03-01' },
    { total: 0.2, currency: 'EUR', due: '2026-03-31' },
    { total: 7, currency: 'USD', due: '2026-04-01' },
  ].map((fields) => ({
    type: 'Invoice',
    key: fields.due,
    viewers: ['user:accountant'],
    fields: { number: fields.due, ...fields },
  }))
  await writeNodes(...invoices)
  expect(await member.getResult('summarize_invoices', { by: 'month' })).toMatchObject({
    total: 3,
    byUnit: { amount: { EUR: 0.3, USD: 7 } },
    groups: [
      { value: '2026-03', count: 2, measures: { amount: 0.3 } },
      { value: '2026-04', count: 1, measures: { amount: 7 } },
    ],
    notice: expect.stringContaining('currency'),
  })
})
