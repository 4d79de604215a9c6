import { quoteName } from '../common/text/strings.ts'
import { DefinitionError, getOrThrow } from '../common/validation.ts'
import { type Field, getLink, getUnrestrictedField, type Link, type NodeType } from './schema.ts'

export type Column = Field | 'timestamp'

/** A dotted name such as `order.customer.country`, resolved against a type. */
export interface PropertyPath {
  name: string
  links: Link[]
  /** The type that `links` lead to, or the starting type if there are none. */
  type: NodeType
  /** Absent if the path ends in a link. */
  column?: Column
}

const MAX_SEGMENTS = 3

/** Resolves `name`, whose last segment can be a restricted field. */
export function resolvePath(startType: NodeType, name: string): PropertyPath {
  const segments = name.split('.')
  if (segments.length > MAX_SEGMENTS)
    throw new DefinitionError(`The path ${quoteName(name)} has more than ${MAX_SEGMENTS} names.`)
  const lastSegment = segments.pop() ?? ''
  const links: Link[] = []
  let type = startType
  for (const segment of segments) {
    const link = getLink(type, segment)
    links.push(link)
    type = link.target
  }
  if (lastSegment === 'timestamp') return { name, links, type, column: lastSegment }
  const properties = new Map<string, Field | Link>([...type.fields, ...type.links])
  const property = getOrThrow(properties, lastSegment, `a field or link of ${type.name}`)
  return 'target' in property
    ? { name, links: [...links, property], type: property.target }
    : { name, links, type, column: property }
}

/** Resolves a path to filter or group by. The results would reveal a restricted field's values. */
export function resolveUnrestrictedPath(startType: NodeType, name: string): PropertyPath {
  const path = resolvePath(startType, name)
  if (typeof path.column === 'object') getUnrestrictedField(path.type, path.column.name)
  return path
}

/** Returns the links that lead to the node that has the last property of `path`. */
export const listInnerLinks = ({ links, column }: PropertyPath): Link[] =>
  column ? links : links.slice(0, -1)

/** Returns the kind of value at the end of `path`. */
export function getPathKind({ column }: PropertyPath): Field['kind'] | 'link' {
  if (!column) return 'link'
  return column === 'timestamp' ? 'datetime' : column.kind
}
