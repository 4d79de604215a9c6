import type { Env } from '../../common/env.ts'
import { ApiError } from '../../common/errors.ts'
import { computeDigest, generateId } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { toUserSubject } from '../../common/subjects.ts'
import type { FileStorer } from '../../ingest/files/store-file.ts'
import { type FileWriteResult, type Upload, writeFile } from '../../ingest/files/write-file.ts'
import { deleteNodes } from '../../ingest/nodes/delete-nodes.ts'
import { writeNodes } from '../../ingest/nodes/write-nodes.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { createNodeWrite, type NodeWrite } from '../../schema/node-input.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import { Database } from '../../storage/database.ts'
import type { FileState } from '../../storage/files/stored-files.ts'
import { enforceRateLimit } from '../../storage/rate-limits.ts'
import type { Added } from '../../wire/items.ts'
import { loadPageContent, type UploadContent } from './page-content.ts'

// Adds a user's file, page or note to a conversation. Extraction runs outside the Durable Object,
// so that a large file does not delay tool calls.

/** Who uploads to which conversation, and the steps that run in its Durable Object. */
export interface UploadTarget {
  env: Env
  schema: Schema
  conversation: string
  user: string
  /** Returns the users who will see the upload, or null if the request is a repeat. */
  authorizeUpload(): Promise<readonly string[] | null>
  /** Returns the key for the new node, or the first result if the request is a repeat. */
  beginUpload?(type: string, fingerprint: unknown[]): Promise<string | Added>
  completeUpload(node: FileState & { id: string }): Promise<Added>
  /** Whether the client can repeat this request and get the same node key. */
  isRepeatable?: boolean
  /** Set in a Durable Object, to run extraction outside it. */
  storeFile?: FileStorer
}

export async function addNote(target: UploadTarget, title: string, text: string): Promise<Added> {
  const viewers = await target.authorizeUpload()
  const content: UploadContent = { type: 'Note', fields: { title, text } }
  return storeAndAttach(target, viewers && { viewers, content }, ['note', title, text])
}

/** `readFile` runs only after the upload is authorized. It adds its reservation to `resources`. */
export async function addFile(
  target: UploadTarget,
  readFile: (resources: DisposableStack) => Promise<Upload>,
  source = 'upload',
): Promise<Added> {
  const viewers = await authorizeWithRateLimit(target)
  using resources = new DisposableStack()
  const file = { ...(await readFile(resources)), reservation: resources }
  const digest = target.isRepeatable && computeDigest(file.bytes)
  const fingerprint = ['file', file.name, file.contentType, file.language, digest]
  const content: UploadContent = { type: FILE_TYPE, file, source }
  return await storeAndAttach(target, viewers && { viewers, content }, fingerprint)
}

export async function addPage(target: UploadTarget, url: string, html?: string): Promise<Added> {
  const viewers = await authorizeWithRateLimit(target)
  using resources = new DisposableStack()
  const content = viewers && (await loadPageContent(target, url, html, resources))
  const upload = content && { viewers, content }
  return await storeAndAttach(target, upload, ['page', url, html])
}

async function authorizeWithRateLimit(target: UploadTarget): Promise<readonly string[] | null> {
  const { env, user } = target
  const viewers = await target.authorizeUpload()
  const limit = LIMITS.uploadsPerMinute
  if (viewers) await enforceRateLimit(new Database(env.DB), user, 'uploads and fetches', limit)
  return viewers
}

/** `upload` is null for a repeat. `fingerprint` identifies it under its Idempotency-Key. */
async function storeAndAttach(
  target: UploadTarget,
  upload: { viewers: readonly string[]; content: UploadContent } | null,
  fingerprint: unknown[],
): Promise<Added> {
  const { env, schema, conversation } = target
  const key = (await target.beginUpload?.(upload?.content.type ?? '', fingerprint)) ?? generateId()
  if (typeof key !== 'string') return key
  if (!upload) throw new ApiError('not_found', 'The first outcome of this request has expired.')
  const { viewers, content } = upload
  const node = createNodeWrite(getNodeType(schema, content.type), key, {
    label: content.type,
    viewers: viewers.map(toUserSubject),
    conversation,
  })
  const database = new Database(env.DB)
  const { changed, ...state } = await storeContent(database, target, node, content)
  try {
    return await target.completeUpload({ id: node.id, ...state })
  } catch (error) {
    // After a 503 the node may be attached and its outcome stored, and a repeat must find it.
    const canBeRepeated = target.isRepeatable && error instanceof ApiError && error.status === 503
    if (changed && !canBeRepeated) await deleteNodes(database, env.FILES, [node.id])
    throw error
  }
}

/** `changed` is false if another attempt with the same key has stored the node. */
async function storeContent(
  database: Database,
  { env, storeFile }: UploadTarget,
  node: NodeWrite,
  content: UploadContent,
): Promise<FileWriteResult> {
  if (content.type === FILE_TYPE)
    return writeFile(database, env, { ...node, source: content.source }, content.file, storeFile)
  const fields = new Map(Object.entries(content.fields))
  const changes = await writeNodes(database, [{ ...node, fields }])
  return { changed: changes.length > 0 }
}
