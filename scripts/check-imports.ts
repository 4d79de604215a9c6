import { globSync, readFileSync } from 'node:fs'
import { posix } from 'node:path'

/** A directory of src/ can import only from itself and from those listed before it. */
const LAYERS = `common wire schema tabular extract provenance storage background search sql
  ingest tools conversation assistant chat durable-object auth mcp http
  client console cli testing`.split(/\s+/)

// Matches static, dynamic, type-only and side-effect imports of a relative path.
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*'(\.[^']*\.tsx?)'/g

function listImports(file: string): string[] {
  const matches = readFileSync(file, 'utf8').matchAll(RELATIVE_IMPORT)
  return Array.from(matches, ([, path = '']) => posix.join(posix.dirname(file), path))
}

/** Returns -1 for an unlisted directory. An entry point, directly in src/, can import any layer. */
function getLayerIndex(file: string): number {
  const [, directory = '', child] = file.split('/')
  return child ? LAYERS.indexOf(directory) : LAYERS.length
}

function findLayerViolations(graph: Map<string, string[]>): string[] {
  return [...graph].flatMap(([file, imports]) => {
    if (getLayerIndex(file) < 0) return `${file} is in a directory that LAYERS does not list.`
    return imports
      .filter((imported) => getLayerIndex(imported) > getLayerIndex(file))
      .map((imported) => `${file} imports ${imported}, which is in a later layer.`)
  })
}

function findCycles(graph: Map<string, string[]>): string[] {
  const cycles: string[] = []
  const finished = new Set<string>()
  const visitFile = (file: string, path: string[]): void => {
    if (finished.has(file)) return
    if (path.includes(file)) {
      cycles.push(`Import cycle: ${[...path.slice(path.indexOf(file)), file].join(' -> ')}`)
      return
    }
    for (const imported of graph.get(file) ?? []) visitFile(imported, [...path, file])
    finished.add(file)
  }
  for (const file of graph.keys()) visitFile(file, [])
  return cycles
}

const files = globSync('src/**/*.{ts,tsx}').map((file) => file.replaceAll('\\', '/'))
const graph = new Map(files.map((file) => [file, [...new Set(listImports(file))]]))
const violations = [...findLayerViolations(graph), ...findCycles(graph)]
console.log(violations.join('\n') || `Checked the imports of ${files.length} files.`)
process.exitCode = violations.length ? 1 : 0
