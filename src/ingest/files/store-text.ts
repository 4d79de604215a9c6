import { PassageSplitter, type PassageText } from '../../common/text/passages.ts'
import { truncateText } from '../../common/text/strings.ts'
import { createNoTextError } from '../../extract/errors.ts'
import { EXTRACTION_VERSION, extractPages } from '../../extract/index.ts'
import type { CleanPage, ExtractionFailure, FileMetadata } from '../../extract/types.ts'
import { createStatement, type Database, type Statement } from '../../storage/database.ts'
import { buildOcrPageInserts, type OcrOutcomes } from '../../storage/files/ocr-pages.ts'
import {
  addPageToRanges,
  type FileDetails,
  type FileRow,
  type FileSource,
  type ImageEntry,
  type PageRange,
} from '../../storage/files/stored-files.ts'
import { buildFileCheck, buildPassageDeletions } from './discard-files.ts'
import { runExclusiveExtraction } from './memory-limits.ts'
import { OcrMerger } from './ocr-merger.ts'
import { OutlineBuilder } from './outline-builder.ts'
import { PassageWriter } from './passage-writer.ts'
import { storeFileTables } from './store-file-tables.ts'

/** The inputs of extraction. */
export interface FileContent {
  bytes: Uint8Array
  metadata: FileMetadata
  /** What OCR has read of these bytes so far. */
  ocrOutcomes?: OcrOutcomes
}

const NO_OCR_TEXT_MESSAGE =
  'OCR found no legible text: the file is blank, a picture without text, handwriting, ' +
  'or in a language that is not installed.'
const MAX_PAGE_NAME_LENGTH = 100

/** The details of a file before its text is stored. */
export const createEmptyDetails = ({
  object,
  bytes,
  digest,
  declaredType,
}: FileSource): FileDetails => ({
  object,
  bytes,
  digest,
  declaredType,
  extractionVersion: EXTRACTION_VERSION,
  pages: 0,
  passages: 0,
  characters: 0,
  withoutText: [],
})

/**
 * Extracts, splits, stores and indexes the text of `file`, which no node references yet. Each stage
 * consumes the previous one's output as it is produced. Returns the file with its final details.
 */
export async function storeText(
  database: Database,
  bucket: R2Bucket,
  file: FileRow,
  { bytes, metadata, ocrOutcomes = new Map() }: FileContent,
): Promise<FileRow> {
  const { fileId } = file
  const writer = new PassageWriter(database, fileId)
  const ocr = new OcrMerger(ocrOutcomes)
  const outline = new OutlineBuilder()
  const withoutText: PageRange[] = []
  const imageEntries: ImageEntry[] = []
  let pageCount = 0

  async function writePage(cleanPage: CleanPage): Promise<void> {
    const { unit, name, imageAddress } = cleanPage
    const page = ++pageCount
    if (imageAddress) {
      if (imageAddress.pageIndex > 0) imageEntries.pop()
      imageEntries.push([page - imageAddress.pageIndex, page, imageAddress.entryPath])
    }
    const { chunks, isUnread } = await ocr.mergePage(cleanPage, page)
    const suffix = name ? `: ${truncateText(name, MAX_PAGE_NAME_LENGTH)}` : ''
    const location = { page, heading: unit && `${unit} ${page}${suffix}` }
    const firstSequence = writer.passageCount
    const splitter = new PassageSplitter()
    const addPassages = (passages: PassageText[]): Promise<void> => {
      outline.addPassages(passages)
      return writer.addPassages(passages, location)
    }
    outline.startPage(cleanPage)
    for await (const chunk of chunks) await addPassages(splitter.splitChunk(chunk))
    await addPassages(splitter.flushPassages())
    if (writer.passageCount === firstSequence && !isUnread) addPageToRanges(withoutText, page)
  }

  // A file of one batch does no I/O here, so it delays other uploads only by its CPU time.
  const outcome = await runExclusiveExtraction(() => extractPages(bytes, metadata, writePage))
  if (!outcome.ok) return storeFailure(database, file, outcome)
  const { contentType } = outcome
  const ocrInserts = buildOcrPageInserts(file.object, ocr.rows)
  const { pendingPages, skippedPages } = ocr.details
  if (!writer.passageCount && !pendingPages && (ocr.failure || !skippedPages)) {
    const info = ocr.failure ?? createNoTextError(NO_OCR_TEXT_MESSAGE).info
    const failure = { ok: false, contentType, ...info, pages: pageCount } as const
    return storeFailure(database, file, failure, ocrInserts)
  }
  const { tableHeaders } = writer
  const details: FileDetails = {
    ...createEmptyDetails(file),
    ...ocr.details,
    ...outline.buildDetails(contentType, metadata.name),
    contentType,
    title: outcome.title,
    language: outcome.language,
    guessedEncoding: outcome.guessedEncoding,
    hasFailedEntry: outcome.hasFailedEntry,
    pages: pageCount,
    passages: writer.passageCount,
    characters: writer.characterCount,
    withoutText,
    imageEntries: imageEntries.length ? imageEntries : undefined,
    tableHeaders: tableHeaders.length ? tableHeaders : undefined,
  }
  await writer.flushPassages([...ocrInserts, buildDetailsUpdate(fileId, details)])
  await storeFileTables(database, bucket, file, {
    bytes,
    contentType,
    declaredType: metadata.contentType,
  })
  return { ...details, fileId }
}

/** Also deletes the passages that were stored before the failure. */
export async function storeFailure(
  database: Database,
  file: FileRow,
  { contentType, code, problem, instead, pages = 0, isRetryable }: ExtractionFailure,
  ocrInserts: Statement[] = [],
): Promise<FileRow> {
  const { fileId } = file
  const unreadable = { code, problem, instead }
  const details = { ...createEmptyDetails(file), contentType, pages, unreadable, isRetryable }
  await database.write([
    buildFileCheck(fileId),
    ...buildPassageDeletions([fileId]),
    ...ocrInserts,
    buildDetailsUpdate(fileId, details),
  ])
  return { ...details, fileId }
}

const buildDetailsUpdate = (fileId: number, details: FileDetails): Statement =>
  createStatement('UPDATE files SET details = ? WHERE file = ?', JSON.stringify(details), fileId)
