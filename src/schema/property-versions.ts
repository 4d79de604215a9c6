import { computeDigest } from '../common/ids.ts'

/**
 * The stored record of one property: the digest and size of its value, and the node's version when
 * it last changed. A cleared property keeps its record, with a null digest. `isUserEdit` is
 * present if a user's tool call made that change, and no import has written the same value since.
 */
export type PropertyVersion = [
  digest: string | null,
  bytes: number,
  version: number,
  isUserEdit?: 1,
]
export type PropertyVersions = Record<string, PropertyVersion>

/** JSON that is no longer than a digest is its own digest, which avoids hashing it. */
export const computeValueDigest = (json: string): string | null =>
  json.length > 22 ? computeDigest(json) : json || null

/** The digest of a link after one of its targets was deleted. */
export const UNKNOWN_DIGEST = '?'

// A field's key is its name. Every other key starts with a character that no field name does.
export const toLinkKey = (name: string): string => `>${name}`
export const toAttributeKey = (name: string): string => `@${name}`
export const TIMESTAMP_PROPERTY = '#timestamp'
export const FILE_PROPERTY = '#file'
/** Returns the name of the field or link with this key, or 'attributes.NAME'. */
export const formatPropertyKey = (key: string): string =>
  key.replace(/^>/, '').replace(/^@/, 'attributes.')
export const isFieldKey = (key: string): boolean => /^[A-Za-z]/.test(key)
export const isAttributeKey = (key: string): boolean => key.startsWith('@')
export const isLinkKey = (key: string): boolean => key.startsWith('>')
