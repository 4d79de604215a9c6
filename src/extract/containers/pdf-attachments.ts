import { toBuffer } from '../../common/xml.ts'
import { createCorruptFileError, ExtractionError } from '../errors.ts'
import { type DocumentHandles, type PdfDocument, withPdfDocument } from '../pdf/document.ts'
import type { ContainerEntry } from '../types.ts'
import { assertEntrySize } from './limits.ts'

/** An attachment of the document, or of an annotation if `pageIndex` is set. */
interface AttachmentAddress {
  index: number
  pageIndex?: number
}

/** Returns the files of a portfolio, and those attached to the document or to one of its pages. */
export function listPdfAttachments(bytes: Uint8Array): Promise<ContainerEntry[]> {
  return withPdfDocument(bytes, async (document) => {
    const attachments = await document.withHandles((handles) =>
      listNames(handles, handles.pdfium.api.FPDFDoc_GetAttachmentCount(handles.document)),
    )
    // Loading every page again is slow. A stream's dictionary is never compressed, so a search
    // finds the type of an embedded file.
    const buffer = toBuffer(bytes)
    if (buffer.includes('/EmbeddedFile') || buffer.includes('/FileAttachment'))
      attachments.push(...(await listPageAttachments(document)))
    return attachments.map(({ name, ...address }) => ({
      name,
      readBytes: (maxBytes) => readAttachment(bytes, address, maxBytes),
    }))
  })
}

type NamedAddress = AttachmentAddress & { name: string }
type Handles = DocumentHandles & { page?: number }

async function listPageAttachments(document: PdfDocument): Promise<NamedAddress[]> {
  const attachments: NamedAddress[] = []
  for (let pageIndex = 0; pageIndex < document.pageCount; pageIndex++) {
    try {
      const found = await document.withPage(pageIndex, (handles) =>
        listNames(handles, handles.pdfium.api.FPDFPage_GetAnnotCount(handles.page)),
      )
      for (const attachment of found) attachments.push({ ...attachment, pageIndex })
    } catch (error) {
      // The page's text already states that the page is unreadable.
      if (!(error instanceof ExtractionError)) throw error
    }
  }
  return attachments
}

function listNames(handles: Handles, count: number): NamedAddress[] {
  const { pdfium } = handles
  return Array.from({ length: count }, (_, index) => index).flatMap((index) => {
    const attachment = getAttachment(handles, index)
    if (!attachment) return []
    const name = pdfium.readString((pointer, length) =>
      pdfium.api.FPDFAttachment_GetName(attachment, pointer, length),
    )
    return { index, name }
  })
}

/** Returns 0 if the annotation at `index` is not a file. The document owns the result. */
function getAttachment({ pdfium: { api }, document, page }: Handles, index: number): number {
  if (!page) return api.FPDFDoc_GetAttachment(document, index)
  const annotation = api.FPDFPage_GetAnnot(page, index)
  const attachment = api.FPDFAnnot_GetFileAttachment(annotation)
  api.FPDFPage_CloseAnnot(annotation)
  return attachment
}

/** Opens the document again, so that the PDFium instance is free while the attachment is read. */
function readAttachment(
  bytes: Uint8Array,
  { index, pageIndex }: AttachmentAddress,
  maxBytes: number,
): Promise<Uint8Array> {
  const copyFile = (handles: Handles): Uint8Array => {
    const { pdfium } = handles
    const attachment = getAttachment(handles, index)
    const fillBuffer = (pointer: number, length: number): number => {
      if (!pdfium.api.FPDFAttachment_GetFile(attachment, pointer, length, pdfium.scratch))
        throw createCorruptFileError()
      return pdfium.integers[0] ?? 0
    }
    const byteCount = fillBuffer(0, 0)
    assertEntrySize(byteCount, maxBytes)
    return pdfium.withBuffer(byteCount, (pointer) => {
      fillBuffer(pointer, byteCount)
      return new Uint8Array(pdfium.memory.buffer, pointer, byteCount).slice()
    })
  }
  return withPdfDocument(bytes, (document) =>
    pageIndex === undefined
      ? document.withHandles(copyFile)
      : document.withPage(pageIndex, copyFile),
  )
}
