import { Buffer } from 'node:buffer'
import { formatPlaceholder } from '../../../common/text/placeholders.ts'
import { encodeRun, isPlainFormat } from '../../rich-text/runs.ts'
import { findRange } from '../ranges.ts'
import { describeShape, findRecord, findRecords, readRecords, SHAPE_CONTAINER } from '../records.ts'
import { readSymbolField } from '../symbol-codes.ts'
import { type CharacterFormat, FormatResolver, readFormField } from './properties.ts'
import {
  COMPRESSED_FLAG,
  PIECE_BYTES,
  type Piece,
  type PropertyRun,
  type Range,
  readRangeList,
  type WordFile,
} from './word-file.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are the structure of the text
const SEGMENT = /[\x01\x02\x05\x07\x08\x0c\r\x13-\x15]|[^\x01\x02\x05\x07\x08\x0c\r\x13-\x15]+/g
const PICTURE = '\x01'
const SHAPE = '\x08'
const FIELD_START = '\x13'
const FIELD_SEPARATOR = '\x14'
const FIELD_END = '\x15'
/** Note references, cell and paragraph marks and field delimiters, which are never removed. */
const STRUCTURE = new Set([
  '\x02',
  '\x05',
  '\x07',
  '\x0c',
  '\r',
  FIELD_START,
  FIELD_SEPARATOR,
  FIELD_END,
])
const SHAPE_ANCHOR_BYTES = 26
const SHAPE_HEADER = 0xf00a
const MAX_INSTRUCTION_LENGTH = 200
const WINDOWS_1252 = new TextDecoder('windows-1252')

interface Field {
  instruction: string
  isInResult: boolean
  hasResult: boolean
  /** Displayed by Word, but not stored as the field's result. */
  value: string
}

/**
 * Builds a new piece table. Unchanged text keeps its offset, and so its formatting. New text is
 * stored from `insertionOffset`.
 */
export class TextRewriter {
  /** The position at which the next text is added. */
  length = 0
  readonly #file: WordFile
  readonly #source: ReturnType<WordFile['readPieces']>
  readonly #characterRuns: PropertyRun[]
  readonly #paragraphRuns: PropertyRun[]
  readonly #resolver: FormatResolver
  readonly #shapeTexts: Map<number, string>
  readonly #pieces: Piece[] = []
  readonly #insertions: string[] = []
  readonly #fields: Field[] = []
  #insertionOffset: number
  /** Each character is copied at most once, so valid text cannot exceed its stream. */
  #remainingLength: number

  constructor(file: WordFile, insertionOffset: number) {
    this.#file = file
    this.#insertionOffset = insertionOffset
    this.#remainingLength = file.wordStream.length
    this.#source = file.readPieces()
    this.#characterRuns = file.readPropertyRuns('characterPages')
    this.#paragraphRuns = file.readPropertyRuns('paragraphPages')
    this.#resolver = new FormatResolver(file)
    this.#shapeTexts = readShapeTexts(file)
  }

  insertText(text: string): void {
    if (!text) return
    this.#addPiece(
      { offset: this.#insertionOffset, bytesPerCharacter: 2, modifier: 0 },
      text.length,
    )
    this.#insertions.push(text)
    this.#insertionOffset += 2 * text.length
  }

  /**
   * Adds the text of `range`, and returns the format of its last character. With `isVerbatim`, its
   * formatting is not applied.
   */
  copyRange({ start, end }: Range, isVerbatim = false): CharacterFormat | undefined {
    let format: CharacterFormat | undefined
    for (let position = start; position < end;) {
      const piece = findRange(this.#source.pieces, position)
      if (!piece) break
      const { bytesPerCharacter, modifier } = piece
      const offset = piece.offset + (position - piece.start) * bytesPerCharacter
      const runs = [this.#characterRuns, this.#paragraphRuns].map((list) => findRange(list, offset))
      const boundaries = runs.map((run) =>
        run ? (run.start > offset ? run.start : run.end) : Infinity,
      )
      const runLength = Math.ceil((Math.min(...boundaries) - offset) / bytesPerCharacter)
      const length = Math.min(runLength, piece.end - position, end - position)
      this.#remainingLength -= length
      if (this.#remainingLength < 0)
        throw new RangeError('The pieces exceed the WordDocument stream.')
      const [characters, paragraph] = runs.map((run) =>
        run && run.start <= offset ? run.properties : undefined,
      )
      format = this.#resolver.resolveFormat(paragraph?.length ? paragraph.readUInt16LE() : 0, [
        characters,
        modifier & 1 ? this.#source.modifiers[modifier >> 1] : undefined,
      ])
      const bytes = this.#file.wordStream.subarray(offset, offset + length * bytesPerCharacter)
      const text = bytesPerCharacter === 2 ? bytes.toString('utf16le') : WINDOWS_1252.decode(bytes)
      for (const { 0: segment, index } of text.matchAll(SEGMENT)) {
        const replacement = isVerbatim
          ? undefined
          : this.#rewriteSegment(segment, format, position + index)
        if (replacement !== undefined) this.insertText(replacement)
        else
          this.#addPiece({ ...piece, offset: offset + index * bytesPerCharacter }, segment.length)
        if (segment === FIELD_END) this.#endField(format)
      }
      position += length
    }
    return format
  }

  /** Returns the bytes of the inserted text and of the piece table. */
  serialize(): { insertedText: Buffer; pieceTable: Buffer } {
    const listLength = 4 + this.#pieces.length * (4 + PIECE_BYTES)
    const list = Buffer.alloc(5 + listLength)
    list[0] = 2
    list.writeUInt32LE(listLength, 1)
    for (const [index, { end, offset, bytesPerCharacter, modifier }] of this.#pieces.entries()) {
      const dataOffset = 9 + 4 * this.#pieces.length + index * PIECE_BYTES
      list.writeUInt32LE(end, 9 + 4 * index)
      list.writeUInt32LE(
        bytesPerCharacter === 2 ? offset : 2 * offset + COMPRESSED_FLAG,
        dataOffset + 2,
      )
      list.writeUInt16LE(modifier, dataOffset + 6)
    }
    return {
      insertedText: Buffer.from(this.#insertions.join(''), 'utf16le'),
      pieceTable: Buffer.concat([this.#source.prefix, list]),
    }
  }

  /** Returns the replacement of `segment`, or `undefined` to keep it. */
  #rewriteSegment(segment: string, format: CharacterFormat, position: number): string | undefined {
    const field = this.#fields.at(-1)
    if (segment === FIELD_START)
      this.#fields.push({ instruction: '', isInResult: false, hasResult: false, value: '' })
    if (segment === FIELD_SEPARATOR && field) field.isInResult = true
    if (STRUCTURE.has(segment)) return undefined
    if (format.isDeleted) return ''
    if (field && !field.isInResult) {
      if (segment === PICTURE && /^\s*FORM(?:CHECKBOX|DROPDOWN)/.test(field.instruction)) {
        field.value = readFormField(this.#file.dataStream.subarray(format.dataOffset))
      }
      field.instruction = (field.instruction + segment).slice(0, MAX_INSTRUCTION_LENGTH)
      return segment === PICTURE ? '' : undefined
    }
    if (field) field.hasResult = true
    const { isHidden, isDeleted, symbol } = format
    if (segment === PICTURE || segment === SHAPE) {
      const text = segment === SHAPE ? this.#shapeTexts.get(position) : describePicture(field)
      return encodeRun(text ?? '', { isHidden, isDeleted })
    }
    if (symbol) return encodeRun(symbol.repeat(segment.length), { ...format, font: '' })
    return isPlainFormat(format) ? undefined : encodeRun(segment, format)
  }

  #endField(format: CharacterFormat): void {
    const field = this.#fields.pop()
    if (!field || field.hasResult) return
    this.insertText(
      encodeRun(field.value || readSymbolField(field.instruction), { ...format, font: '' }),
    )
  }

  #addPiece(
    { offset, bytesPerCharacter, modifier }: Omit<Piece, keyof Range>,
    length: number,
  ): void {
    const start = this.length
    this.length += length
    const last = this.#pieces.at(-1)
    const isContiguous =
      last?.bytesPerCharacter === bytesPerCharacter &&
      last.modifier === modifier &&
      last.offset + (start - last.start) * bytesPerCharacter === offset
    if (isContiguous) last.end = this.length
    else this.#pieces.push({ start, end: this.length, offset, bytesPerCharacter, modifier })
  }
}

function describePicture(field: Field | undefined): string {
  const [, type, className] = /^\s*(\w+)\s*(\S*)/.exec(field?.instruction ?? '') ?? []
  // The shape's own anchor precedes this character.
  if (type === 'SHAPE') return ''
  if (type === 'CONTROL') return formatPlaceholder('form control')
  return type === 'EMBED'
    ? formatPlaceholder('embedded object', className)
    : formatPlaceholder('picture')
}

/** Returns the text that stands for each floating shape of the body, by its anchor's position. */
function readShapeTexts(file: WordFile): Map<number, string> {
  const table = file.getTable('drawings')
  const texts = new Map<number | undefined, string>()
  // After the first record, each has a one-byte prefix.
  for (let offset = 0; offset + 8 <= table.length; offset += 9 + table.readUInt32LE(offset + 4)) {
    const [drawing] = readRecords(table.subarray(offset))
    for (const { body } of findRecords(drawing?.body, SHAPE_CONTAINER)) {
      texts.set(findRecord(body, SHAPE_HEADER)?.readUInt32LE(), describeShape(body))
    }
  }
  const entries = readRangeList(file.getTable('shapeAnchors'), SHAPE_ANCHOR_BYTES).map(
    ({ start, data }) => {
      const text = texts.get(data.readUInt32LE()) ?? ''
      texts.delete(data.readUInt32LE())
      return [start, text] as const
    },
  )
  return new Map(entries)
}
