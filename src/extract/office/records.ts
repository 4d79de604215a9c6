import type { Buffer } from 'node:buffer'
import { formatPlaceholder } from '../../common/text/placeholders.ts'

// The record format of PPT files, and of the drawings in DOC files.

const HEADER_BYTES = 8
const CONTAINER_VERSION = 0xf
const MAX_DEPTH = 32
/** Its content is records, although it is not marked as a container. */
const BINARY_TAG_DATA = 0x138b
const PROPERTY_TABLES = [0xf00b, 0xf122]
const PROPERTY_BYTES = 6
const COMPLEX_FLAG = 0x8000

export const SHAPE_CONTAINER = 0xf004
export const SHAPE_PROPERTIES = {
  wordArt: 0xc0,
  picture: 0x104,
  description: 0x381,
  table: 0x39f,
  flags: 0x3bf,
}

export interface BinaryRecord {
  type: number
  instance: number
  isContainer: boolean
  body: Buffer
}

/** Yields the consecutive records in `bytes`. */
export function* readRecords(bytes: Buffer | undefined): Generator<BinaryRecord, undefined> {
  for (let offset = 0; bytes && offset + HEADER_BYTES <= bytes.length;) {
    const header = bytes.readUInt16LE(offset)
    const type = bytes.readUInt16LE(offset + 2)
    const end = offset + HEADER_BYTES + bytes.readUInt32LE(offset + 4)
    const isContainer = (header & 0xf) === CONTAINER_VERSION || type === BINARY_TAG_DATA
    yield {
      type,
      instance: header >> 4,
      isContainer,
      body: bytes.subarray(offset + HEADER_BYTES, end),
    }
    offset = end
  }
}

/** Yields the outermost records of `type` at any depth. */
export function* findRecords(
  bytes: Buffer | undefined,
  type: number,
  depth = 0,
): Generator<BinaryRecord, undefined> {
  for (const record of readRecords(bytes)) {
    if (record.type === type) yield record
    else if (record.isContainer && depth < MAX_DEPTH)
      yield* findRecords(record.body, type, depth + 1)
  }
}

/** Returns the body of the first record of `type`, and of `instance` if that is given. */
export function findRecord(
  bytes: Buffer | undefined,
  type: number,
  instance?: number,
): Buffer | undefined {
  return findRecords(bytes, type).find(
    (record) => (instance ?? record.instance) === record.instance,
  )?.body
}

export const decodeString = (bytes: Buffer | undefined): string =>
  bytes?.toString('utf16le').split('\0', 1)[0] ?? ''

/** Returns a shape's properties by id. `text` is the value of a string property. */
export function readShapeProperties(shape: Buffer): Map<number, { value: number; text: string }> {
  const properties = new Map<number, { value: number; text: string }>()
  for (const { type, instance, body } of readRecords(shape)) {
    if (!PROPERTY_TABLES.includes(type)) continue
    const tableEnd = Math.min(instance * PROPERTY_BYTES, body.length)
    let dataOffset = tableEnd
    for (let offset = 0; offset + PROPERTY_BYTES <= tableEnd; offset += PROPERTY_BYTES) {
      const id = body.readUInt16LE(offset)
      const value = body.readUInt32LE(offset + 2)
      const dataEnd = dataOffset + (id & COMPLEX_FLAG ? value : 0)
      properties.set(id & 0x3fff, { value, text: decodeString(body.subarray(dataOffset, dataEnd)) })
      dataOffset = dataEnd
    }
  }
  return properties
}

/** Returns the text of WordArt, the placeholder of a picture, or ''. */
export function describeShape(shape: Buffer): string {
  const properties = readShapeProperties(shape)
  if (!properties.has(SHAPE_PROPERTIES.picture))
    return properties.get(SHAPE_PROPERTIES.wordArt)?.text ?? ''
  return formatPlaceholder('picture', properties.get(SHAPE_PROPERTIES.description)?.text)
}
