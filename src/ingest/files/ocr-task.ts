import type { TaskContext, TaskHandler } from '../../background/runner.ts'
import { createLogger } from '../../common/logger.ts'
import { createOcrFailureError, ExtractionError } from '../../extract/errors.ts'
import type { OcrLanguages, PageAddress } from '../../extract/types.ts'
import { createStatement } from '../../storage/database.ts'
import {
  listPendingAddresses,
  type OcrOutcome,
  saveOcrOutcome,
} from '../../storage/files/ocr-pages.ts'
import { countPages, readFileByObject, type StoredFile } from '../../storage/files/stored-files.ts'
import { OCR_TASK } from './file-tasks.ts'
import { freeBytes, runExclusiveExtraction, withStoredBytes } from './memory-limits.ts'
import { getExtractionInputs, refreshText } from './refresh-text.ts'

const MAX_PAGE_ATTEMPTS = 3
/** With the runner's backoff, this is over an hour. */
const MAX_REFRESH_ATTEMPTS = 8
/** A refresh rewrites all passages. Waiting for enough new pages keeps the total work linear. */
const PASSAGES_PER_NEW_PAGE = 10

// ?1: the cause. ?2: the file id.
const SKIP_PENDING_PAGES_SQL = `
  UPDATE files SET details = json_patch(details, json_object('pendingPages', NULL,
    'skippedPages', json_object(?1, details -> 'pendingPages'))) WHERE file = ?2`

/** Each step reads one page, or adds the pages read so far to the file's text. */
export const createOcrHandler = (languages: OcrLanguages): TaskHandler<number> => ({
  kind: OCR_TASK,
  async runStep({ subject, attemptCount, state }, context) {
    const { database } = context
    const [file, addresses] = await Promise.all([
      readFileByObject(database, subject),
      listPendingAddresses(database, subject),
    ])
    if (!file?.pendingPages) return undefined
    const pendingCount = countPages(file.pendingPages)
    const newPageCount = pendingCount - addresses.length
    const [address] = addresses
    if (!address || newPageCount * PASSAGES_PER_NEW_PAGE > file.passages) {
      await publishPages(context, file, attemptCount)
    } else {
      const outcome = await readPage(context, file, address, languages, attemptCount)
      await saveOcrOutcome(database, subject, address, outcome)
      addresses.shift()
    }
    // The state is the number of pages that were pending at the start.
    const total = Math.max(state ?? 0, pendingCount)
    return { state: total, completed: Math.max(0, total - addresses.length), total }
  },
})

async function readPage(
  { env }: TaskContext,
  file: StoredFile,
  address: PageAddress,
  languages: OcrLanguages,
  attemptCount: number,
): Promise<OcrOutcome> {
  if (attemptCount > MAX_PAGE_ATTEMPTS) {
    createLogger().error('OCR skips a page that failed in every attempt', { node: file.nodeId })
    return { failure: createOcrFailureError().info }
  }
  const { recognizeImage, renderOcrImage } = await import('../../extract/ocr/recognize.ts')
  const metadata = getExtractionInputs(file)
  try {
    return await withStoredBytes(env.FILES, file, (bytes) =>
      runExclusiveExtraction(async () => {
        const image = await renderOcrImage({ bytes, metadata }, address)
        freeBytes(bytes)
        return recognizeImage(image, languages)
      }),
    )
  } catch (error) {
    if (error instanceof ExtractionError) return { failure: error.info }
    throw error
  }
}

async function publishPages(
  context: TaskContext,
  file: StoredFile,
  attemptCount: number,
): Promise<void> {
  if (attemptCount > MAX_REFRESH_ATTEMPTS) {
    const { message } = createOcrFailureError()
    await context.database.write([createStatement(SKIP_PENDING_PAGES_SQL, message, file.fileId)])
  } else if (!(await refreshText(context, file))) {
    throw new Error(`The text of node ${file.nodeId} could not be extracted again.`)
  }
}
