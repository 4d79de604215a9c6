import { detectEntryFormat } from '../detect-format.ts'
import { createCorruptFileError } from '../errors.ts'
import { releaseIdleInstances } from '../idle-instances.ts'
import type {
  FileMetadata,
  GrayscaleImage,
  OcrLanguages,
  OcrResult,
  PageAddress,
} from '../types.ts'
import {
  flattenBackground,
  hasUnevenBackground,
  invertIfDark,
  isMostlyBlank,
} from './background.ts'
import { cropDensestRegion, type Orientation, orientImage } from './pixels.ts'
import { EMPTY_READING, parseReading, type Reading } from './reading.ts'
import { type Recognizer, SEGMENTATION, withTesseract } from './tesseract.ts'

const ROTATIONS: Orientation[] = [1, 6, 8, 3]
const PROBE_SIZE = 700
/** A reading this good rules out the other rotations. */
const CONCLUSIVE = { score: 25, confidence: 75 }
/** Layout analysis finds no block in a few words, so an image this small is also read as one. */
const MAX_SNIPPET_PIXELS = 1_000_000
/** The flattened image must read this much better, because it has artifacts at sharp edges. */
const MIN_FLATTENING_GAIN = 1.02

/** Renders the page at `address`. Throws `ExtractionError` if its image cannot be decoded. */
export async function renderOcrImage(
  file: { bytes: Uint8Array; metadata: FileMetadata },
  { entryPath, pageIndex }: PageAddress,
): Promise<GrayscaleImage> {
  const format = await detectEntryFormat(file, entryPath)
  const image = await format.renderPage?.(pageIndex)
  if (!image) throw createCorruptFileError()
  return image
}

export async function recognizeImage(
  image: GrayscaleImage,
  languages: OcrLanguages,
): Promise<OcrResult> {
  releaseIdleInstances()
  // The target of a WeakRef stays alive until the end of the task that accessed it.
  await new Promise((resolve) => setTimeout(resolve))
  const { text, confidence } = await withTesseract(languages, (recognize) =>
    readImage(recognize, image),
  )
  return { text, confidence }
}

function readImage(recognize: Recognizer, image: GrayscaleImage): Reading {
  invertIfDark(image)
  const isUneven = hasUnevenBackground(image)
  const probe = cropDensestRegion(image, PROBE_SIZE)
  if (isUneven) flattenBackground(probe)
  // The model has no orientation detection, so each rotation is tried, first on a small region.
  const probed = readBestRotation(recognize, probe, ROTATIONS)
  // A photograph's texture makes each pass slow, so only a plain page is tried in every rotation.
  const isPlainPage = !isUneven && isMostlyBlank(image)
  const rotations = isPlainPage && !isConclusive(probed) ? ROTATIONS : [probed.rotation]
  const plain = readBestRotation(recognize, image, rotations)
  if (!plain.score && image.pixels.length <= MAX_SNIPPET_PIXELS)
    return parseReading(recognize(image, SEGMENTATION.singleBlock))
  if (!isUneven || !(plain.score || probed.score)) return plain
  flattenBackground(image)
  const flattened = readBestRotation(recognize, image, rotations)
  return flattened.score > plain.score * MIN_FLATTENING_GAIN ? flattened : plain
}

const isConclusive = ({ score, confidence }: Reading): boolean =>
  score >= CONCLUSIVE.score && confidence >= CONCLUSIVE.confidence

function readBestRotation(
  recognize: Recognizer,
  image: GrayscaleImage,
  rotations: Orientation[],
): Reading & { rotation: Orientation } {
  let best = { ...EMPTY_READING, rotation: 1 as Orientation }
  for (const rotation of rotations) {
    const reading = parseReading(recognize(orientImage(image, rotation), SEGMENTATION.automatic))
    if (reading.score > best.score) best = { ...reading, rotation }
    if (isConclusive(best)) break
  }
  return best
}
