import type { Env } from '../../common/env.ts'
import { generateId } from '../../common/ids.ts'
import { createStatement, type Database } from '../../storage/database.ts'
import { type FileRow, type FileSource, wrapR2Errors } from '../../storage/files/stored-files.ts'
import { discardFiles } from './discard-files.ts'
import { createEmptyDetails, type FileContent, storeText } from './store-text.ts'

export interface NewFile extends FileContent {
  digest: string
  /** The memory reservation for `bytes`. */
  reservation?: Disposable
}

/** Inserts a row without text. The caller must reference it or pass it to `discardFiles`. */
export async function insertFileRow(database: Database, source: FileSource): Promise<FileRow> {
  const details = createEmptyDetails(source)
  const insertSql = 'INSERT INTO files (created, details) VALUES (?, ?)'
  const [fileId = 0] = await database.write<number>(
    [createStatement(insertSql, Date.now(), JSON.stringify(details))],
    createStatement("SELECT max(file) FROM files WHERE details ->> 'object' = ?", details.object),
  )
  return { ...details, fileId }
}

export type FileStorer = typeof storeFile

export const createFileSource = ({ bytes, digest, metadata }: NewFile): FileSource => ({
  object: `files/${generateId()}`,
  bytes: bytes.length,
  digest,
  declaredType: metadata.contentType,
})

/**
 * Stores bytes and text under a new file id. The file is unreachable until a node references it, so
 * a partial failure is never visible. The caller must reference it or pass it to `discardFiles`.
 */
export async function storeFile(database: Database, env: Env, content: NewFile): Promise<FileRow> {
  const bucket = env.FILES
  const file = await insertFileRow(database, createFileSource(content))
  const operations = [
    wrapR2Errors(bucket.put(file.object, content.bytes)),
    storeText(database, bucket, file, content),
  ] as const
  try {
    return (await Promise.all(operations))[1]
  } catch (error) {
    // An operation that is still running would store data after the deletion.
    await Promise.allSettled(operations)
    await discardFiles(database, bucket, [file.fileId])
    throw error
  }
}
