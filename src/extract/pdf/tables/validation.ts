import { computeQuantile, computeRatio, concatMap } from '../arrays.ts'
import { type Interval, isAligned } from '../geometry.ts'
import { isLongPhrase, isProse, type Phrase } from '../lines.ts'
import { isSplitLine } from './blocks.ts'
import { type CellLine, isFigure } from './cells.ts'
import { findOverlappedColumns } from './columns.ts'
import { hasRelatedCells, isDrawnByColumn } from './drawing-order.ts'
import type { Row } from './rows.ts'

// Distances are in ems.
const ALIGNMENT_TOLERANCE = 0.5
const MIN_FORM_PITCH = 1.6

/** Rejects text that is only set side by side, such as columns of prose or two addresses. */
export function isTable(
  rows: Row[],
  extents: Interval[],
  bodyLines: CellLine[],
  headerLines: CellLine[],
): boolean {
  const splitRows = rows.filter((row) => row.filter((cell) => cell.length > 0).length > 1)
  const columns = (rows[0] ?? []).map((_, index) => concatMap(rows, (row) => row[index] ?? []))
  const hasFigures =
    computeRatio(splitRows, (row) =>
      row
        .slice(1)
        .flat()
        .some(({ text }) => isFigure(text)),
    ) >= 0.5
  const headingCount = Math.max(0, ...headerLines.map(({ phrases }) => phrases.length))
  if (splitRows.length === 1) {
    // One heading can cover two columns of figures, but a column of text needs its own.
    const minHeadingCount = columns.slice(1).flat().some(isLongPhrase)
      ? columns.length - 1
      : columns.length / 2
    return hasFigures && headingCount >= Math.max(2, minHeadingCount)
  }
  const minRowCount = hasFigures || headingCount > 1 ? 2 : 3
  if (splitRows.length < minRowCount) return false
  // A closing parenthesis or a percent sign hangs outside a column of figures.
  if (!(hasFigures && headingCount > 1) && computeRatio(columns, isAlignedColumn) < 0.6)
    return false
  if (!hasRelatedCells(rows)) return false
  // The fields of a dense form line up by chance, and much of its text crosses their columns.
  if (
    computeRatio(bodyLines.filter(isSplitLine), (line) => crossesColumns(line, extents)) >
    (hasFigures ? 0.4 : 0.2)
  )
    return false
  if (hasFigures) return true
  if (splitRows.length < rows.length * 0.5) return false
  const firstLines = columns.map((_, index) =>
    concatMap(rows, (row) => row[index]?.slice(0, 1) ?? []),
  )
  if (firstLines.some(isProse) && columns.filter(isProse).length > (headingCount > 1 ? 1 : 0))
    return false
  const hasLabels = computeRatio(columns[0] ?? [], ({ text }) => text.endsWith(':')) > 0.5
  return hasLabels || !isDrawnByColumn(columns) || columns.length > 3 || isWidelySpaced(bodyLines)
}

const crossesColumns = ({ phrases }: CellLine, columns: Interval[]): boolean =>
  phrases.some(
    (phrase) => isLongPhrase(phrase) && findOverlappedColumns(phrase, columns).length > 1,
  )

function isAlignedColumn(phrases: Phrase[]): boolean {
  const isAlignedWithNeighbor = (phrase: Phrase, index: number): boolean =>
    phrases
      .slice(Math.max(0, index - 3), index + 4)
      .some(
        (other) => other !== phrase && isAligned(phrase, other, ALIGNMENT_TOLERANCE * phrase.size),
      )
  return phrases.length < 2 || computeRatio(phrases, isAlignedWithNeighbor) >= 0.6
}

function isWidelySpaced(lines: CellLine[]): boolean {
  const pitches = lines
    .slice(1)
    .map((line, index) => (line.baseline - (lines[index]?.baseline ?? 0)) / line.size)
  return (computeQuantile(pitches, 0.5) ?? 0) >= MIN_FORM_PITCH
}
