import { concatMap } from '../arrays.ts'
import { getCenterX, type Interval, isAligned, isOverlapping, measureGap } from '../geometry.ts'
import type { Line, Phrase } from '../lines.ts'
import { findCrossingRule, type Rule } from '../rules.ts'
import { formatCell } from './cells.ts'
import { findNearestColumn, findOverlappedColumns, splitAtGutters } from './columns.ts'

// Distances are in ems.
const MAX_WRAP_PITCH = 1.32
const ALIGNMENT_TOLERANCE = 0.25

/** A column with the headings that are assigned so far, from the bottom up. */
interface HeadedColumn extends Interval {
  headings: Phrase[]
}

export interface Header {
  /** The columns of the body, and any that have only a heading. */
  columns: Interval[]
  names: string[]
}

/**
 * Names each of `bodyColumns` with the headings above it, such as "2025 Q1". A heading that groups
 * several columns is repeated in each. `rules` are the page's horizontal rules.
 */
export function buildHeader(lines: Line[], bodyColumns: Interval[], rules: Rule[]): Header {
  const columns = bodyColumns.map(
    ({ left, right }): HeadedColumn => ({ left, right, headings: [] }),
  )
  for (const line of lines.toReversed()) {
    const phrases = concatMap(line.phrases, (phrase) => splitAtGutters(phrase, columns))
    addEmptyColumns(phrases, columns)
    const spans = findSpans(phrases, columns, rules)
    for (const [index, phrase] of phrases.entries()) {
      const span = spans[index] ?? []
      for (const column of span) {
        column.headings.unshift(phrase)
        if (
          span.length > 1 ||
          columns.some((other) => other !== column && isOverlapping(other, phrase))
        )
          continue
        column.left = Math.min(column.left, phrase.left)
        column.right = Math.max(column.right, phrase.right)
      }
    }
  }
  return { columns, names: columns.map(({ headings }) => formatCell(headings)) }
}

/** Adds a column for each heading that has no cells, unless it can head a neighbouring column. */
function addEmptyColumns(phrases: Phrase[], columns: HeadedColumn[]): void {
  for (const phrase of phrases) {
    if (columns.some((column) => isOverlapping(column, phrase))) continue
    const index = columns.filter((column) => column.left < phrase.left).length
    const isTaken = (column: HeadedColumn | undefined): boolean =>
      !column || phrases.some((other) => isOverlapping(other, column))
    if ((index === 1 || isTaken(columns[index - 1])) && isTaken(columns[index])) {
      columns.splice(index, 0, { left: phrase.left, right: phrase.right, headings: [] })
    }
  }
}

/** Returns the columns that each of the `phrases` of one line heads. */
function findSpans(phrases: Phrase[], columns: HeadedColumn[], rules: Rule[]): HeadedColumn[][] {
  const repeatedGroups = findRepeatedGroups(phrases, columns)
  const leftAlignedGroups = findLeftAlignedGroups(phrases, columns)
  let firstFreeIndex = 1
  return phrases.map((phrase, index) => {
    const overlapped = findOverlappedColumns(phrase, columns)
    const next = phrases[index + 1]
    const endIndex = next
      ? columns.filter((column) => column.right <= next.left).length
      : columns.length
    const group = repeatedGroups.get(phrase)
    const freeColumns = group ?? columns.slice(firstFreeIndex, endIndex)
    const span =
      overlapped[0] === 0
        ? columns.slice(0, 1)
        : (findUnderlinedSpan(phrase, phrases, columns, rules) ??
          findWrappedSpan(phrase, columns) ??
          leftAlignedGroups.get(phrase) ??
          (group && isHeadingOf(phrase, group) ? group : undefined) ??
          findCenteredSpan(phrase, freeColumns) ??
          findColumnPair(phrase, freeColumns) ??
          findDirectSpan(phrase, columns, freeColumns))
    firstFreeIndex = columns.indexOf(span.at(-1) as HeadedColumn) + 1
    return span
  })
}

/** A rule under a heading shows its extent, unless the rule also serves another heading. */
function findUnderlinedSpan(
  phrase: Phrase,
  phrases: Phrase[],
  columns: HeadedColumn[],
  rules: Rule[],
): HeadedColumn[] | undefined {
  const { baseline, size } = phrase
  const rule = findCrossingRule(rules, baseline, baseline + size, getCenterX(phrase))
  if (!rule) return undefined
  const isUnderlined = (interval: Interval): boolean =>
    rule.start <= getCenterX(interval) && getCenterX(interval) <= rule.end
  const isTextUnderline = phrase.left - rule.start < 1 && rule.end - phrase.right < 1
  if (isTextUnderline || phrases.some((other) => other !== phrase && isUnderlined(other)))
    return undefined
  const span = columns.filter(isUnderlined)
  return span.length > 0 && span[0] !== columns[0] ? span : undefined
}

/** The upper line of a wrapped heading covers the same columns as the line below it. */
function findWrappedSpan(phrase: Phrase, columns: HeadedColumn[]): HeadedColumn[] | undefined {
  const overlapped = columns.filter((column) => isOverlapping(column, phrase))
  const below = overlapped[0]?.headings[0]
  if (!below || overlapped.some(({ headings }) => headings[0] !== below)) return undefined
  const isWrapped =
    below.baseline - phrase.baseline <= MAX_WRAP_PITCH * phrase.size &&
    isAligned(phrase, below, ALIGNMENT_TOLERANCE * phrase.size) &&
    !/^\d{4}$/.test(phrase.text)
  return isWrapped ? columns.filter(({ headings }) => headings[0] === below) : undefined
}

/** Where the lower headings repeat, as in "Q1 Q2 Q1 Q2", each repetition is one group. */
function findRepeatedGroups(
  phrases: Phrase[],
  columns: HeadedColumn[],
): Map<Phrase, HeadedColumn[]> {
  const groupHeadings = phrases.filter((phrase) => phrase.left > (columns[0]?.right ?? 0))
  const names = columns.map(({ headings }) => formatCell(headings))
  const firstName = names.find((name, index) => name && names.includes(name, index + 1))
  const starts = names.flatMap((name, index) => (name === firstName ? [index] : []))
  if (starts.length !== groupHeadings.length) return new Map()
  const period = (starts[1] ?? 0) - (starts[0] ?? 0)
  const entries = groupHeadings.map((phrase, index): [Phrase, HeadedColumn[]] => {
    const start = starts[index] ?? 0
    const group = columns.slice(start, starts[index + 1] ?? start + period)
    return [phrase, group.filter(({ headings }) => headings.length > 0)]
  })
  const isConsistent = entries.every(([phrase, group]) =>
    group.includes(columns[findNearestColumn(phrase, columns)] as HeadedColumn),
  )
  return new Map(isConsistent ? entries : [])
}

/** In a spreadsheet, each group heading starts at the left of its first column's heading. */
function findLeftAlignedGroups(
  phrases: Phrase[],
  columns: HeadedColumn[],
): Map<Phrase, HeadedColumn[]> {
  const starts = phrases.map((phrase) =>
    columns.findIndex(({ headings: [below] }) => below && Math.abs(below.left - phrase.left) < 1),
  )
  if (starts.length < 2 || starts.some((start) => start < 1)) return new Map()
  const lengths = starts.slice(1).map((start, index) => start - (starts[index] ?? 0))
  if (Math.min(...lengths) < 2) return new Map()
  return new Map(
    phrases.map((phrase, index) => {
      const start = starts[index] ?? 0
      return [phrase, columns.slice(start, start + (lengths[index] ?? Math.max(...lengths)))]
    }),
  )
}

/** Whether `phrase` starts at the left of `group`, or is at its centre. */
function isHeadingOf(phrase: Phrase, group: Interval[]): boolean {
  const [first, last] = [group[0] as Interval, group.at(-1) as Interval]
  const offset = Math.abs(getCenterX(phrase) - (first.left + last.right) / 2)
  return (
    phrase.left <= first.left + phrase.size ||
    offset < (0.3 * (last.right - first.left)) / group.length
  )
}

/**
 * Returns the widest run of `freeColumns`, all with a lower heading, that `phrase` is centred on.
 */
function findCenteredSpan(phrase: Phrase, freeColumns: HeadedColumn[]): HeadedColumn[] | undefined {
  const isBelow = ({ headings: [heading] }: HeadedColumn): boolean =>
    heading !== undefined && heading.baseline - phrase.baseline > 0.8 * phrase.size
  const center = getCenterX(phrase)
  for (const [start, first] of freeColumns.entries()) {
    if (first.left > center) break
    let best: { error: number; end: number } | undefined
    for (let end = start; end < freeColumns.length; end++) {
      const last = freeColumns[end] as HeadedColumn
      if (!isBelow(last)) break
      const error = Math.abs((first.left + last.right) / 2 - center)
      if (!best || error < best.error) best = { error, end }
    }
    if (!best) continue
    const span = freeColumns.slice(start, best.end + 1)
    const pitch = (getCenterX(span.at(-1) as HeadedColumn) - getCenterX(first)) / (span.length - 1)
    const isWholeGroup = [freeColumns[start - 1], freeColumns[best.end + 1]].every(
      (neighbor) => !span.some(({ headings }) => headings[0] === neighbor?.headings[0]),
    )
    if (span.length > 1 && best.error < 0.3 * pitch && isWholeGroup) return span
  }
  return undefined
}

/** One heading can be centred on two columns that have no other, such as an amount and its %. */
function findColumnPair(phrase: Phrase, freeColumns: HeadedColumn[]): HeadedColumn[] | undefined {
  const index = freeColumns.findIndex((column) => getCenterX(column) > getCenterX(phrase))
  const [first, second] = [freeColumns[index - 1], freeColumns[index]]
  if (!first || !second || first.headings.length + second.headings.length > 0) return undefined
  const error = Math.abs((first.left + second.right) / 2 - getCenterX(phrase))
  return error < 0.25 * (getCenterX(second) - getCenterX(first)) ? [first, second] : undefined
}

function findDirectSpan(
  phrase: Phrase,
  columns: HeadedColumn[],
  freeColumns: HeadedColumn[],
): HeadedColumn[] {
  const overlapped = columns.filter((column) => isOverlapping(column, phrase))
  const exclusive = overlapped.filter((column) => freeColumns.includes(column))
  if (exclusive.length > 0) return exclusive
  const candidates = overlapped.length === 0 && freeColumns.length > 0 ? freeColumns : columns
  return candidates
    .toSorted((first, second) => measureGap(first, phrase) - measureGap(second, phrase))
    .slice(0, 1)
}
