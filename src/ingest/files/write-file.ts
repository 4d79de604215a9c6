import { wakeRunner } from '../../background/runner.ts'
import type { Env } from '../../common/env.ts'
import { computeDigest } from '../../common/ids.ts'
import { truncateText } from '../../common/text/strings.ts'
import type { NodeWrite } from '../../schema/node-input.ts'
import type { Database, Statement } from '../../storage/database.ts'
import { readOcrOutcomes } from '../../storage/files/ocr-pages.ts'
import {
  describeState,
  type FileRow,
  type FileState,
  hasSameContent,
  readStoredFile,
  type StoredFile,
  wrapR2Errors,
} from '../../storage/files/stored-files.ts'
import { readStoredNodes, retryOnWriteConflict } from '../../storage/nodes/stored-nodes.ts'
import { commitChanges, isRepeatedUpload, planWrites } from '../nodes/write-nodes.ts'
import { discardFiles } from './discard-files.ts'
import { buildFileTaskInserts } from './file-tasks.ts'
import { type FileStorer, storeFile } from './store-file.ts'

// What a multipart client sends for a file that has no type.
const DEFAULT_DECLARED_TYPE = 'application/octet-stream'
const MAX_DECLARED_TYPE_LENGTH = 1000
const MAX_FILE_NAME_LENGTH = 255

export interface Upload {
  bytes: Uint8Array
  name: string
  contentType?: string
  url?: string | null
  language?: string | null
  /** The memory reservation for `bytes`. */
  reservation?: Disposable
}

export interface FileWriteResult extends FileState {
  changed: boolean
}

/** A stored copy of an upload, with the `url` that was passed to extraction. */
interface ExtractedFile extends FileRow {
  url?: string
}

/** Returns the base name of a POSIX or Windows path, without control or bidi characters. */
export function sanitizeFileName(path: string): string {
  const baseName = path.split(/[/\\]/).findLast((segment) => segment.trim()) ?? ''
  const name = baseName
    .toWellFormed()
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '')
    .normalize()
    .trim()
  return truncateText(name, MAX_FILE_NAME_LENGTH) || 'untitled'
}

/**
 * Writes the FileEntry `node` with this content. The bytes are not extracted or stored again if the
 * node has them with the same name, declared type and URL, which are the inputs of extraction.
 */
export async function writeFile(
  database: Database,
  env: Env,
  node: NodeWrite,
  upload: Upload,
  store: FileStorer = storeFile,
): Promise<FileWriteResult> {
  const bucket = env.FILES
  const { bytes, reservation } = upload
  const name = sanitizeFileName(upload.name)
  const declaredType = truncateText(
    upload.contentType || DEFAULT_DECLARED_TYPE,
    MAX_DECLARED_TYPE_LENGTH,
  )
  const digest = computeDigest(bytes)
  const unusedFileIds = new Set<number>()
  // Kept across attempts, so that a write conflict does not repeat the extraction.
  let extracted: ExtractedFile | undefined

  const isUpToDate = async (file: StoredFile, url?: string): Promise<boolean> =>
    file.digest === digest &&
    file.declaredType === declaredType &&
    !file.isRetryable &&
    !file.hasFailedEntry &&
    file.name === name &&
    file.fields.url === url &&
    (await wrapR2Errors(bucket.head(file.object))) !== null

  const extractAndStore = async (url?: string, current?: FileRow): Promise<ExtractedFile> => {
    const ocrOutcomes =
      current?.digest === digest ? await readOcrOutcomes(database, current.object) : undefined
    const metadata = { name, contentType: declaredType, url }
    const row = await store(database, env, { bytes, digest, metadata, ocrOutcomes, reservation })
    unusedFileIds.add(row.fileId)
    return { ...row, url }
  }

  const tryWrite = async (): Promise<FileWriteResult> => {
    // One round trip, so the version check on `stored` also covers decisions based on `current`.
    const [stored, current] = await Promise.all([
      readStoredNodes(database, [node.id]),
      readStoredFile(database, node.id),
    ])
    if (isRepeatedUpload(node, stored)) return { changed: false, ...describeState(current) }
    const fields: NodeWrite['fields'] = new Map(Object.entries({ ...current?.fields, name }))
    const optionalFields = { source: node.source, url: upload.url, language: upload.language }
    for (const [field, value] of Object.entries(optionalFields))
      if (value !== undefined) fields.set(field, value)
    /** Returns true if the write had an observable effect. */
    const commitNode = async (
      file?: NodeWrite['file'],
      tasks: Statement[] = [],
    ): Promise<boolean> => {
      const changes = planWrites([{ ...node, fields, file }], stored)
      await commitChanges(database, changes, stored, tasks)
      if (tasks.length) await wakeRunner(env)
      return changes.some(({ isObservable }) => isObservable)
    }
    const url = fields.get('url')?.toString()
    if (current && (await isUpToDate(current, url)))
      return { changed: await commitNode(), ...describeState(current) }

    if (!extracted || extracted.url !== url) extracted = await extractAndStore(url, current)
    const { fileId, contentType = null, pages, language } = extracted
    const isIdentical = !!current && (await hasSameContent(database, extracted, current))
    fields.set('contentType', contentType).set('pages', pages || null)
    if (language && !upload.language && !isIdentical) fields.set('language', language)
    const changed = await commitNode(
      { rowId: fileId, hasSameContent: isIdentical },
      buildFileTaskInserts(extracted),
    )
    unusedFileIds.delete(fileId)
    if (current) unusedFileIds.add(current.fileId)
    return { changed, ...describeState(extracted) }
  }

  try {
    return await retryOnWriteConflict(tryWrite)
  } finally {
    await discardFiles(database, bucket, [...unusedFileIds])
  }
}
