import { formatCountWithNoun } from '../../common/text/strings.ts'
import { isBlank, unwrapText } from '../../tabular/cells.ts'
import { streamCsv } from '../../tabular/csv.ts'
import { CSV_SAMPLE_LENGTH, detectCsvLayout } from '../../tabular/csv-layout.ts'
import { type HeadingPredicate, measureWidth } from '../../tabular/header.ts'
import { isSeparatorRow, type Table, type TableOptions } from './table.ts'
import { openText } from './text.ts'

export async function openDelimitedTable(
  path: string,
  isHeading: HeadingPredicate,
  { encoding }: TableOptions,
): Promise<Table> {
  const { streamText, fileErrors, encodingWarnings, hasInvalidBytes } = await openText(
    path,
    encoding,
  )
  let prefix = ''
  for await (const chunk of streamText()) {
    prefix += chunk
    if (prefix.length >= CSV_SAMPLE_LENGTH) break
  }
  const { delimiter, sample, header } = detectCsvLayout(prefix, isHeading)
  const { columns, rowIndex } = header
  const headerLine = sample[rowIndex]?.line ?? 0
  const sampleWidths = sample
    .slice(rowIndex + 1)
    .flatMap(({ cells }) => (isSeparatorRow(cells, columns) ? [] : cells.length))
  const minWidth = measureWidth(columns)
  // Some programs end every row with a delimiter. In a single row, the extra blank cell may have
  // been shifted there by an unquoted delimiter.
  const maxWidth = Math.max(columns.length, computeMedian(sampleWidths))

  function checkAlignment(cells: string[]): string | undefined {
    const hasValidWidth = cells.length >= minWidth && cells.length <= maxWidth
    if (hasValidWidth && cells.slice(columns.length).every(isBlank)) return undefined
    return (
      `It has ${formatCountWithNoun(cells.length, 'cell')}, and the header has ${minWidth}. ` +
      `A value that contains ${JSON.stringify(delimiter)} must be quoted.`
    )
  }

  return {
    columns,
    fileErrors,
    encodingWarnings,
    hasInvalidBytes,
    async *readRows() {
      let firstUnclosedLine: number | undefined
      for await (const { line, cells, hasUnclosedQuote } of streamCsv(streamText(), delimiter)) {
        if (hasUnclosedQuote) {
          firstUnclosedLine ??= line
          fileErrors.add(`${path}, line ${firstUnclosedLine}: a quote is never closed.`)
        }
        if (line <= headerLine || isSeparatorRow(cells, columns)) continue
        yield {
          location: `line ${line}`,
          cells: cells.map(unwrapText),
          error: checkAlignment(cells),
        }
      }
    },
  }
}

const computeMedian = (values: number[]): number =>
  values.toSorted((left, right) => left - right)[Math.floor((values.length - 1) / 2)] ?? 0
