import { formatCount } from '../../common/text/strings.ts'
import { createNoTextError, type ExtractionError } from '../errors.ts'
import type { Word } from './words.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: glyph ids appear as these
const MEANINGLESS_CHARACTERS = /[\0-\x1f\ue000-\uf8ff\ufffd]/g
// biome-ignore lint/suspicious/noControlCharactersInRegex: as above, without line breaks
const UNDECODED_CHARACTERS = /[\0-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]/g
const MIN_PLAUSIBLE_RATIO = 0.6
const MAX_MEANINGLESS_RATIO = 0.05

const countMatches = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0

/**
 * Replaces the character codes of each font that has no Unicode mapping with U+FFFD, unless they
 * are ASCII text, as in the bitmap fonts of TeX.
 */
export function replaceUnmappedCodes(words: Word[]): void {
  const unmappedWords = words.filter((word) => word.isUnmapped)
  for (const fontWords of Map.groupBy(unmappedWords, (word) => word.font).values()) {
    if (isPlausibleText(fontWords.map((word) => word.text).join(''))) continue
    for (const word of fontWords) word.text = '\ufffd'.repeat(word.text.length)
  }
  // A control character would end a line or a table row.
  for (const word of unmappedWords) word.text = word.text.replace(MEANINGLESS_CHARACTERS, '\ufffd')
}

/** Glyph ids and subset codes fall mostly on control characters, punctuation and capitals. */
function isPlausibleText(codes: string): boolean {
  return (
    countMatches(codes, /[a-z\d.,]/g) >= codes.length * MIN_PLAUSIBLE_RATIO &&
    countMatches(codes, MEANINGLESS_CHARACTERS) <= codes.length * MAX_MEANINGLESS_RATIO
  )
}

/** Replaces each character that has no meaning with U+FFFD, or a passage of them with one. */
export function markUndecodedCharacters(text: string): { text: string; count: number } {
  let count = 0
  const markedText = text.replace(UNDECODED_CHARACTERS, () => {
    count++
    return '\ufffd'
  })
  return {
    text: count > 0 ? markedText.replace(/(?:\ufffd\s*){8,}\ufffd/g, '\ufffd…') : text,
    count,
  }
}

export const createUndecodedPageError = (): ExtractionError =>
  createNoTextError("The PDF's text cannot be decoded, because its fonts have no Unicode mapping.")

export const formatUndecodedNotice = (count: number): string =>
  `[Characters on this page that could not be decoded, shown as \ufffd: ${formatCount(count)}. ` +
  'Their font has no Unicode mapping.]'
