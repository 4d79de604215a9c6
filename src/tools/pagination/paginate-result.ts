import { computeDigest } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { resolveTableHeader } from '../../common/text/passages.ts'
import type { FileDetails } from '../../storage/files/stored-files.ts'
import type { ToolResult } from '../../wire/tools.ts'
import { createStaleCursorError } from '../arguments.ts'
import { createToolError, type Success, toFieldKey } from '../result.ts'
import { summarizeTables } from '../tables.ts'
import type { ToolContext } from '../tool.ts'
import {
  type Fragment,
  getJsonLength,
  getLastPage,
  mergeFragments,
  type SplitResult,
  splitResult,
} from './fragments.ts'
import { hasOutline, selectOutline } from './outline.ts'
import { computeSectionDigest, encodePageCursor, type PageCursor } from './page-cursor.ts'
import { assertPagesReady, describePages, includesPage } from './page-lists.ts'
import { renderFragments, takeWithinLimit } from './render.ts'
import { type PrefetchedFile, selectByRelevance, selectSequential } from './select-fragments.ts'

interface PaginationOptions {
  cursor: PageCursor
  /** Returned as `id`, before the author's data, which cannot overwrite it. */
  nodeId?: string
  file?: PrefetchedFile
  /** Whether one of the reader's included lists of links has another page. */
  hasMoreLinks?: boolean
  /** How to request the next page. Absent if another call would repeat a write. */
  continuationHint?: string
  /** Whether an image accompanies the result, which then needs no text. */
  hasImage?: boolean
}

// Reserved for the cursor without its `find`, the counts, and the notices added after selection.
const RESERVED_LENGTH = 780
const NO_CONTINUATION_NOTICE =
  'The rest cannot be fetched, because another call would repeat the change.'

/**
 * Returns the part of an author's result that `cursor` requests, within `LIMITS.resultLength`, with
 * a `notice` of what is omitted and a `next` cursor for it. `pages` lists the pages of its text.
 */
export async function paginateResult(
  context: ToolContext,
  { data, options: { instructions, reference } }: Success,
  { cursor, nodeId, file, hasMoreLinks, continuationHint, hasImage }: PaginationOptions,
): Promise<{ result: ToolResult; pages: number[] }> {
  const head = nodeId ? { id: nodeId } : {}
  const split = splitResult({ ...head, ...renameConflictingKeys(data, head) })
  if (cursor.linkPageIndex) removeTopLevelText(split)
  const details = split.fileText && file?.details
  const computeContentDigest = (): string => hashContent(split.fragments, details)
  if (details && !hasImage) assertPagesReady(details)
  if (cursor.contentDigest && cursor.contentDigest !== computeContentDigest())
    throw createStaleCursorError()
  const getSectionDigest = (): string =>
    computeSectionDigest(cursor.resourceId, computeContentDigest())
  if (cursor.sectionDigest && cursor.sectionDigest !== getSectionDigest())
    throw createStaleCursorError()
  if (cursor.outline) {
    const { lists, notices: pageNotices = [] } = details ? describePages(details) : {}
    const usedLength = getJsonLength([split.envelope, lists, pageNotices])
    const { outline, notices, nextOffset } = selectOutline(split, details, {
      offset: cursor.offset,
      sectionDigest: getSectionDigest(),
      usedLength,
    })
    const next = nextOffset && {
      ...cursor,
      offset: nextOffset,
      contentDigest: computeContentDigest(),
    }
    const runtimeValues = omitUndefined({
      outline,
      ...lists,
      notice: [...notices, ...(next ? [continuationHint] : []), ...pageNotices].join(' '),
      next: next && encodePageCursor(next),
    })
    return { result: mergeResult(omitUndefined(split.envelope), runtimeValues), pages: [] }
  }
  if (cursor.page) assertPageExists(cursor.page, split.fragments, details?.pages)

  const notices = listInitialNotices(context, cursor, details?.guessedEncoding)
  const pageDescription = details && describePages(details)
  notices.push(...(pageDescription?.notices ?? []))
  const summary =
    details && !cursor.contentDigest && !cursor.sectionDigest ? summarizeTables(details) : undefined
  notices.push(...(summary?.notices ?? []))
  const metadata = { tables: summary?.tables, ...pageDescription?.lists, instructions, reference }
  // The cursor contains `find`, which base64 enlarges by a third.
  const findLength = (4 / 3) * Buffer.byteLength(JSON.stringify(cursor.find ?? ''))
  const usedLength = getJsonLength([split.envelope, metadata, notices]) + findLength
  const selection = cursor.find
    ? await selectByRelevance(context.graph, split, cursor, file)
    : selectSequential(split, cursor, file)
  const remainingLength = LIMITS.resultLength - RESERVED_LENGTH - usedLength
  const fragments = takeWithinLimit(
    selection.fragments.map(({ passage, ...fragment }) => ({
      ...fragment,
      passage: passage && resolveTableHeader(passage, details?.tableHeaders),
    })),
    remainingLength,
  )

  const isFiltered = Boolean(cursor.page || cursor.find || cursor.lastIndex !== undefined)
  const nextPosition = selection.getNextPosition(fragments.length)
  let next: Partial<PageCursor> | undefined
  if (nextPosition) {
    next = { ...cursor, ...nextPosition, contentDigest: computeContentDigest() }
    notices.push(cursor.find ? 'More passages match.' : 'This result is incomplete.')
  } else if (hasMoreLinks && !isFiltered) {
    next = { resourceId: cursor.resourceId, linkPageIndex: cursor.linkPageIndex + 1 }
  }
  if (next) notices.push(continuationHint ?? NO_CONTINUATION_NOTICE)
  const isFirstResult = !isFiltered && !cursor.contentDigest
  if (nextPosition && isFirstResult && nodeId && hasOutline(split, details))
    notices.push("To go to a section, pass 'outline': true.")
  if (isFiltered && !fragments.length) {
    const noMatchNotice = "No passage matches. Try other words, or omit 'find'."
    const isPending = includesPage(details?.pendingPages, cursor.page ?? 0)
    const isRange = (cursor.endPage ?? cursor.page) !== cursor.page
    const emptyPageNotice = isPending
      ? 'This page awaits OCR.'
      : isRange
        ? 'These pages have no text.'
        : 'This page has no text.'
    notices.push(cursor.find ? noMatchNotice : emptyPageNotice)
  } else if (details?.withoutText.length) {
    notices.push("The 'pagesWithoutText' are blank, or are images without legible text.")
  }

  if (details?.unreadable) notices.push(details.unreadable.problem)
  const isPartial = nextPosition || cursor.contentDigest || isFiltered
  const runtimeValues = omitUndefined({
    ...metadata,
    matches: selection.matchCount,
    totalCharacters: isPartial ? countCharacters(split.fragments, details?.characters) : undefined,
    notice: notices.join(' ') || undefined,
    next: next && continuationHint && encodePageCursor(next),
  })
  const authorValues = mergeFragments(split.envelope, renderFragments(context, fragments))
  const pages = new Set(fragments.flatMap(({ passage }) => passage?.page ?? []))
  return {
    result: mergeResult(authorValues, runtimeValues),
    pages: [...pages].sort((a, b) => a - b),
  }
}

/** Returns the notices that do not depend on which fragments are selected. */
function listInitialNotices(
  { graph }: ToolContext,
  cursor: PageCursor,
  guessedEncoding?: string,
): string[] {
  const notices = [...graph.hydrator.truncatedLists].map(
    ([name, count]) => `There are more '${name}' than the ${count} shown.`,
  )
  if (notices.length)
    notices.push('This result is incomplete, as is any total computed from those.')
  notices.push(...graph.hydrator.notices)
  if (cursor.linkPageIndex) notices.push('This continues the lists of the previous result.')
  if (guessedEncoding) {
    notices.push(
      `The file declares no encoding, and was read as ${guessedEncoding}.`,
      'If a letter or currency sign looks wrong, ask for it as UTF-8.',
    )
  }
  return notices
}

const mergeResult = (authorValues: object, runtimeValues: object): ToolResult => ({
  ok: true,
  ...renameConflictingKeys(authorValues, runtimeValues),
  ...runtimeValues,
})

/** Renames each of the author's keys that a different runtime value would overwrite. */
function renameConflictingKeys(authorValues: object, runtimeValues: object): object {
  const runtime = new Map(Object.entries(runtimeValues))
  return Object.fromEntries(
    Object.entries(authorValues).map(([key, value]) => [
      runtime.has(key) && runtime.get(key) !== value ? toFieldKey(key) : key,
      value,
    ]),
  )
}

const omitUndefined = (values: object): object =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined))

function hashContent(fragments: Fragment[], file?: FileDetails): string {
  // OCR and re-extraction change the text of a file, and keep its R2 key.
  const fileVersion = file && [file.object, file.passages, file.characters]
  const values = fragments.map(({ path, value, passage }) => [path, value ?? passage?.text])
  return computeDigest(JSON.stringify([fileVersion, values]))
}

const countCharacters = (fragments: Fragment[], fileLength = 0): number | undefined =>
  fragments.reduce((sum, { passage }) => sum + (passage?.text.length ?? 0), fileLength) || undefined

/** A later page of links omits the node's text, which the earlier calls returned in full. */
function removeTopLevelText(split: SplitResult): void {
  split.fragments = split.fragments
    .filter(({ path, passage }) => !passage || path.length > 1)
    .map((fragment, index) => ({ ...fragment, index }))
  split.fileText = undefined
}

function assertPageExists(page: number, fragments: Fragment[], filePageCount = 1): void {
  const pageCount = fragments.map(getLastPage).reduce((a, b) => Math.max(a, b), filePageCount)
  if (page <= pageCount) return
  const extent = pageCount === 1 ? 'one page' : `${pageCount} pages`
  throw createToolError(
    'page_out_of_range',
    `There is no 'page' ${page}: this item has ${extent}.`,
    "Request an existing page, use 'find', or continue with 'cursor'.",
  )
}
