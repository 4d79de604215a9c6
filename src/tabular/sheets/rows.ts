import type { CellObject, Range, WorkSheet } from '@e965/xlsx'
import { decodeSymbolFont } from '../../common/text/symbol-fonts.ts'
import type { Cell } from '../cells.ts'
import { convertWorkbookCell, type DateSystem } from './cell-values.ts'
import { createRangeCursor, MAX_COLUMN_COUNT, type SheetDetails } from './details.ts'
import type { Grid } from './formulas.ts'

export interface SheetColumn {
  /** 1-based. */
  columnNumber: number
  isHidden: boolean
}

export interface SheetRow {
  /** 1-based. */
  rowNumber: number
  /** True also if a filter or a collapsed group hides the row. */
  isHidden: boolean
  /** One for each column. A formula without a result is an `UncalculatedFormula`. */
  cells: Cell[]
  /** The comments on each of `cells`. */
  comments: (string[] | undefined)[]
  /** The address of the hyperlink in each of `cells`. */
  links: (string | undefined)[]
  /** Whether each of `cells` is struck out as a whole. */
  strikes: boolean[]
  /** Set for each of `cells` that is in the first column of a merged range. */
  merges: (Merge | undefined)[]
}

export interface Merge {
  /** How many of `cells` the range covers. All but the first are blank. */
  columnCount: number
  /** Whether the range starts in an earlier row. */
  isContinuation: boolean
}

export interface SheetCells {
  /** Omits empty columns. */
  columns: SheetColumn[]
  /** Omits empty rows. A vertically merged cell repeats in each of its rows. */
  readRows(): Generator<SheetRow>
}

interface AnnotatedCell extends CellObject {
  isStruck?: boolean
  range?: Range
}

const HYPERLINK_FORMULA = /^=?HYPERLINK\(\s*"([^"]+)"\s*[,;)]/i

/** `maxRangeCells` bounds the cells that merged ranges fill, and those that links fill. */
export function readSheetCells(
  sheet: WorkSheet,
  details: SheetDetails,
  dateSystem: DateSystem,
  maxRangeCells: number,
): SheetCells {
  const grid: Grid = sheet['!data'] ?? []
  const rowIndexes: number[] = []
  const usedColumns = new Set<number>()
  // The arrays are sparse. Only existing cells are visited, whatever range the sheet declares.
  for (const key of Object.keys(grid)) {
    const rowIndex = Number(key)
    for (const [columnIndex, cell] of Object.entries(grid[rowIndex] ?? [])) {
      if (!hasContent(cell)) continue
      if (rowIndexes.at(-1) !== rowIndex) rowIndexes.push(rowIndex)
      usedColumns.add(Number(columnIndex))
    }
  }
  const columnIndexes = [...usedColumns].sort((left, right) => left - right)
  applyFonts(grid, details)
  applyLinks(grid, details.links, Math.max(-1, ...columnIndexes.slice(-1)), maxRangeCells)
  fillMergedCells(grid, sheet['!merges'] ?? [], maxRangeCells)

  function describeMerge(range: Range, rowIndex: number, index: number): Merge {
    let columnCount = 1
    while ((columnIndexes[index + columnCount] ?? Infinity) <= range.e.c) columnCount++
    return { columnCount, isContinuation: rowIndex > range.s.r }
  }

  const isColumnHidden = createRangeCursor(details.hiddenColumns)
  return {
    columns: columnIndexes.map((index) => ({
      columnNumber: index + 1,
      isHidden: isColumnHidden(index),
    })),
    *readRows() {
      const isRowHidden = createRangeCursor(details.hiddenRows)
      for (const rowIndex of rowIndexes) {
        const cells = columnIndexes.map(
          (index): AnnotatedCell | undefined => grid[rowIndex]?.[index],
        )
        yield {
          rowNumber: rowIndex + 1,
          isHidden: isRowHidden(rowIndex) || Boolean(sheet['!rows']?.[rowIndex]?.hidden),
          cells: cells.map((cell) => convertWorkbookCell(cell, dateSystem)),
          comments: cells.map((cell) => cell?.c?.map((comment) => (comment.t ?? '').trim())),
          links: cells.map((cell) => cell?.l?.Target ?? HYPERLINK_FORMULA.exec(cell?.f ?? '')?.[1]),
          strikes: cells.map((cell) => cell?.isStruck ?? false),
          merges: cells.map(
            (cell, index) => cell?.range && describeMerge(cell.range, rowIndex, index),
          ),
        }
      }
    },
  }
}

const hasContent = (cell: CellObject | undefined): boolean =>
  (cell?.v ?? '') !== '' || Boolean(cell?.c || cell?.f)

function applyFonts(grid: Grid, { richTexts, positionsByFont }: SheetDetails): void {
  const getCell = (position: number): AnnotatedCell | undefined =>
    grid[Math.floor(position / MAX_COLUMN_COUNT)]?.[position % MAX_COLUMN_COUNT]
  for (const [position, text] of richTexts) {
    const cell = getCell(position)
    if (cell?.t === 's') cell.v = text
    else if (cell?.t === 'e') cell.w = text
  }
  for (const [{ name, isStruck }, positions] of positionsByFont) {
    // Many cells can share one long string.
    const decodedTexts = new Map<string, string>()
    for (const position of positions) {
      const cell = getCell(position)
      if (cell && isStruck) cell.isStruck = true
      if (typeof cell?.v !== 'string') continue
      cell.v = decodedTexts.getOrInsertComputed(cell.v, (text) => decodeSymbolFont(text, name))
    }
  }
}

function applyLinks(
  grid: Grid,
  links: SheetDetails['links'],
  lastColumnIndex: number,
  maxCellCount: number,
): void {
  let cellCount = 0
  for (const { range, address } of links) {
    const { s: start, e: end } = range
    const link = { Target: address }
    for (let rowIndex = start.r; rowIndex <= Math.min(end.r, grid.length - 1); rowIndex++) {
      if (++cellCount > maxCellCount) return
      for (let index = start.c; index <= Math.min(end.c, lastColumnIndex); index++) {
        const cell = grid[rowIndex]?.[index]
        if (cell) cell.l = link
        if (index > start.c) cellCount++
      }
    }
  }
}

function fillMergedCells(grid: Grid, ranges: Range[], maxCellCount: number): void {
  let cellCount = 0
  for (const range of ranges) {
    const { s: start, e: end } = range
    const cell: AnnotatedCell | undefined = grid[start.r]?.[start.c]
    if (!cell || !hasContent(cell)) continue
    cell.range = range
    const cellWithoutComments = { ...cell, c: undefined }
    for (let rowIndex = start.r + 1; rowIndex <= Math.min(end.r, grid.length - 1); rowIndex++) {
      if (++cellCount > maxCellCount) return
      const row = grid[rowIndex]
      if (row) row[start.c] = cellWithoutComments
    }
  }
}
