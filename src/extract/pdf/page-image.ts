import { type EncodedImage, MAX_IMAGE_SIDE, MAX_PNG_BYTES } from '../page-image.ts'
import { type PageHandles, withPdfDocument } from './document.ts'

const BGRA_BITMAP = 4
const BYTES_PER_PIXEL = 4
export const OPAQUE_WHITE = 0xffffffff
const DRAW_ANNOTATIONS = 0x01
const RGBA_BYTE_ORDER = 0x10
const PNG_COMPRESSION_LEVEL = 3

/** Renders a page in colour, with its annotations. Returns nothing if there is no such page. */
export async function encodePdfPage(
  bytes: Uint8Array,
  pageIndex: number,
): Promise<EncodedImage | undefined> {
  const png = await withPdfDocument(bytes, (document) =>
    pageIndex < document.pageCount ? document.withPage(pageIndex, renderPng) : undefined,
  )
  if (!png) return undefined
  if (png.length <= MAX_PNG_BYTES) return { mediaType: 'image/png', bytes: png }
  return (await import('../ocr/picture.ts')).encodePicture(png, 'PNG', 0)
}

function renderPng({ pdfium, page, form }: PageHandles): Uint8Array {
  const { native, scratch } = pdfium
  const sides = [native.FPDF_GetPageWidthF(page), native.FPDF_GetPageHeightF(page)]
  const scale = MAX_IMAGE_SIDE / Math.max(...sides)
  const [width = 1, height = 1] = sides.map((side) => Math.round(side * scale) || 1)
  const stride = width * BYTES_PER_PIXEL
  return pdfium.withBuffer(stride * height, (buffer) => {
    const bitmap = native.FPDFBitmap_CreateEx(width, height, BGRA_BITMAP, buffer, stride)
    native.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, OPAQUE_WHITE)
    const flags = DRAW_ANNOTATIONS | RGBA_BYTE_ORDER
    native.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags)
    if (form) {
      // Only the form environment draws the values of fields.
      native.FORM_OnAfterLoadPage(page, form)
      native.FPDF_FFLDraw(form, bitmap, page, 0, 0, width, height, 0, flags)
      native.FORM_OnBeforeClosePage(page, form)
    }
    native.FPDFBitmap_Destroy(bitmap)
    const byteCount = native.EPDF_PNG_EncodeRGBA(
      buffer,
      width,
      height,
      stride,
      PNG_COMPRESSION_LEVEL,
      scratch,
    )
    if (!byteCount) throw new WebAssembly.RuntimeError('EPDF_PNG_EncodeRGBA failed')
    const [pointer = 0] = pdfium.integers
    const png = new Uint8Array(pdfium.memory.buffer, pointer, byteCount).slice()
    pdfium.free(pointer)
    return png
  })
}
