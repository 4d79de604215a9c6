import { z } from 'zod'

const DAY_MS = 24 * 60 * 60 * 1000
export const INVALID_INSTANT_MESSAGE =
  'must be a date (2026-07-02) or a time with its zone (2026-07-02T09:30:00Z)'
export const dateSchema = z.iso.date()
const dateTimeSchema = z.union([
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
])

/** Rejects a time without a zone, which the sender and the server could interpret differently. */
export const instantSchema = z
  .string(INVALID_INSTANT_MESSAGE)
  .refine(
    (text) => dateSchema.validate(text) || dateTimeSchema.validate(text),
    INVALID_INSTANT_MESSAGE,
  )

/** Returns the first and last millisecond of `time`. A date covers its whole day, in UTC. */
export function parseTimeRange(time: string | Date): [first: number, last: number] {
  const first = new Date(time).getTime()
  return [first, typeof time === 'string' && dateSchema.validate(time) ? first + DAY_MS - 1 : first]
}

export const toIsoString = (milliseconds: number): string => new Date(milliseconds).toISOString()
