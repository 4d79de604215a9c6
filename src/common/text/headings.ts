import { collapseWhitespace, truncateText } from './strings.ts'

/** An entry of an outline. `level` starts at 1. */
export interface Heading {
  title: string
  level: number
}

export const MAX_TITLE_LENGTH = 120
export const MAX_LEVEL = 6

const FENCE_OR_HEADING = /^(?:(`{3,}|~{3,})|(#{1,6}) +(.+))/gm
const LINK = /!?\[([^[\]]*)\]\([^()]*\)/g
const DIVISION_NAMES = 'Chapter|Section|Part|Article|Appendix|Annex|Schedule|Exhibit'
const SECTION_NUMBER = String.raw`\d{1,3}(?:\.\d{1,3}){0,4}`
/** Groups: the number of a named division, a bare number, and the rest of the line. */
const NUMBERED_LINE = new RegExp(
  `^(?:(?:${DIVISION_NAMES}|${DIVISION_NAMES.toUpperCase()}|§) ` +
    String.raw`(${SECTION_NUMBER}|[IVXLC]{1,7}|[A-Z])\b(?! \p{Ll})|` +
    String.raw`(${SECTION_NUMBER})\.? (?=\p{Lu}\p{L}))(.{0,80})$`,
  'gmu',
)
/** Matches a line of prose by its punctuation, and of a table of contents by its page number. */
const NON_HEADING = /^,|[,:] .* \p{Ll}+ \p{Ll}+ .*\p{Ll}$|[\p{L}\p{N})][.,;]$|[ .]\d+$/u

export const formatTitle = (text: string): string =>
  truncateText(collapseWhitespace(text).trim(), MAX_TITLE_LENGTH)

/** Returns the lines of `text` such as "4.2 Fees" or "Appendix B". */
export function findNumberedHeadings(text: string): Heading[] {
  return [...text.matchAll(NUMBERED_LINE)]
    .filter(([, , , rest = '']) => !NON_HEADING.test(rest))
    .map(([line, divisionNumber, bareNumber]) => ({
      title: formatTitle(line),
      level: (divisionNumber ?? bareNumber ?? '').split('.').length,
    }))
}

/** Finds the Markdown headings outside code blocks, in the consecutive passages of one text. */
export class HeadingScanner {
  #openFence = ''
  #isAtLineStart = true

  scanPassage(text: string): Heading[] {
    const headings: Heading[] = []
    for (const { 1: fence, 2: marker, 3: content = '', index } of text.matchAll(FENCE_OR_HEADING)) {
      if (index === 0 && !this.#isAtLineStart) continue
      if (fence && !this.#openFence) this.#openFence = fence
      else if (fence?.startsWith(this.#openFence)) this.#openFence = ''
      if (!marker || this.#openFence) continue
      const title = formatTitle(content.replace(LINK, '$1').replace(/\*\*| [#¶]+$/g, ''))
      if (title) headings.push({ title, level: marker.length })
    }
    this.#isAtLineStart = text.endsWith('\n')
    return headings
  }
}
