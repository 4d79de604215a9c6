import { globSync, mkdirSync, mkdtempDisposableSync } from 'node:fs'
import { setSourceMapsSupport } from 'node:module'
import { extname, join, relative, sep } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { type BuildFailure, build, type Plugin } from 'esbuild'
import type { Demo, WorkspaceDefinition } from '../tools/definitions.ts'
import { CommandError } from './errors.ts'

interface SourceLocation {
  file: string
  line: number
}

const INDEX_PATH = 'readers/index.ts'
const DEMO_PATH = 'readers/demo.ts'
const STACK_FRAME = /^\s+at (?:.*? \()?(.+?):(\d+):\d+\)?$/gm

/**
 * Resolves 'consult-worker' to the copy that this CLI belongs to: the source in a checkout, and
 * `dist/` in the package. Node would need the flag `--conditions` to select the source.
 */
const ownPackagePlugin: Plugin = {
  name: 'own-package',
  setup(bundler) {
    const path = new URL(`../index${extname(import.meta.filename)}`, import.meta.url).href
    bundler.onResolve({ filter: /^consult-worker$/ }, () => ({ path, external: true }))
  },
}

const toPosixPath = (path: string): string => path.split(sep).join('/')

/** Returns the innermost frame of `stack` that is in `readers/`. */
export function findSourceLocation(root: string, stack: string): SourceLocation | undefined {
  for (const [, script = '', line] of stack.matchAll(STACK_FRAME)) {
    const path = script.startsWith('file:') ? fileURLToPath(script) : script
    const file = toPosixPath(relative(root, path))
    if (file.startsWith('readers/')) return { file, line: Number(line) }
  }
}

const formatLocation = (location?: SourceLocation | null): string =>
  location ? `${location.file}:${location.line}` : INDEX_PATH

export const formatStackLocation = (root: string, stack: string): string =>
  formatLocation(findSourceLocation(root, stack))

/** Evaluates every file in `readers/`, imported or not, to detect unregistered readers too. */
export async function loadWorkspace(
  root: string,
): Promise<{ definition: WorkspaceDefinition; demo?: Demo }> {
  const globOptions = { cwd: root, exclude: ['**/*.{test,spec,d}.*'] }
  const files = globSync('readers/**/*.{ts,mts,js,mjs}', globOptions).map(toPosixPath).sort()
  if (!files.includes(INDEX_PATH)) {
    throw new CommandError(
      `There is no ${INDEX_PATH} in ${root}. Run this in the project's directory.`,
    )
  }
  const entryLines = [
    `export { default as definition } from './${INDEX_PATH}'`,
    files.includes(DEMO_PATH) ? `export { default as demo } from './${DEMO_PATH}'` : '',
    ...files.map((file) => `import ${JSON.stringify(`./${file}`)}`),
  ]
  mkdirSync(join(root, '.wrangler'), { recursive: true })
  using outputDirectory = mkdtempDisposableSync(join(root, '.wrangler', 'check-'))
  const outfile = join(outputDirectory.path, 'workspace.mjs')
  try {
    await build({
      stdin: { contents: entryLines.join('\n'), resolveDir: root },
      absWorkingDir: root,
      outfile,
      bundle: true,
      ignoreAnnotations: true,
      format: 'esm',
      platform: 'node',
      sourcemap: 'inline',
      logLevel: 'silent',
      external: ['consult-worker/*'],
      plugins: [ownPackagePlugin],
    })
    setSourceMapsSupport(true)
    const { definition, demo } = await import(pathToFileURL(outfile).href)
    if (definition?.kind === 'workspace') return { definition, demo }
  } catch (error) {
    throw new CommandError(formatLoadError(root, error as Error | BuildFailure))
  }
  throw new CommandError(`${INDEX_PATH}: its default export must be workspace({ … }).`)
}

function formatLoadError(root: string, error: Error | BuildFailure): string {
  if (!('errors' in error))
    return `${formatStackLocation(root, error.stack ?? '')}: ${error.message}`
  const lines = error.errors.map(({ location, text }) => {
    const isInGeneratedEntry = location?.file === '<stdin>'
    return `${isInGeneratedEntry ? INDEX_PATH : formatLocation(location)}: ${text}`
  })
  return lines.join('\n')
}
