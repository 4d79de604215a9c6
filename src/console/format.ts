import { formatCountWithNoun } from '../common/text/strings.ts'

const dateTimeFormat = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'short' })
const timestampFormat = new Intl.DateTimeFormat('en-CA', {
  dateStyle: 'short',
  timeStyle: 'medium',
  hourCycle: 'h23',
})
const listFormat = new Intl.ListFormat('en')

export const formatDateTime = (isoTime: string): string => dateTimeFormat.format(new Date(isoTime))
export const formatTimestamp = (isoTime: string): string =>
  timestampFormat.format(new Date(isoTime))
export const formatList = (items: string[]): string => listFormat.format(items)

/** Counts UTF-16 code units, as the limit on a tool result does. */
export const formatLength = (value: unknown): string =>
  formatCountWithNoun(
    (typeof value === 'string' ? value : JSON.stringify(value)).length,
    'character',
  )

export const formatPageRange = ({ page, endPage }: { page: number; endPage: number }): string =>
  endPage > page ? `pages ${page}–${endPage}` : `page ${page}`

/** Lists up to three names, or else two and a count of the others. */
export function formatNames(names: string[]): string {
  if (names.length <= 3) return formatList(names)
  return formatList([...names.slice(0, 2), formatCountWithNoun(names.length - 2, 'other')])
}
