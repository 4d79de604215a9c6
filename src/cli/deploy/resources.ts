import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { findBackgroundQueue } from '../background-queue.ts'
import { CommandError } from '../errors.ts'
import { printWarning } from '../output.ts'
import {
  findDatabaseBinding,
  formatFlags,
  getConfigDirectory,
  getDefaultResourceName,
  matchErrorOutput,
  type Wrangler,
  type WranglerConfig,
} from '../wrangler.ts'

/** A Worker to deploy, and a wrangler that selects its account and environment. */
interface DeployTarget {
  wrangler: Wrangler
  config: WranglerConfig
  workerName: string
  workerExists: boolean
}

interface RemoteDatabase {
  uuid: string
  name: string
  created_at: string
  jurisdiction?: string | null
}

/** Cloudflare names a consuming Worker in one of these properties. */
interface QueueConsumer {
  script?: string
  service?: string
}

/** By binding name, the properties that bind it to a resource which an earlier deploy created. */
type BindingOverrides = Map<string, { id: string } | { bucket_name: string }>

/**
 * Checks the account, then creates the D1 database if it is missing. `wrangler deploy` creates KV,
 * R2 and the queue, but migrations need the database before that. Returns the reusable buckets.
 */
export async function prepareResources(target: DeployTarget): Promise<BindingOverrides> {
  const { wrangler, config } = target
  const { database_id: id, database_name: name, jurisdiction } = findDatabaseBinding(config) ?? {}
  if (!id && !name)
    throw new CommandError(
      "wrangler.toml needs a D1 database with the binding 'DB' and a database_name.",
    )
  const databases = await wrangler.readList<RemoteDatabase>('d1', 'list', '--json')
  const database = databases.find((candidate) =>
    id ? candidate.uuid === id : candidate.name === name,
  )
  if (
    jurisdiction &&
    database?.jurisdiction !== undefined &&
    database.jurisdiction !== jurisdiction
  ) {
    throw new CommandError(
      `D1 database '${database.name}' is in jurisdiction ` +
        `'${database.jurisdiction ?? 'default'}', not '${jurisdiction}', and cannot be moved. ` +
        "Name a new database in wrangler.toml, or correct 'jurisdiction'.",
    )
  }
  const buckets = await findReusableBuckets(target, database)
  await assertQueueAvailable(target)
  if (!database && !id && name)
    await wrangler.runCommand(
      'd1',
      'create',
      name,
      '--no-update-config',
      ...formatFlags({ jurisdiction }),
    )
  return buckets
}

/** A queue has one consumer. Wrangler would detect a second one only after uploading the Worker. */
async function assertQueueAvailable({ wrangler, config, workerName }: DeployTarget): Promise<void> {
  const queue = findBackgroundQueue(config, workerName)
  if (!queue) return
  const consumers = await wrangler
    .readList<QueueConsumer>('queues', 'consumer', 'list', queue, '--json')
    .catch((error) => {
      if (matchErrorOutput(error, /Queue "[^"]+" does not exist/)) return []
      throw error
    })
  for (const { service, script = service } of consumers) {
    if (script === workerName) continue
    const consumerName = script ? `the Worker '${script}'` : 'an HTTP pull consumer'
    throw new CommandError(
      `Queue '${queue}' is consumed by ${consumerName}, and a queue has one consumer. In ` +
        "wrangler.toml, set 'queue' to a new name in the producer BACKGROUND and in its " +
        'consumer, then deploy again. Nothing was changed.',
    )
  }
}

async function findReusableBuckets(
  target: DeployTarget,
  database?: RemoteDatabase,
): Promise<BindingOverrides> {
  const overrides: BindingOverrides = new Map()
  for (const { binding, bucket_name, jurisdiction } of target.config.r2_buckets) {
    // Listing also checks that R2 is enabled, so it runs for a named bucket too.
    const creationTimes = await listBuckets(target, jurisdiction)
    const name = getDefaultResourceName(target.workerName, binding)
    const createdAt = creationTimes.get(name)
    if (bucket_name || createdAt === undefined) continue
    // A deploy creates the database first, so an older bucket is another app's and may be public.
    const predatesDatabase = !database || createdAt < Date.parse(database.created_at)
    if (!predatesDatabase) overrides.set(binding, { bucket_name: name })
    else if (!target.workerExists) {
      throw new CommandError(
        `R2 bucket '${name}' exists and predates this Worker's database. Set bucket_name on ` +
          `the binding '${binding}' in wrangler.toml: to '${name}' to use that bucket, ` +
          'or to a new name.',
      )
    }
  }
  return overrides
}

/** Returns each bucket's creation time in epoch ms, by name. The command has no JSON output. */
async function listBuckets(
  { wrangler, workerExists }: DeployTarget,
  jurisdiction?: string,
): Promise<Map<string, number>> {
  try {
    const output = await wrangler.readOutput(
      'r2',
      'bucket',
      'list',
      ...formatFlags({ jurisdiction }),
    )
    const rows = output.matchAll(/^name: +(\S+)\s+creation_date: +(.*)$/gm)
    return new Map(rows.map(([, name = '', createdAt = '']) => [name, Date.parse(createdAt)]))
  } catch (error) {
    if (matchErrorOutput(error, /code: 10042\b/)) {
      throw new CommandError(
        "R2 is not enabled on this account (code 10042). Enable it under 'R2 object storage' " +
          'in the Cloudflare dashboard, then deploy again. Nothing was changed.',
      )
    }
    // An existing Worker keeps its bucket, so its API token needs no R2 permission.
    if (workerExists) return new Map()
    throw error
  }
}

async function findReusableNamespaces({
  wrangler,
  config,
  workerName,
}: DeployTarget): Promise<BindingOverrides> {
  const bindings = config.kv_namespaces.filter(({ id }) => !id)
  if (!bindings.length) return new Map()
  const namespaces = await wrangler.readList<{ id: string; title: string }>(
    'kv',
    'namespace',
    'list',
  )
  return new Map(
    bindings.flatMap(({ binding }) =>
      namespaces
        .filter(({ title }) => title === getDefaultResourceName(workerName, binding))
        .map(({ id }) => [binding, { id }] as const),
    ),
  )
}

/**
 * Runs `wrangler deploy` with `flags`. Wrangler finds a resource that it created only through a
 * deployed Worker's bindings, and otherwise fails on the duplicate name, so it is bound explicitly.
 */
export async function uploadWorker(
  target: DeployTarget,
  buckets: BindingOverrides,
  flags: string[],
): Promise<void> {
  const findOverrides = async (): Promise<BindingOverrides> =>
    new Map([...buckets, ...(await findReusableNamespaces(target))])
  // An existing Worker may be bound to other resources, so override only after a conflict.
  const overrides: BindingOverrides = target.workerExists ? new Map() : await findOverrides()
  for (;;) {
    try {
      return await deployWithOverrides(target, overrides, flags)
    } catch (error) {
      const binding = matchErrorOutput(error, /Couldn't provision .+? binding "(.+?)"/)?.[1]
      const override = binding && !overrides.has(binding) && (await findOverrides()).get(binding)
      if (!override) throw error
      overrides.set(binding, override)
    }
  }
}

async function deployWithOverrides(
  { wrangler, config }: DeployTarget,
  overrides: BindingOverrides,
  flags: string[],
): Promise<void> {
  if (!overrides.size) return wrangler.runCommand('deploy', ...flags)
  const bindingNames = [...overrides.keys()].join(', ')
  printWarning(`Reusing the resources that an earlier deploy created for ${bindingNames}.`)
  const { experimental_readRawConfig } = await import('wrangler')
  const { rawConfig } = experimental_readRawConfig({ config: config.configPath })
  const environment: Partial<WranglerConfig> =
    rawConfig.env?.[config.targetEnvironment ?? ''] ?? rawConfig
  for (const entry of [...(environment.kv_namespaces ?? []), ...(environment.r2_buckets ?? [])])
    Object.assign(entry, overrides.get(entry.binding))
  // In the same directory as the original, so that its relative paths resolve.
  const path = join(getConfigDirectory(config), '.wrangler.deploy.json')
  writeFileSync(path, JSON.stringify(rawConfig))
  try {
    await wrangler.runCommand('deploy', `--config=${path}`, ...flags)
  } finally {
    rmSync(path, { force: true })
  }
}
