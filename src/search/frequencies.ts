import type { PostingList } from './postings.ts'
import type { Term } from './query.ts'
import { MAX_DOCUMENT_COUNT } from './visible-scope.ts'

export interface TermFrequency {
  term: Term
  /** The number of visible documents that contain the term. An estimate if `isTruncated`. */
  frequency: number
  /** That number, as a fraction of all visible documents. */
  ratio: number
  isTruncated: boolean
}

const getOldest = (documentIds: number[]): number => documentIds.at(-1) ?? 0

/** Returns the ratio of two lists' lengths, within the range of ids that both cover. */
function compareDensities(first: number[], second: number[]): number {
  const rangeStart = Math.max(getOldest(first), getOldest(second))
  const countInRange = (ids: number[]): number => ids.filter((id) => id > rangeStart).length + 0.5
  return countInRange(first) / countInRange(second)
}

/**
 * Counts the documents of complete lists, and estimates those of truncated ones. The gaps between
 * document ids would reveal hidden documents, so an estimate uses only their order. For example, if
 * 30 of the 150 newest documents (`sample`) are in list A, A's ratio is 0.2. If the range of A's
 * 100 postings has 10 of list B, B's is 0.02.
 */
export function estimateFrequencies(
  lists: Map<Term, PostingList>,
  scope: { documentCount: number; sample: number[] },
): { entries: TermFrequency[]; documentCount: number } {
  const idLists = Array.from(lists, ([term, { postings, isTruncated }]) => {
    const ids = [...new Set(postings.map(([documentId]) => documentId))]
    return { term, ids, isTruncated, ratio: 0 }
  })
  const densestFirst = idLists
    .filter(({ isTruncated }) => isTruncated)
    .sort((first, second) => getOldest(second.ids) - getOldest(first.ids))
  let reference = { ids: scope.sample, ratio: 1 }
  for (const list of densestFirst) {
    list.ratio = Math.min(1, reference.ratio * compareDensities(list.ids, reference.ids))
    reference = list
  }
  // Above the limit of the count, each truncated list gives a lower bound.
  const isCountExact = scope.documentCount < MAX_DOCUMENT_COUNT
  const bounds = isCountExact ? [] : densestFirst.map(({ ids, ratio }) => ids.length / ratio)
  const documentCount = Math.max(scope.documentCount, ...bounds)
  const entries = idLists.map(({ term, ids, isTruncated, ratio }) => {
    const frequency = Math.max(ids.length, ratio * documentCount)
    return { term, frequency, ratio: frequency / (documentCount || 1), isTruncated }
  })
  return { entries, documentCount }
}
