import { formatCount, formatCountWithNoun } from '../common/text/strings.ts'
import { BACKGROUND_ROUTES, type TaskSummary } from '../wire/background.ts'
import { IMPORT_ROUTES, type ImportRun } from '../wire/imports.ts'
import { printJson, printWarning } from './output.ts'
import { callRoute, createAdminClient, type RemoteOptions } from './remote.ts'

interface StatusOptions extends RemoteOptions {
  /** In hours. */
  maxAge?: number
  json?: boolean
}

const HOUR_MS = 60 * 60 * 1000
const HEADER = ['Source', 'Type', 'Last success', 'Created', 'Updated', 'Unchanged', 'Deleted']

/**
 * Prints the last import of each of `sources`, or of all if it is empty, and the progress of
 * background work. Returns the exit code.
 */
export async function printStatus(sources: string[], options: StatusOptions): Promise<number> {
  const { maxAge, json } = options
  const admin = createAdminClient(options)
  const status = await callRoute(admin, IMPORT_ROUTES.listImports)
  const { tasks } = await callRoute(admin, BACKGROUND_ROUTES.listBackgroundTasks)
  const imports = status.imports.filter(({ source }) => !sources.length || sources.includes(source))
  if (json) printJson({ ...status, imports, tasks })
  else if (!status.imports.length) console.log('No import with a --source has succeeded yet.')
  else console.log(formatTable(imports))
  if (!json) for (const task of tasks) console.log(describeTask(task))

  const warnings = sources
    .filter((name) => !imports.some(({ source }) => source === name))
    .map((name) => `'${name}' has never succeeded.`)
  if (maxAge !== undefined) warnings.push(...describeStaleImports(imports, maxAge))
  if (status.unfinishedRestore)
    warnings.push("A restore has not finished. Run 'consult restore' again to resume it.")
  for (const warning of warnings) printWarning(warning)
  return warnings.length ? 1 : 0
}

function describeTask({ kind, count, completed, total, retrying }: TaskSummary): string {
  const parts = [`${formatCountWithNoun(count, 'task')} unfinished`]
  if (total) parts.push(`${Math.floor((100 * completed) / total)}% done`)
  if (retrying) parts.push(`${formatCount(retrying)} retrying after an error in the log`)
  return `Background work '${kind}': ${parts.join(', ')}.`
}

function describeStaleImports(imports: ImportRun[], maxAgeHours: number): string[] {
  if (!imports.length) return [`No import has succeeded in the last ${maxAgeHours} hours.`]
  return imports
    .filter(({ at }) => Date.now() - Date.parse(at) > maxAgeHours * HOUR_MS)
    .map(
      ({ source, type, at }) =>
        `${type} from '${source}' last succeeded at ${at}, over ${maxAgeHours} hours ago.`,
    )
}

function formatTable(imports: ImportRun[]): string {
  const rows = imports
    .toSorted((a, b) => a.source.localeCompare(b.source))
    .map(({ source, type, at, created, updated, unchanged, deleted }) => [
      source,
      type,
      `${at.slice(0, 19)}Z`,
      ...[created, updated, unchanged, deleted].map(formatCount),
    ])
  const widths = HEADER.map((name, column) =>
    Math.max(name.length, ...rows.map((row) => row[column]?.length ?? 0)),
  )
  const formatRow = (row: string[]): string =>
    row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')
  return [HEADER, ...rows].map((row) => formatRow(row).trimEnd()).join('\n')
}
