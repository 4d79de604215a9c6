import { strToU8 } from 'fflate'
import { decodeText } from '../../../common/text/encoding.ts'
import { formatPlaceholder } from '../../../common/text/placeholders.ts'
import { decodePart, type Parts, readRelationships } from '../../../common/zip-package.ts'
import { convertHtmlToText } from '../../html/html.ts'
import { assertSizeLimit, MAX_UNPACKED_BYTES, TextBudget } from '../../limits.ts'
import { SEPARATOR } from '../../rich-text/runs.ts'
import { toMarkdown } from '../anydoc.ts'
import { convertRtf } from '../rtf/rtf.ts'
import { appendSections } from '../sections.ts'
import { buildDocumentZip, extractDocumentParts } from '../zip.ts'
import { Numbering } from './numbering.ts'
import { type PartContext, prepareWordPart } from './prepare.ts'
import { parseStyles } from './styles.ts'

const BODY_PART = /^word\/(?:document\d*|footnotes|endnotes)\.xml$/i
const CHUNK_REFERENCE = new RegExp(`${SEPARATOR}(\\d+)${SEPARATOR}`, 'g')
const MAX_CHUNK_COUNT = 1000
const UNREAD_CHUNK = formatPlaceholder('embedded object')

/** `isChunk` is true for a document inside another one. Its own chunks are not read. */
export async function convertDocx(parts: Parts, isChunk = false): Promise<string> {
  const styles = parseStyles(decodePart(parts, 'word/styles.xml'))
  const numbering = new Numbering(decodePart(parts, 'word/numbering.xml'), styles)
  const omittedNotes = new Set<string>()
  const chunkNames: string[] = []
  const preparePart = (name: string): string => {
    const relationships = readRelationships(parts, name)
    const registerChunk: PartContext['registerChunk'] = (id) => {
      if (isChunk || !BODY_PART.test(name) || chunkNames.length >= MAX_CHUNK_COUNT)
        return UNREAD_CHUNK
      return SEPARATOR + (chunkNames.push(relationships.get(id)?.target ?? '') - 1) + SEPARATOR
    }
    return prepareWordPart(decodePart(parts, name), {
      styles,
      numbering,
      omittedNotes,
      registerChunk,
    })
  }
  const findNames = (pattern: RegExp): string[] =>
    Object.keys(parts).filter((name) => pattern.test(name))
  for (const name of findNames(BODY_PART).sort()) parts[name] = strToU8(preparePart(name))
  const body = toMarkdown(buildDocumentZip(parts), 'docx')
  const sections = {
    'Page headers': findNames(/^word\/header\d*\.xml$/),
    'Page footers': findNames(/^word\/footer\d*\.xml$/),
    Comments: findNames(/^word\/comments\.xml$/),
  }
  return appendSections(
    insertChunks(body, await convertChunks(parts, chunkNames)),
    sections,
    (name) =>
      convertAuxiliaryPart(
        preparePart(name),
        decodePart(parts, name.replace(/\/(.*)/, '/_rels/$1.rels')),
      ),
  )
}

/** The converter reads only a body, so a header, a footer or the comments are wrapped in one. */
function convertAuxiliaryPart(xml: string, relationships: string): string {
  if (!/<w:t[ >]/.test(xml)) return ''
  const body = xml
    .replace(/<w:(?:hdr|ftr|comments)\b([^<>]*)>/, '<w:document$1><w:body>')
    .replace(/<\/w:(?:hdr|ftr|comments)>/, '</w:body></w:document>')
    .replace(
      /<w:comment\s(?=[^<>]*>)[^<>]*?w:author="([^"<>]+)"[^<>]*>/g,
      '<w:p><w:r><w:t>$1:</w:t></w:r></w:p>',
    )
    .replace(/<\/?w:comment\b[^<>]*>/g, '')
  const parts = {
    'word/document.xml': strToU8(body),
    ...(relationships && { 'word/_rels/document.xml.rels': strToU8(relationships) }),
  }
  return toMarkdown(buildDocumentZip(parts), 'docx')
}

function insertChunks(body: string, chunks: string[]): string {
  if (chunks.length === 0) return body
  return body.replace(/^.+/gm, (line) =>
    line.replace(CHUNK_REFERENCE, (_, index: string) => {
      const text = chunks[Number(index)] ?? ''
      return line.startsWith('|') ? text.replaceAll('|', '\\|').replace(/\n+/g, '<br>') : text
    }),
  )
}

/** A chunk (`altChunk`) is a file in another format, which Word merges into the body. */
async function convertChunks(parts: Parts, names: string[]): Promise<string[]> {
  const budget = new TextBudget()
  let unpackedSize = 0
  const countBytes = (bytes: Uint8Array): void => {
    unpackedSize += bytes.length
    assertSizeLimit('The embedded documents unpack to', unpackedSize, MAX_UNPACKED_BYTES)
  }
  const texts: string[] = []
  for (const name of names) {
    const bytes = parts[name]
    const isReadable = bytes && unpackedSize <= MAX_UNPACKED_BYTES
    const text = isReadable && (await convertChunk(name, bytes, countBytes).catch(() => undefined))
    texts.push(budget.consumeText(typeof text === 'string' ? text : UNREAD_CHUNK))
  }
  return texts
}

async function convertChunk(
  name: string,
  bytes: Uint8Array,
  countBytes: (bytes: Uint8Array) => void,
): Promise<string> {
  countBytes(bytes)
  const head = String.fromCharCode(...bytes.subarray(0, 1024))
  if (head.startsWith('{\\rtf')) return convertRtf(bytes)
  if (head.startsWith('PK\x03\x04')) {
    const parts = extractDocumentParts(bytes)
    Object.values(parts).forEach(countBytes)
    return convertDocx(parts, true)
  }
  if (/^mime-version:/im.test(head)) {
    const { default: PostalMime } = await import('postal-mime')
    const { html, text = UNREAD_CHUNK } = await PostalMime.parse(bytes)
    return html ? (await convertHtmlToText(html)).text : text
  }
  const { text } = decodeText(bytes, undefined, true)
  const isHtml = /\.x?html?$/i.test(name) || /^\s*</.test(text)
  return isHtml ? (await convertHtmlToText(text)).text : text
}
