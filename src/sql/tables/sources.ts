import { decodeChunks, detectEncoding } from '../../common/text/encoding.ts'
import { type Cell, FormattedValue, isBlank, unwrapText } from '../../tabular/cells.ts'
import { parseCsvChunks } from '../../tabular/csv.ts'
import { detectCsvLayout, readCsvSample } from '../../tabular/csv-layout.ts'
import { isCsvType } from '../../tabular/media-types.ts'
import type { DecimalSeparator } from '../../tabular/value-parsers.ts'
import type { Sheet } from '../../tabular/workbook.ts'
import { isKeyHeading } from './names.ts'

export interface TabularFile {
  bytes: Uint8Array
  /** The type that extraction detected. */
  contentType: string
  /** The type and charset that the uploader declared. */
  declaredType?: string
}

export interface SourceRow {
  /** The 1-based line of a CSV file, or row of a sheet. */
  rowNumber: number
  cells: Cell[]
  followsBlankRow: boolean
  isAboveHeader: boolean
  isHidden?: boolean
  /** Whether a number that is merged with the cell above was replaced with a blank. */
  hasMergedNumber?: boolean
  hasUnclosedQuote?: boolean
}

/** A CSV file or a sheet. It can contain several tables, one below the other. */
export interface TableSource {
  name: string
  page: number
  headings: string[]
  isHidden?: boolean
  hiddenColumnIndexes?: number[]
  /** Applies if no value shows whether `1,200` has a decimal comma. */
  defaultSeparator: DecimalSeparator
  /** Yields each non-blank row. The first that is not `isAboveHeader` is the header's last. */
  readRows(): Generator<SourceRow>
}

export async function openSources(file: TabularFile): Promise<TableSource[]> {
  if (isCsvType(file.contentType)) return [openCsvSource(file)]
  const { openWorkbook } = await import('../../extract/office/workbook.ts')
  const { findSheetHeader } = await import('../../tabular/workbook.ts')
  return openWorkbook(file.bytes).sheets.map((sheet, index) => {
    const { rowIndex, columns: headings } = findSheetHeader(sheet)
    return {
      name: sheet.name,
      page: index + 1,
      headings,
      isHidden: sheet.isHidden,
      hiddenColumnIndexes: sheet.columns.flatMap(({ isHidden }, column) =>
        isHidden ? column : [],
      ),
      defaultSeparator: 'point',
      readRows: () => readSheetRows(sheet, rowIndex, headings),
    }
  })
}

function openCsvSource({ bytes, declaredType }: TabularFile): TableSource {
  const { encoding } = detectEncoding(bytes, declaredType)
  const { delimiter, header, sample } = detectCsvLayout(
    readCsvSample(decodeChunks(bytes, encoding)),
  )
  const headerLine = sample[header.rowIndex]?.line ?? 1
  return {
    name: 'data',
    page: 1,
    headings: header.columns,
    // Spreadsheets delimit with semicolons in the locales that have a decimal comma.
    defaultSeparator: delimiter === ';' ? 'comma' : 'point',
    *readRows() {
      let followsBlankRow = false
      const records = parseCsvChunks(decodeChunks(bytes, encoding), delimiter)
      for (const { line, cells, hasUnclosedQuote } of records) {
        const isBlankRow = cells.every(isBlank)
        if (!isBlankRow) {
          yield {
            rowNumber: line,
            cells: cells.map(unwrapText),
            followsBlankRow,
            isAboveHeader: line < headerLine,
            hasUnclosedQuote,
          }
        }
        followsBlankRow = isBlankRow
      }
    },
  }
}

function* readSheetRows(
  sheet: Sheet,
  headerIndex: number,
  headings: string[],
): Generator<SourceRow> {
  // A merged label applies to each of its rows. A merged amount must count only once.
  const isLabelColumn = headings.map((heading, index) => index === 0 || isKeyHeading(heading))
  let previousRowNumber = 0
  let rowIndex = 0
  for (const { rowNumber, isHidden, merges, ...row } of sheet.readRows()) {
    const isAboveHeader = rowIndex++ < headerIndex
    let hasMergedNumber = false
    const cells = row.cells.map((cell, index) => {
      const isNumber = cell instanceof FormattedValue && typeof cell.value === 'number'
      if (!isNumber || !merges[index]?.isContinuation || isLabelColumn[index]) return cell
      hasMergedNumber = true
      return ''
    })
    if (cells.every((cell) => isBlank(cell) && !(cell instanceof FormattedValue))) continue
    const followsBlankRow = rowNumber > previousRowNumber + 1
    yield { rowNumber, cells, followsBlankRow, isAboveHeader, isHidden, hasMergedNumber }
    previousRowNumber = rowNumber
  }
}
