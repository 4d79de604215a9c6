import { quoteName } from '../../common/text/strings.ts'
import { formatSuggestion } from '../../common/text/suggestions.ts'
import type { HeadingPredicate } from '../../tabular/header.ts'
import { attributeNameSchema } from '../../wire/nodes.ts'
import { CommandError, UsageError } from '../errors.ts'
import { type ColumnWriter, createColumnWriter } from './column-writers.ts'
import {
  getColumnIndex,
  getColumnIndexes,
  type ImportContext,
  normalizeName,
  splitPair,
} from './options.ts'

/** Maps one column to one property of a node. */
export interface ColumnBinding extends ColumnWriter {
  index: number
  column: string
  /** Such as `fields.name` or `viewers`. */
  target: string
}

/** A mapping from --map, --key or --timestamp. */
interface ExplicitMapping {
  flag: string
  column: string
  /** Such as `name` or `viewers:team`. */
  destination: string
}

export const GRANT_TARGETS = ['viewers', 'editors', 'parent']
/** A column that is mapped to one of these can be mapped to a field too. */
const METADATA_TARGETS = ['key', 'timestamp'] as const

const isSubjectList = (target: string): boolean => target === 'viewers' || target === 'editors'
const stripTargetPrefix = (target: string): string => target.replace(/^(?:fields|links)\./, '')

/** Matches a table's columns to a type. */
export class ColumnMapper {
  readonly #context: ImportContext
  readonly #targets: string[]
  readonly #explicitMappings: ExplicitMapping[]

  constructor(context: ImportContext) {
    const { type, options } = context
    this.#context = context
    this.#targets = [
      ...type.fields.map(({ name }) => `fields.${name}`),
      ...type.links.flatMap(({ name, reverse }) => (reverse ? [] : `links.${name}`)),
      ...METADATA_TARGETS,
      ...GRANT_TARGETS,
    ]
    this.#explicitMappings = (options.map ?? []).map((pair) => {
      const [column, destination] = splitPair('--map', pair, 'COLUMN=FIELD')
      return { flag: '--map', column, destination }
    })
    for (const destination of METADATA_TARGETS) {
      for (const column of new Set([options[destination] || []].flat()))
        this.#explicitMappings.push({ flag: `--${destination}`, column, destination })
    }
  }

  readonly isHeading: HeadingPredicate = (heading) =>
    this.#findTarget(heading) !== undefined ||
    ['id', ...this.#explicitMappings.map(({ column }) => column)].some(
      (column) => normalizeName(column) === normalizeName(heading),
    )

  /**
   * Throws only if the key column is unknown. Other header errors go to `fileErrors`, because the
   * key and grant columns still revoke. `missingTargets` are mapped to a column that is absent.
   */
  bindColumns(
    columns: string[],
    fileErrors: Set<string>,
  ): { bindings: ColumnBinding[]; missingTargets: string[] } {
    const tryFindColumns = (flag: string, name: string): number[] => {
      try {
        return getColumnIndexes(columns, flag, name)
      } catch (error) {
        fileErrors.add((error as CommandError).message)
        return []
      }
    }
    const bindings: ColumnBinding[] = []
    const missingTargets: string[] = []
    const addBinding = (index: number, target: string, qualifier?: string): void => {
      const column = columns[index] ?? ''
      const isRepeated = columns.indexOf(column) !== columns.lastIndexOf(column)
      const writer = createColumnWriter(this.#context, target, qualifier, isRepeated)
      bindings.push({ index, column, target, ...writer })
    }

    for (const { flag, column, destination } of this.#explicitMappings) {
      const [name = '', qualifier] = destination.split(':')
      const target = this.#requireTarget(flag, name)
      const indexes =
        target === 'key' ? [getColumnIndex(columns, flag, column)] : tryFindColumns(flag, column)
      if (!indexes.length) missingTargets.push(target)
      for (const index of indexes) addBinding(index, target, qualifier)
    }
    const explicitTargets = new Set(bindings.map(({ target }) => target))
    const reservedIndexes = new Set([
      ...bindings
        .filter(({ target }) => !METADATA_TARGETS.some((name) => name === target))
        .map(({ index }) => index),
      ...(this.#context.options.ignore ?? []).flatMap((name) => tryFindColumns('--ignore', name)),
    ])
    for (const [index, column] of columns.entries()) {
      const target = reservedIndexes.has(index) ? undefined : this.#findTarget(column)
      if (target && (!explicitTargets.has(target) || isSubjectList(target))) {
        addBinding(index, target)
      }
    }
    if (!bindings.some(({ target }) => target === 'key')) {
      addBinding(requireIdColumn(columns, reservedIndexes), 'key')
    }
    checkDuplicateTargets(bindings, explicitTargets, fileErrors)
    return { bindings, missingTargets }
  }

  #requireTarget(flag: string, name: string): string {
    const target = this.#findTarget(name)
    if (target) return target
    const suggestion = formatSuggestion(name, this.#targets.map(stripTargetPrefix))
    throw new UsageError(
      `${flag}: ${this.#context.type.name} has no ${quoteName(name)}. ${suggestion}`,
    )
  }

  #findTarget(name: string): string | undefined {
    const attribute = /^attributes\.(.+)$/i.exec(name)?.[1]
    if (this.#context.type.attributes && attribute && attributeNameSchema.validate(attribute)) {
      return `attributes.${attribute}`
    }
    const normalizedName = normalizeName(stripTargetPrefix(name))
    return (
      this.#targets.find((target) => target === name || stripTargetPrefix(target) === name) ??
      this.#targets.find((target) => normalizeName(stripTargetPrefix(target)) === normalizedName)
    )
  }
}

function requireIdColumn(columns: string[], reservedIndexes: Set<number>): number {
  const idIndex = columns.findIndex(
    (column, index) => normalizeName(column) === 'id' && !reservedIndexes.has(index),
  )
  if (idIndex >= 0) return idIndex
  const choices = columns.filter(Boolean).map(quoteName).join(', ')
  throw new CommandError(`No column is called 'key' or 'id'. Name one with --key: ${choices}.`)
}

function checkDuplicateTargets(
  bindings: ColumnBinding[],
  explicitTargets: Set<string>,
  fileErrors: Set<string>,
): void {
  for (const [target, group] of Map.groupBy(bindings, ({ target }) => target)) {
    const [first, second] = group
    if (!first || !second) continue
    const other = group.find(({ column }) => column !== first.column)
    const isExplicit = explicitTargets.has(target)
    if (first.isList ? isExplicit || !other : isExplicit && target === 'key') continue
    const column = quoteName(first.column)
    const message = other
      ? `The columns ${column} and ${quoteName(other.column)} both match '${target}'. ` +
        'Choose one with --map, or rename the other.'
      : `Two columns are called ${column}, and '${target}' takes one value. Rename one.`
    if (target === 'key') throw new CommandError(message)
    fileErrors.add(message)
  }
}
