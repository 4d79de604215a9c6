import type { Buffer } from 'node:buffer'

const CONTINUE = 0x3c
const HEADER_BYTES = 4

export interface XlsRecord {
  type: number
  data: Buffer
  /** The data of the `Continue` records that follow it. */
  continuations: Buffer[]
}

export function* scanXlsRecords(stream: Buffer): Generator<XlsRecord> {
  let record: XlsRecord | undefined
  for (let offset = 0; offset + HEADER_BYTES <= stream.length;) {
    const type = stream.readUInt16LE(offset)
    const end = offset + HEADER_BYTES + stream.readUInt16LE(offset + 2)
    const data = stream.subarray(offset + HEADER_BYTES, end)
    offset = end
    if (type === CONTINUE) {
      if (data.length) record?.continuations.push(data)
      continue
    }
    if (record) yield record
    record = { type, data, continuations: [] }
  }
  if (record) yield record
}

/** Reads values that may span `Continue` records. Throws a `RangeError` past their end. */
export class XlsRecordReader {
  readonly #blocks: Buffer[]
  #blockIndex = 0
  #offset: number

  constructor(blocks: Buffer[], offset = 0) {
    this.#blocks = blocks
    this.#offset = offset
  }

  get isAtEnd(): boolean {
    const length = this.#blocks[this.#blockIndex]?.length ?? 0
    return this.#blockIndex >= this.#blocks.length - 1 && this.#offset >= length
  }

  readInteger(byteCount: number): number {
    let value = 0
    for (let index = 0; index < byteCount; index++) {
      value += this.#getBlock().readUInt8(this.#offset++) * 256 ** index
    }
    return value
  }

  skipBytes(byteCount: number): void {
    this.#offset += byteCount
  }

  /** The lowest bit of `flags` selects UTF-16. Each continuation of the text has its own flags. */
  readCharacters(length: number, flags = this.readInteger(1)): string {
    let text = ''
    let isWide = flags & 1
    while (text.length < length) {
      const previousIndex = this.#blockIndex
      const block = this.#getBlock()
      if (this.#blockIndex > previousIndex) isWide = this.readInteger(1) & 1
      const end = Math.min(block.length, this.#offset + ((length - text.length) << isWide))
      text += block.toString(isWide ? 'utf16le' : 'latin1', this.#offset, end)
      this.#offset = end
    }
    return text
  }

  #getBlock(): Buffer {
    for (
      let block = this.#blocks[this.#blockIndex];
      block;
      block = this.#blocks[++this.#blockIndex]
    ) {
      if (this.#offset < block.length) return block
      this.#offset -= block.length
    }
    throw new RangeError('An XLS record is shorter than its content.')
  }
}
