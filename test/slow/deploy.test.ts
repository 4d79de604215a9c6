import { mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { spawnCli } from '../node/support/cli.ts'
import { createScratchProject } from '../node/support/project.ts'
import { startHttpServer } from '../support/http-server.ts'
import { startCloudflareApi } from './support/cloudflare-api.ts'

const BINDINGS = `
d1_databases = [
  { binding = "DB", database_name = "acme", migrations_dir = "schema", jurisdiction = "eu" },
]
kv_namespaces = [{ binding = "CACHE" }]
r2_buckets = [{ binding = "FILES" }]`

const formatQueues = (queue) => `
queues.producers = [{ binding = "BACKGROUND", queue = "${queue}" }]
queues.consumers = [{ queue = "${queue}" }]`

// The Worker's only address is `workerUrl`, so that the health check stays on loopback.
const formatConfig = (workerUrl) => `
workers_dev = false
routes = [{ pattern = "${workerUrl}/*", zone_id = "zone" }]
name = "acme"
main = "empty.js"
compatibility_date = "2026-12-01"
triggers = { crons = ["17 * * * *"] }
exports = { Conversation = { type = "durable-object", storage = "sqlite" } }
${BINDINGS}${formatQueues('acme-background')}
[env.staging]
${BINDINGS}${formatQueues('acme-staging-background')}`

const createQueue = (consumer) => ({
  queue_id: 'queue',
  queue_name: 'acme-background',
  consumers: [{ consumer_id: 'consumer', ...consumer }],
})

const createSecret = (name) => ({ [name]: { type: 'secret_text', name, text: `existing ${name}` } })

/** Uses real wrangler and a mock API. The Worker is empty, since bundling and checking are slow. */
async function createFixture(initialState) {
  const { account, url } = await startCloudflareApi(initialState)
  const worker = { status: 200, requestPaths: [] }
  const workerServer = await startHttpServer((request, response) => {
    worker.requestPaths.push(request.url)
    if (worker.status) response.writeHead(worker.status).end()
    else response.destroy()
  })
  onTestFinished(workerServer.stop)
  const project = createScratchProject()
  mkdirSync(join(project.cwd, 'schema'))
  project.writeFile('schema/0001.sql', 'SELECT 1;')
  project.writeFile('wrangler.toml', formatConfig(workerServer.url))
  project.writeFile('empty.js', 'export class Conversation {}\nexport default { queue() {} }')
  project.writeFile(
    'tsconfig.json',
    '{"compilerOptions": {"allowJs": true, "lib": ["es5"]}, "files": ["empty.js"]}',
  )
  const variables = {
    CLOUDFLARE_API_BASE_URL: url,
    CLOUDFLARE_API_TOKEN: 'mock-token',
    CLOUDFLARE_ACCOUNT_ID: '0'.repeat(32),
    WRANGLER_SEND_ERROR_REPORTS: 'false',
    WRANGLER_CACHE_DIR: join(project.cwd, 'cache'),
    NODE_COMPILE_CACHE: join(project.cwd, 'cache'),
    XDG_CONFIG_HOME: project.cwd,
  }
  return {
    account,
    worker,
    project,
    variables,
    async runDeploy(expectedExitCode, ...args) {
      const { exitCode, stdout, stderr } = await spawnCli(
        project.cwd,
        ['deploy', ...args],
        variables,
      )
      expect(exitCode, `${account.failingRoute}\n${stdout}${stderr}`).toBe(expectedExitCode)
      return stdout + stderr
    },
    listSecretFiles: () =>
      readdirSync(join(project.cwd, '.wrangler')).flatMap((name) =>
        /^secrets/.test(name) ? `.wrangler/${name}` : [],
      ),
  }
}

test('a first deploy resumes with the same resources and secrets after each failure', async () => {
  const { account, project, runDeploy, listSecretFiles } = await createFixture()
  const originalConfig = project.readFile('wrangler.toml')
  const readSavedSecrets = () => listSecretFiles().map((path) => JSON.parse(project.readFile(path)))
  async function expectFailedDeploy(route) {
    account.failingRoute = route
    expect(await runDeploy(1, '--env', 'staging')).toContain('code: 10013')
  }
  await expectFailedDeploy('POST d1/database')
  await expectFailedDeploy('POST d1/database/*/query')
  expect([account.namespaces, account.workers]).toEqual([[], {}])
  await expectFailedDeploy('POST storage/kv/namespaces')
  const [secrets] = readSavedSecrets()
  await expectFailedDeploy('POST r2/buckets')
  await expectFailedDeploy('POST queues')
  await expectFailedDeploy('PUT workers/scripts/*')
  await expectFailedDeploy('POST queues/*/consumers')
  account.failingRoute = undefined
  const output = await runDeploy(0, '--env', 'staging')

  expect(account).toMatchObject({
    databases: [{ name: 'acme', jurisdiction: 'eu' }],
    migrations: ['0001.sql'],
    namespaces: [{ title: 'acme-staging-cache' }],
    buckets: [{ name: 'acme-staging-files' }],
    queues: [{ queue_name: 'acme-staging-background', consumers: [{ script: 'acme-staging' }] }],
  })
  expect(account.workers['acme-staging']).toMatchObject({
    DB: { database_id: account.databases[0].uuid },
    CACHE: { namespace_id: account.namespaces[0].id },
    FILES: { bucket_name: 'acme-staging-files' },
    ADMIN_KEY: { text: secrets.ADMIN_KEY },
    TOKEN_SECRET: { text: secrets.TOKEN_SECRET },
  })
  expect(readSavedSecrets()).toEqual([secrets])
  expect(output).toContain(listSecretFiles()[0])
  expect(output).not.toContain(secrets.ADMIN_KEY)
  expect(project.readFile('wrangler.toml')).toBe(originalConfig)
})

test('a first deploy saves its secrets in a file that only the owner can read', async () => {
  const { project, runDeploy, listSecretFiles } = await createFixture()
  await runDeploy(0)
  expect(statSync(join(project.cwd, listSecretFiles()[0])).mode & 0o077).toBe(0)
})

test('a deploy requests /health once, at the address that wrangler reports', async () => {
  const { worker, runDeploy } = await createFixture()
  expect(await runDeploy(0)).toContain('/health responded with 200')
  expect(worker.requestPaths).toEqual(['/health'])
})

test.each([
  ['responds with an error', 503, 'responded with 503'],
  ['closes the connection', undefined, 'failed (other side closed)'],
])('a deploy succeeds with a note if /health %s', async (_, status, expectedMessage) => {
  const { worker, runDeploy } = await createFixture()
  worker.status = status
  expect(await runDeploy(0)).toContain(expectedMessage)
})

test("a deploy writes wrangler's output to the directory that CI selects", async () => {
  const { worker, project, variables, runDeploy } = await createFixture()
  variables.WRANGLER_OUTPUT_FILE_DIRECTORY = join(project.cwd, 'output')
  await runDeploy(0)
  const files = readdirSync(variables.WRANGLER_OUTPUT_FILE_DIRECTORY)
  expect(files.map((name) => project.readFile(`output/${name}`)).join()).toContain('"targets"')
  expect(worker.requestPaths).toEqual(['/health'])
})

test('a deploy without the queue prints lines with which the next one creates it', async () => {
  const { account, project, runDeploy } = await createFixture()
  project.replaceText('wrangler.toml', formatQueues('acme-staging-background'), '')
  const [lines] = /^\[\[env.*max_concurrency = 1$/ms.exec(await runDeploy(0, '--env', 'staging'))
  expect(account.queues).toEqual([])
  project.writeFile('wrangler.toml', `${project.readFile('wrangler.toml')}\n${lines}`)
  expect(await runDeploy(0, '--env', 'staging')).not.toContain('is not configured')
  expect(account.queues).toMatchObject([{ consumers: [{ script: 'acme-staging' }] }])
})

test("a Worker that 'wrangler secret put' created reuses a failed deploy's resources", async () => {
  const { account, runDeploy } = await createFixture({
    workers: { acme: createSecret('MODEL_KEY') },
    databases: [{ uuid: 'd1', name: 'acme', jurisdiction: 'eu', created_at: '2026-01-01' }],
    namespaces: [{ id: 'kv', title: 'acme-cache' }],
    buckets: [{ name: 'acme-files', creation_date: '2026-01-02' }],
  })
  await runDeploy(0)
  expect(account.workers.acme).toMatchObject({
    CACHE: { namespace_id: 'kv' },
    FILES: { bucket_name: 'acme-files' },
  })
})

test("a redeploy under Workers Builds keeps the Worker's bindings and secrets", async () => {
  const bindings = {
    ...createSecret('ADMIN_KEY'),
    ...createSecret('TOKEN_SECRET'),
    CACHE: { type: 'kv_namespace', name: 'CACHE', namespace_id: 'custom' },
    FILES: { type: 'r2_bucket', name: 'FILES', bucket_name: 'custom' },
  }
  const { account, variables, runDeploy } = await createFixture({
    workers: { renamed: bindings },
    databases: [{ uuid: 'd1', name: 'acme', jurisdiction: 'eu', created_at: '2026-01-01' }],
    namespaces: [{ id: 'unused', title: 'renamed-cache' }],
    buckets: [{ name: 'renamed-files', creation_date: '2026-01-02' }],
  })
  variables.WRANGLER_CI_OVERRIDE_NAME = 'renamed'
  await runDeploy(0, '--import-key', '--env', 'staging')
  expect(account.workers.renamed).toMatchObject({
    ...bindings,
    IMPORT_KEY: { text: expect.stringMatching(/^.{43}$/) },
  })
})

test.each([
  ['R2 is not enabled', { isR2Enabled: false }, 'R2 is not enabled'],
  [
    "another application's bucket has the default name",
    { buckets: [{ name: 'acme-files', creation_date: '2020-01-01' }] },
    'Set bucket_name',
  ],
  [
    'the database is in another jurisdiction',
    { databases: [{ uuid: 'd1', name: 'acme', jurisdiction: null }] },
    "jurisdiction 'default', not 'eu'",
  ],
  [
    'another Worker consumes the queue',
    { queues: [createQueue({ type: 'worker', script: 'billing' })] },
    "Queue 'acme-background' is consumed by the Worker 'billing'",
  ],
  [
    'the queue has a pull consumer',
    { queues: [createQueue({ type: 'http_pull' })] },
    'is consumed by an HTTP pull consumer',
  ],
  ['the queues cannot be listed', { failingRoute: 'GET queues' }, "'wrangler queues consumer list"],
  [
    'the secrets cannot be listed',
    { workers: { acme: {} }, failingRoute: 'GET workers/scripts/*/secrets' },
    "'wrangler secret list",
  ],
])('a deploy changes nothing if %s', async (_, initialState, expectedMessage) => {
  const { account, runDeploy } = await createFixture(initialState)
  const expectedState = structuredClone(account)
  expect(await runDeploy(1)).toContain(expectedMessage)
  expect(account).toEqual(expectedState)
})
