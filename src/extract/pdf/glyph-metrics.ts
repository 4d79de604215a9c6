import { type Box, transformCorners, UPRIGHT_FRAME } from './geometry.ts'
import type { Pdfium } from './pdfium.ts'

/** The left-to-right characters that PDFium's text page passes through without reordering. */
const SIMPLE_TEXT = new RegExp(
  String.raw`^[\t\r\n -~\xa0-\xac\xae-\u02ff\u0370-\u052f\u1e00-\u1fff` +
    String.raw`\u2010-\u2027\u2030-\u205e\u2070-\u2bff\uf020-\uf0ff\ufb00-\ufb06]*$`,
)
const PROBE_FONT_SIZE = 100

/** A glyph's characters, and its box in ems from its origin. */
export interface GlyphMetrics extends Box {
  /** '' for a blank glyph. Undefined if it has no Unicode mapping, or is not simple text. */
  text: string | undefined
  /** The distance to the next glyph's origin, in ems. */
  advance: number
}

/** Returns `text` without white space, if it is simple left-to-right text. */
export const toSimpleText = (text: string): string | undefined =>
  SIMPLE_TEXT.test(text) ? text.trim() : undefined

/** Measures the glyph `code` of the font `fontHandle`, by drawing it on a temporary page. */
export function measureGlyph(
  pdfium: Pdfium,
  document: number,
  fontHandle: number,
  code: number,
): GlyphMetrics {
  const { native, scratch } = pdfium
  const probeDocument = native.FPDF_CreateNewDocument()
  const page = native.FPDFPage_New(probeDocument, 0, PROBE_FONT_SIZE, PROBE_FONT_SIZE)
  const object = native.FPDFPageObj_CreateTextObj(document, fontHandle, PROBE_FONT_SIZE)
  native.FPDFPage_InsertObject(page, object)
  /** Returns the right edge of the object. */
  const drawGlyphs = (glyphCount: number): number => {
    pdfium.integers.fill(code, 0, glyphCount)
    native.FPDFText_SetCharcodes(object, scratch, glyphCount)
    // A transform makes PDFium compute the object's bounds.
    native.FPDFPageObj_Transform(object, 1, 0, 0, 1, 0, 0)
    native.FPDFPageObj_GetBounds(object, scratch, scratch + 4, scratch + 8, scratch + 12)
    return pdfium.floats[2] ?? 0
  }
  // PDFium skips an object without width, such as one glyph that has no outline. So the probe has
  // two glyphs, and their distance is the advance.
  const advance = Math.abs(drawGlyphs(1) - drawGlyphs(2)) / PROBE_FONT_SIZE
  const textPage = native.FPDFText_LoadPage(page)
  const text = readFirstGlyphText(pdfium, textPage)
  native.FPDFText_GetLooseCharBox(textPage, 0, scratch)
  const corners = pdfium.floats.slice(0, 4).map((length) => length / PROBE_FONT_SIZE)
  const { left, top, right, bottom } = transformCorners(corners, UPRIGHT_FRAME)
  native.FPDFText_ClosePage(textPage)
  native.FPDF_ClosePage(page)
  native.FPDF_CloseDocument(probeDocument)
  // A glyph of a vertical font has no horizontal advance.
  return { text: advance > 0 ? text : undefined, advance, left, top, right, bottom }
}

function readFirstGlyphText({ native }: Pdfium, textPage: number): string | undefined {
  const charCount = native.FPDFText_CountChars(textPage)
  let text = ''
  for (let index = 0; index < charCount / 2; index++) {
    const code = native.FPDFText_GetUnicode(textPage, index)
    const character = String.fromCharCode(code)
    const isUnmapped = character !== ' ' && native.FPDFText_HasUnicodeMapError(textPage, index)
    if (isUnmapped || code > 0xffff) return undefined
    text += character
  }
  return text ? toSimpleText(text) : undefined
}
