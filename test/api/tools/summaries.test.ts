import { beforeAll, describe, expect, test } from 'vitest'
import {
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  deleteNode,
  measureCost,
  mergeNodes,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { createRange, MAX_RESULT_LENGTH } from '../../support/results.ts'
import {
  buildNode,
  callQuery,
  deploySales,
  isLastEntryWithheld,
} from '../../support/sales-workspace.ts'

const AMOUNT = { amount: { sum: 'total', unit: 'currency' } }
const REFUND_OPTIONS = { description: 'Orders.', by: { status: 'status' } }

beforeAll(() =>
  deploySales(({ summarize }) => [
    summarize('Order', {
      description: 'Sums orders.',
      filters: { currency: 'currency' },
      by: { name: 'name', status: 'status', week: { week: 'due' }, day: { day: 'sent' } },
      measures: { ...AMOUNT, lowest: { minimum: 'total' } },
    }),
    summarize('Order', { name: 'count', ...REFUND_OPTIONS }),
    summarize('Order', {
      name: 'refunds',
      ...REFUND_OPTIONS,
      measures: { paid: { sum: 'refund' } },
    }),
    summarize('Order', {
      name: 'count_open',
      description: 'Counts open orders.',
      where: { status: 'open' },
      filters: { page: 'total', find: 'currency', limit: { atMost: 'total' } },
      by: { name: 'name' },
    }),
  ]),
)

/** Writes one order per element of `fieldsList`, which only a new user can view. */
async function createOrders(fieldsList) {
  const { member, viewers } = await createPrivateConversation()
  const orders = fieldsList.map((fields) =>
    buildNode('Order', createUniqueName('order'), viewers, fields),
  )
  const ids = []
  for (let offset = 0; offset < orders.length; offset += 1000)
    ids.push(...(await writeNodes(...orders.slice(offset, offset + 1000))))
  const summarize = (args?) => member.getResult('summarize_orders', args)
  return { member, viewers, orders, ids, summarize }
}

const toTotals = (totals) => totals.map((total) => ({ total }))
const getValues = ({ groups }) => groups.map(({ value }) => value)
const revokeNode = ({ type, key }) => mergeNodes({ type, key, viewers: [] })

async function computeMeasure(fieldsList, definition) {
  const { member } = await createOrders(fieldsList)
  const result = await callQuery(member, (scope) =>
    scope.all('Order').aggregate({ result: definition }),
  )
  return result.value.measures.result
}

describe('a node in no group', () => {
  const STATUSES = [{ status: 'open' }, { status: 'open' }, {}]

  test('is counted in the notice of a summary', async () => {
    const { summarize } = await createOrders(STATUSES)
    expect((await summarize({ by: 'status' })).notice).toContain('The groups omit 1 of 3 records')
  })

  test('is counted in the notice of groupBy', async () => {
    const { member } = await createOrders(STATUSES)
    const { notice } = await callQuery(member, (scope) => scope.all('Order').groupBy('status'))
    expect(notice).toContain('The groups omit 1 of 3 records')
  })

  test('is not reported for a group beyond the limit', async () => {
    const { summarize } = await createOrders([{ name: 'a' }, { name: 'b' }, { name: 'c' }])
    expect((await summarize({ by: 'name', limit: 1 })).notice).not.toContain('The groups omit')
  })
})

describe('a measure', () => {
  test.each([
    [[0.1, 0.2], 0.3],
    [[1_000_000.1, -1_000_000], 0.1],
    [[9_999_999_999_999.99, -0.01], 9_999_999_999_999.98],
    [Array(999).fill(0.07), 69.93],
    [[1e-12, 2e-12], 3e-12],
    [[Number.MAX_SAFE_INTEGER - 1, 1], Number.MAX_SAFE_INTEGER],
  ])('sums without floating-point error (%#)', async (totals, expected) => {
    expect(await computeMeasure(toTotals(totals), { sum: 'total' })).toBe(expected)
  })

  test.each([
    [{ sum: { subtract: ['total', 1000] } }, [1000.1], 0.1],
    [{ sum: { divide: ['total', 2] } }, [1, 2], 1.5],
    [{ average: { divide: [1, 'total'] } }, [0, 4], 0.25],
    [{ sum: { add: ['total', -1, 2] } }, [1], 2],
    [{ sum: 'total', decimals: 2 }, [1.005], 1.01],
    [{ maximum: 'total' }, [0.1 + 0.2], 0.1 + 0.2],
    [{ sum: { multiply: ['total', 10] } }, [1e308], null],
  ])('%j of %j is %j', async (definition, totals, expected) => {
    expect(await computeMeasure(toTotals(totals), definition)).toBe(expected)
  })

  test('of no nodes is 0 for a sum and null otherwise', async () => {
    const { summarize } = await createOrders([])
    const expected = { ok: true, total: 0, measures: { amount: 0, lowest: null } }
    expect(await summarize()).toEqual(expected)
  })

  test('reports the nodes that have no value', async () => {
    const { summarize } = await createOrders([{ total: 5 }, {}, {}])
    expect((await summarize()).notice).toContain("'amount' omits 2 of 3 records")
  })

  test('takes one round trip with its groups', async () => {
    const { summarize } = await createOrders(toTotals([1, 2]))
    expect((await measureCost(() => summarize({ by: 'name' }))).d1).toBe(1)
  })
})

describe('a measure with a unit', () => {
  const ORDERS = [
    { total: 10, currency: 'EUR', status: 'open' },
    { total: 5, currency: 'USD', status: 'open' },
    { total: 1, currency: 'EUR', status: 'sent' },
  ]

  test('reports mixed units, with the amount of each in the total and in groups', async () => {
    const result = await (await createOrders(ORDERS)).summarize({ by: 'status' })
    expect(result.notice).toContain("'amount' mixes records with a different currency")
    expect([result, ...result.groups].map(({ byUnit }) => byUnit.amount)).toEqual([
      { EUR: 11, USD: 5 },
      { EUR: 10, USD: 5 },
      { EUR: 1 },
    ])
  })

  test('names a single unit once, without a notice', async () => {
    const { summarize } = await createOrders(ORDERS)
    expect(await summarize({ by: 'status', currency: 'usd' })).toEqual({
      ok: true,
      total: 1,
      measures: { amount: 5, lowest: 5 },
      byUnit: { amount: { USD: 5 } },
      groups: [{ value: 'open', count: 1, measures: { amount: 5, lowest: 5 } }],
    })
  })

  test.each([
    ['status', true],
    ['currency', false],
  ])('in groupBy(%j) has a notice: %j', async (grouping, hasNotice) => {
    const { member } = await createOrders(ORDERS)
    const query = (scope) => scope.all('Order').groupBy(grouping, { measures: AMOUNT })
    expect('notice' in (await callQuery(member, query))).toBe(hasNotice)
  })
})

describe('groups', () => {
  const ORDERS = [
    { name: 'b', total: 1 },
    { name: 'b', total: 2 },
    { name: 'C', total: 9 },
    { name: 'a' },
  ]

  test.each([
    [undefined, ['C', 'b', 'a']],
    ['lowest', ['b', 'C', 'a']],
    ['-count', ['b', 'C', 'a']],
    ['value', ['a', 'b', 'C']],
  ])('ordered by %s are %j', async (orderBy, expected) => {
    const { summarize } = await createOrders(ORDERS)
    expect(getValues(await summarize({ by: 'name', orderBy }))).toEqual(expected)
  })

  test('are cut by limit, with a notice and the full total', async () => {
    const result = await (await createOrders(ORDERS)).summarize({ by: 'name', limit: 1 })
    expect(result).toMatchObject({ total: 4, measures: { amount: 12 }, groups: [{ value: 'C' }] })
    expect(result.notice).toContain('There are more groups than the first 1.')
    expect(result.next).toBeUndefined()
  })

  test('by week are chronological ISO weeks', async () => {
    const dates = ['2027-01-04', '2027-01-03', '2026-12-28', '2024-12-30']
    const { summarize } = await createOrders(dates.map((due) => ({ due })))
    expect(getValues(await summarize({ by: 'week' }))).toEqual(['2025-W01', '2026-W53', '2027-W01'])
  })

  test('by day use UTC', async () => {
    const { summarize } = await createOrders([{ sent: '2026-03-01T01:00:00+05:00' }])
    expect(getValues(await summarize({ by: 'day' }))).toEqual(['2026-02-28'])
  })

  test('are all reached by paging, beyond 1,000', async () => {
    const totals = createRange(1100).toReversed()
    const { member } = await createOrders(toTotals(totals))
    const pages = await member.getAllPages('summarize_orders', { by: 'name' })
    expect(pages.flatMap(({ groups }) => groups.map(({ measures }) => measures.amount))).toEqual(
      totals,
    )
    for (const page of pages)
      expect(JSON.stringify(page).length).toBeLessThanOrEqual(MAX_RESULT_LENGTH)
  })

  test('cut by take in a query make the result incomplete', async () => {
    const { member } = await createOrders(ORDERS)
    const result = await callQuery(member, async (scope) => {
      const groups = await scope.all('Order').groupBy('name', { take: 1 })
      return [groups, groups.more]
    })
    expect(result.value).toEqual([[{ value: 'b', count: 2, measures: {} }], true])
    expect(result.notice).toContain('incomplete')
  })
})

test.each([{ page: 7 }, { find: 'EUR' }, { limit: 7 }])(
  'the filter in %j is not read as pagination',
  async (args) => {
    const { member } = await createOrders([
      { name: 'a', status: 'open', total: 7, currency: 'EUR' },
      { name: 'b', status: 'open', total: 8 },
      { name: 'c', status: 'sent', total: 7, currency: 'EUR' },
    ])
    const expected = { ok: true, total: 1, groups: [{ value: 'a', count: 1 }] }
    expect(await member.getResult('count_open', { by: 'name', ...args })).toEqual(expected)
  },
)

describe('a restricted measure', () => {
  const ORDERS = [
    { status: 'open', refund: 1 },
    { status: 'sent', refund: 2 },
  ]

  test('leaves no trace in the definition, results or errors outside its team', async () => {
    const { member } = await createOrders(ORDERS)
    const { tools } = await member.context()
    const readOutputs = async (name) =>
      JSON.stringify([
        { ...tools.find((tool) => tool.name === name), name: '' },
        await member.call(name, { by: 'status' }),
        (await member.getResult(name, { orderBy: '-paid' })).error.replace(name, ''),
      ])
    expect(await readOutputs('refunds')).toBe(await readOutputs('count'))
  })

  test('is absent from a query outside its team, and does not order the groups', async () => {
    const { member } = await createOrders(ORDERS)
    const options = { measures: { paid: { sum: 'refund' } }, orderBy: '-paid' }
    expect(
      await callQuery(member, (scope) => scope.all('Order').groupBy('status', options)),
    ).toEqual({
      ok: true,
      value: ['open', 'sent'].map((value) => ({ value, count: 1, measures: {} })),
    })
  })

  test('is returned to its team, and withheld from history after leaving it', async () => {
    const { member, viewers } = await createOrders(ORDERS)
    await writeTeam('finance', ...viewers)
    expect((await member.getResult('refunds')).measures).toEqual({ paid: 3 })
    await writeTeam('finance')
    expect(await isLastEntryWithheld(member)).toBe(true)
  })
})

describe('a sum in history', () => {
  test('is withheld from another member who views all its nodes', async () => {
    const { ana, ben } = await createSharedConversation()
    const viewers = [ana, ben].map(({ user }) => `user:${user}`)
    await writeNodes(buildNode('Order', createUniqueName('order'), viewers, { total: 1 }))
    await ana.call('summarize_orders')
    expect([await isLastEntryWithheld(ana), await isLastEntryWithheld(ben)]).toEqual([false, true])
  })

  test('of 1,000 nodes is withheld after any of them is deleted', async () => {
    const { member, ids, summarize } = await createOrders(toTotals(createRange(1000)))
    await summarize()
    await deleteNode(ids[1])
    expect(await isLastEntryWithheld(member)).toBe(true)
  })

  describe('of over 1,000 nodes', () => {
    let fixture

    beforeAll(async () => {
      const smallOrders = [{ total: 1 }, { total: 2, status: 'sent' }, { total: 3 }, { total: 4 }]
      fixture = await createOrders([
        ...toTotals(Array(1100).fill(50)),
        ...smallOrders,
        { total: 99 },
      ])
      fixture.orders[1102].viewers = [...fixture.viewers, 'user:other']
      await writeNodes(fixture.orders[1102])
    })

    test.each([
      ['the minimum', 1100],
      ['the only node of a group', 1101],
      ['the only node of an ACL', 1102],
      ['the largest value', 1104],
    ])('is withheld after revoking %s', async (_name, index) => {
      await fixture.summarize({ by: 'status' })
      expect(await isLastEntryWithheld(fixture.member)).toBe(false)
      await revokeNode(fixture.orders[index])
      expect(await isLastEntryWithheld(fixture.member)).toBe(true)
      await writeNodes(fixture.orders[index])
    })
  })
})
