import { computeQuantile } from '../arrays.ts'
import { getCenterX } from '../geometry.ts'
import { isBold, isLongPhrase, type Phrase } from '../lines.ts'
import { findCrossingRule, type Rule } from '../rules.ts'
import { isFigure } from './cells.ts'

// Distances are in ems.
const MIN_LINE_PITCH = 0.9
const MAX_LINE_PITCH = 1.65
const PITCH_TOLERANCE = 0.09

/** One line of a table, with the phrases of each column. */
export interface GridLine {
  cells: Phrase[][]
  baseline: number
  size: number
}

interface Spacing {
  rowPitch: number
  /** The distance to the next line. */
  nextPitch: number
}

/** The phrases of each column. */
export type Row = Phrase[][]

const hasFigure = (cell: Phrase[] | undefined): boolean =>
  cell?.some(({ text }) => isFigure(text)) ?? false
/** Whether `cell` is one token with a digit, such as a date or an identifier. */
const isCode = (cell: Phrase[] | undefined): boolean =>
  cell?.length === 1 && /^\S*\d\S*(?: \w)?$/.test(cell[0]?.text ?? '')
const isFilled = (cell: Phrase[] | undefined): boolean => Boolean(cell?.length)

/** Whether both rows have a figure in the same column, which cannot be one wrapped cell. */
export const hasStackedFigures = (upper: Row, lower: Row): boolean =>
  lower.some((cell, index) => hasFigure(cell) && hasFigure(upper[index]))

/** Whether both rows have a date or an identifier in each of two columns. */
export const hasStackedCodes = (upper: Row, lower: Row): boolean =>
  lower.filter((cell, index) => isCode(cell) && isCode(upper[index])).length > 1

/** Merges the lines of wrapped cells. `rules` are the page's horizontal rules. */
export function mergeWrappedLines(lines: GridLine[], rules: Rule[]): Row[] {
  const rowPitch = estimateRowPitch(lines)
  const rows: Row[] = []
  for (const [index, line] of lines.entries()) {
    const previous = lines[index - 1]
    const row = rows.at(-1)
    const nextPitch = (lines[index + 1]?.baseline ?? Infinity) - line.baseline
    if (
      row &&
      previous &&
      !isRuledOff(previous, line, rules) &&
      isContinuation(row, previous, line, { rowPitch, nextPitch })
    ) {
      for (const [column, cell] of line.cells.entries()) row[column]?.push(...cell)
    } else rows.push(line.cells.map((cell) => [...cell]))
  }
  return rows
}

/** Returns the usual distance from the last line of a row to the first line of the next. */
function estimateRowPitch(lines: GridLine[]): number {
  const pairs = lines.slice(1).map((lower, index) => {
    const upper = lines[index] as GridLine
    return {
      pitch: lower.baseline - upper.baseline,
      isRowBreak: hasStackedFigures(upper.cells, lower.cells),
    }
  })
  const rowBreaks = pairs.filter(({ isRowBreak }) => isRowBreak)
  const pitches = (rowBreaks.length > 0 ? rowBreaks : pairs).map(({ pitch }) => pitch)
  return computeQuantile(pitches, rowBreaks.length > 0 ? 0.25 : 0.9) ?? 0
}

function isRuledOff(upper: GridLine, lower: GridLine, rules: Rule[]): boolean {
  const top = upper.baseline + 0.15 * upper.size
  const bottom = lower.baseline - 0.6 * lower.size
  return lower.cells
    .flat()
    .every((phrase) => findCrossingRule(rules, top, bottom, getCenterX(phrase)))
}

/** Short values in a sparse row are not the rest of the short values above them. */
const canWrap = (upper: Phrase | undefined, lower: Phrase | undefined): boolean =>
  upper !== undefined &&
  (/^\p{Ll}/u.test(lower?.text ?? '') || upper.text.includes(' ') || isLongPhrase(upper))

function isContinuation(
  row: Row,
  previous: GridLine,
  line: GridLine,
  { rowPitch, nextPitch }: Spacing,
): boolean {
  const { cells, size } = line
  const pitch = line.baseline - previous.baseline
  if (pitch > MAX_LINE_PITCH * size || hasStackedFigures(row, cells)) return false
  if (hasStackedCodes(previous.cells, cells)) return false
  // A cell that is centred vertically lies between two lines of its neighbour.
  if (pitch < MIN_LINE_PITCH * size) return true
  const upperLabel = row[0]?.at(-1)
  const lowerLabel = cells[0]?.[0]
  const isLabelOnly = !row.slice(1).some(isFilled)
  if (upperLabel && lowerLabel && isBold(upperLabel) !== isBold(lowerLabel)) return false
  if (upperLabel?.text.endsWith(':') && lowerLabel) return false
  const isTight = pitch < rowPitch - PITCH_TOLERANCE * size
  const isSentence =
    /^\(?\p{Ll}{2}/u.test(lowerLabel?.text ?? '') && /\p{Lu}/u.test(row[0]?.[0]?.text ?? '')
  if (isLabelOnly) {
    if (!upperLabel || !lowerLabel) return isTight
    const isOpenEnded = /(?:[,\ufffe-]| (?:and|or|of|to|in|for|from|the|by|on))$/.test(
      upperLabel.text,
    )
    return (
      isSentence ||
      isOpenEnded ||
      (isTight && (isLongPhrase(upperLabel) || lowerLabel.left <= upperLabel.left + 1))
    )
  }
  // A label with its own value beside it starts a row, however many cells are empty.
  if (lowerLabel && !isSentence && !isTight) return false
  const isFull = cells.every((cell, index) => isFilled(cell) || !isFilled(row[index]))
  const isCloserToNext = nextPitch < pitch - PITCH_TOLERANCE * size
  if (isTight) return !isCloserToNext || nextPitch < MIN_LINE_PITCH * size || isSentence
  if (isFull || isCloserToNext || cells.some(hasFigure)) return false
  return cells.every(
    (cell, index) => !isFilled(cell) || canWrap(previous.cells[index]?.at(-1), cell[0]),
  )
}
