import {
  createCorruptFileError,
  createEncryptedFileError,
  createTooLargeError,
  ExtractionError,
} from '../errors.ts'
import { MB } from '../limits.ts'
import type { DocumentMetadata } from '../types.ts'
import { FontCache } from './font-cache.ts'
import { MAX_PDFIUM_MEMORY_BYTES, Pdfium } from './pdfium.ts'

const PASSWORD_ERROR = 4
const SECURITY_ERROR = 5
const NO_FORM = 0

/** The handles of an open document. */
export interface DocumentHandles {
  pdfium: Pdfium
  document: number
  /** The form environment, or 0 if the document has no form. */
  form: number
}

/** The handles of a loaded page. */
export interface PageHandles extends DocumentHandles {
  page: number
  fonts: FontCache
}

interface Session extends DocumentHandles {
  formInfo: number
  fonts: FontCache
  /** Whether PDFium has cached the objects of a page. */
  hasLoadedPage: boolean
}

/** Opens `bytes` for the duration of `callback`. Throws `ExtractionError` if it is unreadable. */
export async function withPdfDocument<Result>(
  bytes: Uint8Array,
  callback: (document: PdfDocument) => Result | Promise<Result>,
): Promise<Result> {
  const document = await PdfDocument.open(bytes)
  try {
    return await callback(document)
  } finally {
    document.close()
  }
}

/** A document that outlives a trap: the next call opens it again. */
export class PdfDocument {
  readonly #bytes: Uint8Array
  #session: Session | undefined
  #pageCount = 0

  private constructor(bytes: Uint8Array) {
    this.#bytes = bytes
  }

  /** The caller must call `close`. */
  static async open(bytes: Uint8Array): Promise<PdfDocument> {
    const result = new PdfDocument(bytes)
    result.#pageCount = await result.withHandles(({ pdfium, document }) =>
      pdfium.api.FPDF_GetPageCount(document),
    )
    return result
  }

  get pageCount(): number {
    return this.#pageCount
  }

  readMetadata(): Promise<DocumentMetadata> {
    return this.withHandles(({ pdfium, document }) => ({
      title: pdfium.readString((pointer, length) =>
        pdfium.api.FPDF_GetMetaText(document, 'Title', pointer, length),
      ),
      language: pdfium.readString((pointer, length) =>
        pdfium.api.FPDFCatalog_GetLanguage(document, pointer, length),
      ),
    }))
  }

  /**
   * Runs the synchronous `callback`, whose handles are invalid afterwards. Throws `ExtractionError`
   * if PDFium traps (`damaged`) or reaches its memory limit (`too_large`).
   */
  withHandles<Result>(callback: (handles: DocumentHandles) => Result): Promise<Result> {
    return this.#runInSession(callback)
  }

  /** As `withHandles`, with the page at the zero-based `index`. Other pages remain readable. */
  async withPage<Result>(
    index: number,
    callback: (handles: PageHandles) => Result,
  ): Promise<Result> {
    const readPage = (session: Session): Result => withLoadedPage(session, index, callback)
    const hasCachedPages = this.#session?.hasLoadedPage
    try {
      return await this.#runInSession(readPage)
    } catch (error) {
      // PDFium caches the streams and fonts of earlier pages, so the page may fit without them.
      const isOutOfMemory = error instanceof ExtractionError && error.code === 'too_large'
      if (!isOutOfMemory || !hasCachedPages || this.#session) throw error
      return this.#runInSession(readPage)
    }
  }

  close(): void {
    if (this.#session) closeSession(this.#session)
    this.#session = undefined
  }

  async #runInSession<Result>(callback: (session: Session) => Result): Promise<Result> {
    const pdfium = this.#session?.pdfium ?? (await Pdfium.acquire())
    try {
      this.#session ??= openSession(pdfium, this.#bytes)
      const result = callback(this.#session)
      if (pdfium.isOutOfMemory) throw createMemoryLimitError()
      return result
    } catch (error) {
      if (error instanceof ExtractionError && !pdfium.isOutOfMemory) throw error
      const { isOutOfMemory } = pdfium
      this.#session = undefined
      pdfium.reset()
      pdfium.release()
      if (isOutOfMemory) throw createMemoryLimitError()
      throw error instanceof WebAssembly.RuntimeError ? createCorruptFileError() : error
    }
  }
}

const createMemoryLimitError = (): ExtractionError =>
  createTooLargeError(
    `The PDF's content needs more than the limit of ${MAX_PDFIUM_MEMORY_BYTES / MB} MB of ` +
      'memory, as a very detailed drawing or map does.',
  )

function openSession(pdfium: Pdfium, bytes: Uint8Array): Session {
  const { api } = pdfium
  const document = pdfium.loadDocument(bytes)
  const fonts = new FontCache(pdfium, document)
  const session = {
    pdfium,
    document,
    fonts,
    form: 0,
    formInfo: 0,
    hasLoadedPage: false,
  }
  if (!document || isTruncated(session, bytes)) {
    const isEncrypted =
      !document && [PASSWORD_ERROR, SECURITY_ERROR].includes(api.FPDF_GetLastError())
    // After a refused allocation, the caller resets the instance instead.
    if (!pdfium.isOutOfMemory) closeSession(session)
    throw isEncrypted ? createEncryptedFileError() : createCorruptFileError()
  }
  if (api.FPDF_GetFormType(document) !== NO_FORM) {
    session.formInfo = api.PDFiumExt_OpenFormFillInfo()
    session.form = api.PDFiumExt_InitFormFillEnvironment(document, session.formInfo)
  }
  return session
}

/** PDFium opens a truncated file, whose missing pages would be read as blank. */
function isTruncated({ pdfium, document }: DocumentHandles, bytes: Uint8Array): boolean {
  const hasEofMarker = new TextDecoder().decode(bytes.subarray(-2048)).includes('%%EOF')
  return !hasEofMarker && !pdfium.api.FPDF_DocumentHasValidCrossReferenceTable(document)
}

function withLoadedPage<Result>(
  session: Session,
  index: number,
  callback: (handles: PageHandles) => Result,
): Result {
  const { pdfium, document, form, fonts } = session
  const page = pdfium.api.FPDF_LoadPage(document, index)
  if (!page) throw createCorruptFileError()
  session.hasLoadedPage = true
  const closePage = (): void => {
    pdfium.api.FPDF_ClosePage(page)
    fonts.trim()
  }
  try {
    const result = callback({ pdfium, document, form, page, fonts })
    closePage()
    return result
  } catch (error) {
    // After any other error, the instance is reset without another call.
    if (error instanceof ExtractionError) closePage()
    throw error
  }
}

function closeSession({ pdfium, document, form, formInfo, fonts }: Session): void {
  const { api } = pdfium
  fonts.trim(0)
  if (form) api.PDFiumExt_ExitFormFillEnvironment(form)
  if (formInfo) api.PDFiumExt_CloseFormFillInfo(formInfo)
  if (document) api.FPDF_CloseDocument(document)
  pdfium.release()
}
