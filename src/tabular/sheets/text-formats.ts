import { markScript, markStruck } from '../../common/text/inline-notation.ts'
import { decodeSymbolFont, isSymbolFont } from '../../common/text/symbol-fonts.ts'
import { readText, scanTags, type Tag } from '../../common/xml.ts'
import { type Font, type SheetDetails, toPosition } from './details.ts'

export interface TextRun {
  text: string
  /** Absent if the run has the cell's font. */
  font?: Font
}

/** The values of `sss` in the font records of XLS and XLSB. */
const BINARY_SCRIPTS = [undefined, 'superscript', 'subscript'] as const
const BINARY_STRIKE_FLAG = 0x08

export const isSignificantFont = (font: Font | undefined): font is Font =>
  Boolean(font && (font.script || font.isStruck || isSymbolFont(font.name)))

export function createBinaryFont(name: string, flags: number, scriptCode: number): Font {
  return { name, script: BINARY_SCRIPTS[scriptCode], isStruck: Boolean(flags & BINARY_STRIKE_FLAG) }
}

/** Splits `text` at each of `starts`, as the binary formats store rich text. */
export function splitRuns(text: string, starts: { offset: number; font?: Font }[]): TextRun[] {
  let end = text.length
  const runs = [{ offset: 0, font: undefined }, ...starts].toReversed().map(({ offset, font }) => {
    const run = { text: text.slice(offset, end), font }
    end = Math.min(end, offset)
    return run
  })
  return runs.reverse()
}

/** Splits `xml` at the tags that match `namePattern`. `applyTag` returns the font inside one. */
export function scanRuns(
  xml: string,
  namePattern: string,
  baseFont: Font,
  applyTag: (tag: Tag, outerFont: Font) => Font,
): TextRun[] {
  const runs: TextRun[] = []
  const fonts: Font[] = []
  let offset = 0
  for (const tag of scanTags(xml, namePattern)) {
    const font = fonts.at(-1) ?? baseFont
    runs.push({ text: readText(xml.slice(offset, tag.offset)), font })
    offset = tag.offset + tag.source.length
    if (tag.isStart) fonts.push(applyTag(tag, font))
    if (tag.isEnd) fonts.pop()
  }
  return [...runs, { text: readText(xml.slice(offset)), font: baseFont }]
}

/** The fonts of a workbook's cells, of which SheetJS reads none. */
export class TextFormats {
  readonly #sharedRuns = new Map<number, TextRun[]>()
  readonly #texts = new WeakMap<TextRun[], Map<Font | undefined, string>>()
  readonly #fontsByStyle: (Font | undefined)[]
  readonly #hasSignificantStyle: boolean

  constructor(fontsByStyle: (Font | undefined)[] = []) {
    this.#fontsByStyle = fontsByStyle.map((font) => (isSignificantFont(font) ? font : undefined))
    this.#hasSignificantStyle = this.#fontsByStyle.some(Boolean)
  }

  /** Whether any style or shared string has a significant font. */
  get isUsed(): boolean {
    return this.#hasSignificantStyle || this.#sharedRuns.size > 0
  }

  addSharedString(stringIndex: number, runs: TextRun[]): void {
    // Plain runs matter too if they override a cell's significant font.
    if (
      runs.length &&
      (this.#hasSignificantStyle || runs.some(({ font }) => isSignificantFont(font)))
    )
      this.#sharedRuns.set(stringIndex, runs)
  }

  /** `content` is the index of a shared string, or the runs of an inline one. */
  addCell(
    details: SheetDetails,
    [rowIndex, columnIndex]: [number, number],
    style: number | Font | undefined,
    content?: number | TextRun[],
  ): void {
    const font = typeof style === 'number' ? this.#fontsByStyle[style] : style
    const runs = typeof content === 'number' ? this.#sharedRuns.get(content) : content
    const position = toPosition(rowIndex, columnIndex)
    if (runs?.length) {
      // Many cells can share one long string.
      const textsByFont = this.#texts.getOrInsertComputed(runs, () => new Map())
      const text = textsByFont.getOrInsertComputed(font, () => joinRuns(runs, font))
      details.richTexts.set(position, text)
    } else if (isSignificantFont(font)) {
      details.positionsByFont.getOrInsertComputed(font, () => []).push(position)
    }
  }
}

/** Returns the text of `runs` with symbols decoded, and with scripts and deletions marked. */
export function joinRuns(runs: TextRun[], cellFont?: Font): string {
  const groups: Required<TextRun>[] = []
  for (const { text: rawText, font = cellFont ?? {} } of runs) {
    const text = decodeSymbolFont(rawText, font.name)
    const previous = groups.at(-1)
    const isSameFormat =
      previous?.font.script === font.script && !previous?.font.isStruck === !font.isStruck
    if (previous && isSameFormat) previous.text += text
    else if (text) groups.push({ text, font })
  }
  return groups
    .map(({ text, font }, index) => {
      const precedingText = groups[index - 1]?.text
      const markedText =
        font.script && precedingText ? markScript(text, font.script, precedingText) : text
      return font.isStruck ? markStruck(markedText) : markedText
    })
    .join('')
}
