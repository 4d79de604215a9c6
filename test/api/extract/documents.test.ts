import { describe, expect, test } from 'vitest'
import { extractText } from '../../../src/extract/index.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import {
  buildDocx,
  buildEpub,
  buildOpenDocument,
  buildPdf,
  buildPptx,
  encodeUtf8,
} from '../../support/files.ts'

// These formats run in workerd because their parsers import wasm modules.

describe('PDF', () => {
  test('is detected by content, and has one text per page, empty for an image', async () => {
    const file = buildPdf(['First\ncafé', null, 'Third'], { title: 'Report' })
    expect(await extractText(file, { name: 'a.txt', contentType: 'text/plain' })).toEqual({
      ok: true,
      contentType: 'application/pdf',
      unit: 'page',
      title: 'Report',
      pages: [{ text: 'First\ncafé' }, { text: '' }, { text: 'Third' }],
    })
  })

  test('appends form values and comments to their page', async () => {
    const file = buildPdf(['Claim', 'Terms'], {
      fields: { Surname: 'Okafor' },
      comment: 'Check this',
    })
    expect(await extractPageTexts(file)).toEqual([
      'Claim\n\nSurname: Okafor\nComment: Check this',
      'Terms',
    ])
  })

  test('removes a line-break hyphen from a word but not from an identifier', async () => {
    const file = buildPdf(['the settle-\nment of INV-\n2024'])
    expect(await extractPageTexts(file)).toEqual(['the settlement of INV-2024'])
  })
})

describe('documents', () => {
  test('reads a DOCX with its header, comments and title', async () => {
    const file = buildDocx(['Body'], { header: 'Confidential', comment: 'Too low?', title: 'R&D' })
    expect(await extractText(file, { name: 'wrong.pdf' })).toEqual({
      ok: true,
      contentType: 'application/vnd.openxmlformats-officedocument.wordprocessingml.document',
      title: 'R&D',
      pages: [
        { text: 'Body\n\n## Page headers\n\nConfidential\n\n## Comments\n\nInes:\n\nToo low?' },
      ],
    })
  })

  test.each([
    ['ODT', buildOpenDocument('text', '<text:p>Dear café</text:p>')],
    ['RTF', encodeUtf8("{\\rtf1\\ansi Dear caf\\'e9\\par}")],
    ['EPUB', buildEpub('Letters', 'Dear café')],
  ])('reads %s', async (_, file) => {
    expect(await extractPageTexts(file)).toEqual([expect.stringContaining('Dear café')])
  })

  test('omits a tracked deletion in an RTF', async () => {
    const file = encodeUtf8('{\\rtf1 Pay {\\deleted 30}60}')
    expect(await extractPageTexts(file)).toEqual(['Pay 60'])
  })

  test('skips the images of an RTF, even if they exceed its size limit', async () => {
    const images = `{\\pict\\pngblip\n${'0f'.repeat(5 * 2 ** 20)}}{\\pict\\bin2 {{}`
    const file = encodeUtf8(`{\\rtf1 Pay 60 \\{${images}}`)
    expect(await extractPageTexts(file)).toEqual(['Pay 60 {(picture not read)(picture not read)'])
  })

  test('delimits an ODT comment from its sentence', async () => {
    const comment =
      '<office:annotation xmlns:dc="http://purl.org/dc/elements/1.1/">' +
      '<dc:creator>Ines</dc:creator><dc:date>2026-07-02</dc:date><text:p>Low?</text:p>' +
      '</office:annotation>'
    const file = buildOpenDocument('text', `<text:p>Pay 30${comment}</text:p>`)
    expect(await extractPageTexts(file)).toEqual(['Pay 30 (comment: Ines: Low?)'])
  })
})

describe('presentations', () => {
  test('reads a PPTX by slide, including notes and blank slides', async () => {
    const file = buildPptx(['Welcome', '', { text: 'Plan', notes: 'Speak slowly' }])
    expect(await extractPageTexts(file)).toEqual(['Welcome', '', 'Plan\n\n> Speak slowly'])
  })

  test('reads an ODP by slide', async () => {
    const buildSlide = (text) =>
      `<draw:page><draw:frame><draw:text-box><text:p>${text}</text:p>` +
      '</draw:text-box></draw:frame></draw:page>'
    const file = buildOpenDocument(
      'presentation',
      `${buildSlide('One')}<draw:page draw:name="blank"/>${buildSlide('Three')}`,
    )
    expect(await extractPageTexts(file)).toEqual(['One', '', 'Three'])
  })
})
