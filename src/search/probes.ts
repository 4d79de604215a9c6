// A truncated posting list has only the newest documents. These narrower lists reach the older ones
// that are likely to rank best, and break ties between documents that contain the same terms.
import type { TermFrequency } from './frequencies.ts'
import {
  buildRepeatedMatch,
  buildTermMatch,
  buildTitleMatch,
  buildWholeValueMatch,
  isIdentifier,
  quotePhrase,
} from './index-tokens.ts'
import type { Phrase, Term } from './query.ts'

export interface Probe {
  /** An FTS5 expression. */
  match: string
  /** The terms that each matching document contains. */
  terms: Term[]
  /** What a match adds to the document's score, as a fraction of those terms' weights. */
  bonus: number
}

export const TITLE_BONUS = 0.6
const REPETITION_BONUS = 0.4
export const CONJUNCTION_BONUS = 0.1
const PHRASE_BONUS = 0.6
const IDENTIFIER_BONUS = 10
const WHOLE_VALUE_BONUS = 100

export const MAX_SELECTIVE_RATIO = 0.5
/** Terms that are all more common than this occur together in the newest postings already. */
const MAX_CONJOINED_RATIO = 0.75
const MAX_NARROWED_TERMS = 4
const MAX_PHRASE_PROBE_LENGTH = 4

const joinTerms = (terms: Term[], buildMatch: (term: Term) => string, bonus: number): Probe => ({
  match: terms.map(buildMatch).join(' AND '),
  terms,
  bonus,
})

/**
 * `rarestFirst` omits the terms that are rare enough for all their documents to be ranked. `names`
 * are the phrases that an exact title or identifier would equal, the whole query first.
 */
export function planProbes(
  rarestFirst: TermFrequency[],
  allTerms: Term[],
  names: Phrase[],
): Probe[] {
  const narrowed = rarestFirst.slice(0, MAX_NARROWED_TERMS)
  const terms = narrowed.map(({ term }) => term)
  // Beside other terms, one that most documents contain does not decide the ranking alone.
  const selective = narrowed.filter(
    ({ ratio }) => ratio < MAX_SELECTIVE_RATIO || allTerms.length === 1,
  )
  // A complete list has shown its title matches already.
  const truncatedTerms = selective.flatMap(({ term, isTruncated }) => (isTruncated ? term : []))
  const probes: Probe[] = [
    {
      match: names.map(buildWholeValueMatch).join(' OR '),
      terms: allTerms,
      bonus: WHOLE_VALUE_BONUS,
    },
    // A question can name a node by its identifier, which many other nodes mention.
    ...terms.flatMap((term) =>
      allTerms.length > 1 && isIdentifier(term.text)
        ? joinTerms([term], ({ phrases }) => buildWholeValueMatch(phrases.flat()), IDENTIFIER_BONUS)
        : [],
    ),
    ...truncatedTerms.map((term) => joinTerms([term], buildTitleMatch, TITLE_BONUS)),
    ...selective.map(({ term }) => joinTerms([term], buildRepeatedMatch, REPETITION_BONUS)),
  ]
  if (terms.length > 1) {
    if (narrowed.some(({ ratio }) => ratio < MAX_CONJOINED_RATIO))
      probes.push(joinTerms(terms, buildTermMatch, CONJUNCTION_BONUS))
    if (narrowed.some(({ isTruncated }) => isTruncated))
      probes.push(joinTerms(terms, buildTitleMatch, TITLE_BONUS))
  }
  const [wholeQuery = []] = names
  if (allTerms.length > 1 && wholeQuery.length <= MAX_PHRASE_PROBE_LENGTH)
    probes.push({ match: quotePhrase(wholeQuery), terms: allTerms, bonus: PHRASE_BONUS })
  return probes
}

/** Returns the conjunction of `commonTerms`, if a part of the query is common only by expansion. */
export function planExpansionProbes(commonTerms: TermFrequency[]): Probe[] {
  // The exact term is the first of its part, so it is selected if it is common.
  const parts = [...Map.groupBy(commonTerms, ({ term }) => term.text).values()]
  const terms = parts
    .flatMap(([first]) => first ?? [])
    .sort((first, second) => first.frequency - second.frequency)
    .slice(0, MAX_NARROWED_TERMS)
    .map(({ term }) => term)
  const isNeeded = terms.length > 1 && terms.some(({ kind }) => kind !== 'exact')
  return isNeeded ? [joinTerms(terms, buildTermMatch, CONJUNCTION_BONUS)] : []
}
