/** A rectangle in points, in the page's reading frame: x grows rightwards and y downwards. */
export interface Box {
  left: number
  top: number
  right: number
  bottom: number
}

/** A horizontal extent. */
export type Interval = Pick<Box, 'left' | 'right'>

/** An affine transform, in the order of a PDF matrix. */
export type Matrix = readonly [a: number, b: number, c: number, d: number, e: number, f: number]

export const IDENTITY_MATRIX: Matrix = [1, 0, 0, 1, 0, 0]
/** The transform from page space to the reading frame of upright text. */
export const UPRIGHT_FRAME: Matrix = [1, 0, 0, -1, 0, 0]

export const getWidth = ({ left, right }: Interval): number => right - left
export const getHeight = ({ top, bottom }: Box): number => bottom - top
export const getCenterX = ({ left, right }: Interval): number => (left + right) / 2
export const getCenterY = ({ top, bottom }: Box): number => (top + bottom) / 2

/** Returns the horizontal distance between two intervals, which is negative if they overlap. */
export const measureGap = (first: Interval, second: Interval): number =>
  Math.max(first.left - second.right, second.left - first.right)

export const isOverlapping = (first: Interval, second: Interval): boolean =>
  measureGap(first, second) < 0

/** Whether the intervals share their left edge, right edge or centre, within `tolerance`. */
export const isAligned = (first: Interval, second: Interval, tolerance: number): boolean =>
  Math.abs(first.left - second.left) <= tolerance ||
  Math.abs(first.right - second.right) <= tolerance ||
  Math.abs(getCenterX(first) - getCenterX(second)) <= tolerance

export const isOutside = (box: Box, bounds: Box): boolean =>
  box.right < bounds.left ||
  box.left > bounds.right ||
  box.bottom < bounds.top ||
  box.top > bounds.bottom

export function containsCenter(outer: Box, inner: Box): boolean {
  const x = getCenterX(inner)
  const y = getCenterY(inner)
  return x >= outer.left && x <= outer.right && y >= outer.top && y <= outer.bottom
}

export function extendBox(target: Box, source: Box): void {
  if (source.left < target.left) target.left = source.left
  if (source.top < target.top) target.top = source.top
  if (source.right > target.right) target.right = source.right
  if (source.bottom > target.bottom) target.bottom = source.bottom
}

export function computeBounds(boxes: readonly Box[]): Box {
  const bounds = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity }
  for (const box of boxes) extendBox(bounds, box)
  return bounds
}

/** Returns the transform that applies `first` and then `second`. */
export function multiplyMatrices(first: Matrix, second: Matrix): Matrix {
  const [a, b, c, d, e, f] = first
  return [
    a * second[0] + b * second[2],
    a * second[1] + b * second[3],
    c * second[0] + d * second[2],
    c * second[1] + d * second[3],
    e * second[0] + f * second[2] + second[4],
    e * second[1] + f * second[3] + second[5],
  ]
}

/** Transforms the opposite corners `[x1, y1, x2, y2]` at the start of `corners` into `target`. */
export function transformCorners(
  corners: ArrayLike<number>,
  matrix: Matrix,
  target: Box = computeBounds([]),
): Box {
  const x1 = corners[0] ?? 0
  const y1 = corners[1] ?? 0
  const x2 = corners[2] ?? 0
  const y2 = corners[3] ?? 0
  const startX = x1 * matrix[0] + y1 * matrix[2] + matrix[4]
  const startY = x1 * matrix[1] + y1 * matrix[3] + matrix[5]
  const endX = x2 * matrix[0] + y2 * matrix[2] + matrix[4]
  const endY = x2 * matrix[1] + y2 * matrix[3] + matrix[5]
  target.left = Math.min(startX, endX)
  target.top = Math.min(startY, endY)
  target.right = Math.max(startX, endX)
  target.bottom = Math.max(startY, endY)
  return target
}
