import { concatMap } from '../arrays.ts'
import { isOverlapping, measureGap } from '../geometry.ts'
import { LINE_END_HYPHEN } from '../glyphs.ts'
import {
  groupIntoLines,
  isBold,
  isRightToLeft,
  type Line,
  mergePhrases,
  type Phrase,
} from '../lines.ts'

const CURRENCY = String.raw`(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|kr)`
const NUMBER = String.raw`[.,]?\p{Nd}+(?:[.,'’]\p{Nd}+|[ \u202f]\p{Nd}{3})*`
const UNIT = `(?:%|${CURRENCY}|[xkKMB]|bps?|p?pts?|CR|DR)`
const FIGURE = new RegExp(
  String.raw`^[-−–+(<>~ ]*${CURRENCY}?[-−–( ]*(?:${NUMBER}|[-−–—]+)[) ]*${UNIT}?[-) *]*(?:\^.*)?$`,
  'u',
)
const YEAR = /^(?:19|20)\d\d(?: ?[*^].*| ?\(\w\))?$/
const PREFIX = /^(?:[A-Z]{0,2}\p{Sc} ?\(?|\()$/u
const SUFFIX = /^(?:\)|\)? ?%\)?)$/
const BULLET = /^[•◦▪▫■□●○◆◇♦❖➢➤►▶·‣⁃⚫🞄*o\-–—\ue000-\uf8ff\ufffd]$/u
const ENUMERATOR = new RegExp(
  String.raw`^(?:\^.{1,5}|\*+|[†‡]|\(\w{1,4}\)|\[\w{1,3}\]|(?:\d{1,3}|[a-zA-Z]|` +
    String.raw`[ivxIVX]+)[.)]|\d+(?:\.\d+)+\.?)$`,
)
const CHECKBOX = /^[☐☑☒]$/
const MAX_COMPARISON_COUNT = 2500
// Distances are in ems.
const MIN_FIGURE_SIZE = 0.72
const MAX_LINE_OFFSET = 0.55
const MAX_WORD_GAP = 0.3
const MAX_MARKER_GAP = 4
const MAX_CHECKBOX_GAP = 1.5

/** Whether `text` is an amount, or a dash in its place. A year is a heading more often. */
export const isFigure = (text: string): boolean =>
  text.length < 40 && FIGURE.test(text) && !YEAR.test(text)

export const isYear = (text: string): boolean => YEAR.test(text)

/** A line whose phrases are whole cell contents. */
export interface CellLine extends Line {
  /** Whether a phrase other than a leading label is a figure. */
  hasFigure: boolean
}

/** Groups `phrases` into lines, and joins `$`, `)`, `%` and list markers to their text. */
export function buildCellLines(phrases: Phrase[]): CellLine[] {
  return joinOffsetLines(groupIntoLines(phrases)).map(({ phrases: parts, baseline, size }) => {
    const cells = parts.length > 1 ? joinAffixes(parts) : parts
    return { phrases: cells, baseline, size, hasFigure: cells.length > 1 && hasValueFigure(cells) }
  })
}

function hasValueFigure([label, ...values]: Phrase[]): boolean {
  // A note's marker, such as "(2)", is smaller than the text beside it.
  const minSize = MIN_FIGURE_SIZE * (label?.size ?? 0)
  const figures = values.filter(({ size, text }) => size >= minSize && isFigure(text))
  // The last line of a wrapped heading can be a marker or a digit, as in "Level 3".
  const isHeadingEnd = (figure: Phrase): boolean =>
    /^\(\d\)$/.test(figure.text) || (figure.text.length === 1 && isBold(figure))
  const countWords = (): number => values.filter(({ text }) => /\p{L}{3}/u.test(text)).length
  return (
    figures.length > 0 &&
    !(figures.every(isHeadingEnd) && countWords() >= Math.max(2, figures.length))
  )
}

/** Joins lines that overlap in height but not in width, as cells of unequal alignment do. */
function joinOffsetLines(lines: Line[]): Line[] {
  const joinedLines: Line[] = []
  for (const [index, line] of lines.entries()) {
    const upper = joinedLines.at(-1)
    const pitch = line.baseline - (upper?.baseline ?? -Infinity)
    const isOffset =
      upper &&
      pitch < MAX_LINE_OFFSET * line.size &&
      upper.phrases.length * line.phrases.length < MAX_COMPARISON_COUNT &&
      pitch < 1.2 * ((lines[index + 1]?.baseline ?? Infinity) - line.baseline) &&
      !line.phrases.some((phrase) => upper.phrases.some((other) => isOverlapping(phrase, other)))
    if (!isOffset) joinedLines.push(line)
    else
      upper.phrases = [...upper.phrases, ...line.phrases].sort(
        (first, second) => first.left - second.left,
      )
  }
  return joinedLines
}

function joinAffixes(phrases: Phrase[]): Phrase[] {
  const hasTrailingCurrency =
    /^\p{Sc}$/u.test(phrases.at(-1)?.text ?? '') && isFigure(phrases.at(-2)?.text ?? '')
  const cells: Phrase[] = []
  for (const [index, phrase] of phrases.entries()) {
    const previous = cells.at(-1)
    const separator =
      previous &&
      (isTrailingCheckbox(previous, phrase, phrases[index + 1])
        ? ' '
        : chooseSeparator(
            previous,
            phrase,
            cells.length === 1 && isListMarker(previous, phrases.length),
            hasTrailingCurrency,
          ))
    if (previous && separator !== undefined)
      cells.splice(-1, 1, mergePhrases(previous, phrase, separator))
    else cells.push(phrase)
  }
  return cells
}

/** In a line of several cells, an enumerator is a cell of its own. */
const isListMarker = ({ text }: Phrase, phraseCount: number): boolean =>
  BULLET.test(text) || (phraseCount === 2 && ENUMERATOR.test(text))

/** Whether `box` is a checkbox that is closer to the label before it than to the text after it. */
function isTrailingCheckbox(label: Phrase, box: Phrase, next: Phrase | undefined): boolean {
  if (!CHECKBOX.test(box.text) || /[☐☑☒]|:$/.test(label.text)) return false
  const gap = measureGap(label, box)
  return gap < MAX_CHECKBOX_GAP * box.size && (!next || gap < measureGap(box, next))
}

/** Returns the text that joins two phrases, or undefined if they are separate cells. */
function chooseSeparator(
  left: Phrase,
  right: Phrase,
  isMarker: boolean,
  hasTrailingCurrency: boolean,
): string | undefined {
  const gap = measureGap(left, right) / right.size
  if (PREFIX.test(left.text) && (isFigure(right.text) || /^\(?\d/.test(right.text))) return ''
  if (SUFFIX.test(right.text) && isFigure(left.text)) return ''
  if (/^\p{Sc}$/u.test(right.text))
    return hasTrailingCurrency && isFigure(left.text) ? ' ' : undefined
  if (isFigure(right.text)) return undefined
  if (gap < MAX_WORD_GAP && gap > -1 && !isFigure(left.text)) return ' '
  if (CHECKBOX.test(left.text) && !CHECKBOX.test(right.text) && gap < MAX_CHECKBOX_GAP) return ' '

  return isMarker && gap < MAX_MARKER_GAP ? ' ' : undefined
}

/** Returns the text of a cell whose `phrases` can be on several lines. */
export function formatCell(phrases: Phrase[]): string {
  const texts =
    phrases.length === 1
      ? phrases.map(({ text }) => text)
      : concatMap(groupIntoLines(phrases), (line) => {
          const parts = line.phrases.map(({ text }) => text)
          return isRightToLeft(parts.join('')) ? parts.reverse() : parts
        })
  const text = texts.join(' ').replaceAll(`${LINE_END_HYPHEN} `, LINE_END_HYPHEN)
  return isFigure(text) ? text.replace(/(?<=^\p{Sc}|\() | (?=[)%])/gu, '') : text
}
