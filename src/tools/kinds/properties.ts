import { z } from 'zod'
import { type Field, getForwardLinks, type Link, type NodeType } from '../../schema/schema.ts'
import { idArgument } from '../arguments.ts'
import { unwrapSchema } from './filters.ts'
import { formatTypeName } from './options.ts'

const MAX_LINK_TARGETS = 200

/** A field or forward link, which a tool can write. */
export type Property = Field | Link

export const isLink = (property: Property): property is Link => 'storedAs' in property
export const isRequired = (property: Property): boolean => !isLink(property) && property.required

export const getWritableProperties = (type: NodeType): Map<string, Property> =>
  new Map<string, Property>([...type.fields, ...getForwardLinks(type)])

/** For a user outside a field's team, the field is an unknown argument like any other. */
export const restrictProperties = (properties: Property[], teams: readonly string[]): Property[] =>
  properties.filter(
    (property) => isLink(property) || !property.team || teams.includes(property.team),
  )

/** Returns the node type of `id` and of each link, by argument name. */
export const getReferenceTypes = (type: NodeType, properties: Property[]): Map<string, NodeType> =>
  new Map([
    ['id', type],
    ...properties.filter(isLink).map(({ name, target }) => [name, target] as const),
  ])

export function buildValueSchema(property: Property): z.ZodType {
  if (!isLink(property)) return unwrapSchema(property.value)
  const id = idArgument(`The id of a ${formatTypeName(property.target)}.`)
  return property.many ? z.array(id).max(MAX_LINK_TARGETS).describe('Replaces the list.') : id
}
