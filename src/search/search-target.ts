import { FILE_TYPE } from '../schema/definition.ts'
import type { Field, NodeType } from '../schema/schema.ts'
import { tokenize } from './analyzer.ts'
import { MAX_CHUNK_COUNT } from './field-chunks.ts'
import { getFieldSlot } from './index-layout.ts'
import type { Phrase, Query } from './query.ts'

interface SearchableField {
  type: NodeType
  field: Field
}

/** The types that a search covers. */
export interface SearchTarget {
  types: NodeType[]
  /** By the slot of their first chunk. */
  fields: Map<number, SearchableField>
  /** The tokens of the types' names. 'order 10643' names a type, which no text has to contain. */
  typeWords: Set<string>
}

/** 'application/pdf' would make every PDF a match for "application form". */
const FILE_METADATA_FIELDS = ['contentType', 'language', 'pages']

const typeWordCache = new WeakMap<NodeType, string[]>()

export const listTypeWords = (type: NodeType): string[] =>
  typeWordCache.getOrInsertComputed(type, ({ name }) =>
    tokenize(name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')),
  )

/** Restricted fields are in the index, so a change of the schema applies without a rebuild. */
export function listSearchableFields(type: NodeType): Field[] {
  return [...type.fields.values()].filter(
    ({ name, team }) => !team && !(type.name === FILE_TYPE && FILE_METADATA_FIELDS.includes(name)),
  )
}

export function createSearchTarget(types: NodeType[]): SearchTarget {
  const entries = types.flatMap((type) =>
    listSearchableFields(type).map(
      (field) => [getFieldSlot(type.name, field.name), { type, field }] as const,
    ),
  )
  return { types, fields: new Map(entries), typeWords: new Set(types.flatMap(listTypeWords)) }
}

/** Returns the field that has a chunk in `slot`, or nothing for the slot of a passage. */
export const findField = ({ fields }: SearchTarget, slot: number): SearchableField | undefined =>
  fields.get(slot - (slot % MAX_CHUNK_COUNT))

/** Returns what a title or an identifier must equal to be the one that `query` names. */
export function listExactNames(
  { tokens }: Query,
  { types }: Pick<SearchTarget, 'types'>,
): Phrase[] {
  const withoutTypeWords = types
    .map((type) => tokens.filter((token) => !listTypeWords(type).includes(token)))
    .filter(({ length }) => length && length < tokens.length)
  return [tokens, ...withoutTypeWords]
}
