// Tesseract separates text from its background with one threshold for the whole image. That loses
// text in a shadow, and light text on a dark panel.
import type { GrayscaleImage } from '../types.ts'
import { createImage, resizeRows, WHITE } from './pixels.ts'

/** In pixels. Text covers less than half of a tile, so the median is the background. */
const TILE_SIZE = 48
const MAX_LEVEL_DEVIATION = 30
const MAX_DEVIATING_TILE_SHARE = 0.03
const MAX_INK_SHARE = 0.2
const MAX_DARK_LEVEL = 90
/** A prime, so that the samples do not fall in the same columns. */
const SAMPLE_STRIDE = 101
const NOISE_LEVEL = 10
/** Text in a shadow has less contrast, in proportion to its background. This bounds the gain. */
const MIN_CONTRAST_RANGE = 80

/** Returns an image with one pixel for each tile: its median level. */
function measureBackground({ pixels, width, height }: GrayscaleImage): GrayscaleImage {
  const background = createImage(Math.ceil(width / TILE_SIZE), Math.ceil(height / TILE_SIZE))
  const samples = new Uint8Array(TILE_SIZE ** 2)
  for (const index of background.pixels.keys()) {
    const left = (index % background.width) * TILE_SIZE
    const top = Math.floor(index / background.width) * TILE_SIZE
    let sampleCount = 0
    for (let y = top; y < Math.min(top + TILE_SIZE, height); y += 5) {
      for (let x = left; x < Math.min(left + TILE_SIZE, width); x += 5)
        samples[sampleCount++] = pixels[y * width + x] ?? 0
    }
    background.pixels[index] = computeMedian(samples.subarray(0, sampleCount))
  }
  return background
}

const computeMedian = (levels: Uint8Array): number => levels.toSorted()[levels.length >> 1] ?? 0

/** Makes light text on a dark background dark on light. Modifies `image`. */
export function invertIfDark(image: GrayscaleImage): void {
  const { pixels } = image
  // In a dim photograph the background is dark too, but the text is darker still.
  const samples = samplePixels(image).sort()
  const getPercentile = (share: number): number => samples[Math.floor(samples.length * share)] ?? 0
  const median = getPercentile(0.5)
  if (
    median >= MAX_DARK_LEVEL ||
    getPercentile(0.995) - median < 2 * (median - getPercentile(0.005))
  )
    return
  for (let index = 0; index < pixels.length; index++) pixels[index] = WHITE - (pixels[index] ?? 0)
}

export function hasUnevenBackground(image: GrayscaleImage): boolean {
  return measureDeviatingShare(measureBackground(image).pixels) > MAX_DEVIATING_TILE_SHARE
}

/** True for a page of text, and false for a texture. */
export const isMostlyBlank = (image: GrayscaleImage): boolean =>
  measureDeviatingShare(samplePixels(image)) < MAX_INK_SHARE

const samplePixels = ({ pixels }: GrayscaleImage): Uint8Array =>
  Uint8Array.from(
    { length: pixels.length / SAMPLE_STRIDE },
    (_, index) => pixels[index * SAMPLE_STRIDE] ?? 0,
  )

function measureDeviatingShare(levels: Uint8Array): number {
  const median = computeMedian(levels)
  const deviating = levels.filter((level) => Math.abs(level - median) > MAX_LEVEL_DEVIATION)
  return deviating.length / levels.length
}

/** Makes the background white, and whatever differs from it dark. Modifies `image`. */
export function flattenBackground(image: GrayscaleImage): void {
  const { pixels, width, height } = image
  const tiles = measureBackground(image)
  const readRow = (y: number): Uint8Array =>
    tiles.pixels.subarray(y * tiles.width, (y + 1) * tiles.width)
  // A quarter of the resolution is smooth enough, and takes a sixteenth of the memory.
  const background = resizeRows({ ...tiles, readRow }, TILE_SIZE / 4)
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const level = background.pixels[(y >> 2) * background.width + (x >> 2)] ?? 0
      const difference = (pixels[y * width + x] ?? 0) - level
      const range = Math.max(difference < 0 ? level : WHITE - level, MIN_CONTRAST_RANGE)
      const darkness = Math.max(Math.abs(difference) - NOISE_LEVEL, 0) / range
      pixels[y * width + x] = WHITE * Math.max(1 - darkness, 0)
    }
  }
}
