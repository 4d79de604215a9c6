import type { DocumentMetadata, TextSource } from './types.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: it removes them
const UNPRINTABLE = /\x1b\[[\d;]*m|[\0-\x08\x0e-\x1f\x7f\ufeff\ufffe\uffff]/g
/** A line end, colour code or surrogate pair that the next chunk may complete. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it begins a colour code
const INCOMPLETE_SUFFIX = /(?:\r|\x1b(?:\[[\d;]*)?|[\ud800-\udbff])$/
const MAX_SUFFIX_LENGTH = 64
const MAX_CHUNK_LENGTH = 64 * 1024
const MAX_TITLE_LENGTH = 300
const MAX_LANGUAGE_LENGTH = 35

/**
 * Returns well-formed Unicode with `\n` line ends, and without ANSI colour codes or control
 * characters other than tabs. Returns '' for blank text.
 */
export function cleanText(text: string): string {
  const cleanedText = normalizeCharacters(text)
  return /\S/.test(cleanedText) ? cleanedText : ''
}

const normalizeCharacters = (text: string): string =>
  text
    .replace(/\r\n?|[\v\f]/g, '\n')
    .replace(UNPRINTABLE, '')
    .toWellFormed()

/** The streaming form of `cleanText`. It omits the blank chunks at the start. */
export async function* cleanChunks(source: TextSource): AsyncGenerator<string> {
  let suffix = ''
  let hasText = false
  for await (const text of typeof source === 'string' ? [source] : source) {
    for (let offset = 0; offset < text.length; offset += MAX_CHUNK_LENGTH) {
      const chunk = suffix + text.slice(offset, offset + MAX_CHUNK_LENGTH)
      suffix = INCOMPLETE_SUFFIX.exec(chunk.slice(-MAX_SUFFIX_LENGTH))?.[0] ?? ''
      const cleanedChunk = normalizeCharacters(chunk.slice(0, chunk.length - suffix.length))
      hasText ||= /\S/.test(cleanedChunk)
      if (hasText) yield cleanedChunk
    }
  }
  if (hasText && suffix) yield normalizeCharacters(suffix)
}

/** Returns the title and the language as single truncated lines. Omits a blank one. */
export function cleanMetadata(metadata: DocumentMetadata): DocumentMetadata {
  const title = toSingleLine(metadata.title, MAX_TITLE_LENGTH)
  const language = toSingleLine(metadata.language, MAX_LANGUAGE_LENGTH)
  return { ...(title && { title }), ...(language && { language }) }
}

function toSingleLine(text: string | undefined, maxLength: number): string {
  return cleanText((text ?? '').replace(/\s+/g, ' ').trim().slice(0, maxLength))
}
