import { join } from 'node:path'
import { SECRET_NAMES } from '../../common/secrets.ts'
import { printMissingQueueConfig } from '../background-queue.ts'
import { checkProject } from '../check.ts'
import { CommandError } from '../errors.ts'
import { formatFlags, OFFLINE_ENV, readWranglerConfig, Wrangler } from '../wrangler.ts'
import { requestHealthCheck, WranglerOutput } from './health-check.ts'
import { prepareResources, uploadWorker } from './resources.ts'
import { listSecretNames, PendingSecrets } from './secrets.ts'

interface DeployOptions {
  env?: string
  dryRun?: boolean
  importKey?: boolean
  mintKey?: boolean
}

/**
 * Migrates before uploading, so that new code never runs on an old schema, and uploads new secrets
 * with the code. Each step reads the account's state first, so a failed deploy can be repeated.
 */
export async function deployProject(
  root: string,
  { env, dryRun, importKey, mintKey }: DeployOptions,
): Promise<void> {
  await checkProject(root)
  if (dryRun) Object.assign(process.env, OFFLINE_ENV)
  const config = await readWranglerConfig({ env })
  // `r2 bucket list` does not read the configuration file.
  const account = {
    CLOUDFLARE_ACCOUNT_ID: config.account_id,
    CLOUDFLARE_COMPLIANCE_REGION: config.compliance_region,
  }
  using output = new WranglerOutput()
  const variables = { ...account, WRANGLER_OUTPUT_FILE_DIRECTORY: output.directory }
  const wrangler = new Wrangler(root, formatFlags({ env }), variables)
  // A build error should stop the deploy before the database is migrated.
  await wrangler.runCommand('deploy', '--dry-run')
  const profilePath = join(root, '.wrangler', 'startup.cpuprofile')
  if (dryRun) {
    await wrangler.runCommand('check', 'startup', '--outfile', profilePath)
    return printMissingQueueConfig(config)
  }

  // Workers Builds overrides the name for `wrangler deploy`, but not for `wrangler secret list`.
  // That command would append `--env` to `--name`, so the environment is passed as a variable.
  const overrideName = process.env.WRANGLER_CI_OVERRIDE_NAME
  const secretsWrangler = overrideName
    ? new Wrangler(root, formatFlags({ name: overrideName }), { CLOUDFLARE_ENV: env })
    : wrangler
  const workerName = overrideName ?? config.name ?? ''
  const existingNames = await listSecretNames(secretsWrangler)
  const target = { wrangler, config, workerName, workerExists: existingNames !== undefined }
  const buckets = await prepareResources(target)
  await wrangler.runCommand('d1', 'migrations', 'apply', 'DB', '--remote', '--force')

  const requiredNames = [
    ...SECRET_NAMES,
    ...(importKey ? ['IMPORT_KEY'] : []),
    ...(mintKey ? ['MINT_KEY'] : []),
  ]
  const missingNames = requiredNames.filter((name) => !existingNames?.includes(name))
  const secrets = new PendingSecrets(root, workerName)
  await secrets.uploadSecrets(missingNames, (path) =>
    uploadWorker(target, buckets, formatFlags({ 'secrets-file': path })),
  )
  await requestHealthCheck(output.findDeployedOrigin())
  printMissingQueueConfig(config)
  if (secrets.isEmpty) return
  // Wrangler also exits with 0 when one of its prompts is declined.
  const deployedNames = (await listSecretNames(secretsWrangler)) ?? []
  const unsetNames = missingNames.filter((name) => !deployedNames.includes(name))
  if (unsetNames.length)
    throw new CommandError(`Wrangler did not set ${unsetNames.join(', ')}. Deploy again.`)
  secrets.archiveSecrets(deployedNames)
}
