import { CFB } from '@e965/xlsx'
import { beforeAll, describe, expect, test } from 'vitest'
import { extractText } from '../../../src/extract/index.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import {
  buildDocx,
  buildOpenDocument,
  buildPdf,
  buildPng,
  buildXlsx,
  buildZip,
  encodeUtf8,
  truncateFile,
} from '../../support/files.ts'
import { buildXls } from '../../support/xls-file.ts'

const MB = 1024 * 1024
const BILLION_CELLS = `<table:table><table:table-row table:number-rows-repeated="1000000">
  <table:table-cell table:number-columns-repeated="1000"
    office:value-type="float" office:value="1"/></table:table-row></table:table>`
const MAILBOX_ENTRY = 'From a\nFrom: a@example.com\nMessage-ID: 1\n\nHi\n\n'

const buildOdt = (body, manifest?) => buildOpenDocument('text', body, manifest)
const buildOds = (body) => buildOpenDocument('spreadsheet', body)

function buildCompoundFile(streamName, byteLength = 5000) {
  const container = CFB.utils.cfb_new()
  CFB.utils.cfb_add(container, streamName, new Uint8Array(byteLength).fill(7))
  return Uint8Array.from(CFB.write(container, { type: 'array' }))
}

/** Each case is a description, a file builder and a pattern for the error message. */
const CASES_BY_CODE = {
  empty: [
    ['an empty file', () => new Uint8Array(), /empty/],
    ['blank text', () => encodeUtf8(' \n\n'), /empty/],
    ['a blank workbook', () => buildXlsx({ Sheet: [] }), /empty/],
  ],
  no_text: [
    ['an image', buildPng, /picture/],
    ['a blank PDF', () => buildPdf([null, null]), /blank/],
  ],
  encrypted: [
    ['an encrypted PDF', () => buildPdf(['Secret'], { locked: true }), /password/],
    ['an encrypted Office file', () => buildCompoundFile('EncryptedPackage'), /password/],
    ['an encrypted ODT', () => buildOdt('', '<manifest:encryption-data/>'), /password/],
  ],
  damaged: [
    ['a truncated PDF', () => truncateFile(buildPdf(['One', 'Two', 'Three'])), /cut off/],
    [
      'a truncated PDF after a blank line',
      () => Uint8Array.of(10, ...truncateFile(buildPdf(['One']))),
      /cut off/,
    ],
    ['a truncated DOCX', () => truncateFile(buildDocx(['One'])), /cut off/],
    ['a truncated XLSX', () => truncateFile(buildXlsx({ Sheet: [['One']] })), /cut off/],
    ['a truncated XLS', () => truncateFile(buildXls([['One']])), /cut off/],
    [
      'a truncated RTF',
      () => truncateFile(encodeUtf8('{\\rtf1 One two three four five}')),
      /cut off/,
    ],
    ['an RTF truncated after a brace', () => encodeUtf8('{\\rtf1 One {\\b two}'), /cut off/],
    ['a DOC with an invalid stream', () => buildCompoundFile('WordDocument'), /damaged/],
  ],
  unsupported: [
    ['an unknown package', () => buildZip({ '[Content_Types].xml': '<Types/>' }), /zip/],
    ['binary data', () => Uint8Array.from({ length: 512 }, (_, i) => (i * 37) % 256), /binary/],
    ['a mailbox', () => encodeUtf8(MAILBOX_ENTRY.repeat(2)), /mailbox/],
  ],
  too_large: [
    ['an oversized XLSX', () => buildXlsx({ Sheet: ' '.repeat(26 * MB) }), /limit of 25 MB/],
    ['an oversized DOCX', () => buildDocx([' '.repeat(9 * MB)]), /limit of \d MB/],
    ['an oversized RTF', () => encodeUtf8(`{\\rtf1 ${'word '.repeat(2 * MB)}}`), /limit of 8 MB/],
    ['an oversized XLS', () => buildCompoundFile('Workbook', 11 * MB), /limit of 10 MB/],
    ['oversized text', () => new Uint8Array(32_000_001).fill(97), /32,000,000 characters/],
    ['5,000 nested elements', () => buildOdt('<text:section>'.repeat(5000)), /nesting/],
    ['250,000 elements', () => buildOdt('<text:p/>'.repeat(250_000)), /250,000/],
    ['90,000 paragraphs', () => buildOdt('<text:p/>'.repeat(90_000)), /90,000/],
    [
      '600,001 cells',
      () => buildXlsx({ Sheet: '<c><v>1</v></c>'.repeat(600_001) }),
      /600,000 cells/,
    ],
    ['a billion repeated cells', () => buildOds(BILLION_CELLS), /600,000 cells/],
    ['a billion repeated spaces', () => buildOds('<text:s text:c="1000000000"/>'), /characters/],
  ],
}

for (const [code, cases] of Object.entries(CASES_BY_CODE)) {
  describe.each(cases)('%s', (_, buildFile, messagePattern) => {
    let result

    beforeAll(async () => {
      result = await extractText(buildFile(), {})
    })

    test(`fails with the code ${code} and a remediation`, () => {
      expect(result).toMatchObject({
        ok: false,
        code,
        problem: expect.stringMatching(messagePattern),
        instead: expect.stringMatching(/^Ask the user/),
      })
    })

    test('leaves the wasm parsers usable', async () => {
      const files = [buildPdf(['Next']), buildDocx(['Next'])]
      const texts = await Promise.all(files.map((file) => extractPageTexts(file)))
      expect(texts).toEqual([['Next'], ['Next']])
    })
  })
}

test('reports the page count of a blank PDF', async () => {
  expect(await extractText(buildPdf([null, null]), {})).toMatchObject({
    contentType: 'application/pdf',
    pages: 2,
  })
})

test('rejects a zip entry that understates its uncompressed size', async () => {
  const file = buildOdt(`<text:p>Start</text:p><text:p>${'x'.repeat(MB)}</text:p>`)
  const lastHeaderOffset = file.findLastIndex(
    (byte, index) => byte === 0x50 && file[index + 1] === 0x4b && file[index + 2] === 1,
  )
  new DataView(file.buffer).setUint32(lastHeaderOffset + 24, 2000, true)
  expect(await extractText(file, {})).toMatchObject({ ok: false, code: 'damaged' })
})
