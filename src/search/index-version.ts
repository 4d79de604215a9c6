import { createStatement, type Statement } from '../storage/database.ts'

/** Increase it when the analyzer's output or the chunks change. The index is then rebuilt. */
export const INDEX_VERSION = 2

/** True until every row of the index has `INDEX_VERSION`. */
export const IS_INDEX_OUTDATED_SQL = `(SELECT version != ${INDEX_VERSION} FROM search_version)`

export const buildIndexVersionUpdate = (): Statement =>
  createStatement('UPDATE search_version SET version = ?', INDEX_VERSION)
