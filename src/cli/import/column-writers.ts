import type { SchemaDescription } from '../../client/index.ts'
import { type Cell, CellError, FormattedValue, isBlank } from '../../tabular/cells.ts'
import type { Scalar } from '../../wire/primitives.ts'
import { UsageError } from '../errors.ts'
import { type Converter, createConverter } from './converters.ts'
import type { ImportedNode } from './key-index.ts'
import { toKeyPart } from './keys.ts'
import {
  getType,
  type ImportContext,
  type ImportOptions,
  parseFlag,
  parseParent,
} from './options.ts'
import {
  catchCellError,
  clearNullReference,
  splitListCell,
  splitSubjects,
  toKey,
  toSubject,
  toText,
} from './values.ts'

export interface ColumnWriter extends Omit<Converter, 'convertCell'> {
  /** Sets one property of `node`. Throws a `CellError` if `cell` is invalid. */
  writeCell(node: ImportedNode, cell: Cell): void
}

/**
 * `qualifier` follows the colon in a --map target, as in `viewers:team` or `parent:Folder`.
 * `isRepeated` is true if other columns have the same heading.
 */
export function createColumnWriter(
  context: ImportContext,
  target: string,
  qualifier: string | undefined,
  isRepeated: boolean,
): ColumnWriter {
  const { schema, options } = context
  const [property = '', name = ''] = target.split('.')
  if (property === 'viewers' || property === 'editors') {
    return createSubjectWriter(property, qualifier, options)
  }
  if (property === 'parent') return createParentWriter(schema, qualifier)
  if (qualifier) {
    throw new UsageError(`--map: only viewers, editors and parent take ':${qualifier}'.`)
  }
  // The key may have several columns, so its writer only validates.
  if (property === 'key') return { writeCell: (_node, cell) => void toKeyPart(cell) }
  if (property === 'timestamp') {
    const converter = createConverter({ format: 'date-time' }, options)
    return {
      ...converter,
      writeCell(node, cell) {
        node.timestamp = converter.convertCell(cell)?.toString()
      },
    }
  }
  const converter = createPropertyConverter(context, property, name)
  const group = property as 'fields'
  // Each of a field's repeated columns has one item, which may contain a comma.
  const hasOneItem = isRepeated && property === 'fields' && converter.isList && !options.separator
  return {
    ...converter,
    writeCell(node, cell) {
      // A property that a JSON record omits keeps its stored value, as in the API.
      if (cell === undefined) return
      if (cell instanceof CellError) throw cell
      const value = converter.convertCell(hasOneItem ? [cell].flat() : cell)
      const items = node[group]?.[name]
      const mergedValue = Array.isArray(items) ? items.concat((value ?? []) as never[]) : value
      node[group] = { ...node[group], [name]: mergedValue }
    },
  }
}

function createSubjectWriter(
  property: 'viewers' | 'editors',
  kind: string | undefined,
  options: ImportOptions,
): ColumnWriter {
  if (kind && kind !== 'user' && kind !== 'team') {
    throw new UsageError(`--map: write ${property}, ${property}:user or ${property}:team.`)
  }
  return {
    isList: true,
    // The valid subjects are set before any error is thrown, because they determine who keeps
    // access to the record of a rejected row.
    writeCell(node, cell) {
      node[property] ??= []
      const items = splitSubjects(
        clearNullReference(cell),
        kind ? 'ambiguous' : 'separator',
        options,
      )
      const results = items.map((item) => catchCellError(() => toSubject(item, kind)))
      const subjects = results.filter((result) => typeof result === 'string')
      node[property] = [...node[property], ...subjects]
      for (const result of results) if (result instanceof CellError) throw result
    },
  }
}

function createParentWriter(schema: SchemaDescription, typeName?: string): ColumnWriter {
  const parentType = typeName && parseFlag('--map', () => getType(schema, typeName).name)
  return {
    writeCell(node, cell) {
      // If `parseParent` throws, the record has no parent.
      node.parent = null
      node.parent = parseParent(schema, clearNullReference(cell), parentType)
    },
  }
}

function createPropertyConverter(
  { type, options }: ImportContext,
  group: string,
  name: string,
): Converter {
  const field = group === 'fields' && type.fields.find((field) => field.name === name)
  if (field) {
    const converter = createConverter(field.jsonSchema, options)
    return {
      ...converter,
      convertCell: (cell) =>
        isBlank(cell) && !field.required ? null : converter.convertCell(cell),
    }
  }
  const link = group === 'links' && type.links.find((link) => link.name === name)
  if (!link) return { convertCell: convertAttribute }
  return {
    isList: link.many,
    convertCell(rawCell) {
      const cell = clearNullReference(rawCell)
      const isSingleKey = !link.many && !Array.isArray(cell)
      return splitListCell(isSingleKey ? [cell] : cell, options.separator).map(toKey)
    },
  }
}

/** An attribute has no declared type, so it keeps the type that it has in the file. */
function convertAttribute(cell: Cell): Scalar | null {
  if (typeof cell === 'number' || typeof cell === 'boolean') return cell
  if (cell instanceof FormattedValue && !/^0\d/.test(cell.text)) return cell.value
  return toText(cell) || null
}
