import { findCrossingRule, findRulesBetween, type Rule, type Rules } from '../rules.ts'

/** Rules that come this close, in points, intersect. Grid lines this close are one line. */
const TOLERANCE = 3.2
const MIN_RULE_LENGTH = 7
const MAX_RULE_COUNT = 2000
const MAX_CELL_COUNT = 20_000

/** A cell, which is merged if it covers several rows or columns. Ends are exclusive. */
export interface GridCell {
  row: number
  column: number
  rowEnd: number
  columnEnd: number
}

export interface Grid {
  /** The boundaries of the columns and of the rows, in ascending order. */
  xs: number[]
  ys: number[]
  /** The cell at each row and column. A merged cell appears at each of its positions. */
  cells: GridCell[][]
}

/** Returns a grid for each set of intersecting rules that has at least two rows and columns. */
export function findGrids(rules: Rules): Grid[] {
  const isLong = ({ start, end }: Rule): boolean => end - start >= MIN_RULE_LENGTH
  const vertical = rules.vertical.filter(isLong)
  const horizontal = vertical.length > 0 ? rules.horizontal.filter(isLong) : []
  if (Math.max(vertical.length, horizontal.length) > MAX_RULE_COUNT) return []
  const parents = new Map<Rule, Rule>()
  const findRoot = (rule: Rule): Rule => {
    let root = rule
    for (let parent = parents.get(root); parent; parent = parents.get(root)) root = parent
    if (root !== rule) parents.set(rule, root)
    return root
  }
  for (const rule of vertical) {
    for (const other of findRulesBetween(
      horizontal,
      rule.start - TOLERANCE,
      rule.end + TOLERANCE,
    )) {
      if (rule.position < other.start - TOLERANCE || rule.position > other.end + TOLERANCE) continue
      if (findRoot(rule) !== findRoot(other)) parents.set(findRoot(rule), findRoot(other))
    }
  }
  const horizontalByRoot = Map.groupBy(horizontal, findRoot)
  return [...Map.groupBy(vertical, findRoot)].flatMap(
    ([root, group]) =>
      buildGrid({ vertical: group, horizontal: horizontalByRoot.get(root) ?? [] }) ?? [],
  )
}

function buildGrid({ horizontal, vertical }: Rules): Grid | undefined {
  const xs = findBoundaries(vertical, horizontal)
  const ys = addUnruledBoundaries(findBoundaries(horizontal, vertical), vertical)
  if (xs.length < 3 || ys.length < 3 || xs.length * ys.length > MAX_CELL_COUNT) return undefined
  const hasBorder = (rules: Rule[], position = 0, start = 0, end = 0): boolean =>
    findCrossingRule(rules, position, position + TOLERANCE, (start + end) / 2) !== undefined
  const cells = ys.slice(1).map((): GridCell[] => [])
  for (const [row, rowCells] of cells.entries()) {
    for (let column = 0; column < xs.length - 1; column++) {
      if (rowCells[column]) continue
      let columnEnd = column + 1
      while (
        columnEnd < xs.length - 1 &&
        !rowCells[columnEnd] &&
        !hasBorder(vertical, xs[columnEnd], ys[row], ys[row + 1])
      )
        columnEnd++
      const isOpenAbove = (lower: number): boolean =>
        xs
          .slice(column, columnEnd)
          .every(
            (x, offset) =>
              !hasBorder(horizontal, ys[lower], x, xs[column + offset + 1]) &&
              (offset === 0 || !hasBorder(vertical, x, ys[lower], ys[lower + 1])),
          )
      let rowEnd = row + 1
      while (rowEnd < cells.length && isOpenAbove(rowEnd)) rowEnd++
      const cell = { row, column, rowEnd, columnEnd }
      for (const covered of cells.slice(row, rowEnd)) {
        for (let index = column; index < columnEnd; index++) covered[index] = cell
      }
    }
  }
  return { xs, ys, cells }
}

/** Column borders that start together below a group heading start a row, even without a rule. */
function addUnruledBoundaries(ys: number[], vertical: Rule[]): number[] {
  const startCounts = Map.groupBy(vertical, ({ start }) => Math.round(start))
  const boundaries = [...ys]
  for (const [y, { length }] of startCounts) {
    if (length > 1 && boundaries.every((other) => Math.abs(other - y) > MIN_RULE_LENGTH))
      boundaries.push(y)
  }
  return boundaries.sort((upper, lower) => upper - lower)
}

/** The ends of `crossingRules` bound a table that has no outer border. */
function findBoundaries(rules: Rule[], crossingRules: Rule[]): number[] {
  const positions = rules.map(({ position }) => position)
  const start = Math.min(...crossingRules.map((rule) => rule.start))
  const end = Math.max(...crossingRules.map((rule) => rule.end))
  if (start < (positions[0] ?? start) - TOLERANCE) positions.unshift(start)
  if (end > (positions.at(-1) ?? end) + TOLERANCE) positions.push(end)
  const boundaries: number[] = []
  for (const position of positions) {
    if (position - (boundaries.at(-1) ?? -Infinity) > TOLERANCE) boundaries.push(position)
  }
  return boundaries
}
