import type { ParseCandidates } from './format-detector.ts'

export type DecimalSeparator = 'point' | 'comma'

// The groups are the sign, the integer part, the fraction and the exponent.
const DECIMAL_POINT_NUMBER =
  /^([-+]?)(\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?(e[-+]?\d+)?$/i
const DECIMAL_COMMA_NUMBER = /^([-+]?)(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?(e[-+]?\d+)?$/i
const DIGITS_AND_SEPARATORS = /^-?[\d.,]+$/
/** `12,-` is a whole amount, not an accounting negative. */
const DASH_AS_FRACTION = /(?<=\d[.,])[-—]+(?=\)?$)/
/** `(5)` or `5-`. */
const ACCOUNTING_NEGATIVE = /^\((.*)\)$|^([^-+].*)-$/

const TRUE_TEXT = /^(?:true|t|yes|y|1|on|x|✓|✔|ja|wahr|oui|vrai|s[ií]|sì|sim|verdadero|vero|waar)$/i
const FALSE_TEXT = /^(?:false|f|no|n|0|off|nein|falsch|non|faux|n[ãa]o|falso|nee|onwaar)$/i

/** Accepts thousands separators, one currency symbol and accounting negatives. */
export function parseNumber(input: string): ParseCandidates<DecimalSeparator, number> {
  const text = DIGITS_AND_SEPARATORS.test(input) ? input : normalizeNumber(input)
  return {
    point: matchNumber(text, DECIMAL_POINT_NUMBER),
    comma: matchNumber(text, DECIMAL_COMMA_NUMBER),
  }
}

/** Whether `text` is a number with either decimal separator. */
export const isNumber = (text: string): boolean =>
  Object.values(parseNumber(text)).some((value) => value !== undefined)

function normalizeNumber(input: string): string {
  // Normalization would turn 12€50 into 1250, and 10² into 102.
  if (/\d\s*\p{Sc}\s*\d|\p{No}/u.test(input)) return ''
  return input
    .normalize('NFKC')
    .replace(/[−–]/g, '-')
    .replace(/\s*\p{Sc}\s*/u, '')
    .replace(DASH_AS_FRACTION, '')
    .replace(ACCOUNTING_NEGATIVE, '-$1$2')
}

function matchNumber(text: string, pattern: RegExp): number | undefined {
  const match = pattern.exec(text)
  if (!match) return undefined
  const [, sign, integer = '', fraction = '', exponent = ''] = match
  if (!integer && !fraction) return undefined
  const value = Number(`${sign}${integer.replace(/\D/g, '')}.${fraction}0${exponent}`)
  return Number.isFinite(value) ? value : undefined
}

export function parseBoolean(text: string): boolean | undefined {
  if (TRUE_TEXT.test(text)) return true
  return FALSE_TEXT.test(text) ? false : undefined
}

/** Whether `text` stands for a missing value, in a column that does not contain text. */
export const isNullMarker = (text: string): boolean =>
  /^(?:null|none|n\/?a|\\N|[-–—])?$/i.test(text)
