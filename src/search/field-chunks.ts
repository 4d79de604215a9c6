// A long field is indexed in chunks, so that a search loads only the chunk that matched. The index
// stores no text, so the indexer and SQL compute the same boundaries, in code points.
import type { FieldValue } from '../schema/schema.ts'
import { CHUNK_BITS } from './index-layout.ts'

export const MAX_CHUNK_COUNT = 2 ** CHUNK_BITS
export const MIN_CHUNK_LENGTH = 3000
/** Each chunk repeats the start of the next, so a phrase across a boundary is whole in one. */
const OVERLAP_LENGTH = 200
const LEADING_PARTIAL_WORD = /^\S{0,80}\s/
const TRAILING_PARTIAL_WORD = /\s\S{0,80}$/

export const toSearchableText = (value: FieldValue | null | undefined): string =>
  typeof value === 'boolean' ? '' : [value ?? []].flat().join(' ')

/** Removes the words that the boundaries cut. They would match what the text does not say. */
export function trimChunk(chunk: string, isFirst: boolean, isLast: boolean): string {
  const trimmed = isFirst ? chunk : chunk.replace(LEADING_PARTIAL_WORD, '')
  return isLast ? trimmed : trimmed.replace(TRAILING_PARTIAL_WORD, '')
}

export function splitChunks(text: string): string[] {
  if (text.length <= MIN_CHUNK_LENGTH) return text ? [text] : []
  const length = text.length - (text.match(/[^\0-\uffff]/gu)?.length ?? 0)
  const chunkLength = Math.max(MIN_CHUNK_LENGTH, Math.floor(length / MAX_CHUNK_COUNT) + 1)
  const pattern = new RegExp(`(.{1,${chunkLength}})(?=(.{0,${OVERLAP_LENGTH}})(.?))`, 'gsu')
  return Array.from(text.matchAll(pattern), ([, chunk = '', overlap, following], index) =>
    trimChunk(chunk + overlap, index === 0, !following),
  )
}

/** The arguments of `trimChunk`. */
export type StoredChunk = [chunk: string, isFirst: 0 | 1, isLast: 0 | 1]

/** Selects a `StoredChunk`: chunk number `chunkIndex` of `text`. Both are SQL expressions. */
export const buildChunkSql = (text: string, chunkIndex: string): string => `(
  SELECT json_array(substr(text, chunk_index * size + 1, size + ${OVERLAP_LENGTH}), chunk_index = 0,
    (chunk_index + 1) * size + ${OVERLAP_LENGTH} >= length(text))
  FROM (SELECT *, max(${MIN_CHUNK_LENGTH}, length(text) / ${MAX_CHUNK_COUNT} + 1) AS size
    FROM (SELECT ${text} AS text, ${chunkIndex} AS chunk_index LIMIT 1) LIMIT 1))`
