import type { AttributeDefinition } from '../../wire/workspace.ts'
import { buildIsTeamMemberSql } from '../access/predicate.ts'
import { createStatement, type Database } from '../database.ts'
import type { UserGraph } from '../query/user-graph.ts'
import { ACCESS_REVISION, buildRevisionUpdates } from '../revisions.ts'

// ?5 and ?6 are true if `team` and `description` are omitted. An omitted team keeps its value, so
// that editing a description cannot remove the restriction.
const UPSERT_ATTRIBUTE_SQL = `
  INSERT INTO attributes (type, name, team, description) VALUES (?1, ?2, ?3, ?4)
  ON CONFLICT DO UPDATE SET team = iif(?5, team, ?3), description = iif(?6, description, ?4)`

const SELECT_ATTRIBUTES_SQL = `
  SELECT json_object('type', type, 'name', name, 'team', team, 'description', description) AS data
  FROM attributes d`

export async function defineAttribute(
  database: Database,
  { type, name, team, description }: AttributeDefinition,
): Promise<void> {
  const omittedFlags = [team, description].map((value) => Number(value === undefined))
  const values = [type, name, team ?? null, description ?? null, ...omittedFlags]
  await database.write([
    createStatement(UPSERT_ATTRIBUTE_SQL, ...values),
    ...buildRevisionUpdates([ACCESS_REVISION]),
  ])
}

/** The stored values remain, and are not returned unless the attribute is defined again. */
export async function undefineAttribute(
  database: Database,
  type: string,
  name: string,
): Promise<void> {
  await database.write([
    createStatement('DELETE FROM attributes WHERE type = ? AND name = ?', type, name),
    ...buildRevisionUpdates([ACCESS_REVISION]),
  ])
}

export const listAttributes = (database: Database): Promise<AttributeDefinition[]> =>
  database.read(createStatement(SELECT_ATTRIBUTES_SQL))

/** Returns the definitions that are unrestricted, or restricted to one of the user's teams. */
export const listVisibleAttributes = (graph: UserGraph): Promise<AttributeDefinition[]> =>
  graph.query(
    () => `${SELECT_ATTRIBUTES_SQL} WHERE d.team IS NULL OR ${buildIsTeamMemberSql('d.team')}
      ORDER BY type, name LIMIT -1`,
  )
