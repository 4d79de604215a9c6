import type { Buffer } from 'node:buffer'
import { formatPlaceholder } from '../../../common/text/placeholders.ts'
import { HIDDEN_MARKER } from '../../rich-text/runs.ts'
import { findRange } from '../ranges.ts'
import {
  describeShape,
  findRecord,
  findRecords,
  readRecords,
  readShapeProperties,
  SHAPE_CONTAINER,
  SHAPE_PROPERTIES,
} from '../records.ts'
import { renderTable } from '../render-table.ts'
import { NUMBERING_ATOM, renderText, type TextContext } from './text.ts'

const GROUP_CONTAINER = 0xf003
const TEXT_BOX = 0xf00d
const CHILD_ANCHOR = 0xf00f
const OUTLINE_REFERENCE = 0x0f9e
const OBJECT_REFERENCE = 0x0bc1
/** The "hidden" bit, and the bit that makes it apply. */
const HIDDEN_FLAGS = 0x2_0002
const MAX_GROUP_DEPTH = 32

interface SlideContext extends TextContext {
  /** The Markdown of the slide's placeholders, which is stored outside it. Cleared when used. */
  outlineTexts: string[]
}

/** Returns the Markdown blocks of the shapes of a slide or a notes page. */
export function renderShapes(slide: Buffer | undefined, context: SlideContext): string[] {
  const blocks = renderGroup(findRecord(slide, GROUP_CONTAINER), context, 0)
  return [...context.outlineTexts, ...blocks].filter(Boolean)
}

function renderGroup(group: Buffer | undefined, context: SlideContext, depth: number): string[] {
  const [groupShape] = readRecords(group)
  if (!groupShape || depth > MAX_GROUP_DEPTH) return []
  if ((readShapeProperties(groupShape.body).get(SHAPE_PROPERTIES.table)?.value ?? 0) & 1) {
    return [renderTableGroup(group, context)]
  }
  return readRecords(group)
    .flatMap(({ type, body }) => {
      if (type === GROUP_CONTAINER) return renderGroup(body, context, depth + 1)
      return type === SHAPE_CONTAINER ? [renderShape(body, context)] : []
    })
    .toArray()
}

function renderShape(shape: Buffer, context: SlideContext): string {
  const textBox = findRecord(shape, TEXT_BOX)
  const outlineIndex = findRecord(textBox, OUTLINE_REFERENCE)?.readUInt32LE() ?? -1
  const outlineText = context.outlineTexts[outlineIndex]
  if (outlineText) context.outlineTexts[outlineIndex] = ''
  const text =
    outlineText ?? renderText([...readRecords(textBox)], findRecord(shape, NUMBERING_ATOM), context)
  const flags = readShapeProperties(shape).get(SHAPE_PROPERTIES.flags)?.value ?? 0
  if ((flags & HIDDEN_FLAGS) === HIDDEN_FLAGS) return text && HIDDEN_MARKER
  if (findRecord(shape, OBJECT_REFERENCE)) return formatPlaceholder('embedded object')
  return text || describeShape(shape)
}

/** A table is a group of rectangles, so its rows and columns are derived from their edges. */
function renderTableGroup(group: Buffer | undefined, context: SlideContext): string {
  const boxes = [...findRecords(group, SHAPE_CONTAINER)].slice(1).flatMap(({ body }) => {
    const anchor = findRecord(body, CHILD_ANCHOR)
    const [left = 0, top = 0, right = 0, bottom = 0] = [0, 4, 8, 12].map((offset) =>
      anchor?.readInt32LE(offset),
    )
    const text = renderShape(body, context)
    // Borders are shapes without an area.
    return text || (left < right && top < bottom) ? { left, top, right, bottom, text } : []
  })
  const getColumn = indexEdges(boxes.map(({ left }) => left))
  const getRow = indexEdges(boxes.map(({ top }) => top))
  const cells = boxes.map(({ left, top, right, bottom, text }) => ({
    row: getRow(top),
    column: getColumn(left),
    rowSpan: Math.max(1, getRow(bottom) - getRow(top)),
    columnSpan: Math.max(1, getColumn(right) - getColumn(left)),
    text,
  }))
  return renderTable(
    cells.sort((first, second) => first.row - second.row || first.column - second.column),
    true,
  )
}

/** Returns a function that counts the distinct `edges` before a coordinate. */
function indexEdges(edges: number[]): (coordinate: number) => number {
  const ranges = [...new Set(edges)]
    .sort((left, right) => left - right)
    .map((edge, index) => ({ end: edge + 1, index }))
  return (coordinate) => findRange(ranges, coordinate)?.index ?? ranges.length
}
