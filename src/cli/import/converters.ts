import { quoteName } from '../../common/text/strings.ts'
import type { FieldValue } from '../../schema/schema.ts'
import { type Cell, FormattedValue, formatCell } from '../../tabular/cells.ts'
import { parseDateTime, toInstant } from '../../tabular/date-parser.ts'
import { type Ambiguity, FormatDetector } from '../../tabular/format-detector.ts'
import { isNullMarker, parseBoolean, parseNumber } from '../../tabular/value-parsers.ts'
import type { Scalar } from '../../wire/primitives.ts'
import {
  catchCellError,
  splitListCell,
  throwCellError,
  toText,
  type ValueOptions,
} from './values.ts'

interface JsonSchema {
  type?: string | string[]
  format?: string
  enum?: unknown[]
  items?: JsonSchema
  anyOf?: JsonSchema[]
}

/** Converts one column. All cells are scanned first, so the last row can determine the format. */
export interface Converter {
  /** Whether the value is a list, which several columns can fill. */
  isList?: boolean
  scanCell?(cell: Cell, location: string): void
  /** Returns an error message if the scanned cells do not determine the format. */
  findAmbiguity?(): string | undefined
  /** Returns `null` for a blank cell. Throws a `CellError` for an invalid one. */
  convertCell(cell: Cell): FieldValue | null
}

/** A comma without a following space may be part of a number. */
const NON_TEXT_LIST_SEPARATORS = /[;|\n]|,\s/

export function createConverter(schema: JsonSchema, options: ValueOptions): Converter {
  const nonNullSchema = schema.anyOf?.find(({ type }) => type !== 'null') ?? schema
  const { format, items = {} } = nonNullSchema
  const types = [nonNullSchema.type].flat()
  if (types.includes('array')) {
    const defaultSeparator = items.type === 'string' ? undefined : NON_TEXT_LIST_SEPARATORS
    const itemConverter = createConverter(items, options)
    return createListConverter(itemConverter, options.separator ?? defaultSeparator)
  }
  if (types.includes('number') || types.includes('integer')) return createNumberConverter(options)
  if (types.includes('boolean')) return { convertCell: convertBoolean }
  if (format === 'date' || format === 'date-time') return createDateConverter(format, options)
  return createTextConverter(nonNullSchema.enum)
}

function createNumberConverter({ decimal }: ValueOptions): Converter {
  const detector = new FormatDetector(decimal)
  return {
    scanCell(cell, location) {
      if (typeof cell !== 'string') return
      const text = formatCell(cell)
      detector.addSample(parseNumber(text), { text, location })
    },
    findAmbiguity: () =>
      formatAmbiguity(detector.findAmbiguity(), '--decimal point or --decimal comma'),
    convertCell(cell) {
      const text = formatCell(cell)
      if (isNullMarker(text)) return null
      const nativeValue = cell instanceof FormattedValue ? cell.value : cell
      if (typeof nativeValue === 'number') return nativeValue
      const value = detector.selectValue(parseNumber(text))
      if (value === undefined) {
        throwCellError(cell, `is not a number${decimal ? ` with a decimal ${decimal}` : ''}.`)
      }
      if (Math.abs(value) > Number.MAX_SAFE_INTEGER && !/e/i.test(text)) {
        throwCellError(cell, 'has more digits than a number can represent. Make the field text.')
      }
      return value
    },
  }
}

function createDateConverter(
  format: 'date' | 'date-time',
  { dates: dateOrder, timezone }: ValueOptions,
): Converter {
  const detector = new FormatDetector(dateOrder)
  let timeZoneError: string | undefined
  return {
    scanCell(cell, location) {
      const text = formatCell(cell)
      const { dates, time, offset, defaultOrder } = parseDateTime(text)
      detector.addSample(dates, { text, location }, defaultOrder)
      if (format === 'date' || !time || offset || timezone) return
      timeZoneError ??=
        `${quoteName(text)} on ${location} has no time zone. ` +
        'Pass --timezone UTC, or another such as Europe/Paris.'
    },
    findAmbiguity() {
      const orderError = formatAmbiguity(detector.findAmbiguity(), '--dates dmy or --dates mdy')
      return [orderError, timeZoneError].filter(Boolean).join(' ') || undefined
    },
    convertCell(cell) {
      const text = formatCell(cell)
      if (isNullMarker(text)) return null
      const parsed = parseDateTime(text)
      const date = detector.selectValue(parsed.dates)
      const timeZone = (parsed.time && timezone) || 'UTC'
      const value = date && format === 'date-time' ? toInstant(date, parsed, timeZone) : date
      if (value) return value
      const hint = /^\d{5}(?:[.,]\d+)?$/.test(text)
        ? "If it is a spreadsheet's serial number, format the column as dates."
        : 'Write 2026-03-04.'
      return throwCellError(
        cell,
        `is not a date${dateOrder ? ` in the order ${dateOrder}` : ''}. ${hint}`,
      )
    },
  }
}

function formatAmbiguity(ambiguity: Ambiguity | undefined, flags: string): string | undefined {
  if (!ambiguity) return undefined
  const { text, location, values, isMixed } = ambiguity
  const reason = isMixed ? 'the column is written both ways' : 'no other value determines which'
  const alternatives = values.join(' or ')
  return `${quoteName(text)} on ${location} can be ${alternatives}, and ${reason}. Pass ${flags}.`
}

function convertBoolean(cell: Cell): boolean | null {
  const text = formatCell(cell)
  if (isNullMarker(text)) return null
  return parseBoolean(text) ?? throwCellError(cell, 'is neither yes nor no.')
}

/** Matches text to one of `enumValues` regardless of case, spaces, hyphens and underscores. */
function createTextConverter(enumValues: unknown[] = []): Converter {
  const normalizeText = (text: string): string => text.toLowerCase().replace(/[\s_-]+/g, '')
  const choices = enumValues.map(String)
  return {
    convertCell(cell) {
      const text = toText(cell)
      const matches = choices.filter((choice) => normalizeText(choice) === normalizeText(text))
      return (matches.length === 1 ? matches[0] : text) || null
    },
  }
}

function createListConverter(itemConverter: Converter, separator?: string | RegExp): Converter {
  const { scanCell, findAmbiguity, convertCell } = itemConverter
  return {
    isList: true,
    scanCell(cell, location) {
      if (!scanCell) return
      // An invalid list is reported when it is converted.
      catchCellError(() => {
        for (const item of splitListCell(cell, separator)) scanCell(item, location)
      })
    },
    findAmbiguity,
    convertCell: (cell) =>
      splitListCell(cell, separator).flatMap((item) => (convertCell(item) as Scalar | null) ?? []),
  }
}
