// The errors that the check on save reports for the options of list and summarize.
import { expect, test } from 'vitest'
import { compileWorkspace } from '../../../src/tools/workspace.ts'
import { createPrivateConversation, writeNodes } from '../../support/api.ts'
import { createRange } from '../../support/results.ts'
import { buildNode, defineSalesGraph, deploySales } from '../../support/sales-workspace.ts'

function listIssues(kind, options) {
  const graph = defineSalesGraph()
  const tools = [graph[kind]('Order', { description: 'Orders.', ...options })]
  const { issues } = compileWorkspace(graph.workspace({ readers: [], tools }))
  return issues.map(({ message }) => message)
}

test.each([
  [
    { sum: 'totl' },
    "Measure 'amount': 'totl' is not a field or link of Order. Did you mean 'total'?",
  ],
  [{ sum: 'name' }, "'name' is not a number field."],
  [{ sum: 'lines.price' }, "because 'lines' is a list. Aggregate Line instead."],
  [{ sum: 'total) FROM nodes --' }, 'is not a field or link of Order'],
  [{ sum: { multiply: ['total'] } }, "'multiply' must be an array of two or more terms."],
  [{ sum: { times: ['total', 2] } }, "'times' is not one of add, subtract"],
  [{ sum: { add: ['total', Number.NaN] } }, 'not a field or a finite number'],
  [{ sum: { add: Array(16).fill('total') } }, 'more than 16 terms'],
  [{ sum: 'total', average: 'total' }, 'exactly one of sum, average, minimum, maximum'],
  [{ avg: 'total' }, "'avg' is not known."],
  [{ sum: 'total', unit: 'total' }, "'total' is not a string field."],
])('the measure %j is rejected', (amount, expected) => {
  expect(listIssues('summarize', { measures: { amount } })).toEqual([
    expect.stringContaining(expected),
  ])
})

test.each([
  ['summarize', { measures: { count: { sum: 'total' } } }, "other than 'count' and 'value'"],
  ['summarize', { by: { month: { month: 'total' } } }, "'total' is not a date or a time"],
  ['summarize', { by: { pay: 'customer.salary' } }, "'salary' is restricted to a team"],
  ['summarize', { by: { name: 'customer.orders.customer.name' } }, 'more than 3 names'],
  [
    'summarize',
    { filters: { limit: 'total' }, by: { name: 'name' }, measures: { amount: { sum: 'total' } } },
    "A filter cannot be named 'limit'.",
  ],
  ['list', { filters: { pay: { isNull: 'customer.salary' } } }, "'salary' is restricted to a team"],
  ['list', { filters: { part: { contains: 'customer' } } }, "such as 'customer.name'"],
  ['list', { filters: { part: { contains: 'total' } } }, "'contains' needs a text field"],
  ['list', { filters: { part: { like: 'name' } } }, "'like' is not one of atLeast"],
  ['list', { filters: { orderBy: 'name' }, sortable: ['due'] }, "cannot be named 'orderBy'"],
  ['list', { where: { customer: 'Marta' } }, 'can be compared only with null'],
  ['list', { where: { sent: { gt: 'last week' } } }, "'sent' must be compared with an ISO date"],
  ['list', { filters: { undated: { isNull: 'timestamp' } } }, "'timestamp' always has a value"],
  ['list', { show: ['lines.price'] }, "because 'lines' is a list"],
  ['list', { sortable: ['refund'] }, "'refund' is restricted to a team"],
])('%s rejects %j', (kind, options, expected) => {
  expect(listIssues(kind, options)).toEqual([expect.stringContaining(expected)])
})

test('the largest measures that the check accepts run on D1', async () => {
  const term = createRange(7).reduce((inner) => ({ divide: [inner, 'order.total'] }), 'price')
  const measures = Object.fromEntries(
    createRange(12).map((index) => [
      `measure${index}`,
      { [index % 2 ? 'sum' : 'maximum']: term, unit: 'order.customer.country' },
    ]),
  )
  const options = { description: 'Lines.', by: { tag: 'order.tags' }, measures }
  await deploySales(({ summarize }) => [summarize('Line', options)])
  const { member, viewers } = await createPrivateConversation()
  await writeNodes(
    buildNode('Order', 'order', viewers, { total: 2, tags: ['rush'] }),
    buildNode('Line', 'line', viewers, { price: 256 }, { order: ['order'] }),
  )
  const { groups } = await member.getResult('summarize_lines', { by: 'tag' })
  expect(Object.values(groups[0].measures)).toEqual(Array(12).fill(2))
})
