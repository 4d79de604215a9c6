import { statSync } from 'node:fs'
import { computeDigest } from '../../common/ids.ts'
import { quoteName } from '../../common/text/strings.ts'
import { type DirectGrants, NO_GRANTS } from '../../storage/access/acls.ts'
import { type Cell, formatCell } from '../../tabular/cells.ts'
import { Progress } from '../output.ts'
import type { ImportedNode } from './key-index.ts'
import { listCandidateKeys, readKey } from './keys.ts'
import { type ColumnBinding, ColumnMapper, GRANT_TARGETS } from './mapping.ts'
import type { NodeImporter, ParsedInput } from './node-importer.ts'
import { openTable } from './open-table.ts'
import { parseGrantFlags } from './options.ts'
import { writeRecords } from './record-writes.ts'
import type { Table } from './table.ts'
import { catchCellError } from './values.ts'

/** The first of two passes over the file: reads its keys, grants and value formats. */
export async function readRecords(importer: NodeImporter): Promise<ParsedInput> {
  const { options, report, keyIndex } = importer
  const { path } = report
  const modifiedAt = statSync(path).mtimeMs
  const flagGrants = parseGrantFlags(importer)
  const mapper = new ColumnMapper(importer)
  const table = await openTable(path, mapper.isHeading, options)
  const { fileErrors } = table
  report.describeTable(table)
  if (!table.columns.some(Boolean)) {
    // Valid JSON without records, such as `[]`, states that every stored record is stale.
    const isEmptyList = !fileErrors.size && /\.(json|jsonl|ndjson)$/i.test(path)
    if (!fileErrors.size) fileErrors.add(`${path} is empty.`)
    return { fileErrors, isReadable: isEmptyList, writeNodes: async () => {} }
  }
  const { bindings, missingTargets } = mapper.bindColumns(table.columns, fileErrors)
  const grantBindings = bindings.filter(({ target }) => GRANT_TARGETS.includes(target))
  const hasGrants = grantBindings.length > 0 || Object.keys(flagGrants).length > 0
  const grantError = findGrantError(grantBindings, flagGrants, hasGrants, options.keepGrants)
  if (grantError) fileErrors.add(grantError)
  const boundIndexes = new Set(bindings.map(({ index }) => index))
  const ignoredColumns = table.columns.filter((column, index) => column && !boundIndexes.has(index))
  for (const column of new Set(ignoredColumns)) report.addFinding('ignoredColumns', column)
  report.addHiddenColumns(table, boundIndexes)
  const keyIndexes = bindings.flatMap(({ target, index }) => (target === 'key' ? index : []))

  // An import that gives any grant states all of them.
  const statesGrants = hasGrants && !options.keepGrants
  const defaultGrants = statesGrants ? { ...NO_GRANTS, ...flagGrants } : {}
  const unknownGrants = Object.fromEntries(missingTargets.map((target) => [target, undefined]))
  const rowCount = await scanRows(importer, table, bindings, keyIndexes, (key, cells) => {
    if (!statesGrants) return
    const node: ImportedNode = { type: report.type, key, ...defaultGrants }
    for (const { index, writeCell } of grantBindings)
      catchCellError(() => writeCell(node, cells[index]))
    keyIndex.addGrants({ ...node, ...unknownGrants })
  })
  const isModified = (): boolean => statSync(path).mtimeMs !== modifiedAt
  const file = { table, bindings, keyIndexes, defaultGrants, rowCount, isModified }
  return {
    fileErrors,
    isReadable: !fileErrors.size || keyIndex.countKeys() > 0,
    writeNodes: () => writeRecords(importer, file),
  }
}

function findGrantError(
  grantBindings: ColumnBinding[],
  flagGrants: Partial<DirectGrants>,
  hasGrants: boolean,
  keepGrants = false,
): string | undefined {
  const duplicate = grantBindings.find(({ target }) => target in flagGrants)
  if (duplicate) {
    const column = quoteName(duplicate.column)
    return (
      `Both --${duplicate.target} and the column ${column} give grants. ` +
      `Remove the flag, or pass --ignore ${column}.`
    )
  }
  if (hasGrants && keepGrants) return '--keep-grants conflicts with grants from a column or a flag.'
  if (hasGrants || keepGrants) return undefined
  return (
    'This import gives no grants, so no user could view its records. Add a viewers, editors or ' +
    'parent column, or pass --viewers team:NAME, --editors or --parent. To update records that ' +
    'have grants already, pass --keep-grants.'
  )
}

/** Records each key, calls `recordGrants` for it, and returns the row count. */
async function scanRows(
  { keyIndex, report }: NodeImporter,
  table: Table,
  bindings: ColumnBinding[],
  keyIndexes: number[],
  recordGrants: (key: string, cells: Cell[]) => void,
): Promise<number> {
  using progress = new Progress('rows checked')
  const { columns, fileErrors } = table
  // A record in the API's node format states its own type.
  const isApiFormat = columns.some((name) => name.startsWith('fields.'))
  const typeColumn = isApiFormat ? columns.indexOf('type') : -1
  const candidateKeys = new Set<string>()
  let otherTypeLocation: string | undefined
  let rowCount = 0
  for await (const { location, cells, isHidden, error: alignmentError } of table.readRows()) {
    rowCount++
    progress.add(1)
    if (isHidden) report.addFinding('hidden', location)
    if (alignmentError) {
      for (const key of listCandidateKeys(cells, keyIndexes, columns.length)) candidateKeys.add(key)
    } else if (typeColumn >= 0 && cells[typeColumn] !== report.type) {
      otherTypeLocation ??= location
    } else {
      for (const binding of bindings) binding.scanCell?.(cells[binding.index], location)
      const key = readKey(cells, keyIndexes)
      if (typeof key !== 'string') continue
      const content = JSON.stringify(bindings.map(({ index }) => formatCell(cells[index])))
      keyIndex.recordKey(key, location, computeDigest(content))
      recordGrants(key, cells)
    }
  }
  // The grant cells of a misaligned row count as blank, unless an aligned row has the key.
  for (const key of candidateKeys) if (!keyIndex.findKey(key)) recordGrants(key, [])
  if (otherTypeLocation)
    fileErrors.add(
      `${report.path}, ${otherTypeLocation}: this is not a ${report.type}. ` +
        'Import one type at a time.',
    )
  for (const binding of bindings) {
    const ambiguity = binding.findAmbiguity?.()
    if (ambiguity)
      fileErrors.add(`${report.path}, column ${quoteName(binding.column)}: ${ambiguity}`)
  }
  return rowCount
}
