import type { FileMatches } from '../../search/file-passages.ts'
import { findPassages, readFileMatches } from '../../search/find.ts'
import { type NumberedPassage, readFileDetails, readWindow } from '../../storage/files/file-text.ts'
import type { FileDetails } from '../../storage/files/stored-files.ts'
import type { UserGraph } from '../../storage/query/user-graph.ts'
import { createStaleCursorError } from '../arguments.ts'
import { type Fragment, getLastPage, type SplitResult } from './fragments.ts'
import type { PageCursor } from './page-cursor.ts'

/** The file data that is loaded in the same round trip as its node. */
export interface PrefetchedFile {
  details: FileDetails
  /** The passages from the cursor's position. Empty with `find`. */
  window: NumberedPassage[]
  /** The passages that contain each term of `find`. */
  matches?: FileMatches
}

/** The fragments that a cursor requests, before the length limit is applied. */
interface FragmentSelection {
  fragments: Fragment[]
  matchCount?: number
  /** Returns the position after the first `returnedCount` fragments, or nothing at the end. */
  getNextPosition(returnedCount: number): Partial<PageCursor> | undefined
}

const MATCHES_PER_PAGE = 6

export async function prefetchFile(
  graph: UserGraph,
  { resourceId, passageIndex, page, endPage, find, outline }: PageCursor,
): Promise<PrefetchedFile | undefined> {
  const [details, window, matches] = await Promise.all([
    readFileDetails(graph, resourceId, outline),
    find || outline ? [] : readWindow(graph, resourceId, passageIndex, page, endPage),
    find ? readFileMatches(graph, resourceId, find, page, endPage) : undefined,
  ])
  return details && { details, window, matches }
}

const isOnPage = (fragment: Fragment, page?: number, endPage = page ?? 1): boolean =>
  page === undefined || (endPage >= (fragment.passage?.page ?? 1) && page <= getLastPage(fragment))

function toFileFragments(
  { fragments, fileText }: SplitResult,
  passages: NumberedPassage[],
): Fragment[] {
  if (!fileText) return []
  return passages.map(({ sequence, passage }) => ({
    ...fileText,
    index: fragments.length + sequence,
    passage,
  }))
}

export function selectSequential(
  split: SplitResult,
  { offset, page, endPage, lastIndex, lastPassageIndex }: PageCursor,
  file?: PrefetchedFile,
): FragmentSelection {
  const fileStart = split.fragments.length
  const maxIndex = lastIndex ?? fileStart + (lastPassageIndex ?? Number.POSITIVE_INFINITY)
  // A section of a file's text contains none of the reader's other values.
  const values = lastPassageIndex === undefined ? split.fragments.slice(offset) : []
  const fragments = [
    ...values.filter((fragment) => isOnPage(fragment, page, endPage)),
    ...toFileFragments(split, file?.window ?? []),
  ].filter(({ index }) => index <= maxIndex)
  return {
    fragments,
    getNextPosition(returnedCount) {
      const index = fragments[returnedCount]?.index
      if (index === undefined) return undefined
      return { offset: Math.min(index, fileStart), passageIndex: Math.max(index - fileStart, 0) }
    },
  }
}

/** Ranks the fragments and the file's passages together, and loads the matches from `offset`. */
export async function selectByRelevance(
  graph: UserGraph,
  split: SplitResult,
  { offset, page, endPage, find = '' }: PageCursor,
  prefetchedFile?: PrefetchedFile,
): Promise<FragmentSelection> {
  const passages = split.fragments
    .filter((fragment) => isOnPage(fragment, page, endPage))
    .map(({ index, value, passage = { page: 1, text: JSON.stringify(value) } }) => ({
      index,
      passage,
    }))
  const fileStart = split.fragments.length
  const file = split.fileText && prefetchedFile?.matches
  const { ranked, matchCount } = await findPassages(graph, {
    find,
    passages,
    fileStart,
    file,
    offset,
  })
  // The file was replaced between the two round trips.
  if (offset < matchCount && !ranked.length) throw createStaleCursorError()
  const fragments = ranked
    .slice(0, MATCHES_PER_PAGE)
    .flatMap(
      ({ index, passage }) =>
        split.fragments[index] ??
        toFileFragments(split, [{ sequence: index - fileStart, passage }]),
    )
  return {
    fragments,
    matchCount,
    getNextPosition: (returnedCount) =>
      offset + returnedCount < matchCount ? { offset: offset + returnedCount } : undefined,
  }
}
