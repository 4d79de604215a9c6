import { codePoint } from 'dingbat-to-unicode'

const SYMBOL_FONT = /^(?:symbol|webdings|wingdings(?: [23])?)$/i
/** Office may store a symbol's code at this offset, in the Private Use Area. */
const PRIVATE_USE_OFFSET = 0xf000
/** Replaces exact equivalents with the characters that people type and search for. */
const COMMON_EQUIVALENTS: Record<string, string> = {
  '−': '-',
  '🗶': '✗',
  '🗴': '✗',
  '🗸': '✓',
  '🗷': '☒',
  '🗵': '☒',
  '🗹': '☑',
  '⌧': '☒',
  '⮽': '☒',
  '🞎': '☐',
  '🞐': '☐',
  '◻': '☐',
  '🞏': '☐',
}

/** Whether the font `fontName` draws symbols in place of Latin letters. */
export const isSymbolFont = (fontName = ''): boolean => SYMBOL_FONT.test(fontName)

/** Returns the characters that `text` shows in the font `fontName`: `m` in Symbol is `μ`. */
export function decodeSymbolFont(text: string, fontName = ''): string {
  if (!isSymbolFont(fontName)) return text
  return text.replace(/[!-\xff\uf021-\uf0ff]/g, (character) => {
    const code = character.charCodeAt(0) % PRIVATE_USE_OFFSET
    const symbol = codePoint(fontName, code)?.string ?? character
    return COMMON_EQUIVALENTS[symbol] ?? symbol
  })
}

/**
 * Decodes a private-use `character` of OpenSymbol. LibreOffice draws Symbol and Wingdings with this
 * font and keeps their codes, so only a code that is common in just one of them is decoded.
 */
export function decodeOpenSymbol(character: string): string | undefined {
  if (/[\ue001-\ue00c]/.test(character)) return '•'
  if (/[\uf0b0\uf0b1\uf0b3\uf0b4\uf0b7]/.test(character))
    return decodeSymbolFont(character, 'Symbol')
  if (/[\uf076\uf0a7\uf0d8\uf0fb-\uf0fe]/.test(character))
    return decodeSymbolFont(character, 'Wingdings')
  return undefined
}
