import { ApiError } from '../../common/errors.ts'
import { quoteName } from '../../common/text/strings.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { type NodeWrite, parseNodes } from '../../schema/node-input.ts'
import { formatPropertyKey } from '../../schema/property-versions.ts'
import type { Schema } from '../../schema/schema.ts'
import { createStatement, type Database } from '../../storage/database.ts'
import { computeNodeChange, type NodeChange } from '../../storage/nodes/node-change.ts'
import { readStoredNodes, retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import type { ImportOutcome } from '../../wire/imports.ts'
import { commitChanges } from '../nodes/write-nodes.ts'
import { findConflictingSource } from './import-sources.ts'
import {
  buildPrunedGrantDeletes,
  computePrunedNodeChange,
  readPrunedGrants,
} from './pruned-grants.ts'

/** A write with `digest` is a file, and is applied only if the stored bytes have that digest. */
type ImportedWrite = NodeWrite & { digest?: string }

interface StoredFile {
  id: string
  digest: string
  unreadable: string | null
}

const SELECT_FILES_SQL = `SELECT json_object('id', a.id, 'digest', f.details ->> 'digest',
    'unreadable', f.details ->> '$.unreadable.problem') AS data
  FROM json_each(?1) j CROSS JOIN nodes a ON a.id = j.value CROSS JOIN files f ON f.file = a.file`

function parseImportedNode(
  schema: Schema,
  { digest, ...node }: Record<string, unknown>,
): ImportedWrite {
  const { writes, issues: problems } = parseNodes(schema, [node], true)
  const [write] = writes
  if (!write)
    throw new ApiError('invalid_nodes', `Nothing was stored. ${problems.join(' ')}`, { problems })
  write.origin = 'import'
  if (write.type.name !== FILE_TYPE || typeof digest !== 'string') return write
  if (write.source !== undefined) write.fields.set('source', write.source)
  return { ...write, digest }
}

/** Writes the valid nodes and skips the rest, so that one invalid row delays no other. */
export async function importNodes(
  database: Database,
  schema: Schema,
  nodes: Record<string, unknown>[],
  { dryRun, existingOnly }: { dryRun: boolean; existingOnly: boolean },
): Promise<ImportOutcome[]> {
  const writes = nodes.map((node) => parseImportedNode(schema, node))
  const ids = writes.map(({ id }) => id)
  if (new Set(ids).size < ids.length)
    throw new ApiError('invalid_nodes', 'Nothing was stored. Send each node once.')
  const hasFiles = writes.some(({ digest }) => digest)
  return retryOnWriteConflict(async () => {
    const [stored, files, prunedGrantsById] = await Promise.all([
      readStoredNodes(database, ids),
      hasFiles
        ? database.read<StoredFile>(createStatement(SELECT_FILES_SQL, JSON.stringify(ids)))
        : [],
      existingOnly ? readPrunedGrants(database, ids) : undefined,
    ])
    const filesById = new Map(files.map((file) => [file.id, file]))
    const now = Date.now()
    const changes: NodeChange[] = []
    const outcomes = writes.map((write): ImportOutcome => {
      const node = stored.get(write.id)
      if (existingOnly && !node) {
        const message = `${quoteName(write.key)} is new, so it has no grants to keep.`
        return { outcome: 'refused', problems: [message] }
      }
      const file = filesById.get(write.id)
      const outcome = node ? 'updated' : 'created'
      const takenFrom = findConflictingSource(write.source, node)
      if (write.digest && write.digest !== file?.digest && !write.issues.length)
        return { outcome, takenFrom, upload: true }
      const prunedGrants = prunedGrantsById?.get(write.id)
      const change =
        node && prunedGrants
          ? computePrunedNodeChange(write, node, prunedGrants, now)
          : computeNodeChange(write, node, now)
      if (change.problems.length) return { outcome: 'refused', problems: change.problems }
      const unreadable = file?.unreadable ?? undefined
      if (change.hasChanges) changes.push(change)
      if (!change.isObservable) return { outcome: 'unchanged', unreadable }
      const edits = change.overwrittenEdits.map(formatPropertyKey)
      return { outcome, takenFrom, unreadable, overwrittenEdits: edits.length ? edits : undefined }
    })
    if (!dryRun) await commitChanges(database, changes, stored, buildPrunedGrantDeletes(changes))
    return outcomes
  })
}
