import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { builtinModules } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { build } from 'esbuild'
import { convertV4MiniflareOptions, Miniflare } from 'miniflare'
import { unstable_readConfig, unstable_splitSqlQuery } from 'wrangler'
import { generateSecret } from '../src/cli/dev/dev-vars.ts'
import { OFFLINE_ENV } from '../src/cli/wrangler.ts'
import { ApiClient } from './api-client.ts'

const ROOT = join(import.meta.dirname, '..')

export interface Server {
  api: ApiClient
  /** The time from starting workerd to its first response, without the migrations. */
  startMs: number
  stop(): Promise<void>
}

/**
 * Starts Consult and the baselines directly in workerd, with an empty database. `wrangler dev`
 * would add its proxy to every request. `workspacePath` is relative to the repository.
 */
export async function startServer(
  vars: Record<string, string> = {},
  workspacePath = 'readers/index.ts',
): Promise<Server> {
  Object.assign(process.env, OFFLINE_ENV)
  const directory = mkdtempSync(join(tmpdir(), 'consult-bench-'))
  const outdir = join(directory, 'build')
  await build({
    entryPoints: [join(ROOT, 'bench/worker/index.ts')],
    outdir,
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['node:*', 'cloudflare:*', ...builtinModules],
    // CommonJS dependencies call `require` for Node's built-in modules, which ESM does not define.
    banner: { js: "const require = process.getBuiltinModule('module').createRequire('/')" },
    loader: { '.wasm': 'copy', '.gz': 'copy' },
    plugins: [
      {
        name: 'workspace',
        setup: ({ onResolve }) =>
          onResolve({ filter: /\/readers\/index\.ts$/ }, () => ({
            path: join(ROOT, workspacePath),
          })),
      },
    ],
    logLevel: 'error',
  })
  const listModules = (extension: string, type: 'CompiledWasm' | 'Data') =>
    readdirSync(outdir)
      .filter((name) => name.endsWith(extension))
      .map((name) => ({ type, path: join(outdir, name) }))
  const config = unstable_readConfig({ config: join(ROOT, 'wrangler.toml') })
  const adminKey = generateSecret()
  const startTime = performance.now()
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      modulesRoot: outdir,
      modules: [
        { type: 'ESModule', path: join(outdir, 'index.js') },
        ...listModules('.wasm', 'CompiledWasm'),
        ...listModules('.gz', 'Data'),
      ],
      compatibilityDate: config.compatibility_date,
      bindings: { ADMIN_KEY: adminKey, TOKEN_SECRET: generateSecret(), ...vars },
      d1Databases: ['DB'],
      kvNamespaces: ['CACHE'],
      r2Buckets: ['FILES'],
      queueProducers: { BACKGROUND: 'background' },
      queueConsumers: { background: { maxBatchSize: 100, maxBatchTimeout: 0 } },
      durableObjects: { CONVERSATIONS: { className: 'Conversation', useSQLite: true } },
      unsafeDirectSockets: [{ host: '127.0.0.1', port: 0 }],
      resourcePersistencePath: join(directory, 'state'),
      inspectorPort: process.env.INSPECT ? Number(process.env.INSPECT) : undefined,
    }),
  )
  const api = new ApiClient((await miniflare.unsafeGetDirectURL()).origin, adminKey)
  const launchMs = performance.now() - startTime

  // The first request resumes background work, so the migrations must precede it.
  const database = await miniflare.getD1Database('DB')
  for (const name of readdirSync(join(ROOT, 'migrations')).sort()) {
    const queries = unstable_splitSqlQuery(readFileSync(join(ROOT, 'migrations', name), 'utf8'))
    await database.batch(queries.map((query) => database.prepare(query)))
  }
  const requestTime = performance.now()
  await api.sendRequest('', 'GET', '/openapi.json')
  const startMs = launchMs + performance.now() - requestTime
  const stopServer = async (): Promise<void> => {
    api.close()
    await miniflare.dispose()
    rmSync(directory, { recursive: true })
  }
  return { api, startMs, stop: stopServer }
}
