import type { Buffer } from 'node:buffer'
import { toBuffer } from '../../common/xml.ts'
import { findTarget, type Parts, readRelationships } from '../../common/zip-package.ts'
import {
  addIndexRange,
  createSheetDetails,
  type Font,
  type SheetDetails,
  type WorkbookDetails,
} from './details.ts'
import { addPageMargin, readDrawings } from './drawings.ts'
import { createBinaryFont, splitRuns, TextFormats } from './text-formats.ts'

// The record types of [MS-XLSB].
const ROW_HEADER = 0
const FIRST_VALUE_CELL = 2
const SHARED_STRING_CELL = 7
const LAST_VALUE_CELL = 11
/** A short cell has no column index. Its type is that of the long cell plus this. */
const SHORT_CELL_OFFSET = 11
const SHARED_STRING = 19
const FONT = 43
const CELL_FORMAT = 47
const COLUMN_INFO = 60
const SHEET = 156
const HEADER_AND_FOOTER = 479
const HYPERLINK = 494
const BEGIN_CELL_FORMATS = 617
const NULL_LENGTH = 0xffffffff

/** Reads the details of each sheet, and shortens in `parts` the range of each hyperlink. */
export function prepareXlsb(parts: Parts, workbookName: string): WorkbookDetails {
  const relationships = readRelationships(parts, workbookName)
  const formats = readTextFormats(
    parts[findTarget(relationships, 'styles')],
    parts[findTarget(relationships, 'sharedStrings')],
  )
  const workbook: WorkbookDetails = { sheets: [], needsFormulas: true, cellCount: 0 }
  for (const [type, data] of scanRecords(parts[workbookName])) {
    if (type !== SHEET) continue
    const partName = relationships.get(readString(data, 8).text)?.target ?? ''
    const details = createSheetDetails()
    details.drawings = readDrawings(parts, readRelationships(parts, partName))
    workbook.cellCount = (workbook.cellCount ?? 0) + scanSheet(parts[partName], details, formats)
    workbook.sheets.push(details)
  }
  return workbook
}

/** Fills `details`, and returns the number of non-empty cells. */
function scanSheet(
  part: Uint8Array | undefined,
  details: SheetDetails,
  formats: TextFormats,
): number {
  let rowIndex = 0
  let columnIndex = -1
  let cellCount = 0
  for (const [type, data] of scanRecords(part)) {
    if (type === ROW_HEADER) {
      rowIndex = data.readUInt32LE(0)
      columnIndex = -1
    } else if (type < SHARED_STRING) {
      const isShort = type > LAST_VALUE_CELL
      const cellType = isShort ? type - SHORT_CELL_OFFSET : type
      const styleOffset = isShort ? 0 : 4
      columnIndex = isShort ? columnIndex + 1 : data.readUInt32LE(0)
      if (cellType < FIRST_VALUE_CELL) continue
      cellCount++
      const stringIndex =
        cellType === SHARED_STRING_CELL ? data.readUInt32LE(styleOffset + 4) : undefined
      formats.addCell(
        details,
        [rowIndex, columnIndex],
        data.readUIntLE(styleOffset, 3),
        stringIndex,
      )
    } else if (type === COLUMN_INFO && data.readUInt8(16) & 1) {
      addIndexRange(details.hiddenColumns, data.readUInt32LE(0), data.readUInt32LE(4))
    } else if (type === HEADER_AND_FOOTER) {
      const header = readString(data, 2)
      addPageMargin(details, 'page header', header.text)
      addPageMargin(details, 'page footer', readString(data, header.end).text)
    } else if (type === HYPERLINK) {
      // SheetJS would create every cell of the range.
      data.copyWithin(4, 0, 4).copyWithin(12, 8, 12)
    }
  }
  return cellCount
}

function readTextFormats(styles?: Uint8Array, sharedStrings?: Uint8Array): TextFormats {
  const fonts: Font[] = []
  let fontsByStyle: (Font | undefined)[] | undefined
  for (const [type, data] of scanRecords(styles)) {
    if (type === BEGIN_CELL_FORMATS) fontsByStyle = []
    else if (type === CELL_FORMAT) fontsByStyle?.push(fonts[data.readUInt16LE(4)])
    else if (type === FONT) {
      fonts.push(createBinaryFont(readString(data, 21).text, data.readUInt8(2), data.readUInt8(6)))
    }
  }
  const formats = new TextFormats(fontsByStyle)
  let stringIndex = -1
  for (const [type, data] of scanRecords(sharedStrings)) {
    if (type !== SHARED_STRING) continue
    stringIndex++
    if (!(data.readUInt8(0) & 1)) continue
    const { text, end } = readString(data, 1)
    const starts = []
    for (let index = 1; index <= data.readUInt32LE(end); index++) {
      const font = fonts[data.readUInt16LE(end + index * 4 + 2)]
      starts.push({ offset: data.readUInt16LE(end + index * 4), font })
    }
    formats.addSharedString(stringIndex, splitRuns(text, starts))
  }
  return formats
}

function readString(data: Buffer, offset: number): { text: string; end: number } {
  const length = data.readUInt32LE(offset)
  const end = offset + 4 + (length === NULL_LENGTH ? 0 : length * 2)
  return { text: data.toString('utf16le', offset + 4, end), end }
}

/** Yields each record's type and a view of its data. */
function* scanRecords(part: Uint8Array | undefined): Generator<[number, Buffer]> {
  const buffer = toBuffer(part)
  let offset = 0
  function readVariableInteger(): number {
    let value = 0
    for (let shift = 0, byte = 0x80; byte & 0x80 && shift < 28; shift += 7) {
      byte = buffer[offset++] ?? 0
      value |= (byte & 0x7f) << shift
    }
    return value
  }
  while (offset < buffer.length) {
    const type = readVariableInteger()
    const length = readVariableInteger()
    yield [type, buffer.subarray(offset, offset + length)]
    offset += length
  }
}
