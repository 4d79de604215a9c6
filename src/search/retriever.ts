// The first stage of a search: reads the index. The first round trip reads the newest postings of
// each term, which shows how rare it is. The second expands the rare terms, and narrows the common
// ones. A third narrows the expansions, if they turn out to be common.
import type { UserGraph } from '../storage/query/user-graph.ts'
import { groupSums, planSummedTerms, type SummedTerm } from './co-occurrences.ts'
import { estimateFrequencies, type TermFrequency } from './frequencies.ts'
import { buildTermMatch, buildVersionTolerantMatch } from './index-tokens.ts'
import { type Posting, type PostingList, readPostingLists } from './postings.ts'
import {
  CONJUNCTION_BONUS,
  MAX_SELECTIVE_RATIO,
  type Probe,
  planExpansionProbes,
  planProbes,
} from './probes.ts'
import type { Query, Term } from './query.ts'
import { computeWeight, type Weights } from './ranker.ts'
import { listExactNames, type SearchTarget } from './search-target.ts'
import { createTypoTerm } from './typos.ts'

/** Postings that have all of `terms`. The plain list of one term has no bonus. */
export interface WeightedPostings extends Omit<Probe, 'match'> {
  postings: Posting[]
}

export interface Retrieval {
  /** The query's terms and the typo terms. */
  weights: Weights
  /** The list of each term that was looked up. */
  termLists: Map<Term, PostingList>
  weightedPostings: WeightedPostings[]
  documentCount: number
  isIndexOutdated: boolean
}

/** The number of candidates that are ranked together, by their text. */
export const CANDIDATES_PER_WINDOW = 50
/** All documents of a term that is at most this frequent are likely to be in the first window. */
const MAX_RARE_FREQUENCY = CANDIDATES_PER_WINDOW / 4
const MAX_RELATED_TERMS = 8
/** This many of the rarest words are expanded even if they are common. */
const MIN_RELATED_TERMS = 2
const MAX_TYPO_TERMS = 2
/** A query with more terms than this gets the fewest expansions, which bounds its cost. */
const MAX_FULLY_EXPANDED_TERMS = 16

const isCommon = ({ frequency, isTruncated }: TermFrequency): boolean =>
  isTruncated || frequency > MAX_RARE_FREQUENCY

/** Required terms come first, because a narrower list without them would be of no use. */
const sortRarestFirst = (entries: TermFrequency[]): TermFrequency[] =>
  entries.toSorted(
    (first, second) =>
      Number(second.term.isRequired ?? false) - Number(first.term.isRequired ?? false) ||
      first.frequency - second.frequency,
  )

export async function retrievePostings(
  graph: UserGraph,
  target: SearchTarget,
  query: Query,
): Promise<Retrieval> {
  const firstTerms = query.terms.filter(({ kind }) => kind !== 'related')
  let first = await readPostingLists(graph, { target, matches: firstTerms.map(buildTermMatch) })
  if (first.summary.isIndexOutdated)
    first = await readPostingLists(graph, {
      target,
      matches: firstTerms.map(buildVersionTolerantMatch),
    })
  const { summary } = first
  const termLists = new Map(
    firstTerms.map((term, index) => [term, first.lists[index] as PostingList]),
  )
  const narrowedPostings: WeightedPostings[] = []

  async function readMoreLists(
    terms: Term[],
    probes: Probe[],
    summedTerms: SummedTerm[] = [],
  ): Promise<void> {
    const matches = [...terms.map(buildTermMatch), ...probes.map(({ match }) => match)]
    if (!matches.length) return
    const request = { target, matches, summedMatches: summedTerms, knownScope: summary }
    const {
      lists,
      summary: { sums },
    } = await readPostingLists(graph, request)
    for (const term of terms) termLists.set(term, lists.shift() as PostingList)
    narrowedPostings.push(
      ...probes.map((probe, index) => ({ ...probe, postings: lists[index]?.postings ?? [] })),
      ...groupSums(summedTerms, sums).map((group) => ({ ...group, bonus: CONJUNCTION_BONUS })),
    )
  }

  const exactTerms = query.terms.filter(({ kind }) => kind === 'exact')
  const rarestFirst = sortRarestFirst(
    estimateFrequencies(termLists, summary).entries.filter(({ term }) => term.kind === 'exact'),
  )
  const expansionTerms = selectExpansionTerms(query, target, rarestFirst)
  const commonTerms = rarestFirst.filter(isCommon)
  const hasSeveralWindows = summary.documentCount > CANDIDATES_PER_WINDOW
  if (hasSeveralWindows && commonTerms.length) {
    const probes = planProbes(commonTerms, exactTerms, listExactNames(query, target))
    await readMoreLists(expansionTerms, probes, planSummedTerms(rarestFirst, summary.documentCount))
  } else await readMoreLists(expansionTerms, [])

  const { entries, documentCount } = estimateFrequencies(termLists, summary)
  if (hasSeveralWindows) await readMoreLists([], planExpansionProbes(entries.filter(isCommon)))

  const weighTerm = (term: Term): [Term, number] => {
    // A term is at least as common as the exact term that it expands.
    const sources = entries.filter(
      ({ term: other }) => other === term || (other.kind === 'exact' && other.text === term.text),
    )
    const frequency = Math.max(0, ...sources.map(({ frequency }) => frequency))
    return [term, computeWeight(term, frequency, documentCount)]
  }
  const termPostings = Array.from(termLists, ([term, { postings }]) => ({
    terms: [term],
    bonus: 0,
    postings,
  }))
  return {
    weights: new Map([...query.terms, ...expansionTerms].map(weighTerm)),
    termLists,
    weightedPostings: [...termPostings, ...narrowedPostings],
    documentCount,
    isIndexOutdated: Boolean(summary.isIndexOutdated),
  }
}

/** Returns the related terms of the rarest words, and typo terms for words that match nothing. */
function selectExpansionTerms(
  query: Query,
  target: SearchTarget,
  rarestFirst: TermFrequency[],
): Term[] {
  const relatedTerms = rarestFirst
    .filter(
      ({ isTruncated, ratio }, index) =>
        !isTruncated || (index < MIN_RELATED_TERMS && ratio < MAX_SELECTIVE_RATIO),
    )
    .flatMap(({ term }) =>
      query.terms.filter(({ kind, text }) => kind === 'related' && text === term.text),
    )
  const typoTerms = rarestFirst
    .filter(({ term, frequency }) => !frequency && !target.typeWords.has(term.phrases.join()))
    .sort((first, second) => second.term.text.length - first.term.text.length)
    .flatMap(({ term }) => createTypoTerm(term) ?? [])
  const isLong = rarestFirst.length > MAX_FULLY_EXPANDED_TERMS
  return [
    ...relatedTerms.slice(0, isLong ? MIN_RELATED_TERMS : MAX_RELATED_TERMS),
    ...typoTerms.slice(0, isLong ? 0 : MAX_TYPO_TERMS),
  ]
}
