import { ApiError } from '../../common/errors.ts'
import { createLogger } from '../../common/logger.ts'
import type { TabularFile } from '../../sql/tables/sources.ts'
import { createStatement, type Database } from '../../storage/database.ts'
import type { FileRow } from '../../storage/files/stored-files.ts'
import {
  createEmptyTables,
  getTablesKeyPrefix,
  type StoredTables,
} from '../../storage/files/stored-tables.ts'
import { isTabularType } from '../../tabular/media-types.ts'
import { runExclusiveExtraction } from './memory-limits.ts'

const UPDATE_SQL = "UPDATE files SET details = json_set(details, '$.sql', json(?)) WHERE file = ?"

/**
 * Stores the tables of a CSV file or a workbook, and adds their descriptions to its `files` row.
 * Does nothing for another type. Deleting the row's file deletes the tables too.
 */
export async function storeFileTables(
  database: Database,
  bucket: R2Bucket,
  { fileId, object }: Pick<FileRow, 'fileId' | 'object'>,
  file: TabularFile,
): Promise<void> {
  if (!isTabularType(file.contentType)) return
  const { storeTables } = await import('../../sql/store-tables.ts')
  const tables = await runExclusiveExtraction(() =>
    storeTables({ bucket, keyPrefix: getTablesKeyPrefix(object, fileId) }, file),
  ).catch(reportFailure)
  await database.write([createStatement(UPDATE_SQL, JSON.stringify(tables), fileId)])
}

/** A storage failure fails the upload. After any other, the file's text is still readable. */
function reportFailure(error: unknown): StoredTables {
  if (error instanceof ApiError) throw error
  createLogger().error('Reading the tables of a file failed', { error })
  return createEmptyTables('Its tables could not be read.')
}
