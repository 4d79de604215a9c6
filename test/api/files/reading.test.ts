// What `consult` returns for files and long text.
import { beforeAll, describe, expect, test } from 'vitest'
import {
  buildSupportCase,
  createPrivateConversation,
  createUniqueName,
  measureCost,
  mergeNodes,
  writeNodes,
} from '../../support/api.ts'
import {
  buildPdf,
  buildPng,
  buildPptx,
  buildXlsx,
  encodeLatin1,
  truncateFile,
} from '../../support/files.ts'
import { createRange, joinPageText, MAX_RESULT_LENGTH } from '../../support/results.ts'

async function uploadFile(name, content) {
  const { member } = await createPrivateConversation()
  const item = await member.upload(name, content)
  return { member, item, id: item.id }
}

async function attachNote(text) {
  const { member } = await createPrivateConversation()
  return { member, id: (await member.addNote('Long', text)).id }
}

async function attachCase(body) {
  const { member, viewers } = await createPrivateConversation()
  const key = createUniqueName('case')
  const [id] = await writeNodes(buildSupportCase(key, viewers, { body }))
  await member.attach(id)
  return { member, id, key }
}

function expectWithinLimit(pages) {
  for (const page of pages)
    expect(JSON.stringify(page).length).toBeLessThanOrEqual(MAX_RESULT_LENGTH)
}

describe.each([
  ['file', (text) => uploadFile('long.txt', text)],
  ['note', attachNote],
  ['record', attachCase],
])('a %s of 1 MB', (_kind, attachText) => {
  const LAST_LINE = 'The vault code is INV-2024/17.'
  let member, id, text

  beforeAll(async () => {
    const words = createRange(140_000).map((index) => `w${index}${index % 12 === 11 ? '\n' : ' '}`)
    text = `${words.join('')}\n${LAST_LINE}`
    ;({ member, id } = await attachText(text))
  })

  test('is paginated without loss', async () => {
    const pages = await member.getAllPages('consult', { id })
    expect(pages[0]).toMatchObject({
      totalCharacters: text.length,
      notice: expect.stringContaining("'cursor'"),
    })
    // toBe(text) would print a diff of 1 MB on failure.
    expect(joinPageText(pages) === text).toBe(true)
    expectWithinLimit(pages)
  })

  test.each(['INV-2024/17', 'What is the vault code?'])(
    "has its last line found by '%s'",
    async (find) => {
      const { result, snippets } = await member.call('consult', { id, find })
      expect(result.text).toContain(LAST_LINE)
      expect(snippets).toHaveLength(1)
      expect(snippets[0].quote.length).toBeLessThanOrEqual(1200)
    },
  )

  test('has no match for a similar identifier', async () => {
    expect(await member.consult(id, { find: 'INV-2024/18' })).toMatchObject({
      ok: true,
      matches: 0,
    })
  })
})

test.each(['😀', '👩‍👩‍👧', '\u0001"', '語'])(
  'a run of %j is split at grapheme boundaries',
  async (unit) => {
    const text = `x${unit.repeat(12_000)}`
    const { member, id } = await attachNote(text)
    const pages = await member.getAllPages('consult', { id })
    expect(joinPageText(pages) === text).toBe(true)
    expectWithinLimit(pages)
    for (const page of pages) {
      expect(page.text.isWellFormed()).toBe(true)
      expect(page.text).not.toMatch(/\u200d(\[|$)/)
    }
  },
)

describe('find in text without spaces', () => {
  let member, id

  beforeAll(async () => {
    const filler = '今日は晴れです。'
    const text = `${filler.repeat(4000)}請求書の番号は七十七です。${filler.repeat(500)}`
    ;({ member, id } = await uploadFile('報告.txt', text))
  })

  test.each(['請求書', '請求書の番号は何ですか'])('locates %s', async (find) => {
    expect((await member.call('consult', { id, find })).snippets[0].quote).toContain('七十七')
  })

  test('paginates through all matches', async () => {
    const pages = await member.getAllPages('consult', { id, find: '晴れ' })
    expect(pages.flatMap(({ text }) => text.match(/\[\d+\]/g))).toHaveLength(pages[0].matches)
  })
})

describe('a cursor', () => {
  async function createCursor() {
    const { member, id, key } = await attachCase('word '.repeat(9000))
    const mergeFields = (fields) => mergeNodes({ type: 'SupportCase', key, fields })
    return { member, id, mergeFields, cursor: (await member.consult(id)).next }
  }

  test('stays valid when a hidden field changes', async () => {
    const { member, id, mergeFields, cursor } = await createCursor()
    await mergeFields({ refund: 1 })
    expect((await member.consult(id, { cursor })).ok).toBe(true)
  })

  test('is stale after the text changes', async () => {
    const { member, id, mergeFields, cursor } = await createCursor()
    await mergeFields({ body: 'other '.repeat(9000) })
    expect((await member.consult(id, { cursor })).code).toBe('stale_cursor')
  })

  test('is invalid for another item', async () => {
    const { member, cursor } = await createCursor()
    const note = await member.addNote('a', 'b')
    expect((await member.consult(note.id, { cursor })).code).toBe('invalid_cursor')
  })

  test('is invalid if it is malformed', async () => {
    const { member, id } = await createCursor()
    expect((await member.consult(id, { cursor: 'nonsense' })).code).toBe('invalid_cursor')
  })
})

describe('a PDF', () => {
  const name = 'Q3 "final" 予測.pdf'
  let member, item, id

  beforeAll(async () => {
    const pdf = buildPdf(['First page.', null, 'Third page.'])
    ;({ member, item, id } = await uploadFile(`reports/2026/${name}`, pdf))
    // Assigns the snippet numbers in page order.
    await member.consult(id)
  })

  test('has its file name as its title, without the directory', () => {
    expect(item).toEqual({ id, type: 'FileEntry', title: name, timestamp: expect.any(String) })
  })

  test('is cited by page, and lists its pages without text', async () => {
    expect(await member.call('consult', { id })).toMatchObject({
      result: {
        name,
        contentType: 'application/pdf',
        source: 'upload',
        pages: 3,
        pagesWithoutText: [2],
      },
      label: `Reading '${name}'`,
      snippets: [
        { number: 1, page: 1, endPage: 1, quote: 'First page.' },
        { number: 2, page: 3, endPage: 3, quote: 'Third page.' },
      ],
      history: { id, title: name, pages: [1, 3] },
    })
  })

  test('returns only the requested page', async () => {
    const { text } = await member.consult(id, { page: 3 })
    expect(text.trim()).toBe('--- page 3 ---\n[2] Third page.')
  })

  test('returns a notice for a page without text', async () => {
    expect(await member.consult(id, { page: 2 })).toMatchObject({
      ok: true,
      notice: 'This page has no text.',
    })
  })

  test('reports its page count for a page that is out of range', async () => {
    expect((await member.consult(id, { page: 4 })).error).toContain('3 pages')
  })

  test('limits find to the requested page', async () => {
    expect((await member.consult(id, { page: 1, find: 'third' })).matches).toBe(0)
  })
})

describe('PDFs of 5 and 500 pages', () => {
  const files = []

  beforeAll(async () => {
    for (const pageCount of [5, 500]) {
      const pdf = buildPdf(createRange(pageCount).map((index) => `This is page ${index + 1}.`))
      files.push({ pageCount, ...(await uploadFile('a.pdf', pdf)) })
    }
  })

  test('have the same cost for reading one page', async () => {
    const costs = []
    for (const { member, id } of files) {
      const { value, d1, rowsRead } = await measureCost(() => member.consult(id, { page: 4 }))
      expect(value.text).toContain('This is page 4.')
      costs.push({ d1, rowsRead })
    }
    expect(costs[1]).toEqual({ d1: 1, rowsRead: costs[0].rowsRead })
  })

  test('return every page through pagination', async () => {
    for (const { member, id, pageCount } of files) {
      const pages = await member.getAllPages('consult', { id })
      expect(joinPageText(pages).match(/This is page/g)).toHaveLength(pageCount)
    }
  })
})

describe('a long worksheet', () => {
  const rows = createRange(3000).map((index) => [`item-${index}`, index])
  let member, id, pages

  beforeAll(async () => {
    const workbook = buildXlsx({ Stock: [['Name', 'Count'], ...rows], Other: [['Elsewhere']] })
    ;({ member, id } = await uploadFile('stock.bin', workbook))
    pages = await member.getAllPages('consult', { id, page: 1 })
  })

  test('repeats its header in every result', () => {
    for (const { text } of pages)
      expect(text).toMatch(/^--- sheet 1: Stock ---\n(\[1\] )?\| Name \| Count \|\n/)
  })

  test('has a cursor that returns all its rows and no other sheet', () => {
    expect(joinPageText(pages).match(/item-\d+/g)).toEqual(rows.map(([name]) => name))
    expect(joinPageText(pages)).not.toContain('Elsewhere')
  })

  test('includes its header in a find result', async () => {
    expect((await member.consult(id, { find: 'item-2999' })).text).toContain('| Name | Count |')
  })
})

describe('a CSV file', () => {
  test.each([40, 400])('of %i columns keeps a split row aligned with its header', async (width) => {
    const buildRow = (buildCell) => createRange(width).map(buildCell).join()
    const header = buildRow((column) => `column ${column}`)
    const rows = createRange(5).map((row) =>
      buildRow((column) => `v${row}x${column} and some more words in this cell`),
    )
    const { member, id } = await uploadFile('wide.csv', [header, ...rows].join('\n'))
    const { text } = await member.consult(id, { find: `v2x${width - 2}` })
    const [columnNames, , cells] = text
      .split('\n')
      .map((line) => line.split('|').map((cell) => cell.trim()))
    const matchIndex = cells.findIndex((cell) => cell.includes(`v2x${width - 2} `))
    expect(columnNames[matchIndex]).toBe(`column ${width - 2}`)
    expect(cells[1]).toMatch(/^v2x0 /)
  })

  test('of 50,000 Latin-1 rows is searchable to its last row', async () => {
    const rows = createRange(50_000).map((index) => `${index};Customer ${index};café`)
    const csv = encodeLatin1(['id;name;city', ...rows].join('\r\n'))
    const { member, id } = await uploadFile('export.csv', csv)
    const { text } = await member.consult(id, { find: 'Customer 49999' })
    expect(text).toContain('| 49999 | Customer 49999 | café |')
  })
})

describe('a Markdown file', () => {
  test('has references escaped that resemble snippet numbers', async () => {
    const { member, id } = await uploadFile('a.md', 'See [2] and rows[0].')
    expect((await member.consult(id)).text).toBe('[1] See \\[2\\] and rows[0].')
  })

  test('is not decoded with a charset that its text mentions', async () => {
    const text = 'See `<meta charset="windows-1251">` in the café.'
    const { member, id } = await uploadFile('a.md', text)
    expect((await member.consult(id)).text).toBe(`[1] ${text}`)
  })
})

describe('an unreadable file', () => {
  test.each([
    ['a PDF without text', 'no_text', () => buildPdf([null])],
    ['an image', 'no_text', buildPng],
    ['an encrypted PDF', 'encrypted', () => buildPdf(['Secret'], { locked: true })],
    ['an empty file', 'empty', () => new Uint8Array()],
    ['a truncated presentation', 'damaged', () => truncateFile(buildPptx(['One']))],
  ])('such as %s is attached, and consult fails with %s', async (_name, code, buildFile) => {
    const { member, id, item } = await uploadFile('file.pdf', buildFile())
    const error = `${item.unreadable.problem} ${item.unreadable.instead}`
    expect(await member.consult(id)).toEqual({
      ok: false,
      code,
      error: expect.stringContaining(error),
    })
    expect((await member.context()).attachments).toHaveLength(1)
  })

  test('does not affect later uploads', async () => {
    const { member } = await uploadFile('a.pdf', buildPdf(['Secret'], { locked: true }))
    const { id } = await member.upload('b.pdf', buildPdf(['Readable.']))
    expect((await member.consult(id)).text).toContain('Readable.')
  })
})
