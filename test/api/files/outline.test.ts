// The arguments `outline` and `endPage`.
import { beforeAll, describe, expect, test } from 'vitest'
import { createPrivateConversation, measureCost } from '../../support/api.ts'
import { buildPdf, buildPptx, buildXlsx, buildZip, drawText } from '../../support/files.ts'
import { MAX_RESULT_LENGTH } from '../../support/results.ts'

async function addItem(name, content) {
  const { member } = await createPrivateConversation()
  const { id } = await (name ? member.upload(name, content) : member.addNote('Manual', content))
  return {
    consult: (args = {}) => member.consult(id, args),
    readAll: (args) => member.getAllPages('consult', { id, ...args }),
  }
}

const readOutline = async (name, content) =>
  (await (await addItem(name, content)).consult({ outline: true })).outline
const listTitles = (outline) => outline.map(({ title }) => title)
const joinText = (results) => results.map(({ text }) => text).join('')
const listPages = (text) => [...text.matchAll(/--- page (\d+) ---/g)].map(([, page]) => +page)

const drawBody = (topic) =>
  Array.from({ length: 30 }, (_, line) =>
    drawText(
      72,
      680 - 14 * line,
      `The ${topic} clause applies to every order that a buyer places.`,
    ),
  ).join('')

describe('a PDF of 117 pages with bookmarks', () => {
  let item
  beforeAll(async () => {
    const pages = Array.from({ length: 117 }, (_, index) => ({
      content: drawBody(`p${index + 1}x`),
    }))
    const bookmarks = [
      ['1 Scope', 1],
      ['4 Fees', 60, '4.1 Rates'],
      ['5 Terms', 80],
    ]
    item = await addItem('terms.pdf', buildPdf(pages, { bookmarks }))
  })

  test('lists them, with a group on the page of its first child', async () => {
    expect((await item.consult({ outline: true })).outline).toEqual([
      { title: '1 Scope', page: 1, level: 1 },
      { title: '4 Fees', page: 60, level: 1 },
      { title: '4.1 Rates', page: 60, level: 2 },
      { title: '5 Terms', page: 80, level: 1 },
    ])
  })

  test('mentions the outline in its first result', async () => {
    expect((await item.consult()).notice).toContain("'outline'")
  })

  test('returns exactly a range of 21 pages within four calls', async () => {
    const results = await item.readAll({ page: 60, endPage: 80 })
    expect(results.length).toBeLessThanOrEqual(4)
    expect([...new Set(listPages(joinText(results)))]).toEqual(
      Array.from({ length: 21 }, (_, index) => 60 + index),
    )
    expect(joinText(results).match(/clause/g)).toHaveLength(21 * 30)
  })

  test('reads no more rows for a late range than for an early one', async () => {
    const early = await measureCost(() => item.consult({ page: 2, endPage: 3 }))
    const late = await measureCost(() => item.consult({ page: 100, endPage: 101 }))
    expect(late.rowsRead).toBeLessThanOrEqual(early.rowsRead)
  })

  test('ends a range at the last page', async () => {
    expect(listPages((await item.consult({ page: 116, endPage: 500 })).text)).toEqual([116, 117])
  })

  test("limits 'find' to a range", async () => {
    const { text } = await item.consult({ page: 10, endPage: 12, find: 'p11x p50x' })
    expect(new Set(listPages(text))).toEqual(new Set([11]))
  })

  test('rejects the cursor of another range', async () => {
    const { next } = await item.consult({ page: 1, endPage: 50 })
    expect((await item.consult({ page: 1, endPage: 51, cursor: next })).code).toBe('invalid_cursor')
  })

  test.each([
    [{ endPage: 3 }, "'endPage' requires 'page'"],
    [{ page: 5, endPage: 3 }, "'endPage' 3 is before 'page' 5"],
    [
      { outline: true, find: 'fees', page: 2 },
      "'outline' cannot be combined with 'find' or 'page'",
    ],
    [{ outline: true, sql: 'SELECT 1' }, "'sql' cannot be combined with 'outline'"],
    [{ image: true, page: 1, endPage: 2 }, "'image' returns one page"],
    [{ image: true }, "'image' requires 'page'"],
  ])('rejects %j', async (args, message) => {
    expect(await item.consult(args)).toMatchObject({
      code: 'invalid_arguments',
      error: expect.stringContaining(message),
    })
  })

  test('treats false, null and an empty string as absent arguments', async () => {
    const args = { page: 2, endPage: null, outline: false, image: false, find: '', sql: '' }
    expect(listPages((await item.consult(args)).text)).toEqual([2])
  })
})

test('infers the headings of a PDF from font sizes, without its running header', async () => {
  const pages = [
    ['Scope', 18],
    ['Buyers', 14],
    ['Fees', 18],
    ['Rates', 14],
    ['Terms', 18],
  ].map(([title, size]) => ({
    content:
      drawText(72, 760, 'Acme handbook', 'F', 12) +
      drawText(72, 720, title, 'F', size) +
      drawBody('fee'),
  }))
  const outline = await readOutline('a.pdf', buildPdf(pages))
  expect(outline.map(({ title, page, level }) => `${title} ${page} ${level}`)).toEqual([
    'Scope 1 1',
    'Buyers 2 2',
    'Fees 3 1',
    'Rates 4 2',
    'Terms 5 1',
  ])
})

test('infers bold headings of the size of the body text', async () => {
  const pages = ['Scope', 'Fees'].map((title) => ({
    content: drawText(72, 720, title, 'Bold') + drawBody('fee'),
  }))
  expect(listTitles(await readOutline('a.pdf', buildPdf(pages)))).toEqual(['Scope', 'Fees'])
})

test('lists the numbered lines of a PDF in one font, without its table of contents', async () => {
  const pdf = buildPdf([
    '1 Scope 2',
    '1 Scope',
    '# of units',
    '1.1 Buyers',
    '2 Orders are final.',
    'Section 9, which gives',
  ])
  expect(await readOutline('a.pdf', pdf)).toEqual([
    { title: '1 Scope', page: 2, level: 1 },
    { title: '1.1 Buyers', page: 4, level: 2 },
  ])
})

test('lists sheets by name', async () => {
  const workbook = buildXlsx({ Orders: [['a'], [1]], Totals: [['b'], [2]] })
  expect(await readOutline('a.xlsx', workbook)).toEqual([
    { title: 'Orders', page: 1, level: 1 },
    { title: 'Totals', page: 2, level: 1 },
  ])
})

test('lists slides by their first line', async () => {
  expect(listTitles(await readOutline('a.pptx', buildPptx(['Plan', 'Budget'])))).toEqual([
    'Plan',
    'Budget',
  ])
})

test("lists an archive's files, with their headings below them", async () => {
  const archive = buildZip({ 'a.md': '# Fees\n\nNone.', 'b.py': '# comment\nx = 1' })
  expect(await readOutline('a.zip', archive)).toEqual([
    { title: 'a.md', page: 2, level: 1 },
    { title: 'Fees', page: 2, level: 2 },
    { title: 'b.py', page: 3, level: 1 },
  ])
})

test('lists no comment of source code', async () => {
  expect(await readOutline('a.py', '# first\nx = 1\n# second\n')).toEqual([])
})

test('says that an item has no outline, and does not suggest one', async () => {
  const { consult } = await addItem('a.txt', 'plain words '.repeat(3000))
  expect((await consult()).notice).not.toContain('outline')
  expect(await consult({ outline: true })).toMatchObject({
    outline: [],
    notice: expect.stringContaining("'find'"),
  })
})

describe.each([
  ['a file', 'manual.md'],
  ['a note', undefined],
])('%s of one long page', (_, name) => {
  const buildSection = (topic) => `## ${topic}\n\n${`About ${topic} in detail.\n\n`.repeat(900)}`
  const sections = ['Setup', 'Fees', 'Terms'].map(buildSection).join('')
  const text = `# Manual\n\n\`\`\`\n# code\n\`\`\`\n\n${sections}`

  test('lists its headings outside code blocks', async () => {
    expect(listTitles(await readOutline(name, text))).toEqual(['Manual', 'Setup', 'Fees', 'Terms'])
  })

  test("returns a whole section, and little else, for an entry's cursor", async () => {
    const { consult } = await addItem(name, text)
    const { outline } = await consult({ outline: true })
    const results = [await consult({ cursor: outline[2].cursor })]
    while (results.at(-1).next) results.push(await consult({ cursor: results.at(-1).next }))
    expect(results).toHaveLength(2)
    expect(joinText(results).match(/About Fees/g)).toHaveLength(900)
    expect(joinText(results).match(/About (Setup|Terms)/g).length).toBeLessThan(110)
  })

  test("rejects the cursor of another item's entry", async () => {
    const [{ cursor }] = await readOutline(name, text)
    expect((await (await addItem(name, text)).consult({ cursor })).code).toBe('stale_cursor')
  })

  test('continues an outline that exceeds one result', async () => {
    const titles = Array.from({ length: 600 }, (_, index) => `Rule ${index}`)
    const { readAll } = await addItem(
      name,
      titles.map((title) => `# ${title}\n\n${'text '.repeat(9)}\n`).join(''),
    )
    const results = await readAll({ outline: true })
    expect(listTitles(results.flatMap(({ outline }) => outline))).toEqual(titles)
    expect(JSON.stringify(results[0]).length).toBeLessThanOrEqual(MAX_RESULT_LENGTH)
  })
})

test('omits the deepest level of an outline over the limit, and says so', async () => {
  const subsections = `## ${'Long title '.repeat(10)}\n\n`.repeat(500)
  const { consult } = await addItem(
    'a.md',
    ['A', 'B', 'C', 'D'].map((title) => `# ${title}\n\n${subsections}`).join(''),
  )
  const { outline, notice } = await consult({ outline: true })
  expect(listTitles(outline)).toEqual(['A', 'B', 'C', 'D'])
  expect(notice).toContain('omitted')
})
