import { createStatement, type Database, type Statement } from '../../storage/database.ts'
import type { ChatGrant } from './chat-grants.ts'

// Queries for chat grants from format 1, which recorded neither their channel nor their poster.

// A page has no platform as its `source`, so it is identified by its conversation.
const CHAT_CONVERSATIONS_SQL = `
  SELECT conversation AS id, source AS platform FROM nodes
    WHERE source IN ('slack', 'telegram') AND conversation IS NOT NULL
  UNION SELECT id, lower(creator) FROM conversations WHERE creator IN ('SLACK', 'TELEGRAM')`

// A node's only user is its uploader, whose grant does not depend on a membership.
const INSERT_RESTORED_GRANTS_SQL = `
  INSERT INTO chat_grants (node, user, channel, member, confirmed_at, state)
  SELECT n, subject, platform, subject, 0, 'active' FROM (
    SELECT a.n, g.subject, c.platform, count(*) OVER (PARTITION BY a.n) AS user_count
    FROM (${CHAT_CONVERSATIONS_SQL}) c
    CROSS JOIN nodes a ON a.conversation = c.id
    CROSS JOIN grants g ON g.list = a.list AND g.subject GLOB 'user:*'
    WHERE NOT EXISTS (SELECT 1 FROM chat_grants WHERE node = a.n))
  WHERE user_count > 1 ON CONFLICT DO NOTHING`

const ENQUEUE_RESTORED_SQL = `
  INSERT OR IGNORE INTO chat_backfill_queue SELECT c.id, g.channel FROM chat_grants g
  CROSS JOIN nodes a ON a.n = g.node CROSS JOIN conversations c ON c.id = a.conversation
  WHERE g.state = 'active' AND NOT instr(g.channel, ':')`

/**
 * Records the user grants of restored chat uploads that have no `chat_grants` row, with an unknown
 * channel. A thread that still exists is enqueued, because it can identify the channel and poster.
 */
export const buildRestoredGrantInserts = (): Statement[] => [
  createStatement(INSERT_RESTORED_GRANTS_SQL),
  createStatement(ENQUEUE_RESTORED_SQL),
]

/** Returns the active grants with an unknown channel on the nodes of `conversation`. */
export function listUnknownChannelGrants(
  database: Database,
  conversation: string,
): Promise<Pick<ChatGrant, 'id' | 'user'>[]> {
  const sql = `SELECT json_object('id', a.id, 'user', g.user) AS data FROM nodes a
    CROSS JOIN chat_grants g ON g.node = a.n
    WHERE a.conversation = ? AND g.state = 'active' AND NOT instr(g.channel, ':')`
  return database.read(createStatement(sql, conversation))
}

/** Returns the ids of the nodes of `conversation` whose grant to the subject `user` has ended. */
export function listEndedGrantNodeIds(
  database: Database,
  conversation: string,
  user: string,
): Promise<string[]> {
  const sql = `SELECT json_quote(a.id) AS data FROM nodes a
    CROSS JOIN chat_grants g ON g.node = a.n AND g.user = ?2
    WHERE a.conversation = ?1 AND g.state = 'ended'`
  return database.read(createStatement(sql, conversation, user))
}

export function listBackfillQueue(
  database: Database,
  platform: string,
  limit: number,
): Promise<string[]> {
  const sql = `SELECT json_quote(conversation) AS data FROM chat_backfill_queue
    WHERE platform = ? LIMIT ?`
  return database.read(createStatement(sql, platform, limit))
}

export async function removeFromBackfillQueue(database: Database, id: string): Promise<void> {
  await database.write([
    createStatement('DELETE FROM chat_backfill_queue WHERE conversation = ?', id),
  ])
}

/**
 * Returns the conversations of `creator` with a node that is granted to the subject `user` without
 * a `chat_grants` row that has a channel.
 */
export function findUnrecordedConversations(
  database: Database,
  creator: string,
  user: string,
): Promise<string[]> {
  const sql = `
    SELECT DISTINCT json_quote(c.id) AS data FROM grants g
    CROSS JOIN nodes a ON a.list = g.list
    CROSS JOIN conversations c ON c.id = a.conversation AND c.creator = ?1
    WHERE g.subject = ?2 AND NOT EXISTS (
      SELECT 1 FROM chat_grants WHERE node = a.n AND user = ?2 AND instr(channel, ':'))`
  return database.read(createStatement(sql, creator, user))
}
