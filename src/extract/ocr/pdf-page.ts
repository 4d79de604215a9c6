import { type PageHandles, withPdfDocument } from '../pdf/document.ts'
import {
  FORM_OBJECT,
  IMAGE_OBJECT,
  INVISIBLE_TEXT_MODE,
  MAX_FORM_DEPTH,
  TEXT_OBJECT,
} from '../pdf/objects.ts'
import { OPAQUE_WHITE } from '../pdf/page-image.ts'
import type { GrayscaleImage } from '../types.ts'
import { createImage, MAX_OCR_PIXELS, MIN_IMAGE_PIXELS } from './pixels.ts'

const GRAY_BITMAP = 1

/** Stamps, Bates numbers and the headers of courts and signing services are shorter. */
const MAX_STAMP_LENGTH = 500
/** The share of a page with a stamp that images must cover. */
const MIN_SCAN_COVERAGE = 0.3
/** Text that was converted to outlines has a path for each glyph or line. */
const MIN_OUTLINE_COUNT = 10

const POINTS_TO_300_DPI = 300 / 72
/** Some scanners declare a page of a few points. */
const MIN_PIXELS = 2_000_000
const MAX_SIDE = 30_000
/** PDFium scales an image into colour buffers of the output's size, so it renders in strips. */
const PIXELS_PER_STRIP = 1_000_000

/** Returns true if the page may show text that `text`, its text layer, lacks. */
export function needsOcr({ pdfium, page }: PageHandles, text: string): boolean {
  if (text.length > MAX_STAMP_LENGTH) return false
  const { native, scratch } = pdfium
  let imageArea = 0
  let otherObjectCount = 0
  let hasOcrLayer = false
  const visitObject = (object: number, parentScale: number, depth: number): void => {
    const type = native.FPDFPageObj_GetType(object)
    if (type !== IMAGE_OBJECT && type !== FORM_OBJECT) {
      otherObjectCount++
      hasOcrLayer ||=
        type === TEXT_OBJECT && native.FPDFTextObj_GetTextRenderMode(object) === INVISIBLE_TEXT_MODE
      return
    }
    native.FPDFPageObj_GetMatrix(object, scratch)
    const [a = 0, b = 0, c = 0, d = 0] = pdfium.floats
    // An image is a unit square, so its area is the determinant of its matrix.
    const scale = parentScale * Math.abs(a * d - b * c)
    if (type === IMAGE_OBJECT) {
      native.FPDFImageObj_GetImagePixelSize(object, scratch, scratch + 4)
      const [width = 0, height = 0] = pdfium.integers
      if (width * height >= MIN_IMAGE_PIXELS) imageArea += scale
    } else if (depth < MAX_FORM_DEPTH) {
      for (let index = native.FPDFFormObj_CountObjects(object) - 1; index >= 0; index--)
        visitObject(native.FPDFFormObj_GetObject(object, index), scale, depth + 1)
    }
  }
  for (let index = native.FPDFPage_CountObjects(page) - 1; index >= 0; index--)
    visitObject(native.FPDFPage_GetObject(page, index), 1, 0)
  if (!text.trim()) return imageArea > 0 || otherObjectCount >= MIN_OUTLINE_COUNT
  const pageArea = native.FPDF_GetPageWidthF(page) * native.FPDF_GetPageHeightF(page)
  return !hasOcrLayer && imageArea >= pageArea * MIN_SCAN_COVERAGE
}

/** Renders a page with its declared rotation, and without annotations, which have their own text. */
export const renderPdfPage = (bytes: Uint8Array, pageIndex: number): Promise<GrayscaleImage> =>
  withPdfDocument(bytes, (document) => document.withPage(pageIndex, renderPage))

function renderPage({ pdfium, page }: PageHandles): GrayscaleImage {
  const { native } = pdfium
  const pageWidth = native.FPDF_GetPageWidthF(page)
  const pageHeight = native.FPDF_GetPageHeightF(page)
  const getScale = (pixelCount: number): number => Math.sqrt(pixelCount / (pageWidth * pageHeight))
  const scale = Math.min(
    Math.max(POINTS_TO_300_DPI, getScale(MIN_PIXELS)),
    getScale(MAX_OCR_PIXELS),
    MAX_SIDE / Math.max(pageWidth, pageHeight),
  )
  const image = createImage(Math.ceil(pageWidth * scale), Math.ceil(pageHeight * scale))
  const { pixels, width, height } = image
  const stripHeight = Math.ceil(PIXELS_PER_STRIP / width)
  pdfium.withBuffer(width * stripHeight, (buffer) => {
    const bitmap = native.FPDFBitmap_CreateEx(width, stripHeight, GRAY_BITMAP, buffer, width)
    for (let top = 0; top < height; top += stripHeight) {
      native.FPDFBitmap_FillRect(bitmap, 0, 0, width, stripHeight, OPAQUE_WHITE)
      native.FPDF_RenderPageBitmap(bitmap, page, 0, -top, width, height, 0, 0)
      const byteCount = width * Math.min(stripHeight, height - top)
      pixels.set(new Uint8Array(pdfium.memory.buffer, buffer, byteCount), top * width)
    }
    native.FPDFBitmap_Destroy(bitmap)
  })
  return image
}
