import { mkdtempDisposable, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openText } from '../../../src/cli/import/text.ts'
import { encodeSingleByte, encodeUtf8 } from '../../support/files.ts'

async function readImportFile(content: Uint8Array, encoding?: string) {
  await using directory = await mkdtempDisposable(join(tmpdir(), 'import-text-'))
  const path = join(directory.path, 'rows.csv')
  await writeFile(path, content)
  const { streamText, fileErrors, encodingWarnings: warnings } = await openText(path, encoding)
  const chunks = await Array.fromAsync(streamText())
  return { text: chunks.join(''), chunkCount: chunks.length, warnings, errors: [...fileErrors] }
}

const CYRILLIC_ROWS = 'key,name\n1,Шкаф для документов\n2,Кресло офисное\n'
const INVALID_UTF8 = Uint8Array.of(...encodeUtf8('1,Grüße\n2,Caf'), 0xe9, 0x0a)

test('decodes an undeclared code page and names it in a warning', async () => {
  expect(await readImportFile(encodeSingleByte(CYRILLIC_ROWS, 'windows-1251'))).toMatchObject({
    text: CYRILLIC_ROWS,
    warnings: [expect.stringContaining('read as windows-1251')],
  })
})

test('decodes the pound signs of a 25-row Windows-1252 price list', async () => {
  const prices = Array.from({ length: 25 }, (_, index) => `AB-${1001 + index},£${index * 7}.50\n`)
  const rows = `sku,price\n${prices.join('')}`
  expect(await readImportFile(encodeSingleByte(rows, 'windows-1252'))).toMatchObject({
    text: rows,
    warnings: [expect.stringContaining('read as windows-1252')],
  })
})

test('does not warn about a declared encoding', async () => {
  const file = encodeSingleByte(CYRILLIC_ROWS, 'koi8-r')
  expect(await readImportFile(file, 'koi8-r')).toMatchObject({ text: CYRILLIC_ROWS, warnings: [] })
})

test('streams UTF-8 whose first multibyte character follows 1 MB of ASCII', async () => {
  const expected = `${'1,plain\n'.repeat(131_072)}${CYRILLIC_ROWS.repeat(2000)}`
  const { text, chunkCount, warnings } = await readImportFile(encodeUtf8(expected))
  expect(text === expected).toBe(true)
  expect(chunkCount).toBeGreaterThan(16)
  expect(warnings).toEqual([])
})

test.each(['utf-8', 'unknown'])(
  'reports a file that is invalid in --encoding %s, and reads it as UTF-8',
  async (encoding) => {
    expect(await readImportFile(INVALID_UTF8, encoding)).toMatchObject({
      text: '1,Grüße\n2,Caf\uFFFD\n',
      errors: [expect.stringContaining('Check --encoding')],
    })
  },
)
