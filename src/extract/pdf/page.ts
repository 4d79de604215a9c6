import { type Annotation, readAnnotations } from './annotations.ts'
import { findCheckboxes } from './checkboxes.ts'
import type { PageHandles } from './document.ts'
import { describeFont } from './fonts.ts'
import {
  containsCenter,
  getCenterY,
  getHeight,
  getWidth,
  type Matrix,
  transformCorners,
  UPRIGHT_FRAME,
} from './geometry.ts'
import { detectReadingFrame, type Glyph, LINE_END_HYPHEN, readGlyphs } from './glyphs.ts'
import { type Graphics, readGraphics } from './graphics.ts'
import { markScripts, markStruckText, moveDetachedScripts } from './inline-marks.ts'
import { layOutText } from './layout.ts'
import { readObjectGlyphs } from './object-glyphs.ts'
import { isTextVisible, listObjects, type PageObjects } from './objects.ts'
import { mergeRules } from './rules.ts'
import type { TableContinuation } from './tables/continuation.ts'
import {
  createUndecodedPageError,
  formatUndecodedNotice,
  markUndecodedCharacters,
  replaceUnmappedCodes,
} from './unmapped.ts'
import { createWord, type Word, WordBuilder } from './words.ts'

/** Form fields seldom declare a size. Lengths are in points. */
const FIELD_STYLE = { font: describeFont('FormField'), size: 10, isRotated: false }
const MAX_SINGLE_LINE_FIELD_HEIGHT = 28
const WORD_BREAK_HYPHEN = new RegExp(`${LINE_END_HYPHEN}(?<=\\p{Ll}.)(?=\\p{Ll})`, 'gu')

interface PageContent {
  words: Word[]
  graphics: Graphics
  annotations: Annotation[]
}

/**
 * Returns the text of a page, with its tables as Markdown, its form values and its comments.
 * Throws `ExtractionError` with the code `no_text` if none of its text can be decoded.
 */
export function readPage(
  handles: PageHandles,
  continuation: TableContinuation,
  onWords?: (words: Word[]) => void,
): string {
  const { words: drawnWords, graphics, annotations } = readContent(handles)
  const words = moveDetachedScripts(drawnWords)
  replaceUnmappedCodes(words)
  onWords?.(words)
  markScripts(words)
  markStruckText(words)
  const fields = annotations.filter(({ value }) => value).map(createFieldWord)
  const { boxes, marks } = findCheckboxes(graphics, words)
  const drawnBoxes = boxes.filter(
    (box) => !annotations.some((field) => field.value && containsCenter(field.box, box)),
  )
  const pageWords = marks.size > 0 ? words.filter((word) => !marks.has(word)) : words
  const { text, count } = markUndecodedCharacters(
    normalizeText(layOutText(pageWords, drawnBoxes, fields, graphics.rules, continuation)),
  )
  const summaries = annotations.map(({ summary }) => summary).filter(Boolean)
  if (count > 0 && summaries.length === 0 && !/[\p{L}\p{N}]/u.test(text))
    throw createUndecodedPageError()
  const notice = count > 0 && formatUndecodedNotice(count)
  return [text, summaries.join('\n'), notice].filter(Boolean).join('\n\n')
}

function readContent(handles: PageHandles): PageContent {
  const { pdfium, page } = handles
  const objects = listObjects(pdfium, page)
  const { content: simpleContent, result: isComplete } = buildContent(
    handles,
    objects,
    UPRIGHT_FRAME,
    (onGlyph) => readObjectGlyphs(handles, objects, onGlyph),
  )
  if (isComplete) return simpleContent
  const textPage = pdfium.native.FPDFText_LoadPage(page)
  const frame = detectReadingFrame(pdfium, textPage)
  const { content } = buildContent(handles, objects, frame, (onGlyph) =>
    readGlyphs(handles, textPage, frame, onGlyph),
  )
  pdfium.native.FPDFText_ClosePage(textPage)
  return content
}

/** Returns the content with the glyphs that `emitGlyphs` emits, and that function's result. */
function buildContent<Result>(
  handles: PageHandles,
  objects: PageObjects,
  frame: Matrix,
  emitGlyphs: (onGlyph: (glyph: Glyph) => void) => Result,
): { content: PageContent; result: Result } {
  const { pdfium, page } = handles
  pdfium.native.FPDF_GetPageBoundingBox(page, pdfium.scratch)
  const cropBox = transformCorners(pdfium.floats, frame)
  const graphics = readGraphics(pdfium, objects.others, frame)
  // An invisible signature or a note can have an empty rectangle anywhere.
  const annotations = readAnnotations(handles, frame).filter(
    ({ box }) => getWidth(box) === 0 || containsCenter(cropBox, box),
  )
  const { horizontal, vertical } = graphics.rules
  const strikes = annotations
    .flatMap(({ struckBoxes = [] }) => struckBoxes)
    .map((box) => ({ position: getCenterY(box), start: box.left, end: box.right }))
  const rules = {
    vertical,
    horizontal: strikes.length > 0 ? mergeRules([...horizontal, ...strikes]) : horizontal,
  }
  const builder = new WordBuilder(cropBox, rules, (object) => isTextVisible(pdfium, object))
  const result = emitGlyphs((glyph) => builder.addGlyph(glyph))
  return { content: { words: builder.buildWords(), graphics, annotations }, result }
}

function createFieldWord({ box, value }: Annotation): Word {
  const { size } = FIELD_STYLE
  const isMultiline = getHeight(box) > MAX_SINGLE_LINE_FIELD_HEIGHT
  const baseline = isMultiline ? box.top + size : getCenterY(box) + 0.3 * size
  return createWord(value.replace(/\s+/g, ' '), box, baseline, FIELD_STYLE)
}

function normalizeText(text: string): string {
  return (
    text
      // A hyphen that ended a line is removed in a word, and kept in "INV-2024".
      .replace(WORD_BREAK_HYPHEN, '')
      .replaceAll(LINE_END_HYPHEN, '-')
      // Ligatures and Arabic presentation forms would not match the letters of a search query.
      .replace(/[\ufb00-\ufdff\ufe70-\ufefc]+/g, (forms) => forms.normalize('NFKC'))
      .trim()
  )
}
