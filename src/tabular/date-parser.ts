import type { ParseCandidates } from './format-detector.ts'

export type DateOrder = 'dmy' | 'mdy'
type DateCandidates = ParseCandidates<DateOrder, string>

interface ParsedDateTime {
  /** Such as `2026-03-04`. */
  dates: DateCandidates
  /** Such as `09:30:00`. */
  time?: string
  /** `Z`, or such as `+01:00`. */
  offset?: string
  /** 'dmy' for a date with dots, such as 03.04.2026. */
  defaultOrder?: DateOrder
}

const TIME_SUFFIX = new RegExp(
  [
    /(?:T|,?\s+(?:at\s+)?)/,
    /(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?/,
    /\s*(?:(?<meridiem>[ap])\.?m\.?)?/,
    /\s*(?<utc>Z|UTC|GMT)?\s*(?:(?<offsetHour>[-+]\d\d):?(?<offsetMinute>\d\d)?)?$/,
  ]
    .map(({ source }) => source)
    .join(''),
  'i',
)
/** In seconds or milliseconds. */
const UNIX_TIME = /^\d{10}(\d{3})?$/
const YEAR_FIRST_DATE = /^(\d{4})[-/.年]\s?(\d\d?)[-/.月]\s?(\d\d?)[.日]?$/
const COMPACT_DATE = /^(\d{4})(\d\d)(\d\d)$/
const YEAR_LAST_DATE = /^(\d\d?)[-/. ]\s?(\d\d?)[-/. ]\s?(\d{4}|\d\d)$/
/** A two-digit year is at most this many years in the future. */
const MAX_YEARS_AHEAD = 20
/** If two locales share a month name, the later one takes precedence. */
const MONTH_LOCALES = ['pt', 'nl', 'it', 'es', 'fr', 'de', 'en-GB', 'en-US']

let monthsByName: Map<string, number> | undefined

export function parseDateTime(input: string): ParsedDateTime {
  let text = input.normalize('NFKC')
  if (UNIX_TIME.test(text)) text = new Date(Number(text.padEnd(13, '0'))).toISOString()
  const match = TIME_SUFFIX.exec(text)
  const dateText = text.slice(0, match?.index)
  return {
    dates: parseDate(dateText),
    defaultOrder: /^\d\d?\./.test(dateText) ? 'dmy' : undefined,
    ...(match?.groups && parseTime(match.groups)),
  }
}

/** Returns a UTC ISO string, or `undefined` for an invalid time. An offset overrides the zone. */
export function toInstant(
  date: string,
  { time = '00:00:00', offset }: ParsedDateTime,
  timeZone: string,
): string | undefined {
  try {
    // Temporal rejects 24:00, the end of a day.
    const dateTime = /^24:00:00(?:\.0+)?$/.test(time)
      ? Temporal.PlainDateTime.from(date).add({ days: 1 })
      : Temporal.PlainDateTime.from(`${date}T${time}`)
    const zoned = dateTime.toZonedDateTime(offset?.replace('Z', 'UTC') ?? timeZone)
    return new Date(zoned.epochMilliseconds).toISOString().replace('.000Z', 'Z')
  } catch (error) {
    if (error instanceof RangeError) return undefined
    throw error
  }
}

export function isTimeZone(name: string): boolean {
  try {
    new Temporal.ZonedDateTime(0n, name)
    return true
  } catch {
    return false
  }
}

function parseTime(groups: Record<string, string>): Pick<ParsedDateTime, 'time' | 'offset'> {
  const { minute, second = '00', fraction, meridiem, utc, offsetHour, offsetMinute = '00' } = groups
  let hour = Number(groups.hour)
  if (meridiem) hour = (hour % 12) + (meridiem.toLowerCase() === 'p' ? 12 : 0)
  return {
    time: `${toTwoDigits(hour)}:${minute}:${second}${fraction ? `.${fraction.slice(0, 3)}` : ''}`,
    offset: offsetHour ? `${offsetHour}:${offsetMinute}` : utc && 'Z',
  }
}

function parseDate(text: string): DateCandidates {
  const [, first, second, year] = YEAR_LAST_DATE.exec(text) ?? []
  if (year) return { dmy: toIsoDate(year, second, first), mdy: toIsoDate(year, first, second) }
  const date = parseUnambiguousDate(text)
  return { dmy: date, mdy: date }
}

/** Parses a date that starts with its year or names its month. */
function parseUnambiguousDate(text: string): string | undefined {
  const [, year, month, day] = YEAR_FIRST_DATE.exec(text) ?? COMPACT_DATE.exec(text) ?? []
  if (year) return toIsoDate(year, month, day)
  const normalizedText = text.toLowerCase().replace(/(\d)(?:st|nd|rd|th|er)\b/, '$1')
  const words = normalizedText.match(/\p{L}{3,}/gu) ?? []
  // The last match, because a weekday such as the Spanish 'mar' can precede the month.
  const namedMonth = words.map(findMonth).findLast(Boolean)
  const [first, second, third] = normalizedText.match(/\d+/g) ?? []
  if (!namedMonth || third) return undefined
  return first?.length === 4
    ? toIsoDate(first, namedMonth, second)
    : toIsoDate(second, namedMonth, first)
}

function toIsoDate(year = '', month: string | number = '', day = ''): string | undefined {
  if (year.length !== 2 && year.length !== 4) return undefined
  const fullYear = year.length === 2 ? expandYear(Number(year)) : year
  const date = `${fullYear}-${toTwoDigits(Number(month))}-${toTwoDigits(Number(day))}`
  return new Date(date).getUTCDate() === Number(day) ? date : undefined
}

function expandYear(twoDigitYear: number): number {
  const maxYear = new Date().getUTCFullYear() + MAX_YEARS_AHEAD
  return maxYear - ((maxYear - twoDigitYear) % 100)
}

const toTwoDigits = (value: number): string => String(value).padStart(2, '0')

function findMonth(name: string): number | undefined {
  monthsByName ??= buildMonthIndex()
  return monthsByName.get(name)
}

function buildMonthIndex(): Map<string, number> {
  const index = new Map<string, number>()
  for (const locale of MONTH_LOCALES) {
    for (const style of ['long', 'short'] as const) {
      const { format } = new Intl.DateTimeFormat(locale, { month: style })
      for (let month = 1; month <= 12; month++) {
        const name = format(new Date(2000, month - 1, 15))
        index.set(name.toLowerCase().replace('.', ''), month)
      }
    }
  }
  return index
}
