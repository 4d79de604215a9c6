import type { Buffer } from 'node:buffer'
import { CFB } from '@e965/xlsx'
import { toBuffer } from '../../common/xml.ts'
import {
  addIndexRange,
  createSheetDetails,
  type Drawing,
  type Font,
  type SheetDetails,
} from './details.ts'
import { addPageMargin } from './drawings.ts'
import { createBinaryFont, joinRuns, splitRuns, TextFormats } from './text-formats.ts'
import { scanXlsRecords, type XlsRecord, XlsRecordReader } from './xls-records.ts'

// The record types of [MS-XLS].
const BEGIN_SUBSTREAM = 0x809
const END_SUBSTREAM = 0x0a
const PASSWORD = 0x2f
const FONT = 0x31
const CELL_FORMAT = 0xe0
const SHARED_STRINGS = 0xfc
const SHARED_STRING_CELL = 0xfd
const NUMBER_CELLS = 0xbd
/** Formula, Number, Label, BoolErr and RK. */
const OTHER_CELLS = new Set([0x06, 0x203, 0x204, 0x205, 0x27e])
const COLUMN_INFO = 0x7d
const PAGE_HEADER = 0x14
const PAGE_FOOTER = 0x15
const OBJECT = 0x5d
const OBJECT_TEXT = 0x1b6

const EXCEL_97_VERSION = 0x600
const CHART_SUBSTREAM = 0x20
/** Excel stores the state in the second of these, and LibreOffice repeats the first. */
const CHECKBOX_STATES = [0x0a, 0x12]
/** No font has this index, so the later ones shift. */
const SKIPPED_FONT_INDEX = 4
const OBJECT_KINDS: Record<number, Drawing['kind'] | 'comment'> = {
  5: 'chart',
  8: 'picture',
  11: 'unchecked box',
  12: 'unchecked box',
  25: 'comment',
}

/**
 * Reads the details of each sheet of an XLS. A file from before Excel 97 has only hidden columns.
 */
export function readXlsDetails(bytes: Uint8Array): SheetDetails[] {
  const container = CFB.read(bytes, { type: 'buffer' })
  const content = (CFB.find(container, '/Workbook') ?? CFB.find(container, '/Book'))?.content ?? []
  const records = scanXlsRecords(
    toBuffer(ArrayBuffer.isView(content) ? (content as Uint8Array) : Uint8Array.from(content)),
  )
  const isExcel97 = records.next().value?.data.readUInt16LE(0) === EXCEL_97_VERSION
  const fonts: Font[] = []
  const fontsByStyle: (Font | undefined)[] = []
  let sharedStrings: XlsRecord | undefined
  for (const record of takeSubstream(records)) {
    const { type, data } = record
    if (type === PASSWORD) return []
    if (!isExcel97) continue
    if (type === CELL_FORMAT) fontsByStyle.push(fonts[data.readUInt16LE(0)])
    else if (type === SHARED_STRINGS) sharedStrings = record
    else if (type === FONT) {
      if (fonts.length === SKIPPED_FONT_INDEX) fonts.push({})
      const name = new XlsRecordReader([data], 15).readCharacters(data.readUInt8(14))
      fonts.push(createBinaryFont(name, data.readUInt8(2), data.readUInt8(8)))
    }
  }
  const formats = new TextFormats(fontsByStyle)
  skipIfTruncated(() => sharedStrings && addSharedStrings(formats, sharedStrings, fonts))
  const sheets: SheetDetails[] = []
  for (const { type, data } of records) {
    if (type !== BEGIN_SUBSTREAM) continue
    const details = createSheetDetails()
    if (data.readUInt16LE(2) === CHART_SUBSTREAM) details.drawings.push({ kind: 'chart', text: '' })
    const sheetRecords = takeSubstream(records).filter(
      ({ type }) => isExcel97 || type === COLUMN_INFO,
    )
    scanSheet(sheetRecords, details, formats, fonts)
    sheets.push(details)
  }
  return sheets
}

/** Yields the records up to the end of the current substream, without those of its charts. */
function* takeSubstream(records: Iterator<XlsRecord>): Generator<XlsRecord> {
  let depth = 0
  for (let next = records.next(); !next.done; next = records.next()) {
    const { type } = next.value
    if (type === BEGIN_SUBSTREAM) depth++
    if (type === END_SUBSTREAM && --depth < 0) return
    if (depth === 0) yield next.value
  }
}

function addSharedStrings(formats: TextFormats, record: XlsRecord, fonts: Font[]): void {
  const reader = new XlsRecordReader([record.data, ...record.continuations], 8)
  const stringCount = record.data.readUInt32LE(4)
  for (let stringIndex = 0; stringIndex < stringCount && !reader.isAtEnd; stringIndex++) {
    const length = reader.readInteger(2)
    const flags = reader.readInteger(1)
    const runCount = flags & 0x08 ? reader.readInteger(2) : 0
    const phoneticBytes = flags & 0x04 ? reader.readInteger(4) : 0
    const text = reader.readCharacters(length, flags)
    const starts = Array.from({ length: runCount }, () => readRunStart(reader, fonts))
    if (runCount) formats.addSharedString(stringIndex, splitRuns(text, starts))
    reader.skipBytes(phoneticBytes)
  }
}

const readRunStart = (reader: XlsRecordReader, fonts: Font[]): { offset: number; font?: Font } => ({
  offset: reader.readInteger(2),
  font: fonts[reader.readInteger(2)],
})

function scanSheet(
  records: Iterable<XlsRecord>,
  details: SheetDetails,
  formats: TextFormats,
  fonts: Font[],
): void {
  /** The object that the next text belongs to. */
  let drawing: Drawing | undefined
  function readRecord({ type, data, continuations }: XlsRecord): void {
    if (type === SHARED_STRING_CELL || OTHER_CELLS.has(type)) {
      const stringIndex = type === SHARED_STRING_CELL ? data.readUInt32LE(6) : undefined
      const [rowIndex, columnIndex] = [data.readUInt16LE(0), data.readUInt16LE(2)]
      formats.addCell(details, [rowIndex, columnIndex], data.readUInt16LE(4), stringIndex)
    } else if (type === NUMBER_CELLS) {
      let columnIndex = data.readUInt16LE(2)
      for (let offset = 4; offset + 6 <= data.length; offset += 6) {
        formats.addCell(details, [data.readUInt16LE(0), columnIndex++], data.readUInt16LE(offset))
      }
    } else if (type === COLUMN_INFO && data.readUInt8(8) & 1) {
      addIndexRange(details.hiddenColumns, data.readUInt16LE(0), data.readUInt16LE(2))
    } else if ((type === PAGE_HEADER || type === PAGE_FOOTER) && data.length > 3) {
      const text = new XlsRecordReader([data], 2).readCharacters(data.readUInt16LE(0))
      addPageMargin(details, type === PAGE_HEADER ? 'page header' : 'page footer', text)
    } else if (type === OBJECT) {
      drawing = readObject(data)
      if (drawing) details.drawings.push(drawing)
    } else if (type === OBJECT_TEXT && drawing && continuations.length) {
      const reader = new XlsRecordReader(continuations)
      const text = reader.readCharacters(data.readUInt16LE(10))
      // Kept if the runs are truncated.
      drawing.text = text
      const starts = Array.from({ length: data.readUInt16LE(12) / 8 }, () => {
        const start = readRunStart(reader, fonts)
        reader.skipBytes(4)
        return start
      })
      drawing.text = joinRuns(splitRuns(text, starts))
    }
  }
  for (const record of records) skipIfTruncated(() => readRecord(record))
}

/** Some libraries write records that are too short. They must not make the cells unreadable. */
function skipIfTruncated(readRecord: () => void): void {
  try {
    readRecord()
  } catch (error) {
    if (!(error instanceof RangeError)) throw error
  }
}

/** Any other shape is a text box, whose text may stay empty. SheetJS reads the comments. */
function readObject(data: Buffer): Drawing | undefined {
  const kind = OBJECT_KINDS[data.readUInt16LE(4)] ?? 'text box'
  if (kind === 'comment') return undefined
  const isChecked = kind === 'unchecked box' && isBoxChecked(data)
  return { kind: isChecked ? 'checked box' : kind, text: '' }
}

function isBoxChecked(object: Buffer): boolean {
  // An object's properties have the layout of records.
  const state = scanXlsRecords(object)
    .toArray()
    .findLast(({ type }) => CHECKBOX_STATES.includes(type))
  return state?.data[0] === 1
}
