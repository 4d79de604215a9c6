// The second of two passes over a source. It converts the records and inserts them.
import type { StoredColumn, StoredTable } from '../../storage/files/stored-tables.ts'
import type { Connection } from '../engine/connection.ts'
import type { SqlValue } from '../engine/select.ts'
import { type ClassifiedCell, createCellClassifier } from './classify-cell.ts'
import { type ColumnPlan, ColumnProfile, FormatDetectors } from './column-profile.ts'
import { NameRegistry, quoteIdentifier } from './names.ts'
import { ExampleCounter, quoteExample } from './notes.ts'
import { RowInserter } from './row-inserter.ts'
import type { ScannedTable } from './scanned-table.ts'
import type { SourceRow, TableSource } from './sources.ts'
import { TextVariantDetector } from './text-variants.ts'

const SQL_TYPES = { integer: 'INTEGER', real: 'REAL', text: 'TEXT', date: 'TEXT', datetime: 'TEXT' }
const MAX_DECIMALS = 15

/** Converts the cells of one source column, and counts those that become NULL. */
class ColumnWriter {
  readonly column: StoredColumn
  textColumn?: StoredColumn
  readonly plan: ColumnPlan
  readonly #missingValues = new ExampleCounter()
  readonly #invalidValues = new ExampleCounter()
  readonly #variantDetector = new TextVariantDetector()
  #decimals = 0
  #magnitude = 0

  constructor(name: string, plan: ColumnPlan) {
    this.column = { name, type: plan.type }
    this.plan = plan
  }

  /** Appends the value of `column` to `values`, and that of `textColumn` to `textValues`. */
  appendValues(cell: ClassifiedCell, values: SqlValue[], textValues: SqlValue[]): void {
    const value = this.plan.convertCell?.(cell)
    const isInvalid = value === undefined && cell.kind !== 'blank' && cell.kind !== 'missing'
    if (cell.kind === 'missing') this.#missingValues.addExample(quoteExample(cell.text))
    if (isInvalid) this.#invalidValues.addExample(quoteExample(cell.text))
    if (typeof value === 'number') {
      this.#magnitude += Math.abs(value)
      const hasMoreDecimals = (): boolean => {
        const factor = 10 ** this.#decimals
        return Math.round(value * factor) / factor !== value
      }
      while (this.#decimals < MAX_DECIMALS && hasMoreDecimals()) this.#decimals++
    }
    values.push(value ?? null)
    if (this.textColumn)
      textValues.push(((isInvalid || this.plan.hasMixedUnits) && cell.text) || null)
  }

  /** Returns the value of a text column. */
  convertText(sourceText: string): string | null {
    const text = sourceText.trim().replaceAll('\r\n', '\n').normalize()
    if (text) this.#variantDetector.addValue(text)
    return text || null
  }

  describeColumn(): StoredColumn {
    const { column, textColumn, plan } = this
    const isNumeric = column.type === 'integer' || column.type === 'real'
    const notes = [
      ...plan.notes,
      ...this.#variantDetector.listNotes(),
      ...this.#invalidValues.formatNotes(
        `Values that are not ${isNumeric ? 'numbers' : 'dates'}, and are NULL here`,
      ),
      ...(textColumn ? [`${quoteIdentifier(textColumn.name)} has the original text.`] : []),
      ...this.#missingValues.formatNotes('Markers of a missing value, which are NULL'),
    ]
    const precision = { decimals: this.#decimals, magnitude: Math.ceil(this.#magnitude) }
    return { ...column, ...(notes.length && { notes }), ...(column.type === 'real' && precision) }
  }
}

export class TableWriter {
  readonly scan: ScannedTable
  readonly #name: string
  readonly #source: TableSource
  readonly #writers: ColumnWriter[]
  /** The columns that the source does not have. */
  readonly #addedColumns: StoredColumn[] = []
  readonly #hiddenFlagName?: string

  constructor(name: string, source: TableSource, scan: ScannedTable) {
    this.scan = scan
    this.#name = name
    this.#source = source
    const names = new NameRegistry()
    const length = Math.max(scan.headings.length, scan.profiles.length)
    this.#writers = Array.from({ length }, (_, index) => {
      const heading = scan.headings[index] ?? ''
      const profile = scan.profiles[index] ?? new ColumnProfile(new FormatDetectors())
      const plan = profile.createPlan(heading, source.defaultSeparator)
      if (source.hiddenColumnIndexes?.includes(index)) plan.notes.push('It is hidden in the sheet.')
      return new ColumnWriter(names.assignName(heading, `column_${index + 1}`), plan)
    })
    for (const writer of this.#writers.filter(({ plan }) => plan.needsTextColumn)) {
      writer.textColumn = { name: names.assignName(`${writer.column.name}_text`), type: 'text' }
      this.#addedColumns.push(writer.textColumn)
    }
    if (!scan.hiddenRows.count) return
    this.#hiddenFlagName = names.assignName('is_hidden')
    this.#addedColumns.push({ name: this.#hiddenFlagName, type: 'integer' })
  }

  get columnCount(): number {
    return this.#writers.length + this.#addedColumns.length
  }

  /**
   * Creates the table, and inserts its records from `rows`, which it consumes up to the last one.
   */
  async writeTable(connection: Connection, rows: Iterator<SourceRow>): Promise<StoredTable> {
    const inserter = await this.#createTable(connection)
    const classifyCell = createCellClassifier()
    for (const [firstRowNumber, lastRowNumber] of this.scan.recordRanges) {
      for (let rowNumber = 0; rowNumber < lastRowNumber;) {
        const row: SourceRow = rows.next().value
        rowNumber = row.rowNumber
        if (rowNumber < firstRowNumber) continue
        const values: SqlValue[] = []
        const addedValues: SqlValue[] = []
        for (const [index, writer] of this.#writers.entries()) {
          const cell = row.cells[index]
          if (writer.plan.convertCell) writer.appendValues(classifyCell(cell), values, addedValues)
          else
            values.push(
              writer.convertText(typeof cell === 'string' ? cell : classifyCell(cell).text),
            )
        }
        if (this.#hiddenFlagName) addedValues.push(Number(Boolean(row.isHidden)))
        values.push(...addedValues)
        if (inserter.addRow(values)) await inserter.insertBatch()
      }
    }
    await inserter.finishInserts()
    return this.#describeTable()
  }

  async #createTable(connection: Connection): Promise<RowInserter> {
    const table = quoteIdentifier(this.#name)
    const columns = [...this.#writers.map(({ column }) => column), ...this.#addedColumns]
    const definitions = columns.map(
      ({ name, type }) => `${quoteIdentifier(name)} ${SQL_TYPES[type]}`,
    )
    await connection.executeScript(`CREATE TABLE ${table} (${definitions})`)
    return new RowInserter(connection, table, columns.length, this.scan.maxRowLength)
  }

  #describeTable(): StoredTable {
    const { rowCount, hiddenRows } = this.scan
    const notes = [
      ...(this.#source.isHidden ? ['Its sheet is hidden.'] : []),
      ...this.scan.listNotes(),
      ...hiddenRows.formatNotes(`Hidden rows, which are included with ${this.#hiddenFlagName} = 1`),
    ]
    const columns = [
      ...this.#writers.map((writer) => writer.describeColumn()),
      ...this.#addedColumns,
    ]
    const { page } = this.#source
    return { name: this.#name, page, rowCount, columns, ...(notes.length && { notes }) }
  }
}
