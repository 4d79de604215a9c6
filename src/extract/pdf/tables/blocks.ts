import { concatMap } from '../arrays.ts'
import {
  computeBounds,
  getCenterX,
  getWidth,
  type Interval,
  isAligned,
  isOverlapping,
} from '../geometry.ts'
import { isBold, isLongPhrase, type Phrase } from '../lines.ts'
import { type CellLine, isFigure, isYear } from './cells.ts'

// Distances are in ems.
const MAX_ROW_PITCH = 4.2
const MAX_HEADER_PITCH = 2.6
const MAX_WRAP_PITCH = 1.5
const ALIGNMENT_TOLERANCE = 0.5
/** The most consecutive lines of one phrase, such as section labels and wrapped text. */
const MAX_SINGLE_LINE_COUNT = 8

/** The number of lines with which a new line is compared. */
const SAMPLE_LINE_COUNT = 12
const MAX_HEADING_LENGTH = 64
const SENTENCE = /^(?:\S+ ){4,}\S*\p{L}{3}[.!?]$/u
const MAX_COLUMN_COUNT = 100

/** The indexes of a run of lines. `end` is exclusive. */
interface LineRange {
  start: number
  end: number
}

export const isSentenceLine = (phrase: Phrase): boolean =>
  phrase.text.length > MAX_HEADING_LENGTH * (isBold(phrase) ? 1.5 : 1)

export const isSplitLine = ({ phrases }: CellLine): boolean =>
  phrases.length > 1 && phrases.length <= MAX_COLUMN_COUNT

/** Returns the distance between two baselines, in ems. */
export const measurePitch = (upper: CellLine, lower: CellLine): number =>
  (lower.baseline - upper.baseline) / Math.max(upper.size, lower.size)

/**
 * Returns the run of lines that ends before `end` and shares the columns of its last line. It grows
 * upwards, because a table's last rows show its columns better than its header does.
 */
export function findBlock(lines: CellLine[], end: number): LineRange {
  const sample = [lines[end - 1] as CellLine]
  let start = end - 1
  for (let index = start - 1; index >= 0 && start - index <= MAX_SINGLE_LINE_COUNT; index--) {
    const line = lines[index] as CellLine
    if (measurePitch(line, lines[index + 1] as CellLine) > MAX_ROW_PITCH) break
    if (!isSplitLine(line)) {
      if (isParagraphLine(line, sample)) break
      continue
    }
    if (!fitsColumns(line, sample) || isAboveHeader(line, sample)) break
    sample.unshift(line)
    sample.length = Math.min(sample.length, SAMPLE_LINE_COUNT)
    start = index
  }
  return { start, end }
}

/** Whether `line` runs from the first column across the second, and over most of the table. */
function isParagraphLine(line: CellLine, sample: CellLine[]): boolean {
  const extent = computeBounds(line.phrases)
  if (extent.right < (sample[0]?.phrases[1]?.left ?? 0) && sample.length > 1) return false
  const bounds = computeBounds(concatMap(sample, ({ phrases }) => phrases))
  const crossesColumns = sample.some(
    ({ phrases }) => phrases.filter((phrase) => isOverlapping(phrase, extent)).length > 1,
  )
  const isLeading = extent.left < bounds.left + 0.15 * getWidth(bounds)
  return crossesColumns && isLeading && getWidth(extent) > 0.6 * getWidth(bounds)
}

function fitsColumns(line: CellLine, sample: CellLine[]): boolean {
  const { phrases, size } = line
  const others = concatMap(sample, (other) => other.phrases)
  const alignedPhrases = phrases.filter((phrase) =>
    others.some((other) => isAligned(phrase, other, ALIGNMENT_TOLERANCE * size)),
  )
  if (
    alignedPhrases
      .slice(alignedPhrases[0] === phrases[0] ? 1 : 0)
      .some(({ text }) => isFigure(text))
  )
    return true
  const conflictCount = sample.filter(
    (other) =>
      hasSpanningPhrase(phrases, other.phrases) || hasSpanningPhrase(other.phrases, phrases),
  ).length
  if (conflictCount * 2 > sample.length) return false
  const freePhrases = phrases.filter(
    (phrase) => !others.some((other) => isOverlapping(phrase, other)),
  )
  // The rows of a sparse table can have no column in common.
  const isSparseRow =
    alignedPhrases.length + freePhrases.length >= phrases.length && !phrases.some(isLongPhrase)
  if (isSparseRow && measurePitch(line, sample[0] as CellLine) <= MAX_HEADER_PITCH) return true
  const overlapCount = phrases.length - freePhrases.length
  // A left-aligned heading need not overlap its right-aligned figures.
  return (
    overlapCount > 1 ||
    (overlapCount === 1 && phrases.length === sample[0]?.phrases.length && sample.length > 1)
  )
}

const hasSpanningPhrase = (phrases: Phrase[], others: Phrase[]): boolean =>
  phrases.some((phrase) => others.filter((other) => isOverlapping(phrase, other)).length > 1)

/** Whether `line` is the last row of another table, above the header that starts `sample`. */
function isAboveHeader(line: CellLine, sample: CellLine[]): boolean {
  const [top, next] = sample
  if (!top || !next || top.hasFigure) return false
  const isEmphasized = top.phrases.every(isBold) && !next.phrases.every(isBold)
  if (
    isEmphasized &&
    !line.phrases.every(isBold) &&
    measurePitch(line, top) > 1.2 * measurePitch(top, next)
  )
    return true
  const hasFigures = sample.some(({ hasFigure }) => hasFigure)
  const isSetApart = measurePitch(line, top) > 1.5 * Math.max(1.2, measurePitch(top, next))
  if (isSetApart && !line.hasFigure) {
    // The lines of a header are close together, and the rows of a form are evenly spaced.
    return measurePitch(line, top) > MAX_HEADER_PITCH && (hasFigures || top.phrases.every(isBold))
  }
  if (!line.hasFigure || !hasFigures) return false
  const values = top.phrases.slice(1)
  return (
    isSetApart ||
    (values.length > 1 && values.every((phrase) => isYear(phrase.text) || isBold(phrase)))
  )
}

/** Returns the index of the first line above `start` that is part of the header of `columns`. */
export function findHeaderStart(
  lines: CellLine[],
  start: number,
  columns: Interval[],
  maxLineCount: number,
): number {
  const [labelColumn, valueColumn] = columns
  const size = lines[start]?.size ?? 0
  const right = columns.at(-1)?.right ?? 0
  if (!labelColumn || !valueColumn) return start
  let headerStart = start
  for (let index = start - 1; index >= Math.max(0, start - maxLineCount); index--) {
    const line = lines[index] as CellLine
    const pitch = measurePitch(line, lines[index + 1] as CellLine)
    if (pitch > MAX_HEADER_PITCH || line.size > 1.3 * size || line.hasFigure) break
    const first = line.phrases[0] as Phrase
    const last = line.phrases.at(-1) as Phrase
    if (first.left < labelColumn.right && first.right > valueColumn.left) break
    if (!isSplitLine(line) && (isTitle(first, labelColumn, right) || SENTENCE.test(first.text)))
      break
    if (last.left > right + 2 * size || isSentenceLine(last)) break
    if (
      last.left >= labelColumn.right &&
      last.right > valueColumn.left - (isSplitLine(line) ? 10 * size : 0)
    )
      headerStart = index
    else if (headerStart - index > 3 || first.left >= labelColumn.right) break
  }
  return headerStart
}

/** A title is centred on the whole table, and a group heading on some of its value columns. */
function isTitle(phrase: Phrase, labelColumn: Interval, tableRight: number): boolean {
  const offset = getCenterX(phrase) - (labelColumn.left + tableRight) / 2
  return Math.abs(offset) < Math.min(3 * phrase.size, 0.25 * getWidth(labelColumn))
}

/** Returns the end of the lines from `end` to `limit` that continue a cell of the last row. */
export function findWrappedEnd(
  lines: CellLine[],
  end: number,
  limit: number,
  columns: Interval[],
): number {
  let index = end
  for (; index < limit; index++) {
    const line = lines[index] as CellLine
    const [phrase] = line.phrases
    if (!phrase || isSplitLine(line)) break
    const pitch = measurePitch(lines[index - 1] as CellLine, line)
    const isTotal =
      isFigure(phrase.text) &&
      columns.slice(1).some(({ right }) => Math.abs(right - phrase.right) < 0.5 * line.size)
    if (pitch > (isTotal ? MAX_HEADER_PITCH : MAX_WRAP_PITCH)) break
    const overlapped = columns.filter((column) => isOverlapping(column, phrase))
    if (overlapped.length !== 1) break
    const isOffset = pitch < 0.9
    if (overlapped[0] === columns[0] && !isOffset && !/^\p{Ll}/u.test(phrase.text)) break
  }
  return index
}
