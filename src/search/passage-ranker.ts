// Ranks the passages of one text, in two stages: by the terms that they contain, and then the best
// of those by their own text and that of their page. Every statistic comes from this one text.
import type { Passage } from '../common/text/passages.ts'
import { getPageName } from './indexer.ts'
import { concatenateMatches, type Matcher } from './matcher.ts'
import type { Term } from './query.ts'
import { computeWeight, type RankedText, scoreTexts, type Weights } from './ranker.ts'

/** The indexes of the passages that contain each term. */
export type PassageLists = Map<Term, number[]>

export interface IndexedPassage {
  index: number
  passage: Passage
}

export interface PassageMatches extends IndexedPassage {
  own: RankedText
  /** The passage with those around it on its page. */
  context: RankedText
}

/** A passage's context is the passages of its page that are at most this far from it. */
export const CONTEXT_RADIUS = 3
const CONTEXT_WEIGHT = 1.5
/** In the first stage, a term of an adjacent passage adds this fraction of its weight. */
const NEIGHBOR_WEIGHT = 0.5
/** The lowest score that is a match, as a fraction of the highest. */
const MIN_RELATIVE_SCORE = 0.25
/** Each further passage of a page scores this fraction of what it would have. */
const REPEATED_PAGE_FACTOR = 0.5
const MARKDOWN_HEADING = /^#{1,6} .*/gm

const compareScores = (first: { score: number }, second: { score: number }): number =>
  second.score - first.score

export const weighPassageTerms = (lists: PassageLists, passageCount: number): Weights =>
  new Map(
    Array.from(lists, ([term, { length }]) => [term, computeWeight(term, length, passageCount)]),
  )

/** Returns the indexes of the passages that have every required term and match well, best first. */
export function preselectPassages(weights: Weights, lists: PassageLists): number[] {
  const scores = new Map<number, number>()
  const neighborScores = new Map<number, number>()
  const requiredSets: Set<number>[] = []
  // The terms for one part of the query are alternatives, so only the first that matches counts.
  for (const terms of Map.groupBy(lists.keys(), ({ text }) => text).values()) {
    const ownWeights = new Map<number, number>()
    for (const term of terms) {
      for (const index of lists.get(term) ?? [])
        ownWeights.getOrInsert(index, weights.get(term) ?? 0)
      if (term.isRequired) requiredSets.push(new Set(lists.get(term)))
    }
    for (const [index, weight] of ownWeights) {
      scores.set(index, (scores.get(index) ?? 0) + weight)
      // A passage between two matches is a neighbor of both, and counts once.
      const neighbors = ownWeights.has(index - 2) ? [index + 1] : [index - 1, index + 1]
      for (const neighbor of neighbors.filter((other) => !ownWeights.has(other)))
        neighborScores.set(neighbor, (neighborScores.get(neighbor) ?? 0) + NEIGHBOR_WEIGHT * weight)
    }
  }
  const matches = [...scores].filter(([index]) => requiredSets.every((set) => set.has(index)))
  const maxScore = matches.reduce((max, [, score]) => Math.max(max, score), 0)
  return matches
    .filter(([, score]) => score >= MIN_RELATIVE_SCORE * maxScore)
    .map(([index, score]) => ({ index, score: score + (neighborScores.get(index) ?? 0) }))
    .sort((first, second) => compareScores(first, second) || first.index - second.index)
    .map(({ index }) => index)
}

/**
 * Matches the passages with these `indexes`. `passages` has them and their contexts, in ascending
 * order. A page's name and the headings in its text count as titles.
 */
export function matchPassages(
  matchText: Matcher,
  indexes: number[],
  passages: IndexedPassage[],
): PassageMatches[] {
  const matched = passages.map((entry) => ({ ...entry, body: matchText(entry.passage.text) }))
  return indexes.flatMap((index) => {
    const center = matched.find((entry) => entry.index === index)
    if (!center) return []
    const { passage, body } = center
    const title = matchText(
      [getPageName(passage), ...(passage.text.match(MARKDOWN_HEADING) ?? [])].join('\n'),
    )
    const neighbors = matched.filter(
      (entry) =>
        entry.passage.page === passage.page && Math.abs(entry.index - index) <= CONTEXT_RADIUS,
    )
    const contextBody = concatenateMatches(neighbors.map((entry) => entry.body))
    return { index, passage, own: { title, body }, context: { title, body: contextBody } }
  })
}

/** Returns `matches` best first, spread over the best pages. */
export function rankPassages(weights: Weights, matches: PassageMatches[]): PassageMatches[] {
  const ownScores = scoreTexts(
    weights,
    matches.map(({ own }) => own),
  )
  const contextScores = scoreTexts(
    weights,
    matches.map(({ context }) => context),
  )
  const scored = matches.map((entry, index) => ({
    ...entry,
    score: (ownScores[index] ?? 0) + CONTEXT_WEIGHT * (contextScores[index] ?? 0),
  }))
  const seenPages = new Set<number>()
  for (const entry of scored.sort(compareScores)) {
    if (seenPages.has(entry.passage.page)) entry.score *= REPEATED_PAGE_FACTOR
    seenPages.add(entry.passage.page)
  }
  return scored.sort(compareScores)
}
