import { verifyChatGrants } from '../chat/membership.ts'
import type { Env } from '../common/env.ts'
import { createLogger } from '../common/logger.ts'
import { sweepFiles } from '../ingest/files/discard-files.ts'
import type { Schema } from '../schema/schema.ts'
import { listExpiryCandidates } from '../storage/conversation-index.ts'
import { Database } from '../storage/database.ts'
import { readSettings } from '../storage/workspace-settings.ts'
import { callConversation } from './client.ts'

const DAY_MS = 24 * 60 * 60 * 1000
// Each is a subrequest, of which the free plan allows 1,000.
const MAX_EXPIRIES_PER_RUN = 500

/** The cron handler: verifies chat grants, applies retention, and deletes unreferenced files. */
export async function runScheduledCleanup(env: Env, schema: Schema, now: number): Promise<void> {
  await verifyChatGrants(env, schema).catch((error) =>
    createLogger().error('Verifying chat grants failed', { error }),
  )
  const database = new Database(env.DB)
  const { retentionDays } = await readSettings(database)
  const cutoff = retentionDays === null ? 0 : now - retentionDays * DAY_MS
  for (const id of await listExpiryCandidates(database, cutoff, MAX_EXPIRIES_PER_RUN)) {
    await callConversation(env, id, 'expireConversation', id, cutoff).catch((error) =>
      createLogger({ conversation: id }).error('Expiry failed', { error }),
    )
  }
  await sweepFiles(database, env.FILES)
}
