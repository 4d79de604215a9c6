import type { Stats } from 'node:fs'
import { quoteName } from '../../common/text/strings.ts'
import { formatSuggestion } from '../../common/text/suggestions.ts'
import type { DirectGrants } from '../../storage/access/acls.ts'
import { type Cell, CellError } from '../../tabular/cells.ts'
import { isTimeZone } from '../../tabular/date-parser.ts'
import type { SchemaDescription, TypeDescription } from '../../wire/workspace.ts'
import { CommandError, UsageError } from '../errors.ts'
import type { RemoteOptions } from '../remote.ts'
import type { TableOptions } from './table.ts'
import {
  catchCellError,
  splitListCell,
  throwCellError,
  toKey,
  toSubject,
  toText,
  type ValueOptions,
} from './values.ts'

export interface ImportOptions extends RemoteOptions, TableOptions, ValueOptions {
  type?: string
  timestamp?: string
  ignore?: string[]
  viewers?: string[]
  editors?: string[]
  parent?: string
  keepGrants?: boolean
  folder?: string[]
  exclude?: string[]
  prefix?: string
  teams?: string
  source?: string
  prune?: boolean
  force?: boolean
  revokeOnly?: boolean
  dryRun?: boolean
  json?: boolean
}

const RECORD_OPTIONS = ['type', 'key', 'timestamp', 'map', 'ignore', 'keepGrants', 'sheet'] as const
const DOCUMENT_OPTIONS = ['folder', 'exclude', 'prefix'] as const

export function validateOptions(options: ImportOptions, pathStats?: Stats): void {
  const isDirectory = pathStats?.isDirectory()
  const { prune, source, timezone } = options
  if (prune && !source && pathStats)
    throw new UsageError('--prune needs --source, which selects the nodes to prune.')
  if (timezone && !isTimeZone(timezone))
    throw new UsageError(`--timezone '${timezone}' is not a time zone, such as Europe/Paris.`)
  // An ignored flag could leave a directory visible to the wrong users.
  const name = (isDirectory ? RECORD_OPTIONS : DOCUMENT_OPTIONS).find(
    (name) => options[name] !== undefined,
  )
  if (!name) return
  const flag = `--${name.replace(/[A-Z]/, '-$&').toLowerCase()}`
  throw new UsageError(
    `${flag} is for ${isDirectory ? 'a file of records' : 'a directory of documents'}.`,
  )
}

/** What a node import derives from its command line and the workspace. */
export interface ImportContext {
  schema: SchemaDescription
  type: TypeDescription
  options: ImportOptions
}

/** Removes case, accents, spacing and punctuation. */
export const normalizeName = (name: string): string =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '') || name

export function getType({ types }: SchemaDescription, name: string): TypeDescription {
  const type =
    types.find((type) => type.name === name) ??
    types.find((type) => normalizeName(type.name) === normalizeName(name))
  if (type) return type
  const typeNames = types.map((type) => type.name)
  return throwCellError(name, `is not a type. ${formatSuggestion(name, typeNames)}`)
}

/** Parses `Type:key`, or a bare key if `type` is given. */
export function parseParent(
  schema: SchemaDescription,
  cell: Cell,
  type?: string,
): DirectGrants['parent'] {
  const text = toText(cell)
  if (!text) return null
  const [, name, key] = type ? [text, type, text] : (/^([^:]+):(.+)$/.exec(text) ?? [])
  if (!name)
    throwCellError(
      cell,
      "is not 'Type:key'. For bare keys, add the type: --map 'COLUMN=parent:Type'.",
    )
  return { type: getType(schema, name).name, key: toKey(key) }
}

/** Runs a cell parser on a flag's value, and converts its `CellError` to a `UsageError`. */
export function parseFlag<Value>(flag: string, parseValue: () => Value): Value {
  const value = catchCellError(parseValue)
  if (value instanceof CellError) throw new UsageError(`${flag}: ${value.message}`)
  return value
}

export function parseSubjectFlag(flag: string, lists: string[], separator?: string): string[] {
  const subjects = parseFlag(flag, () =>
    lists.flatMap((list) => splitListCell(list, separator)).map((item) => toSubject(item)),
  )
  // An unset shell variable must not clear every grant.
  if (!subjects.length) throw new UsageError(`${flag} names nobody.`)
  return subjects
}

/** Returns the grants that --viewers, --editors and --parent give to every node. */
export function parseGrantFlags({ schema, options }: ImportContext): Partial<DirectGrants> {
  const { viewers, editors, parent, separator } = options
  if (parent?.trim() === '') throw new UsageError('--parent names no node.')
  return {
    ...(viewers && { viewers: parseSubjectFlag('--viewers', viewers, separator) }),
    ...(editors && { editors: parseSubjectFlag('--editors', editors, separator) }),
    ...(parent && { parent: parseFlag('--parent', () => parseParent(schema, parent)) }),
  }
}

/** Splits `LEFT=RIGHT` at its last equals sign. */
export function splitPair(flag: string, pair: string, syntax: string): [string, string] {
  const [, left, right] = /^(.+)=([^=]+)$/s.exec(pair) ?? []
  if (!left || !right) throw new UsageError(`${flag} ${quoteName(pair)} must be written ${syntax}.`)
  return [left.trim(), right.trim()]
}

/** Returns the indexes of the columns called `name`. Exact matches exclude normalized ones. */
export function getColumnIndexes(columns: string[], flag: string, name: string): number[] {
  const hasExactMatch = columns.includes(name)
  const indexes = columns.flatMap((column, index) =>
    (hasExactMatch ? column === name : normalizeName(column) === normalizeName(name)) ? index : [],
  )
  if (indexes.length) return indexes
  const suggestion = formatSuggestion(name, columns.filter(Boolean))
  throw new CommandError(`${flag}: there is no column ${quoteName(name)}. ${suggestion}`)
}

/** Returns the index of the column `name`. Throws if it is repeated. */
export function getColumnIndex(columns: string[], flag: string, name: string): number {
  const [index = 0, otherIndex] = getColumnIndexes(columns, flag, name)
  if (otherIndex === undefined) return index
  throw new CommandError(`${flag}: two columns are called ${quoteName(name)}. Rename one.`)
}
