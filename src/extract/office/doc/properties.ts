import type { Buffer } from 'node:buffer'
import { formatCheckbox } from '../../../common/text/placeholders.ts'
import type { Position, RunFormat } from '../../rich-text/runs.ts'
import { decodeString } from '../records.ts'
import { StyleSheet } from '../style-sheet.ts'
import { decodeSymbol } from '../symbol-codes.ts'
import type { WordFile } from './word-file.ts'

const CODES = {
  deleted: 0x0800,
  hidden: 0x083c,
  position: 0x2a48,
  verticalOffset: 0x4845,
  style: 0x4a30,
  font: 0x4a4f,
  dataOffset: 0x6a03,
  symbol: 0x6a09,
}
/** By the top three bits of a property code. 0 means that the operand starts with its length. */
const OPERAND_BYTES = [1, 1, 2, 4, 2, 2, 0, 3]
const POSITIONS: Position[] = ['baseline', 'superscript', 'subscript']
/** The operands of a Boolean property that mean "as the style" and "opposite to the style". */
const INHERIT = 0x80
const INVERT = 0x81
/** In half-points. */
const MIN_RAISED_OFFSET = 4
const FONT_NAME_OFFSET = 40
const PARAGRAPH_STYLE = 1
const CHARACTER_STYLE = 2
const FORM_DATA_OFFSET = 72
const CHECKBOX_TYPE = 1
const LIST_TYPE = 2
const DEFAULT_RESULT = 25

export interface CharacterFormat extends RunFormat {
  /** The character that is displayed for each stored one. */
  symbol?: string
  /** Where the Data stream has the run's picture or form field. */
  dataOffset?: number
}

/** Resolves character properties against a file's styles and fonts. */
export class FormatResolver {
  readonly #fonts: string[] = []
  readonly #styles = new StyleSheet<CharacterFormat>()

  constructor(file: WordFile) {
    const fonts = file.getTable('fonts')
    for (let offset = 4; offset < fonts.length;) {
      const end = offset + 1 + fonts.readUInt8(offset)
      this.#fonts.push(decodeString(fonts.subarray(offset + FONT_NAME_OFFSET, end)))
      offset = end
    }
    const table = file.getTable('styles')
    if (table.length === 0) return
    let offset = 2 + table.readUInt16LE(0)
    for (let id = 0; id < table.readUInt16LE(2) && offset + 2 <= table.length; id++) {
      const style = table.subarray(offset + 2, offset + 2 + table.readUInt16LE(offset))
      offset += 2 + style.length
      if (style.length) this.#addStyle(id, style, table.readUInt16LE(4))
    }
  }

  resolveFormat(paragraphStyleId: number, propertyLists: (Buffer | undefined)[]): CharacterFormat {
    const format = this.#styles.resolveStyle(paragraphStyleId)
    for (const properties of propertyLists)
      if (properties) this.#applyProperties(format, properties)
    return format
  }

  #addStyle(id: number, style: Buffer, nameOffset: number): void {
    const kind = style.readUInt16LE(2) & 0xf
    if (kind !== PARAGRAPH_STYLE && kind !== CHARACTER_STYLE) return
    let offset = nameOffset + 4 + 2 * style.readUInt16LE(nameOffset)
    if (kind === PARAGRAPH_STYLE && offset + 2 <= style.length)
      offset += 2 + style.readUInt16LE(offset)
    const format: CharacterFormat = {}
    this.#applyProperties(format, style.subarray(offset + (offset % 2) + 2))
    this.#styles.addStyle(id, style.readUInt16LE(2) >> 4, format)
  }

  #applyProperties(format: CharacterFormat, properties: Buffer): void {
    for (let offset = 0; offset + 2 < properties.length;) {
      const code = properties.readUInt16LE(offset)
      const byte = properties.readUInt8(offset + 2)
      const operand = properties.subarray(offset + 2)
      offset += 2 + (OPERAND_BYTES[code >> 13] || 1 + byte)
      if (offset > properties.length) return
      if (code === CODES.deleted) format.isDeleted = byte % 2 === 1
      else if (code === CODES.hidden && byte !== INHERIT) {
        format.isHidden = byte === INVERT ? !format.isHidden : byte === 1
      } else if (code === CODES.position) format.position = POSITIONS[byte]
      else if (code === CODES.verticalOffset && operand.readInt16LE() >= MIN_RAISED_OFFSET) {
        format.position ??= 'raised'
      } else if (code === CODES.style)
        Object.assign(format, this.#styles.resolveStyle(operand.readUInt16LE()))
      else if (code === CODES.font) format.font = this.#fonts[operand.readUInt16LE()]
      else if (code === CODES.dataOffset) format.dataOffset = operand.readUInt32LE()
      else if (code === CODES.symbol) {
        format.symbol = decodeSymbol(
          this.#fonts[operand.readUInt16LE()] ?? '',
          operand.readUInt16LE(2),
        )
      }
    }
  }
}

/** Returns the state of the check box or drop-down list that `data` starts with, or ''. */
export function readFormField(data: Buffer): string {
  let offset = FORM_DATA_OFFSET
  const readNumber = (): number => {
    offset += 2
    return offset <= data.length ? data.readUInt16LE(offset - 2) : 0
  }
  const readString = (terminatorBytes: number): Buffer => {
    const length = 2 * readNumber()
    const bytes = data.subarray(offset, offset + length)
    offset += length + terminatorBytes
    return bytes
  }
  const flags = readNumber()
  const type = flags & 3
  const result = (flags >> 2) & 0x1f
  // The maximum length, the size and the name.
  offset += 4
  readString(2)
  const defaultResult = readNumber()
  const index = result === DEFAULT_RESULT ? defaultResult : result
  if (type === CHECKBOX_TYPE) return formatCheckbox(index > 0)
  if (type !== LIST_TYPE || index > DEFAULT_RESULT) return ''
  // The format, two help texts and two macros, then the list's header.
  for (let count = 0; count < 5; count++) readString(2)
  offset += 6
  for (let count = 0; count < index; count++) readString(0)
  return decodeString(readString(0).subarray(0, 512))
}
