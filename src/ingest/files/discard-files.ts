import { createLogger } from '../../common/logger.ts'
import { buildIndexDeletions } from '../../search/indexer.ts'
import {
  buildBulkStatements,
  createStatement,
  type Database,
  type Statement,
} from '../../storage/database.ts'
import { buildOcrPageDeletions } from '../../storage/files/ocr-pages.ts'
import { getTablesKeyPrefix, listBlockKeys } from '../../storage/files/stored-tables.ts'

interface UnreferencedFile {
  fileId: number
  objectKey: string
  /** 1 if another row's node still references the R2 object. */
  isObjectShared: number
  passageCount: number
}

const PASSAGES_PER_BATCH = 30_000
const FILES_PER_BATCH = 500
const R2_KEYS_PER_DELETE = 1000
const MIN_ORPHAN_AGE_MS = 60 * 60 * 1000
/** The value of `files.created` once deletion begins. The sweep treats it as expired. */
const TOMBSTONE = 0

const IS_LISTED_SQL = 'file IN (SELECT value FROM json_each(?1))'
const IS_UNREFERENCED_SQL = 'NOT EXISTS (SELECT 1 FROM nodes WHERE file = f.file)'
// Re-extraction inserts another row for the same object, and a node may reference that row.
const IS_OBJECT_REFERENCED_SQL = `EXISTS (
  SELECT 1 FROM files other CROSS JOIN nodes a ON a.file = other.file
  WHERE other.details ->> 'object' = f.details ->> 'object')`

// It includes the other rows of an unreferenced object, so that a re-extraction that is running, or
// that crashed, leaves no text of a deleted file.
const IS_DELETABLE_SQL = `${IS_UNREFERENCED_SQL} AND f.file IN (
  SELECT sibling.file FROM json_each(?1) j CROSS JOIN files f ON f.file = j.value
  CROSS JOIN files sibling ON sibling.details ->> 'object' = f.details ->> 'object'
  WHERE sibling.file = f.file OR NOT ${IS_OBJECT_REFERENCED_SQL})`

const SELECT_DELETABLE_SQL = `
  SELECT json_group_array(json_object('fileId', f.file, 'passageCount', f.details ->> 'passages',
    'objectKey', f.details ->> 'object', 'isObjectShared', ${IS_OBJECT_REFERENCED_SQL}))
  FROM files f WHERE ${IS_DELETABLE_SQL}`

/** Aborts the batch if deletion of `fileId` has begun. A write that references a file needs it. */
export const buildFileCheck = (fileId: number): Statement =>
  createStatement(
    `INSERT INTO aborts SELECT 1
      WHERE NOT EXISTS (SELECT 1 FROM files WHERE file = ? AND created != ${TOMBSTONE})`,
    fileId,
  )

/** Deletes the text of `fileIds`, and all their entries in the search index. */
export const buildPassageDeletions = (fileIds: number[]): Statement[] => [
  ...buildIndexDeletions(fileIds),
  ...buildBulkStatements(`DELETE FROM passages WHERE ${IS_LISTED_SQL}`, fileIds),
]

/** Deletes those of `fileIds` that no node references. After a failure, `sweepFiles` does. */
export async function discardFiles(
  database: Database,
  bucket: R2Bucket,
  fileIds: number[],
): Promise<void> {
  try {
    await deleteFiles(database, bucket, fileIds)
  } catch (error) {
    createLogger().warn('File deletion failed; the next sweep retries it', { error })
  }
}

/** Deletes the files that interrupted uploads and deletions left unreferenced. */
export async function sweepFiles(database: Database, bucket: R2Bucket): Promise<void> {
  const sql = `SELECT file AS data FROM files f
    WHERE created < ? AND ${IS_UNREFERENCED_SQL} LIMIT ${FILES_PER_BATCH}`
  const fileIds = await database.read<number>(createStatement(sql, Date.now() - MIN_ORPHAN_AGE_MS))
  await deleteFiles(database, bucket, fileIds)
}

/**
 * Marks the unreferenced files among `fileIds` as deleted, and returns them. A node write that
 * timed out can still commit, and the mark makes it abort instead of referencing deleted bytes.
 */
async function markFilesDeleted(
  database: Database,
  fileIds: number[],
): Promise<UnreferencedFile[]> {
  if (!fileIds.length) return []
  const json = JSON.stringify(fileIds)
  const updateSql = `UPDATE files AS f SET created = ${TOMBSTONE} WHERE ${IS_DELETABLE_SQL}`
  const [files = []] = await database.write<UnreferencedFile[]>(
    [createStatement(updateSql, json)],
    createStatement(SELECT_DELETABLE_SQL, json),
  )
  return files
}

/** Deletes in batches: a request may call D1 1,000 times, and each call times out at 30 seconds. */
async function deleteFiles(database: Database, bucket: R2Bucket, fileIds: number[]): Promise<void> {
  // The cost is in passages. Each file has a fixed cost too, which bounds the files per batch.
  let totalCost = 0
  const batches = Map.groupBy(await markFilesDeleted(database, fileIds), ({ passageCount }) => {
    totalCost += passageCount + PASSAGES_PER_BATCH / FILES_PER_BATCH
    return Math.floor(totalCost / PASSAGES_PER_BATCH)
  })
  for (const batch of batches.values()) {
    const batchIds = batch.map(({ fileId }) => fileId)
    const objectKeys = batch.flatMap((file) => (file.isObjectShared ? [] : file.objectKey))
    const r2Keys = batch
      .flatMap(({ fileId, objectKey }) => listBlockKeys(getTablesKeyPrefix(objectKey, fileId)))
      .concat(objectKeys)
    while (r2Keys.length) await bucket.delete(r2Keys.splice(0, R2_KEYS_PER_DELETE))
    await database.write([
      ...buildPassageDeletions(batchIds),
      ...buildOcrPageDeletions(objectKeys),
      ...buildBulkStatements(`DELETE FROM files WHERE ${IS_LISTED_SQL}`, batchIds),
    ])
  }
}
