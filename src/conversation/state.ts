import { crc32 } from 'node:zlib'
import type { Caller } from '../common/caller.ts'
import type { Env } from '../common/env.ts'
import { ApiError } from '../common/errors.ts'
import { Database } from '../storage/database.ts'
import { UserGraph } from '../storage/query/user-graph.ts'
import type { Attachment, ConversationView } from '../tools/tool.ts'
import type { Workspace } from '../tools/workspace.ts'
import type { Snippet } from '../wire/items.ts'
import { IdempotentRequests } from './idempotent-requests.ts'
import { JobQueue } from './job-queue.ts'
import { ConversationLog } from './log.ts'
import { applyMigrations } from './migrations.ts'

/** Stored as it is, so changing a property needs a migration. */
export interface ConversationMetadata {
  id: string
  creator: string
  members: string[]
  /** The names of the available tools. Absent means all. */
  tools?: string[]
  /** Present for a chat platform's conversation. The platform decides who can write in it. */
  chat?: { direct: boolean; indexed?: boolean }
  /** History omits the log rows up to this `seq`. The `new` command sets it. */
  startsAfter?: number
  created: number
  deleted?: number
}

const METADATA_KEY = 'charter'

/** `user` is the member who attached it. */
type OwnedAttachment = Pick<Attachment, keyof Attachment> & { user: string }

/** The error is identical for a missing conversation and for someone else's. */
export const createConversationNotFoundError = (): ApiError =>
  new ApiError('not_found', 'No conversation has this id.')

/** The stored state of one conversation's Durable Object. */
export class ConversationState implements ConversationView {
  readonly workspace: Workspace
  readonly env: Env
  readonly storage: DurableObjectStorage
  readonly log: ConversationLog
  readonly queue: JobQueue
  readonly requests: IdempotentRequests
  onErase?: () => void
  readonly #sql: SqlStorage
  #metadata?: ConversationMetadata
  #attachmentCache?: Map<string, OwnedAttachment>

  constructor(workspace: Workspace, env: Env, storage: DurableObjectStorage) {
    this.workspace = workspace
    this.env = env
    this.storage = storage
    this.#sql = storage.sql
    this.log = new ConversationLog(storage.sql)
    this.queue = new JobQueue(storage)
    this.requests = new IdempotentRequests(storage.sql)
    this.#metadata = storage.kv.get(METADATA_KEY)
    // A request for an id that was never created must not leave a database behind.
    if (this.#metadata) applyMigrations(storage)
  }

  /** Present for a deleted conversation too, because its audit trail is kept. */
  get metadata(): ConversationMetadata | undefined {
    return this.#metadata
  }

  set metadata(metadata: ConversationMetadata) {
    applyMigrations(this.storage)
    this.storage.kv.put(METADATA_KEY, metadata)
    this.#metadata = metadata
  }

  /** Throws unless the conversation exists. Call it after each await, which allows a deletion. */
  requireMetadata(): ConversationMetadata {
    if (!this.#metadata || this.#metadata.deleted) throw createConversationNotFoundError()
    return this.#metadata
  }

  get id(): string {
    return this.requireMetadata().id
  }

  get members(): readonly string[] {
    return this.requireMetadata().members
  }

  get isPrivate(): boolean {
    const { chat, members } = this.requireMetadata()
    return chat?.direct ?? members.length === 1
  }

  isMember(user: string): boolean {
    return this.#metadata?.chat !== undefined || this.#metadata?.members.includes(user) === true
  }

  /** Returns the caller's view of the workspace. Throws unless they are a member. */
  createGraph(caller: Caller): UserGraph {
    this.requireMetadata()
    if (!this.isMember(caller.user)) throw createConversationNotFoundError()
    return new UserGraph(this.workspace.schema, new Database(this.env.DB), caller)
  }

  /** Cached, because every consult reads it and only this class writes the table. */
  get #attachmentsById(): Map<string, OwnedAttachment> {
    if (!this.#attachmentCache) {
      const query = 'SELECT id, n AS rowId, type, user FROM attachments ORDER BY rowid'
      const rows = this.#sql.exec<OwnedAttachment>(query).toArray()
      this.#attachmentCache = new Map(rows.map((row) => [row.id, row]))
    }
    return this.#attachmentCache
  }

  findAttachment(id: string): OwnedAttachment | undefined {
    return this.#attachmentsById.get(id)
  }

  getAttachments(): Attachment[] {
    return [...this.#attachmentsById.values()].map(({ user, ...attachment }) => attachment)
  }

  putAttachment({ id, rowId, type }: Attachment, user: string): void {
    this.removeAttachment(id)
    const insert = 'INSERT INTO attachments (id, n, type, user) VALUES (?, ?, ?, ?)'
    this.#sql.exec(insert, id, rowId, type, user)
    this.#attachmentsById.set(id, { id, rowId, type, user })
  }

  removeAttachment(id: string): void {
    if (this.#attachmentsById.delete(id)) this.#sql.exec('DELETE FROM attachments WHERE id = ?', id)
  }

  /** Returns the snippet's number. The same passage of the same node keeps its number. */
  registerSnippet(rowId: number, snippet: Omit<Snippet, 'number'>): number {
    this.requireMetadata()
    const json = JSON.stringify(snippet)
    const values = [rowId, crc32(json), json]
    const select = 'SELECT number FROM snippets WHERE n = ? AND hash = ? AND snippet = ?'
    const [existing] = this.#sql.exec<{ number: number }>(select, ...values)
    if (existing) return existing.number
    const insert = 'INSERT INTO snippets (n, hash, snippet) VALUES (?, ?, ?) RETURNING number'
    return this.#sql.exec<{ number: number }>(insert, ...values).one().number
  }

  getSnippet(number: number): Snippet {
    const select = 'SELECT snippet FROM snippets WHERE number = ?'
    const { snippet } = this.#sql.exec<{ snippet: string }>(select, number).one()
    return { number, ...JSON.parse(snippet) }
  }

  /** Deletes everything except the metadata and the audit trail. */
  eraseContent(): void {
    this.metadata = { ...this.requireMetadata(), deleted: Date.now() }
    this.#sql.exec(`DELETE FROM attachments; DELETE FROM snippets; DELETE FROM jobs;
      DELETE FROM posted; DELETE FROM speakers; DELETE FROM idempotent_requests;
      DELETE FROM suspended_grants`)
    this.#attachmentCache = undefined
    this.log.keepOnlyAudit()
    this.onErase?.()
  }
}
