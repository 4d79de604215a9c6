import { type Cell, CellError, isBlank } from '../../tabular/cells.ts'
import { catchCellError, toKey } from './values.ts'

/** Throws a `CellError` if `cell` cannot be a key, or a part of a composite key. */
export function toKeyPart(cell: Cell): string {
  if (isBlank(cell)) throw new CellError('A key is required.')
  return toKey(cell)
}

/**
 * Joins the cells at `keyIndexes` with `:`. In a composite key, a backslash escapes `:` and itself,
 * so that different parts never give the same key.
 */
export function readKey(cells: Cell[], keyIndexes: number[]): string | CellError {
  return catchCellError(() => {
    const parts = keyIndexes.map((index) => toKeyPart(cells[index]))
    if (parts.length === 1) return parts.join('')
    return toKey(parts.map((part) => part.replace(/[\\:]/g, '\\$&')).join(':'))
  })
}

/** Returns the keys that a misaligned row can have, given its cell count. */
export function listCandidateKeys(
  cells: Cell[],
  keyIndexes: number[],
  columnCount: number,
): string[] {
  const surplus = cells.length - columnCount
  const keys: string[] = []
  for (let shift = Math.min(0, surplus); shift <= Math.max(0, surplus); shift++) {
    // The extra or missing delimiter precedes this column. The first column never shifts.
    for (const firstShiftedIndex of keyIndexes) {
      const shiftedIndexes = keyIndexes.map((index) =>
        index > 0 && index >= firstShiftedIndex ? index + shift : index,
      )
      const key = readKey(cells, shiftedIndexes)
      if (typeof key === 'string') keys.push(key)
    }
  }
  return keys
}
