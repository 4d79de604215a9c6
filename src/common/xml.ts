import { Buffer } from 'node:buffer'
import { decodeXML } from 'entities'

const CHUNK_BYTES = 256 * 1024

export interface Tag {
  /** Without a namespace prefix. */
  name: string
  source: string
  offset: number
  isStart: boolean
  /** True for an end tag and for an empty element. */
  isEnd: boolean
}

const tagPatterns = new Map<string, RegExp>()

/** Yields the start and end tags whose local name matches `namePattern`, in linear time. */
export function* scanTags(xml: string, namePattern: string): Generator<Tag> {
  if (!xml) return
  const pattern = tagPatterns.getOrInsertComputed(
    namePattern,
    // An attribute's value may contain `>`.
    () =>
      new RegExp(`<(/?)(?:[\\w-]+:)?(${namePattern})(?=[\\s/>])[^<>"]*(?:"[^<"]*"[^<>"]*)*>`, 'g'),
  )
  for (const { 0: source, 1: slash, 2: name = '', index: offset } of xml.matchAll(pattern)) {
    yield { name, source, offset, isStart: !slash, isEnd: Boolean(slash) || source.endsWith('/>') }
  }
}

export interface Element extends Tag {
  /** The XML between its tags. */
  content: string
  endOffset: number
}

/** Yields the outermost elements whose local name matches `namePattern`. */
export function* scanElements(xml: string, namePattern: string): Generator<Element> {
  let start: Tag | undefined
  let depth = 0
  for (const tag of scanTags(xml, namePattern)) {
    if (tag.isStart) start ??= tag
    if (tag.name !== start?.name) continue
    depth += Number(tag.isStart) - Number(tag.isEnd)
    if (depth > 0) continue
    const { name, source, offset, isEnd } = start
    const content = xml.slice(offset + source.length, tag.offset)
    const endOffset = tag.offset + tag.source.length
    yield { name, source, offset, isStart: true, isEnd, content, endOffset }
    start = undefined
  }
}

export function findElement(xml: string, namePattern: string): Element | undefined {
  const [element] = scanElements(xml, namePattern)
  return element
}

/** Replaces each matching element for which `getReplacement` returns a string. */
export function replaceElements(
  xml: string,
  namePattern: string,
  getReplacement: (element: Element) => string | undefined,
): string {
  const pieces: string[] = []
  let copiedLength = 0
  for (const element of scanElements(xml, namePattern)) {
    const replacement = getReplacement(element)
    if (replacement === undefined) continue
    pieces.push(xml.slice(copiedLength, element.offset), replacement)
    copiedLength = element.endOffset
  }
  return copiedLength ? [...pieces, xml.slice(copiedLength)].join('') : xml
}

const attributePatterns = new Map<string, RegExp>()

/** Returns the decoded value of the attribute with the local name `name`. */
export function getAttribute(tag: Tag | undefined, name: string): string | undefined {
  const pattern = attributePatterns.getOrInsertComputed(
    name,
    () => new RegExp(`\\s(?:[\\w-]+:)?${name}\\s*=\\s*(?:"([^"]*)"|'([^']*)')`),
  )
  const match = tag && pattern.exec(tag.source)
  return match ? decodeXML(match[1] ?? match[2] ?? '') : undefined
}

export const hasFlag = (tag: Tag | undefined, name: string): boolean =>
  /^(?:1|true)$/.test(getAttribute(tag, name) ?? '')

/** SheetJS truncates a character reference to 16 bits, which corrupts emoji and rare ideographs. */
export function inlineAstralCharacters(xml: string): string {
  return xml.replace(/&#(?:x[\da-f]{5,6}|\d{5,7});/gi, (reference) => {
    const character = decodeXML(reference)
    return character.length > 1 ? character : reference
  })
}

export const readText = (xml: string): string => decodeXML(xml.replace(/<[^<>]*>/g, ''))

/** Returns a view, not a copy. */
export const toBuffer = (bytes: Uint8Array = new Uint8Array()): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

/** Yields views of `bytes` that end with `boundary`, so that a large part is never one string. */
export function* splitChunks(bytes: Uint8Array | undefined, boundary: string): Generator<Buffer> {
  const buffer = toBuffer(bytes)
  for (let start = 0; start < buffer.length;) {
    const boundaryOffset = buffer.indexOf(boundary, start + CHUNK_BYTES)
    const end = boundaryOffset < 0 ? buffer.length : boundaryOffset + boundary.length
    yield buffer.subarray(start, end)
    start = end
  }
}

/** Passes the chunks of UTF-8 `bytes` through `mapChunk`. Returns `bytes` if none changes. */
export function rewriteChunks(
  bytes: Uint8Array,
  boundary: string,
  mapChunk: (xml: string) => string,
): Uint8Array {
  let hasChanged = false
  const chunks = Array.from(splitChunks(bytes, boundary), (chunk) => {
    const xml = chunk.toString()
    const mappedXml = mapChunk(xml)
    if (mappedXml === xml) return chunk
    hasChanged = true
    return Buffer.from(mappedXml)
  })
  return hasChanged ? Buffer.concat(chunks) : bytes
}
