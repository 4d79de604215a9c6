import { z } from 'zod'
import { EVERYONE, subjectSchema } from '../../common/subjects.ts'
import { DefinitionError } from '../../common/validation.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { getNodeType, type NodeType, type Schema } from '../../schema/schema.ts'
import type { GraphTypes, TypeName } from '../../schema/types.ts'
import { nodeKeySchema } from '../../wire/nodes.ts'

export const CREATOR = 'creator'

type Subject = `user:${string}` | `team:${string}` | 'everyone'

/** Who can create a node, and the new node's grants. A tool call cannot change them. */
export interface CreateDefinition<G extends GraphTypes> {
  by: Subject[]
  viewers?: (Subject | 'creator')[]
  editors?: (Subject | 'creator')[]
  parent?: { type: TypeName<G>; key: string }
}

const granteesSchema = z
  .array(z.union([z.literal(CREATOR), subjectSchema], "must be 'creator' or a subject"))
  .default([])

export const createOptionsSchema = z.strictObject({
  by: z.array(subjectSchema).min(1),
  viewers: granteesSchema,
  editors: granteesSchema,
  parent: z.strictObject({ type: z.string(), key: nodeKeySchema }).optional(),
})

export type CreateOptions = z.output<typeof createOptionsSchema>

export function assertWritableType(type: NodeType): void {
  if (type.name === FILE_TYPE) throw new DefinitionError('Files are written by uploading them.')
}

export function validateCreateOptions(
  schema: Schema,
  { parent, viewers, editors }: CreateOptions,
): void {
  if (parent) getNodeType(schema, parent.type)
  const grantees = [...viewers, ...editors]
  if (grantees.includes(CREATOR) || grantees.includes(EVERYONE)) return
  throw new DefinitionError(
    "'create' must have 'creator' in 'viewers' or 'editors', so that the new node can be read.",
  )
}
