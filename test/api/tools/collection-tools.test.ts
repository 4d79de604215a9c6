// The tool kinds that return many nodes of one type: lookup, list and summarize.
import { env } from 'cloudflare:workers'
import { beforeAll, describe, expect, test } from 'vitest'
import {
  buildPerson,
  buildProduct,
  buildSupportCase,
  createPrivateConversation,
  createUniqueName,
  deleteNode,
  MISSING_ID,
  measureCost,
  mergeNodes,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { createRange, getResultIds, MAX_RESULT_LENGTH } from '../../support/results.ts'

const buildUniqueCase = (...args) => buildSupportCase(createUniqueName('case'), ...args)
const isHiddenCase = (index) => index % 10 === 9

/** Writes 60 cases, four per day. Every tenth is hidden, and the first six link to products. */
async function createCases() {
  const { member, viewers } = await createPrivateConversation()
  const [productKey, hiddenProductKey] = ['kettle', 'secret'].map(createUniqueName)
  const cases = createRange(60).map((index) =>
    buildUniqueCase(
      isHiddenCase(index) ? [] : viewers,
      { status: index % 2 ? 'closed' : 'open' },
      {
        timestamp: `2026-03-${10 + Math.floor(index / 4)}T12:00:00Z`,
        links: { products: index < 6 ? [productKey, hiddenProductKey] : [] },
      },
    ),
  )
  const [productId, hiddenProductId, ...ids] = await writeNodes(
    buildProduct(productKey, viewers),
    buildProduct(hiddenProductKey, []),
    ...cases,
  )
  return { member, viewers, ids, productKey, productId, hiddenProductId }
}

describe('lookup', () => {
  async function lookUpConnectionTypes() {
    const { member, viewers } = await createPrivateConversation()
    const buildConnectionType = (name, viewers, active = true) => ({
      type: 'ConnectionType',
      key: name,
      viewers,
      fields: { name, description: `About ${name}`, active },
    })
    const [memberId, guestId] = await writeNodes(
      buildConnectionType('Member', viewers),
      buildConnectionType('guest', viewers),
      buildConnectionType('Old', viewers, false),
      buildConnectionType('Secret', []),
    )
    return { memberId, guestId, ...(await member.call('lookup_connection_types')) }
  }

  test('returns the visible nodes that match its filter, ordered by name', async () => {
    const { result, memberId, guestId } = await lookUpConnectionTypes()
    expect(result).toEqual({
      ok: true,
      results: [
        { id: guestId, name: 'guest', description: 'About guest' },
        { id: memberId, name: 'Member', description: 'About Member' },
      ],
    })
  })

  test('keeps only id and name in history', async () => {
    const { history, memberId, guestId } = await lookUpConnectionTypes()
    expect(history).toEqual({
      results: [
        { id: guestId, name: 'guest' },
        { id: memberId, name: 'Member' },
      ],
    })
  })

  test('paginates a set that exceeds one result, with a notice', async () => {
    const { member, viewers } = await createPrivateConversation()
    const products = createRange(900).map((index) =>
      buildProduct(`large-${index}`, viewers, { name: `Product ${index % 300}` }),
    )
    const ids = await writeNodes(...products)
    const pages = await member.getAllPages('lookup_products')
    expect(pages[0].notice).toContain('There are more')
    expect(getResultIds(pages).sort()).toEqual(ids.sort())
    for (const page of pages)
      expect(JSON.stringify(page).length).toBeLessThanOrEqual(MAX_RESULT_LENGTH)
  })
})

describe('a cached lookup', () => {
  const listProductNames = async (member) =>
    (await member.getResult('lookup_products')).results.map(({ name }) => name)
  const countCacheEntries = async () => (await env.CACHE.list()).keys.length

  /** Caches a lookup of products that are granted directly, by a team and by a parent. */
  async function createCachedLookup() {
    const { member, viewers } = await createPrivateConversation()
    const [team, key] = ['team', 'key'].map(createUniqueName)
    const parent = { type: 'Person', key }
    await writeTeam(team, ...viewers)
    const [kettleId] = await writeNodes(
      buildProduct(key, viewers, { name: 'Kettle' }),
      buildProduct(`${key}-scale`, [`team:${team}`], { name: 'Scale' }),
      { ...buildProduct(`${key}-tray`, [], { name: 'Tray' }), parent },
      buildPerson(key, viewers),
    )
    const entryCount = await countCacheEntries()
    expect(await listProductNames(member)).toEqual(['Kettle', 'Scale', 'Tray'])
    await expect.poll(countCacheEntries).toBeGreaterThan(entryCount)
    return { member, team, key, parent, kettleId }
  }

  test('transfers no node rows from D1', async () => {
    const { member } = await createCachedLookup()
    const cost = await measureCost(() => listProductNames(member))
    expect(cost).toMatchObject({ value: ['Kettle', 'Scale', 'Tray'], d1: 1 })
    expect(cost.returned).not.toContain('Kettle')
  })

  test('is not served to another user', async () => {
    await createCachedLookup()
    expect(await listProductNames((await createPrivateConversation()).member)).toEqual([])
  })

  test.each([
    ['leaving a team', ({ team }) => writeTeam(team), ['Kettle', 'Tray']],
    [
      'revoking a parent',
      ({ parent }) => mergeNodes({ ...parent, viewers: [] }),
      ['Kettle', 'Scale'],
    ],
    [
      'changing a field',
      ({ key }) => mergeNodes({ type: 'Product', key, fields: { name: 'Pot' } }),
      ['Pot', 'Scale', 'Tray'],
    ],
    ['deleting a node', ({ kettleId }) => deleteNode(kettleId), ['Scale', 'Tray']],
  ])('is invalidated by %s', async (_name, applyChange, expected) => {
    const fixture = await createCachedLookup()
    await applyChange(fixture)
    expect(await listProductNames(fixture.member)).toEqual(expected)
  })
})

describe('list', () => {
  let member, ids, productId, hiddenProductId

  const listCaseIds = async (args) =>
    getResultIds(await member.getAllPages('list_support_cases', args)).sort()

  beforeAll(async () => {
    ;({ member, ids, productId, hiddenProductId } = await createCases())
  })

  test('combines link and field filters', async () => {
    const expected = [ids[0], ids[2], ids[4]].sort()
    expect(await listCaseIds({ product: productId, status: 'open' })).toEqual(expected)
  })

  test('includes the whole day of a date bound', async () => {
    const expected = ids.slice(4, 8).sort()
    expect(await listCaseIds({ from: '2026-03-11', to: '2026-03-11' })).toEqual(expected)
  })

  test('returns the visible nodes, newest first', async () => {
    const pages = await member.getAllPages('list_support_cases')
    const timestamps = pages.flatMap(({ results }) => results.map(({ timestamp }) => timestamp))
    expect(timestamps).toHaveLength(54)
    expect(timestamps).toEqual(timestamps.toSorted().reverse())
  })

  test('treats a hidden node in a filter like a missing one', async () => {
    const expected = await member.getResult('list_support_cases', { product: MISSING_ID })
    expect(await member.getResult('list_support_cases', { product: hiddenProductId })).toEqual(
      expected,
    )
  })

  test('reports all invalid filters in one error', async () => {
    const filters = { status: 'new', from: 'March', product: MISSING_ID }
    const { error } = await member.getResult('list_support_cases', filters)
    for (const name of Object.keys(filters)) expect(error).toContain(`'${name}'`)
  })

  test('rejects a cursor that was issued for other filters', async () => {
    const { next: cursor } = await member.getResult('list_support_cases')
    const { code } = await member.getResult('list_support_cases', { status: 'open', cursor })
    expect(code).toBe('invalid_cursor')
  })

  test('skips and repeats no node when others are added and deleted between pages', async () => {
    const { member, viewers, ids } = await createCases()
    const firstPage = await member.getResult('list_support_cases')
    await deleteNode(firstPage.results.at(-1).id)
    await writeNodes(buildUniqueCase(viewers))
    const laterPages = await member.getAllPages('list_support_cases', { cursor: firstPage.next })
    const expected = ids.filter((_, index) => !isHiddenCase(index)).sort()
    expect(getResultIds([firstPage, ...laterPages]).sort()).toEqual(expected)
  })

  test('keeps its order for a user who is in 400 ACLs', async () => {
    const { member, viewers } = await createPrivateConversation()
    const cases = createRange(400).map((index) => {
      const timestamp = new Date(2e12 - index).toISOString()
      return buildUniqueCase([...viewers, `user:other${index}`], {}, { timestamp })
    })
    const ids = await writeNodes(...cases)
    expect(getResultIds(await member.getAllPages('list_support_cases'))).toEqual(ids)
  })

  test('does not scan the type for a user who is in many ACLs of other types', async () => {
    const { member, viewers } = await createPrivateConversation()
    const buildHiddenCase = () => buildUniqueCase([], {}, { timestamp: '2040-01-01' })
    for (const _ of createRange(3)) await writeNodes(...createRange(1000).map(buildHiddenCase))
    const products = createRange(310).map((index) =>
      buildProduct(createUniqueName('product'), [...viewers, `user:other${index}`]),
    )
    const [id] = await writeNodes(buildUniqueCase(viewers), ...products)
    const { value, rowsRead } = await measureCost(() => member.getAllPages('list_support_cases'))
    expect(getResultIds(value)).toEqual([id])
    expect(rowsRead).toBeLessThan(6000)
  })
})

describe('summarize', () => {
  let member, productKey, productId

  beforeAll(async () => {
    ;({ member, productKey, productId } = await createCases())
  })

  test('counts only visible nodes', async () => {
    expect(await member.getResult('summarize_support_cases', { by: 'status' })).toEqual({
      ok: true,
      total: 54,
      groups: [
        { value: 'open', count: 30 },
        { value: 'closed', count: 24 },
      ],
    })
  })

  test('keeps the whole result in history', async () => {
    const { result, history } = await member.call('summarize_support_cases', { by: 'status' })
    expect(history).toEqual(result)
  })

  test('groups only by visible link targets', async () => {
    const args = { by: 'product', status: 'open' }
    expect(await member.getResult('summarize_support_cases', args)).toEqual({
      ok: true,
      total: 30,
      notice: 'The groups omit 27 of 30 records, which have no value to group by.',
      groups: [{ value: productKey, id: productId, count: 3 }],
    })
  })
})
