import { isBlank } from './cells.ts'
import { type CsvRecord, DELIMITER_DECLARATION, parseCsv } from './csv.ts'
import { findHeader, type Header, type HeadingPredicate, SAMPLE_ROW_COUNT } from './header.ts'
import { isNumber } from './value-parsers.ts'

export interface CsvLayout {
  delimiter: string
  /** Whether a `sep=` line declares the delimiter. */
  isDeclared: boolean
  /** The first non-blank records. */
  sample: CsvRecord[]
  /** Its `rowIndex` refers to `sample`. */
  header: Header
  /** How many records of `sample` have the most frequent cell count above one. */
  consistentRowCount: number
}

/** The length of the prefix that `detectCsvLayout` reads. */
export const CSV_SAMPLE_LENGTH = 256 * 1024
/** In order of preference. A comma is last, since it also occurs in values such as `3,50`. */
const DELIMITERS = ['\t', ';', '|', ',']

/** Returns the leading `chunks`, up to the length that `detectCsvLayout` reads. */
export function readCsvSample(chunks: Iterable<string>): string {
  let sample = ''
  for (const chunk of chunks) {
    sample += chunk
    if (sample.length >= CSV_SAMPLE_LENGTH) break
  }
  return sample
}

/** Selects the delimiter with the most matching headings, and then the most consistent rows. */
export function detectCsvLayout(text: string, isHeading?: HeadingPredicate): CsvLayout {
  const declaredDelimiter = DELIMITER_DECLARATION.exec(text)?.[1]
  const prefix = text.slice(0, CSV_SAMPLE_LENGTH)
  const buildLayout = (delimiter: string): CsvLayout => {
    const sample = parseCsv(prefix, delimiter)
      .filter(({ cells }) => !cells.every(isBlank))
      .take(SAMPLE_ROW_COUNT)
      .toArray()
    const rows = sample.map(({ cells }) => cells)
    return {
      delimiter,
      isDeclared: declaredDelimiter !== undefined,
      sample,
      header: findHeader(rows, isHeading),
      consistentRowCount: countConsistentRows(rows),
    }
  }
  if (declaredDelimiter) return buildLayout(declaredDelimiter)
  const bestLayout = DELIMITERS.map(buildLayout).reduce((best, layout) => {
    const matchDifference = layout.header.matchCount - best.header.matchCount
    return (matchDifference || scoreLayout(layout) - scoreLayout(best)) > 0 ? layout : best
  })
  const isSplit = bestLayout.sample.some(({ cells }) => cells.length > 1)
  if (bestLayout.delimiter !== ',' || !isSplit) return bestLayout
  // Locales with a decimal comma separate by semicolons, of which a single column has none.
  const semicolonLayout = buildLayout(';')
  return isNumberColumn(semicolonLayout.sample) ? semicolonLayout : bestLayout
}

/** Whether `records` are one column in which a comma occurs only inside numbers, as in `3,50`. */
function isNumberColumn(records: CsvRecord[]): boolean {
  if (records.some(({ cells }) => cells.length > 1)) return false
  const values = records
    .map(({ cells: [value = ''] }) => value)
    .filter((text) => text.includes(','))
  // If every line has a comma, `3,50` can be two integers. `3,05` and `1.234,50` cannot.
  const isUnambiguous =
    values.length < records.length || values.some((text) => /,0\d|\.\d{3},/.test(text))
  return isUnambiguous && values.length > 0 && values.every(isQuantity)
}

/** Whether `text` is a number, with an optional unit after a space or a percent sign. */
function isQuantity(text: string): boolean {
  const number = text.trim().replace(/^[A-Z]{3} |(?<=\d)(?:\s?%|\s[^\s\d,]{1,4})$/g, '')
  return isNumber(number)
}

function countConsistentRows(rows: string[][]): number {
  const rowsByWidth = Map.groupBy(rows, ({ length }) => length)
  rowsByWidth.delete(1)
  return Math.max(0, ...rowsByWidth.values().map(({ length }) => length))
}

/** A comma is the default. Another delimiter must split the header and most of the rows. */
function scoreLayout({ delimiter, sample, header, consistentRowCount }: CsvLayout): number {
  const splitRowCount = sample.filter(({ cells }) => cells.length > 1).length
  if (header.columns.length > 1 && splitRowCount * 2 > sample.length) return consistentRowCount
  return delimiter === ',' ? 0 : -1
}
