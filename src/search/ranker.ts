// Scores texts against a query: BM25 with a weight for titles, plus the proximity of adjacent query
// terms. It has no I/O, and takes every statistic from its arguments.
import type { TextMatches } from './matcher.ts'
import type { Term } from './query.ts'

/** The weight of each term, in the query's order. */
export type Weights = Map<Term, number>

export interface RankedText {
  title: TextMatches
  body: TextMatches
}

const KIND_FACTORS: Record<Term['kind'], number> = { exact: 1, synonym: 1, related: 0.8, typo: 0.7 }
// BM25's k1 and b, at their usual values.
const SATURATION = 1.2
const LENGTH_NORMALIZATION = 0.75
/** A word in a title of typical length counts as this many in the body. */
const TITLE_FREQUENCY = 2
const TYPICAL_TITLE_LENGTH = 6
const ADJACENT_PAIR_WEIGHT = 0.3
const NEARBY_PAIR_WEIGHT = 0.2
const MAX_NEARBY_DISTANCE = 8

/** Returns BM25's inverse document frequency, reduced for a term that the user did not type. */
export const computeWeight = ({ kind }: Term, frequency: number, textCount: number): number =>
  KIND_FACTORS[kind] * Math.log(1 + (Math.max(textCount - frequency, 0) + 0.5) / (frequency + 0.5))

const saturate = (frequency: number): number =>
  (frequency * (SATURATION + 1)) / (frequency + SATURATION)

const computeLengthFactor = ({ tokens }: TextMatches, typicalLength: number): number =>
  1 - LENGTH_NORMALIZATION + (LENGTH_NORMALIZATION * tokens.length) / typicalLength

/** Counts the occurrences of `first` that have `second` between these offsets from them. */
function countPairs(
  { positions }: TextMatches,
  [first, second]: [Term, Term],
  [minOffset, maxOffset]: [number, number],
): number {
  const secondPositions = positions.get(second)
  if (!secondPositions) return 0
  let cursor = 0
  const isPaired = (position: number): boolean => {
    while ((secondPositions[cursor] ?? Infinity) < position + minOffset) cursor++
    return (secondPositions[cursor] ?? Infinity) <= position + maxOffset
  }
  return positions.get(first)?.filter(isPaired).length ?? 0
}

/** Returns the score of each of `texts`. Their mean length is the typical length. */
export function scoreTexts(weights: Weights, texts: RankedText[]): number[] {
  const meanLength = texts.reduce((sum, { body }) => sum + body.tokens.length, 0) / texts.length
  const exactTerms = [...weights.keys()].filter(({ kind }) => kind === 'exact')
  const pairs = exactTerms
    .slice(1)
    .map((second, index) => [exactTerms[index], second] as [Term, Term])
  return texts.map(({ title, body }) => {
    const titleFactor = TITLE_FREQUENCY / computeLengthFactor(title, TYPICAL_TITLE_LENGTH)
    const bodyFactor = 1 / computeLengthFactor(body, meanLength || 1)
    const scoreCount = (count: (matches: TextMatches) => number): number =>
      saturate(titleFactor * count(title) + bodyFactor * count(body))

    // The terms for one part of the query are alternatives, so only the best of them counts.
    const scoresByPart = new Map<string, number>()
    for (const [term, weight] of weights) {
      const score = weight * scoreCount(({ positions }) => positions.get(term)?.length ?? 0)
      if (score > (scoresByPart.get(term.text) ?? 0)) scoresByPart.set(term.text, score)
    }
    const pairScores = pairs.map((pair) => {
      const scorePairs = (offsets: [number, number]): number =>
        scoreCount((matches) => countPairs(matches, pair, offsets))
      // An adjacent pair can have one stop word between its terms.
      const adjacent = scorePairs([1, (pair[0].phrases[0]?.length ?? 1) + 1])
      const nearby = scorePairs([-MAX_NEARBY_DISTANCE, MAX_NEARBY_DISTANCE])
      const weight = Math.min(...pair.map((term) => weights.get(term) ?? 0))
      return weight * (ADJACENT_PAIR_WEIGHT * adjacent + NEARBY_PAIR_WEIGHT * nearby)
    })
    return [...scoresByPart.values(), ...pairScores].reduce((sum, score) => sum + score, 0)
  })
}
