import type { TaskHandler } from '../../background/runner.ts'
import { buildTaskInsert } from '../../background/task-store.ts'
import { createLogger } from '../../common/logger.ts'
import { EXTRACTION_VERSION } from '../../extract/index.ts'
import { createStatement } from '../../storage/database.ts'
import { readFileByObject, readStoredFile } from '../../storage/files/stored-files.ts'
import { EXTRACTION_RETRY_TASK } from './file-tasks.ts'
import { refreshText } from './refresh-text.ts'

/** With the runner's backoff, the last attempt starts after about 10 minutes. */
const MAX_ATTEMPTS = 6

const FROM_OUTDATED_FILES_SQL = `
  FROM files f CROSS JOIN nodes a ON a.file = f.file
  WHERE ifnull(f.details ->> 'extractionVersion', 1) < ${EXTRACTION_VERSION}`

const MARK_CURRENT_SQL = `
  UPDATE files SET details = json_set(details, '$.extractionVersion', ${EXTRACTION_VERSION})
  WHERE file = ?`

/** Extracts one file again after an exception or a crash. A failed attempt loses no text. */
export const retryExtractionHandler: TaskHandler = {
  kind: EXTRACTION_RETRY_TASK,
  async runStep({ subject, attemptCount }, context) {
    const file = await readFileByObject(context.database, subject)
    if (!file) return
    const refreshed = attemptCount <= MAX_ATTEMPTS && (await refreshText(context, file))
    if (refreshed && !refreshed.hasFailedEntry) return
    // A parser that has rejected the file twice will reject it again.
    if (file.unreadable?.code === 'damaged') return
    if (attemptCount < MAX_ATTEMPTS) throw new Error(`Extracting node ${file.nodeId} failed.`)
    createLogger().error('Extraction failed in every attempt', { node: file.nodeId })
  },
}

/** Extracts each file that an older version stored again, one in each step. */
export const upgradeExtractionHandler: TaskHandler<{ completed: number; total: number }> = {
  kind: 'extraction-upgrade',
  isRequired: (database) => database.hasRows(FROM_OUTDATED_FILES_SQL),
  async runStep({ state, attemptCount }, context) {
    const { database } = context
    const select = (column: string) =>
      createStatement(`SELECT ${column} AS data ${FROM_OUTDATED_FILES_SQL} LIMIT 1`)
    const [[nodeId], [total = 0]] = await Promise.all([
      database.read<string>(select('json_quote(a.id)')),
      state ? [state.total] : database.read<number>(select('count(*)')),
    ])
    if (!nodeId) return undefined
    const file = await readStoredFile(database, nodeId)
    // A file that fails or crashes gets a task of its own, so that it does not delay the others.
    if (file && (attemptCount > 1 || !(await refreshText(context, file)))) {
      await database.write([
        createStatement(MARK_CURRENT_SQL, file.fileId),
        buildTaskInsert(EXTRACTION_RETRY_TASK, file.object),
      ])
    }
    const progress = { completed: Math.min((state?.completed ?? 0) + 1, total), total }
    return { state: progress, ...progress }
  },
}
