import { computeRatio, concatMap } from '../arrays.ts'
import { computeBounds, containsCenter, getCenterX, getWidth, type Interval } from '../geometry.ts'
import { isBold, isLayoutPhrase, type Phrase } from '../lines.ts'
import type { Rules } from '../rules.ts'
import {
  findBlock,
  findHeaderStart,
  findWrappedEnd,
  isSentenceLine,
  isSplitLine,
  measurePitch,
} from './blocks.ts'
import { buildCellLines, type CellLine, formatCell, isYear } from './cells.ts'
import { assignToColumns, findColumns } from './columns.ts'
import { buildHeader } from './header.ts'
import { mergeWrappedLines } from './rows.ts'
import type { Table } from './table.ts'
import { isTable } from './validation.ts'

const MAX_HEADER_LINE_COUNT = 8
const MAX_RETRIED_LINE_COUNT = 8
const MAX_COLUMN_COUNT = 100

/** Finds the tables among `phrases` whose columns are shown by alignment alone. */
export function findAlignedTables(phrases: Phrase[], rules: Rules): Table[] {
  const lines = buildCellLines(phrases.filter(isLayoutPhrase))
  const leaders = phrases.filter(({ words }) => words[0]?.isLeader)
  const tables: Table[] = []
  let limit = lines.length
  for (let end = lines.length; end > 0; end--) {
    if (!isSplitLine(lines[end - 1] as CellLine)) continue
    const { start } = findBlock(lines, end)
    const result = buildTable(lines, start, end, limit, rules)
    if (result) {
      const bounds = computeBounds(result.table.phrases)
      result.table.phrases.push(...leaders.filter((leader) => containsCenter(bounds, leader)))
      tables.push(result.table)
      limit = result.start
    }
    // The text below a table can start a short block that takes the table's last rows.
    if (result || end - start > MAX_RETRIED_LINE_COUNT) end = (result?.start ?? start) + 1
  }
  return tables
}

/** Builds a table from the block from `start` to `end`, and adjacent lines before `limit`. */
function buildTable(
  lines: CellLine[],
  start: number,
  end: number,
  limit: number,
  rules: Rules,
): { table: Table; start: number } | undefined {
  let bodyStart = start + countHeaderLines(lines.slice(start, end))
  const splitLines = lines.slice(bodyStart, end).filter(isSplitLine)
  const bodyColumns = findColumns(splitLines)
  if (bodyColumns.length < 2 || bodyColumns.length > MAX_COLUMN_COUNT) return undefined
  const isNumeric = computeRatio(splitLines, ({ hasFigure }) => hasFigure) >= 0.5
  // Above a table of text, more lines are likely to be a letterhead or a title.
  const maxHeaderLineCount = isNumeric ? MAX_HEADER_LINE_COUNT : bodyStart > start ? 1 : 0
  const headerStart = findHeaderStart(lines, start, bodyColumns, maxHeaderLineCount)
  // A section label is a row, and so is the top of a cell that is centred vertically.
  while (
    bodyStart > headerStart &&
    (isSectionLabel(lines[bodyStart - 1] as CellLine, bodyColumns) ||
      isTopOfCell(lines, bodyStart - 1, headerStart))
  )
    bodyStart--
  const headerLines = lines.slice(headerStart, bodyStart)
  const bodyLines = lines.slice(bodyStart, findWrappedEnd(lines, end, limit, bodyColumns))
  const notes = headerLines.filter((line) => isUnitNote(line, bodyColumns))
  const headingLines = headerLines.filter((line) => !notes.includes(line))
  const { columns, names } = buildHeader(headingLines, bodyColumns, rules.horizontal)
  const gridLines = bodyLines.map((line) => ({ ...line, cells: assignToColumns(line, columns) }))
  const rows = mergeWrappedLines(gridLines, rules.horizontal)
  if (!isTable(rows, bodyColumns, bodyLines, headerLines)) return undefined
  const phrases = concatMap([...headerLines, ...bodyLines], (line) => line.phrases)
  const [firstRow = [], secondRow = []] = rows
  // Headings that are numbers or labels are recognized only by their weight.
  const isBoldHeader =
    headerLines.length === 0 &&
    firstRow.slice(1).some((cell) => cell.length > 0) &&
    firstRow.flat().every(isBold) &&
    !secondRow.flat().every(isBold)
  const texts = rows.map((row) => row.map(formatCell))
  const table = {
    titles: notes.map((line) => formatCell(line.phrases)),
    header: (isBoldHeader && texts.shift()) || names,
    isHeaderBold: isBoldHeader || headingLines.some((line) => line.phrases.every(isBold)),
    columns,
    rows: texts,
    phrases,
  }
  return { table, start: headerStart }
}

function isSectionLabel(
  { phrases: [phrase, other], size }: CellLine,
  [labels, values]: Interval[],
): boolean {
  if (!phrase || other || !labels || !values) return false
  return phrase.left < labels.right || phrase.right < values.left - 3 * size
}

/**
 * Whether the line at `index` has one phrase, and is closer to the next line than to the header.
 */
function isTopOfCell(lines: CellLine[], index: number, headerStart: number): boolean {
  const [upper, line, lower] = [lines[index - 1], lines[index], lines[index + 1]]
  if (index <= headerStart || !upper || !line || !lower || isSplitLine(line)) return false
  if (line.phrases.every(isBold) && !lower.phrases.every(isBold)) return false
  return measurePitch(line, lower) < measurePitch(upper, line) - 0.1
}

/** A note such as "(in thousands)" that is centred on the value columns applies to them all. */
function isUnitNote({ phrases: [phrase, other] }: CellLine, columns: Interval[]): boolean {
  if (!phrase || other || columns.length < 3 || !/^\(.{7,}\)$/.test(phrase.text)) return false
  const values = { left: columns[1]?.left ?? 0, right: columns.at(-1)?.right ?? 0 }
  return Math.abs(getCenterX(phrase) - getCenterX(values)) < 0.15 * getWidth(values)
}

/** Returns the number of leading `lines` that name the columns. */
function countHeaderLines(lines: CellLine[]): number {
  const [first] = lines
  if (!first || first.hasFigure || first.phrases[0]?.text.endsWith(':')) return 0
  const splitLines = lines.filter(isSplitLine)
  const firstFigureIndex = lines.findIndex(({ hasFigure }) => hasFigure)
  const laterLines = lines.slice(firstFigureIndex).filter(isSplitLine)
  const isNumeric =
    firstFigureIndex > 0 && computeRatio(laterLines, ({ hasFigure }) => hasFigure) > 0.6
  const isEmphasized = (line: CellLine): boolean => line.phrases.every(isBold)
  const isWide = splitLines.some(({ phrases }) => phrases.length > 2)
  if (isNumeric && firstFigureIndex <= MAX_HEADER_LINE_COUNT) {
    const candidates = lines.slice(0, firstFigureIndex)
    const left = Math.max(...laterLines.map(({ phrases }) => phrases[0]?.left ?? 0).slice(0, 3))
    const labelledLines = candidates.filter(
      (line) => isSplitLine(line) && (line.phrases[0]?.left ?? 0) <= left + 1,
    )
    const sentenceIndex = candidates.findIndex((line) => line.phrases.slice(1).some(isSentenceLine))
    if (sentenceIndex >= 0) candidates.length = sentenceIndex
    const lastHeading = candidates.findLastIndex(
      (line) =>
        isEmphasized(line) ||
        line.phrases.some(({ text }) => isYear(text)) ||
        !labelledLines.slice(1).includes(line),
    )
    // In two columns, several labelled lines of text are the first fields of a form.
    if (isWide || labelledLines.length < 2 || isEmphasized(first)) return lastHeading + 1
  }
  const plainIndex = lines.findIndex(
    (line, index) => !isEmphasized(line) || measurePitch(lines[index - 1] ?? line, line) > 2,
  )
  if (plainIndex > 0 && plainIndex <= MAX_HEADER_LINE_COUNT) return plainIndex
  return isWide && splitLines.length > 2 && !first.phrases.some(isSentenceLine) ? 1 : 0
}
