import { randomBytes } from 'node:crypto'
import { appendFileSync, existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { parseEnv } from 'node:util'
import { SECRET_NAMES, type Secrets } from '../../common/secrets.ts'
import { CommandError } from '../errors.ts'
import { readOptionalFile } from '../paths.ts'
import { getConfigDirectory, type WranglerConfig } from '../wrangler.ts'

export const generateSecret = (): string => randomBytes(32).toString('base64url')

/** Adds missing secrets. Returns the admin key that `wrangler dev` loads, and its file's path. */
export function ensureDevVars(
  config: WranglerConfig,
  envFiles: string[],
): { adminKey: string; path: string } {
  const directory = getConfigDirectory(config)
  if (envFiles.length) return readEnvFiles(envFiles.map((file) => resolve(directory, file)))
  const path = resolve(directory, '.dev.vars')
  const secrets = addMissingSecrets(path)
  // Wrangler reads this file instead of `.dev.vars`, not in addition to it.
  const environmentPath = `${path}.${config.targetEnvironment}`
  if (!config.targetEnvironment || !existsSync(environmentPath))
    return { adminKey: secrets.ADMIN_KEY, path }
  // Copied, because the other commands read the admin key from `.dev.vars`.
  return { adminKey: addMissingSecrets(environmentPath, secrets).ADMIN_KEY, path: environmentPath }
}

/** Appends each secret that `path` lacks, from `defaults` or generated. None is ever replaced. */
function addMissingSecrets(path: string, defaults?: Secrets): Secrets {
  const text = readOptionalFile(path)
  const missingNames = SECRET_NAMES.filter((name) => !parseEnv(text)[name])
  const lines = missingNames.map((name) => `${name}=${defaults?.[name] ?? generateSecret()}\n`)
  if (lines.length)
    appendFileSync(path, (/[^\n]$/.test(text) ? '\n' : '') + lines.join(''), { mode: 0o600 })
  return parseEnv(readFileSync(path, 'utf8')) as Secrets
}

/** Never writes to an `--env-file`, which may be under version control. The last file wins. */
function readEnvFiles(paths: string[]): { adminKey: string; path: string } {
  const files = paths.map((path) => ({ path, values: parseEnv(readFileSync(path, 'utf8')) }))
  const adminFile = files.findLast(({ values }) => values.ADMIN_KEY)
  if (adminFile?.values.ADMIN_KEY && files.some(({ values }) => values.TOKEN_SECRET))
    return { adminKey: adminFile.values.ADMIN_KEY, path: adminFile.path }
  throw new CommandError(
    `--env-file replaces .dev.vars, so it must set ${SECRET_NAMES.join(' and ')}.`,
  )
}
