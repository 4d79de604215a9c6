import { existsSync, statSync } from 'node:fs'
import { UsageError } from '../errors.ts'
import { printJson, printWarning } from '../output.ts'
import { createAdminClient } from '../remote.ts'
import type { ImportJob } from './job.ts'
import { createNodeImport } from './nodes.ts'
import { type ImportOptions, validateOptions } from './options.ts'
import { reportSimilarTeams } from './similar-teams.ts'
import { createTeamImport } from './teams.ts'

/**
 * Imports in two phases, and returns the exit code. Phase 1 only removes access, and runs for every
 * input regardless of errors. Phase 2 only adds, and starts after phase 1 is complete. At every
 * instant a user's access is therefore a subset of the previous state's or of the input's.
 */
export async function runImport(path: string | undefined, options: ImportOptions): Promise<number> {
  const { teams, json, url, source, dryRun, force, revokeOnly, grantSeparator } = options
  if (!path && !teams)
    throw new UsageError('Name a file or a directory to import, or pass --teams FILE.')
  // A missing path is reported below, after the revocations of --teams.
  if (!path || existsSync(path)) validateOptions(options, path ? statSync(path) : undefined)

  const admin = createAdminClient(options)
  using resources = new DisposableStack()
  const jobs: ImportJob[] = []
  const errors: Error[] = []
  const runPhaseOne = async (pendingJob: Promise<ImportJob>): Promise<void> => {
    try {
      const job = await pendingJob
      jobs.push(job)
      await job.revokeAccess()
    } catch (error) {
      errors.push(error as Error)
    }
  }
  // With `path`, the flags that describe a file's format apply to `path` only.
  const teamOptions = path ? { url, source, dryRun, force, grantSeparator } : options
  if (teams) await runPhaseOne(createTeamImport(admin, teams, teamOptions))
  if (path) await runPhaseOne(createNodeImport(admin, path, options, resources))

  const isRejected = errors.length > 0 || jobs.some((job) => job.isRejected)
  const shouldApply = !isRejected && !revokeOnly
  // Teams go last, so that a new member never reads content that this import replaces.
  if (shouldApply) for (const job of jobs.toReversed()) await job.applyInput()
  for (const job of jobs) await job.completeReport(shouldApply)
  reportSimilarTeams(jobs)

  const reports = jobs.map(({ report }) => report)
  if (json) printJson({ imports: reports })
  else for (const report of reports) console.log(String(report))
  if (isRejected && jobs.length)
    printWarning('Nothing was imported. The summary lists the access that the input removes.')
  const lastError = errors.pop()
  for (const { message } of errors) printWarning(message)
  if (lastError) throw lastError
  return reports.some(({ errors }) => errors.count) ? 1 : 0
}
