import { countPages, type FileDetails, type PageRange } from '../../storage/files/stored-files.ts'
import { createToolError } from '../result.ts'

const MAX_LISTED_PAGES = 100
const MAX_RANGES_IN_NOTICE = 10

/**
 * Returns the lists of pages whose text is missing or from OCR, and the notices that explain them.
 */
export function describePages(details: FileDetails): { lists: object; notices: string[] } {
  const { withoutText, pendingPages, ocrPages, lowConfidencePages, skippedPages = {} } = details
  const lists = {
    pagesWithoutText: formatPageRanges(withoutText),
    pendingPages: formatPageRanges(pendingPages),
    ocrPages: formatPageRanges(ocrPages),
    lowConfidencePages: formatPageRanges(lowConfidencePages),
  }
  const notices = [
    pendingPages &&
      "OCR has not yet read the 'pendingPages', so their text is missing. Call again shortly.",
    ocrPages && "The 'ocrPages' were read by OCR, which can misread letters and digits.",
    lowConfidencePages &&
      "OCR's confidence in the 'lowConfidencePages' is low. Tell the user if you rely on them.",
    ...Object.entries(skippedPages).map(
      ([problem, ranges]) =>
        'The images of these pages were not read: ' +
        `${formatRanges(ranges, MAX_RANGES_IN_NOTICE).join(', ')}. ${problem}`,
    ),
  ]
  return { lists, notices: notices.filter((notice) => notice !== undefined) }
}

/** Throws `processing` if the file has no text until OCR reads it. */
export function assertPagesReady({ pendingPages, passages }: FileDetails): void {
  if (!pendingPages || passages) return
  throw createToolError(
    'processing',
    `OCR is still reading this file: ${countPages(pendingPages)} of its pages are pending.`,
    'Call again in a few seconds, or tell the user that the file is not ready yet.',
  )
}

export const includesPage = (ranges: PageRange[] | undefined, page: number): boolean =>
  ranges?.some(([first, last]) => first <= page && page <= last) ?? false

/** Returns page numbers, or ranges such as '7-90' if there are more than `MAX_LISTED_PAGES`. */
function formatPageRanges(ranges: PageRange[] = []): (number | string)[] | undefined {
  if (!ranges.length) return undefined
  if (countPages(ranges) > MAX_LISTED_PAGES) return formatRanges(ranges, MAX_LISTED_PAGES)
  return ranges.flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, index) => first + index),
  )
}

function formatRanges(ranges: PageRange[], maxCount: number): (number | string)[] {
  const listed = ranges
    .slice(0, maxCount)
    .map(([first, last]) => (first === last ? first : `${first}-${last}`))
  if (ranges.length > maxCount) listed.push(`and others, ${countPages(ranges)} in all`)
  return listed
}
