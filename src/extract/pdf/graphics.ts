import {
  type Box,
  computeBounds,
  getCenterX,
  getCenterY,
  getHeight,
  getWidth,
  type Matrix,
  multiplyMatrices,
  transformCorners,
} from './geometry.ts'
import { FORM_OBJECT, IMAGE_OBJECT, MAX_FORM_DEPTH, PATH_OBJECT } from './objects.ts'
import type { Pdfium } from './pdfium.ts'
import { mergeRules, type Rule, type Rules } from './rules.ts'

const LINE_SEGMENT = 0
const MOVE_SEGMENT = 2
/** A page with more is a drawing, whose lines are not table borders. */
const MAX_SEGMENT_COUNT = 100_000
// Lengths are in points.
const MAX_RULE_THICKNESS = 2.5
const MAX_SHAPE_SIZE = 26
const AXIS_TOLERANCE = 0.3
const MIN_WHITE_LEVEL = 235

/** A subpath or an image that is small enough to be a checkbox or its mark. */
export interface Shape extends Box {
  outline: 'rectangle' | 'curved' | 'slanted' | 'image'
  isStroked: boolean
  fill: 'none' | 'white' | 'color'
}

export interface Graphics {
  rules: Rules
  shapes: Shape[]
}

type Paint = Pick<Shape, 'isStroked' | 'fill'>

/** The end of a segment, as a box without area. */
interface Point extends Box {
  type: number
}

/** Returns the rules and the small shapes among `objects`, transformed by `frame`. */
export function readGraphics(pdfium: Pdfium, objects: number[], frame: Matrix): Graphics {
  const reader = new GraphicsReader(pdfium)
  for (const object of objects) reader.addObject(object, frame, 0)
  return reader.buildGraphics()
}

class GraphicsReader {
  readonly #pdfium: Pdfium
  readonly #horizontal: Rule[] = []
  readonly #vertical: Rule[] = []
  readonly #shapes: Shape[] = []
  #segmentCount = 0

  constructor(pdfium: Pdfium) {
    this.#pdfium = pdfium
  }

  addObject(object: number, parentMatrix: Matrix, depth: number): void {
    const { native } = this.#pdfium
    const type = native.FPDFPageObj_GetType(object)
    if (type === PATH_OBJECT) this.#addPath(object, parentMatrix)
    else if (type === IMAGE_OBJECT) {
      const box = transformCorners([0, 0, 1, 1], this.#readMatrix(object, parentMatrix))
      this.#addShape(box, 'image', { isStroked: false, fill: 'color' })
    } else if (type === FORM_OBJECT && depth < MAX_FORM_DEPTH) {
      const matrix = this.#readMatrix(object, parentMatrix)
      const objectCount = native.FPDFFormObj_CountObjects(object)
      for (let index = 0; index < objectCount; index++) {
        this.addObject(native.FPDFFormObj_GetObject(object, index), matrix, depth + 1)
      }
    }
  }

  buildGraphics(): Graphics {
    if (this.#segmentCount > MAX_SEGMENT_COUNT) {
      return { rules: { horizontal: [], vertical: [] }, shapes: [] }
    }
    return {
      rules: { horizontal: mergeRules(this.#horizontal), vertical: mergeRules(this.#vertical) },
      shapes: this.#shapes,
    }
  }

  #readMatrix(object: number, parentMatrix: Matrix): Matrix {
    this.#pdfium.native.FPDFPageObj_GetMatrix(object, this.#pdfium.scratch)
    const { floats } = this.#pdfium
    const { 0: a = 1, 1: b = 0, 2: c = 0, 3: d = 1, 4: e = 0, 5: f = 0 } = floats
    return multiplyMatrices([a, b, c, d, e, f], parentMatrix)
  }

  #readPaint(path: number): Paint {
    const { native, scratch } = this.#pdfium
    native.FPDFPath_GetDrawMode(path, scratch, scratch + 4)
    native.FPDFPageObj_GetFillColor(path, scratch + 8, scratch + 12, scratch + 16, scratch + 20)
    const {
      0: fillMode,
      1: strokeMode,
      2: red = 0,
      3: green = 0,
      4: blue = 0,
      5: alpha,
    } = this.#pdfium.integers
    const isWhite = Math.min(red, green, blue) >= MIN_WHITE_LEVEL
    const color = isWhite ? 'white' : 'color'
    return { isStroked: strokeMode !== 0, fill: fillMode && alpha ? color : 'none' }
  }

  #addPath(path: number, parentMatrix: Matrix): void {
    const { native, scratch } = this.#pdfium
    const segmentCount = native.FPDFPath_CountSegments(path)
    this.#segmentCount += segmentCount
    if (this.#segmentCount > MAX_SEGMENT_COUNT) return
    const paint = this.#readPaint(path)
    const matrix = this.#readMatrix(path, parentMatrix)
    let points: Point[] = []
    for (let index = 0; index < segmentCount; index++) {
      const segment = native.FPDFPath_GetPathSegment(path, index)
      const type = native.FPDFPathSegment_GetType(segment)
      if (type === MOVE_SEGMENT && points.length > 0) {
        this.#addSubpath(points, paint)
        points = []
      }
      native.FPDFPathSegment_GetPoint(segment, scratch, scratch + 4)
      const { 0: pathX = 0, 1: pathY = 0 } = this.#pdfium.floats
      const x = pathX * matrix[0] + pathY * matrix[2] + matrix[4]
      const y = pathX * matrix[1] + pathY * matrix[3] + matrix[5]
      points.push({ left: x, top: y, right: x, bottom: y, type })
    }
    this.#addSubpath(points, paint)
  }

  #addSubpath(points: Point[], paint: Paint): void {
    if (points.length < 2) return
    const bounds = computeBounds(points)
    if (Math.min(getWidth(bounds), getHeight(bounds)) <= MAX_RULE_THICKNESS) {
      if (paint.isStroked || paint.fill === 'color') this.#addRule(bounds)
      return
    }
    if (!paint.isStroked && !isSmall(bounds)) return
    let outline: Shape['outline'] = 'rectangle'
    for (let index = 1; index < points.length; index++) {
      const edge = computeBounds(points.slice(index - 1, index + 1))
      if (points[index]?.type !== LINE_SEGMENT) outline = 'curved'
      else if (Math.min(getWidth(edge), getHeight(edge)) > AXIS_TOLERANCE) {
        if (outline === 'rectangle') outline = 'slanted'
      } else if (paint.isStroked) this.#addRule(edge)
    }
    this.#addShape(bounds, outline, paint)
  }

  #addRule(box: Box): void {
    if (Math.max(getWidth(box), getHeight(box)) <= MAX_RULE_THICKNESS) return
    if (getWidth(box) >= getHeight(box)) {
      this.#horizontal.push({ position: getCenterY(box), start: box.left, end: box.right })
    } else this.#vertical.push({ position: getCenterX(box), start: box.top, end: box.bottom })
  }

  #addShape(box: Box, outline: Shape['outline'], paint: Paint): void {
    if (isSmall(box)) this.#shapes.push({ ...box, outline, ...paint })
  }
}

const isSmall = (box: Box): boolean => Math.max(getWidth(box), getHeight(box)) <= MAX_SHAPE_SIZE
