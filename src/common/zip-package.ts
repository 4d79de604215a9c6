import { Buffer } from 'node:buffer'
import { posix } from 'node:path'
import { getAttribute, replaceElements, scanElements } from './xml.ts'

/** The content of a zip's entries, by name. */
export type Parts = Record<string, Uint8Array>

export interface Relationship {
  /** The last segment of the type's URI, such as `drawing`. */
  type: string
  /** A part's name, or an external address. */
  target: string
}

/** Returns the UTF-8 text of the part `name`, or '' if it is absent. */
export const decodePart = (parts: Parts, name = ''): string => new TextDecoder().decode(parts[name])

/** SheetJS matches names in any letter case, and with either slash. */
export function findPartName(parts: Parts, name: string): string | undefined {
  if (Object.hasOwn(parts, name)) return name
  const lowerCaseName = name.toLowerCase()
  return Object.keys(parts).find((key) => key.toLowerCase().replaceAll('\\', '/') === lowerCaseName)
}

const visitedParts = new WeakSet<Uint8Array>()

/** Returns a part's XML only once, so that repeated references to a large part cost nothing. */
export function takePart(parts: Parts, name = ''): string {
  const part = parts[name]
  if (!part || visitedParts.has(part)) return ''
  visitedParts.add(part)
  return decodePart(parts, name)
}

function getRelationshipsName(partName: string): string {
  const { dir: directory, base } = posix.parse(partName)
  return posix.join(directory, '_rels', `${base}.rels`)
}

/** Removes the hyperlinks from the relationships of the part `name`. */
export function removeLinkRelationships(parts: Parts, name: string): void {
  const relationshipsName = getRelationshipsName(name)
  const xml = replaceElements(decodePart(parts, relationshipsName), 'Relationship', (element) =>
    getAttribute(element, 'Type')?.endsWith('/hyperlink') ? '' : undefined,
  )
  if (xml) parts[relationshipsName] = Buffer.from(xml)
}

/** Returns the relationships of the Office Open XML part `name`, by id. */
export function readRelationships(parts: Parts, name: string): Map<string, Relationship> {
  const directory = posix.dirname(name)
  const xml = decodePart(parts, getRelationshipsName(name))
  const entries = scanElements(xml, 'Relationship').map((element) => {
    const type = posix.basename(getAttribute(element, 'Type') ?? '')
    const path = getAttribute(element, 'Target') ?? ''
    const isExternal = getAttribute(element, 'TargetMode') === 'External' || type === 'hyperlink'
    const target = isExternal ? path : posix.resolve('/', directory, path).slice(1)
    return [getAttribute(element, 'Id') ?? '', { type, target }] as const
  })
  return new Map(entries)
}

/** Returns the target of the first of `relationships` that has `type`, or ''. */
export function findTarget(relationships: Map<string, Relationship>, type: string): string {
  return relationships.values().find((relationship) => relationship.type === type)?.target ?? ''
}
