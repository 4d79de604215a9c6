import { describeFont } from './fonts.ts'
import type { GlyphMetrics } from './glyph-metrics.ts'
import { createGlyph, type Glyph, LINE_END_HYPHEN, type Separator } from './glyphs.ts'

// Distances are in ems.
const MIN_SPACE_WIDTH = 0.14
const MIN_LINE_SHIFT = 0.6
const HYPHEN = 0x2d
const LETTER = /\p{L}/u
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u

/** Infers the spaces, line breaks and line-end hyphens between glyphs. It buffers one glyph. */
export class GlyphWriter {
  // The properties of the current text object.
  object = 0
  font = describeFont('')
  baseline = Number.NaN
  size = Number.NaN
  emWidth = Number.NaN
  readonly #onGlyph: (glyph: Glyph) => void
  readonly #glyph = createGlyph()
  #hasPendingGlyph = false
  #isAfterBlank = false
  #previousCode = 0
  #previousCenter = Number.NaN
  #previousEnd = Number.NaN

  constructor(onGlyph: (glyph: Glyph) => void) {
    this.#onGlyph = onGlyph
  }

  /**
   * Adds `text` with its origin at `x`. Returns false if it starts before the previous glyph's
   * centre, or if it has a gap although it `isContinuation` of the same string, as letter-spaced
   * text has.
   */
  addGlyph(text: string, metrics: GlyphMetrics, x: number, isContinuation: boolean): boolean {
    if (!text) {
      this.#isAfterBlank = true
      return true
    }
    const glyph = this.#glyph
    const { box, style } = glyph
    const { baseline, size, emWidth } = this
    let separator: Separator = ''
    if (this.#hasPendingGlyph) {
      if (Math.abs(baseline - glyph.baseline) > MIN_LINE_SHIFT * Math.max(size, style.size)) {
        if (this.#isHyphenBefore(text)) glyph.code = LINE_END_HYPHEN.charCodeAt(0)
        else separator = '\n'
      } else if (x < this.#previousCenter) return false
      else if (this.#isAfterBlank) separator = ' '
      else if (x - this.#previousEnd > MIN_SPACE_WIDTH * emWidth) {
        if (isContinuation) return false
        separator = ' '
      }
    }
    this.flush()
    if (baseline !== glyph.baseline || size !== style.size || this.font !== style.font)
      glyph.style = { font: this.font, size, isRotated: false }
    glyph.object = this.object
    glyph.baseline = baseline
    glyph.separator = separator
    box.left = x + metrics.left * emWidth
    box.right = x + metrics.right * emWidth
    box.top = baseline + metrics.top * size
    box.bottom = baseline + metrics.bottom * size
    // The letters of a ligature share its box.
    for (let index = 0; index < text.length; index++) {
      this.flush()
      glyph.code = text.charCodeAt(index)
      this.#hasPendingGlyph = true
    }
    this.#previousCenter = x + (metrics.advance * emWidth) / 2
    this.#previousEnd = x + metrics.advance * emWidth
    this.#isAfterBlank = false
    return true
  }

  flush(): void {
    if (!this.#hasPendingGlyph) return
    this.#onGlyph(this.#glyph)
    this.#previousCode = this.#glyph.code
    this.#glyph.separator = ''
    this.#hasPendingGlyph = false
  }

  #isHyphenBefore(text: string): boolean {
    const { code, separator } = this.#glyph
    return (
      code === HYPHEN &&
      !separator &&
      LETTER.test(String.fromCharCode(this.#previousCode)) &&
      LETTER_OR_DIGIT.test(text)
    )
  }
}
