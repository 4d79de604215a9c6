import { formatRepeatedAcross, formatRepeatedText } from '../../rich-text/merged-cells.ts'
import { computeRatio, findPartitionIndex } from '../arrays.ts'
import { getCenterX, getCenterY } from '../geometry.ts'
import { groupIntoLines, isBold, isProse, type Phrase } from '../lines.ts'
import type { Rules } from '../rules.ts'
import { isSentenceLine } from './blocks.ts'
import { buildCellLines, formatCell, isFigure } from './cells.ts'
import { hasRelatedCells } from './drawing-order.ts'
import { findGrids, type Grid, type GridCell } from './grids.ts'
import { type GridLine, hasStackedCodes, hasStackedFigures, mergeWrappedLines } from './rows.ts'
import type { Table } from './table.ts'

const MIN_FILLED_RATIO = 0.2
/** The least ratio of cells to grid positions. The boxes of a form rarely line up. */
const MIN_REGULARITY = 0.5
const MAX_FORM_MERGED_RATIO = 0.35
const MAX_HEADER_ROW_COUNT = 4
/** A cell with more lines of prose is a column of a framed page. */
const MAX_CELL_LINE_COUNT = 30
const MIN_UNRULED_ROW_COUNT = 3

type Contents = Map<GridCell, Phrase[]>

/** Finds the tables among `phrases` whose cells are shown by borders. */
export function findRuledTables(phrases: Phrase[], rules: Rules): Table[] {
  const measureArea = ({ xs, ys }: Grid): number =>
    ((xs.at(-1) ?? 0) - (xs[0] ?? 0)) * ((ys.at(-1) ?? 0) - (ys[0] ?? 0))
  const freePhrases = new Set(phrases)
  // A nested table takes its text before the table around it.
  return findGrids(rules)
    .sort((first, second) => measureArea(first) - measureArea(second))
    .flatMap((grid) => {
      const table = buildTable(grid, freePhrases)
      for (const phrase of table?.phrases ?? []) freePhrases.delete(phrase)
      return table ?? []
    })
}

function buildTable(grid: Grid, phrases: Set<Phrase>): Table | undefined {
  const contents: Contents = new Map()
  const tablePhrases: Phrase[] = []
  for (const phrase of phrases) {
    const cell = locateCell(grid, phrase)
    if (!cell) continue
    tablePhrases.push(phrase)
    if (!phrase.words[0]?.isLeader) contents.getOrInsertComputed(cell, () => []).push(phrase)
  }
  if (!isTable(grid, contents)) return undefined
  const usedRows = new Set(contents.keys().map(({ row }) => row))
  const usedColumns = new Set(contents.keys().map(({ column }) => column))
  const bands = grid.cells
    .map((cells, row) => ({ row, cells: cells.filter((_, column) => usedColumns.has(column)) }))
    .filter(({ row }) => usedRows.has(row))
  const phraseRows = bands.map(({ cells }) => cells.map((cell) => contents.get(cell) ?? []))
  const isRegular =
    new Set(grid.cells.flat()).size > 0.9 * grid.cells.flat().length && phraseRows.length > 3
  if (usedColumns.size < 2 || !(isRegular || hasRelatedCells(phraseRows))) return undefined
  const getText = (cell: GridCell): string => formatCell(contents.get(cell) ?? [])
  const titles: string[] = []
  while (bands[0] && new Set(bands[0].cells).size === 1) {
    titles.push(...new Set(bands.shift()?.cells.map(getText)))
  }
  const headerBands = bands.splice(
    0,
    countHeaderRows(
      bands.map(({ cells }) => cells),
      contents,
    ),
  )
  const header = Array.from(usedColumns, (_, index) =>
    [...new Set(headerBands.flatMap(({ cells }) => cells[index] ?? []))]
      .map(getText)
      .filter(Boolean)
      .join(' '),
  )
  const rows = bands.flatMap(({ cells, row }) => formatBand(cells, row, contents, bands.length))
  if (rows.length === 0 || rows.length + headerBands.length < 2) return undefined
  const headings = headerBands.flatMap(({ cells }) =>
    cells.flatMap((cell) => contents.get(cell) ?? []),
  )
  const columns = [...usedColumns]
    .sort((first, second) => first - second)
    .map((column) => ({ left: grid.xs[column] ?? 0, right: grid.xs[column + 1] ?? 0 }))
  return {
    titles,
    header,
    isHeaderBold: headings.some(isBold),
    columns,
    rows,
    phrases: tablePhrases,
  }
}

function locateCell({ xs, ys, cells }: Grid, phrase: Phrase): GridCell | undefined {
  const y = phrase.words[0]?.isRotated ? getCenterY(phrase) : phrase.baseline - 0.3 * phrase.size
  // Text that overflows its cell belongs where it starts.
  const x = Math.min(getCenterX(phrase), phrase.left + phrase.size)
  return cells[findPartitionIndex(ys, (top) => top < y) - 1]?.[
    findPartitionIndex(xs, (left) => left < x) - 1
  ]
}

/** Rejects a chart, a page frame, an irregular form and a grid whose cells hold several columns. */
function isTable(grid: Grid, contents: Contents): boolean {
  const positions = grid.cells.flat()
  const cellCount = new Set(positions).size
  const filledRows = new Set(contents.keys().map(({ row }) => row))
  const cellsInFilledRows = new Set(positions.filter(({ row }) => filledRows.has(row)))
  if (contents.size < Math.max(3, cellsInFilledRows.size * MIN_FILLED_RATIO)) return false
  if (cellCount < positions.length * MIN_REGULARITY) return false
  const mergedRatio = computeRatio(
    [...contents.keys()],
    (cell) => (cell.rowEnd - cell.row) * (cell.columnEnd - cell.column) > 1,
  )
  const isCaption = ([first]: Phrase[]): boolean =>
    first !== undefined && !isBold(first) && !isFigure(first.text)
  if (mergedRatio > MAX_FORM_MERGED_RATIO && computeRatio([...contents.values()], isCaption) > 0.85)
    return false
  let subdividedLineCount = 0
  for (const [cell, phrases] of contents) {
    if (phrases.length > MAX_CELL_LINE_COUNT && grid.cells.length < 4 && isProse(phrases))
      return false
    if (phrases.length < 2 || (cell.columnEnd - cell.column > 1 && phrases.length < 4)) continue
    subdividedLineCount += buildCellLines(phrases).filter(({ hasFigure }) => hasFigure).length
  }
  return subdividedLineCount < Math.max(MIN_UNRULED_ROW_COUNT, filledRows.size * 0.5)
}

/** A header continues below a cell that groups columns, and beside a cell that spans rows. */
function countHeaderRows(rows: GridCell[][], contents: Contents): number {
  const getPhrases = (cells: GridCell[] = []): Phrase[] =>
    cells.flatMap((cell) => contents.get(cell) ?? [])
  const hasFigure = (cells?: GridCell[]): boolean =>
    getPhrases(cells?.slice(1)).some(({ text }) => isFigure(text))
  const [first = [], second] = rows
  const firstPhrases = getPhrases(first)
  const isEmphasized = firstPhrases.every(isBold) && !getPhrases(second).every(isBold)
  if (!isEmphasized) {
    if (
      hasFigure(first) ||
      firstPhrases.some(isSentenceLine) ||
      firstPhrases[0]?.text.endsWith(':')
    )
      return 0
    if (first.length === 2 && computeRatio(rows.slice(1), hasFigure) < 0.8) return 0
  }
  let count = 1
  for (; count < Math.min(MAX_HEADER_ROW_COUNT, rows.length - 1); count++) {
    const [upper = [], lower = []] = rows.slice(count - 1)
    const isGrouped = upper.some(
      (cell, index) =>
        contents.has(cell) && cell === upper[index + 1] && lower[index] !== lower[index + 1],
    )
    if (!isGrouped || (hasFigure(lower) && upper[0] !== lower[0])) break
  }
  return count
}

/** Returns the rows between two horizontal borders. A merged cell is repeated, except a title. */
function formatBand(
  cells: GridCell[],
  row: number,
  contents: Contents,
  bandCount: number,
): string[][] {
  const columns = cells.map((cell, index) =>
    cell === cells[index - 1] ? [] : (contents.get(cell) ?? []),
  )
  const isMergedDown = (index: number): boolean =>
    (cells[index]?.rowEnd ?? 0) - (cells[index]?.row ?? 0) > 1
  const isTitle = cells[0] === cells.at(-1)
  const texts = cells.map((cell, index) => {
    const text = formatCell(contents.get(cell) ?? [])
    if (cell === cells[index - 1]) return isTitle ? '' : formatRepeatedAcross(text)
    return cell.row === row ? text : formatRepeatedText(text)
  })
  const ownColumns = columns.map((phrases, index) => (isMergedDown(index) ? [] : phrases))
  if (ownColumns.every((phrases) => phrases.length < 2)) return [texts]
  const lines = groupIntoLines(ownColumns.flat()).map((line): GridLine => {
    const members = new Set(line.phrases)
    return {
      ...line,
      cells: ownColumns.map((phrases) => phrases.filter((phrase) => members.has(phrase))),
    }
  })
  if (!hasUnruledRows(lines, bandCount)) return [texts]
  return mergeWrappedLines(lines, []).map((parts) =>
    parts.map((phrases, index) =>
      isMergedDown(index) ? (texts[index] ?? '') : formatCell(phrases),
    ),
  )
}

/** Some tables have a border only under the header, or after every few rows. */
function hasUnruledRows(lines: GridLine[], bandCount: number): boolean {
  const splitLines = lines.filter(({ cells }) => cells.filter((cell) => cell.length > 0).length > 1)
  return (
    (bandCount === 1 && splitLines.length >= MIN_UNRULED_ROW_COUNT) ||
    splitLines.some((line, index) =>
      splitLines
        .slice(index + 1, index + 4)
        .some(
          (lower) =>
            hasStackedFigures(line.cells, lower.cells) ||
            (bandCount < 3 && hasStackedCodes(line.cells, lower.cells)),
        ),
    )
  )
}
