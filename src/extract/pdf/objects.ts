import { computeBounds, IDENTITY_MATRIX, isOutside, transformCorners } from './geometry.ts'
import type { Pdfium } from './pdfium.ts'

export const TEXT_OBJECT = 1
export const PATH_OBJECT = 2
export const IMAGE_OBJECT = 3
export const FORM_OBJECT = 5
export const MAX_FORM_DEPTH = 8
export const INVISIBLE_TEXT_MODE = 3
const MAX_CLIP_SEGMENT_COUNT = 16
const MAX_CLIP_PATH_COUNT = 8

/** The handles of a page's top-level objects, in drawing order. */
export interface PageObjects {
  texts: number[]
  others: number[]
}

export function listObjects({ native }: Pdfium, page: number): PageObjects {
  const { FPDFPage_GetObject, FPDFPageObj_GetType } = native
  const objects: PageObjects = { texts: [], others: [] }
  const objectCount = native.FPDFPage_CountObjects(page)
  for (let index = 0; index < objectCount; index++) {
    const object = FPDFPage_GetObject(page, index)
    if (FPDFPageObj_GetType(object) === TEXT_OBJECT) objects.texts.push(object)
    else objects.others.push(object)
  }
  return objects
}

/** Whether the text `object` is neither transparent nor entirely outside a clip path. */
export function isTextVisible(pdfium: Pdfium, object: number): boolean {
  const { native, scratch } = pdfium
  const renderMode = native.FPDFTextObj_GetTextRenderMode(object)
  native.FPDFPageObj_GetFillColor(object, scratch, scratch + 4, scratch + 8, scratch + 12)
  if (renderMode === INVISIBLE_TEXT_MODE || pdfium.integers[3] === 0) return false
  native.FPDFPageObj_GetBounds(object, scratch, scratch + 4, scratch + 8, scratch + 12)
  const bounds = transformCorners(pdfium.floats, IDENTITY_MATRIX)
  const clip = native.FPDFPageObj_GetClipPath(object)
  const pathCount = Math.min(native.FPDFClipPath_CountPaths(clip), MAX_CLIP_PATH_COUNT)
  for (let pathIndex = 0; pathIndex < pathCount; pathIndex++) {
    const length = native.FPDFClipPath_CountPathSegments(clip, pathIndex)
    if (length > MAX_CLIP_SEGMENT_COUNT) continue
    const points = Array.from({ length }, (_, index) => {
      const segment = native.FPDFClipPath_GetPathSegment(clip, pathIndex, index)
      native.FPDFPathSegment_GetPoint(segment, scratch, scratch + 4)
      const { 0: x = 0, 1: y = 0 } = pdfium.floats
      return { left: x, top: y, right: x, bottom: y }
    })
    if (isOutside(bounds, computeBounds(points))) return false
  }
  return true
}
