import { Buffer } from 'node:buffer'
import { describeFont, type Font } from './fonts.ts'
import { type GlyphMetrics, measureGlyph } from './glyph-metrics.ts'
import type { Pdfium } from './pdfium.ts'

const MAX_FONT_COUNT = 24

interface Entry {
  font: Font
  /** A text object that references the font. */
  holder: number
  metricsByCode: (GlyphMetrics | undefined)[]
}

/**
 * Keeps a document's recent fonts loaded. PDFium frees a font with the last page that uses it, and
 * would parse it again for the next.
 */
export class FontCache {
  readonly #pdfium: Pdfium
  readonly #document: number
  /** By font handle, oldest first. */
  readonly #entries = new Map<number, Entry>()

  constructor(pdfium: Pdfium, document: number) {
    this.#pdfium = pdfium
    this.#document = document
  }

  getFont(handle: number): Font {
    return this.#getEntry(handle).font
  }

  /** Returns the array in which `measureGlyph` stores its results. */
  getMetricsByCode(handle: number): Entry['metricsByCode'] {
    return this.#getEntry(handle).metricsByCode
  }

  measureGlyph(handle: number, code: number): GlyphMetrics {
    const { metricsByCode } = this.#getEntry(handle)
    metricsByCode[code] ??= measureGlyph(this.#pdfium, this.#document, handle, code)
    return metricsByCode[code]
  }

  /** Releases the oldest fonts until `count` remain. */
  trim(count = MAX_FONT_COUNT): void {
    for (const [handle, { holder }] of this.#entries) {
      if (this.#entries.size <= count) return
      this.#pdfium.native.FPDFPageObj_Destroy(holder)
      this.#entries.delete(handle)
    }
  }

  #getEntry(handle: number): Entry {
    return this.#entries.getOrInsertComputed(handle, () => ({
      holder: this.#pdfium.native.FPDFPageObj_CreateTextObj(this.#document, handle, 1),
      font: describeFont(this.#readName(handle)),
      metricsByCode: [],
    }))
  }

  #readName(handle: number): string {
    const { native, memory } = this.#pdfium
    const length = native.FPDFFont_GetBaseFontName(handle, 0, 0)
    return this.#pdfium.withBuffer(length + 1, (pointer) => {
      native.FPDFFont_GetBaseFontName(handle, pointer, length)
      return Buffer.from(memory.buffer, pointer, Math.max(0, length - 1)).toString('latin1')
    })
  }
}
