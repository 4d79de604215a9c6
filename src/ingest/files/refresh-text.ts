// New text for a stored file goes into a new `files` row with the same R2 key, and one transaction
// points the node at it. A reader therefore sees all of the old text or all of the new.
import type { TaskContext } from '../../background/runner.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createNodeWrite, type NodeWrite } from '../../schema/node-input.ts'
import type { PropertyVersions } from '../../schema/property-versions.ts'
import { getNodeType } from '../../schema/schema.ts'
import { readOcrOutcomes } from '../../storage/files/ocr-pages.ts'
import { type FileRow, readStoredFile, type StoredFile } from '../../storage/files/stored-files.ts'
import { computeNodeChange, type NodeChange } from '../../storage/nodes/node-change.ts'
import {
  readStoredNodes,
  retryOnWriteConflict,
  type StoredNode,
} from '../../storage/nodes/stored-nodes.ts'
import { commitChanges } from '../nodes/write-nodes.ts'
import { discardFiles } from './discard-files.ts'
import { buildFileTaskInserts } from './file-tasks.ts'
import { withStoredBytes } from './memory-limits.ts'
import { insertFileRow } from './store-file.ts'
import { type FileContent, storeText } from './store-text.ts'
import { recoverDeclaredType } from './stored-charset.ts'

/** Version 0.1.0 did not store the declared type, so the detected one replaces it. */
export const getExtractionInputs = ({
  name,
  declaredType,
  fields,
}: StoredFile): FileContent['metadata'] => ({
  name,
  contentType: declaredType ?? fields.contentType?.toString(),
  url: fields.url?.toString(),
})

/**
 * Extracts `file` again, with the pages that OCR has finished. Returns undefined, and keeps the stored
 * text, if an extractor threw an exception or the result would make a readable file unreadable.
 */
export async function refreshText(
  context: TaskContext,
  file: StoredFile,
): Promise<FileRow | undefined> {
  const { database, env } = context
  const ocrOutcomes = await readOcrOutcomes(database, file.object)
  const row = await insertFileRow(database, file)
  try {
    const refreshed = await withStoredBytes(env.FILES, file, async (bytes) => {
      const declaredType = await recoverDeclaredType(database, file, bytes)
      const metadata = getExtractionInputs({ ...file, declaredType })
      const content = { bytes, metadata, ocrOutcomes }
      return storeText(database, env.FILES, { ...row, declaredType }, content)
    })
    if (refreshed.isRetryable || (refreshed.unreadable && file.passages)) return undefined
    await retryOnWriteConflict(() => replaceFileRow(context, file, refreshed))
    return refreshed
  } finally {
    // It deletes only the row that no node references.
    await discardFiles(database, env.FILES, [file.fileId, row.fileId])
  }
}

/** Does nothing if the node was deleted or given another file. It never changes grants. */
async function replaceFileRow(
  { database, schema }: TaskContext,
  { nodeId, fileId }: StoredFile,
  refreshed: FileRow,
): Promise<void> {
  const [stored, current] = await Promise.all([
    readStoredNodes(database, [nodeId]),
    readStoredFile(database, nodeId),
  ])
  const node = stored.get(nodeId)
  if (!node || current?.fileId !== fileId) return
  const { contentType = null, pages, language } = refreshed
  const fields: NodeWrite['fields'] = new Map(Object.entries(current.fields))
  fields.set('contentType', contentType).set('pages', pages || null)
  if (language && current.unreadable && !fields.has('language')) fields.set('language', language)
  const write = createNodeWrite(getNodeType(schema, FILE_TYPE), node.key, {
    fields,
    file: { rowId: refreshed.fileId, hasSameContent: true },
  })
  const change = keepVersions(computeNodeChange(write, node, Date.now()), node)
  await commitChanges(database, [change], stored, buildFileTaskInserts(refreshed))
}

/** The bytes are the same, so history that drew on the node must not count it as rewritten. */
function keepVersions(change: NodeChange, node: StoredNode): NodeChange {
  const propertyVersions: PropertyVersions = {}
  for (const [key, [digest, byteCount]] of Object.entries(change.propertyVersions))
    propertyVersions[key] = [digest, byteCount, node.propertyVersions[key]?.[2] ?? 1]
  return { ...change, version: node.version, propertyVersions }
}
