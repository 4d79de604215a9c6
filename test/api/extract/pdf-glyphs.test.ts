import { expect, test } from 'vitest'
import { withPdfDocument } from '../../../src/extract/pdf/document.ts'
import { UPRIGHT_FRAME } from '../../../src/extract/pdf/geometry.ts'
import { type Glyph, readGlyphs } from '../../../src/extract/pdf/glyphs.ts'
import { readObjectGlyphs } from '../../../src/extract/pdf/object-glyphs.ts'
import { listObjects } from '../../../src/extract/pdf/objects.ts'
import { extractPageTexts } from '../../support/extracted-text.ts'
import { buildPdf, drawText } from '../../support/files.ts'

const drawOperators = (operators: string) => `BT /F 10 Tf 72 700 Td ${operators} ET\n`

/** Returns the glyphs from the page's objects, and from PDFium's text page. */
const readBothWays = (content: string) =>
  withPdfDocument(buildPdf([{ content }]), (document) =>
    document.withPage(0, (handles) => {
      const { pdfium, page } = handles
      const actual: string[] = []
      const expected: string[] = []
      const formatGlyph = ({ separator, code, box, baseline, style }: Glyph) =>
        [separator, code, ...[...Object.values(box), baseline, style.size].map(Math.round)].join()
      const isComplete = readObjectGlyphs(handles, listObjects(pdfium, page), (glyph) =>
        actual.push(formatGlyph(glyph)),
      )
      const textPage = pdfium.native.FPDFText_LoadPage(page)
      readGlyphs(handles, textPage, UPRIGHT_FRAME, (glyph) => expected.push(formatGlyph(glyph)))
      pdfium.native.FPDFText_ClosePage(textPage)
      return { isComplete, actual, expected }
    }),
  )

// A failure after an upgrade of PDFium means that the layout of `CPDF_TextObject` has changed.
test.each([
  ['lines', drawText(72, 700, 'Net pay') + drawText(72, 680, '2,310.00', 'Bold', 14)],
  ['kerning and implied spaces', drawOperators('[(A) 80 (V) -300 (to) 20 (do)] TJ')],
  ['one object for each glyph', drawOperators('(a) Tj 5.56 0 Td ( ) Tj 2.78 0 Td (b) Tj')],
  ['scaled text', `2 0 0 0.5 0 0 cm ${drawOperators('80 Tz 3 Tw (wide text) Tj')}`],
  ['a hyphen that ends a line', drawText(72, 700, 'pay-') + drawText(72, 688, 'ment')],
])('the objects of a page have the same glyphs as its text page: %s', async (_, content) => {
  const { isComplete, actual, expected } = await readBothWays(content)
  expect(isComplete).toBe(true)
  expect(actual).toEqual(expected)
})

test.each([
  ['overprinted', drawText(72, 700, 'Total') + drawText(72.3, 700, 'Total'), 'Total'],
  ['drawn backwards', drawText(100, 700, 'due') + drawText(72, 700, 'Total'), 'Total due'],
  ['letter-spaced', drawOperators('2 Tc (Total) Tj'), 'Total'],
  ['replaced', drawOperators('/Span << /ActualText (one) >> BDC (xyz) Tj EMC'), 'one'],
  [
    'a replaced ligature',
    drawOperators('(e) Tj /Span << /ActualText (ff) >> BDC (X) Tj EMC (ect) Tj'),
    'effect',
  ],
])('reads text that is %s', async (_, content, expected) => {
  expect(await extractPageTexts(buildPdf([{ content }]))).toEqual([expected])
})
