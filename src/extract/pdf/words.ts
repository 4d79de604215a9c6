import { decodeSymbol } from './fonts.ts'
import { type Box, getCenterX, isOutside, measureGap } from './geometry.ts'
import type { Glyph, Separator, TextStyle } from './glyphs.ts'
import { findCrossingRule, findRulesBetween, type Rule, type Rules } from './rules.ts'

// Distances are in ems.
const MAX_BASELINE_SHIFT = 0.08
const MAX_LETTER_GAP = 0.4
const MAX_PLAIN_SPACE = 0.35
const STRIKE_MIN_HEIGHT = 0.17
const STRIKE_MAX_HEIGHT = 0.45
const MIN_LEADER_LENGTH = 4
const MIN_VERTICAL_RUN_LENGTH = 3
const COMMA = 0x2c
const FULL_STOP = 0x2e
const LETTER_A = 0x41
const UNDERSCORE = 0x5f
const MAX_LATIN_CODE = 0x7a
const ELLIPSIS = 0x2026
const IDEOGRAPH = /^[\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef]$/

/** Adjacent glyphs on one baseline. Plain words that are a space apart are kept as one. */
export interface Word extends Box, TextStyle {
  text: string
  baseline: number
  separator: Separator
  /** Whether `text` holds character codes of a font that has no Unicode mapping. */
  isUnmapped: boolean
  /** Whether the word is a row of dots or underscores. */
  isLeader: boolean
  /** The rule that passes through the word. */
  strike: Rule | undefined
}

/** Returns a word that is not drawn as text, such as a form value. */
export function createWord(text: string, box: Box, baseline: number, style: TextStyle): Word {
  return {
    text,
    left: box.left,
    top: box.top,
    right: box.right,
    bottom: box.bottom,
    baseline,
    font: style.font,
    size: style.size,
    isRotated: style.isRotated,
    separator: ' ',
    isUnmapped: false,
    isLeader: false,
    strike: undefined,
  }
}

/** Groups glyphs into words, and omits those outside the crop box. */
export class WordBuilder {
  readonly #cropBox: Box
  readonly #rules: Rules
  readonly #isVisible: (object: number) => boolean
  readonly #words: Word[] = []
  #currentWord: Word | undefined
  /**
   * The style of the last glyph, if it needed no special handling. A new baseline has a new style.
   */
  #plainStyle: TextStyle | undefined
  #previousCode = 0
  #skippedSeparator: Separator = ''
  #strikeBaseline = Number.NaN
  #strikeCandidates: Rule[] = []

  /** `isVisible` receives the handle of a text object. */
  constructor(cropBox: Box, rules: Rules, isVisible: (object: number) => boolean) {
    this.#isVisible = isVisible
    this.#cropBox = cropBox
    this.#rules = rules
  }

  addGlyph(glyph: Glyph): void {
    if (!this.#appendLetter(glyph)) this.#addAnyGlyph(glyph)
  }

  /** The fast path, for a plain letter that continues a word. Returns false for any other glyph. */
  #appendLetter({ box, style, code, separator, isUnmapped }: Glyph): boolean {
    const word = this.#currentWord
    if (!word || separator || isUnmapped || style !== this.#plainStyle) return false
    if (code <= UNDERSCORE || code > MAX_LATIN_CODE || box.left > this.#cropBox.right) return false
    if (box.right < word.right || box.left - word.right > MAX_LETTER_GAP * word.size) return false
    word.text += String.fromCharCode(code)
    word.right = box.right
    this.#previousCode = code
    return true
  }

  #addAnyGlyph(glyph: Glyph): void {
    const { box, style, code } = glyph
    const separator = this.#skippedSeparator === '\n' ? '\n' : glyph.separator
    if (isOutside(box, this.#cropBox)) {
      this.#skippedSeparator = separator
      this.#currentWord = undefined
      return
    }
    this.#skippedSeparator = ''
    const isPlainSpace = separator === ' ' && this.#isPlainSpace(glyph)
    this.#previousCode = code
    const symbol = decodeSymbol(style.font, code, glyph.isUnmapped)
    const text = symbol ?? decodeCodePoint(code)
    const isUnmapped = glyph.isUnmapped && !symbol
    const isLeader = code === FULL_STOP || code === UNDERSCORE || code === ELLIPSIS
    const strike = this.#findStrike(glyph)
    const isPlain =
      !symbol && !isUnmapped && !isLeader && !style.isRotated && this.#strikeCandidates.length === 0
    this.#plainStyle = isPlain ? style : undefined
    let word = this.#currentWord
    if (
      word &&
      (!separator || isPlainSpace) &&
      word.isLeader === isLeader &&
      word.isUnmapped === isUnmapped &&
      word.strike === strike &&
      isAdjacent(word, glyph)
    ) {
      word.text += isPlainSpace ? ` ${text}` : text
      // `extendBox` sees many object shapes, which makes it slow for a call per glyph.
      if (box.left < word.left) word.left = box.left
      if (box.right > word.right) word.right = box.right
      if (box.top < word.top) word.top = box.top
      if (box.bottom > word.bottom) word.bottom = box.bottom
      return
    }
    word = createWord(text, box, glyph.baseline, style)
    word.separator = separator
    word.isUnmapped = isUnmapped
    word.isLeader = isLeader
    word.strike = strike
    this.#currentWord = word
    this.#words.push(word)
  }

  buildWords(): Word[] {
    unmarkPunctuation(this.#words)
    markVerticalText(this.#words)
    return this.#words
  }

  /** Whether the space before `glyph` cannot be a cell boundary. Fewer words cost less time. */
  #isPlainSpace({ code, box, style, baseline }: Glyph): boolean {
    const word = this.#currentWord
    if (!word || code < LETTER_A || code > MAX_LATIN_CODE) return false
    if (this.#previousCode < LETTER_A && this.#previousCode !== COMMA) return false
    if (word.font !== style.font || word.size !== style.size || word.isRotated) return false
    if (word.text.length < 2 || box.left - word.right > MAX_PLAIN_SPACE * word.size) return false
    return !findCrossingRule(this.#rules.vertical, word.right - 0.5, box.left + 0.5, baseline)
  }

  #findStrike({ baseline, box, style, object }: Glyph): Rule | undefined {
    if (baseline !== this.#strikeBaseline) {
      this.#strikeBaseline = baseline
      const top = baseline - STRIKE_MAX_HEIGHT * style.size
      const bottom = baseline - STRIKE_MIN_HEIGHT * style.size
      this.#strikeCandidates = style.isRotated
        ? []
        : findRulesBetween(this.#rules.horizontal, top, bottom)
    }
    if (this.#strikeCandidates.length === 0) return undefined
    const x = getCenterX(box)
    const rule = this.#strikeCandidates.find(({ start, end }) => start < x && x < end)
    // A rule that passes through invisible text belongs to other content.
    return rule && this.#isVisible(object) ? rule : undefined
  }
}

function decodeCodePoint(code: number): string {
  if (code <= 0xffff) return String.fromCharCode(code)
  return code <= 0x10ffff ? String.fromCodePoint(code) : '\ufffd'
}

function isAdjacent(word: Word, { box, baseline, style }: Glyph): boolean {
  if (word.isRotated || style.isRotated) return word.isRotated === style.isRotated
  return (
    Math.abs(baseline - word.baseline) <= MAX_BASELINE_SHIFT * word.size &&
    Math.max(box.left - word.right, word.left - box.right) <= MAX_LETTER_GAP * word.size
  )
}

/** Clears `isLeader` where consecutive words have too few dots to be a leader. */
function unmarkPunctuation(words: Word[]): void {
  for (let start = 0; start < words.length; start++) {
    let end = start
    let length = 0
    for (; words[end]?.isLeader; end++) length += words[end]?.text.length ?? 0
    for (; start < end; start++) (words[start] as Word).isLeader = length >= MIN_LEADER_LENGTH
  }
}

/** Vertical text has upright glyphs, which would otherwise look like a grid of cells. */
function markVerticalText(words: Word[]): void {
  let start = 0
  for (let end = 1; end <= words.length; end++) {
    const upper = words[end - 1] as Word
    const lower = words[end]
    if (lower && isStackedIdeograph(upper, lower)) continue
    if (end - start >= MIN_VERTICAL_RUN_LENGTH) {
      for (const word of words.slice(start, end)) word.isRotated = true
    }
    start = end
  }
}

function isStackedIdeograph(upper: Word, lower: Word): boolean {
  const advance = (lower.baseline - upper.baseline) / upper.size
  return (
    advance > 0.4 &&
    advance < 1.3 &&
    measureGap(upper, lower) < 0 &&
    IDEOGRAPH.test(upper.text) &&
    IDEOGRAPH.test(lower.text)
  )
}

/** Concatenates `words` with their separators. `lineBreak` replaces each line break. */
export function joinWords(words: readonly Word[], lineBreak = ' '): string {
  let text = ''
  for (const word of words) {
    if (text) text += word.separator === '\n' ? lineBreak : word.separator
    text += word.text
  }
  return text
}
