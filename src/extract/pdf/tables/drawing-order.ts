import { computeRatio } from '../arrays.ts'
import { isLongPhrase, type Phrase } from '../lines.ts'
import type { Row } from './rows.ts'

/**
 * Whether the cells of each row belong together: they are drawn together, or each row has a label.
 * A note in the margin shares its baselines with rows that it does not label.
 */
export const hasRelatedCells = (rows: Row[]): boolean => isDrawnByRow(rows) || hasLabelColumn(rows)

function isDrawnByRow(rows: Row[]): boolean {
  const starts = rows.map((row) => row.find((cell) => cell.length > 0)?.[0]?.order ?? 0)
  const ends = rows.map((row) => row.findLast((cell) => cell.length > 0)?.[0]?.order ?? 0)
  const isInOrder = (start: number, index: number): boolean => start > (ends[index] ?? 0)
  return rows.length < 2 || computeRatio(starts.slice(1), isInOrder) >= 0.7
}

function hasLabelColumn(rows: Row[]): boolean {
  const hasSentence = (row: Row): boolean => row.slice(2).flat().some(isLongPhrase)
  if (computeRatio(rows, hasSentence) > 0.5) return false
  const labels = rows.flatMap(([cell = []]) => cell.slice(0, 1))
  const lowercaseRatio = computeRatio(labels, ({ text }) => /^\p{Ll}/u.test(text))
  return labels.length >= rows.length * 0.75 && (lowercaseRatio < 0.25 || lowercaseRatio === 1)
}

/** Whether one column is complete before the other starts, as separate text boxes are. */
export function isDrawnByColumn([first = [], second = []]: Phrase[][]): boolean {
  const precedes = (earlier: Phrase[], later: Phrase[]): boolean =>
    (earlier.at(-1)?.order ?? 0) < (later[0]?.order ?? 0)
  return precedes(first, second) || precedes(second, first)
}
