import { globSync, mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { printWarning } from '../output.ts'
import { readOptionalFile } from '../paths.ts'

const REQUEST_TIMEOUT_MS = 10_000

// A workers.dev URL, a custom domain, or a route that covers one whole host.
const ORIGIN_TARGET = /^(https?:\/\/)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)(?:\/\*)?(?: \(|$)/

/** The files in which wrangler records its commands' results, one JSON object per line. */
export class WranglerOutput implements Disposable {
  readonly #temporaryDirectory = mkdtempDisposableSync(join(tmpdir(), 'consult-deploy-'))
  /** Workers Builds and other CI systems choose the location, and read the files too. */
  readonly directory = process.env.WRANGLER_OUTPUT_FILE_DIRECTORY || this.#temporaryDirectory.path

  /** Returns the first origin among the targets of the last `wrangler deploy`. */
  findDeployedOrigin(): string | undefined {
    const { WRANGLER_OUTPUT_FILE_PATH: configuredPath } = process.env
    // A generated file name begins with its creation time.
    const paths = configuredPath
      ? [configuredPath]
      : globSync('wrangler-output-*.json', { cwd: this.directory })
          .sort()
          .map((name) => join(this.directory, name))
    const entries: { type: string; targets?: string[] }[] = paths
      .flatMap((path) => readOptionalFile(path).split('\n'))
      .flatMap((line) => (line ? JSON.parse(line) : []))
    const targets = entries.findLast(({ type }) => type === 'deploy')?.targets ?? []
    for (const target of targets) {
      const [, scheme = 'https://', host] = ORIGIN_TARGET.exec(target) ?? []
      if (host && !target.includes('production: disabled')) return scheme + host
    }
  }

  [Symbol.dispose](): void {
    this.#temporaryDirectory.remove()
  }
}

/** Sends the first request, which resumes background work. A failure only prints a note. */
export async function requestHealthCheck(origin: string | undefined): Promise<void> {
  const failure = origin ? await findHealthFailure(origin) : 'wrangler reported no address for it'
  if (!failure) return console.log(`${origin}/health responded with 200.`)
  printWarning(
    `Note: the Worker's /health was not confirmed: ${failure}. ` +
      'Background work resumes on its first request, or in the hourly cron.',
  )
}

async function findHealthFailure(origin: string): Promise<string | undefined> {
  try {
    // A redirect leads to a sign-in page in front of the Worker, which would respond with 200.
    const response = await fetch(`${origin}/health`, {
      redirect: 'manual',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    })
    await response.body?.cancel()
    return response.ok ? undefined : `${origin} responded with ${response.status}`
  } catch (error) {
    const { message, cause } = error as Error
    return `the request to ${origin} failed (${cause instanceof Error ? cause.message : message})`
  }
}
