import { TextBudget } from '../limits.ts'
import { formatMarkdownRow } from '../markdown-table.ts'
import {
  ColumnDivisions,
  formatRepeatedAcross,
  formatRepeatedText,
  type TableCell,
} from '../rich-text/merged-cells.ts'

/** Returns a Markdown table without empty rows. `cells` are in reading order. */
export function renderTable(cells: TableCell[], hasHeader: boolean): string {
  const divisions = new ColumnDivisions()
  for (const cell of cells) divisions.addCell(cell)
  const budget = new TextBudget()
  const width = cells.reduce((maximum, cell) => Math.max(maximum, cell.column + cell.columnSpan), 0)
  const rows: string[][] = []
  for (const cell of cells.filter(({ text }) => text)) {
    const text = cell.text.replace(/\n+/g, '\n')
    const textBelow = formatRepeatedText(text)
    const textAcross = formatRepeatedAcross(text)
    for (let rowIndex = cell.row; rowIndex < cell.row + cell.rowSpan; rowIndex++) {
      if (!rows[rowIndex]) budget.consumeLength(3 * width)
      const row = rows[rowIndex] ?? Array(width).fill('')
      rows[rowIndex] = row
      for (let column = cell.column; column < cell.column + cell.columnSpan; column++) {
        const repeatedText = column === cell.column ? textBelow : textAcross
        row[column] = divisions.isRepeatedIn(cell, column) ? repeatedText : ''
        budget.consumeLength(1 + (row[column]?.length ?? 0))
      }
      if (rowIndex === cell.row) row[cell.column] = text
    }
  }
  if (rows.length === 0) return ''
  const header = (hasHeader && rows.shift()) || Array(width).fill('')
  return [header, Array(width).fill('---'), ...rows.filter(Boolean)]
    .map(formatMarkdownRow)
    .join('\n')
}
