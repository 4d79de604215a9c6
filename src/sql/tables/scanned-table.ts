import { YEAR } from '../../tabular/header.ts'
import { BLANK_CELL, type ClassifiedCell, isNumericCell } from './classify-cell.ts'
import { ColumnProfile, FormatDetectors } from './column-profile.ts'
import { ExampleCounter, quoteExample } from './notes.ts'
import type { SourceRow } from './sources.ts'
import { countValues, TotalRowDetector } from './total-rows.ts'

export interface ScannedRow extends SourceRow {
  values: ClassifiedCell[]
}

const MAX_PENDING_NOTES = 30
const NOTE_START = new RegExp(
  String.raw`^[*†\x60]|^#(?!\d)|^[-=_]{3}|^page \d|:$|^(?:notes?|source|quelle|generated|` +
    String.raw`exported|printed|prepared|created)(?:$|:| (?:on|by|at|from|\d+)\b)`,
  'i',
)
const SENTENCE = /(?:\S+\s+){3}|: |^\(?\d+ (?:rows|records)/
const PLACEHOLDER = /^(?:pending|tb[acd]|unknown|open|free|missing|offen|\?+)$/i

const UNIT_LABEL = /^(?:[([].*[)\]]|[^\d\s]{1,5}|in \S+|units?|pieces|hours|days)$/i

/** Whether `row` has only units, such as `kg` or `(EUR)`, and has one above a number. */
function isUnitRow({ values }: ScannedRow, nextRow?: ScannedRow): boolean {
  const isAboveValue = (index: number): boolean =>
    ['number', 'date'].includes(nextRow?.values[index]?.kind ?? '')
  const isUnit = ({ kind, text }: ClassifiedCell, index: number): boolean =>
    kind === 'text' && isAboveValue(index) && UNIT_LABEL.test(text) && !PLACEHOLDER.test(text)
  const isFiller = ({ kind, text }: ClassifiedCell): boolean =>
    kind === 'blank' || kind === 'missing' || /^(?:[([].*[)\]]|units?)$/i.test(text)
  return values.some(isUnit) && values.every((cell, index) => isFiller(cell) || isUnit(cell, index))
}

const findFirstText = ({ values }: ScannedRow): string =>
  values.find(({ kind }) => kind !== 'blank')?.text ?? ''

export const describeRow = (row: ScannedRow): string =>
  `row ${row.rowNumber} ${quoteExample(findFirstText(row))}`

/** One table of a source, and what the scan has found in it. */
export class ScannedTable {
  readonly headings: string[]
  readonly profiles: ColumnProfile[] = []
  /** The row numbers of its records, as inclusive ranges. */
  readonly recordRanges: [first: number, last: number][] = []
  readonly hiddenRows = new ExampleCounter()
  /** Whether it is a small table above the main one, which has the source's name. */
  isLeading = false
  rowCount = 0
  maxRowLength = 0
  readonly #layoutNotes: string[]
  readonly #detectors = new FormatDetectors()
  readonly #totalDetector = new TotalRowDetector()
  readonly #totalRows = new ExampleCounter()
  readonly #differingTotals = new ExampleCounter()
  readonly #suspectedRows = new ExampleCounter()
  readonly #otherRows = new ExampleCounter()
  readonly #malformedRows = new ExampleCounter()
  readonly #mergedRows = new ExampleCounter()
  /** Rows that are notes if they end the table, and records if another record follows. */
  #pendingNotes: ScannedRow[] = []
  #followsOmittedRow = true
  #leadingTotal?: ScannedRow
  #lastValueCount = 0

  constructor(headings: string[], ...layoutNotes: string[]) {
    this.headings = headings.slice(0, headings.findLastIndex(Boolean) + 1)
    this.#layoutNotes = layoutNotes
  }

  addRow(row: ScannedRow, nextRow?: ScannedRow): void {
    if (this.#isRepeatedHeader(row) || (this.rowCount === 0 && isUnitRow(row, nextRow))) {
      this.#flushNotes(false)
      this.#omitRow(row, this.#otherRows)
      return
    }
    if (row.followsBlankRow) this.#totalDetector.startGroup(false)
    const isLast = !nextRow || nextRow.followsBlankRow || !nextRow.values.some(isNumericCell)
    const rowKind = this.#totalDetector.classifyRow(row.values, isLast, nextRow?.values)
    if (rowKind === 'leadingTotal' && !this.#leadingTotal) this.#leadingTotal = row
    else if (rowKind === 'total' || rowKind === 'leadingTotal') {
      this.#flushNotes(true)
      if (this.#totalDetector.contradictsRecords(row.values))
        this.#differingTotals.addExample(describeRow(row))
      this.#omitRow(row, this.#totalRows)
      this.#totalDetector.startGroup(true)
    } else if (this.#isPossibleNote(row)) {
      if (this.#pendingNotes.length === MAX_PENDING_NOTES) this.#flushNotes(true)
      this.#pendingNotes.push(row)
    } else {
      this.#flushNotes(true)
      const isDetached = row.followsBlankRow && isLast && this.#isLabeledValue(row)
      if (rowKind === 'suspected' || isDetached) this.#suspectedRows.addExample(describeRow(row))
      this.#addRecord(row)
    }
  }

  /** Whether the rows so far are pairs such as `Account,123` above the wider header `row`. */
  isPreambleOf({ values }: ScannedRow, nextRow?: ScannedRow): boolean {
    return (
      Math.max(this.headings.length, this.profiles.length) <= 2 &&
      countValues(values) > 2 &&
      values.every(({ kind }) => kind === 'text' || kind === 'blank') &&
      Boolean(nextRow?.values.some(isNumericCell) && countValues(nextRow.values) > 2)
    )
  }

  /** Whether `row`, after a blank row or a title, has headings above numbers. */
  isHeaderOfNextTable(row: ScannedRow, nextRow?: ScannedRow): boolean {
    const { values } = row
    const isSeparated = row.followsBlankRow || this.#pendingNotes.length > 0
    // In a double-spaced file, a blank row separates nothing.
    if (!isSeparated || !nextRow || nextRow.followsBlankRow || this.rowCount === 0) return false
    const isHeading = ({ kind, text }: ClassifiedCell, index: number): boolean =>
      kind === 'blank' ||
      (text !== nextRow.values[index]?.text &&
        (YEAR.test(text) || (kind === 'text' && !PLACEHOLDER.test(text))))
    const valueCount = countValues(values)
    if (valueCount < 2 || !values.every(isHeading) || this.#isRepeatedHeader(row)) return false
    const isAboveNumber = ({ kind }: ClassifiedCell, index: number): boolean =>
      kind !== 'blank' && isNumericCell(nextRow.values[index] ?? BLANK_CELL)
    if (valueCount < countValues(nextRow.values) || !values.some(isAboveNumber)) return false
    const changedCells = values.filter(
      ({ kind }, index) => kind === 'text' && !this.profiles[index]?.counts.text,
    )
    const hasOnlyYears = values.filter(({ text }) => YEAR.test(text)).length > 1
    // `12 kg` in a numeric column is a value.
    return hasOnlyYears || changedCells.some(({ text }) => !/^\W*\d/.test(text))
  }

  /** `nextHeader` is the first row of the table below this one. */
  finishScan(nextHeader?: ScannedRow): void {
    this.#flushNotes(false)
    const row = this.#leadingTotal
    if (row && this.#totalDetector.isPlausibleTotal(row.values)) this.#omitRow(row, this.#totalRows)
    else if (row) {
      this.#suspectedRows.addExample(describeRow(row))
      this.#followsOmittedRow = true
      this.#addRecord(row)
      this.recordRanges.sort(([first], [second]) => first - second)
    }
    if (nextHeader)
      this.#layoutNotes.push(
        `It ends before ${describeRow(nextHeader)}, which starts another table.`,
      )
  }

  listNotes(): string[] {
    return [
      ...this.#layoutNotes,
      ...this.#totalRows.formatNotes('Total rows that were left out'),
      ...this.#differingTotals.formatNotes(
        'Totals that differ from the sum of the rows above, which may include subtotals',
      ),
      ...this.#suspectedRows.formatNotes('Rows that may be totals, and are included'),
      ...this.#otherRows.formatNotes('Notes or further header rows that were left out'),
      ...this.#malformedRows.formatNotes(
        'Rows with extra cells or an unclosed quote, whose values may be in the wrong columns',
      ),
      ...this.#mergedRows.formatNotes('Rows with NULL where a number is merged with the row above'),
    ]
  }

  #isRepeatedHeader({ values }: ScannedRow): boolean {
    const { headings } = this
    return headings.length > 1 && headings.every((text, index) => values[index]?.text === text)
  }

  #isPossibleNote(row: ScannedRow): boolean {
    const width = this.headings.length
    if (width < 2 || this.rowCount === 0) return false
    const valueCount = countValues(row.values)
    const isSeparated =
      row.followsBlankRow || this.#followsOmittedRow || this.#pendingNotes.length > 0
    if (!isSeparated && valueCount > Math.max(1, Math.min(2, width - 1))) return false
    const text = findFirstText(row)
    const isSparse = valueCount * 2 <= width
    if (row.values.some(isNumericCell)) {
      // Such as `Exchange rate,,1.08` below the total.
      if (this.#followsOmittedRow && this.#isLabeledValue(row)) return true
      return isSeparated && valueCount <= 2 && (isSparse || width <= 3) && NOTE_START.test(text)
    }
    // In a table without numbers, a short record is as likely as a note.
    const hasNumbers = this.profiles.some(({ counts }) => counts.number > 0)
    const isProse = NOTE_START.test(text) || SENTENCE.test(text)
    const isFootnote = valueCount === 1 ? isProse : NOTE_START.test(text) || text.includes(': ')
    return isSeparated ? (isSparse && hasNumbers) || isProse : hasNumbers && isFootnote
  }

  /** Whether `row` has only a label and a number, below a record with more values. */
  #isLabeledValue({ values }: ScannedRow): boolean {
    return (
      this.#lastValueCount > 2 &&
      countValues(values) === 2 &&
      values[0]?.kind === 'text' &&
      values.some(isNumericCell)
    )
  }

  #flushNotes(areRecords: boolean): void {
    if (!this.#pendingNotes.length) return
    for (const row of this.#pendingNotes.splice(0)) {
      if (areRecords) this.#addRecord(row)
      else this.#omitRow(row, this.#otherRows)
    }
  }

  #omitRow(row: ScannedRow, counter: ExampleCounter): void {
    counter.addExample(describeRow(row))
    this.#followsOmittedRow = true
  }

  #addRecord(row: ScannedRow): void {
    const { rowNumber, values } = row
    const width = values.findLastIndex(({ kind }) => kind !== 'blank') + 1
    let rowLength = 0
    for (let index = 0; index < width; index++) {
      const value = values[index] ?? BLANK_CELL
      rowLength += value.text.length
      if (index === this.profiles.length) this.profiles.push(new ColumnProfile(this.#detectors))
      this.profiles[index]?.addCell(value)
    }
    this.maxRowLength = Math.max(this.maxRowLength, rowLength)
    this.#totalDetector.addRecord(values)
    this.#lastValueCount = countValues(values)
    if (row.isHidden) this.hiddenRows.addExample(`row ${rowNumber}`)
    if (row.hasMergedNumber) this.#mergedRows.addExample(`row ${rowNumber}`)
    if (row.hasUnclosedQuote || width > this.headings.length)
      this.#malformedRows.addExample(`row ${rowNumber}`)
    const range = this.recordRanges.at(-1)
    if (range && !this.#followsOmittedRow) range[1] = rowNumber
    else this.recordRanges.push([rowNumber, rowNumber])
    this.#followsOmittedRow = false
    this.rowCount++
  }
}
