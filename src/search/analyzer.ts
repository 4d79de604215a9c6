// Text to tokens. The index stores this output, so a change needs a new `INDEX_VERSION`.
import { stem } from 'porter2'

const toScriptClass = (...scripts: string[]): string =>
  scripts.map((script) => `\\p{sc=${script}}`).join('')

/** These get a token for each character, so that any run of them matches as a phrase. */
export const CJK_CLASS = `${toScriptClass('Han', 'Hiragana', 'Katakana', 'Hangul')}ー`
const CJK_CHARACTER = new RegExp(`[${CJK_CLASS}]`, 'gu')
/** These alphabets have no spaces and too few letters for that, so a dictionary splits them. */
export const UNSPACED_CLASS = toScriptClass('Thai', 'Lao', 'Khmer', 'Myanmar')
const UNSPACED_RUN = new RegExp(`[${UNSPACED_CLASS}]{1,500}`, 'gu')

// Accents, Hebrew points, Arabic vowel marks, nuktas, soft hyphens and emoji styles.
const OPTIONAL_MARKS =
  /[\u0300-\u036f]|[\u0591-\u05bd]|[\u064b-\u065f]|\u0640|\u093c|\u00ad|\ufe0f/g
/** The letters that Unicode does not decompose into the letters that people type for them. */
const FOLDED_LETTERS: Record<string, string> = { ß: 'ss', ς: 'σ', ı: 'i', ł: 'l', ø: 'o', đ: 'd' }
const FOLDED_LETTER = new RegExp(`[${Object.keys(FOLDED_LETTERS).join('')}]`, 'g')
/** 12,500, 12.500, 12'500 or 1,25,000, or the same with a space that does not break. */
const GROUPED_NUMBER = /(?<![\d.,])[1-9]\d{0,2}([,.'’\u00a0\u202f])(?:\d{2,3}\1){0,5}\d{3}(?!\d)/g
const ZERO_CENTS = /(?<=\d)[.,]00(?![.,]?\d)/g
const ISO_TIME_SEPARATOR = /(?<=-\d\d)T(?=\d\d:)/g
const ARABIC_DIGIT = /[٠-٩۰-۹]/g
/** The article, with any conjunction or preposition that is written before it. */
const ARABIC_ARTICLE = /^و?(?:[بكف]?ال|لل)(?=..)/
const POSSESSIVE = /['’]s\b/g

const ROOT_LENGTH = 5
/** From Greek to the Indic scripts. The stemmer removes none of their endings. */
const SHORT_ROOT_SCRIPT = /^[\u0370-\u0dff]/
const SHORT_ROOT_LENGTH = 4
const LONG_NUMBER = /\d{4,}/

const wordSegmenter = new Intl.Segmenter(undefined, { granularity: 'word' })

export const segmentWords = (text: string): string[] =>
  Array.from(wordSegmenter.segment(text), ({ segment }) => segment)

/** Returns the words of `text` in lower case, without accents and thousands separators. */
export function splitWords(text: string): string[] {
  const plain = text
    .replace(GROUPED_NUMBER, (number) => number.replace(/\D/g, ''))
    .replace(ZERO_CENTS, '')
    .replace(ISO_TIME_SEPARATOR, ' ')
    .replace(POSSESSIVE, '')
  if (!/[^\p{ASCII}]/u.test(plain)) return plain.toLowerCase().match(/[a-z0-9]+/g) ?? []
  const folded = plain
    .replace(UNSPACED_RUN, (run) => ` ${segmentWords(run).join(' ')} `)
    .normalize('NFKD')
    .replace(OPTIONAL_MARKS, '')
    .normalize('NFC')
    .toLowerCase()
    .replace(FOLDED_LETTER, (letter) => FOLDED_LETTERS[letter] ?? letter)
    .replace(ARABIC_DIGIT, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(CJK_CHARACTER, ' $& ')
  return folded.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? []
}

/** An identifier such as 'a12s' is not an English word, so it keeps its ending. */
export const stemWord = (word: string): string =>
  /\d/.test(word) ? word : stem(word).replace(ARABIC_ARTICLE, '')

/** Returns the stems of the words of `text`, in order. Stop words stay, for phrases. */
export const tokenize = (text: string): string[] => splitWords(text).map(stemWord)

/**
 * Returns the part of `token` that related tokens share: the number in 'fy2018', or the first
 * letters of a word. In an inflected language, the forms of a word share that prefix.
 */
export function getRoot(token: string): string | undefined {
  if (/\d/.test(token)) return LONG_NUMBER.exec(token)?.[0]
  const length = SHORT_ROOT_SCRIPT.test(token) ? SHORT_ROOT_LENGTH : ROOT_LENGTH
  return token.length < length ? undefined : token.slice(0, length).toWellFormed()
}

export function countTokens(tokens: string[]): Map<string, number> {
  const counts = new Map<string, number>()
  for (const token of tokens) counts.set(token, (counts.get(token) ?? 0) + 1)
  return counts
}
