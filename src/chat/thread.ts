import { toUserSubject } from '../common/subjects.ts'
import { attachItem } from '../conversation/attachments.ts'
import type { ConversationState } from '../conversation/state.ts'
import { authorizeUpload } from '../conversation/uploads/operations.ts'
import type { UploadTarget } from '../conversation/uploads/uploader.ts'
import { storeFileThroughQueue } from '../ingest/files/queued-extraction.ts'
import {
  grantPostedNodes,
  type Membership,
  recordChatGrants,
  revokeExpiredGrants,
  revokeNodeGrants,
} from '../ingest/nodes/chat-grants.ts'
import { listEndedGrantNodeIds } from '../ingest/nodes/legacy-chat-grants.ts'
import type { Audience } from '../storage/access/audience.ts'
import { hasDisabledUser } from '../storage/access/users.ts'
import { Database } from '../storage/database.ts'
import {
  type ChatAdapter,
  getChannelKey,
  getChannelRef,
  getMemberId,
  type MessageSender,
  type SharedFile,
} from './adapters/adapter.ts'
import { createChatAdapter } from './adapters/registry.ts'
import { backfillGrants } from './backfill-grants.ts'
import { ChannelMemberships } from './membership.ts'

const MAX_AUDIENCE_SIZE = 1000

/** The sender of a message, resolved to a user. `sentAt` is in epoch milliseconds. */
export interface Author {
  user: string
  sender: MessageSender
  sentAt: number
}

type PostedItem = { rowId: number; id: string }

const toMembership = ({ user, sender, sentAt }: Author): Membership => ({
  user: toUserSubject(user),
  channel: getChannelKey(getChannelRef(sender)),
  member: getMemberId(sender.account),
  confirmedAt: sentAt,
})

/** A conversation on a chat platform: its audience, its participants and its posted files. */
export class ChatThread {
  readonly state: ConversationState
  readonly #sql: SqlStorage
  readonly #database: Database

  constructor(state: ConversationState) {
    this.state = state
    this.#sql = state.storage.sql
    this.#database = new Database(state.env.DB)
  }

  getAdapter({ platform }: MessageSender): ChatAdapter {
    return createChatAdapter(platform, this.state.env)
  }

  async resolveUser(sender: MessageSender): Promise<string | undefined> {
    const [user] = await this.#getMemberships(sender).resolveUsers([sender.account])
    return user
  }

  /** Reads the roster each time, because people join. It also ends the grants of those who left. */
  async loadAudience(sender: MessageSender): Promise<Audience> {
    const memberships = this.#getMemberships(sender)
    await backfillGrants(this.state, getChannelRef(sender), true)
    const readAt = Date.now()
    const roster = await this.getAdapter(sender).readRoster(sender)
    if (roster) await memberships.applyRoster(roster.accounts, readAt)
    const accounts = roster?.isShared ? [] : (roster?.accounts ?? [])
    const canResolve = accounts.length > 0 && accounts.length <= MAX_AUDIENCE_SIZE
    const users = canResolve
      ? await memberships.resolveUsers(accounts, { requireAll: true })
      : undefined
    // A disabled user can view nothing, so like an unlinked account they make the audience unknown.
    const isResolved =
      users?.length === accounts.length && !(await hasDisabledUser(this.#database, users))
    return {
      users: isResolved ? users : undefined,
      postedRowIds: this.#listPostedItems().map(({ rowId }) => rowId),
    }
  }

  hasParticipants(): boolean {
    return this.#hasRow('SELECT 1 FROM speakers LIMIT 1')
  }

  isParticipant(user: string): boolean {
    return this.#hasRow('SELECT 1 FROM speakers WHERE user = ?', user)
  }

  /** `sourceId` is the platform's id of a file, or the URL of a page. */
  isAttached(sourceId: string): boolean {
    return this.#hasRow(
      'SELECT 1 FROM posted JOIN attachments USING (n) WHERE origin = ?',
      sourceId,
    )
  }

  /**
   * Writing in a thread proves that the author can open what was posted in it, so they are granted
   * the posted files that are attached, until they leave the channel.
   */
  async grantPostedFiles(author: Author): Promise<void> {
    const { state } = this
    await backfillGrants(state, getChannelRef(author.sender), true)
    const membership = toMembership(author)
    const postedIds = new Set(this.#listPostedItems().map(({ id }) => id))
    const endedIds = await listEndedGrantNodeIds(this.#database, state.id, membership.user)
    const ids = [
      ...postedIds.values().filter((id) => state.findAttachment(id)),
      // After a restore into a new deployment, the thread has no `posted` row for its files.
      ...endedIds.filter((id) => !postedIds.has(id)),
    ]
    if (ids.length) await grantPostedNodes(this.#database, state.workspace.schema, ids, membership)
    this.#sql.exec('INSERT OR IGNORE INTO speakers (user, granted) VALUES (?, 0)', author.user)
  }

  /** Ends the grants that `grantPostedFiles` made on files that are no longer attached. */
  async revokeDetachedFiles(sender: MessageSender): Promise<void> {
    const { state } = this
    await backfillGrants(state, getChannelRef(sender), true)
    const ids = this.#listPostedItems().flatMap(({ id }) => (state.findAttachment(id) ? [] : id))
    if (ids.length) await revokeNodeGrants(this.#database, state.workspace.schema, ids)
  }

  /** Returns the target of a file or link that `author` adds to this thread. */
  createUploadTarget(
    author: Author,
    source: Pick<SharedFile, 'id' | 'isFromOtherMember'>,
  ): UploadTarget {
    const { state } = this
    const { schema } = state.workspace
    const { user } = author
    const membership = toMembership(author)
    return {
      env: state.env,
      schema,
      conversation: state.id,
      user,
      // Without a queue, a background task would wait for the hourly cron.
      storeFile: state.env.BACKGROUND && storeFileThroughQueue,
      authorizeUpload: () => authorizeUpload(state, { user }).then(() => [user]),
      completeUpload: async ({ id, unreadable }) => {
        const grantState = source.isFromOtherMember ? 'active' : 'unmanaged'
        await recordChatGrants(this.#database, [{ ...membership, id, state: grantState }])
        // If the author left during the download, attaching fails, which deletes the node.
        if (source.isFromOtherMember)
          await revokeExpiredGrants(this.#database, schema, [membership.channel])
        const item = await attachItem(state, { user }, id)
        const insert =
          'INSERT INTO posted (n, id, origin) SELECT n, id, ? FROM attachments WHERE id = ?'
        this.#sql.exec(insert, source.id, id)
        return { ...item, unreadable }
      },
    }
  }

  #getMemberships(sender: MessageSender): ChannelMemberships {
    const { env, workspace } = this.state
    return new ChannelMemberships(env, workspace.schema, getChannelRef(sender))
  }

  #listPostedItems(): PostedItem[] {
    return this.#sql.exec<PostedItem>('SELECT n AS rowId, id FROM posted ORDER BY n').toArray()
  }

  #hasRow(query: string, ...values: string[]): boolean {
    return this.#sql.exec(query, ...values).toArray().length > 0
  }
}
