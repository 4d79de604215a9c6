const ROMAN_DIGITS = Object.entries({
  M: 1000,
  CM: 900,
  D: 500,
  CD: 400,
  C: 100,
  XC: 90,
  L: 50,
  XL: 40,
  X: 10,
  IX: 9,
  V: 5,
  IV: 4,
  I: 1,
})
const MAX_NON_DECIMAL_NUMBER = 3999
const ORDINAL_SUFFIXES: Record<string, string> = { one: 'st', two: 'nd', few: 'rd', other: 'th' }

/** The formats that HTML and OpenDocument name by their first number. */
export const LETTER_FORMATS = new Map([
  ['a', 'lowerAlpha'],
  ['A', 'upperAlpha'],
  ['i', 'lowerRoman'],
  ['I', 'upperRoman'],
])

/** `format` is a name from WordprocessingML, such as `lowerRoman`. An unknown one is decimal. */
export function formatListNumber(number: number, format: string): string {
  if (format === 'none') return ''
  if (!(number >= 1 && number <= MAX_NON_DECIMAL_NUMBER)) return String(number)
  if (format === 'decimalZero') return String(number).padStart(2, '0')
  if (format === 'ordinal') {
    return (
      number +
      (ORDINAL_SUFFIXES[new Intl.PluralRules('en', { type: 'ordinal' }).select(number)] ?? '')
    )
  }
  let text = String(number)
  if (format.endsWith('Roman')) text = formatRoman(number)
  if (/^(?:lower|upper)(?:Letter|Alpha)$/.test(format)) {
    text = String.fromCharCode(65 + ((number - 1) % 26)).repeat(Math.ceil(number / 26))
  }
  return format.startsWith('lower') ? text.toLowerCase() : text
}

function formatRoman(number: number): string {
  let remainder = number
  let text = ''
  for (const [digits, value] of ROMAN_DIGITS) {
    text += digits.repeat(Math.floor(remainder / value))
    remainder %= value
  }
  return text
}
