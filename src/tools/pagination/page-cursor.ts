import { z } from 'zod'
import { decodeCursor, encodeCursor } from '../../common/cursor.ts'
import { computeDigest } from '../../common/ids.ts'
import { createInvalidCursorError } from '../arguments.ts'

export interface PageArguments {
  page?: number
  endPage?: number
  outline?: boolean
  find?: string
  cursor?: string
}

/** Identifies the requested part of a result. */
export interface PageCursor extends Omit<PageArguments, 'cursor'> {
  /** A node's id, or the hash of a tool's arguments. */
  resourceId: string
  /** Detects content that changed between calls. Absent at the start of each page of links. */
  contentDigest?: string
  /** The index of the next fragment or, with `find` or `outline`, the next match or entry. */
  offset: number
  /** The index of the next passage of a stored file. */
  passageIndex: number
  /** The page of the reader's included lists of links. */
  linkPageIndex: number
  /**
   * For a section of the outline: the index of its last fragment, or of its last stored passage.
   */
  lastIndex?: number
  lastPassageIndex?: number
  /** Replaces `contentDigest` in the cursor of an outline entry, which has to be short. */
  sectionDigest?: string
}

/** The page of a stored file or 0, the first and last index, and the digest. */
const SECTION_CURSOR = /^(\d{1,9})\.(\d{1,9})\.(\d{1,9})\.([\w-]{4})$/

const indexSchema = z
  .int()
  .min(0)
  .max(2 ** 31)
  .default(0)

// The encoded keys are short, because the model has to copy each cursor.
const encodedCursorSchema = z.object({
  of: z.string(),
  was: z.string().optional(),
  at: indexSchema,
  seq: indexSchema,
  round: indexSchema,
  page: z.int().min(1).optional(),
  find: z.string().optional(),
  end: z.int().min(1).optional(),
  toc: z.literal(true).optional(),
  last: indexSchema.unwrap().optional(),
  lastSeq: indexSchema.unwrap().optional(),
})

export const encodePageCursor = (cursor: Partial<PageCursor>): string =>
  encodeCursor({
    of: cursor.resourceId,
    was: cursor.contentDigest,
    at: cursor.offset,
    seq: cursor.passageIndex,
    round: cursor.linkPageIndex,
    page: cursor.page,
    find: cursor.find,
    end: cursor.endPage,
    toc: cursor.outline,
    last: cursor.lastIndex,
    lastSeq: cursor.lastPassageIndex,
  })

export const computeSectionDigest = (resourceId: string, contentDigest: string): string =>
  computeDigest(resourceId + contentDigest).slice(0, 4)

/** The indexes are of a file's passages or, if `storedPage` is 0, of a result's fragments. */
export const encodeSectionCursor = (
  ...fields: [storedPage: number, firstIndex: number, lastIndex: number, digest: string]
): string => fields.join('.')

function parseSectionCursor(cursor: string): Partial<PageCursor> | undefined {
  const match = SECTION_CURSOR.exec(cursor)
  if (!match) return undefined
  const [page, firstIndex, lastIndex] = match.slice(1).map(Number)
  const position = page
    ? { page, passageIndex: firstIndex, lastPassageIndex: lastIndex }
    : { offset: firstIndex, lastIndex }
  return { ...position, sectionDigest: match[4] }
}

/** Throws `invalid_cursor` if `args.cursor` is for another resource or other arguments. */
export function parsePageRequest(resourceId: string, args: PageArguments): PageCursor {
  // A model that must fill every argument sends an empty string for an absent one.
  // JSON would escape a control character as six, which could make the cursor too long.
  const query =
    args.find
      ?.toWellFormed()
      .replace(/\p{Cc}/gu, ' ')
      .trim() || undefined
  const { page, endPage } = args
  const outline = args.outline || undefined
  const start = { resourceId, offset: 0, passageIndex: 0, linkPageIndex: 0 }
  if (!args.cursor) return { ...start, page, endPage, find: query, outline }
  const section = parseSectionCursor(args.cursor)
  // A model may repeat the entry's `page`, or `outline`, beside the entry's cursor.
  if (section && !query) return { ...start, ...section }
  const encoded = decodeCursor(encodedCursorSchema, args.cursor, createInvalidCursorError)
  const repeatedValues = [
    [resourceId, encoded.of],
    [page, encoded.page],
    [endPage, encoded.end],
    [query, encoded.find],
    [outline, encoded.toc],
  ]
  if (repeatedValues.some(([given, stored]) => (given ?? stored) !== stored))
    throw createInvalidCursorError()
  return {
    resourceId,
    contentDigest: encoded.was,
    offset: encoded.at,
    passageIndex: encoded.seq,
    linkPageIndex: encoded.round,
    page: encoded.page,
    endPage: encoded.end,
    find: encoded.find,
    outline: encoded.toc,
    lastIndex: encoded.last,
    lastPassageIndex: encoded.lastSeq,
  }
}

/** Hashes every argument except `cursor`, so that a cursor is valid only for the same call. */
export function hashToolArguments(
  toolName: string,
  { cursor, ...args }: Record<string, unknown>,
): string {
  return computeDigest(JSON.stringify([toolName, args])).slice(0, 8)
}

/** Returns the position in a list's `cursor`, which encodes `[argumentsHash, position]`. */
export function parseListCursor<Position>(
  argumentsHash: string,
  positionSchema: z.ZodType<Position>,
  cursor: unknown,
): Position | undefined {
  if (!cursor) return undefined
  const schema = z.tuple([z.literal(argumentsHash), positionSchema])
  const [, position] = decodeCursor(schema, String(cursor), createInvalidCursorError)
  return position as Position
}

export const buildContinuationHint = (toolName: string, repeated = 'arguments'): string =>
  `To continue, call ${toolName} with the same ${repeated} and 'next' as 'cursor'.`
