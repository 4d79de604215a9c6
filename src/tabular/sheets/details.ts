import type { Range } from '@e965/xlsx'
import type { Script } from '../../common/text/inline-notation.ts'

/** The properties of a font that change what its text means. */
export interface Font {
  name?: string
  script?: Script
  isStruck?: boolean
}

/** The first and last 0-based index, inclusive. */
type IndexRange = [first: number, last: number]

/** Content of a sheet that is not in a cell. */
export interface Drawing {
  kind:
    | 'text box'
    | 'chart'
    | 'picture'
    | 'embedded object'
    | `${'' | 'un'}checked box`
    | `page ${'header' | 'footer'}`
  /** The content of a text box, a label, a chart's title or a picture's alternative text. */
  text: string
  isHidden?: boolean
}

/** What SheetJS omits from a sheet, or reads only by allocating every styled empty cell. */
export interface SheetDetails {
  isHidden?: boolean
  hiddenRows: IndexRange[]
  hiddenColumns: IndexRange[]
  links: { range: Range; address: string }[]
  drawings: Drawing[]
  /** The text of each cell with several fonts, by `toPosition`. */
  richTexts: Map<number, string>
  /** The other cells that have a significant font. */
  positionsByFont: Map<Font, number[]>
}

export interface WorkbookDetails {
  /** In the workbook's order. */
  sheets: SheetDetails[]
  /** False if no formula needs to be parsed, which saves time and memory. */
  needsFormulas: boolean
  /** Whether the file tells a spreadsheet program to calculate all formulas when it opens. */
  requestsCalculation?: boolean
  /** The number of non-empty cells of an XLSB. */
  cellCount?: number
}

export interface PreparedWorkbook extends WorkbookDetails {
  /** The input of SheetJS. */
  bytes: Uint8Array
}

export const MAX_COLUMN_COUNT = 16_384

export const toPosition = (rowIndex: number, columnIndex: number): number =>
  rowIndex * MAX_COLUMN_COUNT + columnIndex

export function createSheetDetails(): SheetDetails {
  return {
    hiddenRows: [],
    hiddenColumns: [],
    links: [],
    drawings: [],
    richTexts: new Map(),
    positionsByFont: new Map(),
  }
}

/** Appends a range to `ranges`, or extends the last one if they are adjacent. */
export function addIndexRange(ranges: IndexRange[], first: number, last = first): void {
  const previous = ranges.at(-1)
  if (previous?.[1] === first - 1) previous[1] = last
  else ranges.push([first, last])
}

/** Returns a test for membership in `ranges`. Its argument must not decrease between calls. */
export function createRangeCursor(ranges: IndexRange[]): (index: number) => boolean {
  const remainingRanges = ranges.toSorted(([left], [right]) => right - left)
  return (index) => {
    while ((remainingRanges.at(-1)?.[1] ?? index) < index) remainingRanges.pop()
    return (remainingRanges.at(-1)?.[0] ?? Infinity) <= index
  }
}
