import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { LIMITS } from '../../../src/common/limits.ts'
import { mergeFragments, splitResult } from '../../../src/tools/pagination/fragments.ts'
import { LongText } from '../../../src/tools/pagination/long-text.ts'
import { type PageArguments, parsePageRequest } from '../../../src/tools/pagination/page-cursor.ts'
import { paginateResult } from '../../../src/tools/pagination/paginate-result.ts'
import { takeWithinLimit } from '../../../src/tools/pagination/render.ts'
import { success } from '../../../src/tools/result.ts'
import type { ToolContext } from '../../../src/tools/tool.ts'

const SOURCE = { rowId: 1, id: 'note', title: 'A note' }
const LONG_TEXT = 'A sentence of the text. '.repeat(2000)

const createRows = (count: number): object[] =>
  Array.from({ length: count }, (_, index) => ({ index, name: `Row ${index}` }))

async function readPage(data: object, args: PageArguments = {}): Promise<Record<string, unknown>> {
  let snippetCount = 0
  const context = {
    graph: { hydrator: { truncatedLists: new Map(), notices: [] } },
    conversation: { registerSnippet: () => ++snippetCount },
    snippets: [],
  } as unknown as ToolContext
  const options = { cursor: parsePageRequest('note', args), continuationHint: 'Call again.' }
  return (await paginateResult(context, success(data), options)).result
}

async function readAllPages(data: object): Promise<Record<string, unknown>[]> {
  const pages = [await readPage(data)]
  for (let cursor = pages[0]?.next; typeof cursor === 'string'; cursor = pages.at(-1)?.next)
    pages.push(await readPage(data, { cursor }))
  return pages
}

describe('splitResult', () => {
  test('keeps small values in the envelope and drops null and undefined', () => {
    const split = splitResult({ name: 'Kettle', tags: ['a'], empty: null, absent: undefined })
    expect(split).toStrictEqual({ envelope: { name: 'Kettle', tags: ['a'] }, fragments: [] })
  })

  test('splits a long array into one fragment per element', () => {
    const rows = createRows(200)
    const expected = rows.map((value, index) => ({ path: ['rows', index], index, value }))
    expect(splitResult({ rows }).fragments).toEqual(expected)
  })

  test('splits a small object that contains cited text', () => {
    const { fragments } = splitResult({ item: { size: 1, text: new LongText('Hi', SOURCE, 3) } })
    expect(fragments).toMatchObject([
      { path: ['item', 'size'], value: 1 },
      { path: ['item', 'text'], source: SOURCE, passage: { text: 'Hi', page: 3 } },
    ])
  })

  test('moves small values to fragments once the envelope is full', () => {
    const value = 'x'.repeat(1900)
    const { fragments } = splitResult({ first: value, second: value, third: value })
    expect(fragments).toEqual([{ path: ['third'], index: 0, value }])
  })

  test("records the path of a file's text without creating fragments", () => {
    const { fileText, fragments } = splitResult({ text: new LongText(undefined, SOURCE) })
    expect(fileText).toEqual({ path: ['text'], source: SOURCE })
    expect(fragments).toEqual([])
  })
})

describe('mergeFragments', () => {
  test('preserves the key order of the result', () => {
    const { envelope, fragments } = splitResult({ first: 1, rows: createRows(200), last: 2 })
    expect(Object.keys(mergeFragments(envelope, fragments))).toEqual(['first', 'rows', 'last'])
  })

  test('omits the array elements that are on other pages', () => {
    const merged = mergeFragments({}, [
      { path: ['rows', 7, 'name'], value: 'a' },
      { path: ['rows', 7, 'size'], value: 1 },
      { path: ['rows', 9], value: 'b' },
    ])
    expect(merged).toStrictEqual({ rows: [{ name: 'a', size: 1 }, 'b'] })
  })

  test('treats __proto__ as an ordinary key', () => {
    const merged = mergeFragments({}, [{ path: ['item', '__proto__', 'size'], value: 1 }])
    expect(JSON.stringify(merged)).toBe('{"item":{"__proto__":{"size":1}}}')
  })
})

describe('takeWithinLimit', () => {
  test('returns the first fragment even if it exceeds maxLength', () => {
    expect(takeWithinLimit(splitResult({ rows: createRows(200) }).fragments, 0)).toHaveLength(1)
  })
})

describe('paginateResult', () => {
  test('returns a short result without a notice or a cursor', async () => {
    expect(await readPage({ name: 'Kettle' })).toStrictEqual({ ok: true, name: 'Kettle' })
  })

  test('repeats the envelope on every page', async () => {
    const pages = await readAllPages({ name: 'Kettle', text: LONG_TEXT })
    expect(pages.map((page) => page.name)).toEqual(['Kettle', 'Kettle', 'Kettle', 'Kettle'])
  })

  test('returns all text and rows once, in pages within the result limit', async () => {
    const textArbitrary = fc
      .tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(1500))
      .map(([unit, count]) => `${unit}"\u0000`.repeat(count))
    const property = fc.property(textArbitrary, fc.nat(1500), async (text, rowCount) => {
      const rows = createRows(rowCount)
      const pages = await readAllPages({ text, rows })
      for (const page of pages)
        expect(JSON.stringify(page).length).toBeLessThanOrEqual(LIMITS.resultLength)
      // A short value is in the envelope, so every page has all of it.
      const { envelope } = splitResult({ text, rows })
      expect(envelope.text ?? pages.map((page) => page.text).join('')).toBe(text)
      expect(envelope.rows ?? pages.flatMap((page) => page.rows ?? [])).toEqual(rows)
    })
    await fc.assert(property, { numRuns: 20 })
  })

  test("numbers a cited passage and escapes the document's own markers", async () => {
    const { text } = await readPage({ text: new LongText('See [12] and rows[0].', SOURCE) })
    expect(text).toBe('[1] See \\[12\\] and rows[0].')
  })

  test("renames an author's key that a runtime value would overwrite", async () => {
    const page = await readPage({ totalCharacters: 1, text: LONG_TEXT })
    expect(page).toMatchObject({ 'fields.totalCharacters': 1, totalCharacters: LONG_TEXT.length })
  })

  test('rejects a cursor after the content changed', async () => {
    const cursor = String((await readPage({ text: LONG_TEXT })).next)
    const pendingPage = readPage({ text: `${LONG_TEXT}!` }, { cursor })
    await expect(pendingPage).rejects.toMatchObject({ code: 'stale_cursor' })
  })

  test.each([
    ['resource', 'other', {}],
    ['page', 'note', { page: 1 }],
    ['find', 'note', { find: 'text' }],
  ])('rejects a cursor for another %s', async (_name, resourceId, args) => {
    const cursor = String((await readPage({ text: LONG_TEXT })).next)
    expect(() => parsePageRequest(resourceId, { ...args, cursor })).toThrow(
      expect.objectContaining({ code: 'invalid_cursor' }),
    )
  })
})
