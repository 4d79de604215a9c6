import { LIMITS } from '../../common/limits.ts'
import {
  findNumberedHeadings,
  type Heading,
  HeadingScanner,
  MAX_LEVEL,
} from '../../common/text/headings.ts'
import {
  MAX_SHORT_PAGE_PASSAGES,
  type OutlineDetails,
  type OutlineEntry,
} from '../../storage/files/stored-outline.ts'
import { type Fragment, type SplitResult, takeLeadingItems } from './fragments.ts'
import { encodeSectionCursor } from './page-cursor.ts'

/** An entry of a result's `outline`. `cursor` reads a section of a long page. */
interface OutlineItem extends Heading {
  page: number
  cursor?: string
}

/** The entries of one text. Their passage indexes refer to a file's passages or to fragments. */
interface TextOutline {
  entries: OutlineEntry[]
  isStored: boolean
  /** The index of the text's last passage. */
  lastIndex: number
}

/** For the cursor, the counts and the notices. */
const RESERVED_LENGTH = 1000
const PAGE_NOTICE = "To read a section, pass its 'page', and the next section's page as 'endPage'."
const CURSOR_NOTICE = "To read a section that has a 'cursor', pass only that and 'id'."
const NO_OUTLINE_NOTICE =
  "This item has no bookmarks or headings. Use 'find', or read it without 'outline'."
const TRUNCATION_NOTICE =
  'The outline is over its size limit, so its deepest or last entries are omitted. Use ' +
  "'find' for those."

function findTextOutline(fragments: Fragment[]): TextOutline {
  const isLong = fragments.length > MAX_SHORT_PAGE_PASSAGES
  const listEntries = (findHeadings: (text: string) => Heading[]): OutlineEntry[] =>
    fragments.flatMap(({ passage, index }) =>
      findHeadings(passage?.text ?? '').map(
        ({ title, level }): OutlineEntry => [
          title,
          passage?.page ?? 1,
          level,
          isLong ? index : undefined,
        ],
      ),
    )
  const scanner = new HeadingScanner()
  const declared = listEntries((text) => scanner.scanPassage(text))
  const numbered = declared.length < 2 ? listEntries(findNumberedHeadings) : []
  const entries = numbered.length < 2 ? declared : numbered
  return { entries, isStored: false, lastIndex: fragments.at(-1)?.index ?? 0 }
}

function listTextOutlines({ fragments }: SplitResult): TextOutline[] {
  const passages = fragments.filter(({ passage }) => passage)
  return [...Map.groupBy(passages, ({ path }) => path).values()].map(findTextOutline)
}

/** Returns true if the outline has enough entries to help with navigation. */
export const hasOutline = (split: SplitResult, details?: OutlineDetails): boolean =>
  (details?.outlineEntryCount ?? 0) > 1 ||
  listTextOutlines(split).some(({ entries }) => entries.length > 1)

/** A section ends with its page, or in the passage of the next heading that is not below it. */
function toOutlineItems(
  { entries, isStored, lastIndex }: TextOutline,
  sectionDigest: string,
): OutlineItem[] {
  const nextEntriesByLevel: (OutlineEntry | undefined)[] = Array(MAX_LEVEL + 1)
  return entries
    .toReversed()
    .map((entry) => {
      const [title, page, level, firstIndex] = entry
      const nextEntry = nextEntriesByLevel[level]
      nextEntriesByLevel.fill(entry, level)
      if (firstIndex === undefined) return { title, page, level }
      const endIndex = nextEntry?.[3] ?? lastIndex
      const cursor = encodeSectionCursor(isStored ? page : 0, firstIndex, endIndex, sectionDigest)
      return { title, page, level, cursor }
    })
    .reverse()
}

/** Returns the entries from `offset` that fit in one result, and the offset of the rest. */
export function selectOutline(
  split: SplitResult,
  details: (OutlineDetails & { passages: number }) | undefined,
  {
    offset,
    sectionDigest,
    usedLength,
  }: Record<'offset' | 'usedLength', number> & { sectionDigest: string },
): { outline: OutlineItem[]; notices: string[]; nextOffset?: number } {
  const outlines = listTextOutlines(split)
  if (details?.outline)
    outlines.push({ entries: details.outline, isStored: true, lastIndex: details.passages - 1 })
  const items = outlines.flatMap((outline) => toOutlineItems(outline, sectionDigest))
  if (!items.length) return { outline: [], notices: [NO_OUTLINE_NOTICE] }
  const maxLength = LIMITS.resultLength - RESERVED_LENGTH - usedLength
  const outline = takeLeadingItems(items.slice(offset), maxLength)
  const notices = [
    ...(outline.some(({ cursor }) => !cursor) ? [PAGE_NOTICE] : []),
    ...(outline.some(({ cursor }) => cursor) ? [CURSOR_NOTICE] : []),
    ...(details?.isOutlineTruncated ? [TRUNCATION_NOTICE] : []),
  ]
  const endOffset = offset + outline.length
  if (endOffset >= items.length) return { outline, notices }
  notices.push(`The outline is incomplete: it has ${items.length} entries.`)
  return { outline, notices, nextOffset: endOffset }
}
