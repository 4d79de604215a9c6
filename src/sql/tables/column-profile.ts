import type { ColumnType } from '../../storage/files/stored-tables.ts'
import { type DateOrder, parseDateTime } from '../../tabular/date-parser.ts'
import { FormatDetector, type ParseCandidates } from '../../tabular/format-detector.ts'
import type { DecimalSeparator } from '../../tabular/value-parsers.ts'
import { type ClassifiedCell, isPercent } from './classify-cell.ts'
import { isDateHeading, isKeyHeading } from './names.ts'
import { quoteExample } from './notes.ts'

export class FormatDetectors {
  readonly numbers = new FormatDetector<DecimalSeparator>()
  readonly dates = new FormatDetector<DateOrder>()

  addCell(cell: ClassifiedCell): void {
    const source = { text: cell.text, location: '' }
    if (cell.kind === 'number') this.numbers.addSample(cell.candidates, source)
    if (cell.kind === 'date') this.dates.addSample(cell.candidates, source, cell.defaultOrder)
  }
}

/** How the cells of one column are stored. */
export interface ColumnPlan {
  type: ColumnType
  notes: string[]
  /** Whether another column stores the text of the cells that this one cannot represent. */
  needsTextColumn?: boolean
  hasMixedUnits?: boolean
  /** Absent for text. Returns `undefined` for a cell that is not of the column's type. */
  convertCell?(cell: ClassifiedCell): string | number | undefined
}

/** As `C536379` and `A-17`. */
const ALPHANUMERIC_KEY = /^\p{L}+[-_/]?\d[\p{L}\d_/-]*$/u
/** As `1,200 kg`, `30.00 DR` and `$1.2M`. */
const QUANTITY = /^[-+(]?\p{Sc}?\s?\d[\d.,' ]*\p{L}[\p{L}/²³]{0,5}[.)]?$/u
const QUANTITIES_AS_TEXT_NOTE =
  'It is text with units. CAST and arithmetic read only the leading digits, so convert it first.'
const MAX_UNITS = 5
const MIN_DATE_SHARE = 0.6
const DIGITS_AS_TEXT_NOTE =
  'It is text, because some values are keys such as 007. To compare it as a number, use CAST.'

/** The ways to write a date as an integer, each with its range from about 1950 to 2100. */
const NUMERIC_DATES = [
  {
    name: "a spreadsheet's day numbers",
    min: 18_000,
    max: 73_000,
    formatDate: (value: number) =>
      Temporal.PlainDate.from('1899-12-30').add({ days: value }).toString(),
  },
  {
    name: 'YYYYMMDD',
    min: 19_500_101,
    max: 21_001_231,
    formatDate: (value: number) => parseDateTime(String(value)).dates.dmy,
  },
]

const planNumericDates = ({ name, formatDate }: (typeof NUMERIC_DATES)[number]): ColumnPlan => ({
  type: 'date',
  notes: [`Its values were read as ${name}.`],
  convertCell: (cell) =>
    cell.kind === 'number' ? formatDate(cell.candidates.point ?? 0) : undefined,
})

/** Selects a candidate only if no other one is valid. */
function selectUnambiguous<Value>(candidates: ParseCandidates<string, Value>): Value | undefined {
  const [value, otherValue] = new Set(Object.values(candidates).filter((v) => v !== undefined))
  return otherValue === undefined ? value : undefined
}

/** Collects what the cells of one column have in common, and then selects its type. */
export class ColumnProfile {
  readonly counts = { blank: 0, missing: 0, error: 0, key: 0, text: 0, number: 0, date: 0 }
  readonly #detectors = new FormatDetectors()
  readonly #tableDetectors: FormatDetectors
  readonly #units = new Set<string>()
  #alphanumericKeyCount = 0
  #quantityCount = 0
  #hasFraction = false
  #hasTime = false
  #hasPlainNumber = false
  #minNumber = Infinity
  #maxNumber = -Infinity

  /** `tableDetectors` receives the cells of all columns. */
  constructor(tableDetectors: FormatDetectors) {
    this.#tableDetectors = tableDetectors
  }

  addCell(cell: ClassifiedCell): void {
    this.counts[cell.kind]++
    if (cell.kind === 'text' && ALPHANUMERIC_KEY.test(cell.text)) this.#alphanumericKeyCount++
    if (cell.kind === 'text' && QUANTITY.test(cell.text)) this.#quantityCount++
    if (cell.kind === 'date') {
      this.#hasTime ||= cell.timeSuffix !== '' && cell.timeSuffix !== ' 00:00:00'
      if (cell.candidates.dmy === cell.candidates.mdy) return
    } else if (cell.kind === 'number') {
      const { point, comma } = cell.candidates
      this.#minNumber = Math.min(this.#minNumber, point ?? comma ?? 0)
      this.#maxNumber = Math.max(this.#maxNumber, point ?? comma ?? 0)
      if (!cell.unit) this.#hasPlainNumber ||= Boolean(point || comma)
      else if (this.#units.size < MAX_UNITS) this.#units.add(cell.unit)
      this.#hasFraction ||=
        Boolean(cell.unit) || !Number.isSafeInteger(point ?? comma) || /[.,]/.test(cell.text)
      if (point === comma) return
    } else return
    this.#detectors.addCell(cell)
    this.#tableDetectors.addCell(cell)
  }

  createPlan(heading: string, defaultSeparator: DecimalSeparator): ColumnPlan {
    const { number, date, text, key, error } = this.counts
    const valueCount = number + date + text + key
    const isKey = isKeyHeading(heading)
    const hasKeys =
      (isKey && number < valueCount) ||
      (!this.#hasFraction && (key > 0 || this.#alphanumericKeyCount * 2 > text))
    if (date > 0 && date >= valueCount * MIN_DATE_SHARE && !isKey)
      return this.#planDates(date < valueCount + error)
    // Version 1.10 is not version 1.1.
    if (hasKeys || (isKey && this.#hasFraction && /version|code/i.test(heading)))
      return { type: 'text', notes: !isKey && number > key + text ? [DIGITS_AS_TEXT_NOTE] : [] }
    const numericDate = NUMERIC_DATES.find(
      ({ min, max }) => this.#minNumber >= min && this.#maxNumber <= max,
    )
    if (
      numericDate &&
      number &&
      number === valueCount &&
      !this.#hasFraction &&
      isDateHeading(heading)
    )
      return planNumericDates(numericDate)
    if (number + error > 0 && number * 2 >= valueCount)
      return this.#planNumbers(defaultSeparator, number < valueCount + error)
    if (this.#quantityCount * 2 > text) return { type: 'text', notes: [QUANTITIES_AS_TEXT_NOTE] }
    const isMixed = (number + date) * 10 > valueCount
    return { type: 'text', notes: isMixed ? ['It mixes text with numbers or dates.'] : [] }
  }

  #planNumbers(defaultSeparator: DecimalSeparator, hasOtherValues: boolean): ColumnPlan {
    const notes = this.#describeUnits()
    const ambiguity = this.#detectors.numbers.findAmbiguity()
    let detector = this.#detectors.numbers
    if (ambiguity && !ambiguity.isMixed) {
      const { numbers } = this.#tableDetectors
      detector = numbers.findAmbiguity() ? new FormatDetector(defaultSeparator) : numbers
      const [point, comma] = ambiguity.values as number[]
      const value = detector.selectValue({ point, comma })
      const readings = `was read as ${value}, and can also mean ${value === point ? comma : point}`
      notes.push(`Its decimal separator is ambiguous: ${quoteExample(ambiguity.text)} ${readings}.`)
    }
    if (ambiguity?.isMixed) notes.push('It mixes decimal points and decimal commas.')
    const hasMixedUnits = this.#hasMixedUnits()
    return {
      type: this.#hasFraction ? 'real' : 'integer',
      notes,
      hasMixedUnits,
      needsTextColumn: hasOtherValues || hasMixedUnits || ambiguity?.isMixed,
      convertCell(cell) {
        // Among fractions, 0050 is a padded number.
        if (cell.kind === 'key' && cell.text.length < 16) return Number(cell.text)
        if (cell.kind !== 'number') return undefined
        const { candidates } = cell
        if (candidates.point === candidates.comma) return candidates.point
        return ambiguity?.isMixed ? selectUnambiguous(candidates) : detector.selectValue(candidates)
      },
    }
  }

  #hasMixedUnits(): boolean {
    return this.#units.size > 1 || (this.#hasPlainNumber && this.#units.values().some(isPercent))
  }

  #describeUnits(): string[] {
    const units = [...this.#units]
    if (this.#hasMixedUnits()) {
      const names = [...units, ...(this.#hasPlainNumber ? ['none'] : [])].join(', ')
      return [`It mixes units (${names}), so its values may not be comparable.`]
    }
    return units.some(isPercent) ? ['Percentages are fractions: 12% is 0.12.'] : []
  }

  #planDates(hasOtherValues: boolean): ColumnPlan {
    const ambiguity = this.#detectors.dates.findAmbiguity()
    const notes: string[] = []
    let detector = this.#detectors.dates
    if (ambiguity) {
      const example = quoteExample(ambiguity.text)
      const problem = `Its dates are ambiguous: ${example} can be ${ambiguity.values.join(' or ')}.`
      detector = this.#tableDetectors.dates
      if (ambiguity.isMixed) notes.push('It mixes day-first and month-first dates.')
      else if (detector.findAmbiguity())
        return { type: 'text', notes: [`${problem} They are stored as written. Ask the user.`] }
      else notes.push(`${problem} They were read in the order of the table's other dates.`)
    }
    const hasTime = this.#hasTime
    return {
      type: hasTime ? 'datetime' : 'date',
      notes,
      needsTextColumn: hasOtherValues || ambiguity?.isMixed,
      convertCell(cell) {
        if (cell.kind !== 'date') return undefined
        const { candidates, timeSuffix } = cell
        const date = ambiguity?.isMixed
          ? selectUnambiguous(candidates)
          : detector.selectValue(candidates)
        return date && hasTime ? date + (timeSuffix || ' 00:00:00') : date
      },
    }
  }
}
