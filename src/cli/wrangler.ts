import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { dirname } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { CommandError } from './errors.ts'
import { resolvePackageBin } from './paths.ts'

/** Disables wrangler's outbound requests, so that local commands work without a network. */
export const OFFLINE_ENV = {
  WRANGLER_SEND_METRICS: 'false',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  WRANGLER_HIDE_BANNER: 'true',
}

interface DatabaseBinding {
  binding: string
  database_id?: string
  preview_database_id?: string
  database_name?: string
  jurisdiction?: string
}

/** The part of wrangler's normalized configuration that Consult reads. */
export interface WranglerConfig {
  name?: string
  configPath?: string
  targetEnvironment?: string
  account_id?: string
  compliance_region?: string
  compatibility_date?: string
  d1_databases: DatabaseBinding[]
  kv_namespaces: { binding: string; id?: string }[]
  r2_buckets: { binding: string; bucket_name?: string; jurisdiction?: string }[]
  queues: { producers?: { binding: string; queue?: string }[]; consumers?: { queue: string }[] }
}

/** Reads the configuration that wrangler selects for these values of `--config` and `--env`. */
export async function readWranglerConfig(selection: {
  config?: string
  env?: string
}): Promise<WranglerConfig> {
  const { unstable_readConfig } = await import('wrangler')
  try {
    // The wrangler commands that follow print the same warnings.
    return unstable_readConfig(selection, { hideWarnings: true })
  } catch (error) {
    throw new CommandError(`The wrangler configuration is invalid: ${(error as Error).message}`)
  }
}

/** The directory against which wrangler resolves the relative paths of `config`. */
export const getConfigDirectory = ({ configPath = '.' }: WranglerConfig): string =>
  dirname(configPath)

export const findDatabaseBinding = (config: WranglerConfig): DatabaseBinding | undefined =>
  config.d1_databases.find(({ binding }) => binding === 'DB')

/** The name that wrangler gives the resource of a binding that names none. */
export const getDefaultResourceName = (workerName: string, binding: string): string =>
  `${workerName}-${binding.toLowerCase().replaceAll('_', '-')}`

/** Returns `--NAME=VALUE` for each of `options` that is defined. */
export const formatFlags = (options: Record<string, string | undefined>): string[] =>
  Object.entries(options).flatMap(([name, value]) =>
    value === undefined ? [] : `--${name}=${value}`,
  )

/** A wrangler command that failed. `output` holds the text that was captured from it. */
class WranglerError extends CommandError {
  readonly output: string

  constructor(args: string[], output: string, isOutputPrinted: boolean) {
    super(`'wrangler ${args.join(' ')}' failed.${isOutputPrinted ? '' : `\n${output}`}`)
    this.output = output
  }
}

export const matchErrorOutput = (error: unknown, pattern: RegExp): RegExpExecArray | null =>
  error instanceof WranglerError ? pattern.exec(error.output) : null

/** Runs the wrangler installed in `root`, with `flags` and environment `variables` each time. */
export class Wrangler {
  readonly #root: string
  readonly #flags: string[]
  readonly #variables: Record<string, string | undefined>

  constructor(root: string, flags: string[], variables: Record<string, string | undefined> = {}) {
    this.#root = root
    this.#flags = flags
    this.#variables = Object.fromEntries(Object.entries(variables).filter(([, value]) => value))
  }

  /** Runs a command on the terminal, where it can prompt. */
  async runCommand(...args: string[]): Promise<void> {
    await this.#spawnCommand(args, 'inherit')
  }

  /** Runs a command without printing anything, and returns its standard output. */
  readOutput(...args: string[]): Promise<string> {
    return this.#spawnCommand(args, 'pipe')
  }

  /** Returns the JSON array that a command prints, ignoring any notices around it. */
  async readList<Item>(...args: string[]): Promise<Item[]> {
    const output = await this.readOutput(...args)
    const json = /^\[(?:\]|$.*^\])/ms.exec(output)?.[0]
    if (!json) throw new WranglerError(args, output, false)
    return JSON.parse(json)
  }

  async #spawnCommand(args: string[], stdio: 'inherit' | 'pipe'): Promise<string> {
    const command = [resolvePackageBin(this.#root, 'wrangler', 'wrangler'), ...args, ...this.#flags]
    const child = spawn(process.execPath, command, {
      cwd: this.#root,
      env: { ...process.env, ...this.#variables },
      stdio: [stdio === 'pipe' ? 'ignore' : stdio, stdio, 'pipe'],
    })
    const output = { stdout: '', stderr: '' }
    for (const name of ['stdout', 'stderr'] as const)
      child[name]?.setEncoding('utf8').on('data', (chunk: string) => (output[name] += chunk))
    if (stdio === 'inherit') child.stderr?.pipe(process.stderr)
    const [exitCode] = await once(child, 'close')
    if (exitCode === 0) return stripVTControlCharacters(output.stdout)
    throw new WranglerError(
      args,
      stripVTControlCharacters(output.stdout + output.stderr),
      stdio === 'inherit',
    )
  }
}
