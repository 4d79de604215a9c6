// A conversation's Durable Object has one thread for all its members, so it extracts nothing
// itself. It stores the bytes, and waits while the queue's consumer stores their text.
import { type TaskHandler, wakeRunner } from '../../background/runner.ts'
import { buildTaskInsert } from '../../background/task-store.ts'
import { createUnavailableError } from '../../common/errors.ts'
import { pollUntil } from '../../common/polling.ts'
import { createExtractorFailureError } from '../../extract/errors.ts'
import type { FileMetadata } from '../../extract/types.ts'
import { createStatement, type Database } from '../../storage/database.ts'
import { type FileRow, wrapR2Errors } from '../../storage/files/stored-files.ts'
import { discardFiles } from './discard-files.ts'
import { freeBytes, withStoredBytes } from './memory-limits.ts'
import { createFileSource, type FileStorer, insertFileRow } from './store-file.ts'
import { storeFailure, storeText } from './store-text.ts'

/** Its subject is a file id. */
const KIND = 'extraction'
const MAX_ATTEMPTS = 2
/** Longer than the backoff after `MAX_ATTEMPTS` crashes. */
const TIMEOUT_MS = 120_000

const SET_METADATA_SQL = `
  UPDATE files SET details = json_set(details, '$.queuedMetadata', json(?)) WHERE file = ?`

async function readFileRow(
  database: Database,
  fileId: number,
): Promise<(FileRow & { queuedMetadata?: FileMetadata }) | undefined> {
  const sql = "SELECT json_set(details, '$.fileId', file) AS data FROM files WHERE file = ?"
  const [file] = await database.read<FileRow>(createStatement(sql, fileId))
  return file
}

/**
 * As `storeFile`, but a background task extracts the text. It frees `content.bytes`, and throws a
 * 503 after `TIMEOUT_MS`.
 */
export const storeFileThroughQueue: FileStorer = async (database, env, content) => {
  const { fileId, object } = await insertFileRow(database, createFileSource(content))
  const task = [KIND, String(fileId)] as const
  const isFinished = async (): Promise<boolean> =>
    !(await database.hasRows('FROM background_tasks WHERE kind = ? AND subject = ?', ...task))
  try {
    await wrapR2Errors(env.FILES.put(object, content.bytes))
    // The consumer can run in this isolate, where it reserves memory for its own copy.
    freeBytes(content.bytes)
    content.reservation?.[Symbol.dispose]()
    await database.write([
      createStatement(SET_METADATA_SQL, JSON.stringify(content.metadata), fileId),
      buildTaskInsert(...task),
    ])
    await wakeRunner(env)
    const file = (await pollUntil(isFinished, TIMEOUT_MS)) && (await readFileRow(database, fileId))
    if (!file) throw createUnavailableError()
    return file
  } catch (error) {
    await discardFiles(database, env.FILES, [fileId])
    throw error
  }
}

export const queuedExtractionHandler: TaskHandler = {
  kind: KIND,
  async runStep({ subject, attemptCount }, { database, env }) {
    const file = await readFileRow(database, Number(subject))
    // The final details of a file have no `queuedMetadata`.
    const metadata = file?.queuedMetadata
    if (!metadata) return
    if (attemptCount > MAX_ATTEMPTS) {
      const { info } = createExtractorFailureError()
      await storeFailure(database, file, {
        ok: false,
        contentType: 'application/octet-stream',
        ...info,
      })
    } else {
      await withStoredBytes(env.FILES, file, (bytes) =>
        storeText(database, env.FILES, file, { bytes, metadata }),
      )
    }
  },
}
