import { findNumberedHeadings, MAX_TITLE_LENGTH } from '../../common/text/headings.ts'
import { ExtractionError } from '../errors.ts'
import type { Bookmark } from '../types.ts'
import type { DocumentHandles, PdfDocument } from './document.ts'
import { joinWords, type Word } from './words.ts'

interface PdfBookmark extends Bookmark {
  pageIndex: number
}

/** Consecutive lines of one style. */
interface TextBlock {
  words: Word[]
  length: number
  size: number
  isBold: boolean
}

const MAX_BOOKMARKS = 20_000
const MAX_CANDIDATES_PER_PAGE = 12
/** Relative to the size of the body text. */
const MIN_HEADING_SCALE = 1.15
/** In ems. */
const MAX_LINE_SPACING = 1.6
const MAX_INFERRED_LEVEL = 3
/** A text that occurs more often, and on over a third of the pages, is a running header. */
const MAX_REPEAT_COUNT = 3

/** Returns the bookmarks that lead to a page. A damaged tree does not affect the file's text. */
export async function readBookmarks(document: PdfDocument): Promise<PdfBookmark[]> {
  try {
    return await document.withHandles(traverseBookmarks)
  } catch (error) {
    if (error instanceof ExtractionError) return []
    throw error
  }
}

function traverseBookmarks({ pdfium, document }: DocumentHandles): PdfBookmark[] {
  const { native } = pdfium
  const bookmarks: PdfBookmark[] = []
  // The links of a malformed tree can form a cycle.
  const visitedHandles = new Set<number>()
  const stack = [{ handle: native.FPDFBookmark_GetFirstChild(document, 0), level: 1 }]
  for (let item = stack.pop(); item && bookmarks.length < MAX_BOOKMARKS; item = stack.pop()) {
    const { handle, level } = item
    if (!handle || visitedHandles.has(handle)) continue
    visitedHandles.add(handle)
    stack.push(
      { handle: native.FPDFBookmark_GetNextSibling(document, handle), level },
      { handle: native.FPDFBookmark_GetFirstChild(document, handle), level: level + 1 },
    )
    const destination = native.FPDFBookmark_GetDest(document, handle)
    const title = pdfium.readString((pointer, length) =>
      native.FPDFBookmark_GetTitle(handle, pointer, length),
    )
    const pageIndex = destination ? native.FPDFDest_GetDestPageIndex(document, destination) : -1
    bookmarks.push({ title: title.slice(0, 2 * MAX_TITLE_LENGTH), level, pageIndex })
  }
  // A bookmark that only groups others leads to the page of its first child.
  let next: PdfBookmark | undefined
  for (const bookmark of bookmarks.toReversed()) {
    if (bookmark.pageIndex < 0 && next && next.level > bookmark.level)
      bookmark.pageIndex = next.pageIndex
    next = bookmark
  }
  return bookmarks.filter(({ pageIndex }) => pageIndex >= 0)
}

/** Infers headings from font sizes, for a document without bookmarks. */
export class HeadingDetector {
  readonly #lengthsBySize = new Map<number, number>()
  readonly #candidates: { title: string; pageIndex: number; size: number; isBold: boolean }[] = []

  addPage(words: Word[], pageIndex: number): void {
    const blocks = groupIntoBlocks(words)
    for (const { size, length } of blocks)
      this.#lengthsBySize.set(size, (this.#lengthsBySize.get(size) ?? 0) + length)
    const shortBlocks = blocks.filter(
      ({ words, length }) =>
        length <= MAX_TITLE_LENGTH &&
        !words.some(({ isLeader, isUnmapped, isRotated }) => isLeader || isUnmapped || isRotated),
    )
    const largestBlocks = new Set(
      shortBlocks
        .toSorted((a, b) => b.size - a.size || Number(b.isBold) - Number(a.isBold))
        .slice(0, MAX_CANDIDATES_PER_PAGE),
    )
    for (const { words, size, isBold } of shortBlocks.filter((block) => largestBlocks.has(block))) {
      const title = joinWords(words).normalize('NFKC')
      if (/\p{L}{2}/u.test(title)) this.#candidates.push({ title, pageIndex, size, isBold })
    }
  }

  listHeadings(pageCount: number): PdfBookmark[] {
    const [bodySize = 0] = [...this.#lengthsBySize].sort((a, b) => b[1] - a[1])[0] ?? []
    const occurrences = Map.groupBy(this.#candidates, ({ title }) => title)
    const maxRepeatCount = Math.max(MAX_REPEAT_COUNT, pageCount / 3)
    const emphasized = this.#candidates.filter(
      ({ title, size, isBold }) =>
        size >= bodySize * (isBold ? 1 : MIN_HEADING_SCALE) &&
        (occurrences.get(title)?.length ?? 0) <= maxRepeatCount,
    )
    const prominent = emphasized.filter(
      ({ title, size }) =>
        size >= bodySize * MIN_HEADING_SCALE || findNumberedHeadings(title).length > 0,
    )
    // Bold alone also marks labels and table headers, so it counts only if nothing else divides the
    // pages.
    const dividesPages = new Set(prominent.map(({ pageIndex }) => pageIndex)).size > 1
    const headings = dividesPages ? prominent : emphasized
    // A size that occurs once, such as that of the document's title, does not add a level.
    const levelSizes = [...Map.groupBy(headings, ({ size }) => size)]
      .filter(([, group]) => group.length > 1)
      .map(([size]) => size)
    return headings.map(({ title, pageIndex, size }) => {
      const rank = 1 + levelSizes.filter((levelSize) => levelSize > size).length
      const numberLevel = findNumberedHeadings(title)[0]?.level ?? 1
      return { title, pageIndex, level: Math.max(Math.min(rank, MAX_INFERRED_LEVEL), numberLevel) }
    })
  }
}

/** A line has the size of its longest word, so that a drop cap or a footnote mark is ignored. */
function groupIntoBlocks(words: Word[]): TextBlock[] {
  const lines: Word[][] = []
  for (const word of words) {
    if (word.separator === '\n' || !lines.length) lines.push([])
    lines.at(-1)?.push(word)
  }
  const blocks: TextBlock[] = []
  let previousBaseline = 0
  for (const line of lines) {
    const dominantWord = line.reduce((a, b) => (b.text.length > a.text.length ? b : a))
    const size = Math.round(dominantWord.size * 2) / 2
    const isBold = line.every(({ font }) => font.isBold)
    const length = line.reduce((sum, { text }) => sum + text.length, 0)
    const isAdjacent = Math.abs(dominantWord.baseline - previousBaseline) <= size * MAX_LINE_SPACING
    const block = blocks.at(-1)
    if (block?.size === size && block.isBold === isBold && isAdjacent) {
      for (const word of line) block.words.push(word)
      block.length += length
    } else blocks.push({ words: line, length, size, isBold })
    previousBaseline = dominantWord.baseline
  }
  return blocks
}
