import { visibleTo, z } from 'consult-worker'
import { afterEach, beforeAll, describe, expect, test } from 'vitest'
import {
  createConversation,
  createPrivateConversation,
  createUniqueName,
  measureCost,
  mergeNodes,
  writeNodes,
} from '../../support/api.ts'
import {
  buildAuthor,
  buildBook,
  buildShelf,
  callHandler,
  deployLibrary,
  getNames,
  writeLibraryNodes,
} from '../../support/library-workspace.ts'

const WITHHELD = { role: 'tool', withheld: true }

let member, ids

async function runQuery(query, caller = member) {
  const { result } = await callHandler(caller, async (scope) => ({ value: await query(scope) }))
  expect(result.ok, result.error).toBe(true)
  return result.value
}

const queryNames = (query, caller?) =>
  runQuery(async (scope) => getNames(await query(scope).take(10)), caller)
const walkShelfBooks = (scope) => scope.byKey('Shelf', 'top').walk('books')
const getLastEntry = async (caller) => (await caller.history()).messages.at(-1)

beforeAll(async () => {
  await deployLibrary()
  member = await createConversation('ana')
  ids = await writeLibraryNodes()
})

describe('a query', () => {
  test('returns linked nodes in their written order', async () => {
    expect(await queryNames(walkShelfBooks)).toEqual(['b', 'a', 'c'])
  })

  test('returns the nodes of a type newest first', async () => {
    expect(await queryNames((scope) => scope.all('Book'))).toEqual(['d', 'c', 'b', 'a'])
  })

  test('orders by a field descending, with missing values last', async () => {
    const names = await queryNames((scope) => scope.all('Book').orderBy('-year'))
    expect(names).toEqual(['d', 'b', 'a', 'c'])
  })

  test('returns undefined for the key of a hidden node', async () => {
    expect(await runQuery((scope) => scope.byKey('Book', 'secret').first())).toBeUndefined()
  })

  test('returns the selected fields with the common properties and the title field', async () => {
    expect(await runQuery((scope) => scope.byKey('Book', 'a').select('year').first())).toEqual({
      id: ids.a,
      type: 'Book',
      key: 'a',
      title: 'a',
      timestamp: '2026-01-01T00:00:00.000Z',
      name: 'a',
      year: 1990,
    })
  })

  test('shares a round trip with concurrent queries', async () => {
    const runBoth = (scope) =>
      Promise.all([scope.all('Book').count(), scope.all('Book').take(2).then(getNames)])
    expect(await measureCost(() => runQuery(runBoth))).toMatchObject({
      value: [4, ['d', 'c']],
      d1: 2,
    })
  })

  test('adds a notice if take() omits nodes', async () => {
    const { result } = await callHandler(member, async (scope) => ({
      names: getNames(await scope.all('Book').take(2)),
    }))
    const notice =
      "There are more 'Book' than the 2 shown. " +
      'This result is incomplete, as is any total computed from those.'
    expect(result).toEqual({ ok: true, names: ['d', 'c'], notice })
  })
})

describe('link traversal', () => {
  const walkAuthors = (scope) => walkShelfBooks(scope).walk('authors')

  test('never passes through a hidden node', async () => {
    expect(await queryNames((scope) => walkAuthors(scope).orderBy('name'))).toEqual(['x', 'y'])
  })

  test('follows a reverse link', async () => {
    expect(await queryNames((scope) => walkAuthors(scope).walk('books'))).toEqual(['b', 'a'])
  })

  test('counts a node with several paths once', async () => {
    expect(await runQuery((scope) => walkAuthors(scope).count())).toBe(2)
  })

  test('intersects linkedTo() filters', async () => {
    const query = (scope) =>
      scope.all('Book').linkedTo('authors', { id: ids.x }).linkedTo('authors', { id: ids.y })
    expect(await queryNames(query)).toEqual(['b'])
  })

  test.each([
    ['a type', (scope) => scope.all('Book')],
    ['a link', walkShelfBooks],
  ])('from %s matches nothing if the linkedTo() target is hidden', async (_name, selectBooks) => {
    const query = (scope) => selectBooks(scope).linkedTo('authors', { id: ids.ghost })
    expect(await queryNames(query)).toEqual([])
  })
})

describe('filters', () => {
  test.each([
    [{ year: { gt: 1990, lte: 2020 } }, ['b', 'd']],
    [{ year: null }, ['c']],
    [{ year: { in: [1990, 2000] }, name: undefined }, ['a']],
    [{ tags: 'sea' }, ['a', 'b']],
    [{ tags: { ne: 'war' }, name: { ne: 'c' } }, ['b', 'd']],
    [{ name: { contains: 'A' } }, ['a']],
    [{ name: "' OR 1 --" }, []],
    [{ lent: { lt: '2026-01-01T05:30:00Z' } }, ['a']],
    [{ timestamp: { gt: '2026-01-01', lt: new Date('2026-04-01') } }, ['b', 'c']],
  ])('where(%j) matches %j', async (filter, expected) => {
    const query = (scope) => scope.all('Book').where(filter).orderBy('name')
    expect(await queryNames(query)).toEqual(expected)
  })

  test('where() fails for a restricted field', async () => {
    const query = (scope) => scope.all('Book').where({ price: 5 }).first()
    expect((await callHandler(member, query)).result.code).toBe('tool_failed')
  })

  test('a list tool paginates in field order, with missing values first', async () => {
    const pages = await member.getAllPages('list_books')
    expect(pages.map(({ results }) => getNames(results))).toEqual([
      ['c', 'a'],
      ['b', 'd'],
    ])
  })

  test('a list tool filters by a list field and a lower bound', async () => {
    const { results } = await member.getResult('list_books', { tag: 'sea', after: 2000 })
    expect(getNames(results)).toEqual(['b'])
  })
})

describe('provenance', () => {
  test('includes a node that was only a filter', async () => {
    const { member, viewers } = await createPrivateConversation()
    const [id] = await writeNodes(buildAuthor('pen-name', viewers))
    await runQuery((scope) => scope.byKey('Book', 'a').linkedTo('authors', { id }).count(), member)
    await mergeNodes({ type: 'Author', key: 'pen-name', viewers: [] })
    expect(await getLastEntry(member)).toEqual(WITHHELD)
  })

  test('includes a node that supplied a group value, but not the nodes it links to', async () => {
    const { member, viewers } = await createPrivateConversation()
    await writeNodes(
      buildBook('rare', viewers, { tags: ['forgery'] }, ['forger']),
      buildAuthor('forger', viewers),
    )
    expect((await member.getResult('summarize_books', { by: 'tag' })).groups).toEqual([
      { value: 'sea', count: 2 },
      { value: 'forgery', count: 1 },
      { value: 'war', count: 1 },
    ])
    await mergeNodes({ type: 'Author', key: 'forger', viewers: [] })
    expect((await getLastEntry(member)).withheld).toBeUndefined()
    await mergeNodes({ type: 'Book', key: 'rare', viewers: [] })
    expect(await getLastEntry(member)).toEqual(WITHHELD)
  })

  test('includes an intermediate node of a traversal', async () => {
    const { member, viewers } = await createPrivateConversation()
    await writeNodes(buildShelf('side', ['bridge']), buildBook('bridge', viewers, {}, ['y']))
    const query = (scope) => scope.byKey('Shelf', 'side').walk('books').walk('authors')
    expect(await queryNames(query, member)).toEqual(['y'])
    await mergeNodes({ type: 'Book', key: 'bridge', viewers: [] })
    expect(await getLastEntry(member)).toEqual(WITHHELD)
  })
})

describe('after a schema change', () => {
  async function createBookFixture(fields = {}) {
    const { member, viewers } = await createPrivateConversation()
    const key = createUniqueName('book')
    const [id] = await writeNodes(buildBook(key, viewers, fields))
    const getBook = () => member.getResult('get_book', { id })
    return { member, id, key, getBook }
  }

  afterEach(() => deployLibrary())

  test('a new field is absent or has its default value', async () => {
    const { id, key, getBook } = await createBookFixture()
    await deployLibrary({ isbn: z.string(), copies: z.number().default(1) })
    expect(await getBook()).toEqual({ ok: true, id, name: key, copies: 1 })
  })

  test('a merge into a node that lacks a new required field succeeds', async () => {
    const { key } = await createBookFixture()
    await deployLibrary({ isbn: z.string() })
    expect((await mergeNodes({ type: 'Book', key, fields: { year: 1 } })).changed).toBe(1)
  })

  test('text in a field that became a list is filtered as one element', async () => {
    const { member, key } = await createBookFixture({ blurb: 'Short' })
    await deployLibrary({ blurb: z.array(z.string()).optional() })
    const query = (scope) => scope.all('Book').where({ blurb: 'Short' })
    expect(await queryNames(query, member)).toEqual([key])
  })

  test('text in a field that became a number is left out of an average', async () => {
    const { member, key } = await createBookFixture({ blurb: 'Short' })
    await deployLibrary({ blurb: z.number().optional() })
    const query = (scope) => scope.byKey('Book', key).aggregate({ mean: { average: 'blurb' } })
    expect(await runQuery(query, member)).toEqual({ count: 1, measures: { mean: null } })
  })

  test('a removed field is absent from history, results and search', async () => {
    await deployLibrary({ shelfMark: z.string() })
    const { member, id, key, getBook } = await createBookFixture({ shelfMark: 'quagga' })
    await getBook()
    await deployLibrary()
    expect((await member.history()).messages).toEqual([WITHHELD])
    expect(await getBook()).toEqual({ ok: true, id, name: key })
    expect((await member.getResult('search', { query: 'quagga' })).results).toEqual([])
  })

  /** Quotes a field in an answer, then restricts the field to a team that the user is not in. */
  async function restrictQuotedField() {
    const { member, getBook } = await createBookFixture({ blurb: 'A scandal in Bohemia' })
    await member.postMessage('assistant', (await getBook()).blurb)
    await deployLibrary({ blurb: visibleTo('buyers', z.string().optional()) })
    const searchBooks = () => member.getResult('search', { query: 'scandal' })
    const serializeVisibleState = async () =>
      JSON.stringify([await getBook(), await searchBooks(), await member.history()])
    return { searchBooks, serializeVisibleState }
  }

  test('a newly restricted field is absent from results, search and history', async () => {
    const { searchBooks, serializeVisibleState } = await restrictQuotedField()
    expect(await serializeVisibleState()).not.toContain('Bohemia')
    expect((await searchBooks()).results).toEqual([])
  })

  test('a field that is no longer restricted returns to results, search and history', async () => {
    const { serializeVisibleState } = await restrictQuotedField()
    await serializeVisibleState()
    await deployLibrary()
    expect((await serializeVisibleState()).match(/Bohemia/g)).toHaveLength(3)
  })
})
