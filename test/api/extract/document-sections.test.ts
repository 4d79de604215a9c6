import { unzipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { buildDoc } from '../../support/doc-file.ts'
import { buildOpenDocument, buildZip, encodeUtf8 } from '../../support/files.ts'
import { readUploadedText } from '../../support/uploaded-text.ts'

describe('DOC', () => {
  const markDeleted = (text: string) => ({ text, properties: [0x00, 0x08, 0x01] })
  const readDoc = (...args: Parameters<typeof buildDoc>) =>
    readUploadedText('terms.doc', buildDoc(...args))

  test('omits a tracked deletion', async () => {
    expect(await readDoc(['Due in ', markDeleted('60'), '30 days.\r'])).toBe('Due in 30 days.')
  })

  test('omits a deleted paragraph and keeps the formatting of the remaining text', async () => {
    const bold = { text: 'Kept', properties: [0x35, 0x08, 0x01] }
    expect(await readDoc([markDeleted('Old clause\r'), bold, '\r'])).toBe('**Kept**')
  })

  test('keeps text that has a right-to-left colour property', async () => {
    expect(
      await readDoc([{ text: 'Black', properties: [0x60, 0x4a, 0x01, 0x00] }, ' text\r']),
    ).toBe('Black text')
  })

  test('appends text boxes, headers, footers and comments', async () => {
    const sections = {
      textBox: 'Excludes VAT',
      header: 'Draft – 2',
      footer: 'Larch Ltd',
      comment: 'Too low?',
    }
    expect(await readDoc(['Body\r'], sections)).toBe(
      'Body\n\n## Text boxes\n\nExcludes VAT\n\n## Page headers\n\nDraft – 2\n\n' +
        '## Page footers\n\nLarch Ltd\n\n## Comments\n\nToo low?',
    )
  })

  test('names the missing content if the style sheet is truncated', async () => {
    const text = await readDoc(['Body\r'], { header: 'Draft', styles: [1] })
    expect(text).toMatch(
      /^Body\n\n\(Text boxes, page headers.* could not be read.*tracked deletions/,
    )
  })
})

describe('ODT', () => {
  function readOdt(masterPage: string): Promise<string> {
    const namespaces = ['office', 'style', 'text']
      .map((name) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`)
      .join(' ')
    const styles = `<office:document-styles ${namespaces}><office:master-styles>
      <style:master-page style:name="Standard">${masterPage}</style:master-page>
      </office:master-styles></office:document-styles>`
    const parts = unzipSync(buildOpenDocument('text', '<text:p>Body</text:p>'))
    return readUploadedText('terms.odt', buildZip({ ...parts, 'styles.xml': styles }))
  }

  test('appends each distinct header and footer', async () => {
    const text = await readOdt(`<style:header><text:p>Draft</text:p></style:header>
      <style:header-left><text:p>Draft</text:p></style:header-left>
      <style:header-first><text:p>Cover</text:p></style:header-first>
      <style:footer-left/><style:footer><text:p>Larch Ltd</text:p></style:footer>`)
    expect(text).toBe('Body\n\n## Page headers\n\nDraft\n\nCover\n\n## Page footers\n\nLarch Ltd')
  })

  test('omits a header that is not displayed', async () => {
    expect(
      await readOdt('<style:header style:display="false"><text:p>Old</text:p></style:header>'),
    ).toBe('Body')
  })
})

describe('RTF', () => {
  const readRtf = (content: string) =>
    readUploadedText('terms.rtf', encodeUtf8(`{\\rtf1\\ansi${content}}`))

  test('appends each distinct header, footer and comment', async () => {
    const text = await readRtf(
      String.raw`\headery720{\headerl Draft}{\headerr {Draft}}{\footer A \} {\b B}}` +
        String.raw`Body{\*\annotation Too low?}`,
    )
    expect(text).toBe(
      'Body\n\n## Page headers\n\nDraft\n\n## Page footers\n\nA } **B**\n\n' +
        '## Comments\n\nToo low?',
    )
  })

  test.each([
    ['document', String.raw`\ansicpg1251{\header \'c4\'e0}Body`],
    ['font', String.raw`{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}}{\header\f1 \'c4\'e0}Body`],
  ])('decodes a header in the code page of the %s', async (_, content) => {
    expect(await readRtf(content)).toBe('Body\n\n## Page headers\n\nДа')
  })

  test('does not read an escaped brace as the start of a header', async () => {
    expect(await readRtf(String.raw` Type \{\\header x\}`)).not.toContain('Page headers')
  })
})
