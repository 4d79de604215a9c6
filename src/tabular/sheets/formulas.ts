import type { CellObject } from '@e965/xlsx'
import { evaluateArithmetic } from './arithmetic.ts'

/** A sheet's cells by row and column. Both arrays are sparse. */
export type Grid = (CellObject | undefined)[][]

type CalculationState = 'calculated' | 'uncalculated' | 'unknown'

/** Bounds the cells that the checks of one workbook read. */
const MAX_CELL_READS = 5_000_000
const MAX_REFERENCE_DEPTH = 50
/** A smaller result may be a rounding error, or may have been stored as displayed. */
const MIN_NON_ZERO_RESULT = 0.005

const TEXT_OPERATION = /""|&|TRIM|CONCAT|LEFT|RIGHT|MID|UPPER|LOWER|PROPER|SUBSTITUTE|TEXT|REPT/i

const lacksResult = ({ t: type, v: value }: CellObject): boolean =>
  type === 'z' || value === undefined || value === null || Number.isNaN(value)

/** Libraries that write a formula without calculating it store 0 or '' as its result. */
const hasPlaceholder = (cell: CellObject): boolean =>
  cell.t !== 'e' && (cell.v === 0 || cell.v === '')

/**
 * Removes the value of each formula that was never calculated. A stored 0 or '' is checked against
 * the formula if that is plain arithmetic. Otherwise it counts as a placeholder only if no formula
 * has another result, and the workbook `requestsCalculation` or has an uncalculated formula.
 */
export function clearPlaceholderResults(grids: Grid[], requestsCalculation: boolean): void {
  const states = new Map<CellObject, CalculationState>()
  let remainingReads = MAX_CELL_READS

  function checkFormula(grid: Grid, cell: CellObject, depth: number): CalculationState {
    if (lacksResult(cell)) return 'uncalculated'
    if (!hasPlaceholder(cell)) return 'calculated'
    const knownState = states.get(cell)
    if (knownState || depth > MAX_REFERENCE_DEPTH) return knownState ?? 'unknown'
    // Ends a circular reference.
    states.set(cell, 'unknown')
    let inputState: CalculationState = 'calculated'
    const result = evaluateArithmetic(cell.f ?? '', (rowIndex, columnIndex) => {
      if (--remainingReads < 0) return undefined
      const input = grid[rowIndex]?.[columnIndex]
      if (input?.f) inputState = checkFormula(grid, input, depth + 1)
      if (inputState !== 'calculated') return undefined
      if (!input || input.t === 'z') return 0
      return input.t === 'n' ? Number(input.v) : undefined
    })
    let state: CalculationState = inputState === 'calculated' ? 'unknown' : inputState
    if (result !== undefined) {
      const isZero = Math.abs(result) < MIN_NON_ZERO_RESULT
      state = isZero && cell.v === 0 ? 'calculated' : 'uncalculated'
    }
    states.set(cell, state)
    return state
  }

  let hasResult = false
  let hasEmptyResult = false
  let canYieldEmptyText = false
  let isSuspect = requestsCalculation
  forEachFormula(grids, (cell) => {
    hasResult ||= !lacksResult(cell) && !hasPlaceholder(cell)
    isSuspect ||= lacksResult(cell)
    hasEmptyResult ||= cell.v === ''
    canYieldEmptyText ||= TEXT_OPERATION.test(cell.f ?? '')
  })
  isSuspect ||= !hasResult && hasEmptyResult && !canYieldEmptyText
  // A spreadsheet program has calculated this workbook.
  if (hasResult && !isSuspect) return
  forEachFormula(grids, (cell, grid) => {
    if (checkFormula(grid, cell, 0) === 'uncalculated') isSuspect = true
  })
  forEachFormula(grids, (cell) => {
    const state = states.get(cell)
    if (state === 'uncalculated' || (state === 'unknown' && isSuspect && !hasResult)) {
      cell.v = undefined
    }
  })
}

export const isUncalculated = (cell: CellObject): boolean => Boolean(cell.f) && lacksResult(cell)

function forEachFormula(grids: Grid[], visit: (cell: CellObject, grid: Grid) => void): void {
  for (const grid of grids) {
    for (const row of Object.values(grid)) {
      for (const cell of Object.values(row ?? [])) if (cell?.f) visit(cell, grid)
    }
  }
}
