import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type ConsultAdmin, ConsultClient } from '../../client/index.ts'
import type { Env } from '../../common/env.ts'
import { ApiError } from '../../common/errors.ts'
import { nodeId } from '../../common/ids.ts'
import { subjectSchema } from '../../common/subjects.ts'
import { writeNodes } from '../../ingest/nodes/write-nodes.ts'
import { parseNodes } from '../../schema/node-input.ts'
import type { Schema } from '../../schema/schema.ts'
import { writeTeam } from '../../storage/access/teams.ts'
import { Database } from '../../storage/database.ts'
import { defineAttribute } from '../../storage/nodes/attributes.ts'
import type { Demo } from '../../tools/definitions.ts'
import { CommandError } from '../errors.ts'
import { findDatabaseBinding, readWranglerConfig, type WranglerConfig } from '../wrangler.ts'

const TOKEN_TTL_SECONDS = 24 * 60 * 60

/** The key under which wrangler stores the local database. Environments with one key share it. */
function getLocalDatabaseId(config: WranglerConfig): string {
  const { preview_database_id, database_id } = findDatabaseBinding(config) ?? {}
  return preview_database_id ?? database_id ?? 'DB'
}

/**
 * Returns the file whose existence records that the demo was loaded into the local database of
 * `config`. It is in `persistTo`, so that it is deleted with that database.
 */
export async function getDemoStatePath(config: WranglerConfig, persistTo: string): Promise<string> {
  const id = getLocalDatabaseId(config)
  const isDefault = id === getLocalDatabaseId(await readWranglerConfig({ env: '' }))
  return join(persistTo, isDefault ? 'demo.json' : `demo-${encodeURIComponent(id)}.json`)
}

/**
 * Runs before the server starts, so that no request reads a partial demo. Does nothing if
 * `statePath` exists, so that later edits are kept.
 */
export async function loadDemoOnce(
  schema: Schema,
  demo: Demo,
  config: WranglerConfig,
  statePath: string,
): Promise<void> {
  if (existsSync(statePath)) return
  const persistTo = dirname(statePath)
  const { getPlatformProxy } = await import('wrangler')
  // With the project's configuration, wrangler would warn about the unused Durable Object.
  const configPath = join(persistTo, 'database-only.json')
  const { name, compatibility_date, d1_databases } = config
  writeFileSync(configPath, JSON.stringify({ name, compatibility_date, d1_databases }))
  const platform = await getPlatformProxy<Env>({
    configPath,
    environment: '',
    persist: { path: join(persistTo, 'v3') },
    remoteBindings: false,
  })
  try {
    const database = new Database(platform.env.DB)
    const { writes, issues } = parseNodes(schema, demo.nodes, false)
    await writeNodes(database, writes, issues)
    for (const [team, members] of Object.entries(demo.teams))
      await writeTeam(database, team, subjectSchema.array().parse(members))
    for (const attribute of demo.attributes ?? []) await defineAttribute(database, attribute)
    writeFileSync(statePath, '{}')
  } catch (error) {
    throw error instanceof ApiError ? new CommandError(`readers/demo.ts: ${error.message}`) : error
  } finally {
    await platform.dispose()
  }
}

export interface DemoConversation {
  id: string
  firstMember?: string
  firstAttachmentId?: string
  /** For each member, a curl command that consults the first attachment. */
  commands: string[]
}

/** Creates the demo's conversation, unless the one recorded in `statePath` still exists. */
export async function ensureDemoConversation(
  { conversation: { members, attach } }: Demo,
  statePath: string,
  url: string,
  admin: ConsultAdmin,
): Promise<DemoConversation> {
  const tokens = await Promise.all(
    members.map((user) => admin.mintToken(user, { ttlSeconds: TOKEN_TTL_SECONDS })),
  )
  const client = new ConsultClient({ url, token: tokens[0]?.token })
  const attachmentIds = attach.map(({ type, key }) => nodeId(type, key))

  const { id }: { id?: string } = JSON.parse(readFileSync(statePath, 'utf8'))
  let conversation = id ? client.conversation(id) : undefined
  if (!conversation || !(await conversation.context().catch(() => false))) {
    conversation = await client.createConversation({ members })
    writeFileSync(statePath, JSON.stringify({ id: conversation.id }))
    for (const attachmentId of attachmentIds) await conversation.attach(attachmentId)
  }
  const toolUrl = `${url}/v1/conversations/${conversation.id}/tools/consult`
  const commands = tokens.map(
    ({ token }, index) =>
      `# As ${members[index]}\ncurl -s ${toolUrl} -H 'Authorization: Bearer ${token}' ` +
      `-H 'Content-Type: application/json' -d '{"id":"${attachmentIds[0]}"}'`,
  )
  return {
    id: conversation.id,
    firstMember: members[0],
    firstAttachmentId: attachmentIds[0],
    commands,
  }
}
