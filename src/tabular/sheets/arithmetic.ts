import { utils } from '@e965/xlsx'

/** Returns `undefined` if the cell's value is not a known number. */
type NumberReader = (rowIndex: number, columnIndex: number) => number | undefined

const TOKEN = /SUM\(|[A-Z]{1,3}\d+(?::[A-Z]{1,3}\d+)?|\d+(?:\.\d+)?|\S/g
const REFERENCE = /^[A-Z]+\d/
/** Bounds the depth of the recursion. */
const MAX_FORMULA_LENGTH = 200

/**
 * Evaluates numbers, references within the sheet, `+ - * /`, parentheses and `SUM`. Returns
 * `undefined` for any other formula. The result only checks a stored value, and is never shown.
 */
export function evaluateArithmetic(formula: string, readNumber: NumberReader): number | undefined {
  if (formula.length > MAX_FORMULA_LENGTH) return undefined
  const tokens = (formula.toUpperCase().replace(/^=|\$/g, '').match(TOKEN) ?? []).reverse()
  const acceptToken = (token: string): boolean => tokens.at(-1) === token && Boolean(tokens.pop())
  let isSupported = true

  function rejectFormula(): number {
    isSupported = false
    tokens.length = 0
    return Number.NaN
  }

  function sumRange(reference: string): number {
    const { s: start, e: end } = utils.decode_range(reference)
    if (start.r > end.r || start.c > end.c) return rejectFormula()
    let sum = 0
    for (let rowIndex = start.r; rowIndex <= end.r && isSupported; rowIndex++) {
      for (let columnIndex = start.c; columnIndex <= end.c && isSupported; columnIndex++) {
        sum += readNumber(rowIndex, columnIndex) ?? rejectFormula()
      }
    }
    return sum
  }

  function parseOperand(): number {
    const token = tokens.pop() ?? ''
    if (token === '-') return -parseOperand()
    if (token === '+') return parseOperand()
    if (/^\d/.test(token)) return Number(token)
    if (REFERENCE.test(token) && !token.includes(':')) return sumRange(token)
    if (token !== '(' && token !== 'SUM(') return rejectFormula()
    let sum = 0
    do {
      const isRange = token === 'SUM(' && /\d:/.test(tokens.at(-1) ?? '')
      sum += isRange ? sumRange(tokens.pop() ?? '') : parseSum()
    } while (token === 'SUM(' && acceptToken(','))
    return acceptToken(')') ? sum : rejectFormula()
  }

  function parseProduct(): number {
    let product = parseOperand()
    for (;;) {
      if (acceptToken('*')) product *= parseOperand()
      else if (acceptToken('/')) product /= parseOperand()
      else return product
    }
  }

  function parseSum(): number {
    let sum = parseProduct()
    // The next operand consumes the sign.
    while (tokens.at(-1) === '+' || tokens.at(-1) === '-') sum += parseProduct()
    return sum
  }

  const result = parseSum()
  return isSupported && tokens.length === 0 ? result : undefined
}
