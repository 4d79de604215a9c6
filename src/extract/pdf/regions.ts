import { computeBounds, type Interval, isOverlapping } from './geometry.ts'
import { isProse, type Phrase } from './lines.ts'

/** The upward move, in ems, with which the next column of a page starts. */
const MIN_COLUMN_JUMP = 3
const MIN_COLUMN_LINE_COUNT = 4
const MAX_SAMPLE_LENGTH = 400

/**
 * Splits `phrases`, which are in drawing order, at the start of each column of a multi-column
 * page. Text in different regions can share a baseline without being related.
 */
export function splitIntoRegions(phrases: Phrase[]): Phrase[][] {
  const regions: Phrase[][] = []
  let start = 0
  for (let index = 1; index < phrases.length; index++) {
    const [previous, next] = [phrases[index - 1] as Phrase, phrases[index] as Phrase]
    if (previous.baseline - next.baseline < MIN_COLUMN_JUMP * previous.size) continue
    const before = phrases.slice(Math.max(start, index - MAX_SAMPLE_LENGTH), index)
    if (!areColumns(before, phrases.slice(index, index + MAX_SAMPLE_LENGTH))) continue
    regions.push(phrases.slice(start, index))
    start = index
  }
  return [...regions, phrases.slice(start)]
}

/** Whether the end of `before` and the start of `after` are side by side, and one is prose. */
function areColumns(before: Phrase[], after: Phrase[]): boolean {
  const next = after[0] as Phrase
  const isLeftToRight = (before.at(-1) as Phrase).left < next.left
  const nextSide: Interval = isLeftToRight
    ? { left: next.left, right: Infinity }
    : { left: -Infinity, right: next.right }
  const firstColumn = before.slice(
    before.findLastIndex((phrase) => isOverlapping(phrase, nextSide) || phrase.bottom < next.top) +
      1,
  )
  const bounds = computeBounds(firstColumn)
  const end = after.findIndex((phrase) => isOverlapping(phrase, bounds))
  const columns = [firstColumn, end < 0 ? after : after.slice(0, end)]
  return (
    columns.every((column) => countBaselines(column) >= MIN_COLUMN_LINE_COUNT) &&
    columns.some(isProse)
  )
}

const countBaselines = (phrases: Phrase[]): number =>
  new Set(phrases.map(({ baseline }) => Math.round(baseline))).size
