import type { PageHandles } from './document.ts'
import { describeFont, type Font } from './fonts.ts'
import {
  type Box,
  computeBounds,
  type Matrix,
  transformCorners,
  UPRIGHT_FRAME,
} from './geometry.ts'
import type { Pdfium } from './pdfium.ts'

const DIRECTION_SAMPLE_COUNT = 24
const SPACE = 0x20
const NO_BREAK_SPACE = 0xa0
const MAX_ASCII_CODE = 0x7f
const TAB = 0x09
const CARRIAGE_RETURN = 0x0d
/** PDFium's code for a hyphen that ends a line. */
const HYPHEN_MARK = 2
/** Stands for a hyphen that ends a line, until the page's text is complete. */
export const LINE_END_HYPHEN = '\ufffe'

/** The transforms from page space to the reading frame, for each quarter turn of the text. */
const FRAMES: readonly [Matrix, Matrix, Matrix, Matrix] = [
  UPRIGHT_FRAME,
  [0, 1, 1, 0, 0, 0],
  [-1, 0, 0, 1, 0, 0],
  [0, -1, -1, 0, 0, 0],
]

/** The white space that precedes a glyph or a word. */
export type Separator = '' | ' ' | '\n'

export interface TextStyle {
  font: Font
  /** The font size in points, after scaling. */
  size: number
  /** Whether the text does not run along the x axis of the reading frame. */
  isRotated: boolean
}

export interface Glyph {
  code: number
  /** The handle of its text object, or of an earlier one in the same word. */
  object: number
  box: Box
  baseline: number
  style: TextStyle
  separator: Separator
  /** If true, the font has no Unicode mapping, and `code` is the font's own character code. */
  isUnmapped: boolean
}

export const createGlyph = (): Glyph => ({
  code: 0,
  object: 0,
  box: computeBounds([]),
  baseline: NaN,
  style: { font: describeFont(''), size: 1, isRotated: false },
  separator: '',
  isUnmapped: false,
})

/** Returns the transform under which most of the page's text runs from left to right. */
export function detectReadingFrame(pdfium: Pdfium, textPage: number): Matrix {
  const { native, scratch } = pdfium
  const charCount = native.FPDFText_CountChars(textPage)
  const quarterTurns: number[] = []
  for (let index = 0; index < charCount; index += Math.ceil(charCount / DIRECTION_SAMPLE_COUNT)) {
    if (native.FPDFText_IsGenerated(textPage, index)) continue
    native.FPDFText_GetMatrix(textPage, index, scratch)
    const { 0: a = 1, 1: b = 0 } = pdfium.floats
    quarterTurns.push(Math.round(Math.atan2(b, a) / (Math.PI / 2)) & 3)
  }
  const counts = FRAMES.map((_, turn) => quarterTurns.filter((other) => other === turn).length)
  return FRAMES[counts.indexOf(Math.max(...counts))] ?? FRAMES[0]
}

/**
 * Calls `onGlyph` for each glyph in PDFium's reading order. This is the hot loop of extraction, so
 * it reuses one `Glyph`, and reads a style only where it can have changed.
 */
export function readGlyphs(
  handles: PageHandles,
  textPage: number,
  frame: Matrix,
  onGlyph: (glyph: Glyph) => void,
): void {
  const { pdfium } = handles
  const { native, scratch } = pdfium
  const { FPDFText_GetUnicode, FPDFText_GetLooseCharBox, FPDFText_GetCharOrigin } = native
  const { FPDFText_GetTextObject, FPDFText_HasUnicodeMapError, FPDFTextObj_GetFont } = native
  const readStyle = createStyleReader(handles, textPage, frame)
  const charCount = native.FPDFText_CountChars(textPage)
  const glyph = createGlyph()
  const { box } = glyph
  let previousFont = -1
  for (let index = 0; index < charCount; index++) {
    const code = FPDFText_GetUnicode(textPage, index)
    if (code === SPACE || code === NO_BREAK_SPACE) {
      glyph.separator ||= ' '
      continue
    }
    glyph.isUnmapped = FPDFText_HasUnicodeMapError(textPage, index) === 1
    if (code >= TAB && code <= CARRIAGE_RETURN && !glyph.isUnmapped) {
      glyph.separator = code === TAB ? glyph.separator || ' ' : '\n'
      continue
    }
    const isHyphen = code === HYPHEN_MARK && native.FPDFText_IsHyphen(textPage, index) === 1
    glyph.code = isHyphen ? LINE_END_HYPHEN.charCodeAt(0) : code
    const { top, bottom } = box
    FPDFText_GetLooseCharBox(textPage, index, scratch)
    transformCorners(pdfium.floats, frame, box)
    const hasMoved = box.top !== top || box.bottom !== bottom
    if (
      hasMoved ||
      glyph.separator ||
      glyph.isUnmapped ||
      code > MAX_ASCII_CODE ||
      glyph.style.font.symbolTypeface
    ) {
      const object = FPDFText_GetTextObject(textPage, index)
      glyph.object = object
      const font = FPDFTextObj_GetFont(object)
      if (hasMoved || font !== previousFont) {
        FPDFText_GetCharOrigin(textPage, index, scratch, scratch + 8)
        const { doubles } = pdfium
        glyph.baseline = (doubles[0] ?? 0) * frame[1] + (doubles[1] ?? 0) * frame[3]
        glyph.style = readStyle(index, object, font)
        previousFont = font
      }
    }
    onGlyph(glyph)
    glyph.separator = ''
  }
}

function createStyleReader(
  { pdfium, fonts }: PageHandles,
  textPage: number,
  frame: Matrix,
): (charIndex: number, object: number, fontHandle: number) => TextStyle {
  const { native, scratch } = pdfium
  const { FPDFText_GetMatrix, FPDFTextObj_GetFontSize } = native

  return (charIndex, object, fontHandle) => {
    const font = fonts.getFont(fontHandle)
    FPDFText_GetMatrix(textPage, charIndex, scratch)
    FPDFTextObj_GetFontSize(object, scratch + 24)
    const { floats } = pdfium
    const a = floats[0] ?? 1
    const b = floats[1] ?? 0
    const fontSize = floats[6] ?? 0
    const scale = Math.abs(a * (floats[3] ?? 1) - b * (floats[2] ?? 0)) / Math.sqrt(a * a + b * b)
    const advanceX = (a * frame[0] + b * frame[2]) * Math.sign(fontSize)
    const advanceY = a * frame[1] + b * frame[3]
    const isRotated = Math.abs(advanceY) > advanceX * 0.1
    return { font, size: Math.abs(fontSize) * scale || 1, isRotated }
  }
}
