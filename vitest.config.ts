import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { cloudflareTest, readD1Migrations } from '@cloudflare/vitest-plugin'
import { defineConfig } from 'vitest/config'
import { OFFLINE_ENV } from './src/cli/wrangler.ts'
import { sourceConditionPlugin } from './test/support/source-condition.ts'

Object.assign(process.env, OFFLINE_ENV)

const workerd = cloudflareTest({
  main: './test/support/worker.ts',
  wrangler: { configPath: './wrangler.toml' },
  miniflare: {
    bindings: {
      ADMIN_KEY: 'admin-key-for-tests-0123456789abcdef',
      TOKEN_SECRET: 'token-secret-for-tests-0123456789abcdef',
      MIGRATIONS: await readD1Migrations('./migrations'),
    },
  },
})

/** Wrangler bundles this file by its specifier's extension, which Vite replaces when resolving. */
const ocrModelPlugin = {
  name: 'ocr-model',
  load: (id: string) =>
    id.endsWith('.traineddata.gz')
      ? `export default Uint8Array.fromBase64('${readFileSync(id, 'base64')}').buffer`
      : undefined,
}

export default defineConfig({
  plugins: [sourceConditionPlugin],
  test: {
    // The default leaves one core idle, which halves the throughput of a 2-core machine.
    maxWorkers: availableParallelism(),
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      {
        plugins: [ocrModelPlugin, workerd],
        test: {
          name: 'workerd',
          // The cache sends all modules in one message, which exceeds workerd's size limit.
          fsModuleCache: false,
          isolate: false,
          setupFiles: 'test/support/workerd-setup.ts',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{unit,node,slow,browser,package}/**'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'node',
          include: ['test/node/**/*.test.ts'],
          // Each file starts its own Worker, so files can share a process and its imports.
          isolate: false,
          globalSetup: 'test/node/support/global-setup.ts',
          testTimeout: 180_000,
          hookTimeout: 180_000,
        },
      },
    ],
  },
})
