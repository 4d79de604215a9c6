import { eng } from 'stopword'
import { CJK_CLASS, getRoot, segmentWords, tokenize, UNSPACED_CLASS } from './analyzer.ts'

/** Tokens that match only when they are adjacent and in this order. */
export type Phrase = string[]

export interface Term {
  /** An `exact` term is a part of the query. Each other kind expands one of those. */
  kind: 'exact' | 'related' | 'synonym' | 'typo'
  /** That part of the query, as it was typed. Terms with the same `text` are alternatives. */
  text: string
  /** Any of these matches. A `related` term also matches other forms of its one token. */
  phrases: Phrase[]
  /** True for quoted text. */
  isRequired?: boolean
}

export interface Query {
  text: string
  /** The `exact` terms in the query's order, then the others. */
  terms: Term[]
  /** The whole query, with its stop words. */
  tokens: string[]
  /** True if a part of it was beyond a limit, and is ignored. */
  isTruncated: boolean
}

/** Groups of phrases that mean the same. */
export type Synonyms = Phrase[][]

// The library's list lacks some of the words that questions begin with.
const STOP_WORDS = new Set([...eng, 'when', 'why', 'whose', 'does', 'will', 'its'])
/** An inch mark, as in 27", opens no quotation. The split returns the text of each quotation. */
const QUOTED_TEXT = /(?<![A-Za-z\d])["“„]([^"“”„]+)["“”]/
const WORD = `[[\\p{L}\\p{N}\\p{M}\\u00ad]--[${CJK_CLASS}${UNSPACED_CLASS}]]+`
const CONNECTOR = "(?:[\\-_\\/.@:#+'’]|(?<=\\d)[,\\u00a0\\u202f](?=\\d))"
/** A run of a script without spaces, or words that are joined by punctuation. */
const COMPOUND = new RegExp(
  `([${CJK_CLASS}]+)|([${UNSPACED_CLASS}]+)|${WORD}(?:${CONNECTOR}${WORD})*`,
  'gv',
)
const WORD_CONNECTOR = /[-/.:#+]|['’](?!s$)/
/** An amount such as 99.5 or 1,234.50. With one digit before the point it could be a clause. */
const AMOUNT = /^\d[\d,.]*\d[.,][1-9]0?$/
/** Bounds the cost of a phrase, which reads the index once for each token. */
const MAX_PHRASE_LENGTH = 64
export const MAX_QUERY_LENGTH = 2000

export function parseQuery(query: string, maxTermCount: number, synonyms: Synonyms = []): Query {
  const text = query.slice(0, MAX_QUERY_LENGTH)
  const parts = text
    .split(QUOTED_TEXT)
    .flatMap((part, index): Term[] =>
      index % 2
        ? [{ ...createTerm(part), isRequired: true }]
        : splitCompounds(part).map(createTerm),
    )
  const usable = parts.filter(({ phrases }) => phrases[0]?.length)
  const significant = usable.filter((term) => term.isRequired || !isStopWord(term.text, text))
  const distinct = deduplicateTerms(significant.length ? significant : usable)
  const exactTerms = distinct.slice(0, maxTermCount)
  const tokens = tokenize(text)
  const terms = [
    ...exactTerms,
    ...exactTerms.flatMap(createRelatedTerm),
    ...exactTerms.flatMap(createAmountTerm),
    ...findSynonymTerms(tokens, exactTerms, synonyms).slice(0, maxTermCount),
  ]
  const hasLongPhrase = exactTerms.some(({ phrases }) => phrases[0]?.length === MAX_PHRASE_LENGTH)
  const isTruncated = hasLongPhrase || exactTerms.length < distinct.length || text !== query
  return { text, terms, tokens, isTruncated }
}

const createTerm = (text: string): Term => ({
  kind: 'exact',
  text,
  phrases: [tokenize(text).slice(0, MAX_PHRASE_LENGTH)],
})

/** An identifier stays whole, so that INV-2024/17 does not match INV-2024/170 by its parts. */
function splitCompounds(text: string): string[] {
  return [...text.matchAll(COMPOUND)].flatMap(([compound, cjkRun, unspacedRun]) => {
    if (cjkRun) return splitCjkRun(cjkRun.normalize('NFKC'))
    if (unspacedRun) return segmentWords(unspacedRun)
    return /[\d@_]/.test(compound) ? compound : compound.split(WORD_CONNECTOR)
  })
}

/** Overlapping pairs of characters match names and inflected words that no dictionary has. */
function splitCjkRun(run: string): string[] {
  const characters = [...run]
  if (characters.length === 1) return characters
  return characters.slice(1).map((character, index) => characters[index] + character)
}

/** 'IT' in capitals is an abbreviation, unless the whole query is in capitals. */
function isStopWord(word: string, query: string): boolean {
  const isAbbreviation = /^[A-Z]{2,}$/.test(word) && /[a-z]/.test(query)
  return !isAbbreviation && STOP_WORDS.has(word.toLowerCase())
}

function deduplicateTerms(terms: Term[]): Term[] {
  const groups = Map.groupBy(terms, ({ phrases }) => phrases.join())
  return [...groups.values()].flatMap(
    (group) => group.find((term) => term.isRequired) ?? group[0] ?? [],
  )
}

function createRelatedTerm({ text, phrases, isRequired }: Term): Term[] {
  const [[token = '', secondToken] = []] = phrases
  return isRequired || secondToken || !getRoot(token) ? [] : [{ kind: 'related', text, phrases }]
}

/** A number field has 99.5 where a text has 99.50. */
function createAmountTerm({ text, phrases: [phrase = []] }: Term): Term[] {
  if (!AMOUNT.test(text)) return []
  const decimals = phrase.at(-1) ?? ''
  const otherDecimals = decimals.length > 1 ? decimals.charAt(0) : `${decimals}0`
  return [{ kind: 'synonym', text, phrases: [phrase.with(-1, otherDecimals)] }]
}

const containsPhrase = (tokens: string[], phrase: Phrase): boolean =>
  ` ${tokens.join(' ')} `.includes(` ${phrase.join(' ')} `)

function findSynonymTerms(tokens: string[], terms: Term[], synonyms: Synonyms): Term[] {
  return synonyms.flatMap((group) => {
    const typed = group.find((phrase) => containsPhrase(tokens, phrase))
    const source = terms.find(({ phrases: [[first = ''] = []] }) => typed?.includes(first))
    const phrases = group.filter((phrase) => !containsPhrase(tokens, phrase))
    return source && phrases.length ? { kind: 'synonym', text: source.text, phrases } : []
  })
}
