import { computeRatio } from './arrays.ts'
import { type Box, computeBounds, extendBox, getCenterY, getWidth, measureGap } from './geometry.ts'
import { findCrossingRule, type Rule } from './rules.ts'
import { joinWords, type Word } from './words.ts'

// Distances are in ems.
const BASELINE_TOLERANCE = 0.4
const MAX_WORD_GAP = 0.8
const MAX_DIGIT_GROUP_GAP = 0.45
const MIN_PROSE_WIDTH = 11
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g

/** Consecutive words on one baseline, with no gap wider than a space. */
export interface Phrase extends Box {
  words: Word[]
  text: string
  baseline: number
  size: number
  /** The position in the page's drawing order. */
  order: number
}

/** The phrases on one baseline, from left to right. */
export interface Line {
  phrases: Phrase[]
  baseline: number
  size: number
}

/** Groups `words` into phrases, in drawing order. A leader is always a phrase of its own. */
export function buildPhrases(words: Word[], verticalRules: Rule[]): Phrase[] {
  const phrases: Phrase[] = []
  let start = 0
  for (let end = 1; end <= words.length; end++) {
    const next = words[end]
    if (next && isSamePhrase(words[end - 1] as Word, next, verticalRules)) continue
    phrases.push(createPhrase(words.slice(start, end), phrases.length))
    start = end
  }
  return phrases
}

export function createPhrase(words: Word[], order: number): Phrase {
  const { left, top, right, bottom } = computeBounds(words)
  // A bullet or a drop capital can have its own size and baseline.
  const { baseline, size } = words.reduce((longest, word) =>
    word.text.length > longest.text.length ? word : longest,
  )
  return { words, text: joinWords(words), left, top, right, bottom, baseline, size, order }
}

function isSamePhrase(previous: Word, next: Word, verticalRules: Rule[]): boolean {
  if (previous.isLeader !== next.isLeader || previous.isRotated !== next.isRotated) return false
  const size = Math.max(previous.size, next.size)
  const gap = measureGap(previous, next)
  if (next.isRotated) {
    return gap < 0 && Math.max(previous.top - next.bottom, next.top - previous.bottom) < size
  }
  if (Math.abs(next.baseline - previous.baseline) > BASELINE_TOLERANCE * size) return false
  if (gap > MAX_WORD_GAP * size) return false
  const isPrice = next.text.length === 1 && /^\p{Sc}$/u.test(next.text)
  if (
    (isPrice && gap > 0.1 * size) ||
    (gap > MAX_DIGIT_GROUP_GAP * size && /^[-($]*\d/.test(next.text))
  ) {
    if (/^[^\p{L}]*[\d)%—]$/u.test(previous.text)) return false
  }
  if (!next.separator || verticalRules.length === 0) return true
  const start = Math.min(previous.right, next.right)
  return !findCrossingRule(verticalRules, start - 0.5, start + gap + 0.5, getCenterY(next))
}

/** Groups `phrases` by baseline, from top to bottom. */
export function groupIntoLines(phrases: Phrase[]): Line[] {
  const lines: Line[] = []
  for (const phrase of phrases.toSorted((upper, lower) => upper.baseline - lower.baseline)) {
    const { baseline, size } = phrase
    const line = lines.at(-1)
    if (line && baseline - line.baseline <= BASELINE_TOLERANCE * Math.min(size, line.size)) {
      line.phrases.push(phrase)
    } else lines.push({ phrases: [phrase], baseline, size })
  }
  for (const line of lines) line.phrases.sort((first, second) => first.left - second.left)
  return lines
}

/** Returns one phrase of `left` and `right`, which are adjacent on a line. */
export function mergePhrases(left: Phrase, right: Phrase, separator: string): Phrase {
  const isReversed = isRightToLeft(left.text + right.text)
  const [first, second] = isReversed ? [right, left] : [left, right]
  const merged = {
    ...right,
    words: [...first.words, ...second.words],
    text: first.text + separator + second.text,
    order: Math.min(left.order, right.order),
  }
  extendBox(merged, left)
  return merged
}

export function isRightToLeft(text: string): boolean {
  const letterCount = text.match(RIGHT_TO_LEFT)?.length ?? 0
  return letterCount > 0 && letterCount * 2 > (text.match(/\p{L}/gu)?.length ?? 0)
}

export const isLayoutPhrase = ({ words }: Phrase): boolean =>
  !words[0]?.isRotated && !words[0]?.isLeader

export const isBold = ({ words }: Phrase): boolean =>
  words.reduce((sum, { font, text }) => sum + (font.isBold ? text.length : -text.length), 0) > 0

/** Whether `phrase` is long enough to be a line of a paragraph. */
export const isLongPhrase = (phrase: Phrase): boolean =>
  getWidth(phrase) >= MIN_PROSE_WIDTH * phrase.size

/** Whether `phrases`, from top to bottom, are mostly long lines that continue a sentence. */
export function isProse(phrases: Phrase[]): boolean {
  const longPhrases = phrases.filter(isLongPhrase)
  return (
    longPhrases.length >= Math.max(3, phrases.length * 0.4) &&
    computeRatio(longPhrases, ({ text }) => /^[\p{Ll}\p{Lo}]/u.test(text)) >= 0.35
  )
}
