import { parseCsvChunks } from '../../tabular/csv.ts'
import { type CsvLayout, detectCsvLayout } from '../../tabular/csv-layout.ts'
import { streamMarkdownTable } from '../markdown-table.ts'
import type { Format } from '../types.ts'

const COLUMN_NAME = /^\p{L}[\p{L}\p{M}\p{N} _./()%#-]{0,60}$/u
const MIN_UNDECLARED_ROWS = 3

/**
 * Detects CSV or TSV. Unless `isDeclaredTable`, the text must be unambiguously a table, so that
 * prose and source code stay verbatim.
 */
export function detectDelimitedFormat(
  prefix: string,
  readChunks: () => Iterable<string>,
  isDeclaredTable: boolean,
): Format | undefined {
  const layout = detectCsvLayout(prefix)
  if (!isDeclaredTable && !layout.isDeclared && !isUnambiguousTable(layout)) return undefined
  const { delimiter } = layout
  const readRows = (): Iterable<string[]> =>
    parseCsvChunks(readChunks(), delimiter).map(({ cells }) => cells)
  return {
    contentType: delimiter === '\t' ? 'text/tab-separated-values' : 'text/csv',
    readContent: async () => ({ pages: [{ text: streamMarkdownTable(readRows) }] }),
  }
}

function isUnambiguousTable({ sample, consistentRowCount }: CsvLayout): boolean {
  return (
    sample.length >= MIN_UNDECLARED_ROWS &&
    consistentRowCount === sample.length &&
    (sample[0]?.cells ?? []).every((cell) => COLUMN_NAME.test(cell))
  )
}
