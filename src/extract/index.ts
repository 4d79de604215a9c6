import { createLogger } from '../common/logger.ts'
import { cleanChunks, cleanMetadata, cleanText } from './clean.ts'
import { expandContainer } from './containers/expand.ts'
import { detectFormat } from './detect-format.ts'
import {
  classifyException,
  createEmptyFileError,
  createNoTextError,
  ExtractionError,
} from './errors.ts'
import { TextBudget } from './limits.ts'
import type {
  CleanPage,
  Content,
  ExtractionFailure,
  ExtractionOutcome,
  ExtractionSuccess,
  FileMetadata,
  Page,
  TextSource,
} from './types.ts'

/** Increase it when extractors produce better text. Stored files are then extracted again. */
export const EXTRACTION_VERSION = 2

/** An exception other than `ExtractionError` that an extractor threw. It is the `cause`. */
class ExtractorException extends Error {}

/**
 * Converts a file to pages of text, and passes each to `consumePage`, which must read all its
 * chunks. An unreadable file returns `ok: false`, possibly after some pages. It throws only the
 * errors of `consumePage`.
 */
export async function extractPages(
  bytes: Uint8Array,
  metadata: FileMetadata,
  consumePage: (page: CleanPage) => Promise<void>,
): Promise<ExtractionOutcome> {
  const outcome: ExtractionSuccess = { ok: true, contentType: 'application/octet-stream' }
  try {
    for await (const page of generatePages(bytes, metadata, outcome)) await consumePage(page)
    return outcome
  } catch (error) {
    const { contentType } = outcome
    if (error instanceof ExtractionError) return { ok: false, contentType, ...error.info }
    if (!(error instanceof ExtractorException)) throw error
    createLogger().error('An extractor threw an exception', { error: error.cause, contentType })
    return { ok: false, contentType, ...classifyException(error.cause).info, isRetryable: true }
  }
}

/** As `extractPages`, for an input whose whole text fits in memory. */
export async function extractText(
  bytes: Uint8Array,
  metadata: FileMetadata,
): Promise<(ExtractionSuccess & { pages: (Page & { text: string })[] }) | ExtractionFailure> {
  const pages: (Page & { text: string })[] = []
  const outcome = await extractPages(bytes, metadata, async ({ chunks, unit, ...page }) => {
    pages.push({ ...page, text: (await Array.fromAsync(chunks)).join('') })
  })
  return outcome.ok ? { ...outcome, pages } : outcome
}

/** Assigns the file's properties to `outcome` as they become known. */
async function* generatePages(
  bytes: Uint8Array,
  metadata: FileMetadata,
  outcome: ExtractionSuccess,
): AsyncGenerator<CleanPage> {
  const budget = new TextBudget()
  let hasContent = false
  async function* generateChunks(text: TextSource): AsyncGenerator<string> {
    try {
      for await (const chunk of cleanChunks(text)) {
        hasContent = true
        yield budget.consumeText(chunk)
      }
    } catch (error) {
      throw wrapException(error)
    }
  }
  try {
    if (bytes.length === 0) throw createEmptyFileError()
    const format = await detectFormat(bytes, metadata)
    const { contentType, guessedEncoding } = format
    Object.assign(outcome, { contentType }, guessedEncoding && { guessedEncoding })
    budget.contentType = contentType
    const content = format.openContainer
      ? expandContainer(await format.openContainer(), bytes.length)
      : await format.readContent()
    const { unit } = content
    let pageCount = 0
    for await (const { text, name, ...page } of content.pages) {
      pageCount++
      hasContent ||= page.ocrAddress !== undefined
      yield { ...page, ...(name && { name: cleanText(name) }), unit, chunks: generateChunks(text) }
    }
    if (!hasContent) throw createBlankFileError(contentType, unit, pageCount)
    Object.assign(outcome, unit && { unit }, cleanMetadata(content))
    if (content.hasFailedEntry?.()) outcome.hasFailedEntry = true
  } catch (error) {
    throw wrapException(error)
  }
}

const wrapException = (cause: unknown): Error =>
  cause instanceof ExtractionError ? cause : new ExtractorException('', { cause })

function createBlankFileError(
  contentType: string,
  unit: Content['unit'],
  pageCount: number,
): ExtractionError {
  const isPlainText = contentType.startsWith('text/') && contentType !== 'text/html'
  if (unit === 'sheet' || isPlainText) return createEmptyFileError()
  return createNoTextError(
    'The file contains no text: it is blank, or has only pictures.',
    unit && pageCount,
  )
}
