// How filters and conditions compare each kind of field with its argument.
import { defineGraph, z } from 'consult-worker'
import { beforeAll, expect, test, vi } from 'vitest'
import { createPrivateConversation, deployWorkspace, writeNodes } from '../../support/api.ts'
import { getNames } from '../../support/library-workspace.ts'
import { buildNode } from '../../support/sales-workspace.ts'

let member, conditions

beforeAll(async () => {
  const { list, summarize, tool, workspace } = defineGraph({
    Order: {
      title: 'name',
      fields: {
        name: z.string(),
        due: z.iso.date(),
        quantity: z.int().positive(),
        tier: z.union([z.literal('Gold'), z.literal('Basic')]).default('Basic'),
        city: z.string().optional(),
        packed: z.iso.datetime({ local: true }).nullable(),
        sent: z.iso.datetime({ offset: true, precision: -1 }).optional(),
      },
    },
  })
  const tools = [
    list('Order', {
      description: 'Orders.',
      filters: {
        moreThan: { greaterThan: 'quantity' },
        tier: 'tier',
        city: 'city',
        cityPart: { contains: 'city' },
        packedOn: 'packed',
        packedBy: { atMost: 'packed' },
        sentOn: 'sent',
      },
      orderBy: 'name',
    }),
    tool({
      name: 'find_orders',
      description: "Applies the test's conditions.",
      run: async (_args, scope) => ({
        results: await scope.all('Order').where(conditions).orderBy('name').take(9),
      }),
    }),
    summarize('Order', { description: 'Counts.', by: { month: { month: 'packed' } } }),
  ]
  await deployWorkspace(workspace({ readers: [], tools }))
  const conversation = await createPrivateConversation()
  member = conversation.member
  const fieldsByKey = {
    a: { due: '2026-10-01', quantity: 1, city: 'Köln', packed: '2026-03-01T10:00:00' },
    b: { due: '2026-10-02', quantity: 2, city: 'Köln'.normalize('NFD'), tier: 'Gold' },
    c: { due: '2027-01-01', quantity: 3, city: 'Koln', sent: '2026-03-02T01:00+05:00' },
  }
  await writeNodes(
    ...Object.entries(fieldsByKey).map(([key, fields]) =>
      buildNode('Order', key, conversation.viewers, fields),
    ),
  )
})

function findOrders(newConditions) {
  conditions = newConditions
  return member.getResult('find_orders')
}

test.each([
  [{ moreThan: 0 }, ['a', 'b', 'c']],
  [{ moreThan: 1.5 }, ['b', 'c']],
  [{ tier: 'GOLD' }, ['b']],
  [{ city: 'KÖLN' }, ['a', 'b']],
  [{ cityPart: 'öl'.normalize('NFD') }, ['a', 'b']],
  [{ packedOn: '2026-03-01' }, ['a']],
  [{ packedOn: '2026-03-01T10:00' }, ['a']],
  [{ packedBy: '2026-03-01' }, ['a']],
  [{ sentOn: '2026-03-01' }, ['c']],
])('the filter %j matches %j', async (args, expected) => {
  const { results = [] } = await member.getResult('list_orders', args)
  expect(getNames(results)).toEqual(expected)
})

test('a time without a zone can be grouped by period', async () => {
  const { groups } = await member.getResult('summarize_orders', { by: 'month' })
  expect(groups).toEqual([{ value: '2026-03', count: 1 }])
})

test.each([
  [{ gte: '2026-10-01T00:00:00.000Z', lt: '2027-01-01T00:00:00.000Z' }, ['a', 'b']],
  [{ eq: '2026-10-02T02:00:00+02:00' }, ['b']],
  [{ lt: '2026-10-02T09:00:00Z' }, ['a', 'b']],
  [{ gte: '2027' }, ['c']],
])('on a date field, the condition %j matches %j', async (due, expected) => {
  expect(getNames((await findOrders({ due })).results)).toEqual(expected)
})

test('an invalid time does not match the nodes without a value', async () => {
  const errorLog = vi.spyOn(console, 'error').mockImplementation(() => {})
  expect(await findOrders({ sent: 'yesterday' })).toMatchObject({ code: 'tool_failed' })
  errorLog.mockRestore()
})
