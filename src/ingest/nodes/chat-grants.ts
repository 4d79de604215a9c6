import type { Schema } from '../../schema/schema.ts'
import {
  buildBulkStatements,
  createStatement,
  type Database,
  type Statement,
} from '../../storage/database.ts'
import { readStoredNodes, retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import { buildChangeStatements } from './change-statements.ts'
import { planGrantChanges } from './update-grants.ts'

/** Evidence that `member`, linked to the subject `user`, was in `channel` at `confirmedAt`. */
export interface Membership {
  user: string
  channel: string
  member: string
  confirmedAt: number
}

/** A row of `chat_grants`, whose migration describes the columns. `id` is the node's id. */
export interface ChatGrant extends Membership {
  id: string
  state: 'active' | 'ended' | 'unmanaged'
}

export type Grantee = Pick<Membership, 'member' | 'user'>

export type ClaimedGrantee = Grantee & { channel: string; linkedAccounts: string[] }

export type ChannelMember = [channel: string, member: string]

export const ALL_MEMBERS = '*'

// Longer than any platform redelivers a message.
const DEPARTURE_TTL_MS = 7 * 24 * 60 * 60 * 1000
const REVOCATION_BATCH_SIZE = 200

// Rows: `ChatGrant` objects.
const INSERT_GRANTS_SQL = `
  INSERT INTO chat_grants (node, user, channel, member, confirmed_at, state)
  SELECT a.n, value ->> 'user', value ->> 'channel', value ->> 'member', value ->> 'confirmedAt',
    value ->> 'state'
  FROM json_each(?1) CROSS JOIN nodes a ON a.id = value ->> 'id' WHERE true`

const UPSERT_GRANTS_SQL = `${INSERT_GRANTS_SQL}
  ON CONFLICT DO UPDATE SET channel = excluded.channel, member = excluded.member,
    confirmed_at = max(confirmed_at, excluded.confirmed_at), state = excluded.state`

// ?1: node ids. ?2: the user's subject.
const SELECT_STATES_SQL = `
  SELECT json_array(a.id, g.state) AS data FROM json_each(?1) j
  CROSS JOIN nodes a ON a.id = j.value
  CROSS JOIN chat_grants g ON g.node = a.n AND g.user = ?2`

// ?1, ?2, ?3: the channel, member and `confirmedAt` of a membership.
const LATER_DEPARTURES_SQL = `
  chat_departures WHERE channel = ?1 AND member IN (?2, '${ALL_MEMBERS}') AND left_at >= ?3`

const GRANT_JSON_SQL = `json_object('id', a.id, 'user', g.user, 'channel', g.channel,
  'member', g.member, 'confirmedAt', g.confirmed_at)`

// ?1: node ids.
const SELECT_NODE_GRANTS_SQL = `
  SELECT ${GRANT_JSON_SQL} AS data FROM json_each(?1) j
  CROSS JOIN nodes a ON a.id = j.value
  CROSS JOIN chat_grants g ON g.node = a.n AND g.state = 'active'
  LIMIT ${REVOCATION_BATCH_SIZE}`

// ?1: a channel.
const SELECT_CHANNEL_GRANTS_SQL = `
  SELECT ${GRANT_JSON_SQL} AS data FROM chat_grants g CROSS JOIN nodes a ON a.n = g.node
  WHERE g.channel = ?1 AND g.state = 'active' LIMIT ${REVOCATION_BATCH_SIZE}`

// ?1: channels.
const SELECT_EXPIRED_GRANTS_SQL = `
  SELECT ${GRANT_JSON_SQL} AS data FROM json_each(?1) j
  CROSS JOIN chat_grants g ON g.channel = j.value AND g.state = 'active'
  CROSS JOIN nodes a ON a.n = g.node
  WHERE EXISTS (SELECT 1 FROM chat_departures d WHERE d.channel = g.channel
    AND d.member IN (g.member, '${ALL_MEMBERS}') AND d.left_at >= g.confirmed_at)
  LIMIT ${REVOCATION_BATCH_SIZE}`

const ABORT_IF_GRANT_CHANGED_SQL = `
  INSERT INTO aborts SELECT 1 FROM json_each(?1)
  CROSS JOIN nodes a ON a.id = value ->> 'id'
  CROSS JOIN chat_grants g ON g.node = a.n AND g.user = value ->> 'user'
  WHERE g.state != 'active' OR g.confirmed_at != value ->> 'confirmedAt'`

/** Grants the nodes `ids` once per membership, so a grant that the admin removes stays removed. */
export function grantPostedNodes(
  database: Database,
  schema: Schema,
  ids: string[],
  membership: Membership,
): Promise<void> {
  const { user, channel, member, confirmedAt } = membership
  const buildDepartureQuery = (prefix: string): Statement =>
    createStatement(`${prefix} FROM ${LATER_DEPARTURES_SQL}`, channel, member, confirmedAt)
  return retryOnWriteConflict(async () => {
    const [stored, stateEntries, departures] = await Promise.all([
      readStoredNodes(database, ids),
      database.read<[id: string, state: ChatGrant['state']]>(
        createStatement(SELECT_STATES_SQL, JSON.stringify(ids), user),
      ),
      database.read(buildDepartureQuery('SELECT left_at AS data')),
    ])
    if (departures.length) return
    const currentStates = new Map(stateEntries.filter(([, state]) => state !== 'ended'))
    const chatGrants = [...stored.values()].map(({ id, grants }) => {
      const initialState = grants.viewers.includes(user) ? 'unmanaged' : 'active'
      return { ...membership, id, state: currentStates.get(id) ?? initialState }
    })
    const changes = planGrantChanges(schema, stored, ({ id, grants }) =>
      currentStates.has(id) ? {} : { viewers: [...grants.viewers, user] },
    )
    await database.write([
      buildDepartureQuery('INSERT INTO aborts SELECT 1'),
      ...buildChangeStatements(changes, stored),
      ...buildBulkStatements(UPSERT_GRANTS_SQL, chatGrants),
    ])
  })
}

/** Records grants that the nodes already have. Updates only active rows of an unknown channel. */
export async function recordChatGrants(database: Database, grants: ChatGrant[]): Promise<void> {
  const sql = `${UPSERT_GRANTS_SQL} WHERE state = 'active' AND NOT instr(channel, ':')`
  if (grants.length) await database.write(buildBulkStatements(sql, grants))
}

export async function recordDepartures(
  database: Database,
  members: ChannelMember[],
  leftAt: number,
): Promise<void> {
  const sql = `
    INSERT INTO chat_departures (channel, member, left_at)
    SELECT value ->> 0, value ->> 1, ?2 FROM json_each(?1) WHERE true
    ON CONFLICT DO UPDATE SET left_at = max(left_at, excluded.left_at)`
  await database.write([
    createStatement('DELETE FROM chat_departures WHERE left_at < ?', leftAt - DEPARTURE_TTL_MS),
    ...buildBulkStatements(sql, members, leftAt),
  ])
}

/** Revokes each active grant in `channels` whose member left after it was last confirmed. */
export const revokeExpiredGrants = (
  database: Database,
  schema: Schema,
  channels: string[],
): Promise<void> =>
  revokeGrants(
    database,
    schema,
    createStatement(SELECT_EXPIRED_GRANTS_SQL, JSON.stringify(channels)),
  )

/** Revokes each active grant on the nodes `ids`. Their posters keep their access. */
export const revokeNodeGrants = (
  database: Database,
  schema: Schema,
  ids: string[],
): Promise<void> =>
  revokeGrants(database, schema, createStatement(SELECT_NODE_GRANTS_SQL, JSON.stringify(ids)))

/** Revokes each active grant in `channel`, without recording a departure. */
export const revokeChannelGrants = (
  database: Database,
  schema: Schema,
  channel: string,
): Promise<void> =>
  revokeGrants(database, schema, createStatement(SELECT_CHANNEL_GRANTS_SQL, channel))

/** Repeats `query`, which selects one batch of active grants, until all are revoked. */
async function revokeGrants(database: Database, schema: Schema, query: Statement): Promise<void> {
  const revokeBatch = async (): Promise<number> => {
    const expired = await database.read<Omit<ChatGrant, 'state'>>(query)
    if (!expired.length) return 0
    const expiredByNode = Map.groupBy(expired, ({ id }) => id)
    const stored = await readStoredNodes(database, [...expiredByNode.keys()])
    // A user who is no longer a viewer was removed by the admin, which rejoining must not undo.
    const chatGrants = expired.map((grant) => ({
      ...grant,
      state: stored.get(grant.id)?.grants.viewers.includes(grant.user) ? 'ended' : 'unmanaged',
    }))
    const changes = planGrantChanges(schema, stored, ({ id, grants }) => {
      const revokedUsers = new Set(expiredByNode.get(id)?.map(({ user }) => user))
      return { viewers: grants.viewers.filter((viewer) => !revokedUsers.has(viewer)) }
    })
    await database.write([
      ...buildBulkStatements(ABORT_IF_GRANT_CHANGED_SQL, expired),
      ...buildChangeStatements(changes, stored),
      ...buildBulkStatements(UPSERT_GRANTS_SQL, chatGrants),
    ])
    return expired.length
  }
  let revokedCount = REVOCATION_BATCH_SIZE
  while (revokedCount === REVOCATION_BATCH_SIZE)
    revokedCount = await retryOnWriteConflict(revokeBatch)
}

/** Returns the members who have an active grant in `channel`. */
export function listGrantees(database: Database, channel: string): Promise<Grantee[]> {
  const sql = `SELECT DISTINCT json_object('member', member, 'user', user) AS data FROM chat_grants
    WHERE channel = ? AND state = 'active'`
  return database.read(createStatement(sql, channel))
}

/** Returns the `limit` least recently checked grantees of `platform`, and sets `checked_at`. */
export async function claimGrantees(
  database: Database,
  platform: string,
  limit: number,
): Promise<ClaimedGrantee[]> {
  const selectSql = `
    SELECT json_object('channel', channel, 'member', member, 'user', g.user, 'linkedAccounts',
      json((SELECT json_group_array(account) FROM accounts
        WHERE user = g.user AND account GLOB ?1))) AS data
    FROM chat_grants g WHERE state = 'active' AND channel GLOB ?1
    GROUP BY channel, member, g.user ORDER BY min(checked_at) LIMIT ?2`
  const updateSql = `UPDATE chat_grants SET checked_at = ?2 FROM json_each(?1)
    WHERE channel = value ->> 'channel' AND member = value ->> 'member' AND state = 'active'`
  const grantees = await database.read<ClaimedGrantee>(
    createStatement(selectSql, `${platform}:*`, limit),
  )
  if (grantees.length) await database.write(buildBulkStatements(updateSql, grantees, Date.now()))
  return grantees
}
