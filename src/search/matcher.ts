// Locates a query's terms in a text, for ranking and for excerpts.
import { isWithinEditDistance } from '../common/text/suggestions.ts'
import { getRoot, tokenize } from './analyzer.ts'
import type { Term } from './query.ts'

export interface TextMatches {
  tokens: string[]
  /** The ascending indexes in `tokens` at which each term begins. */
  positions: Map<Term, number[]>
}

export type Matcher = (text: string) => TextMatches

/** The share of the shorter token that two forms of one word have in common. */
const MIN_SHARED_PREFIX = 0.75

/** For tokens with one root: true for an inflection or a typo, not for contract and control. */
function areRelated(first: string, second: string): boolean {
  const length = Math.ceil(MIN_SHARED_PREFIX * Math.min(first.length, second.length))
  return (
    /\d/.test(first) ||
    first.startsWith(second.slice(0, length)) ||
    isWithinEditDistance(first, second, 2)
  )
}

export function createMatcher(terms: Iterable<Term>): Matcher {
  const entries = [...terms].flatMap((term) => term.phrases.map((phrase) => ({ term, phrase })))
  const { related = [], literal = [] } = Object.groupBy(entries, ({ term }) =>
    term.kind === 'related' ? 'related' : 'literal',
  )
  const byFirstToken = Map.groupBy(literal, ({ phrase }) => phrase[0])
  const byRoot = Map.groupBy(related, ({ phrase }) => getRoot(phrase[0] ?? ''))
  return (text) => {
    const tokens = tokenize(text)
    const positions = new Map<Term, number[]>()
    for (const [position, token] of tokens.entries()) {
      for (const { term, phrase } of byFirstToken.get(token) ?? []) {
        if (phrase.every((expected, offset) => tokens[position + offset] === expected))
          positions.getOrInsert(term, []).push(position)
      }
      for (const { term, phrase } of byRoot.get(getRoot(token)) ?? []) {
        if (areRelated(phrase[0] ?? '', token)) positions.getOrInsert(term, []).push(position)
      }
    }
    return { tokens, positions }
  }
}

/** Returns the matches in the concatenation of texts, without tokenizing them again. */
export function concatenateMatches(parts: TextMatches[]): TextMatches {
  const whole: TextMatches = { tokens: [], positions: new Map() }
  for (const { tokens, positions } of parts) {
    for (const [term, list] of positions) {
      const wholeList = whole.positions.getOrInsert(term, [])
      for (const position of list) wholeList.push(whole.tokens.length + position)
    }
    whole.tokens = whole.tokens.concat(tokens)
  }
  return whole
}
