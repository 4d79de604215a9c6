import { nodeId } from 'consult-worker'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { LIMITS } from '../../../src/common/limits.ts'
import {
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  expectOk,
  measureCost,
  mergeNodes,
  writeNodes,
} from '../../support/api.ts'
import { getNames } from '../../support/library-workspace.ts'
import { createRange } from '../../support/results.ts'
import {
  buildNode,
  callQuery,
  deploySales,
  isLastEntryWithheld,
} from '../../support/sales-workspace.ts'

const createLetters = (first, count) =>
  String.fromCodePoint(...createRange(count).map((index) => first.codePointAt(0) + index))
const SIXTY_LETTERS = createLetters('А', 32) + createLetters('Ա', 28)

let member, viewers

const listNames = async (tool, args, caller = member) =>
  (await caller.getAllPages(tool, args)).flatMap(({ results }) => getNames(results))

beforeAll(async () => {
  await deploySales(({ list, lookup, summarize }) => {
    const lineFilters = { country: 'order.customer.country', customer: 'order.customer' }
    return [
      list('Order', {
        description: 'Orders.',
        filters: {
          status: 'status',
          tag: 'tags',
          untagged: { isNull: 'tags' },
          unsent: { isNull: 'sent' },
          unassigned: { isNull: 'customer' },
          sentOn: 'sent',
          sentBy: { atMost: 'sent' },
          sentAfter: { greaterThan: 'sent' },
          customerName: { contains: 'customer.name' },
          product: 'lines.product',
          minQuantity: { atLeast: 'lines.quantity' },
        },
        orderBy: 'name',
        sortable: ['total', 'sent'],
        take: 2,
      }),
      list('Order', {
        name: 'show_orders',
        description: 'Orders with their links.',
        show: ['customer', 'customer.country', 'customer.salary', 'lines'],
        orderBy: 'name',
      }),
      list('Line', { description: 'Lines.', filters: lineFilters, orderBy: 'name' }),
      list('Line', {
        name: 'list_first_line',
        description: 'One line per page.',
        filters: lineFilters,
        orderBy: 'name',
        take: 1,
      }),
      summarize('Line', {
        description: 'Sums lines.',
        filters: lineFilters,
        by: { customer: 'order.customer' },
        measures: { units: { sum: 'quantity' } },
      }),
      list('Person', { description: 'People.', filters: { name: 'name' } }),
      lookup('Order', { description: 'Orders from Peru.', where: { 'customer.country': 'Peru' } }),
    ]
  })
  ;({ member, viewers } = await createPrivateConversation())
  const fieldsOfA = { status: 'open', total: 3, tags: ['Büro'], sent: '2026-03-01T18:00:00.001Z' }
  await writeNodes(
    buildNode('Person', 'Émile', viewers, { country: 'Österreich', salary: 5 }),
    buildNode('Person', 'Emil hidden', [], { country: 'Österreich' }),
    ...['tea', 'jam'].map((key) => buildNode('Product', key, viewers)),
    buildNode('Order', 'a', viewers, fieldsOfA, { customer: ['Émile'] }),
    buildNode(
      'Order',
      'b',
      viewers,
      { total: 1, tags: [], sent: '2026-03-02T01:00:00+05:00' },
      { customer: ['Emil hidden'] },
    ),
    buildNode('Order', 'c', viewers, { total: 2, sent: '2026-03-02T00:00:00Z' }),
    buildNode('Order', 'd', viewers, { total: 4 }),
    buildNode('Order', 'hidden', [], {}, { customer: ['Émile'] }),
    buildNode('Line', 'a1', viewers, { quantity: 1 }, { order: ['a'], product: ['tea'] }),
    buildNode('Line', 'a2', viewers, { quantity: 9 }, { order: ['a'], product: ['jam'] }),
    buildNode('Line', 'b1', viewers, { quantity: 9 }, { order: ['b'], product: ['tea'] }),
    buildNode('Line', 'c1', [], { quantity: 9 }, { order: ['c'], product: ['tea'] }),
    buildNode('Line', 'hidden1', viewers, {}, { order: ['hidden'] }),
  )
})

describe('a filter', () => {
  test.each([
    [{ status: 'OPEN' }, ['a']],
    [{ tag: 'BÜRO' }, ['a']],
    [{ untagged: true }, ['b', 'c', 'd']],
    [{ unsent: true }, ['d']],
    [{ unsent: false }, ['a', 'b', 'c']],
    [{ unassigned: true }, ['b', 'c', 'd']],
    [{ unassigned: false }, ['a']],
    [{ sentOn: '2026-03-01' }, ['a', 'b']],
    [{ sentBy: '2026-03-01' }, ['a', 'b']],
    [{ sentBy: '2026-03-01T19:00:00Z' }, ['a']],
    [{ sentAfter: '2026-03-01' }, ['c']],
    [{ customerName: 'éMIL' }, ['a']],
    [{ customerName: 'hidden' }, []],
    [{ customerName: "%' OR 1 --" }, []],
    [{ product: nodeId('Product', 'tea') }, ['a', 'b']],
    [{ product: nodeId('Product', 'tea'), minQuantity: 5 }, ['b']],
  ])('%j matches %j', async (args, expected) => {
    expect(await listNames('list_orders', args)).toEqual(expected)
  })

  test.each([{ country: 'österreich' }, { customer: nodeId('Person', 'Émile') }])(
    '%j does not pass through a hidden node',
    async (args) => {
      expect(await listNames('list_lines', args)).toEqual(['a1', 'a2'])
    },
  )

  test.each([
    ['Straße', 'STRASSE'],
    ['GROSS', 'groß'],
    ['İzmir', 'izmir'],
    ['Işık', 'IŞIK'],
    ['ΟΔΌΣ', 'οδός'],
    ['ǅuro', 'ǆURO'],
    [SIXTY_LETTERS, SIXTY_LETTERS.toLowerCase()],
  ])('matches the text %s with %s', async (name, argument) => {
    const { member, viewers } = await createPrivateConversation()
    await writeNodes(buildNode('Person', name, viewers), buildNode('Person', `${name}2`, viewers))
    expect(await listNames('list_persons', { name: argument }, member)).toEqual([name])
  })

  test.each(['list_lines', 'summarize_lines'])(
    'of %s folds 60 letters through two links',
    async (tool) => {
      expect(await member.getResult(tool, { country: SIXTY_LETTERS })).toMatchObject({ ok: true })
    },
  )

  test.each([6, 60])('in a nested include folds %i letters of a list field', async (count) => {
    const where = { 'customer.orders.tags': { contains: SIXTY_LETTERS.slice(0, count) } }
    const query = (scope) =>
      scope
        .all('Person')
        .include({
          orders: { take: 1, include: { lines: { take: 1, include: { order: { where } } } } },
        })
        .first()
    expect(await callQuery(member, query)).toMatchObject({ ok: true })
  })

  test('rejects a text with more distinct letters', async () => {
    const result = await member.getResult('list_lines', { country: `${SIXTY_LETTERS}é` })
    expect(result).toMatchObject({
      code: 'invalid_arguments',
      error: expect.stringContaining('60'),
    })
  })

  test('in a query compares text exactly, unless it is eqIgnoreCase', async () => {
    const countMatches = (scope) =>
      Promise.all(
        ['émile', { eqIgnoreCase: 'émile' }].map((name) =>
          scope.all('Person').where({ name }).count(),
        ),
      )
    expect((await callQuery(member, countMatches)).value).toEqual([0, 1])
  })

  test('in separate where() calls can match different linked nodes', async () => {
    const query = (scope) =>
      scope.all('Order').where({ 'lines.quantity': 1 }).where({ 'lines.quantity': 9 }).take(9)
    expect(getNames((await callQuery(member, query)).value)).toEqual(['a'])
  })

  test.each([
    ['openai-responses', ({ tools }) => tools.every(({ strict }) => strict)],
    ['gemini', ({ tools }) => !JSON.stringify(tools).includes('parametersJsonSchema')],
  ])(
    'of each kind, in a list or a summary, is valid in the restricted dialect of %s',
    async (format, isValid) => {
      expect(await expectOk(member.request('GET', `/context?format=${format}`))).toSatisfy(isValid)
    },
  )
})

describe('the linked node that satisfies a filter', () => {
  const IN_PERU = { 'customer.country': 'Peru' }

  /** Both users view the order and its line. Only `ana` views the customer. */
  async function createOrderFromPeru() {
    const { ana, ben } = await createSharedConversation()
    const viewers = [ana, ben].map(({ user }) => `user:${user}`)
    const key = createUniqueName('key')
    await writeNodes(
      buildNode('Person', key, viewers.slice(0, 1), { country: 'Peru' }),
      buildNode('Order', key, viewers, {}, { customer: [key] }),
      buildNode('Line', key, viewers, {}, { order: [key] }),
    )
    return { ana, ben, key }
  }

  const queryAs = (query) => (ana) => callQuery(ana, query)

  test.each([
    ['a list', (ana) => ana.call('list_lines', { country: 'Peru' })],
    ['a lookup', (ana) => ana.call('lookup_orders')],
    ['a walk', queryAs((scope) => scope.all('Order').where(IN_PERU).walk('lines').take(1))],
    [
      'an include',
      queryAs((scope) =>
        scope
          .all('Line')
          .include({ order: { where: IN_PERU } })
          .take(1),
      ),
    ],
    ['an iteration', queryAs((scope) => Array.fromAsync(scope.all('Order').where(IN_PERU)))],
    [
      'an iterated walk',
      queryAs((scope) => Array.fromAsync(scope.all('Order').where(IN_PERU).walk('lines'))),
    ],
  ])('is provenance of %s', async (_name, callTool) => {
    const { ana, ben, key } = await createOrderFromPeru()
    await callTool(ana)
    expect(await isLastEntryWithheld(ben)).toBe(true)
    await mergeNodes({ type: 'Person', key, viewers: [`user:${ben.user}`] })
    expect(await isLastEntryWithheld(ben)).toBe(false)
  })

  test.each([
    ['a list', (ana) => ana.call('list_first_line', { country: 'Peru' })],
    [
      'a query',
      queryAs((scope) =>
        scope.all('Line').where({ 'order.customer.country': 'Peru' }).orderBy('name').take(1),
      ),
    ],
  ])('is provenance of the notice that %s has more', async (_name, callTool) => {
    const { ana, ben, key } = await createOrderFromPeru()
    const viewers = [ana, ben].map(({ user }) => `user:${user}`)
    const firstKey = `a-${key}`
    await writeNodes(
      buildNode('Person', firstKey, viewers, { country: 'Peru' }),
      buildNode('Order', firstKey, viewers, {}, { customer: [firstKey] }),
      buildNode('Line', firstKey, viewers, {}, { order: [firstKey] }),
    )
    await callTool(ana)
    expect(await isLastEntryWithheld(ben)).toBe(true)
  })

  test('invalidates a cached lookup when it changes', async () => {
    const { ana, key } = await createOrderFromPeru()
    expect(await listNames('lookup_orders', {}, ana)).toEqual([key])
    await mergeNodes({ type: 'Person', key, fields: { country: 'Chile' } })
    expect(await listNames('lookup_orders', {}, ana)).toEqual([])
  })
})

describe('a list', () => {
  test.each([
    ['total', ['b', 'c', 'a', 'd']],
    ['-total', ['d', 'a', 'c', 'b']],
    ['sent', ['d', 'a', 'b', 'c']],
    ['-sent', ['c', 'b', 'a', 'd']],
  ])('paginates in the order %s', async (orderBy, expected) => {
    expect(await listNames('list_orders', { orderBy })).toEqual(expected)
  })

  test('paginates times that differ by a millisecond', async () => {
    const { member, viewers } = await createPrivateConversation()
    const keys = createRange(21).map((index) => `millisecond-${index}`)
    const formatTime = (index) => new Date(Date.UTC(2026, 2, 1, 9, 0, 0, index)).toISOString()
    await writeNodes(
      ...keys.map((key, index) => buildNode('Order', key, viewers, { sent: formatTime(index) })),
    )
    expect(await listNames('list_orders', { orderBy: 'sent' }, member)).toEqual(keys)
  })

  test('shows visible linked names and fields, in one round trip', async () => {
    const { value, d1 } = await measureCost(() => member.getResult('show_orders'))
    const toName = (type, name) => ({ id: nodeId(type, name), name })
    const [a, b, c] = value.results.map(({ id, name, timestamp, ...columns }) => columns)
    expect(d1).toBe(1)
    expect(a).toEqual({
      customer: toName('Person', 'Émile'),
      'customer.country': 'Österreich',
      lines: [toName('Line', 'a2'), toName('Line', 'a1')],
    })
    expect([b, c]).toEqual([{ lines: [toName('Line', 'b1')] }, { lines: [] }])
  })

  test('marks a list of over ten linked names as truncated', async () => {
    const { member, viewers } = await createPrivateConversation()
    const lines = createRange(11).map((index) =>
      buildNode('Line', `long-${index}`, viewers, {}, { order: ['long'] }),
    )
    await writeNodes(buildNode('Order', 'long', viewers), ...lines)
    const { results, notice } = await member.getResult('show_orders')
    expect(results[0].lines.slice(10)).toEqual(['…'])
    expect(notice).toContain('truncated')
  })
})

describe('iteration', () => {
  let iterator, keys

  beforeAll(async () => {
    const { member, viewers } = await createPrivateConversation()
    iterator = member
    keys = createRange(1200).map((index) => `iterated-${index}`)
    const orders = keys.map((key, total) => buildNode('Order', key, viewers, { total }))
    await writeNodes(...orders.slice(0, 600), buildNode('Order', 'iterated-hidden', []))
    await writeNodes(...orders.slice(600))
  })

  test('yields every visible match in order, without a notice', async () => {
    const query = async (scope) => {
      const totals = await Array.fromAsync(
        scope.all('Order').orderBy('-total'),
        ({ total }) => total,
      )
      return [totals.length, totals.every((total, index) => total === 1199 - index)]
    }
    expect(await callQuery(iterator, query)).toEqual({ ok: true, value: [1200, true] })
  })

  test('yields a node with several paths once, with its includes', async () => {
    const query = (scope) =>
      Array.fromAsync(
        scope.all('Line').walk('order').orderBy('name').include({ customer: true }),
        ({ name, customer }) => [name, customer?.name ?? 'none'],
      )
    expect((await callQuery(member, query)).value).toEqual([
      ['a', 'Émile'],
      ['b', 'none'],
    ])
  })

  test.each(['iteratedNodes', 'iterationSources'])('fails beyond the limit %s', async (name) => {
    const limit = LIMITS[name]
    onTestFinished(() => void Object.assign(LIMITS, { [name]: limit }))
    Object.assign(LIMITS, { [name]: 1100 })
    const query = async (scope) => (await Array.fromAsync(scope.all('Order'))).length
    expect(await callQuery(iterator, query)).toMatchObject({ code: 'query_too_expensive' })
  })

  test('has every yielded node as provenance', async () => {
    const query = async (scope) =>
      (await Array.fromAsync(scope.all('Order').orderBy('total'))).at(-1).name
    expect((await callQuery(iterator, query)).value).toBe(keys.at(-1))
    await mergeNodes({ type: 'Order', key: keys.at(-1), viewers: [] })
    expect(await isLastEntryWithheld(iterator)).toBe(true)
  })
})
