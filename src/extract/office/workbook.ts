import { Buffer } from 'node:buffer'
import { formatCount } from '../../common/text/strings.ts'
import { decodePart, type Parts } from '../../common/zip-package.ts'
import { isExcelXml } from '../../tabular/signatures.ts'
import { readWorkbook, type Workbook } from '../../tabular/workbook.ts'
import { createEncryptedFileError, createTooLargeError } from '../errors.ts'
import { assertSizeLimit, MAX_CELLS, MAX_XLS_BYTES, TextBudget } from '../limits.ts'
import type { Content } from '../types.ts'
import { renderSheet } from './sheet-text.ts'
import { extractParts } from './zip.ts'

/** Returns one page for each sheet, as a Markdown table. */
export function convertWorkbook(bytes: Uint8Array): Content {
  const { sheets, title, language } = openWorkbook(bytes)
  const budget = new TextBudget()
  const pages = sheets.map((sheet) => ({
    // Every passage of the sheet shows its name.
    name: sheet.isHidden ? `${sheet.name} (hidden)` : sheet.name,
    text: renderSheet(sheet, budget),
  }))
  return { unit: 'sheet', pages, title, language }
}

/** Reads a workbook within the limits of an isolate. Throws an extraction error beyond them. */
export function openWorkbook(bytes: Uint8Array): Workbook {
  if (isExcelXml(bytes)) assertSizeLimit('The workbook contains', bytes.length, MAX_XLS_BYTES)
  try {
    return readWorkbook(bytes, {
      extractParts: extractWorkbookParts,
      checkCellCount,
      maxMergedCells: MAX_CELLS,
    })
  } catch (error) {
    throw /password|encrypt/i.test(String(error)) ? createEncryptedFileError() : error
  }
}

const CELL_END_TAG = Buffer.from('</c>')

/** Enforces the limits before parsing, because a few bytes of XML can denote millions of cells. */
function extractWorkbookParts(zip: Uint8Array): Parts {
  const parts = extractParts(zip)
  const xlsxSheets = Object.entries(parts)
    .filter(([name]) => name.startsWith('xl/worksheets/'))
    .map(([, part]) => Buffer.from(part.buffer, part.byteOffset, part.length))
  const odsContent = decodePart(parts, 'content.xml')
  const budget = new TextBudget()
  for (const [, spaceCount] of odsContent.matchAll(/\stext:c="(\d+)"/g)) {
    budget.consumeLength(Number(spaceCount))
  }
  const xlsxCellCount = xlsxSheets.reduce((sum, sheet) => sum + countXlsxCells(sheet), 0)
  checkCellCount(xlsxCellCount + countOdsCells(odsContent))
  return parts
}

function checkCellCount(cellCount: number): void {
  if (cellCount <= MAX_CELLS) return
  throw createTooLargeError(
    `The workbook has more than the limit of ${formatCount(MAX_CELLS)} cells.`,
  )
}

/** Counts non-empty cells, and stops above `MAX_CELLS`. */
function countXlsxCells(sheet: Buffer): number {
  let cellCount = 0
  let offset = sheet.indexOf(CELL_END_TAG)
  while (offset >= 0 && cellCount <= MAX_CELLS) {
    cellCount++
    offset = sheet.indexOf(CELL_END_TAG, offset + 1)
  }
  return cellCount
}

/** Counts non-empty cells, including the repetitions that a row or a cell declares. */
function countOdsCells(xml: string): number {
  let rowRepeatCount = 1
  let cellCount = 0
  for (const [tag, kind] of xml.matchAll(/<table:table-(row|cell)\b[^<>]*>/g)) {
    const repeatCount = Number(/-repeated="(\d+)"/.exec(tag)?.[1] ?? 1)
    const hasValue = tag.includes('value-type') || !tag.endsWith('/>')
    if (kind === 'row') rowRepeatCount = repeatCount
    else if (hasValue) cellCount += rowRepeatCount * repeatCount
  }
  return cellCount
}
