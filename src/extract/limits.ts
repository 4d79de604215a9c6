import { formatCount } from '../common/text/strings.ts'
import { isCsvType } from '../tabular/media-types.ts'
import { createTooLargeError } from './errors.ts'

// Each limit keeps one file within a Worker's 128 MB of memory.

export const MB = 1024 * 1024
export const MAX_UNPACKED_BYTES = 25 * MB
/** The document converter parses one part at a time, into a tree many times its size. */
export const MAX_DOCUMENT_PART_BYTES = 8 * MB
export const MAX_DOCUMENT_PART_ELEMENTS = 250_000
/** An element that reaches the converter costs about 700 bytes, in wasm and in its model. */
export const MAX_CONVERTED_PART_ELEMENTS = 90_000
export const MAX_XLS_BYTES = 10 * MB
export const MAX_CELLS = 600_000
export const MAX_CHARACTERS = 32_000_000
/** A CSV file's text is streamed, and Markdown writes each of its delimiters as three characters. */
const MAX_CSV_CHARACTERS = 80_000_000

/** Throws if `byteCount` exceeds `maxBytes`. The message is `messagePrefix` and both sizes. */
export function assertSizeLimit(messagePrefix: string, byteCount: number, maxBytes: number): void {
  if (byteCount <= maxBytes) return
  throw createTooLargeError(
    `${messagePrefix} ${Math.ceil(byteCount / MB)} MB, over the limit of ${maxBytes / MB} MB.`,
  )
}

/** Counts the text of one file, and throws once it exceeds the limit for its type. */
export class TextBudget {
  contentType = ''
  #usedLength = 0

  consumeLength(length: number): void {
    this.#usedLength += length
    const maxLength = isCsvType(this.contentType) ? MAX_CSV_CHARACTERS : MAX_CHARACTERS
    if (this.#usedLength <= maxLength) return
    throw createTooLargeError(
      `The file's text is longer than the limit of ${formatCount(maxLength)} characters.`,
    )
  }

  /** Returns `text` unchanged. */
  consumeText(text: string): string {
    this.consumeLength(text.length)
    return text
  }
}
