import { read, set_cptable } from '@e965/xlsx'
import { decodeXML } from 'entities'
import { unzipSync } from 'fflate'
import type { Parts } from '../common/zip-package.ts'
import { CODE_PAGE_TABLE } from './sheets/code-pages.ts'
import { createSheetDetails, type Drawing } from './sheets/details.ts'
import { clearPlaceholderResults } from './sheets/formulas.ts'
import { prepareWorkbook } from './sheets/prepare.ts'
import { readSheetCells, type SheetCells } from './sheets/rows.ts'

export { findSheetHeader } from './sheets/grouped-header.ts'
export type { SheetColumn, SheetRow } from './sheets/rows.ts'
export type { Drawing }

export interface Workbook {
  title?: string
  language?: string
  sheets: Sheet[]
}

/** `findSheetHeader` returns the names of its columns. */
export interface Sheet extends SheetCells {
  name: string
  isHidden: boolean
  drawings: Drawing[]
}

interface WorkbookOptions {
  /** Unpacks a zipped workbook. It may enforce limits, and omit parts that have no text. */
  extractParts?: (zip: Uint8Array) => Parts
  /** Receives the cell count of an XLSB before its cells are allocated, and may throw. */
  checkCellCount?: (cellCount: number) => void
  /** Bounds the repetition of merged cells in each sheet. The remaining ones stay blank. */
  maxMergedCells?: number
}

// Workbooks from before Excel 97 store text in a code page.
set_cptable(CODE_PAGE_TABLE)

/**
 * Reads XLSX, XLSB, XLS, ODS or Excel 2003 XML. Throws the parser's error for a corrupt or
 * encrypted file.
 */
export function readWorkbook(
  bytes: Uint8Array,
  { extractParts = unzipSync, checkCellCount, maxMergedCells = Infinity }: WorkbookOptions = {},
): Workbook {
  const { bytes: input, ...prepared } = prepareWorkbook(bytes, extractParts)
  checkCellCount?.(prepared.cellCount ?? 0)
  const book = read(input, {
    dense: true,
    // HTML or CSV that is named .xls keeps its values as text.
    raw: true,
    UTC: true,
    cellNF: true,
    cellText: false,
    cellHTML: false,
    cellFormula: prepared.needsFormulas,
  })
  if (prepared.needsFormulas) {
    const grids = book.SheetNames.map((name) => book.Sheets[name]?.['!data'] ?? [])
    clearPlaceholderResults(grids, prepared.requestsCalculation ?? false)
  }
  const isOds = book.bookType === 'ods'
  const excelDateSystem = book.Workbook?.WBProps?.date1904 ? '1904' : '1900'
  const dateSystem = isOds && excelDateSystem === '1900' ? 'ods' : excelDateSystem
  const sheets = book.SheetNames.map((name, index): Sheet => {
    const details = prepared.sheets[index] ?? createSheetDetails()
    return {
      // The parser does not decode the entities in the name of an ODS sheet.
      name: isOds ? decodeXML(name) : name,
      isHidden: details.isHidden ?? Boolean(book.Workbook?.Sheets?.[index]?.Hidden),
      drawings: details.drawings.filter(({ kind, text }) => text || kind !== 'text box'),
      ...readSheetCells(book.Sheets[name] ?? {}, details, dateSystem, maxMergedCells),
    }
  })
  return { title: book.Props?.Title, language: book.Props?.Language, sheets }
}
