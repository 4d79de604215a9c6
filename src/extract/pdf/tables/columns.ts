import { concatMap } from '../arrays.ts'
import { getWidth, type Interval, isOverlapping, measureGap } from '../geometry.ts'
import { createPhrase, type Line, type Phrase } from '../lines.ts'
import type { Word } from '../words.ts'

/** The least gap, in ems, at which a phrase can be two cells that are set tightly. */
const MIN_CELL_GAP = 0.36

interface Column extends Interval {
  /** The lines that have a phrase in the column. */
  lines: Set<Line>
}

/**
 * Returns the extent of each column of `lines`, from left to right. Narrow phrases are taken first,
 * so that a cell which spans columns does not merge them.
 */
export function findColumns(lines: Line[]): Interval[] {
  const entries = concatMap(lines, (line) => line.phrases.map((phrase) => ({ phrase, line }))).sort(
    (first, second) => getWidth(first.phrase) - getWidth(second.phrase),
  )
  let columns: Column[] = []
  for (const { phrase, line } of entries) {
    const overlapped = columns.filter((column) => isOverlapping(column, phrase))
    const [first, ...others] = overlapped
    if (!first) {
      columns.push({ left: phrase.left, right: phrase.right, lines: new Set([line]) })
      continue
    }
    // Intervals that never share a line are one column, with different indents or alignments.
    const isSpanning = overlapped.some((column, index) =>
      overlapped.slice(index + 1).some((other) => !column.lines.isDisjointFrom(other.lines)),
    )
    if (isSpanning || (first.lines.has(line) && others.length > 0)) continue
    first.lines.add(line)
    for (const { left, right } of [phrase, ...others]) {
      first.left = Math.min(first.left, left)
      first.right = Math.max(first.right, right)
    }
    for (const other of others) first.lines = first.lines.union(other.lines)
    if (others.length > 0) columns = columns.filter((column) => !others.includes(column))
  }
  return columns
    .map(({ left, right }) => ({ left, right }))
    .sort((first, second) => first.left - second.left)
}

/** Returns the indexes of the `columns` that `interval` overlaps. */
export const findOverlappedColumns = (interval: Interval, columns: Interval[]): number[] =>
  columns
    .map((column, index) => (isOverlapping(column, interval) ? index : -1))
    .filter((index) => index >= 0)

export function findNearestColumn(interval: Interval, columns: Interval[]): number {
  const gaps = columns.map((column) => measureGap(column, interval))
  return gaps.indexOf(Math.min(...gaps))
}

/** Splits a phrase that spans `columns` at each wide space that lies between two of them. */
export function splitAtGutters(phrase: Phrase, columns: Interval[]): Phrase[] {
  if (phrase.words.length < 2 || findOverlappedColumns(phrase, columns).length < 2) return [phrase]
  const parts: Word[][] = []
  for (const [index, word] of phrase.words.entries()) {
    const previous = phrase.words[index - 1]
    const isSameCell =
      previous &&
      (measureGap(previous, word) < MIN_CELL_GAP * word.size ||
        findNearestColumn(previous, columns) === findNearestColumn(word, columns))
    if (isSameCell) parts.at(-1)?.push(word)
    else parts.push([word])
  }
  return parts.length > 1 ? parts.map((words) => createPhrase(words, phrase.order)) : [phrase]
}

/** Returns the phrases of `line` by column. One that spans columns goes to the first. */
export function assignToColumns(line: Line, columns: Interval[]): Phrase[][] {
  const cells = columns.map((): Phrase[] => [])
  for (const phrase of concatMap(line.phrases, (whole) => splitAtGutters(whole, columns))) {
    const index = columns.findIndex((column) => isOverlapping(column, phrase))
    cells[index < 0 ? findNearestColumn(phrase, columns) : index]?.push(phrase)
  }
  return cells
}
