import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import { CommandError } from '../errors.ts'
import { PACKAGE_ROOT, readOptionalFile } from '../paths.ts'
import { createManifest, PACKAGE_NAME } from './manifest.ts'

interface InitOptions {
  from?: string
  install: boolean
}

const COPIED_FILES = [
  'worker.ts',
  'readers/file-entry.ts',
  'readers/note.ts',
  'readers/web-page.ts',
]
const IGNORE_PATTERNS = ['node_modules', '.wrangler', '.dev.vars*']
const MAX_NAME_LENGTH = 50

const readPackageFile = (path: string): string => readFileSync(join(PACKAGE_ROOT, path), 'utf8')
const formatJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`

export function initializeProject(directory: string, { from, install }: InitOptions): void {
  const root = resolve(directory)
  const name = deriveProjectName(root)
  const files = buildProjectFiles(name)
  // A new repository often has a README, which is kept.
  if (existsSync(join(root, 'README.md'))) files.delete('README.md')
  const conflicts = [...files.keys()].filter((file) => existsSync(join(root, file)))
  if (conflicts.length)
    throw new CommandError(`${root} already has ${conflicts.join(', ')}. Nothing was changed.`)

  files.set('package.json', formatJson(createManifest(root, name, from)))
  const patterns = readOptionalFile(join(root, '.gitignore')).split(/\r?\n/).filter(Boolean)
  files.set('.gitignore', `${[...new Set([...patterns, ...IGNORE_PATTERNS])].join('\n')}\n`)
  for (const [file, text] of files) {
    mkdirSync(dirname(join(root, file)), { recursive: true })
    writeFileSync(join(root, file), text)
  }
  if (install) installDependencies(root)
  console.log(`\nCreated a project in ${root}. Next:\n`)
  if (relative('.', root)) console.log(`  cd ${directory}`)
  if (!install) console.log('  npm install')
  console.log('  npm test\n  npm start\n')
}

/** Converts the directory's name to a valid name for a Worker and a database. */
function deriveProjectName(root: string): string {
  const words = basename(root)
    .toLowerCase()
    .match(/[a-z0-9]+/g)
  return words?.join('-').slice(0, MAX_NAME_LENGTH).replace(/-$/, '') ?? 'consult'
}

function installDependencies(root: string): void {
  if (spawnSync('npm install', { cwd: root, stdio: 'inherit', shell: true }).status === 0) return
  throw new CommandError(`The project is in ${root}, but 'npm install' failed there. Run it again.`)
}

/** Returns the content of each file of a new project, by relative path. */
function buildProjectFiles(name: string): Map<string, string> {
  const files = new Map(COPIED_FILES.map((file) => [file, readPackageFile(file)]))
  const templateDirectory = join(PACKAGE_ROOT, 'templates')
  for (const file of readdirSync(templateDirectory, { recursive: true, encoding: 'utf8' }))
    if (/\.\w+$/.test(file)) files.set(file, readPackageFile(join('templates', file)))
  // `paths` maps the package's name to its source, which only a checkout has.
  const { paths, ...compilerOptions } = JSON.parse(readPackageFile('tsconfig.json')).compilerOptions
  const tsconfig = { compilerOptions, include: ['readers', 'test', 'worker.ts'] }
  files.set('wrangler.toml', buildWranglerConfig(name))
  files.set('tsconfig.json', formatJson(tsconfig))
  return files
}

function buildWranglerConfig(name: string): string {
  const overrides = {
    name,
    database_name: name,
    command: 'npm run --silent check',
    watch_dir: 'readers',
    migrations_dir: `node_modules/${PACKAGE_NAME}/migrations`,
  }
  return Object.entries(overrides).reduce(
    (toml, [key, value]) => toml.replace(new RegExp(`^${key} = .*$`, 'm'), `${key} = "${value}"`),
    readPackageFile('wrangler.toml').replaceAll('consult-background', `${name}-background`),
  )
}
