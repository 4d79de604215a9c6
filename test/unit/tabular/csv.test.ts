import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseCsv, streamCsv } from '../../../src/tabular/csv.ts'
import { detectCsvLayout } from '../../../src/tabular/csv-layout.ts'

/** Joins the cells of each record with `|`. */
const parseRows = (text) => Array.from(parseCsv(text, ','), ({ cells }) => cells.join('|'))

test.each([
  ['a doubled quote', '"a ""b""",c', ['a "b"|c']],
  ['a quote inside an unquoted cell', '5" screen,a\nb,c', ['5" screen|a', 'b|c']],
  ['text after a closing quote', '"Big, red" box,1\n"x\ny",2', ['"Big, red" box|1', 'x\ny|2']],
  ['spaces around quotes', 'a, "b,c" , "d" ', ['a|b,c|d']],
  ['a comma, a space and a quote inside a cell', '"a, ""b""",c', ['a, "b"|c']],
  ['mixed line ends', 'a\r\nb\rc\n"d\r\ne"', ['a', 'b', 'c', 'd\ne']],
  ['a delimiter declaration', 'sep=,\na,b', ['a|b']],
  ['a final Ctrl-Z', 'a,b\n\x1a', ['a|b']],
])('parses %s', (_title, text, expected) => {
  expect(parseRows(text)).toEqual(expected)
})

test('limits an unclosed quote to its own line', () => {
  expect([...parseCsv('a,"b\nc,d\n"e\nf",g\nh,"i', ',')]).toEqual([
    { line: 1, cells: ['a', '"b'], hasUnclosedQuote: true },
    { line: 2, cells: ['c', 'd'] },
    { line: 3, cells: ['e\nf', 'g'] },
    { line: 5, cells: ['h', '"i'], hasUnclosedQuote: true },
  ])
})

const textArbitrary = fc.string({ unit: fc.constantFrom('a', ',', '"', ' ', '\n', '\r') })

test('parses any correctly quoted table back to its cells', () => {
  const cellArbitrary = textArbitrary.map((text) => text.replaceAll('\r', ''))
  const quoteCell = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)
  fc.assert(
    fc.property(fc.array(fc.array(cellArbitrary, { minLength: 1 })), (rows) => {
      const text = rows.map((row) => `${row.map(quoteCell)}\r\n`).join('')
      expect(Array.from(parseCsv(text, ','), ({ cells }) => cells)).toEqual(rows)
    }),
    { numRuns: 1000 },
  )
})

test('yields the same records for any chunk boundaries', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(textArbitrary), async (chunks) => {
      const records = await Array.fromAsync(streamCsv(ReadableStream.from(chunks), ','))
      expect(records).toEqual([...parseCsv(chunks.join(''), ',')])
    }),
    { numRuns: 1000 },
  )
})

test.each([
  ['decimal commas', 'item;cost\ntea;3,50\nmilk;1,20', ';'],
  ['lists in cells', 'id,tags\n1,a;b\n2,c;d', ','],
  ['rows of different widths', 'a;b;c\n1;2\n1;2;3;4', ';'],
  ['one column', 'name\nAda\nBo; Cy', ','],
  ['one column with a quoted comma', 'amount\n"1,200"\n300', ','],
  ['a declaration', 'sep=|\na,b|c\n1,2|3', '|'],
])('detects the delimiter of a file with %s', (_title, text, expected) => {
  expect(detectCsvLayout(text).delimiter).toBe(expected)
})

test('prefers the delimiter and the header row that have matching headings', () => {
  const layout = detectCsvLayout('a,b;c\nkey;x,y\n1;2,3', (heading) => heading === 'key')
  expect(layout).toMatchObject({ delimiter: ';', header: { rowIndex: 1, columns: ['key', 'x,y'] } })
})

test.each([
  ['Amount\n3,50\n12,75\n', 1],
  ['Prices\n\nNet\n1.234,50 €\n7\n12,5 %\n-0,5 kg\n', 1],
  ['3,05\n12,75\n', 1],
  ['3,50\n12,75\n', 2],
  ['x,y\n3,50\n12,75\n', 2],
  ['Points\nx,y\n3,50\n', 2],
])('reads %j as %d columns', (text, expected) => {
  const { sample } = detectCsvLayout(text)
  expect(sample.at(-1).cells).toHaveLength(expected)
})
