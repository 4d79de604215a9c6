import { type Cell, CellError, FormattedValue, formatCell } from '../../tabular/cells.ts'
import { type DateOrder, parseDateTime } from '../../tabular/date-parser.ts'
import type { ParseCandidates } from '../../tabular/format-detector.ts'
import { type DecimalSeparator, isNullMarker, parseNumber } from '../../tabular/value-parsers.ts'

export interface NumberCell {
  kind: 'number'
  text: string
  candidates: ParseCandidates<DecimalSeparator, number>
  /** A currency, or `%`. */
  unit?: string
}

interface DateCell {
  kind: 'date'
  text: string
  candidates: ParseCandidates<DateOrder, string>
  defaultOrder?: DateOrder
  /** Such as ` 09:30:00+01:00`, or ''. */
  timeSuffix: string
}

interface OtherCell {
  /** `missing` is a marker such as `N/A`. `key` is digits that a number would change, as `007`. */
  kind: 'blank' | 'missing' | 'error' | 'key' | 'text'
  text: string
}

export type ClassifiedCell = NumberCell | DateCell | OtherCell

export const BLANK_CELL: ClassifiedCell = { kind: 'blank', text: '' }

/** The most frequent numbers, which have the same value with either decimal separator. */
const PLAIN_INTEGER = /^-?(?:0|[1-9]\d{0,14})$/
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d{0,14})\.(?:\d\d?|\d{4,})$/
/** A valid timestamp in any month. Timestamps rarely repeat, so the cache does not help. */
const ISO_TIMESTAMP = /^\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])[T ]\d\d:\d\d:\d\dZ?$/
const DIGIT_KEY = /^(?:0\d+|-?\d{16,}|\+\d{9,})$/
const NUMBER_CHARACTERS = /^[\p{Nd}\s.,'’()+\-−–eE]+$/u
const UNIT = /%|[A-Z]{0,2}\p{Sc}|(?<!\p{L})(?:[A-Z]{3}|(?:kr|Fr|руб)\.?|zł|Kč|Ft|円|元)(?!\p{L})/u
const SPREADSHEET_ERROR = /^#(?:N\/A|REF!|VALUE!|DIV\/0!|NAME\?|NUM!|NULL!)$/
const FULL_WIDTH_CHARACTER = /[！-～￠-￦]/g
const TWO_NUMBERS = /\d\D+\d/
/** A weekday and a month. With more words, the date is part of a sentence. */
const DATE_WORDS = /^(?:\p{L}{3}\.?\s|\p{L}+\.?,\s|\p{L}+day\s)?\P{L}*(?:\p{L}{1,2}\P{L}+)*\p{L}*/u
const OTHER_WORD = /(?!UTC|GMT)(?<!\p{L})\p{L}{3}/u
const MAX_VALUE_LENGTH = 50
const MAX_CACHED_CELLS = 5000

let currencyCodes: Set<string> | undefined

/** Returns a classifier that caches results, since dates repeat and are slow to parse. */
export function createCellClassifier(): (cell: Cell) => ClassifiedCell {
  const cache = new Map<string, ClassifiedCell>()
  return (cell) => {
    const text = formatCell(cell)
    if (cell instanceof CellError) return { kind: 'error', text }
    if (cell instanceof FormattedValue) return classifyFormattedValue(cell.value, text)
    if (!text) return BLANK_CELL
    if (text.length > MAX_VALUE_LENGTH) return { kind: 'text', text }
    if (PLAIN_INTEGER.test(text)) return createNumberCell(text, Number(text))
    if (PLAIN_DECIMAL.test(text))
      return { kind: 'number', text, candidates: { point: Number(text), comma: undefined } }
    if (ISO_TIMESTAMP.test(text)) return createTimestampCell(text)
    // A full cache is kept, since replacing its entries costs more than it saves on unique values.
    if (cache.size < MAX_CACHED_CELLS) return cache.getOrInsertComputed(text, classifyText)
    return cache.get(text) ?? classifyText(text)
  }
}

const createNumberCell = (text: string, value: number, unit?: string): NumberCell => ({
  kind: 'number',
  text,
  candidates: { point: value, comma: value },
  unit,
})

function createTimestampCell(text: string): DateCell {
  const date = text.slice(0, 10)
  const timeSuffix = ` ${text.slice(11, 19)}`
  return { kind: 'date', text, candidates: { dmy: date, mdy: date }, timeSuffix }
}

function classifyFormattedValue(value: number | boolean, text: string): ClassifiedCell {
  if (typeof value === 'boolean') return { kind: 'text', text }
  if (DIGIT_KEY.test(text)) return { kind: 'key', text }
  return createNumberCell(text || String(value), value, findUnit(text))
}

/** The result has the original `text`, which a text column stores. */
function classifyText(text: string): ClassifiedCell {
  // Normalization would also turn 10² into 102.
  const normalizedText = text.replace(FULL_WIDTH_CHARACTER, (character) =>
    character.normalize('NFKC'),
  )
  const cell = classifyNormalizedText(normalizedText)
  cell.text = text
  return cell
}

function classifyNormalizedText(text: string): ClassifiedCell {
  if (SPREADSHEET_ERROR.test(text)) return { kind: 'error', text }
  if (DIGIT_KEY.test(text)) return { kind: 'key', text }
  const unit = findUnit(text)
  const unitIndex = unit ? text.indexOf(unit) : text.length
  const prefix = text.slice(0, unitIndex).trimEnd()
  const suffix = text.slice(unitIndex + (unit?.length ?? 0)).trimStart()
  const amount = prefix + suffix
  // An accounting format displays zero as `$ -`.
  if (isNullMarker(amount) && amount) return { kind: 'missing', text }
  // `12€50` is not 1250.
  const isSplit = suffix !== '' && /^\d\d/.test(prefix.slice(-1) + suffix[0])
  const number = isSplit ? undefined : classifyNumber(text, amount, unit)
  return number ?? classifyDate(text) ?? { kind: 'text', text }
}

function findUnit(text: string): string | undefined {
  const [unit] = UNIT.exec(text) ?? []
  if (!unit || !/^[A-Z]{3}$/.test(unit)) return unit
  currencyCodes ??= new Set(Intl.supportedValuesOf('currency'))
  // `PHP-101` and `CAD101` are keys.
  return currencyCodes.has(unit) && /[\s.,'’]|^[-\d]/.test(text) ? unit : undefined
}

function classifyNumber(text: string, amount: string, unit?: string): NumberCell | undefined {
  if (!NUMBER_CHARACTERS.test(amount)) return undefined
  const { point, comma } = parseNumber(amount)
  if (point === undefined && comma === undefined) return undefined
  const scaleValue = (value?: number): number | undefined =>
    value && isPercent(unit) ? Number((value / 100).toPrecision(15)) : value
  const candidates = { point: scaleValue(point), comma: scaleValue(comma) }
  return { kind: 'number', text, candidates, unit }
}

export const isPercent = (unit?: string): boolean => unit === '%'

function classifyDate(text: string): DateCell | undefined {
  if (!TWO_NUMBERS.test(text) || OTHER_WORD.test(text.replace(DATE_WORDS, ''))) return undefined
  const { dates, defaultOrder, time, offset = '' } = parseDateTime(text)
  if (!dates.dmy && !dates.mdy) return undefined
  const timeSuffix = time ? ` ${time}${offset.replace('Z', '')}` : ''
  return { kind: 'date', text, candidates: dates, defaultOrder, timeSuffix }
}

export const isNumericCell = ({ kind }: ClassifiedCell): boolean =>
  kind === 'number' || kind === 'error'
