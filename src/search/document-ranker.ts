// The last stage of a search: orders one window of candidates by their text.
import type { Passage } from '../common/text/passages.ts'
import { collapseWhitespace } from '../common/text/strings.ts'
import { scoreTypeName } from './candidates.ts'
import type { Document } from './documents.ts'
import { computeFeedbackFactors } from './feedback.ts'
import { isIdentifier } from './index-tokens.ts'
import { concatenateMatches, type Matcher, type TextMatches } from './matcher.ts'
import { matchPassages, rankPassages } from './passage-ranker.ts'
import type { Phrase, Query, Term } from './query.ts'
import { type RankedText, scoreTexts } from './ranker.ts'
import { listExactNames } from './search-target.ts'

export interface RankedDocument extends RankedText {
  document: Document
  /** For a file, its best passage. */
  passage?: Passage
  /** The terms in the text that was loaded. */
  matchedTerms: Term[]
  exactness: number
}

/** How exactly a query names a document. It orders hits before their scores do. */
const Exactness = {
  none: 0,
  identifierInQuestion: 1,
  identifier: 2,
  titleTokens: 3,
  title: 4,
} as const

export interface RankingContext {
  query: Query
  weights: Map<Term, number>
  matchText: Matcher
}

/** A term that the document has outside its loaded text adds this fraction of its weight. */
const UNLOADED_TERM_FACTOR = 0.2
// Feedback does not help a short keyword query, and few texts give no usable frequencies.
const MIN_FEEDBACK_TERMS = 4
const MIN_FEEDBACK_DOCUMENTS = 20

/** Returns the documents that match, best first. */
export function rankDocuments(context: RankingContext, documents: Document[]): RankedDocument[] {
  const { query, weights } = context
  const matched = documents.map((document) => matchDocument(context, document))
  const textScores = scoreTexts(weights, matched)
  const hits = matched.flatMap((hit, index) => {
    const { document, matchedTerms } = hit
    // The index matches a related term by its root alone, so only the text can confirm one.
    const unloadedTerms = document.terms.filter(
      (term) => term.kind !== 'related' && !matchedTerms.includes(term),
    )
    if (!matchedTerms.length && !unloadedTerms.length) return []
    const unloadedScore = unloadedTerms.reduce((sum, term) => sum + (weights.get(term) ?? 0), 0)
    const score =
      (textScores[index] ?? 0) +
      UNLOADED_TERM_FACTOR * unloadedScore +
      scoreTypeName(weights, document.type)
    return { ...hit, score }
  })
  const sortHits = (): RankedDocument[] =>
    hits.sort((first, second) => second.exactness - first.exactness || second.score - first.score)

  const termCount = query.terms.filter(({ kind }) => kind === 'exact').length
  if (termCount >= MIN_FEEDBACK_TERMS && hits.length >= MIN_FEEDBACK_DOCUMENTS) {
    const factors = computeFeedbackFactors(
      sortHits().map(({ title, body }) => title.tokens.concat(body.tokens)),
    )
    for (const [index, hit] of hits.entries()) hit.score *= factors[index] ?? 1
  }
  return sortHits()
}

/** A record's body is its other fields. A file's also has the context of its best passage. */
function matchDocument(
  { query, weights, matchText }: RankingContext,
  document: Document,
): RankedDocument {
  const { texts, bestSequences, passages } = document
  const title = matchText(document.title)
  const fields = texts.map((text) => ({ text, matches: matchText(text) }))
  const [best] = rankPassages(weights, matchPassages(matchText, bestSequences, passages))
  const fileParts = best ? [best.context.title, best.context.body] : []
  const body = concatenateMatches([...fields.map(({ matches }) => matches), ...fileParts])
  const matchedTerms = [...title.positions.keys(), ...body.positions.keys()]

  const identifiers = fields.flatMap(({ text, matches }) => (isIdentifier(text) ? matches : []))
  const exactness = rateExactness(query, document, title, identifiers)
  return { document, title, body, passage: best?.passage, matchedTerms, exactness }
}

function rateExactness(
  query: Query,
  document: Document,
  title: TextMatches,
  identifiers: TextMatches[],
): number {
  const names = listExactNames(query, { types: [document.type] })
  const isOneOf =
    (phrases: Phrase[]) =>
    ({ tokens }: TextMatches): boolean =>
      phrases.some((phrase) => phrase.join() === tokens.join())
  // Tokens do not distinguish Williams from William, or C++ from C#.
  const normalize = (text: string): string =>
    collapseWhitespace(text.replaceAll('"', '')).toLowerCase()
  if (normalize(document.title) === normalize(query.text)) return Exactness.title
  if (isOneOf(names)(title)) return Exactness.titleTokens
  if (identifiers.some(isOneOf(names))) return Exactness.identifier
  // A number in a question is an identifier only beside the name of a type, as in 'order 10643'.
  const namesType = names.length > 1
  const phrases = query.terms.flatMap(({ kind, text, phrases }) =>
    kind === 'exact' && isIdentifier(text) ? phrases : [],
  )
  return namesType && [title, ...identifiers].some(isOneOf(phrases))
    ? Exactness.identifierInQuestion
    : Exactness.none
}
