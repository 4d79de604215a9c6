import { buildBulkStatements, createStatement, type Database, type Statement } from './database.ts'

/**
 * Changes with teams, inherited grants and attribute definitions. Each type has a revision too,
 * which changes with any of its nodes.
 */
export const ACCESS_REVISION = '#access'
export const NEW_REVISION_SQL = 'hex(randomblob(12))'

export const buildRevisionUpdates = (names: Iterable<string>): Statement[] =>
  buildBulkStatements(
    `INSERT OR REPLACE INTO revisions SELECT value, ${NEW_REVISION_SQL} FROM json_each(?1)`,
    new Set(names),
  )

/** Selects the revisions that a query of `types` depends on. */
export const buildRevisionsSql = (types: string[]): string => `
  SELECT json_group_array(revision) AS data FROM revisions
  WHERE name IN (${[ACCESS_REVISION, ...types].map((name) => `'${name}'`)})`

export async function readAccessRevision(database: Database): Promise<string> {
  const sql = 'SELECT json_quote(revision) AS data FROM revisions WHERE name = ?'
  const [revision = ''] = await database.read<string>(createStatement(sql, ACCESS_REVISION))
  return revision
}
