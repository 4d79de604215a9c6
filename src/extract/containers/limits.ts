import { formatCount } from '../../common/text/strings.ts'
import { createTooLargeError, type ExtractionError } from '../errors.ts'
import { assertSizeLimit, MAX_CHARACTERS, MAX_UNPACKED_BYTES, MB } from '../limits.ts'
import type { ContainerEntry } from '../types.ts'

const MAX_ENTRY_DEPTH = 5
export const MAX_ENTRY_COUNT = 500
const MAX_TOTAL_BYTES = 100 * MB
/** An entry and the containers around it are in memory together, beside the entry's parser. */
const MAX_BUFFERED_BYTES = 40 * MB
/** The remainder is for the notes on unread entries, which must not exceed the file's limit. */
const MAX_ENTRY_CHARACTERS = MAX_CHARACTERS - 2_000_000

export const assertEntrySize = (byteCount: number, maxBytes: number): void =>
  assertSizeLimit('The file unpacks to', byteCount, maxBytes)

/** The limits that the entries of one uploaded file share, at every depth. */
export class ContainerBudget {
  #entryCount = 0
  #unpackedBytes = 0
  #textLength = 0

  get isTextExhausted(): boolean {
    return this.#textLength > MAX_ENTRY_CHARACTERS
  }

  /** Returns the limit that rules out every further entry, if one is reached. */
  findExhaustedLimit(): ExtractionError | undefined {
    if (this.#entryCount >= MAX_ENTRY_COUNT)
      return createTooLargeError(`The limit is ${MAX_ENTRY_COUNT} contained files.`)
    if (this.#unpackedBytes >= MAX_TOTAL_BYTES)
      return createTooLargeError(`The limit is ${MAX_TOTAL_BYTES / MB} MB of unpacked files.`)
    return this.isTextExhausted ? createTextLimitError() : undefined
  }

  /** `residentBytes` is the total size of the containers around `entry`. */
  async unpackEntry(
    entry: ContainerEntry,
    depth: number,
    residentBytes: number,
  ): Promise<Uint8Array> {
    this.#entryCount++
    if (depth > MAX_ENTRY_DEPTH)
      throw createTooLargeError(`The file is nested deeper than the limit of ${MAX_ENTRY_DEPTH}.`)
    const freeBytes = Math.floor((MAX_BUFFERED_BYTES - residentBytes) / MB) * MB
    const maxBytes = Math.min(MAX_UNPACKED_BYTES, freeBytes)
    assertEntrySize(entry.byteCount ?? 0, maxBytes)
    // Charged in advance, because an entry that fails has also taken time to unpack.
    const reservedBytes = entry.byteCount ?? maxBytes
    this.#unpackedBytes += reservedBytes
    const bytes = await entry.readBytes(maxBytes)
    this.#unpackedBytes += bytes.length - reservedBytes
    return bytes
  }

  /** Throws if `length` more characters exceed the limit, unless they are the upload's own. */
  consumeLength(length: number, depth: number): void {
    this.#textLength += length
    if (depth > 0 && this.isTextExhausted) throw createTextLimitError()
  }
}

const createTextLimitError = (): ExtractionError =>
  createTooLargeError(`The limit is ${formatCount(MAX_ENTRY_CHARACTERS)} characters of text.`)
