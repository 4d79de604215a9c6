import { type Passage, splitPassages } from '../../common/text/passages.ts'
import { type CitationSource, LongText } from './long-text.ts'

export type Path = (string | number)[]

/** The unit of pagination: one passage of a text, or one small value. */
export interface Fragment {
  /** Its location in the result. The fragments of one text share the same array instance. */
  path: Path
  /** Its index among all fragments of the result. */
  index: number
  value?: unknown
  passage?: Passage
  source?: CitationSource
}

export interface SplitResult {
  /** The small top-level values, which every page repeats. */
  envelope: Record<string, unknown>
  /** All other values, which are distributed over the pages. */
  fragments: Fragment[]
  /** The location of a file's stored text. Its passages are indexed after `fragments`. */
  fileText?: Pick<Fragment, 'path' | 'source'>
}

const MAX_VALUE_LENGTH = 2000
const MAX_ENVELOPE_LENGTH = 5000
/** A key's two quotes, its colon and a comma. */
export const KEY_OVERHEAD_LENGTH = 4

const isContainer = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !('toJSON' in value)

const hasLongText = (value: unknown): boolean =>
  value instanceof LongText || (isContainer(value) && Object.values(value).some(hasLongText))

export const getJsonLength = (value: unknown): number => JSON.stringify(value)?.length ?? 0

/** Returns the leading `items` whose JSON fits in `maxLength`. */
export function takeLeadingItems<Item>(items: Item[], maxLength: number): Item[] {
  let length = 0
  return items.filter((item) => {
    length += getJsonLength(item) + 1
    return length <= maxLength
  })
}

/** A value that contains a `LongText` must always be split, so its length is infinite. */
const measureValue = (value: unknown): number =>
  hasLongText(value) ? Number.POSITIVE_INFINITY : getJsonLength(value)

export function splitResult(data: object): SplitResult {
  const result: SplitResult = { envelope: {}, fragments: [] }
  const addFragment = (fragment: Omit<Fragment, 'index'>): void =>
    void result.fragments.push({ ...fragment, index: result.fragments.length })
  const addText = ({ content, source, page, endPage }: LongText, path: Path): void => {
    if (content === undefined) result.fileText = { path, source }
    for (const passage of splitPassages(content ?? '', { page, endPage }))
      addFragment({ path, passage, source })
  }
  const splitValue = (value: unknown, path: Path): void => {
    if (value === undefined) return
    const isLong = measureValue(value) > MAX_VALUE_LENGTH
    if (value instanceof LongText) addText(value, path)
    else if (isLong && typeof value === 'string') addText(new LongText(value), path)
    else if (isLong && isContainer(value)) {
      const entries = Array.isArray(value) ? value.entries() : Object.entries(value)
      for (const [key, child] of entries) splitValue(child, [...path, key])
    } else addFragment({ path, value })
  }

  let remainingLength = MAX_ENVELOPE_LENGTH
  for (const [key, value] of Object.entries(data)) {
    if (value === undefined || value === null) continue
    const length = measureValue(value) + key.length + KEY_OVERHEAD_LENGTH
    const isInEnvelope = length <= Math.min(MAX_VALUE_LENGTH, remainingLength)
    // The envelope has the key of a split value too, which preserves the author's key order.
    result.envelope[key] = isInEnvelope ? value : undefined
    if (isInEnvelope) remainingLength -= length
    else splitValue(value, [key])
  }
  return result
}

/** Inserts each value at its path. Arrays omit the elements that are on other pages. */
export function mergeFragments(
  envelope: Record<string, unknown>,
  fragments: Pick<Fragment, 'path' | 'value'>[],
): Record<string, unknown> {
  const root = { ...envelope }
  const containersByPath = new Map<string, object>()
  for (const { path, value } of fragments) {
    let parent: object = root
    for (const [depth, key] of path.entries()) {
      const pathKey = JSON.stringify(path.slice(0, depth + 1))
      let container = containersByPath.get(pathKey)
      if (!container) {
        container = typeof path[depth + 1] === 'number' ? [] : {}
        containersByPath.set(pathKey, container)
        addChild(parent, key, depth === path.length - 1 ? value : container)
      }
      parent = container
    }
  }
  return root
}

/** Defines the property, because assigning to the key `__proto__` would set the prototype. */
function addChild(parent: object, key: string | number, value: unknown): void {
  const descriptor = { value, enumerable: true, writable: true, configurable: true }
  if (Array.isArray(parent)) parent.push(value)
  else Object.defineProperty(parent, key, descriptor)
}

/** A fragment that is not a passage is on page 1. */
export const getLastPage = ({ passage }: Fragment): number => passage?.endPage ?? passage?.page ?? 1
