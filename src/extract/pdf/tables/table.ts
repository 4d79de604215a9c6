import { formatMarkdownRow } from '../../markdown-table.ts'
import type { Interval } from '../geometry.ts'
import { isRightToLeft, type Phrase } from '../lines.ts'

export interface Table {
  /** Text that spans the table above its header. */
  titles: string[]
  /** One name for each column. All are empty if the table has no header row. */
  header: string[]
  isHeaderBold: boolean
  columns: Interval[]
  rows: string[][]
  /** The page's text that the table replaces. */
  phrases: Phrase[]
}

/** Returns `table` as Markdown. The columns of a right-to-left table start from the right. */
export function formatTable({ titles, header, rows }: Table): string {
  const isMirrored = isRightToLeft([header, ...rows].flat().join(''))
  const lines = [header, header.map(() => '---'), ...rows].map((row) =>
    formatMarkdownRow(isMirrored ? row.toReversed() : row),
  )
  return [...titles, ...(titles.length > 0 ? [''] : []), ...lines].join('\n')
}
