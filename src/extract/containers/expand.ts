import { imageDimensionsFromData } from 'image-dimensions'
import { createLogger } from '../../common/logger.ts'
import { detectFormat } from '../detect-format.ts'
import { classifyException, createEmptyFileError, ExtractionError } from '../errors.ts'
import { MIN_IMAGE_PIXELS } from '../ocr/pixels.ts'
import type {
  Container,
  ContainerEntry,
  Content,
  ExtractionErrorCode,
  Format,
  Page,
  TextSource,
} from '../types.ts'
import { ContainerBudget } from './limits.ts'
import { cleanEntryName, formatEntryPath, listEntryNames } from './names.ts'

/** The position of a file within the uploaded file, for which both paths are empty. */
interface Scope {
  entryPath: number[]
  names: string[]
  /** The total size of the files on the path, including the uploaded file. */
  residentBytes: number
  budget: ContainerBudget
  /** The codes of the errors in all entries so far. */
  errorCodes: Set<ExtractionErrorCode>
  /** Whether the entry is a PDF or a picture. */
  hasImages?: boolean
}

/** Returns the container's own pages, followed by those of its entries, depth first. */
export function expandContainer(container: Container, byteCount: number): Content {
  const { content, entries } = container
  if (entries.every(({ isSkipped }) => isSkipped)) return content
  const budget = new ContainerBudget()
  const errorCodes = new Set<ExtractionErrorCode>()
  const scope = { entryPath: [], names: [], residentBytes: byteCount, budget, errorCodes }
  return {
    ...content,
    unit: 'page',
    pages: generateFilePages(container, scope),
    hasFailedEntry: () => errorCodes.has('extraction_failed'),
  }
}

async function* generateFilePages(
  { content, entries, unlistedCount }: Container,
  scope: Scope,
  guessedEncoding?: string,
): AsyncGenerator<Page> {
  yield* generateOwnPages(content, scope, guessedEncoding)
  for (const [index, entry] of entries.entries()) {
    if (entry.isSkipped) continue
    const limitError = scope.budget.findExhaustedLimit()
    if (limitError) {
      const names = listEntryNames(entries.slice(index), unlistedCount).join('\n')
      const title = 'Files that were not read'
      yield {
        name: formatEntryPath([...scope.names, title]),
        text: `[These files could not be read. ${limitError.message}]\n${names}`,
        bookmarks: [{ title, level: scope.names.length + 1 }],
      }
      return
    }
    const entryPath = [...scope.entryPath, index]
    const names = [...scope.names, cleanEntryName(entry.name)]
    yield* generateEntryPages(entry, { ...scope, entryPath, names })
  }
}

/** Yields at least one page. An error becomes a page that states its cause. */
async function* generateEntryPages(entry: ContainerEntry, scope: Scope): AsyncGenerator<Page> {
  const { names, budget } = scope
  let pendingBookmarks = [{ title: cleanEntryName(entry.name), level: names.length }]
  try {
    const bytes = await budget.unpackEntry(entry, names.length, scope.residentBytes)
    if (bytes.length === 0) throw createEmptyFileError()
    const format = await detectFormat(bytes, { name: entry.name, contentType: entry.contentType })
    const file = await openFile(format, bytes)
    const fileScope = {
      ...scope,
      residentBytes: scope.residentBytes + bytes.length,
      hasImages: format.encodePage !== undefined,
    }
    for await (const page of generateFilePages(file, fileScope, format.guessedEncoding)) {
      yield { ...page, bookmarks: [...pendingBookmarks, ...(page.bookmarks ?? [])] }
      pendingBookmarks = []
    }
    if (pendingBookmarks.length) throw createEmptyFileError()
  } catch (error) {
    const text = describeFailure(scope, error, pendingBookmarks.length === 0)
    yield { name: formatEntryPath(names), text, bookmarks: pendingBookmarks }
  }
}

async function openFile(format: Format, bytes: Uint8Array): Promise<Container> {
  if (format.openContainer) return format.openContainer()
  // The picture reader instantiates its decoder for each file, which is too slow for hundreds.
  const size = format.renderPage && imageDimensionsFromData(bytes)
  if (!size || size.width * size.height < MIN_IMAGE_PIXELS)
    return { content: await format.readContent(), entries: [] }
  const page = { text: '', ocrAddress: { entryPath: [], pageIndex: 0 } }
  return { content: { pages: [page] }, entries: [] }
}

async function* generateOwnPages(
  { unit, pages }: Content,
  scope: Scope,
  guessedEncoding?: string,
): AsyncGenerator<Page> {
  const { entryPath, names } = scope
  let pageNumber = 0
  for await (const page of pages) {
    const { name, ocrAddress, bookmarks } = page
    pageNumber++
    const location = unit ? `, ${unit} ${pageNumber}${name ? `: ${name}` : ''}` : ''
    const needsBlankNote = names.length > 0 && pageNumber === 1 && !ocrAddress
    yield {
      ...page,
      text: generateText(page.text, scope, { needsBlankNote, guessedEncoding }),
      ...(names.length > 0 && { name: formatEntryPath(names) + location }),
      ...(ocrAddress && { ocrAddress: { ...ocrAddress, entryPath } }),
      ...(scope.hasImages && { imageAddress: { entryPath, pageIndex: pageNumber - 1 } }),
      bookmarks: bookmarks?.map((row) => ({ ...row, level: row.level + names.length })),
    }
    // The page's text ends with the note on the limit.
    if (scope.budget.isTextExhausted && names.length > 0) return
  }
}

/** `needsBlankNote` gives a blank page text, without which its heading would not be stored. */
async function* generateText(
  text: TextSource,
  scope: Scope,
  { needsBlankNote, guessedEncoding }: { needsBlankNote: boolean; guessedEncoding?: string },
): AsyncGenerator<string> {
  let hasText = false
  try {
    for await (const chunk of typeof text === 'string' ? [text] : text) {
      scope.budget.consumeLength(chunk.length, scope.names.length)
      hasText ||= /\S/.test(chunk)
      yield chunk
    }
    if (!hasText && needsBlankNote) yield '[This page contains no text.]'
    if (guessedEncoding) yield `\n\n[The encoding of this file was guessed: ${guessedEncoding}.]`
  } catch (error) {
    yield `${hasText ? '\n\n' : ''}${describeFailure(scope, error, true)}`
  }
}

function describeFailure({ names, errorCodes }: Scope, error: unknown, isPartial: boolean): string {
  const isExpected = error instanceof ExtractionError
  if (!isExpected) createLogger().error('An extractor threw an exception on an entry', { error })
  const { message, code } = isExpected ? error : classifyException(error)
  errorCodes.add(code)
  const subject = `${isPartial ? 'The rest of ' : ''}${names.at(-1) ?? 'this file'}`
  return `[${subject} could not be read. ${message}]`
}
