// Each question is answered by one call, and compared with a computation on the generated data.
import { nodeId } from 'consult-worker'
import { beforeAll, describe, expect, test } from 'vitest'
import demo from '../../examples/orders/demo.ts'
import { generateNodes, TEAMS } from '../../examples/orders/generate-data.ts'
import ordersWorkspace from '../../examples/orders/index.ts'
import { LIMITS } from '../../src/common/limits.ts'
import { createConversation, deployWorkspace, writeNodes, writeTeam } from '../support/api.ts'
import { getResultIds } from '../support/results.ts'

const CURRENT_DATE = '2027-01-07'
const nodes = generateNodes(480, new Date(CURRENT_DATE))
const nodesByKey = new Map(nodes.map((node) => [node.key, node]))

const getTarget = (node, link) => nodesByKey.get(node.links[link][0])
/** In hundredths of a cent, which makes it an integer. */
const getRevenue = ({ fields: { quantity, price, discount } }) =>
  quantity * Math.round(price * 100) * Math.round(100 - discount * 100)
const sumRevenue = (lines) =>
  Math.round(lines.reduce((sum, line) => sum + getRevenue(line), 0) / 100) / 100

/** Returns `[name, revenue]` for each node that `getOwner` returns, highest first. */
const rankByRevenue = (lines, getOwner) =>
  [...Map.groupBy(lines, getOwner)]
    .map(([owner, ownLines]) => [owner.fields.name, sumRevenue(ownLines)])
    .sort((a, b) => b[1] - a[1])

const listRevenues = ({ groups }) => groups.map(({ value, measures }) => [value, measures.revenue])

beforeAll(async () => {
  await deployWorkspace(ordersWorkspace)
  for (const [team, members] of Object.entries(TEAMS)) await writeTeam(team, ...members)
  for (let offset = 0; offset < nodes.length; offset += LIMITS.nodesPerWrite)
    await writeNodes(...nodes.slice(offset, offset + LIMITS.nodesPerWrite))
})

describe.each([
  ['ana', 'team:sales'],
  ['ben', 'team:region-0'],
])('%s', (user, team) => {
  const orders = nodes.filter(({ type, viewers }) => type === 'Order' && viewers.includes(team))
  const lines = nodes.filter(
    (node) => node.type === 'OrderLine' && orders.includes(getTarget(node, 'order')),
  )
  let member

  beforeAll(async () => {
    member = await createConversation(user)
  })

  test('gets the revenue by customer of the last quarter', async () => {
    const [from, to] = ['2026-10-01', '2026-12-31']
    const quarterLines = lines.filter((line) => {
      const { ordered } = getTarget(line, 'order').fields
      return ordered >= from && ordered <= to
    })
    const result = await member.getResult('summarize_sales', { by: 'customer', from, to })
    const getCustomer = (line) => getTarget(getTarget(line, 'order'), 'customer')
    expect(quarterLines).not.toEqual([])
    expect(listRevenues(result)).toEqual(rankByRevenue(quarterLines, getCustomer))
    expect(result.measures.revenue).toBe(sumRevenue(quarterLines))
  })

  test('gets the top five products', async () => {
    const result = await member.getResult('summarize_sales', { by: 'product', limit: 5 })
    const ranking = rankByRevenue(lines, (line) => getTarget(line, 'product'))
    expect(listRevenues(result)).toEqual(ranking.slice(0, 5))
  })

  test('gets the orders per month', async () => {
    const { groups } = await member.getResult('summarize_orders', { by: 'month' })
    const months = [...Map.groupBy(orders, ({ fields }) => fields.ordered.slice(0, 7))]
    expect(groups.map(({ value, count }) => [value, count])).toEqual(
      months.map(([month, { length }]) => [month, length]),
    )
  })

  test('gets the unshipped orders that are past their date', async () => {
    const result = await member.getResult('list_orders', {
      unshipped: true,
      dueBefore: CURRENT_DATE,
    })
    const overdueIds = orders
      .filter(({ fields }) => !fields.shipped && fields.due < CURRENT_DATE)
      .map(({ key }) => nodeId('Order', key))
    expect(getResultIds([result]).sort()).toEqual(overdueIds.sort())
  })

  test('gets a filtered sum over an attached sheet', async () => {
    const rows = lines.map(({ fields }) => [fields.number, fields.quantity, fields.discount])
    const { id } = await member.upload('lines.csv', ['line,quantity,discount', ...rows].join('\n'))
    const sql = 'SELECT sum(quantity) FROM data WHERE discount > 0'
    const expected = rows.reduce((sum, [, quantity, discount]) => sum + (discount && quantity), 0)
    expect((await member.consult(id, { sql })).rows).toEqual([[expected]])
  })

  test('gets the median freight', async () => {
    const amounts = orders.map(({ fields }) => fields.freight).sort((a, b) => a - b)
    const [lower, upper] = amounts.slice(amounts.length / 2 - 1)
    const { median } = await member.getResult('get_median_freight')
    expect(median).toBeCloseTo((lower + upper) / 2, 3)
  })
})

test.each([
  ['ana', ['revenue', 'units']],
  ['cleo', ['revenue', 'units', 'margin']],
])('%s gets the measures %j', async (user, expected) => {
  const { measures } = await (await createConversation(user)).getResult('summarize_sales')
  expect(Object.keys(measures)).toEqual(expected)
})

test('the demo fits in one write', () => {
  expect(demo.nodes.length).toBeLessThanOrEqual(LIMITS.nodesPerWrite)
})
