import { decodeSymbolFont } from '../../common/text/symbol-fonts.ts'

const FIRST_PRINTABLE_CODE = 0x20

/** Returns the character that `font` draws for the UTF-16 unit `code`. */
export function decodeSymbol(font: string, code: number): string {
  return code >= FIRST_PRINTABLE_CODE ? decodeSymbolFont(String.fromCharCode(code), font) : '\ufffd'
}

/** Returns the character of a Word field such as `SYMBOL 109 \f "Symbol"`, or ''. */
export function readSymbolField(instruction: string): string {
  const code = /^\s*SYMBOL\s+(0x[\da-f]{1,4}|\d{1,5})/i.exec(instruction)?.[1]
  const font = /\\f\s*(?:"([^"]*)"|(\w+))/.exec(instruction)
  return code ? decodeSymbol(font?.[1] ?? font?.[2] ?? '', Number(code)) : ''
}
