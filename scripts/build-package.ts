// Compiles src/ to dist/, because Node does not strip types under node_modules. It is not bundled,
// so imports of libraries and WebAssembly remain for each project's wrangler to resolve.
import { execFileSync } from 'node:child_process'
import { copyFileSync, globSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { PACKAGE_ROOT, resolvePackageBin } from '../src/cli/paths.ts'

rmSync(join(PACKAGE_ROOT, 'dist'), { recursive: true, force: true })
await import('./build-console.ts')
const command = [resolvePackageBin(PACKAGE_ROOT, 'typescript', 'tsc'), '-p', 'tsconfig.build.json']
execFileSync(process.execPath, command, { cwd: PACKAGE_ROOT, stdio: 'inherit' })
for (const path of globSync('**/*.wasm', { cwd: join(PACKAGE_ROOT, 'src') }))
  copyFileSync(join(PACKAGE_ROOT, 'src', path), join(PACKAGE_ROOT, 'dist', path))
