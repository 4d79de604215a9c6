import { formatCheckbox } from '../../common/text/placeholders.ts'
import {
  type Box,
  containsCenter,
  getCenterY,
  getHeight,
  getWidth,
  measureGap,
} from './geometry.ts'
import type { Graphics, Shape } from './graphics.ts'
import { findRulesBetween, type Rules } from './rules.ts'
import { createWord, type Word } from './words.ts'

// Lengths are in points.
const MIN_BOX_SIZE = 5.5
const MAX_BOX_SIZE = 22
const EDGE_TOLERANCE = 1.5
/** A page with more is a chart or a drawing. */
const MAX_SHAPE_COUNT = 1500
const MARK_CHARACTER = /^[xX×✓✔✕✖✗✘√●•■◼🗸🗴🗶]$/u

interface Checkboxes {
  /** One word for each drawn checkbox or radio button. */
  boxes: Word[]
  /** The words that are drawn as the mark in a box. */
  marks: Set<Word>
}

/** Finds the boxes that are drawn beside text, and whether each contains a mark. */
export function findCheckboxes({ shapes, rules }: Graphics, words: Word[]): Checkboxes {
  const result: Checkboxes = { boxes: [], marks: new Set() }
  if (shapes.length > MAX_SHAPE_COUNT) return result
  const outlines = selectOutlines([...shapes, ...findRuledSquares(rules)].filter(isSquare))
  const candidates = outlines.slice(0, MAX_SHAPE_COUNT).flatMap((outline) => {
    const lineWords = words.filter((word) => isBeside(outline, word))
    const innerWords = lineWords.filter((word) => measureGap(outline, word) < -EDGE_TOLERANCE)
    const [label] = lineWords
      .filter((word) => !innerWords.includes(word))
      .sort((first, second) => measureGap(outline, first) - measureGap(outline, second))
    if (!label || innerWords.some((word) => !MARK_CHARACTER.test(word.text))) return []
    if (getHeight(outline) > 2.4 * label.size || getHeight(outline) < 0.5 * label.size) return []
    const isChecked = innerWords.length > 0 || shapes.some((shape) => isMark(shape, outline))
    return [{ outline, label, innerWords, isChecked }]
  })
  for (const { outline, label, innerWords, isChecked } of candidates) {
    const hasPeer = (isPeerChecked: boolean): boolean =>
      candidates.some(
        (peer) =>
          peer.isChecked === isPeerChecked &&
          Math.abs(getWidth(peer.outline) - getWidth(outline)) < 2 * EDGE_TOLERANCE,
      )
    // A coloured square is otherwise a chart's legend, and an empty circle is a bullet.
    if (!isChecked && isSolid(outline, shapes)) continue
    if (!isChecked && outline.outline === 'curved' && !hasPeer(true) && getWidth(outline) < 8)
      continue
    if (isChecked && outline.outline === 'curved' && !hasPeer(false) && !hasTick(outline, shapes))
      continue
    const word = createWord(formatCheckbox(isChecked), outline, label.baseline, label)
    result.boxes.push(word)
    for (const mark of innerWords) result.marks.add(mark)
  }
  return result
}

function isSquare(shape: Shape): boolean {
  const [width, height] = [getWidth(shape), getHeight(shape)]
  return (
    (shape.outline === 'rectangle' || shape.outline === 'curved') &&
    (shape.isStroked || shape.fill === 'color') &&
    Math.min(width, height) >= MIN_BOX_SIZE &&
    Math.max(width, height) <= MAX_BOX_SIZE &&
    Math.abs(width - height) <= 0.2 * width
  )
}

/** Returns the squares whose sides are drawn as four separate rules. */
function findRuledSquares({ horizontal, vertical }: Rules): Shape[] {
  const isNear = (first: number, second: number): boolean =>
    Math.abs(first - second) <= EDGE_TOLERANCE
  const sides = vertical.filter(({ start, end }) => end - start <= MAX_BOX_SIZE)
  if (sides.length > MAX_SHAPE_COUNT) return []
  return sides.flatMap(({ position: left, start: top, end: bottom }): Shape[] => {
    const right = findRulesBetween(sides, left + MIN_BOX_SIZE, left + MAX_BOX_SIZE).find(
      ({ start, end }) => isNear(start, top) && isNear(end, bottom),
    )?.position
    if (right === undefined) return []
    const hasEdge = (y: number): boolean =>
      findRulesBetween(horizontal, y - EDGE_TOLERANCE, y + EDGE_TOLERANCE).some(
        ({ start, end }) => isNear(start, left) && isNear(end, right),
      )
    if (!hasEdge(top) || !hasEdge(bottom)) return []
    return [{ left, top, right, bottom, outline: 'rectangle', isStroked: true, fill: 'none' }]
  })
}

/** Keeps the outermost of concentric squares, and omits a comb: a row of touching squares. */
function selectOutlines(squares: Shape[]): Shape[] {
  const outlines: Shape[] = []
  for (const square of squares.toSorted((first, second) => getWidth(second) - getWidth(first))) {
    if (!outlines.some((outline) => containsCenter(outline, square))) outlines.push(square)
  }
  const isTouching = (first: Box, second: Box): boolean =>
    first !== second && Math.abs(first.top - second.top) < 1 && measureGap(first, second) < 1
  return outlines.filter((outline) => !outlines.some((other) => isTouching(outline, other)))
}

const isBeside = (box: Box, word: Word): boolean =>
  !word.isRotated &&
  Math.abs(word.baseline - 0.35 * word.size - getCenterY(box)) < 0.6 * getHeight(box)

const getCoverage = (shape: Box, outline: Box): number =>
  Math.max(getWidth(shape), getHeight(shape)) / getWidth(outline)

/** A mark is a tick, a cross, a picture of one, or a smaller solid shape. */
function isMark(shape: Shape, outline: Shape): boolean {
  if (shape === outline || !containsCenter(outline, shape)) return false
  const coverage = getCoverage(shape, outline)
  if (coverage < 0.25) return false
  if (shape.outline === 'slanted' || shape.outline === 'image') return true
  if (coverage < 0.75) return shape.fill === 'color' || shape.isStroked
  // A curve that is not concentric with the outline is a stroke of a pen.
  return shape.outline === 'curved' && (outline.outline === 'rectangle' || !isSquareLike(shape))
}

const isSquareLike = (box: Box): boolean => Math.abs(getWidth(box) - getHeight(box)) < 1

const hasTick = (outline: Shape, shapes: Shape[]): boolean =>
  shapes.some((shape) => shape.outline === 'slanted' && isMark(shape, outline))

/** A border can be drawn as a filled shape with a slightly smaller one cut out or painted over. */
function isSolid(outline: Shape, shapes: Shape[]): boolean {
  const layers = shapes.filter((shape) => containsCenter(outline, shape))
  const hasInterior = layers.some(
    (shape) => !shape.isStroked && getWidth(shape) < getWidth(outline) - 0.5,
  )
  return !hasInterior && layers.some((shape) => shape.fill === 'color')
}
