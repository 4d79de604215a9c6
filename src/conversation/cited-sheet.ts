import type { Passage } from '../common/text/passages.ts'
import { CELL_BORDER } from '../common/text/table-headers.ts'
import type { SheetRows } from '../wire/items.ts'

const HEADER_SEPARATOR = /^\|(?: --- \|)+$/

/** A row that a passage boundary splits has no closing border. */
const parseCells = (line: string): string[] =>
  line
    .replace(/(?<!\\)\|\s*$/, '')
    .split(CELL_BORDER)
    .slice(1)
    .map((cell) => cell.trim().replaceAll('\\|', '|').replaceAll('<br>', '\n'))

/** Parses consecutive passages of a sheet. The lines that overlap `citedPassage` are cited. */
export function parseSheetRows(passages: Passage[], citedPassage?: Passage): SheetRows {
  let text = passages[0]?.header ?? ''
  let [citedStart, citedEnd] = [0, 0]
  for (const passage of passages) {
    if (passage === citedPassage)
      [citedStart, citedEnd] = [text.length, text.length + passage.text.length]
    text += passage.text
  }
  const sheet: SheetRows = { columns: [], rows: [], notes: [] }
  for (const { 0: line, index } of text.matchAll(/[^\n]+/g)) {
    const isCited = index < citedEnd && index + line.length > citedStart
    if (!line.startsWith('|')) sheet.notes.push({ text: line, isCited })
    else if (HEADER_SEPARATOR.test(line) && !sheet.columns.length)
      sheet.columns = sheet.rows.pop()?.cells ?? []
    else sheet.rows.push({ cells: parseCells(line), isCited })
  }
  return sheet
}
