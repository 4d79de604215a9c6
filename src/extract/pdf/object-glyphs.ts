import { isAscii } from 'node:buffer'
import type { PageHandles } from './document.ts'
import { type GlyphMetrics, toSimpleText } from './glyph-metrics.ts'
import { GlyphWriter } from './glyph-writer.ts'
import type { Glyph } from './glyphs.ts'
import { FORM_OBJECT, type PageObjects } from './objects.ts'
import type { Pdfium } from './pdfium.ts'

// PDFium's text page takes 40% of the time of extraction, because it measures each glyph again and
// analyses the direction of each line. A page of simple text is read from its objects instead.

// PDFium has no getter for an object's character codes and their positions. These are the indexes
// of the vectors' pointers in `CPDF_TextObject`, which is why package.json pins the version.
const CODES_START_INDEX = 26
const CODES_END_INDEX = 27
const POSITIONS_START_INDEX = 29
/** The code of a spacing adjustment in a `TJ` array. */
const KERNING_CODE = -1
const MAX_CODE = 0xffff
const STRING_PARAMETER = 3
const MAX_REPLACEMENT_BYTES = 16

/** Marked content whose `ActualText` replaces its glyphs, as browsers write a ligature. */
interface Replacement {
  text: string | undefined
  glyphCount: number
}

/**
 * As `readGlyphs` in the upright frame. Stops and returns false at text that needs the text page:
 * rotated, overprinted, out of order, inside a form object, or not simple left-to-right text.
 */
export function readObjectGlyphs(
  { pdfium, fonts }: PageHandles,
  { texts, others }: PageObjects,
  onGlyph: (glyph: Glyph) => void,
): boolean {
  const { native, scratch, memory } = pdfium
  const { FPDFPageObj_GetMatrix, FPDFTextObj_GetFont, FPDFTextObj_GetFontSize } = native
  if (others.some((object) => native.FPDFPageObj_GetType(object) === FORM_OBJECT)) return false
  const findReplacement = createReplacementFinder(pdfium)
  const writer = new GlyphWriter(onGlyph)
  let integerHeap = new Int32Array(memory.buffer)
  let floatHeap = new Float32Array(memory.buffer)
  let fontHandle = 0
  let metricsByCode: (GlyphMetrics | undefined)[] = []
  const updateViews = (): void => {
    // Growing the memory detaches its views.
    if (integerHeap.length > 0) return
    integerHeap = new Int32Array(memory.buffer)
    floatHeap = new Float32Array(memory.buffer)
  }
  for (const object of texts) {
    const replacement = findReplacement(object)
    const objectFont = FPDFTextObj_GetFont(object)
    if (objectFont !== fontHandle) {
      fontHandle = objectFont
      metricsByCode = fonts.getMetricsByCode(fontHandle)
      writer.font = fonts.getFont(fontHandle)
    }
    FPDFPageObj_GetMatrix(object, scratch)
    FPDFTextObj_GetFontSize(object, scratch + 24)
    const { floats } = pdfium
    const scaleX = floats[0] ?? 0
    const x = floats[4] ?? 0
    writer.object = object
    writer.baseline = -(floats[5] ?? 0)
    writer.size = (floats[6] ?? 0) * (floats[3] ?? 0)
    writer.emWidth = (floats[6] ?? 0) * scaleX
    if (floats[1] !== 0 || floats[2] !== 0 || !(writer.size > 0 && writer.emWidth > 0)) return false
    updateViews()
    const codesStart = (integerHeap[(object >> 2) + CODES_START_INDEX] ?? 0) >> 2
    const codeCount = ((integerHeap[(object >> 2) + CODES_END_INDEX] ?? 0) >> 2) - codesStart
    const positionsStart = (integerHeap[(object >> 2) + POSITIONS_START_INDEX] ?? 0) >> 2
    let isContinuation = false
    for (let index = 0; index < codeCount; index++) {
      updateViews()
      const code = integerHeap[codesStart + index] ?? 0
      if (code === KERNING_CODE) {
        isContinuation = false
        continue
      }
      if (code < 0 || code > MAX_CODE || (replacement && ++replacement.glyphCount > 1)) return false
      const offset = index === 0 ? 0 : (floatHeap[positionsStart + index - 1] ?? 0)
      const metrics = metricsByCode[code] ?? fonts.measureGlyph(fontHandle, code)
      const { text } = replacement ?? metrics
      if (text === undefined) return false
      if (!writer.addGlyph(text, metrics, x + offset * scaleX, isContinuation)) return false
      isContinuation = true
    }
  }
  writer.flush()
  return true
}

function createReplacementFinder(pdfium: Pdfium): (object: number) => Replacement | undefined {
  const { FPDFPageObj_CountMarks, FPDFPageObj_GetMark } = pdfium.native
  const replacementsByMark = new Map<number, Replacement | undefined>()
  const readMark = (mark: number): Replacement | undefined => readReplacement(pdfium, mark)
  return (object) => {
    for (let index = FPDFPageObj_CountMarks(object) - 1; index >= 0; index--) {
      const mark = FPDFPageObj_GetMark(object, index)
      const replacement = replacementsByMark.getOrInsertComputed(mark, readMark)
      if (replacement) return replacement
    }
    return undefined
  }
}

function readReplacement(pdfium: Pdfium, mark: number): Replacement | undefined {
  const { api, scratch } = pdfium
  if (api.FPDFPageObjMark_GetParamValueType(mark, 'ActualText') !== STRING_PARAMETER)
    return undefined
  const bytes = pdfium.withBuffer(MAX_REPLACEMENT_BYTES, (pointer) => {
    api.FPDFPageObjMark_GetParamBlobValue(
      mark,
      'ActualText',
      pointer,
      MAX_REPLACEMENT_BYTES,
      scratch,
    )
    const length = pdfium.integers[0] ?? 0
    return new Uint8Array(pdfium.memory.buffer).slice(
      pointer,
      pointer + Math.min(length, MAX_REPLACEMENT_BYTES),
    )
  })
  // The text page reads a longer text, and one in another encoding than ASCII or UTF-16.
  const isUtf16 = bytes[0] === 0xfe && bytes[1] === 0xff
  const isReadable =
    bytes.length > 0 && bytes.length < MAX_REPLACEMENT_BYTES && (isUtf16 || isAscii(bytes))
  const text = new TextDecoder(isUtf16 ? 'utf-16be' : 'utf-8').decode(bytes)
  return { text: isReadable ? toSimpleText(text) : undefined, glyphCount: 0 }
}
