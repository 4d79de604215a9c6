import { formatTablePrefix, type TablePosition, TableTracker } from './table-headers.ts'

/** A part of a text that is short enough to cite. Concatenated, the passages equal the text. */
export interface Passage {
  text: string
  page: number
  endPage?: number
  /** The name of the page on which it starts, such as "sheet 2: Totals". */
  heading?: string
  /** If it continues a table, the prefix that aligns it with the table's columns. */
  header?: string
  /** Replaces a long `header` in storage. The index refers to the file's `tableHeaders`. */
  table?: [headerIndex: number, columnIndex: number, firstCell: string]
}

/** The text of a passage, and where it resumes a table, if it does. */
export interface PassageText {
  text: string
  position?: TablePosition
}

const MAX_PASSAGE_LENGTH = 1200
/** In order of preference: paragraph, line, table cell, sentence, word. */
const SEPARATORS = [['\n\n'], ['\n'], [' | '], ['. ', '? ', '! ', '。', '？', '！'], [' ', '\t']]
const TRAILING_HEADINGS = /(?<=\n)(?:#{1,6} .*\n+){1,3}$/
const graphemeSegmenter = new Intl.Segmenter()

export function splitPassages(text: string, location: Omit<Passage, 'text'>): Passage[] {
  const splitter = new PassageSplitter()
  return [...splitter.splitChunk(text), ...splitter.flushPassages()].map(({ text, position }) => ({
    ...location,
    text,
    ...(position && { header: formatTablePrefix(position) }),
  }))
}

/** Splits one text into the same passages, wherever the boundaries of its chunks are. */
export class PassageSplitter {
  readonly #tracker = new TableTracker()
  #remainder = ''

  splitChunk(chunk: string): PassageText[] {
    const texts = splitText(this.#remainder + chunk, MAX_PASSAGE_LENGTH)
    // The last two are split again, because a split depends on the text just past the limit.
    this.#remainder = texts.splice(-2).join('')
    return this.#addPositions(texts)
  }

  flushPassages(): PassageText[] {
    return this.#addPositions(splitText(this.#remainder, MAX_PASSAGE_LENGTH))
  }

  #addPositions(texts: string[]): PassageText[] {
    return texts.map((text) => ({ text, position: this.#tracker.consumeText(text) }))
  }
}

/** Returns `passage` with the `header` that its `table` refers to. */
export function resolveTableHeader(passage: Passage, tableHeaders: string[] = []): Passage {
  if (!passage.table) return passage
  const [headerIndex, columnIndex, firstCell] = passage.table
  const header = tableHeaders[headerIndex] ?? ''
  return { ...passage, header: formatTablePrefix({ header, columnIndex, firstCell }) }
}

/** Splits `text` into chunks of at most `maxLength` UTF-16 units. */
export function splitText(text: string, maxLength: number): string[] {
  const chunks: string[] = []
  let start = 0
  while (text.length - start > maxLength) {
    // Two more units complete the code point at the limit, for grapheme segmentation.
    const end = start + findChunkEnd(text.slice(start, start + maxLength + 2), maxLength)
    chunks.push(text.slice(start, end))
    start = end
  }
  if (start < text.length) chunks.push(text.slice(start))
  return chunks
}

/**
 * Returns the end of the most preferred separator that leaves over a quarter of `maxLength`.
 * Otherwise returns the end of the last separator, grapheme or code point, in that order.
 */
function findChunkEnd(text: string, maxLength: number): number {
  const findSeparatorEnd = (separator: string): number => {
    const index = text.lastIndexOf(separator, maxLength - separator.length)
    return index < 0 ? 0 : index + separator.length
  }
  const ends = SEPARATORS.map((group) => Math.max(...group.map(findSeparatorEnd)))
  const isInsideSurrogatePair = /[\udc00-\udfff]/.test(text.charAt(maxLength))
  const chunkEnd =
    ends.find((end) => end > maxLength / 4) ||
    Math.max(...ends) ||
    graphemeSegmenter.segment(text).containing(maxLength)?.index ||
    maxLength - Number(isInsideSurrogatePair)
  // A heading stays with the text below it, which a match of the heading is looking for.
  return TRAILING_HEADINGS.exec(text.slice(0, chunkEnd))?.index || chunkEnd
}
