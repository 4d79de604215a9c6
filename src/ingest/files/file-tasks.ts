import { buildTaskInsert } from '../../background/task-store.ts'
import type { Statement } from '../../storage/database.ts'
import type { FileDetails } from '../../storage/files/stored-files.ts'

// The subject of both is a file's R2 key. A replacement has another key, and so its own task.
export const OCR_TASK = 'ocr'
export const EXTRACTION_RETRY_TASK = 'extraction-retry'

/** Adds the tasks that `file` needs. Commit them with the node that references it. */
export const buildFileTaskInserts = (file: FileDetails): Statement[] => [
  ...(file.pendingPages ? [buildTaskInsert(OCR_TASK, file.object)] : []),
  ...(file.isRetryable || file.hasFailedEntry
    ? [buildTaskInsert(EXTRACTION_RETRY_TASK, file.object)]
    : []),
]
