import { decodePart, type Parts } from '../../common/zip-package.ts'
import { convertHtmlToText } from '../html/html.ts'
import type { Content, DocumentMetadata } from '../types.ts'
import { convertDocx } from './docx/docx.ts'
import { convertEpub } from './epub.ts'
import { convertOdp, convertOdt } from './odf/odf.ts'
import { convertPptx } from './pptx.ts'
import { extractDocumentParts } from './zip.ts'

const METADATA_PART = /^docProps\/core\.xml$|^meta\.xml$|\.opf$/
/** A format without pages is converted to a string. */
const CONVERTERS = {
  docx: convertDocx,
  odt: convertOdt,
  epub: convertEpub,
  pptx: convertPptx,
  odp: convertOdp,
}

export type ZippedFormat = keyof typeof CONVERTERS

export async function readZippedDocument(zip: Uint8Array, format: ZippedFormat): Promise<Content> {
  const parts = extractDocumentParts(zip)
  const result = await CONVERTERS[format](parts)
  const content = typeof result === 'string' ? { pages: [{ text: result }] } : result
  return { ...content, ...(await readDocumentMetadata(parts)) }
}

/** Office, OpenDocument and EPUB all declare a title and a language as Dublin Core elements. */
async function readDocumentMetadata(parts: Parts): Promise<DocumentMetadata> {
  const xml = decodePart(parts, Object.keys(parts).find((name) => METADATA_PART.test(name)) ?? '')
  const title = /<dc:title\b[^<>]*>([^<]+)<\//.exec(xml)?.[1]
  return {
    title: title && (await convertHtmlToText(`<title>${title}</title>`)).title,
    language: /<dc:language\b[^<>]*>([^<]+)<\//.exec(xml)?.[1],
  }
}
