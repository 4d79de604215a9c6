import { type ClassifiedCell, isNumericCell, type NumberCell } from './classify-cell.ts'

/**
 * A `suspected` row stays in the table, and a note names it. A `leadingTotal` precedes the records,
 * so `isPlausibleTotal` decides after them.
 */
type RowKind = 'total' | 'leadingTotal' | 'suspected' | 'record'

interface RunningSums {
  rowCount: number
  /** By column index, for each decimal separator. */
  point: number[]
  comma: number[]
}

const TOTAL_WORDS =
  'totals?|sum|summe|gesamt(?:summe|betrag|ergebnis)?|insgesamt|totaal|totale|totalt|totaux|' +
  'totales|summa|suma|somme|soma|razem|celkem|toplam|yhteensä|i alt|итого|всего|σύνολο|' +
  '合计|合計|总计|總計|総計|합계|المجموع'
const SUBTOTAL_WORDS =
  'sub[- ]?tota(?:ls?|al|le)|grand total|total général|total general|sous-total|zwischensumme|' +
  '小计|小計|소계'
/** For languages that join words, as in `Gesamtkosten`. */
const COMPOUND_PARTS = 'gesamt|summe$|[合总總総小][计計]'
const AVERAGE_WORDS = 'average|avg|mean|median|durchschnitt|moyenne'

const matchWholeCell = (words: string): RegExp =>
  new RegExp(`^\\P{L}*(?:${words})[\\s:*=.]*$`, 'iu')
const TOTAL_LABEL = matchWholeCell(TOTAL_WORDS)
const SUBTOTAL_LABEL = matchWholeCell(SUBTOTAL_WORDS)
const AVERAGE_LABEL = matchWholeCell(AVERAGE_WORDS)
const STATISTIC_LABEL = matchWholeCell(`${AVERAGE_WORDS}|count|min|max|minimum|maximum`)
/** Also matches `East total`, `Total 2026`, and the company `Total Wine`. */
const CONTAINS_TOTAL_WORD = new RegExp(
  `(?<!\\p{L})(?:${TOTAL_WORDS}|${SUBTOTAL_WORDS})(?!\\p{L})|${COMPOUND_PARTS}`,
  'iu',
)
const MAX_LABEL_LENGTH = 80
const MAX_GROUP_STARTS = 64
/** A total of displayed values can differ from theirs by rounding. */
const SUM_TOLERANCE = 0.011
const MAX_TOTAL_DRIFT = 1.25
/** A smaller integer, such as an id or a quantity, is often the sum of the rows above by chance. */
const MIN_DISTINCTIVE_INTEGER = 100

type Comparison = (value: number, sum: number, rowCount: number) => boolean

const equalsSum: Comparison = (value, sum) =>
  Math.abs(sum - value) <= Math.min(SUM_TOLERANCE, Math.abs(value) / 1000)
const equalsDistinctiveSum: Comparison = (value, sum, rowCount) =>
  equalsSum(value, sum, rowCount) &&
  (!Number.isInteger(value) || Math.abs(value) >= MIN_DISTINCTIVE_INTEGER)
const isNearSum: Comparison = (value, sum) =>
  value / sum > 1 / MAX_TOTAL_DRIFT && value / sum < MAX_TOTAL_DRIFT
const isNearMean: Comparison = (value, sum, rowCount) => isNearSum(value * rowCount, sum, rowCount)

const findLabel = (cells: ClassifiedCell[], pattern: RegExp): string | undefined =>
  cells.find(
    ({ kind, text }) => kind === 'text' && text.length <= MAX_LABEL_LENGTH && pattern.test(text),
  )?.text

const isDescriptive = ({ kind }: ClassifiedCell): boolean =>
  kind === 'text' || kind === 'date' || kind === 'key'

const isNonZero = ({ candidates }: NumberCell): boolean =>
  Boolean(candidates.point || candidates.comma)

export const countValues = (cells: ClassifiedCell[]): number =>
  cells.reduce((count, { kind }) => count + Number(kind !== 'blank'), 0)

/** Recognizes the total and subtotal rows of one table, by their labels and by arithmetic. */
export class TotalRowDetector {
  readonly #sums: RunningSums = { rowCount: 0, point: [], comma: [] }
  /** The sums at the start of the table, and at the start of each recent group of rows. */
  readonly #groupStarts: RunningSums[] = [structuredClone(this.#sums)]
  #previousRecord: ClassifiedCell[] = []
  #followsTotal = false

  /** `isLast` is true if no record follows directly. */
  classifyRow(cells: ClassifiedCell[], isLast: boolean, nextCells: ClassifiedCell[] = []): RowKind {
    if (!cells.some(isNumericCell)) return 'record'
    if (findLabel(cells, CONTAINS_TOTAL_WORD)) return this.#classifyLabeledRow(cells, isLast)
    const isSparse = this.#isSparse(cells)
    if (!isSparse && !isLast && !this.#followsTotal) return 'record'
    const labelCount = cells.filter(isDescriptive).length
    if (labelCount === 1 && this.#isStatistic(cells, isLast, nextCells)) return 'total'
    const lacksLabel = isSparse && !labelCount && this.#lacksLeadingValue(cells)
    if (!lacksLabel && !isLast) return 'record'
    if (this.#measureMatch(cells, 2) <= 0.5) return 'record'
    const isTotal = lacksLabel
      ? isLast || this.#measureMatch(cells, 3) > 0.5 || this.#hasDistinctiveSum(cells)
      : isSparse && labelCount === 1 && this.#measureMatch(cells, 3) > 0.5
    return isTotal ? 'total' : 'suspected'
  }

  /** Tells a row labeled `Total` that is rounded or out of date from a company of that name. */
  isPlausibleTotal(cells: ClassifiedCell[]): boolean {
    return this.#lacksDescription(cells) || this.#isNearTotal(cells)
  }

  /** Whether the total row `cells` has numbers, and none is the sum of a group of records. */
  contradictsRecords(cells: ClassifiedCell[]): boolean {
    const hasNumber = cells.some((cell) => cell.kind === 'number' && isNonZero(cell))
    return hasNumber && !findLabel(cells, STATISTIC_LABEL) && !this.#measureMatch(cells, 1)
  }

  addRecord(cells: ClassifiedCell[]): void {
    const { point, comma } = this.#sums
    for (const [index, cell] of cells.entries()) {
      if (cell.kind !== 'number') continue
      const { candidates } = cell
      point[index] = (point[index] ?? 0) + (candidates.point ?? candidates.comma ?? 0)
      comma[index] = (comma[index] ?? 0) + (candidates.comma ?? candidates.point ?? 0)
    }
    this.#sums.rowCount++
    if (cells.some(isNumericCell)) this.#previousRecord = cells
    this.#followsTotal = false
  }

  /** Call it after a total row, and at a blank row. */
  startGroup(followsTotal: boolean): void {
    this.#followsTotal ||= followsTotal
    const { rowCount, point, comma } = this.#sums
    if (this.#groupStarts.at(-1)?.rowCount === rowCount) return
    this.#groupStarts.push({ rowCount, point: point.slice(), comma: comma.slice() })
    if (this.#groupStarts.length > MAX_GROUP_STARTS) this.#groupStarts.splice(1, 1)
  }

  /** Classifies a row with a word such as `Total`, which can also be part of a name. */
  #classifyLabeledRow(cells: ClassifiedCell[], isLast: boolean): RowKind {
    if (findLabel(cells, SUBTOTAL_LABEL)) return 'total'
    const labels = cells.filter(isDescriptive)
    const isOnlyLabel = labels.length === 1
    const isSparse = this.#isSparse(cells)
    if (findLabel(cells, TOTAL_LABEL)) {
      if (isOnlyLabel && this.#sums.rowCount === 0) return 'leadingTotal'
      const isPlausible = isLast
        ? this.isPlausibleTotal(cells)
        : isSparse && (this.#followsTotal || this.#isNearTotal(cells))
      return (isOnlyLabel && isPlausible) || this.#isExactTotal(cells, 1) ? 'total' : 'suspected'
    }
    const mayHaveOneRecord = isSparse || this.#namesPreviousRecord(cells)
    const isDatedRecord = !isSparse && labels.some(({ kind }) => kind === 'date')
    if (isDatedRecord) return 'record'
    if (this.#isExactTotal(cells, mayHaveOneRecord ? 1 : 2)) return 'total'
    const isNear = this.#isNearTotal(cells)
    if (!isOnlyLabel) return isNear && (isLast || isSparse) ? 'suspected' : 'record'
    return isSparse && (this.#followsTotal || (isLast && isNear)) ? 'total' : 'suspected'
  }

  /** `Max` is also a name and `Average` a rating, so the label alone is not sufficient. */
  #isStatistic(cells: ClassifiedCell[], isLast: boolean, nextCells: ClassifiedCell[]): boolean {
    const label = findLabel(cells, this.#followsTotal ? STATISTIC_LABEL : AVERAGE_LABEL)
    if (!label) return false
    if (!this.#followsTotal)
      return isLast && this.#isSparse(cells) && this.#measureMatch(cells, 2, isNearMean) > 0.5
    return isLast || (findLabel(nextCells, STATISTIC_LABEL) ?? label) !== label
  }

  #isExactTotal(cells: ClassifiedCell[], minRowCount: number): boolean {
    const match = this.#measureMatch(cells, minRowCount)
    // A leading number is an id.
    const hasTotalLayout = cells[0]?.kind !== 'number' && this.#lacksDescription(cells)
    return match > 0.5 || (match > 0 && hasTotalLayout) || this.#hasDistinctiveSum(cells)
  }

  #hasDistinctiveSum(cells: ClassifiedCell[]): boolean {
    return this.#measureMatch(cells, 2, equalsDistinctiveSum) > 0
  }

  /** An error is a formula whose value is unknown. */
  #isNearTotal(cells: ClassifiedCell[]): boolean {
    const hasError = cells.some(({ kind }) => kind === 'error')
    return hasError || this.#measureMatch(cells, 2, isNearSum) > 0.5
  }

  #isSparse(cells: ClassifiedCell[]): boolean {
    return countValues(cells) < countValues(this.#previousRecord)
  }

  #lacksDescription(cells: ClassifiedCell[]): boolean {
    return cells.filter(isDescriptive).length < this.#previousRecord.filter(isDescriptive).length
  }

  /** As in `East Total` below a record of `East`. */
  #namesPreviousRecord(cells: ClassifiedCell[]): boolean {
    const label = ` ${findLabel(cells, CONTAINS_TOTAL_WORD)} `
    return this.#previousRecord.some(
      (cell) => isDescriptive(cell) && label.includes(` ${cell.text} `),
    )
  }

  /** Whether `cells` is blank in the column of the previous record's first value. */
  #lacksLeadingValue(cells: ClassifiedCell[]): boolean {
    const index = this.#previousRecord.findIndex(({ kind }) => kind !== 'blank')
    return (cells[index]?.kind ?? 'blank') === 'blank'
  }

  /** Returns the highest share of the row's numbers that match the sums since a group's start. */
  #measureMatch(cells: ClassifiedCell[], minRowCount: number, compare = equalsSum): number {
    const sums = this.#sums
    const measureGroup = (start: RunningSums): number => {
      const rowCount = sums.rowCount - start.rowCount
      if (rowCount < minRowCount) return 0
      const matches = cells.flatMap((cell, index) => {
        if (cell.kind !== 'number' || !isNonZero(cell)) return []
        return (['point', 'comma'] as const).some((separator) => {
          const sum = (sums[separator][index] ?? 0) - (start[separator][index] ?? 0)
          return compare(cell.candidates[separator] ?? Number.NaN, sum, rowCount)
        })
      })
      return matches.filter(Boolean).length / (matches.length || 1)
    }
    return Math.max(...this.#groupStarts.map(measureGroup))
  }
}
