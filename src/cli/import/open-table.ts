import { extname } from 'node:path'
import type { HeadingPredicate } from '../../tabular/header.ts'
import { CommandError } from '../errors.ts'
import type { Table, TableOptions } from './table.ts'

/** Opens a file of records by its extension. `isHeading` locates the header and the delimiter. */
export async function openTable(
  path: string,
  isHeading: HeadingPredicate,
  options: TableOptions,
): Promise<Table> {
  const extension = extname(path).toLowerCase()
  if (['.xlsx', '.xlsm', '.xlsb', '.xls', '.ods', '.xml'].includes(extension)) {
    return (await import('./sheet.ts')).openSheetTable(path, isHeading, options)
  }
  if (['.json', '.jsonl', '.ndjson'].includes(extension)) {
    return (await import('./json.ts')).openJsonTable(path, isHeading, options)
  }
  if (['.csv', '.tsv', '.tab', '.txt', ''].includes(extension)) {
    return (await import('./delimited.ts')).openDelimitedTable(path, isHeading, options)
  }
  throw new CommandError(
    `${path}: records are read from CSV, TSV, XLSX, JSON and JSON Lines. ` +
      'To import documents, pass their directory.',
  )
}
