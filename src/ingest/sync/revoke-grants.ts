import { ApiError } from '../../common/errors.ts'
import { nodeId } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { EVERYONE } from '../../common/subjects.ts'
import { quoteName } from '../../common/text/strings.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import type { Schema } from '../../schema/schema.ts'
import type { DirectGrants } from '../../storage/access/acls.ts'
import type { Database } from '../../storage/database.ts'
import { retryOnWriteConflict, type StoredNode } from '../../storage/nodes/stored-nodes.ts'
import type { Revocation, RowGrants } from '../../wire/imports.ts'
import { planGrantChanges } from '../nodes/update-grants.ts'
import { commitChanges } from '../nodes/write-nodes.ts'
import { findConflictingSource, readStoredFromSource } from './import-sources.ts'
import {
  buildPrunedGrantDeletes,
  buildPrunedGrantInserts,
  EMPTY_ACL_ID,
  isPruned,
  PRUNED_ACL,
} from './pruned-grants.ts'

/**
 * Removes from each stored node the grants that its rows omit, and returns the changed keys. Adds
 * no grant, because the stored content may not be intended for the new viewers. `sourceOnly` is
 * a prune, which saves the grants that it removes.
 */
export async function revokeGrants(
  database: Database,
  schema: Schema,
  { type, source, sourceOnly, rows, dryRun }: Revocation,
): Promise<string[]> {
  if (sourceOnly && !source) throw new ApiError('invalid_nodes', "'sourceOnly' requires 'source'.")
  if (!schema.types.has(type))
    throw new ApiError('invalid_nodes', `${quoteName(type)} is not in the schema.`)
  const rowsById = Map.groupBy(rows, ({ key }) => nodeId(type, key))
  const ids = [...rowsById.keys()]
  const getRetainedGrants = ({ id, grants }: StoredNode): DirectGrants =>
    (rowsById.get(id) ?? []).reduce(intersectGrants, grants)
  // Another source's file at this path is a different document. A pruned node has no grants left.
  const isSkipped = (node: StoredNode): boolean =>
    (type === FILE_TYPE && findConflictingSource(source, node) !== undefined) ||
    (sourceOnly && isPruned(node))
  return retryOnWriteConflict(async () => {
    const stored = await readStoredFromSource(database, ids, sourceOnly ? source : undefined)
    for (const node of stored.values()) if (isSkipped(node)) stored.delete(node.id)
    const planned = planGrantChanges(schema, stored, getRetainedGrants)
    // An unchanged node needs no version check, so a write to it cannot delay the revocation.
    for (const { write, hasChanges } of planned) if (!hasChanges) stored.delete(write.id)
    const changes = planned.filter(({ hasChanges }) => hasChanges)
    const prunes = changes.filter(({ acl }) => sourceOnly && acl.id === EMPTY_ACL_ID)
    for (const change of prunes) change.acl = PRUNED_ACL
    const prunedGrants = prunes.map(({ write, stored }) => ({
      id: write.id,
      grants: stored?.grants,
    }))
    const statements = [
      ...buildPrunedGrantInserts(prunedGrants),
      ...buildPrunedGrantDeletes(changes),
    ]
    if (!dryRun) await commitChanges(database, changes, stored, statements)
    return changes.map(({ write }) => write.key)
  })
}

/** Returns the access that both `stored` and `row` give. An editor can remain as a viewer. */
function intersectGrants(stored: DirectGrants, row: RowGrants): DirectGrants {
  const { viewers = stored.viewers, editors = stored.editors, parent = stored.parent } = row
  const retainedEditors = intersectSubjects(stored.editors, editors)
  const demotedEditors = stored.editors.filter((subject) => !retainedEditors.includes(subject))
  const retainedViewers = intersectSubjects(
    [...stored.viewers, ...demotedEditors],
    [...viewers, ...editors],
  )
  const isSameParent = parent?.type === stored.parent?.type && parent?.key === stored.parent?.key
  // A rejected row can replace `everyone` with more subjects than a node can store.
  return {
    viewers: [...new Set(retainedViewers)].slice(0, LIMITS.grantsPerNode),
    editors: retainedEditors.slice(0, LIMITS.grantsPerNode),
    parent: isSameParent ? stored.parent : null,
  }
}

function intersectSubjects(stored: string[], input: string[]): string[] {
  if (input.includes(EVERYONE)) return stored
  return stored.includes(EVERYONE) ? input : [...new Set(stored).intersection(new Set(input))]
}
