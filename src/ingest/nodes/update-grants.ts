import { createItemNotFoundError } from '../../common/errors.ts'
import { LIMITS } from '../../common/limits.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createNodeWrite } from '../../schema/node-input.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import type { DirectGrants } from '../../storage/access/acls.ts'
import { createListLimitError } from '../../storage/access/list-patches.ts'
import type { Database } from '../../storage/database.ts'
import { computeNodeChange, type NodeChange } from '../../storage/nodes/node-change.ts'
import {
  readStoredNodes,
  retryOnWriteConflict,
  type StoredNode,
  type StoredNodes,
} from '../../storage/nodes/stored-nodes.ts'
import type { GrantsPatch } from '../../wire/access.ts'
import { commitChanges } from './write-nodes.ts'

/** Returns the new direct grants of `node`. An omitted property keeps its stored value. */
type GrantUpdater = (node: StoredNode) => Partial<DirectGrants>

/** Returns one change per stored node. Use it to add the changes to a larger transaction. */
export function planGrantChanges(
  schema: Schema,
  stored: StoredNodes,
  getGrants: GrantUpdater,
): NodeChange[] {
  return [...stored.values()].map((node) => {
    // A write of grants uses only the type's name. A node whose type has left the schema still
    // passes its grants to its children, so they must stay revocable.
    const type = { ...getNodeType(schema, FILE_TYPE), name: node.type }
    return computeNodeChange(createNodeWrite(type, node.key, getGrants(node)), node, Date.now())
  })
}

/** Applies `getGrants` to node `id`, if it exists and was uploaded in `conversation`, if given. */
export function updateGrants(
  database: Database,
  schema: Schema,
  { id, conversation }: { id: string; conversation?: string },
  getGrants: GrantUpdater,
): Promise<NodeChange | undefined> {
  return retryOnWriteConflict(async () => {
    const stored = await readStoredNodes(database, [id])
    if (conversation && stored.get(id)?.conversation !== conversation) return undefined
    const changes = planGrantChanges(schema, stored, getGrants)
    await commitChanges(database, changes, stored)
    return changes[0]
  })
}

type Role = keyof GrantsPatch

/** Returns the resulting direct grants of node `id`. */
export async function patchGrants(
  database: Database,
  schema: Schema,
  id: string,
  patches: GrantsPatch,
): Promise<Record<Role, string[]>> {
  const applyPatch = (role: Role, storedSubjects: string[]): string[] => {
    const { add = [], remove } = patches[role] ?? {}
    const subjects = new Set([...storedSubjects, ...add]).difference(new Set(remove))
    if (add.length && subjects.size > LIMITS.grantsPerNode)
      throw createListLimitError(role, LIMITS.grantsPerNode)
    return [...subjects]
  }
  const change = await updateGrants(database, schema, { id }, ({ grants }) => ({
    viewers: applyPatch('viewers', grants.viewers),
    editors: applyPatch('editors', grants.editors),
  }))
  if (!change) throw createItemNotFoundError()
  const { viewers, editors } = change.acl.grants
  return { viewers, editors }
}
