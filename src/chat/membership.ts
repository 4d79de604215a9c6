import pMap from 'p-map'
import type { Env } from '../common/env.ts'
import { createLogger } from '../common/logger.ts'
import { toUserSubject } from '../common/subjects.ts'
import { invokeOperation } from '../conversation/rpc-client.ts'
import {
  type ChannelMember,
  type ClaimedGrantee,
  claimGrantees,
  type Grantee,
  listGrantees,
  recordDepartures,
  revokeChannelGrants,
  revokeExpiredGrants,
} from '../ingest/nodes/chat-grants.ts'
import {
  findUnrecordedConversations,
  listBackfillQueue,
  removeFromBackfillQueue,
} from '../ingest/nodes/legacy-chat-grants.ts'
import type { Schema } from '../schema/schema.ts'
import { findLinkedUsers } from '../storage/access/users.ts'
import { Database } from '../storage/database.ts'
import { type ChannelRef, type Departure, getChannelKey, getMemberId } from './adapters/adapter.ts'
import { createChatAdapter, PLATFORMS } from './adapters/registry.ts'

// Each lookup is a request to the platform.
const MAX_ACCOUNT_LOOKUPS = 40
const BACKFILL_BATCH_SIZE = 25
const BACKFILL_OPTIONS = { concurrency: 6, stopOnError: false }
// Per platform. Each costs one or two external subrequests, of which the free plan allows 50.
const VERIFICATION_BATCH_SIZE = 15

/** Ends grants whose member left without an event, or whose channel is unknown. Runs hourly. */
export async function verifyChatGrants(env: Env, schema: Schema): Promise<void> {
  for (const platform of PLATFORMS) {
    await new ChannelMemberships(env, schema, { platform, chat: '' }).revokeUnverifiableGrants()
    const grantees = await claimGrantees(new Database(env.DB), platform, VERIFICATION_BATCH_SIZE)
    for (const [channel, batch] of Map.groupBy(grantees, ({ channel }) => channel)) {
      await new ChannelMemberships(env, schema, {
        platform,
        chat: channel.slice(platform.length + 1),
      })
        .verifyGrantees(batch)
        .catch((error) => createLogger().error('Verifying chat grants failed', { channel, error }))
    }
  }
}

/** The users of a channel's accounts, and the end of their file grants when they leave it. */
export class ChannelMemberships {
  readonly #env: Env
  readonly #schema: Schema
  readonly #channel: ChannelRef
  readonly #database: Database

  constructor(env: Env, schema: Schema, channel: ChannelRef) {
    this.#env = env
    this.#schema = schema
    this.#channel = channel
    this.#database = new Database(env.DB)
  }

  /** Returns the users of `accounts`. With `requireAll`, it stops at the first without one. */
  async resolveUsers(accounts: string[], { requireAll = false } = {}): Promise<string[]> {
    const linked = await findLinkedUsers(this.#database, accounts)
    const users = [...linked.values()]
    const unlinked = accounts.filter((account) => !linked.has(account))
    if (unlinked.length > MAX_ACCOUNT_LOOKUPS) return users
    for (const account of unlinked) {
      const user = await createChatAdapter(this.#channel.platform, this.#env).resolveUser?.(account)
      if (user) users.push(user)
      else if (requireAll) break
    }
    return users
  }

  /** Idempotent, so the platform can redeliver the event after a failure. */
  async applyDeparture({ member, accounts, leftAt }: Departure): Promise<void> {
    // First, because it needs no request to the platform or to a thread.
    await this.#revoke([[getChannelKey(this.#channel), member]], leftAt)
    await this.#revokeLegacyGrants((await this.resolveUsers(accounts)).map(toUserSubject), leftAt)
  }

  /** Ends the grants, in every thread, of members who were not among `accounts` at `readAt`. */
  async applyRoster(accounts: string[], readAt: number): Promise<void> {
    await this.#processBackfillQueue()
    const grantees = await listGrantees(this.#database, getChannelKey(this.#channel))
    await this.#revokeAbsentGrantees(grantees, accounts, readAt)
  }

  /** Queries the platform, and ends the grants of those `grantees` who are not in the channel. */
  async verifyGrantees(grantees: ClaimedGrantee[]): Promise<void> {
    const { platform, chat } = this.#channel
    const memberIds = grantees.flatMap(({ member, user, linkedAccounts }) =>
      member === user ? linkedAccounts.map(getMemberId) : member,
    )
    const readAt = Date.now()
    const accounts = await createChatAdapter(platform, this.#env).listMembers(chat, memberIds)
    if (accounts) await this.#revokeAbsentGrantees(grantees, accounts, readAt)
  }

  /** Ends the platform's grants with an unknown channel, once no queued thread can identify it. */
  async revokeUnverifiableGrants(): Promise<void> {
    const { platform } = this.#channel
    if ((await this.#processBackfillQueue()) === BACKFILL_BATCH_SIZE) return
    await revokeChannelGrants(this.#database, this.#schema, platform)
  }

  /** Processes one batch. Returns its size. */
  async #processBackfillQueue(): Promise<number> {
    const ids = await listBackfillQueue(this.#database, this.#channel.platform, BACKFILL_BATCH_SIZE)
    const processThread = async (id: string): Promise<void> => {
      await this.#backfillThread(id)
      await removeFromBackfillQueue(this.#database, id)
    }
    await pMap(ids, processThread, BACKFILL_OPTIONS).catch((error) =>
      createLogger().error('Backfilling chat grants failed', { error }),
    )
    return ids.length
  }

  async #revokeAbsentGrantees(
    grantees: Grantee[],
    accounts: string[],
    readAt: number,
  ): Promise<void> {
    const channelKey = getChannelKey(this.#channel)
    const present = new Set(accounts.map(getMemberId))
    const unmatched = grantees.filter(({ member }) => !present.has(member))
    if (!unmatched.length) return
    // A backfilled grant has its user in place of a member id.
    const absent = unmatched.filter(({ member, user }) => member !== user)
    await this.#revoke(
      absent.map(({ member }) => [channelKey, member]),
      readAt,
    )
    const presentUsers = new Set((await this.resolveUsers(accounts)).map(toUserSubject))
    await this.#revokeLegacyGrants(
      [...new Set(unmatched.map(({ user }) => user)).difference(presentUsers)],
      readAt,
    )
  }

  async #backfillThread(id: string): Promise<void> {
    await invokeOperation(this.#env, id, 'backfillGrants', [this.#channel])
  }

  /** A grant from format 1 is identified by its user, and only its thread knows its channel. */
  async #revokeLegacyGrants(subjects: string[], leftAt: number): Promise<void> {
    const { platform } = this.#channel
    try {
      for (const subject of subjects) {
        const ids = await findUnrecordedConversations(
          this.#database,
          platform.toUpperCase(),
          subject,
        )
        await pMap(ids, (id) => this.#backfillThread(id), BACKFILL_OPTIONS)
      }
    } finally {
      // `platform` is the channel key of a thread whose channel is unknown.
      const channelKeys = [getChannelKey(this.#channel), platform]
      await this.#revoke(
        subjects.flatMap((subject) => channelKeys.map((key): ChannelMember => [key, subject])),
        leftAt,
      )
    }
  }

  async #revoke(members: ChannelMember[], leftAt: number): Promise<void> {
    if (!members.length) return
    await recordDepartures(this.#database, members, leftAt)
    await revokeExpiredGrants(this.#database, this.#schema, [
      ...new Set(members.map(([key]) => key)),
    ])
  }
}
