import { pMapIterable } from 'p-map'
import { formatMegabytes, LIMITS } from '../../common/limits.ts'
import { quoteName } from '../../common/text/strings.ts'
import type { DirectGrants } from '../../storage/access/acls.ts'
import { type Cell, CellError, formatCell, isBlank } from '../../tabular/cells.ts'
import type { ImportOutcome } from '../../wire/imports.ts'
import { splitIntoBatches } from '../batches.ts'
import { CommandError } from '../errors.ts'
import { Progress } from '../output.ts'
import type { ImportedNode, InputNode } from './key-index.ts'
import { readKey } from './keys.ts'
import type { ColumnBinding } from './mapping.ts'
import type { NodeImporter } from './node-importer.ts'
import type { Report } from './report.ts'
import type { Row, Table } from './table.ts'
import { catchCellError, requireDecodedCell } from './values.ts'

interface RecordFile {
  table: Table
  bindings: ColumnBinding[]
  keyIndexes: number[]
  /** The grants of a record before its columns are read. */
  defaultGrants: Partial<DirectGrants>
  rowCount: number
  isModified(): boolean
}

const TOTAL_LABEL_PATTERN = /^(?:grand |sub)?totals?:?$/i
/** Matches a validation error of the Worker, such as `'fields.name' is required.` */
const PROPERTY_ERROR_PATTERN = /^'((?:(?:fields|links|attributes)\.)?\w+)[.\d]*':? (.*)$/s

/** The second pass over the file: converts its rows and writes them. */
export async function writeRecords(importer: NodeImporter, file: RecordFile): Promise<void> {
  const { keyIndex, options, report } = importer
  using progress = new Progress('rows', file.rowCount)
  async function* convertRows(): AsyncGenerator<InputNode> {
    for await (const row of file.table.readRows()) {
      const node = convertRow(importer, file, row)
      if (node) yield { location: row.location, node }
      else progress.add(1)
    }
  }
  // One batch is written while the next is converted: in order, as search lists the newest first.
  const batches = pMapIterable(
    splitIntoBatches(convertRows(), LIMITS.nodesPerWrite),
    (batch) => batch,
    {
      concurrency: 1,
      backpressure: 1,
    },
  )
  // A parent's new grants wait for all content, or its new viewers would read old child records.
  // A row over the grant limit is sent whole, so that the Worker rejects its content too.
  const isDeferred = ({ key, viewers = [], editors = [] }: ImportedNode): boolean =>
    !options.dryRun &&
    Math.max(viewers.length, editors.length) <= LIMITS.grantsPerNode &&
    keyIndex.isParent(key)
  const checkOutcome = ({ location }: InputNode, { problems }: ImportOutcome): boolean => {
    for (const message of problems ?? []) reportWorkerError(report, file, location, message)
    return !problems
  }

  for await (const batch of batches) {
    // The revocations of a rewritten file have not been applied, so its rows must not be written.
    if (file.isModified()) break
    const results = await importer.sendNodes(
      batch.map((row) => (isDeferred(row.node) ? removeGrants(row) : row)),
    )
    for (const [index, { outcome }] of results.entries()) {
      const row = batch[index] as InputNode
      if (!checkOutcome(row, outcome)) continue
      if (isDeferred(row.node)) keyIndex.deferParent({ ...row, contentOutcome: outcome })
      else importer.recordOutcome(row, outcome)
    }
    progress.add(batch.length)
  }
  if (file.isModified())
    throw new CommandError(`${report.path} changed while it was being imported. Import it again.`)
  for await (const batch of splitIntoBatches(
    keyIndex.listDeferredParents(),
    LIMITS.nodesPerWrite,
  )) {
    for (const { input, outcome } of await importer.sendNodes(batch)) {
      if (!checkOutcome(input, outcome)) continue
      const { contentOutcome } = input
      importer.recordOutcome(
        input,
        contentOutcome.outcome === 'unchanged' ? outcome : contentOutcome,
      )
    }
  }
}

function removeGrants({ location, node }: InputNode): InputNode {
  const { viewers, editors, parent, ...content } = node
  return { location, node: content }
}

/** A total row starts with that label, and lacks the key or the title that a record has. */
function isTotalRow(cells: Cell[], bindings: ColumnBinding[], titleField: string): boolean {
  const requiredTargets = ['key', `fields.${titleField}`]
  return (
    TOTAL_LABEL_PATTERN.test(formatCell(cells.find((cell) => !isBlank(cell)))) &&
    bindings.some(({ target, index }) => requiredTargets.includes(target) && isBlank(cells[index]))
  )
}

/** Returns undefined for a row that is invalid or skipped, and reports the reason. */
function convertRow(
  { keyIndex, options, report, type }: NodeImporter,
  { table, bindings, keyIndexes, defaultGrants }: RecordFile,
  { location, cells, error: alignmentError }: Row,
): ImportedNode | undefined {
  if (alignmentError) return void report.addError(alignmentError, location)
  if (isTotalRow(cells, bindings, type.title))
    return void report.addFinding('skipped', `${location}, which is a total`)

  const node: ImportedNode = { type: type.name, key: '', ...defaultGrants }
  const initialErrorCount = report.errors.count
  for (const binding of bindings) {
    const error = catchCellError(() =>
      binding.writeCell(node, requireDecodedCell(cells[binding.index], table.hasInvalidBytes)),
    )
    if (error instanceof CellError)
      report.addError(formatCellError(error, binding), location, binding.column)
  }
  const key = readKey(cells, keyIndexes)
  if (typeof key === 'string') node.key = key
  else if (report.errors.count === initialErrorCount) report.addError(key.message, location)
  const entry = keyIndex.findKey(node.key)
  if (report.errors.count === initialErrorCount && entry?.conflictingLocation) {
    const otherLocation = entry.location === location ? entry.conflictingLocation : entry.location
    report.addError(
      `The key ${quoteName(node.key)} is on ${otherLocation} too, with other values.`,
      location,
      bindings.find(({ target }) => target === 'key')?.column,
    )
  }
  if (Buffer.byteLength(JSON.stringify(node)) > LIMITS.jsonBytes / 2) {
    const limit = formatMegabytes(LIMITS.fieldBytes)
    report.addError(`The record is over the limit of ${limit}.`, location)
  }
  if (report.errors.count > initialErrorCount) return undefined

  if (entry && entry.location !== location)
    return void report.addFinding('skipped', `${location}, which repeats ${entry.location}`)
  if (!options.keepGrants && !node.viewers?.length && !node.editors?.length && !node.parent)
    report.addFinding('withoutGrants', `${quoteName(node.key)} (${location})`)
  return node
}

function formatCellError({ message }: CellError, { column, target }: ColumnBinding): string {
  const isBareName = ['viewers', 'editors'].includes(target) && message.endsWith("'everyone'.")
  if (!isBareName) return message
  return `${message} For bare names, pass --map '${column}=${target}:user' or :team.`
}

/** The Worker's message names a property of the node. This reports it under its column. */
function reportWorkerError(
  report: Report,
  { bindings }: RecordFile,
  location: string,
  message: string,
): void {
  const [, property, detail = ''] = PROPERTY_ERROR_PATTERN.exec(message) ?? []
  const column = bindings.find(({ target }) => target === property)?.column
  if (column !== undefined) {
    report.addError(detail === 'is required.' ? 'A value is required.' : detail, location, column)
  } else if (property?.startsWith('fields.')) {
    const field = property.slice('fields.'.length)
    report.addError(
      `A new record needs '${field}', which no column gives. Name one with --map.`,
      location,
    )
  } else report.addError(message, location)
}
