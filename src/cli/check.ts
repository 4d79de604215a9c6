import { execFile } from 'node:child_process'
import type { Demo, WorkspaceDefinition } from '../tools/definitions.ts'
import { compileWorkspace, type Workspace } from '../tools/workspace.ts'
import { printMissingQueueConfig } from './background-queue.ts'
import { CommandError } from './errors.ts'
import { findSourceLocation, formatStackLocation, loadWorkspace } from './load-workspace.ts'
import { printWarning } from './output.ts'
import { resolvePackageBin } from './paths.ts'
import { readWranglerConfig } from './wrangler.ts'

/** Runs `consult check`. Problems in the wrangler configuration are warnings, not errors. */
export async function runCheck(root: string): Promise<void> {
  // Wrangler sets this for its build command, which runs on each save. Loading wrangler takes most
  // of a second, and `consult start` and `consult deploy` print the same warning once.
  const isBuildCommand = process.env.WRANGLER_COMMAND !== undefined
  const [{ workspace }, config] = await Promise.all([
    checkProject(root),
    isBuildCommand
      ? undefined
      : readWranglerConfig({}).catch(({ message }) => printWarning(message)),
  ])
  const { schema, readers, tools } = workspace
  console.log(
    `Checked ${schema.types.size} types, ${readers.size} readers and ${tools.size} tools.`,
  )
  if (config) printMissingQueueConfig(config)
}

/**
 * Loads, compiles and type-checks `readers/`. Throws a `CommandError` with one line per issue,
 * which names its file and its reader or tool.
 */
export async function checkProject(root: string): Promise<{ workspace: Workspace; demo?: Demo }> {
  const [{ definition, demo }, typeErrors] = await Promise.all([
    loadWorkspace(root),
    runTypeChecker(root),
  ])
  const { workspace, issues } = compileWorkspace(definition)
  const issueLines = issues.map(({ origin, name, message, conflictingOrigin }) => {
    const line = `${formatStackLocation(root, origin)}: ${name}: ${message}`
    if (!conflictingOrigin) return line
    return `${line} The other is at ${formatStackLocation(root, conflictingOrigin)}.`
  })
  // Type errors repeat these issues less clearly, so they are reported only if there are none.
  const lines = issues.length
    ? issueLines
    : typeErrors.flatMap((error) => formatTypeError(root, definition, error) ?? [])
  if (lines.length) throw new CommandError(lines.join('\n'))
  return { workspace, demo }
}

function runTypeChecker(root: string): Promise<string[]> {
  const command = [resolvePackageBin(root, 'typescript', 'tsc'), '--noEmit', '--pretty', 'false']
  return new Promise((resolve) => {
    execFile(process.execPath, command, { cwd: root }, (error, stdout) =>
      resolve(error ? (stdout || error.message).trim().split(/\n(?=\S)/) : []),
    )
  })
}

/**
 * Adds the name of the enclosing reader or tool to `error`: the last one that starts above it in
 * its file. Returns undefined for an error in a file outside `readers/`.
 */
function formatTypeError(
  root: string,
  { definitions }: WorkspaceDefinition,
  error: string,
): string | undefined {
  const [, file, line, message] = /^(.+?)\((\d+),\d+\): error TS\d+: (.*)$/s.exec(error) ?? []
  if (!file) return error
  if (!file.startsWith('readers/')) return undefined
  const enclosing = definitions.findLast(({ origin }) => {
    const location = findSourceLocation(root, origin)
    return location?.file === file && location.line <= Number(line)
  })
  return `${file}:${line}: ${enclosing ? `${enclosing.name}: ` : ''}${message}`
}
