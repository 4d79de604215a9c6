// Finds the documents, however old, that have most of a question's terms in one field or passage.
// D1 sums the terms' weights, as in the MaxScore algorithm: it reads the lists of the rarest terms
// in full, and those of the others only where one of the rarest matches too.
import type { TermFrequency } from './frequencies.ts'
import { buildTermMatch } from './index-tokens.ts'
import type { Posting, PostingsSummary } from './postings.ts'
import type { Term } from './query.ts'
import { MAX_DOCUMENT_COUNT } from './visible-scope.ts'

export interface SummedTerm {
  term: Term
  match: string
  /**
   * The high bits are the term's weight. Low bit `i` marks term `i`, so a sum that ends
   * in binary 101 has terms 0 and 2.
   */
  value: number
}

const TERM_BITS = 12
const WEIGHT_SCALE = 100
// Costs, in passes over the documents. Sorting the postings of a full list is what takes time, and
// a user who can view few documents has few to sort.
const MAX_FULL_COST = 0.13
const MAX_FULL_COST_OF_FEW = 0.4
const MAX_FILTERED_COST = 0.7

/** Returns the leading `terms` whose costs add up to at most `maxCost`. */
function takeWithinCost(terms: TermFrequency[], maxCost: number, overhead = 0): TermFrequency[] {
  let cost = 0
  return terms.filter(({ ratio }) => {
    cost += ratio + overhead
    return cost <= maxCost
  })
}

/** Returns nothing unless several terms can take part. */
export function planSummedTerms(rarestFirst: TermFrequency[], documentCount: number): SummedTerm[] {
  const matching = rarestFirst.filter(({ ratio }) => ratio).slice(0, TERM_BITS)
  const full = takeWithinCost(
    matching,
    documentCount < MAX_DOCUMENT_COUNT ? MAX_FULL_COST_OF_FEW : MAX_FULL_COST,
  )
  const fullRatio = full.reduce((sum, { ratio }) => sum + ratio, 0)
  const filtered = takeWithinCost(matching.slice(full.length), MAX_FILTERED_COST, fullRatio)
  if (!full.length || full.length + filtered.length < 2) return []
  const filter = ` AND (${full.map(({ term }) => buildTermMatch(term)).join(' OR ')})`
  return [...full, ...filtered].map(({ term, ratio }, index) => ({
    term,
    match: buildTermMatch(term) + (index < full.length ? '' : filter),
    value: (Math.round(WEIGHT_SCALE * Math.log(1 + 1 / ratio)) << TERM_BITS) + (1 << index),
  }))
}

/** Groups the postings of `sums` by the terms that they have. */
export function groupSums(
  terms: SummedTerm[],
  sums: PostingsSummary['sums'],
): { terms: Term[]; postings: Posting[] }[] {
  return Array.from(
    Map.groupBy(sums, ([, , sum]) => sum),
    ([sum, group]) => ({
      terms: terms.flatMap(({ term }, index) => (sum & (1 << index) ? term : [])),
      postings: group.map(([documentId, slot]) => [documentId, slot]),
    }),
  )
}
