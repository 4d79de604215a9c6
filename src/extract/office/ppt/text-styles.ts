import type { Buffer } from 'node:buffer'
import type { RunFormat } from '../../rich-text/runs.ts'

// The structures of [MS-PPT] that style text. Each starts with a mask of the fields that follow.

/** For each field, in stored order: the mask bits that select it, and its size in bytes. */
type Layout = Record<string, readonly [mask: number, byteCount: number]>

/** The size of a field that is a count followed by that many 4-byte entries. */
const LIST = 0
const PARAGRAPH_LAYOUT = {
  bulletFlags: [0xf, 2],
  bulletCharacter: [0x80, 2],
  bulletFont: [0x10, 2],
  bulletSize: [0x40, 2],
  bulletColor: [0x20, 4],
  alignment: [0x800, 2],
  lineSpacing: [0x1000, 2],
  spaceBefore: [0x2000, 2],
  spaceAfter: [0x4000, 2],
  leftMargin: [0x100, 2],
  indent: [0x400, 2],
  tabSize: [0x8000, 2],
  tabStops: [0x10_0000, LIST],
  fontAlignment: [0x1_0000, 2],
  wrapFlags: [0xe_0000, 2],
  direction: [0x20_0000, 2],
} as const
const CHARACTER_LAYOUT = {
  flags: [0xffff, 2],
  font: [0x1_0000, 2],
  eastAsianFont: [0x20_0000, 2],
  ansiFont: [0x40_0000, 2],
  symbolFont: [0x80_0000, 2],
  size: [0x2_0000, 2],
  color: [0x4_0000, 4],
  position: [0x8_0000, 2],
} as const
const NUMBERING_LAYOUT = {
  picture: [0x80_0000, 2],
  isNumbered: [0x200_0000, 2],
  scheme: [0x100_0000, 2],
  start: [0x100_0000, 2],
} as const
const EXTENSION_LAYOUT = { runId: [0x10_0000, 4] } as const
const LANGUAGE_LAYOUT = {
  spelling: [1, 2],
  language: [2, 2],
  otherLanguage: [4, 2],
  direction: [0x40, 2],
  runId: [0x20, 4],
} as const
const ARABIC_PERIOD_SCHEME = 3

interface ParagraphRun {
  end: number
  level: number
  hasBullet?: boolean
}

interface CharacterRun {
  end: number
  format: RunFormat
  style: { bold: boolean; italic: boolean; strike: boolean }
  /** An index of the result of `readNumberings`. */
  numberingIndex: number
}

export interface Numbering {
  scheme: number
  start: number
}

/** Reads past the end as 0. */
class FieldReader {
  readonly #bytes: Buffer | undefined
  #offset = 0

  constructor(bytes: Buffer | undefined) {
    this.#bytes = bytes
  }

  get hasMore(): boolean {
    return this.#offset < (this.#bytes?.length ?? 0)
  }

  readInteger(byteCount: number): number {
    const offset = this.#offset
    this.#offset += byteCount
    return this.#bytes && this.#offset <= this.#bytes.length
      ? this.#bytes.readIntLE(offset, byteCount)
      : 0
  }

  readFields<Fields extends Layout>(
    layout: Fields,
  ): { mask: number } & { [Name in keyof Fields]?: number } {
    const mask = this.readInteger(4)
    const fields: Record<string, number> = { mask }
    for (const [name, [bits, byteCount]] of Object.entries(layout)) {
      if (!(mask & bits)) continue
      const value = this.readInteger(byteCount || 2)
      if (byteCount === LIST) this.#offset += 4 * Math.max(0, value)
      fields[name] = value
    }
    return fields as { mask: number }
  }
}

/** Parses the `StyleTextPropAtom` of a text with `textLength` characters. */
export function readTextStyles(
  atom: Buffer | undefined,
  textLength: number,
  fonts: string[],
): { paragraphs: ParagraphRun[]; characters: CharacterRun[] } {
  const reader = new FieldReader(atom)
  const paragraphs: ParagraphRun[] = []
  for (let end = 0; end <= textLength && reader.hasMore;) {
    end += Math.max(1, reader.readInteger(4))
    const level = Math.min(Math.max(reader.readInteger(2), 0), 8)
    const { mask, bulletFlags = 0 } = reader.readFields(PARAGRAPH_LAYOUT)
    paragraphs.push({ end, level, hasBullet: mask & 1 ? Boolean(bulletFlags & 1) : undefined })
  }
  const characters: CharacterRun[] = []
  for (let end = 0; end <= textLength && reader.hasMore;) {
    end += Math.max(1, reader.readInteger(4))
    const {
      mask,
      flags = 0,
      font = -1,
      symbolFont = -1,
      position,
    } = reader.readFields(CHARACTER_LAYOUT)
    const hasFlag = (bit: number): boolean => Boolean(mask & flags & bit)
    characters.push({
      end,
      format: {
        font: fonts[font],
        symbolFont: fonts[symbolFont],
        ...(position && { position: position > 0 ? 'superscript' : 'subscript' }),
      },
      style: { bold: hasFlag(1), italic: hasFlag(2), strike: hasFlag(0x100) },
      numberingIndex: (flags >> 10) & 0xf,
    })
  }
  return { paragraphs, characters }
}

/** Parses a `StyleTextProp9Atom`. An entry is `undefined` for text that is not numbered. */
export function readNumberings(atom: Buffer | undefined): (Numbering | undefined)[] {
  const reader = new FieldReader(atom)
  const numberings: (Numbering | undefined)[] = []
  while (reader.hasMore && numberings.length < 16) {
    const {
      isNumbered,
      scheme = ARABIC_PERIOD_SCHEME,
      start = 1,
    } = reader.readFields(NUMBERING_LAYOUT)
    reader.readFields(EXTENSION_LAYOUT)
    reader.readFields(LANGUAGE_LAYOUT)
    numberings.push(isNumbered ? { scheme, start } : undefined)
  }
  return numberings
}
