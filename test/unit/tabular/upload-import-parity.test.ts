import { mkdtempDisposableSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { utils, write } from '@e965/xlsx'
import { describe, expect, test } from 'vitest'
import { openTable } from '../../../src/cli/import/open-table.ts'
import { formatCell } from '../../../src/tabular/cells.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildXlsx } from '../../support/files.ts'

// Both functions return the header and the rows, each as its cells joined with ' | '.

async function readUploadedRows(name, bytes) {
  const [text] = await extractPageTexts(bytes, { name })
  const rows = text.split('\n').filter((line) => /^\| (?!---)/.test(line))
  return rows.map((row) => row.slice(2, -2).replaceAll('<br>', '\n'))
}

async function readImportedRows(name, bytes) {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'consult-'))
  const path = join(directory.path, name)
  writeFileSync(path, bytes)
  const table = await openTable(path, (heading) => heading === 'key', {})
  const rows = await Array.fromAsync(table.readRows(), ({ cells }) => cells.map(formatCell))
  return [table.columns, ...rows].map((cells) => cells.join(' | '))
}

function buildWorkbook(bookType) {
  const sheet = utils.aoa_to_sheet([
    ['key', 'value'],
    ['a', { t: 'n', v: 46205.5625, z: 'yyyy-mm-dd hh:mm' }],
    ['b', true],
    ['c', 'merged'],
    ['d'],
  ])
  sheet['!merges'] = [utils.decode_range('B4:B5')]
  return write(utils.book_new(sheet, 'Data'), { type: 'buffer', bookType })
}

describe.each([
  ['an upload', readUploadedRows],
  ['an import', readImportedRows],
])('%s', (_title, readRows) => {
  test.each([
    ['a space before one quote', 'key,value\na, "x, y"\nb,z', ['a | x, y', 'b | z']],
    ['a stray quote', 'key,value\na,"x, y" z\nb,"1\n2"', ['a | "x, y" z', 'b | 1\n2']],
    ['an unclosed quote', 'key,value\na,"x\nb,"1\n2"', ['a | "x', 'b | 1\n2']],
    ['mixed line ends', 'key,value\na,x\rb,y\r\n', ['a | x', 'b | y']],
    ['a final Ctrl-Z', 'key,value\na,x\x1a', ['a | x']],
    ['a declared delimiter', 'sep=:\nkey:value\na:x,y', ['a | x,y']],
    ['a title and decimal commas', 'Prices, net\n\nkey;value\na;3,50', ['a | 3,50']],
  ])('reads a CSV with %s', async (_title, text, expected) => {
    expect(await readRows('a.csv', Buffer.from(text))).toEqual(['key | value', ...expected])
  })

  test.each([
    [46205, 'dd/mm/yyyy', '2026-07-02'],
    [46205, 'dd/mm/yyyy hh:mm', '2026-07-02 00:00:00'],
    [0, 'dd/mm/yyyy', '0'],
    [0.75, 'h:mm AM/PM', '6:00 PM'],
    [7, '000', '007'],
  ])('reads %d in the format %s as %s', async (value, format, expected) => {
    const header = ['key', null, 'value']
    const bytes = buildXlsx({ Data: [['Title'], [], header, ['a', null, { value, format }]] })
    expect(await readRows('a.xlsx', bytes)).toEqual(['key | value', `a | ${expected}`])
  })

  test.each(['xlsx', 'xlsb', 'xls', 'ods'])(
    'reads a date, a boolean and a merged cell from %s',
    async (bookType) => {
      expect(await readRows(`a.${bookType}`, buildWorkbook(bookType))).toEqual([
        'key | value',
        'a | 2026-07-02 13:30:00',
        'b | TRUE',
        'c | merged',
        'd | merged',
      ])
    },
  )
})

test('a number that its format hides is blank in an import and marked in an upload', async () => {
  const bytes = buildXlsx({
    Data: [
      ['key', 'value'],
      ['a', { value: 7, format: ';;;' }],
    ],
  })
  expect(await readImportedRows('a.xlsx', bytes)).toEqual(['key | value', 'a | '])
  expect(await readUploadedRows('a.xlsx', bytes)).toEqual(['key | value', 'a | 7 (hidden)'])
})
