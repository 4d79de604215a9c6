import { Buffer, isUtf8 } from 'node:buffer'
import type { MagickFormat } from '@imagemagick/magick-wasm'
import { isExcelXml } from '../tabular/signatures.ts'
import { createContainerFormat } from './containers/container.ts'
import {
  createCorruptFileError,
  createNoTextError,
  createUnreadableFormat,
  createUnsupportedFormatError,
} from './errors.ts'
import { releaseIdleInstances } from './idle-instances.ts'
import { MB } from './limits.ts'
import type { Container, Content, FileMetadata, Format } from './types.ts'

/** ImageMagick's names. Naming the format keeps it from running any of its other decoders. */
const PICTURE_FORMATS = new Map<string | undefined, MagickFormat>([
  ['image/png', 'PNG'],
  ['image/apng', 'PNG'],
  ['image/jpeg', 'JPEG'],
  ['image/webp', 'WEBP'],
  ['image/tiff', 'TIFF'],
  ['image/gif', 'GIF'],
  ['image/bmp', 'BMP'],
])

/** The start of a PNG, JPEG, TIFF or WebP file. */
const PICTURE_SIGNATURE = /^(?:\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*|RIFF.{4}WEBP)/s

// Readers are imported on demand, so that a Worker that receives no upload loads no parser.

export async function detectFormat(bytes: Uint8Array, metadata: FileMetadata): Promise<Format> {
  const head = decodeLatin1(bytes.subarray(0, 1024))
  if (!isPdf(head, bytes)) releaseIdleInstances()
  if (head.startsWith('PK\x03\x04') || head.startsWith('PK\x05\x06')) {
    return (await import('./office/zip-formats.ts')).detectZipFormat(bytes)
  }
  if (head.startsWith('\xd0\xcf\x11\xe0')) {
    return (await import('./office/legacy-formats.ts')).detectLegacyOfficeFormat(bytes)
  }
  if (head.startsWith('{\\rtf')) {
    return {
      contentType: 'application/rtf',
      readContent: async () => ({
        pages: [{ text: (await import('./office/rtf/rtf.ts')).convertRtf(bytes) }],
      }),
    }
  }
  if (head.startsWith('\x78\x9f\x3e\x22')) {
    const description = "Outlook's TNEF wrapper of a mail's formatting and attachments"
    return createUnreadableFormat('application/ms-tnef', createUnsupportedFormatError(description))
  }
  if (/^BEGIN:VCALENDAR\r?\n/.test(head) && bytes.length < MB && isUtf8(bytes)) {
    // The format folds a long line at any position, even within a word.
    const readContent = async (): Promise<Content> => {
      const text = new TextDecoder().decode(bytes).replace(/\r?\n[ \t]/g, '')
      return { pages: [{ text }] }
    }
    return { contentType: 'text/calendar', readContent }
  }
  if (isExcelXml(bytes)) {
    return {
      contentType: 'application/vnd.ms-excel',
      readContent: async () => (await import('./office/workbook.ts')).convertWorkbook(bytes),
    }
  }
  if (isPdf(head, bytes)) {
    return {
      ...createContainerFormat('application/pdf', () => openPdf(bytes)),
      renderPage: async (index) => (await import('./ocr/pdf-page.ts')).renderPdfPage(bytes, index),
      encodePage: async (index) =>
        (await import('./pdf/page-image.ts')).encodePdfPage(bytes, index),
    }
  }
  // The detector of text encodings would hold memory that OCR needs.
  if (PICTURE_SIGNATURE.test(head)) return detectBinaryFormat(bytes)
  // Text is tested first because short signatures also begin words: "BMW" matches a bitmap.
  const { detectTextFormat } = await import('./text/text-formats.ts')
  return detectTextFormat(bytes, metadata) ?? detectBinaryFormat(bytes)
}

async function openPdf(bytes: Uint8Array): Promise<Container> {
  const content = await (await import('./pdf/pdf.ts')).readPdf(bytes)
  const { listPdfAttachments } = await import('./containers/pdf-attachments.ts')
  return { content, entries: await listPdfAttachments(bytes) }
}

/** Returns the format of the file at `entryPath` in `file`, or of `file` if the path is empty. */
export async function detectEntryFormat(
  file: { bytes: Uint8Array; metadata: FileMetadata },
  entryPath: number[],
): Promise<Format> {
  let format = await detectFormat(file.bytes, file.metadata)
  for (const entryIndex of entryPath) {
    const entry = await format.readEntry?.(entryIndex)
    if (!entry) throw createCorruptFileError()
    format = await detectFormat(entry.bytes, entry.metadata)
  }
  return format
}

function isPdf(head: string, bytes: Uint8Array): boolean {
  if (/^(?:\xef\xbb\xbf)?\s*%PDF-/.test(head)) return true
  // Some servers write other output before a PDF's header.
  return /%PDF-\d/.test(head) && /%%EOF[\s\0]*$/.test(decodeLatin1(bytes.subarray(-1024)))
}

async function detectBinaryFormat(bytes: Uint8Array): Promise<Format> {
  const { fileTypeFromBuffer } = await import('file-type')
  const type = await fileTypeFromBuffer(bytes)
  const pictureFormat = PICTURE_FORMATS.get(type?.mime)
  if (type && pictureFormat) {
    const importReader = () => import('./ocr/picture.ts')
    return {
      contentType: type.mime,
      readContent: async () => (await importReader()).readPicture(bytes, pictureFormat),
      renderPage: async (index) =>
        (await importReader()).renderPicture(bytes, pictureFormat, index),
      encodePage: async (index) =>
        (await importReader()).encodePicture(bytes, pictureFormat, index),
    }
  }
  const description = type ? `of type ${type.mime}` : 'binary data of an unknown format'
  const error = type?.mime.startsWith('image/')
    ? createNoTextError(
        `The file is a picture of type ${type.mime}. OCR reads PNG, JPEG, WebP and TIFF.`,
      )
    : createUnsupportedFormatError(description)
  return createUnreadableFormat(type?.mime ?? 'application/octet-stream', error)
}

const decodeLatin1 = (bytes: Uint8Array): string => Buffer.from(bytes).toString('latin1')
