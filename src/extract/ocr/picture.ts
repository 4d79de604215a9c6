/// <reference path="../wasm.d.ts" />
import {
  AlphaAction,
  ColorSpace,
  type IMagickImage,
  ImageMagick,
  Interlace,
  initializeImageMagick,
  MagickColors,
  MagickError,
  type MagickFormat,
  MagickImage,
  MagickImageCollection,
  MagickReadSettings,
  ResourceLimits,
} from '@imagemagick/magick-wasm'
import { createCorruptFileError } from '../errors.ts'
import { MB } from '../limits.ts'
import { type EncodedImage, MAX_IMAGE_SIDE, MAX_PNG_BYTES } from '../page-image.ts'
import type { Content, GrayscaleImage } from '../types.ts'
import {
  MAX_OCR_PIXELS,
  MIN_IMAGE_PIXELS,
  type Orientation,
  orientImage,
  resizeRows,
  WHITE,
} from './pixels.ts'
import { MemoryCap, withOverrides } from './wasm-runtime.ts'

/** For the decoder and the file together. The decoded page adds `MAX_OCR_PIXELS` bytes. */
const MEMORY_BUDGET_BYTES = 72 * MB
/** An A4 page at 250 dpi. A photograph's texture takes more memory and time than a scan. */
const MAX_PHOTO_OCR_PIXELS = 6_000_000
/** Text on a screen is about 12 pixels high, and Tesseract reads best at 30. */
const MAX_SCALE = 2.5
const MAX_OCR_SIDE = 30_000
const JPEG_QUALITY = 80

/** Returns a page that awaits OCR for each page of a TIFF, and one for any other picture. */
export function readPicture(bytes: Uint8Array, format: MagickFormat): Promise<Content> {
  return withImageMagick(bytes, () => {
    const frames = MagickImageCollection.create()
    frames.ping(
      bytes,
      new MagickReadSettings({ format, ...(format !== 'TIFF' && { frameCount: 1 }) }),
    )
    const pages = Array.from(frames, ({ width, height }, pageIndex) => ({
      text: '',
      ...(width * height >= MIN_IMAGE_PIXELS && { ocrAddress: { entryPath: [], pageIndex } }),
    }))
    return { unit: 'page', pages }
  })
}

/** Returns the page upright, on a white background, and at the resolution that suits OCR. */
export async function renderPicture(
  bytes: Uint8Array,
  format: MagickFormat,
  pageIndex: number,
): Promise<GrayscaleImage> {
  const { image, orientation } = await withDecodedPage(
    bytes,
    format,
    pageIndex,
    MAX_PHOTO_OCR_PIXELS,
    (picture) => ({
      image: exportPixels(picture, format === 'JPEG' ? MAX_PHOTO_OCR_PIXELS : MAX_OCR_PIXELS),
      orientation: (picture.orientation || 1) as Orientation,
    }),
  )
  return orientImage(image, orientation)
}

/** Returns the page upright, on a white background, and without its metadata. */
export function encodePicture(
  bytes: Uint8Array,
  format: MagickFormat,
  pageIndex: number,
): Promise<EncodedImage> {
  // The scaled copy needs memory too, so a JPEG is decoded at a smaller size than for OCR.
  return withDecodedPage(bytes, format, pageIndex, 2 * MAX_IMAGE_SIDE ** 2, (picture) => {
    // Unlike `resize`, `scale` allocates no intermediate image.
    if (Math.max(picture.width, picture.height) > MAX_IMAGE_SIDE)
      picture.scale(MAX_IMAGE_SIDE, MAX_IMAGE_SIDE)
    picture.autoOrient()
    picture.colorSpace = ColorSpace.sRGB
    picture.backgroundColor = MagickColors.White
    picture.alpha(AlphaAction.Remove)
    picture.strip()
    const encodeAs = (outputFormat: MagickFormat): Uint8Array =>
      picture.write(outputFormat, (data) => data.slice())
    const png = format === 'JPEG' ? undefined : encodeAs('PNG')
    if (png && png.length <= MAX_PNG_BYTES) return { mediaType: 'image/png', bytes: png }
    picture.quality = JPEG_QUALITY
    return { mediaType: 'image/jpeg', bytes: encodeAs('JPEG') }
  })
}

function withDecodedPage<Result>(
  bytes: Uint8Array,
  format: MagickFormat,
  pageIndex: number,
  maxJpegPixels: number,
  callback: (picture: IMagickImage) => Result,
): Promise<Result> {
  return withImageMagick(bytes, () => {
    const settings = new MagickReadSettings({ format, frameIndex: pageIndex, frameCount: 1 })
    if (format === 'JPEG')
      settings.setDefine('jpeg:size', selectJpegSize(bytes, settings, maxJpegPixels))
    return ImageMagick.read(bytes, settings, callback)
  })
}

/** Returns the size at which to decode, which the decoder rounds up to eighths of the full size. */
function selectJpegSize(
  bytes: Uint8Array,
  settings: MagickReadSettings,
  maxJpegPixels: number,
): string {
  const header = MagickImage.create()
  header.ping(bytes, settings)
  const { width, height, interlace } = header
  // A progressive JPEG's coefficients take as much memory again as its pixels.
  const isLargeProgressive = interlace !== Interlace.NoInterlace && width * height > maxJpegPixels
  const maxPixels = isLargeProgressive ? maxJpegPixels / 2 : maxJpegPixels
  const scale = Math.min(1, Math.sqrt(maxPixels / (width * height)))
  return `${Math.ceil(width * scale)}x${Math.ceil(height * scale)}`
}

/** Converts one row at a time, because ImageMagick's own operations copy the whole picture. */
function exportPixels(picture: IMagickImage, maxPixels: number): GrayscaleImage {
  const { width, height } = picture
  const scale = Math.min(
    MAX_SCALE,
    Math.sqrt(maxPixels / (width * height)),
    MAX_OCR_SIDE / Math.max(width, height),
  )
  // Intensity ignores the black channel of CMYK, so that is exported in the place of alpha.
  const isCmyk = picture.colorSpace === ColorSpace.CMYK
  return picture.getPixels((pixels) => {
    const readRow = (y: number): Uint8Array => {
      const samples = pixels.toByteArray(0, y, width, 1, isCmyk ? 'IK' : 'IA') ?? []
      const row = new Uint8Array(width)
      for (let x = 0; x < width; x++) {
        const complement = WHITE - (samples[2 * x] ?? 0)
        const weight = (samples[2 * x + 1] ?? 0) / WHITE
        row[x] = isCmyk ? complement * (1 - weight) : WHITE - complement * weight
      }
      return row
    }
    return resizeRows({ width, height, readRow }, scale)
  })
}

/**
 * The library keeps one permanent instance, and has no option to cap its memory. So this intercepts
 * the instantiation and clears the internal `_api`, which is why package.json pins the version.
 * Calls must not overlap.
 */
async function withImageMagick<Result>(bytes: Uint8Array, callback: () => Result): Promise<Result> {
  const { default: wasmModule } = await import('@imagemagick/magick-wasm/magick.wasm')
  const memoryCap = new MemoryCap(MEMORY_BUDGET_BYTES - bytes.length)
  class CappedInstance extends WebAssembly.Instance {
    constructor(module: WebAssembly.Module, imports: WebAssembly.Imports) {
      super(module, imports)
      memoryCap.applyTo(this)
    }
  }
  try {
    await withOverrides(WebAssembly, { Instance: CappedInstance }, () =>
      initializeImageMagick(wasmModule),
    )
    // Its fallback for pixels is a file, which would be on the JavaScript heap.
    ResourceLimits.disk = 0n
    const result = callback()
    if (memoryCap.isExceeded) throw memoryCap.createError()
    return result
  } catch (error) {
    const isOverLimit = error instanceof MagickError && /exceeds|exhausted/i.test(error.message)
    if (memoryCap.isExceeded || isOverLimit) throw memoryCap.createError()
    throw error instanceof MagickError ? createCorruptFileError() : error
  } finally {
    Reflect.set(ImageMagick, '_api', undefined)
  }
}
