import {
  findNumberedHeadings,
  formatTitle,
  type Heading,
  HeadingScanner,
  MAX_LEVEL,
} from '../../common/text/headings.ts'
import type { PassageText } from '../../common/text/passages.ts'
import { cleanText } from '../../extract/clean.ts'
import type { CleanPage } from '../../extract/types.ts'
import {
  MAX_SHORT_PAGE_PASSAGES,
  type OutlineDetails,
  type OutlineEntry,
} from '../../storage/files/stored-outline.ts'

/** Keeps `files.details` within a D1 row. */
const MAX_OUTLINE_LENGTH = 150_000
const ENTRY_OVERHEAD_LENGTH = 20
/** In other plain text, such as source code, `#` starts a comment. */
const PROSE_FILE_NAME = /^[^.]*$|\.(?:txt|text|mdx|rmd|qmd)$/i
/** The names of a container's files whose text has Markdown headings. */
const DOCUMENT_ENTRY_NAME = /\.(?:docx?|odt|rtf|x?html?|mht|epub|md|markdown|txt|eml|msg)$/i
const SLIDE_TITLE = /^(?:#+ )?(?!\(hidden slide\))(\S.*)/m

/** A list within `MAX_OUTLINE_LENGTH`. At the limit, it drops its deepest level. */
class EntryList {
  entries: OutlineEntry[] = []
  isTruncated = false
  #length = 0
  #maxLevel = MAX_LEVEL

  addEntry({ title, level: rawLevel }: Heading, page: number, passageIndex?: number): void {
    const level = Math.min(rawLevel, MAX_LEVEL)
    if (!title || level > this.#maxLevel) return
    this.entries.push(
      passageIndex === undefined ? [title, page, level] : [title, page, level, passageIndex],
    )
    this.#length += title.length + ENTRY_OVERHEAD_LENGTH
    if (this.#length <= MAX_OUTLINE_LENGTH) return
    this.isTruncated = true
    const deepestLevel = Math.max(...this.entries.map((entry) => entry[2]))
    const shallower = this.entries.filter((entry) => entry[2] < deepestLevel)
    // Without the deepest level, a document with a single title would have no usable outline.
    const hasShallowerLevel = shallower.length > 1
    this.#maxLevel = hasShallowerLevel ? deepestLevel - 1 : 0
    if (hasShallowerLevel) this.entries = shallower
    this.#length = this.entries.reduce(
      (sum, entry) => sum + entry[0].length + ENTRY_OVERHEAD_LENGTH,
      0,
    )
  }
}

/** Collects the outline of a file while its passages are stored. */
export class OutlineBuilder {
  /** Bookmarks, sheets, slides and Markdown headings. */
  readonly #declared = new EntryList()
  readonly #bookmarks = new EntryList()
  /** The fallback for a text that declares no structure. */
  readonly #numbered = new EntryList()
  readonly #lastNumberedTitles = new Map<number, string>()
  /** The number of passages of each page so far. */
  readonly #passageCounts: number[] = []
  #passageCount = 0
  #scanner = new HeadingScanner()
  #isSlide = false
  #canHaveHeadings = true
  /** The level of the page's last bookmark. In a container, headings are below their file. */
  #baseLevel = 0

  startPage({ unit, name, bookmarks = [] }: CleanPage): void {
    const page = this.#passageCounts.push(0)
    this.#scanner = new HeadingScanner()
    this.#isSlide = unit === 'slide'
    this.#canHaveHeadings = !unit || (unit === 'page' && (!name || DOCUMENT_ENTRY_NAME.test(name)))
    this.#baseLevel = bookmarks.at(-1)?.level ?? 0
    const sheets = unit === 'sheet' && name ? [{ title: name, level: 1 }] : []
    for (const { title, level } of [...sheets, ...bookmarks]) {
      const heading = { title: formatTitle(cleanText(title)), level }
      this.#declared.addEntry(heading, page)
      this.#bookmarks.addEntry(heading, page)
    }
  }

  addPassages(passages: PassageText[]): void {
    const page = this.#passageCounts.length
    for (const { text } of passages) {
      const passageIndex = this.#passageCount++
      const indexInPage = this.#passageCounts[page - 1] ?? 0
      this.#passageCounts[page - 1] = indexInPage + 1
      if (this.#isSlide && indexInPage === 0) {
        const title = formatTitle(SLIDE_TITLE.exec(text)?.[1] ?? '')
        this.#declared.addEntry({ title, level: 1 }, page)
      }
      if (!this.#canHaveHeadings) continue
      for (const { title, level } of this.#scanner.scanPassage(text))
        this.#declared.addEntry({ title, level: this.#baseLevel + level }, page, passageIndex)
      for (const heading of findNumberedHeadings(text)) {
        // A running header repeats the title of its section.
        if (this.#lastNumberedTitles.get(heading.level) === heading.title) continue
        this.#lastNumberedTitles.set(heading.level, heading.title)
        this.#numbered.addEntry(heading, page, passageIndex)
      }
    }
  }

  buildDetails(contentType: string, fileName = ''): OutlineDetails {
    const isMarkdown =
      contentType === 'text/plain'
        ? PROSE_FILE_NAME.test(fileName)
        : !/^application\/(?:pdf|json)$|^image\//.test(contentType)
    const declared = isMarkdown ? this.#declared : this.#bookmarks
    const usesNumbered = declared.entries.length < 2 && this.#numbered.entries.length >= 2
    const { entries, isTruncated } = usesNumbered ? this.#numbered : declared
    if (!entries.length) return {}
    const outline = entries.map(([title, page, level, passageIndex]): OutlineEntry => {
      const isLongPage = (this.#passageCounts[page - 1] ?? 0) > MAX_SHORT_PAGE_PASSAGES
      return isLongPage && passageIndex !== undefined
        ? [title, page, level, passageIndex]
        : [title, page, level]
    })
    return {
      outline,
      outlineEntryCount: outline.length,
      isOutlineTruncated: isTruncated || undefined,
    }
  }
}
