import { Buffer } from 'node:buffer'
import { TextReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js/lib/zip-core-native.js'
import { zipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { extractText } from '../../../src/extract/index.ts'
import { MB } from '../../../src/extract/limits.ts'
import { createConversation, createUniqueName } from '../../support/api.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import {
  buildDocx,
  buildPdf,
  buildZip,
  encodeSingleByte,
  encodeUtf8,
  truncateFile,
} from '../../support/files.ts'
import { buildMail, buildOutlookMessage, buildScreenshot } from '../../support/mail-files.ts'
import { buildScannedPdf, SCANNED_TEXT } from '../../support/scans.ts'
import { readUploadedText } from '../../support/uploaded-text.ts'

const BODY = { type: 'text/plain', content: 'See the attachment.' }
const toAttachment = (name, content, type = 'application/octet-stream') => ({ type, name, content })
const readZip = (files) => readUploadedText('files.zip', buildZip(files))
const readMail = (parts, subtype) => readUploadedText('mail.eml', buildMail(parts, subtype))

/** Each file is a name, a text and the writer's options. */
async function writeZip(...files) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false })
  for (const [name, text, options] of files) await writer.add(name, new TextReader(text), options)
  return writer.close()
}

/** Overwrites a 32-bit field of the first entry, in its local header and in the directory. */
function patchFirstEntry(zip, localOffset, value) {
  const buffer = Buffer.from(zip)
  buffer.writeUInt32LE(value, localOffset)
  buffer.writeUInt32LE(value, buffer.indexOf('PK\x01\x02') + localOffset + 2)
  return buffer
}

describe('zip archives', () => {
  test('heads each page with its file name', async () => {
    const text = await readZip({
      'a/terms.docx': buildDocx(['Net 30']),
      'b.pdf': buildPdf(['X', 'Y']),
    })
    expect(text).toContain('--- page 2: a/terms.docx ---\nNet 30')
    expect(text).toContain('--- page 4: b.pdf, page 2 ---\nY')
  })

  test('omits directories and system files', async () => {
    const zip = buildZip({ 'a/': '', '__MACOSX/a/._b': 'x', 'a/.DS_Store': 'x', 'a/b': 'One' })
    expect(await extractPageTexts(zip)).toEqual(['A zip archive of 1 file:\na/b', 'One'])
  })

  test.each([
    ['code page 437', Uint8Array.of(0x4d, 0x81, 0x6c, 0x6c)],
    ['undeclared, decomposed UTF-8', encodeUtf8('Mu\u0308ll')],
  ])('decodes a name in %s', async (_, name) => {
    const zip = await writeZip(['x', 'One', { encodeText: () => name, useUnicodeFileNames: false }])
    expect(await readUploadedText('files.zip', zip)).toContain('page 2: Müll ---')
  })

  test('reads zip64', async () => {
    const zip = await writeZip(['a.txt', 'One', { zip64: true }])
    expect(await readUploadedText('files.zip', zip)).toContain('a.txt ---\nOne')
  })

  test.each([
    ['a.pdf', () => buildPdf(['One'], { locked: true }), 'encrypted'],
    ['a.docx', () => truncateFile(buildDocx(['One'])), 'damaged'],
    ['a.bin', () => Uint8Array.from({ length: 512 }, (_, index) => index * 37), 'binary data'],
    ['a.txt', () => '', 'empty'],
    ['large.txt', () => new Uint8Array(26 * MB), 'limit of 25 MB'],
  ])('names the unreadable %s with the cause, and continues', async (name, buildFile, cause) => {
    const text = await readZip({ [name]: buildFile(), 'b.txt': 'Two' })
    expect(text).toMatch(new RegExp(`${name} could not be read.*${cause}[\\s\\S]*b.txt ---\nTwo`))
  })

  test('reads the entries beside an encrypted one', async () => {
    const zip = await writeZip(['a.txt', 'One', { password: 'secret' }], ['b.txt', 'Two'])
    expect(await readUploadedText('files.zip', zip)).toMatch(/a.txt could not.*encrypted[\s\S]*Two/)
  })

  test('rejects an archive whose entries are all encrypted', async () => {
    const zip = await writeZip(['a.txt', 'One', { password: 'secret' }])
    const problem = expect.stringContaining('a.txt')
    expect(await extractText(zip, {})).toMatchObject({ code: 'encrypted', problem })
  })

  test.each([
    ['a wrong checksum', 14],
    ['an understated size', 22],
  ])('reports an entry with %s as damaged', async (_, offset) => {
    const zip = zipSync({ a: new Uint8Array(8 * MB).fill(97), b: encodeUtf8('Two') })
    const [, first, second] = await extractPageTexts(patchFirstEntry(zip, offset, 10))
    expect([first, second]).toEqual([expect.stringContaining('damaged'), 'Two'])
  })

  test('names the entry that exceeds the depth limit', async () => {
    let zip = buildZip({ 'deep.txt': 'One' })
    for (let depth = 0; depth < 5; depth++) zip = buildZip({ 'z.zip': zip })
    expect((await extractPageTexts(zip)).at(-1)).toMatch(/deep.txt could not.*limit of 5/)
  })

  test('names the entries that exceed the count limit', async () => {
    const files = Array.from({ length: 502 }, (_, index) => [`f${index}`, 'One'])
    const pages = await extractPageTexts(buildZip(Object.fromEntries(files)))
    expect(pages.at(-1)).toMatch(/limit is 500 contained files.\]\nf500\nf501$/)
  })

  test('counts the entries that are too many to name', async () => {
    const files = Array.from({ length: 1600 }, (_, index) => [`f${index}`, ''])
    const pages = await extractPageTexts(buildZip(Object.fromEntries(files)))
    expect(pages.at(-1)).toMatch(/f1499\nand 100 more$/)
  })

  test('stops at the limit on the total unpacked size', async () => {
    const zeros = new Uint8Array(25 * MB)
    const zip = zipSync({ a: zeros, b: zeros, c: zeros, d: zeros, e: zeros }, { level: 1 })
    expect((await extractPageTexts(zip)).at(-1)).toMatch(/100 MB of unpacked files.\]\ne$/)
  })

  test('keeps the text that precedes the text limit', async () => {
    const words = Buffer.alloc(17 * MB, 'word\n')
    const pages = await extractPageTexts(zipSync({ a: words, b: words, c: words }, { level: 1 }))
    expect(pages[1]).toHaveLength(words.length)
    expect(pages[2].slice(-99)).toMatch(/The rest of b could not be read.*characters/)
    expect(pages[3]).toMatch(/\]\nc$/)
  })

  test('gives each entry a bookmark at its depth', async () => {
    const { pages } = await extractText(buildZip({ 'a.zip': buildZip({ 'b.txt': 'One' }) }), {})
    expect(pages.flatMap(({ bookmarks = [] }) => bookmarks)).toEqual([
      { title: 'a.zip', level: 1 },
      { title: 'b.txt', level: 2 },
    ])
  })
})

describe('mail', () => {
  test('reads a zip within an attached mail', async () => {
    const inner = buildMail([BODY, toAttachment('b.zip', buildZip({ 'c.txt': 'On Friday' }))])
    const text = await readMail([BODY, { type: 'message/rfc822', content: inner }])
    expect(text).toContain('--- page 4: message.eml/b.zip/c.txt ---\nOn Friday')
  })

  test.each([
    ['the plain part is a stub', 'Use a client that displays HTML.', '<p>Pay 1,240</p>'],
    ['the HTML part is a stub', 'Please pay 1,240 by the end of May', '<p>No preview</p>'],
    ['the parts differ in a number', 'Pay 240', '<p>Pay 1,240</p>'],
  ])('reads the body if %s', async (_, plain, html) => {
    const parts = [
      { type: 'text/plain', content: plain },
      { type: 'text/html', content: html },
    ]
    expect(await readMail(parts, 'alternative')).toContain('1,240')
  })

  test('flattens layout tables, and keeps a table of data', async () => {
    const data = '<table><tr><th>Item<th>EUR<tr><td>Crane<td>90</table>'
    const content = `<table><tr><td>5</td><td>6</td></tr><tr><td>${data}</td></tr></table>`
    const text = await readMail([{ type: 'text/html', content }])
    expect(text).toMatch(/5\s+6\s+\| Item \| EUR \|\n.*\n\| Crane \| 90 \|$/)
  })

  test('reads a repeated invitation once, with its lines unfolded', async () => {
    const content = 'BEGIN:VCALENDAR\r\nLOCATION:Har\r\n bour\r\nEND:VCALENDAR\r\n'
    const invitation = { type: 'text/calendar', content }
    const text = await readMail([BODY, invitation, { ...invitation, name: 'invite.ics' }])
    expect(text.match(/LOCATION:Harbour/g)).toHaveLength(1)
  })

  test('names winmail.dat with the cause', async () => {
    const attachment = toAttachment('winmail.dat', Buffer.from('789f3e220000', 'hex'))
    expect(await readMail([BODY, attachment])).toMatch(/winmail.dat could not be read.*TNEF/)
  })

  test.each([
    ['a logo', '<img src="cid:a" width="120">'],
    ['a linked banner', '<a href="https://example.com"><img src="cid:a" width="600"></a>'],
  ])('names %s and gives it no OCR page', async (_, html) => {
    const image = { type: 'image/png', name: 'a.png', contentId: 'a', content: buildScreenshot() }
    const mail = buildMail([{ type: 'text/html', content: `Kim ${html}` }, image], 'related')
    expect(await extractPageTexts(mail)).toEqual([expect.stringContaining('(not read): a.png')])
  })

  test('reads MHTML that is saved as .doc', async () => {
    const mhtml =
      'MIME-Version: 1.0\r\nContent-Type: multipart/related; boundary=b\r\n\r\n--b\r\n' +
      'Content-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n' +
      '\r\n<h1>Men=C3=BC</h1>\r\n--b--\r\n'
    expect(await readUploadedText('page.doc', encodeUtf8(mhtml))).toBe('# Menü')
  })
})

describe('Outlook messages', () => {
  const readMessage = (properties) => readUploadedText('a.msg', buildOutlookMessage(properties))

  test('reads the headers, the body and an attachment', async () => {
    const text = await readMessage({
      '0037001F': 'Café',
      '0C1A001F': 'Kim',
      '1000001F': 'At noon',
      '__attach_version1.0_#00000000/3707001F': 'terms.docx',
      '__attach_version1.0_#00000000/37010102': buildDocx(['Net 30']),
    })
    expect(text).toMatch(/Subject: Café\nFrom: Kim[\s\S]*At noon[\s\S]*terms.docx ---\nNet 30/)
  })

  test('reads an embedded message', async () => {
    const text = await readMessage({
      '__attach_version1.0_#00000000/3001001F': 'Delivery',
      '__attach_version1.0_#00000000/__substg1.0_3701000D/1000001F': 'On Friday',
    })
    expect(text).toMatch(/Delivery.msg ---[\s\S]*On Friday/)
  })

  test.each([
    // The header has the first sector of each. Zeros link every element to the first one.
    ['directory', 48, [128 + 68, 128 + 72]],
    ['chain of mini sectors', 60, [0, 512]],
  ])('rejects a cyclic %s', async (_, headerOffset, [start, end]) => {
    const file = Buffer.from(buildOutlookMessage({ '1000001F': 'At noon' }))
    const sectorOffset = (file.readUInt32LE(headerOffset) + 1) * 512
    file.fill(0, sectorOffset + start, sectorOffset + end)
    expect(await extractText(file, {})).toMatchObject({ code: 'damaged' })
  })

  test('decodes a message that is not Unicode', async () => {
    const body = 'Поставка перенесена на пятницу, сообщите об этом складу в Москве'
    const text = await readMessage({ '1000001E': encodeSingleByte(body, 'windows-1251') })
    expect(text).toContain(body)
  })

  test('reads an HTML body that is stored within RTF', async () => {
    const rtf =
      String.raw`{\rtf1\ansi\ansicpg1252\fromhtml1` +
      String.raw`{\*\htmltag <h1>}Caf\'e9{\*\htmltag </h1>}}`
    const header = Buffer.alloc(16)
    header.writeUInt32LE(rtf.length + 12, 0)
    header.writeUInt32LE(rtf.length, 4)
    header.write('MELA', 8)
    const text = await readMessage({ 10090102: Buffer.concat([header, Buffer.from(rtf)]) })
    expect(text).toContain('# Café')
  })
})

test.each(['attachments', 'pageAttachments'])('reads the %s of a PDF', async (option) => {
  const inner = Buffer.from(buildPdf(['Net 30'])).toString('latin1')
  const pdf = buildPdf(['Cover'], { [option]: { 'terms.pdf': inner } })
  expect(await readUploadedText('a.pdf', pdf)).toMatch(/Cover[\s\S]*terms.pdf, page 1 ---\nNet 30/)
})

test('OCR reads an inline screenshot, and a scan in an attached zip', async () => {
  const mail = buildMail([
    { type: 'text/html', content: 'See <img src="cid:a">' },
    { type: 'image/png', name: 'a.png', contentId: 'a', content: buildScreenshot() },
    toAttachment('b.zip', buildZip({ 'scan.pdf': buildScannedPdf() })),
  ])
  const conversation = await createConversation(createUniqueName('ana'))
  const { id } = await conversation.upload('mail.eml', mail)
  const getOcrPages = async () => (await conversation.consult(id)).ocrPages
  await expect.poll(getOcrPages, { timeout: 80_000, interval: 200 }).toEqual([2, 4])
  expect((await conversation.consult(id)).text.split(SCANNED_TEXT)).toHaveLength(3)
}, 90_000)
