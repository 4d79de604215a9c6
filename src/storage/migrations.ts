import type { Database } from './database.ts'

/** The last file in migrations/. A test checks that they agree. */
export const LATEST_MIGRATION = '0008_ocr_pages.sql'

export const isMigrated = async (database: Database): Promise<boolean> =>
  (await database.hasRows("FROM sqlite_master WHERE name = 'd1_migrations'")) &&
  database.hasRows('FROM d1_migrations WHERE name = ?', LATEST_MIGRATION)
