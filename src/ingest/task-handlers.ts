import type { TaskHandler } from '../background/runner.ts'
import { queuedExtractionHandler } from './files/queued-extraction.ts'
import { retryExtractionHandler, upgradeExtractionHandler } from './files/reextraction-tasks.ts'
import { rebuildIndexHandler } from './rebuild-index.ts'

/** Every kind of background task, except OCR, whose handler takes the options of the Worker. */
export const TASK_HANDLERS: TaskHandler[] = [
  rebuildIndexHandler,
  queuedExtractionHandler,
  retryExtractionHandler,
  upgradeExtractionHandler,
]
