// Readers and tools that a workspace author writes.
import { fail, noData, success } from 'consult-worker'
import { beforeAll, describe, expect, test, vi } from 'vitest'
import {
  createConversation,
  createForm,
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  expectOk,
  getNode,
  mergeNodes,
  sendAsAdmin,
  sendRequest,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { buildPdf } from '../../support/files.ts'
import {
  buildBook,
  buildShelf,
  callHandler,
  deployLibrary,
  getNames,
  setHandler,
  writeLibraryNodes,
} from '../../support/library-workspace.ts'
import { createRange, MAX_RESULT_LENGTH } from '../../support/results.ts'

let member, ids

beforeAll(async () => {
  await deployLibrary()
  member = await createConversation('ana')
  ids = await writeLibraryNodes()
})

describe('a reader', () => {
  function readShelf(read) {
    setHandler(read)
    return member.call('get_shelf', { id: ids.top })
  }

  async function readShelfWithError() {
    using errorLog = vi.spyOn(console, 'error').mockImplementation(() => {})
    const { result } = await readShelf(() => {
      throw new Error('password=hunter2')
    })
    return { result, logEntry: JSON.parse(errorLog.mock.calls[0][0]) }
  }

  test('receives nested links without hidden nodes', async () => {
    const { result } = await readShelf((_scope, { books }) => ({
      books: books.map(({ name, authors }) => [name, getNames(authors)]),
    }))
    expect(result.books).toEqual([
      ['b', ['x', 'y']],
      ['a', ['x']],
      ['c', []],
    ])
  })

  test('receives linked nodes without restricted fields', async () => {
    const { result } = await readShelf((_scope, { books }) => ({ book: books[1] }))
    expect(result.book.name).toBe('a')
    expect(result.book).not.toHaveProperty('price')
  })

  test('receives the user and the conversation', async () => {
    const { result } = await readShelf(({ user, conversation }) => ({ user, conversation }))
    expect(result).toMatchObject({ user: 'ana', conversation: { id: member.id, members: ['ana'] } })
  })

  test('that throws returns a generic error to the model', async () => {
    const { result } = await readShelfWithError()
    expect(result).toMatchObject({ ok: false, code: 'tool_failed' })
    expect(result.error).not.toContain('hunter2')
  })

  test('that throws has its error logged with the tool and request id', async () => {
    expect((await readShelfWithError()).logEntry).toMatchObject({
      error: expect.stringContaining('hunter2'),
      tool: 'get_shelf',
      requestId: expect.any(String),
    })
  })

  test('cites a linked file by page', async () => {
    const pdf = buildPdf(['One.', 'Dust weekly.'])
    const form = createForm('manual.pdf', pdf, { node: '{"viewers":["everyone"]}' })
    const { id } = await expectOk(sendAsAdmin('PUT', '/files/manual', form))
    await mergeNodes({ type: 'Shelf', key: 'top', links: { manual: 'manual' } })
    const { result, snippets } = await readShelf(async (scope, { manual }) => {
      const text = await scope.pageOf(manual, 2)
      return { care: [{ how: scope.cite(text, { of: manual, page: 2, endPage: 3 }) }] }
    })
    expect(snippets).toEqual([
      { number: 1, id, title: 'manual.pdf', page: 2, endPage: 3, quote: 'Dust weekly.' },
    ])
    expect(result.care[0].how.trim()).toBe('[1] Dust weekly.')
  })

  test('has a large nested result paginated without loss', async () => {
    const rows = createRange(3000).map((index) => ({ index }))
    const essay = 'A sentence here. '.repeat(3000)
    const text = 'tail '.repeat(1000)
    setHandler(() => ({ small: 1, rows, nested: { essay, deeper: [{ text }] } }))
    const pages = await member.getAllPages('get_shelf', { id: ids.top })
    for (const page of pages) {
      expect(page.small).toBe(1)
      expect(JSON.stringify(page).length).toBeLessThanOrEqual(MAX_RESULT_LENGTH)
    }
    expect(pages.flatMap((page) => page.rows ?? [])).toEqual(rows)
    expect(pages.map(({ nested }) => nested?.essay ?? '').join('')).toBe(essay)
    expect(pages.map(({ nested }) => nested?.deeper?.[0].text ?? '').join('')).toBe(text)
  })

  test("receives linked nodes whose total size exceeds D1's row limit", async () => {
    const { member, viewers } = await createPrivateConversation()
    const keys = createRange(7).map((index) => `large-${index}`)
    const blurb = 'x'.repeat(1_500_000)
    for (const key of keys) await writeNodes(buildBook(key, viewers, { blurb }, ['x']))
    const [id] = await writeNodes(buildShelf('large', keys))
    setHandler((_scope, { books }) => ({
      books: books.map((book) => `${book.blurb.length} ${getNames(book.authors)}`),
    }))
    const pages = await member.getAllPages('get_shelf', { id })
    expect(pages.flatMap(({ books }) => books)).toEqual(keys.map(() => '1500000 x'))
  })
})

describe("a tool's return value", () => {
  /** Calls the tool once per value in a new conversation, and returns the history's contents. */
  async function collectHistory(...returnValues) {
    const { member } = await createPrivateConversation()
    for (const value of returnValues) await callHandler(member, () => value)
    return (await member.history()).messages.map(({ content }) => content)
  }

  test('sets the history entry, instructions and reference', async () => {
    const reference = { title: 'Catalogue', url: 'https://example.com/' }
    const options = { history: { summary: 1 }, instructions: 'Be brief.', reference }
    expect(await callHandler(member, () => success({ count: 1 }, options))).toMatchObject({
      result: { ok: true, count: 1, instructions: 'Be brief.', reference },
      history: { summary: 1 },
    })
  })

  test('replaces an earlier history entry with the same historyKey', async () => {
    const contents = await collectHistory(
      success({ count: 1 }, { history: { summary: 1 }, historyKey: 'key' }),
      success({ count: 2 }, { historyKey: 'key' }),
    )
    expect(contents).toEqual([{ ok: true, count: 2 }])
  })

  test('has no history entry if history is null', async () => {
    const value = success({ count: 3 }, { history: null })
    expect((await callHandler(member, () => value)).history).toBeNull()
    expect(await collectHistory(value)).toEqual([])
  })

  test('from noData() is stored as a success with a message', async () => {
    const expected = { ok: true, noData: true, message: 'No loans.' }
    expect(await collectHistory(noData('No loans.'))).toEqual([expected])
  })

  test('from fail() is stored as an error with its remediation', async () => {
    const expected = { ok: false, code: 'failed', error: 'The desk is shut. Try tomorrow.' }
    expect(await collectHistory(fail('The desk is shut.', 'Try tomorrow.'))).toEqual([expected])
  })
})

describe('scope.load', () => {
  async function loadNodes(args) {
    const loadNames = async (scope, input) => {
      const { book, author } = await scope.load({
        book: { type: 'Book', id: input.book },
        author: { type: 'Author', id: input.author, optional: true },
      })
      return { names: [book.name, author?.name] }
    }
    return (await callHandler(member, loadNames, args)).result
  }

  test('loads required and optional nodes', async () => {
    expect((await loadNodes({ book: ids.a, author: ids.x })).names).toEqual(['a', 'x'])
  })

  test('accepts null for an optional node', async () => {
    expect((await loadNodes({ book: ids.a, author: null })).names).toEqual(['a', null])
  })

  test('reports a wrong type and a hidden node in one error', async () => {
    const { error } = await loadNodes({ book: ids.x, author: ids.ghost })
    expect(error).toMatch(/'book' is the id of .*Author.*'author': no Author has this id/)
  })

  test('reports a missing id and a malformed id in one error', async () => {
    const { error } = await loadNodes({ author: 'Tolstoy' })
    expect(error).toMatch(/'book' is required.*'author' is not an id/)
  })
})

describe('a tool that is restricted to a team', () => {
  async function createFixture() {
    const { ana: auditor, ben: nonMember } = await createSharedConversation()
    await writeTeam('auditors', `user:${auditor.user}`)
    return { auditor, nonMember }
  }

  test('is listed only for members of the team', async () => {
    const { auditor, nonMember } = await createFixture()
    expect(JSON.stringify(await auditor.context())).toContain('Audit with care.')
    expect(JSON.stringify(await nonMember.context())).not.toMatch(/audit/i)
  })

  test('responds to other users like an unknown tool', async () => {
    const { nonMember } = await createFixture()
    const unknown = await nonMember.request('POST', '/tools/other')
    const restricted = await nonMember.request('POST', '/tools/audit')
    expect(restricted.text).toBe(unknown.text.replace('other', 'audit'))
  })

  test("cannot be selected for another user's conversation", async () => {
    const { token } = (await createFixture()).nonMember
    const response = await sendRequest(token, 'POST', '/v1/conversations', { tools: ['audit'] })
    expect(response.status).toBe(400)
  })

  test('has its results withheld from members outside the team', async () => {
    const { auditor, nonMember } = await createFixture()
    expect((await auditor.getResult('audit')).finding).toBe('Petty cash')
    expect((await nonMember.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })

  test('has its results withheld after the caller leaves the team', async () => {
    const { auditor } = await createFixture()
    await auditor.call('audit')
    await writeTeam('auditors')
    expect((await auditor.history()).messages).toEqual([{ role: 'tool', withheld: true }])
  })
})

describe('a conversation with a subset of tools', () => {
  test('lists only those tools and their instructions', async () => {
    const searcher = await createConversation('ana', { tools: ['search'] })
    const { tools, instructions } = await searcher.context()
    expect(getNames(tools)).toEqual(['search'])
    expect(instructions.split("\n\nThe user's name")[0]).toBe(tools[0].instructions)
  })

  test('responds with 404 to a call of another tool', async () => {
    const searcher = await createConversation('ana', { tools: ['search'] })
    expect((await searcher.request('POST', '/tools/get_book', { id: ids.a })).status).toBe(404)
  })
})

describe('addOrUpdate', () => {
  function saveShelf(args) {
    setHandler((_scope, { books }) => ({ books: getNames(books) }))
    return member.getResult('add_or_update_shelf', args)
  }

  /** Writes a shelf that links to a hidden book (`secret`) and a nonexistent one (`later`). */
  async function writeEditableShelf() {
    const books = ['a', 'secret', 'later', 'b']
    const [id] = await writeNodes(
      buildShelf(createUniqueName('shelf'), books, { editors: ['user:ana'] }),
    )
    return id
  }

  test('keeps the hidden targets of a link that it replaces', async () => {
    const id = await writeEditableShelf()
    expect((await saveShelf({ id, books: [ids.c, ids.a] })).books).toEqual(['c', 'a'])
    expect((await getNode(id)).links.books).toEqual(['c', 'secret', 'later', 'a'])
  })

  test('keeps the hidden targets of a link that it clears', async () => {
    const id = await writeEditableShelf()
    await saveShelf({ id, clear: ['books'] })
    expect((await getNode(id)).links.books).toEqual(['secret', 'later'])
  })

  test("creates records only for the subjects in 'create.by'", async () => {
    expect((await saveShelf({ name: 'New' })).code).toBe('forbidden')
    await writeTeam('librarians', 'user:ana')
    expect((await saveShelf({ name: 'New' })).ok).toBe(true)
  })
})
