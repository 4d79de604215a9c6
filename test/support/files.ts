import { Buffer } from 'node:buffer'
import { strToU8, zipSync } from 'fflate'

// Builders of minimal files in each format.

export * from './pdf-file.ts'

const OOXML = 'http://schemas.openxmlformats.org'
const RELATIONSHIPS = `${OOXML}/officeDocument/2006/relationships`
export const WORD_NAMESPACE = `xmlns:w="${OOXML}/wordprocessingml/2006/main"`
const SLIDE_NAMESPACES =
  `xmlns:p="${OOXML}/presentationml/2006/main" ` +
  `xmlns:a="${OOXML}/drawingml/2006/main" xmlns:r="${RELATIONSHIPS}"`
const OASIS = 'urn:oasis:names:tc:opendocument:xmlns'
const DUBLIN_CORE_NAMESPACE = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
const ODF_NAMESPACES = ['office', 'text', 'table', 'presentation', 'draw']
  .map((name) => `xmlns:${name}="${OASIS}:${name === 'draw' ? 'drawing' : name}:1.0"`)
  .join(' ')

export const encodeUtf8 = (text: string): Uint8Array => strToU8(text)
export const encodeUtf16 = (text: string): Uint8Array =>
  Uint8Array.from(Buffer.from(`\ufeff${text}`, 'utf16le'))
/** Encodes each character as one byte, as in `encodeLatin1('caf\xe9')`. */
export const encodeLatin1 = (text: string): Uint8Array =>
  Uint8Array.from(Buffer.from(text, 'latin1'))
export const truncateFile = (file: Uint8Array): Uint8Array => file.slice(0, file.length >> 1)

export function buildZip(parts: Record<string, string | Uint8Array>): Uint8Array {
  const entries = Object.entries(parts).map(([name, part]) => [
    name,
    typeof part === 'string' ? encodeUtf8(part) : part,
  ])
  return zipSync(Object.fromEntries(entries), { level: 1 })
}

/** Returns an image of one grey pixel. */
export function buildPng(): Uint8Array {
  return Uint8Array.from(
    Buffer.from(
      'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5E' +
        'rkJggg==',
      'base64',
    ),
  )
}

/** A workbook stores a date as a number with a `format` such as `yyyy-mm-dd`. */
type Cell = string | number | null | { value: number; format: string }

/** Each sheet is an array of rows, or the XML inside its `worksheet` element. */
export function buildXlsx(
  sheets: Record<string, Cell[][] | string>,
  options: { date1904?: boolean } = {},
): Uint8Array {
  const formats: string[] = []
  const renderCell = (value: Cell): string => {
    if (value === null) return '<c></c>'
    if (typeof value === 'string') return `<c t="inlineStr"><is><t>${escapeXml(value)}</t></is></c>`
    if (typeof value === 'number') return `<c><v>${value}</v></c>`
    return `<c s="${formats.push(value.format)}"><v>${value.value}</v></c>`
  }
  const renderRow = (row: Cell[], n: number): string =>
    `<row r="${n}">${renderItems(row, renderCell)}</row>`
  const renderSheet = (sheet: Cell[][] | string): string =>
    typeof sheet === 'string' ? sheet : `<sheetData>${renderItems(sheet, renderRow)}</sheetData>`
  const namespaces = `xmlns="${OOXML}/spreadsheetml/2006/main" xmlns:r="${RELATIONSHIPS}"`
  const worksheets = Object.values(sheets).map((sheet, index) => [
    `xl/worksheets/sheet${index + 1}.xml`,
    `<worksheet ${namespaces}>${renderSheet(sheet)}</worksheet>`,
  ])
  const names = Object.keys(sheets)
  const sheetElements = renderItems(
    names,
    (name, n) => `<sheet name="${escapeXml(name)}" sheetId="${n}" r:id="rId${n}"/>`,
  )
  const numberFormats = renderItems(
    formats,
    (code, n) => `<numFmt numFmtId="${163 + n}" formatCode="${escapeXml(code)}"/>`,
  )
  const styles = renderItems(formats, (_, n) => `<xf numFmtId="${163 + n}"/>`)
  return buildOfficePackage(
    { 'xl/workbook.xml': 'spreadsheetml.sheet.main', 'xl/styles.xml': 'spreadsheetml.styles' },
    {
      'xl/workbook.xml':
        `<workbook ${namespaces}><workbookPr date1904="${options.date1904 ? 1 : 0}"/>` +
        `<sheets>${sheetElements}</sheets></workbook>`,
      'xl/_rels/workbook.xml.rels': renderRelationships(
        names.map((_, i) => ['worksheet', `worksheets/sheet${i + 1}.xml`]),
      ),
      'xl/styles.xml':
        `<styleSheet ${namespaces}><numFmts>${numberFormats}</numFmts>` +
        `<cellXfs><xf numFmtId="0"/>${styles}</cellXfs></styleSheet>`,
      ...Object.fromEntries(worksheets),
    },
  )
}

export function buildDocx(
  paragraphs: string[],
  extras: { header?: string; comment?: string; title?: string } = {},
): Uint8Array {
  const renderParagraph = (text: string): string =>
    `<w:p><w:r><w:t>${escapeXml(text)}</w:t></w:r></w:p>`
  const { header, comment, title } = extras
  return buildOfficePackage(
    { 'word/document.xml': 'wordprocessingml.document.main' },
    {
      'word/document.xml':
        `<w:document ${WORD_NAMESPACE}><w:body>` +
        `${renderItems(paragraphs, renderParagraph)}</w:body></w:document>`,
      ...(header && {
        'word/header1.xml': `<w:hdr ${WORD_NAMESPACE}>${renderParagraph(header)}</w:hdr>`,
      }),
      ...(comment && {
        'word/comments.xml':
          `<w:comments ${WORD_NAMESPACE}><w:comment w:id="0" w:author="Ines">` +
          `${renderParagraph(comment)}</w:comment></w:comments>`,
      }),
      ...(title && {
        'docProps/core.xml':
          `<core ${DUBLIN_CORE_NAMESPACE}>` + `<dc:title>${escapeXml(title)}</dc:title></core>`,
      }),
    },
  )
}

export function buildPptx(slides: (string | { text: string; notes: string })[]): Uint8Array {
  const renderShapes = (text: string): string =>
    '<p:cSld><p:spTree><p:sp><p:nvSpPr><p:nvPr><p:ph type="body"/></p:nvPr></p:nvSpPr>' +
    `<p:txBody><a:p><a:r><a:t>${escapeXml(text)}</a:t></a:r></a:p></p:txBody>` +
    '</p:sp></p:spTree></p:cSld>'
  const ids = renderItems(slides, (_, n) => `<p:sldId id="${255 + n}" r:id="rId${n}"/>`)
  const parts: Record<string, string> = {
    'ppt/presentation.xml':
      `<p:presentation ${SLIDE_NAMESPACES}>` + `<p:sldIdLst>${ids}</p:sldIdLst></p:presentation>`,
    'ppt/_rels/presentation.xml.rels': renderRelationships(
      slides.map((_, i) => ['slide', `slides/slide${i + 1}.xml`]),
    ),
  }
  for (const [index, slide] of slides.entries()) {
    const name = `slide${index + 1}.xml`
    const text = typeof slide === 'string' ? slide : slide.text
    parts[`ppt/slides/${name}`] = `<p:sld ${SLIDE_NAMESPACES}>${renderShapes(text)}</p:sld>`
    if (typeof slide === 'string') continue
    parts[`ppt/slides/_rels/${name}.rels`] = renderRelationships([
      ['notesSlide', `../notesSlides/${name}`],
    ])
    parts[`ppt/notesSlides/${name}`] =
      `<p:notes ${SLIDE_NAMESPACES}>${renderShapes(slide.notes)}</p:notes>`
  }
  return buildOfficePackage({ 'ppt/presentation.xml': 'presentationml.presentation.main' }, parts)
}

/** Returns an ODT, ODS or ODP file with the XML `body`. */
export function buildOpenDocument(
  kind: 'text' | 'spreadsheet' | 'presentation',
  body: string,
  manifest = '',
): Uint8Array {
  const type = `application/vnd.oasis.opendocument.${kind}`
  return buildZip({
    mimetype: type,
    'styles.xml': `<office:document-styles ${ODF_NAMESPACES}/>`,
    'META-INF/manifest.xml':
      `<manifest:manifest xmlns:manifest="${OASIS}:manifest:1.0">` +
      `<manifest:file-entry manifest:full-path="/" manifest:media-type="${type}"/>` +
      `${manifest}</manifest:manifest>`,
    'content.xml':
      `<office:document-content ${ODF_NAMESPACES}><office:body><office:${kind}>` +
      `${body}</office:${kind}></office:body></office:document-content>`,
  })
}

export function buildEpub(title: string, chapter: string): Uint8Array {
  return buildZip({
    mimetype: 'application/epub+zip',
    'META-INF/container.xml':
      `<container xmlns="${OASIS}:container">` +
      '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    'book.opf':
      `<package xmlns="http://www.idpf.org/2007/opf"><metadata ${DUBLIN_CORE_NAMESPACE}>` +
      `<dc:title>${escapeXml(title)}</dc:title><dc:language>en</dc:language></metadata>` +
      '<manifest><item id="one" href="one.xhtml" media-type="application/xhtml+xml"/></manifest>' +
      '<spine><itemref idref="one"/></spine></package>',
    'one.xhtml':
      '<html xmlns="http://www.w3.org/1999/xhtml">' +
      `<body><p>${escapeXml(chapter)}</p></body></html>`,
  })
}

/** The first key of `types` is the main part. */
function buildOfficePackage(
  types: Record<string, string>,
  parts: Record<string, string>,
): Uint8Array {
  const overrides = renderItems(
    Object.entries(types),
    ([name, type]) =>
      `<Override PartName="/${name}" ` +
      `ContentType="application/vnd.openxmlformats-officedocument.${type}+xml"/>`,
  )
  return buildZip({
    '[Content_Types].xml':
      `<Types xmlns="${OOXML}/package/2006/content-types">` + `${overrides}</Types>`,
    '_rels/.rels': renderRelationships([['officeDocument', Object.keys(types)[0] ?? '']]),
    ...parts,
  })
}

export function renderRelationships(targets: [type: string, target: string][]): string {
  const elements = renderItems(
    targets,
    ([type, target], n) =>
      `<Relationship Id="rId${n}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  )
  return `<Relationships xmlns="${OOXML}/package/2006/relationships">${elements}</Relationships>`
}

/** Concatenates the XML of `items`. The second argument of `render` counts from 1. */
function renderItems<Item>(items: Item[], render: (item: Item, number: number) => string): string {
  return items.map((item, index) => render(item, index + 1)).join('')
}

function escapeXml(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&quot;')
}

/** Encodes `text` in the single-byte code page `encoding`. */
export function encodeSingleByte(text: string, encoding: string): Uint8Array {
  const characters = new TextDecoder(encoding).decode(
    Uint8Array.from({ length: 256 }, (_, byte) => byte),
  )
  return Uint8Array.from(text, (character) => characters.indexOf(character))
}
