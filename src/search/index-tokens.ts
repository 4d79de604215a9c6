// What a row of the index contains, and the FTS5 expressions that match it. The column `body` has
// the text's tokens in order. The column `title` has derived tokens, each with a marker, because a
// column filter would read every match of a common word.
import { countTokens, getRoot, splitWords, tokenize } from './analyzer.ts'
import type { Phrase, Term } from './query.ts'

const ROOT_MARKER = '·'
const TITLE_MARKER = '§'
const REPEATED_MARKER = '¶'
const WHOLE_VALUE_MARKER = '¦'

/** A token that occurs this often in a row is likely to be its subject. */
const MIN_REPETITIONS = 3
const MAX_TITLE_TOKENS = 100

export type IndexColumns = [derivedTokens: string, tokens: string]

const joinWholeValue = (tokens: string[]): string =>
  WHOLE_VALUE_MARKER + tokens.slice(0, MAX_TITLE_TOKENS).join(WHOLE_VALUE_MARKER)

/** True for a value such as an order number, which names its node as a title does. */
export const isIdentifier = (text: string): boolean => /^(?=\S*\d)\S{1,64}$/.test(text)

export function createIndexColumns(text: string, isTitle = false): IndexColumns {
  const tokens = tokenize(text)
  const derived = new Set<string>()
  for (const [token, count] of countTokens(tokens)) {
    const root = getRoot(token)
    if (root && root !== token) derived.add(ROOT_MARKER + root)
    if (count >= MIN_REPETITIONS) derived.add(REPEATED_MARKER + token)
  }
  if (isTitle || isIdentifier(text)) derived.add(joinWholeValue(tokens))
  if (isTitle) {
    derived.add(WHOLE_VALUE_MARKER)
    for (const token of tokens.slice(0, MAX_TITLE_TOKENS)) derived.add(TITLE_MARKER + token)
  }
  return [[...derived].join(' '), tokens.join(' ')]
}

/** Tokens have no ASCII punctuation, so quoting them is enough to keep them text. */
export const quotePhrase = (phrase: Phrase): string => `"${phrase.join(' ')}"`

const joinAlternatives = (expressions: string[]): string => `(${expressions.join(' OR ')})`

/** Matches one row of every document. */
export const ANY_DOCUMENT_MATCH = quotePhrase([WHOLE_VALUE_MARKER])

export function buildTermMatch({ kind, phrases }: Term): string {
  if (kind !== 'related') return joinAlternatives(phrases.map(quotePhrase))
  const root = getRoot(phrases[0]?.[0] ?? '') ?? ''
  return joinAlternatives([quotePhrase([root]), quotePhrase([ROOT_MARKER + root])])
}

/** Also matches the rows of index version 1, whose tokens are words without a plural 's'. */
export function buildVersionTolerantMatch(term: Term): string {
  if (term.kind !== 'exact') return buildTermMatch(term)
  const words = splitWords(term.text).map((word) => word.replace(/(?<=[a-z]{2}[a-rt-z])s$/, ''))
  return joinAlternatives([buildTermMatch(term), quotePhrase(words)])
}

export const buildTitleMatch = ({ phrases: [phrase = []] }: Term): string =>
  phrase.map((token) => quotePhrase([TITLE_MARKER + token])).join(' AND ')

export const buildRepeatedMatch = ({ phrases: [phrase = []] }: Term): string =>
  phrase.map((token) => quotePhrase([REPEATED_MARKER + token])).join(' AND ')

export const buildWholeValueMatch = (tokens: string[]): string =>
  quotePhrase([joinWholeValue(tokens)])
