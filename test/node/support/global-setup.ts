import { execFile } from 'node:child_process'
import { mkdtempDisposableSync, readdirSync, readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { unstable_getMiniflareWorkerOptions, unstable_splitSqlQuery } from 'wrangler'
import { writeWorkerConfig } from '../../upgrade/support/worker-config.ts'

const ROOT = join(import.meta.dirname, '../../..')

function readMigrationStatements() {
  const directory = join(ROOT, 'migrations')
  return readdirSync(directory)
    .sort()
    .flatMap((name) => unstable_splitSqlQuery(readFileSync(join(directory, name), 'utf8')))
}

/** Bundles the Worker with wrangler once per run, and provides the result to `startTestWorker`. */
export default async function buildWorker(project) {
  const directory = mkdtempDisposableSync(join(tmpdir(), 'consult-build-'))
  const configPath = writeWorkerConfig(directory.path, join(import.meta.dirname, 'worker-entry.ts'))
  const args = ['deploy', '--dry-run', '--config', configPath, '--outdir', directory.path]
  const runWrangler = () => promisify(execFile)(join(ROOT, 'node_modules/.bin/wrangler'), args)
  await runWrangler()
  project.onTestsRerun(runWrangler)

  const listModules = (extension, type) =>
    readdirSync(directory.path)
      .filter((name) => name.endsWith(extension))
      .map((name) => ({ type, path: join(directory.path, name) }))
  project.provide('workerBuild', {
    migrationStatements: readMigrationStatements(),
    workerOptions: {
      ...unstable_getMiniflareWorkerOptions(configPath).workerOptions,
      modulesRules: undefined,
      modulesRoot: directory.path,
      modules: [
        { type: 'ESModule', path: join(directory.path, 'worker-entry.js') },
        ...listModules('.wasm', 'CompiledWasm'),
        ...listModules('.bin', 'Data'),
      ],
    },
  })
  return () => directory.remove()
}
