import type { Buffer } from 'node:buffer'
import { readStream } from '../compound-file.ts'

// The structures of a Word 97 file, as specified in [MS-DOC]. A position counts characters of the
// document's text. An offset counts bytes of a stream.

/** The header's offsets of the pointers into the table stream. */
export const TABLE_POINTERS = {
  styles: 0xa2,
  footnoteReferences: 0xaa,
  footnoteTexts: 0xb2,
  headers: 0xf2,
  characterPages: 0xfa,
  paragraphPages: 0x102,
  fonts: 0x112,
  pieces: 0x1a2,
  shapeAnchors: 0x1da,
  endnoteReferences: 0x20a,
  endnoteTexts: 0x212,
  drawings: 0x22a,
}
type TableName = keyof typeof TABLE_POINTERS

/** The header's offsets of the lengths of the stories, in the order of their text. */
export const STORY_LENGTHS = {
  body: 0x4c,
  footnotes: 0x50,
  headers: 0x54,
  macros: 0x58,
  comments: 0x5c,
  endnotes: 0x60,
  textBoxes: 0x64,
  headerTextBoxes: 0x68,
}

export const COMPRESSED_FLAG = 0x4000_0000
export const PIECE_BYTES = 8
const FLAGS_OFFSET = 0x0a
const SECOND_TABLE_FLAG = 0x200
export const PAGE_BYTES = 512

export interface Range {
  start: number
  end: number
}

/** A range of positions whose text is contiguous in the WordDocument stream. */
export interface Piece extends Range {
  offset: number
  bytesPerCharacter: number
  /** A reference to properties that apply to the whole piece. */
  modifier: number
}

/** A range of offsets with the same properties. */
export interface PropertyRun extends Range {
  properties: Buffer
}

export class WordFile {
  readonly wordStream: Buffer
  readonly tableName: string
  readonly tableStream: Buffer
  readonly dataStream: Buffer

  constructor(container: unknown) {
    this.wordStream = readStream(container, 'WordDocument')
    this.tableName =
      this.wordStream.readUInt16LE(FLAGS_OFFSET) & SECOND_TABLE_FLAG ? '1Table' : '0Table'
    this.tableStream = readStream(container, this.tableName)
    this.dataStream = readStream(container, 'Data')
  }

  getTable(name: TableName): Buffer {
    const offset = this.wordStream.readUInt32LE(TABLE_POINTERS[name])
    const length = this.wordStream.readUInt32LE(TABLE_POINTERS[name] + 4)
    return this.tableStream.subarray(offset, offset + length)
  }

  getStory(name: keyof typeof STORY_LENGTHS): Range {
    let start = 0
    for (let offset = STORY_LENGTHS.body; offset < STORY_LENGTHS[name]; offset += 4) {
      start += this.wordStream.readUInt32LE(offset)
    }
    return { start, end: start + this.wordStream.readUInt32LE(STORY_LENGTHS[name]) }
  }

  /** `modifiers` are the property lists that pieces refer to, and `prefix` is their bytes. */
  readPieces(): { pieces: Piece[]; modifiers: Buffer[]; prefix: Buffer } {
    const table = this.getTable('pieces')
    const modifiers: Buffer[] = []
    let offset = 0
    while (table[offset] === 1) {
      const end = offset + 3 + table.readUInt16LE(offset + 1)
      modifiers.push(table.subarray(offset + 3, end))
      offset = end
    }
    const list = table.subarray(offset + 5, offset + 5 + table.readUInt32LE(offset + 1))
    const pieces = readRangeList(list, PIECE_BYTES).map(({ start, end, data }) => {
      const pointer = data.readUInt32LE(2)
      const isCompressed = Boolean(pointer & COMPRESSED_FLAG)
      return {
        start,
        end,
        offset: isCompressed ? (pointer - COMPRESSED_FLAG) / 2 : pointer,
        bytesPerCharacter: isCompressed ? 1 : 2,
        modifier: data.readUInt16LE(6),
      }
    })
    return { pieces, modifiers, prefix: table.subarray(0, offset) }
  }

  getPageOffsets(name: 'characterPages' | 'paragraphPages'): number[] {
    const offsets = readRangeList(this.getTable(name), 4).map(
      ({ data }) => (data.readUInt32LE() & 0x3f_ffff) * PAGE_BYTES,
    )
    return [...new Set(offsets)].filter((offset) => offset + PAGE_BYTES <= this.wordStream.length)
  }

  /**
   * Returns the runs in the order of their offsets. A paragraph's properties start with its style.
   */
  readPropertyRuns(name: 'characterPages' | 'paragraphPages'): PropertyRun[] {
    const isParagraph = name === 'paragraphPages'
    const entryBytes = isParagraph ? 13 : 1
    const runs = this.getPageOffsets(name).flatMap((pageOffset) => {
      const page = this.wordStream.subarray(pageOffset, pageOffset + PAGE_BYTES)
      const list = page.subarray(0, 4 + page.readUInt8(PAGE_BYTES - 1) * (4 + entryBytes))
      return readRangeList(list, entryBytes).map(({ start, end, data }) => {
        let offset = 2 * data.readUInt8()
        if (offset && isParagraph && page[offset] === 0) offset++
        const length = offset && page.readUInt8(offset) * (isParagraph ? 2 : 1)
        return { start, end, properties: page.subarray(offset + 1, offset + 1 + length) }
      })
    })
    return runs.sort((left, right) => left.start - right.start)
  }
}

/** Parses a PLC: the boundaries of consecutive ranges, then `dataBytes` for each range. */
export function readRangeList(list: Buffer, dataBytes: number): (Range & { data: Buffer })[] {
  const count = Math.max(0, Math.floor((list.length - 4) / (4 + dataBytes)))
  return Array.from({ length: count }, (_, index) => {
    const dataOffset = 4 * (count + 1) + index * dataBytes
    return {
      start: list.readUInt32LE(4 * index),
      end: list.readUInt32LE(4 * index + 4),
      data: list.subarray(dataOffset, dataOffset + dataBytes),
    }
  })
}
