import type { GrayscaleImage } from '../types.ts'

/** An A4 page at 300 dpi. Tesseract needs about 4 bytes for each pixel. */
export const MAX_OCR_PIXELS = 8_700_000
/** A smaller image, such as a fill colour or a tracking pixel, cannot show a character. */
export const MIN_IMAGE_PIXELS = 64
export const WHITE = 255

/** The values of EXIF's orientation tag. 1 is upright; 3, 6 and 8 turn by 180°, 90° and 270°. */
export type Orientation = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8

export const createImage = (width: number, height: number): GrayscaleImage => ({
  pixels: new Uint8Array(width * height),
  width,
  height,
})

/** Scales by bilinear interpolation. It calls `readRow` once for each row that it needs. */
export function resizeRows(
  source: { width: number; height: number; readRow(y: number): Uint8Array },
  scale: number,
): GrayscaleImage {
  const image = createImage(Math.ceil(source.width * scale), Math.ceil(source.height * scale))
  const { pixels, width, height } = image
  const toSource = (position: number, size: number): number =>
    Math.min(Math.max((position + 0.5) / scale - 0.5, 0), size - 1)
  const columns = Float32Array.from({ length: width }, (_, x) => toSource(x, source.width))
  const rows = new Map<number, Uint8Array>()
  for (let y = 0; y < height; y++) {
    const sourceY = toSource(y, source.height)
    for (const key of rows.keys()) if (key < Math.floor(sourceY)) rows.delete(key)
    const [upper, lower] = [Math.floor(sourceY), Math.ceil(sourceY)].map((key) => {
      if (!rows.has(key)) rows.set(key, source.readRow(key))
      return rows.get(key)
    }) as [Uint8Array, Uint8Array]
    for (let x = 0; x < width; x++) {
      const sourceX = columns[x] ?? 0
      const top = interpolateAt(upper, sourceX)
      pixels[y * width + x] = top + (interpolateAt(lower, sourceX) - top) * (sourceY % 1) + 0.5
    }
  }
  return image
}

function interpolateAt(row: Uint8Array, position: number): number {
  const index = position | 0
  const left = row[index] ?? 0
  return left + ((row[index + 1] ?? left) - left) * (position - index)
}

/** Returns `image` as it is displayed with `orientation`. */
export function orientImage(image: GrayscaleImage, orientation: Orientation): GrayscaleImage {
  if (orientation === 1) return image
  const { pixels, width, height } = image
  const isTransposed = orientation >= 5
  const isXReversed = [2, 3, 7, 8].includes(orientation)
  const isYReversed = [3, 4, 6, 7].includes(orientation)
  const result = isTransposed ? createImage(height, width) : createImage(width, height)
  for (let y = 0; y < height; y++) {
    const row = isYReversed ? height - 1 - y : y
    for (let x = 0; x < width; x++) {
      const column = isXReversed ? width - 1 - x : x
      const index = isTransposed ? column * height + row : row * width + column
      result.pixels[index] = pixels[y * width + x] ?? 0
    }
  }
  return result
}

/** Returns the square of `size` pixels with the most edges, which is the likeliest to be text. */
export function cropDensestRegion(image: GrayscaleImage, size: number): GrayscaleImage {
  const { pixels, width, height } = image
  const region = createImage(Math.min(size, width), Math.min(size, height))
  const countEdges = (start: number): number => {
    let edgeCount = 0
    for (let y = 0; y < region.height; y += 7) {
      const rowStart = start + y * width
      for (let index = rowStart; index < rowStart + region.width - 2; index += 2)
        if (Math.abs((pixels[index] ?? 0) - (pixels[index + 2] ?? 0)) > 40) edgeCount++
    }
    return edgeCount
  }
  let best = { start: 0, edgeCount: 0 }
  for (let top = 0; top + region.height <= height; top += size >> 2) {
    for (let left = 0; left + region.width <= width; left += size >> 2) {
      const start = top * width + left
      const edgeCount = countEdges(start)
      if (edgeCount > best.edgeCount) best = { start, edgeCount }
    }
  }
  for (let y = 0; y < region.height; y++) {
    const start = best.start + y * width
    region.pixels.set(pixels.subarray(start, start + region.width), y * region.width)
  }
  return region
}
