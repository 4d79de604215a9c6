import { markStruck } from '../../common/text/inline-notation.ts'
import { formatCheckbox, formatPlaceholder } from '../../common/text/placeholders.ts'
import { FormattedValue, formatCell } from '../../tabular/cells.ts'
import { isTitleRow } from '../../tabular/sheets/grouped-header.ts'
import { type Drawing, findSheetHeader, type Sheet, type SheetRow } from '../../tabular/workbook.ts'
import type { TextBudget } from '../limits.ts'
import { MarkdownTableBuilder } from '../markdown-table.ts'
import { formatRepeatedAcross } from '../rich-text/merged-cells.ts'

/** Returns a sheet's titles, its cells as a Markdown table, and then its other content. */
export function renderSheet(sheet: Sheet, budget: TextBudget): string {
  const { firstRowIndex, rowIndex, columns: names } = findSheetHeader(sheet)
  const rows = sheet.readRows()
  const topRows = Array.from({ length: rowIndex + 1 }, () => rows.next().value ?? []).flat()
  const titles = topRows.slice(0, firstRowIndex).map((row) => {
    const texts = formatCells(row).map((text, index) => markHiddenColumn(text, sheet, index))
    return budget.consumeText(markHiddenRow(texts, row).filter(Boolean).join(' '))
  })
  const table = new MarkdownTableBuilder(budget)
  const headerRows = topRows.slice(firstRowIndex)
  const headings = names.map((name, index) => {
    const isStruck = headerRows.at(-1)?.strikes[index]
    const notes = headerRows.map((row) => formatNotes(row, index)).join('')
    const heading = (isStruck ? markStruck(name) : name) + notes
    return sheet.columns[index]?.isHidden ? `${heading} (hidden column)` : heading
  })
  table.addRow(markHiddenRow(headings, headerRows.at(-1)))
  for (const row of rows) table.addRow(markHiddenRow(spreadMergedCells(row), row))
  const blocks = [titles.join('\n'), table.buildText(), ...renderDrawings(sheet.drawings, budget)]
  const text = blocks.filter(Boolean).join('\n\n')
  return text && sheet.isHidden ? `(hidden sheet)\n\n${text}` : text
}

function markHiddenColumn(text: string, { columns }: Sheet, index: number): string {
  return text && columns[index]?.isHidden ? `${text} (hidden column)` : text
}

function markHiddenRow(texts: string[], row: SheetRow | undefined): string[] {
  return row?.isHidden ? texts.with(0, `(hidden row) ${texts[0]}`.trim()) : texts
}

function formatCells(row: SheetRow): string[] {
  return row.cells.map((_, index) => formatValue(row, index) + formatNotes(row, index))
}

function formatValue({ cells, strikes }: SheetRow, index: number): string {
  const cell = cells[index]
  // A number format such as `;;;` displays nothing. Others only leave a zero blank.
  const text =
    formatCell(cell) ||
    (cell instanceof FormattedValue ? `${cell.value}${cell.value ? ' (hidden)' : ''}` : '')
  return strikes[index] ? markStruck(text) : text
}

function formatNotes({ cells, comments, links }: SheetRow, index: number): string {
  const address = links[index]
  const notes = comments[index]?.map((comment) => ` (comment: ${comment})`).join('') ?? ''
  // A link within the workbook only navigates.
  if (!address || address.startsWith('#')) return notes
  const isShown = removeScheme(address) === removeScheme(formatCell(cells[index]))
  return isShown ? notes : ` (link: ${address})${notes}`
}

const removeScheme = (address: string): string =>
  address.replace(/^(?:mailto:|https?:\/\/)|\/$/g, '')

/** Repeats a merged cell in each of its columns. */
function spreadMergedCells(row: SheetRow): string[] {
  const texts = formatCells(row)
  for (const [index, merge] of row.merges.entries()) {
    if (!merge || merge.columnCount === 1 || (index === 0 && isTitleRow(row))) continue
    const isNumber = row.cells[index] instanceof FormattedValue
    const repeatedText = formatRepeatedAcross(formatValue(row, index), isNumber)
    for (let offset = 1; offset < merge.columnCount; offset++)
      texts[index + offset] ||= repeatedText
  }
  return texts
}

function formatDrawing({ kind, text }: Drawing): string {
  switch (kind) {
    case 'chart':
    case 'picture':
    case 'embedded object':
      return formatPlaceholder(kind, text)
    case 'checked box':
    case 'unchecked box':
      return `${formatCheckbox(kind === 'checked box')} ${text}`.trim()
    default:
      return `${kind.charAt(0).toUpperCase()}${kind.slice(1)}: ${text}`
  }
}

/** Identical objects share one line. */
function renderDrawings(drawings: Drawing[], budget: TextBudget): string[] {
  const lines = drawings.map((drawing) =>
    drawing.isHidden ? `(hidden: ${formatDrawing(drawing)})` : formatDrawing(drawing),
  )
  return Array.from(Map.groupBy(lines, String), ([line, { length }]) =>
    budget.consumeText(length > 1 ? `${line} (${length} times)` : line),
  )
}
