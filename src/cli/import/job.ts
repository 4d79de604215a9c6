import { type ConsultAdmin, ConsultError } from '../../client/index.ts'
import { IMPORT_ROUTES } from '../../wire/imports.ts'
import { sendWithSplitting, splitIntoBatches } from '../batches.ts'
import { callRoute } from '../remote.ts'
import type { Report } from './report.ts'

/** The source of a teams file without --source. */
export const DEFAULT_TEAM_SOURCE = 'directory'

/** One input of `consult import`, already parsed. */
export interface ImportJob {
  report: Report
  /** True if the input as a whole is invalid. It still revokes. */
  isRejected: boolean
  /** The teams that the input names, and stored ones that it may mean. It grows in each phase. */
  teamNames: Set<string>
  /** Phase 1: removes the access that the input omits, and adds nothing. */
  revokeAccess(): Promise<void>
  /** Phase 2: writes content, grants and members. */
  applyInput(): Promise<void>
  /** `isApplied` is true if phase 2 completed for every input. */
  completeReport(isApplied: boolean): Promise<void>
}

/** Runs every step even if an earlier one throws, then rethrows the first error. */
export async function runAllSteps(steps: (() => Promise<void>)[]): Promise<void> {
  const errors: unknown[] = []
  for (const step of steps) await step().catch((error) => errors.push(error))
  if (errors.length) throw errors[0]
}

// Each failure has exhausted its retries, so this many in a row indicate an outage.
const MAX_CONSECUTIVE_FAILURES = 3

/** Sends `items` in batches. A rejected batch throws only after the others are sent. */
export async function sendRevocations<Item>(
  items: Iterable<Item>,
  batchSize: number,
  sendBatch: (batch: Item[]) => Promise<void>,
): Promise<void> {
  let firstError: ConsultError | undefined
  let failureCount = 0
  for await (const batch of splitIntoBatches(items, batchSize)) {
    try {
      await sendWithSplitting(batch, (part) => sendBatch(part).then(() => []))
      failureCount = 0
    } catch (error) {
      if (!(error instanceof ConsultError) || ++failureCount === MAX_CONSECUTIVE_FAILURES)
        throw error
      firstError ??= error
    }
  }
  if (firstError) throw firstError
}

/** Returns how many of `totalCount` items one run can remove without --force. */
export const getRemovalLimit = (totalCount: number, minLimit = 2): number =>
  Math.max(minLimit, Math.floor(totalCount / 10))

export async function recordImportRun(
  admin: ConsultAdmin,
  source: string,
  report: Report,
): Promise<void> {
  if (report.dryRun || report.errors.count) return
  await callRoute(admin, IMPORT_ROUTES.noteImport, { source, type: report.type, ...report.counts })
}
