import { strFromU8, type UnzipFileInfo, unzipSync, zipSync } from 'fflate'
import { formatCount } from '../../common/text/strings.ts'
import { decodePart, type Parts } from '../../common/zip-package.ts'
import { createCorruptFileError, createEncryptedFileError, createTooLargeError } from '../errors.ts'
import {
  assertSizeLimit,
  MAX_CONVERTED_PART_ELEMENTS,
  MAX_DOCUMENT_PART_BYTES,
  MAX_DOCUMENT_PART_ELEMENTS,
  MAX_UNPACKED_BYTES,
  MB,
} from '../limits.ts'

const LESS_THAN = 0x3c
const SLASH = 0x2f

/** Media, fonts, embedded objects and caches. They are often most of a file, and have no text. */
const NON_TEXT_PARTS = [
  /\.(?:png|jpe?g|gif|bmp|tiff?|webp|svg|[ew]mf|wdp|mp[34]|m4[av]|mov|wav|wmv|avi)$/i,
  /\.(?:[ot]tf|odttf|woff2?|fntdata)$/i,
  /\/(?:media|embeddings|pivotCache|model)\/|\/calcChain\./i,
]

export function listParts(zip: Uint8Array): UnzipFileInfo[] {
  const entries: UnzipFileInfo[] = []
  unzipSync(zip, {
    filter(entry) {
      entries.push(entry)
      return false
    },
  })
  return entries
}

/** Returns the text of the part `name`, or '' if it is absent or too large to be metadata. */
export function readMetadataPart(zip: Uint8Array, name: string): string {
  const parts = unzipSync(zip, {
    filter: (entry) => entry.name === name && getUnpackedSize(entry) < MB,
  })
  return decodePart(parts, name)
}

/**
 * Returns the parts that may contain text. Each is inflated into a buffer of its declared size, so
 * an understated size cannot bypass the limits.
 */
export function extractParts(zip: Uint8Array, maxPartBytes: number = MAX_UNPACKED_BYTES): Parts {
  const sizes = listParts(zip).filter(isTextPart).map(getUnpackedSize)
  const totalSize = sizes.reduce((sum, size) => sum + size, 0)
  assertSizeLimit('The file unpacks to', totalSize, MAX_UNPACKED_BYTES)
  for (const size of sizes) assertSizeLimit('One part of the file unpacks to', size, maxPartBytes)
  const parts = unzipSync(zip, { filter: isTextPart })
  if (decodePart(parts, 'META-INF/manifest.xml').includes('encryption-data')) {
    throw createEncryptedFileError()
  }
  for (const [name, part] of Object.entries(parts)) {
    if (/\.x(?:ht)?ml$/.test(name) && isTruncated(part)) throw createCorruptFileError()
  }
  return parts
}

/** `extractParts` with the lower limits of the document converter. */
export function extractDocumentParts(zip: Uint8Array): Parts {
  const parts = extractParts(zip, MAX_DOCUMENT_PART_BYTES)
  assertElementLimit(parts, MAX_DOCUMENT_PART_ELEMENTS)
  return parts
}

/** The converter receives a new, uncompressed zip, so it never inflates unmeasured data. */
export function buildDocumentZip(parts: Parts): Uint8Array {
  assertElementLimit(parts, MAX_CONVERTED_PART_ELEMENTS)
  return zipSync(parts, { level: 0 })
}

function assertElementLimit(parts: Parts, maxCount: number): void {
  if (Object.values(parts).every((part) => countElements(part) <= maxCount)) return
  throw createTooLargeError(
    `The document has more than the limit of ${formatCount(maxCount)} ` +
      'paragraphs, cells and other elements.',
  )
}

function countElements(xml: Uint8Array): number {
  let count = 0
  for (let index = 0; index < xml.length; index++) {
    if (xml[index] === LESS_THAN && xml[index + 1] !== SLASH) count++
  }
  return count
}

/** A part that exceeds its declared size is truncated, which the parsers do not report. */
function isTruncated(xml: Uint8Array): boolean {
  return xml.length > 0 && !/>[\s\0]*$/.test(strFromU8(xml.subarray(-1024), true))
}

function isTextPart({ name }: UnzipFileInfo): boolean {
  return !NON_TEXT_PARTS.some((pattern) => pattern.test(name))
}

function getUnpackedSize({ size, originalSize }: UnzipFileInfo): number {
  return Math.max(size, originalSize)
}
