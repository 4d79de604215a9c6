import { decodeOpenSymbol, decodeSymbolFont } from '../../common/text/symbol-fonts.ts'

const SYMBOL_TYPEFACES = [
  [/wingdings[ -]?2/i, 'Wingdings 2'],
  [/wingdings[ -]?3/i, 'Wingdings 3'],
  [/wingdings/i, 'Wingdings'],
  [/webdings/i, 'Webdings'],
  [/^(?:[A-Z]{6}\+)?Symbol(?:MT)?\b/, 'Symbol'],
  [/(?:Open|Star)Symbol/, 'OpenSymbol'],
] as const
/** Characters of Latin-1 that the Symbol font has, under another code. */
const SYMBOL_LATIN_CHARACTERS = '¬°±µ×÷®©·'
/** Quartz maps the glyph `ff` of Computer Modern, which has no arrows, to this return symbol. */
const MISMAPPED_FF_CODE = 0x21b5
const COMPUTER_MODERN_TEXT_FONT = /^(?:[A-Z]{6}\+)?CM(?:R|B|BX|BXTI|BXSL|TI|SL|SS|SSBX|SSI)\d+$/

export interface Font {
  isBold: boolean
  isComputerModern: boolean
  /** Set for a font whose character codes denote symbols instead of letters. */
  symbolTypeface?: (typeof SYMBOL_TYPEFACES)[number][1] | undefined
}

/** `name` is the font's PostScript name. */
export function describeFont(name: string): Font {
  return {
    isBold: /bold|black|heavy|demi|-bd/i.test(name),
    isComputerModern: COMPUTER_MODERN_TEXT_FONT.test(name),
    symbolTypeface: SYMBOL_TYPEFACES.find(([pattern]) => pattern.test(name))?.[1],
  }
}

/** Returns the text that `font` draws for `code`, if `code` is not already that character. */
export function decodeSymbol(font: Font, code: number, isUnmapped: boolean): string | undefined {
  if (code === MISMAPPED_FF_CODE && font.isComputerModern) return 'ff'
  const { symbolTypeface } = font
  if (!symbolTypeface || code > 0xffff) return undefined
  const character = String.fromCharCode(code)
  if (symbolTypeface === 'OpenSymbol') return isUnmapped ? undefined : decodeOpenSymbol(character)
  const isDecoded = symbolTypeface === 'Symbol' && SYMBOL_LATIN_CHARACTERS.includes(character)
  return isDecoded && !isUnmapped ? character : decodeSymbolFont(character, symbolTypeface)
}
