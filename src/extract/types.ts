import type { Heading } from '../common/text/headings.ts'
import type { Unreadable } from '../wire/items.ts'
import type { EncodedImage } from './page-image.ts'

/** A long text is an iterable of chunks, split anywhere, so that it is never in memory whole. */
export type TextSource = string | Iterable<string> | AsyncIterable<string>

/** The location of a page's image within an uploaded file. */
export interface PageAddress {
  /** The arguments to `Format.readEntry`, outermost container first. Empty outside a container. */
  entryPath: number[]
  /** The argument to `Format.renderPage` of the innermost file. */
  pageIndex: number
}

/** An entry of a file's outline. */
export type Bookmark = Heading

export interface Page {
  /** Empty for a page without text. It is consumed before the next page is requested. */
  text: TextSource
  /** A sheet's name. */
  name?: string
  /** Set on a page of a PDF or a picture inside a container. */
  imageAddress?: PageAddress
  /** The outline's entries that start on this page: a PDF's bookmarks, or a container's files. */
  bookmarks?: Bookmark[]
  /** Set if the page needs OCR, whose result follows `text`. A container prepends its entry. */
  ocrAddress?: PageAddress
}

/** One byte for each pixel, in rows from the top. 0 is black. */
export interface GrayscaleImage {
  pixels: Uint8Array
  width: number
  height: number
}

/** Tesseract models by language code, as `.traineddata` or its gzip. */
export type OcrLanguages = Record<string, ArrayBuffer>

export interface OcrResult {
  /** Empty if the page shows no legible text. */
  text: string
  /** The mean over its characters, from 0 to 100. */
  confidence: number
}

/** Declared by the uploader. The content determines the format; this breaks ties. */
export interface FileMetadata {
  name?: string
  /** May include a charset. */
  contentType?: string
  /** The base URL of an HTML page's relative links. */
  url?: string
}

export interface DocumentMetadata {
  title?: string
  language?: string
}

export interface Content extends DocumentMetadata {
  /** Absent for an unpaged format, which has exactly one page. */
  unit?: 'page' | 'sheet' | 'slide'
  /** Iterated once. A generator can throw `ExtractionError`, and must clean up in `finally`. */
  pages: Iterable<Page> | AsyncIterable<Page>
  /** After the last page: whether a bug or a failed import left a contained file unread. */
  hasFailedEntry?(): boolean
}

export type ExtractionErrorCode =
  'encrypted' | 'no_text' | 'empty' | 'damaged' | 'unsupported' | 'too_large' | 'extraction_failed'

/** `problem` is the cause, and `instead` is what the model should ask the user for. */
export interface ExtractionErrorInfo extends Unreadable {
  code: ExtractionErrorCode
  pages?: number
}

/** A page after cleaning. `chunks` yields nothing if it is blank. */
export interface CleanPage extends Omit<Page, 'text'>, Pick<Content, 'unit'> {
  chunks: AsyncIterable<string>
}

export interface ExtractionSuccess extends DocumentMetadata, Pick<Content, 'unit'> {
  ok: true
  contentType: string
  guessedEncoding?: string
  hasFailedEntry?: true
}

export interface ExtractionFailure extends ExtractionErrorInfo {
  ok: false
  contentType: string
  /** Set if the cause is an unexpected exception, which another attempt may not throw. */
  isRetryable?: true
}

export type ExtractionOutcome = ExtractionSuccess | ExtractionFailure

/** A file within a mail, an archive or a PDF. */
export interface ContainerEntry {
  name: string
  contentType?: string
  /** The unpacked size, if it is known without unpacking. */
  byteCount?: number
  /** Set if the container's own text names it, and it gets no page. It keeps its index. */
  isSkipped?: boolean
  /** Throws `ExtractionError` if it is unreadable, or unpacks to more than `maxBytes`. */
  readBytes(maxBytes: number): Promise<Uint8Array>
}

export interface Container {
  /** Its own pages, without those of its entries. */
  content: Content
  entries: ContainerEntry[]
  /** The number of files beyond `entries`, which exceed the limit on their count. */
  unlistedCount?: number
}

/** A detected format. Reading is a separate step, so that a failure still reports its type. */
export interface Format {
  contentType: string
  /** Set if the file declares no encoding and is not UTF-8. */
  guessedEncoding?: string
  readContent(): Promise<Content>
  /** For a format with page images: renders the page at the zero-based `pageIndex` for OCR. */
  renderPage?(pageIndex: number): Promise<GrayscaleImage>
  /** For a container: returns the result of `readContent`, and the entries. */
  openContainer?(): Promise<Container>
  /** For a format with page images: renders the page for a person or a model, if it exists. */
  encodePage?(pageIndex: number): Promise<EncodedImage | undefined>
  /** For a container: returns the file at the zero-based `entryIndex`. */
  readEntry?(entryIndex: number): Promise<{ bytes: Uint8Array; metadata: FileMetadata }>
}
