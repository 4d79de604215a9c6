import { formatCount, quoteName } from '../common/text/strings.ts'
import {
  createEmptyTables,
  type StoredTable,
  type StoredTables,
} from '../storage/files/stored-tables.ts'
import { Connection } from './engine/connection.ts'
import { OPEN_FLAG } from './engine/sqlite-api.ts'
import { type DatabaseLocation, DatabaseWriter } from './engine/stored-database.ts'
import { registerVfs } from './engine/vfs.ts'
import { SqlError } from './errors.ts'
import { SQL_LIMITS } from './limits.ts'
import { NameRegistry } from './tables/names.ts'
import { scanTables } from './tables/scan-tables.ts'
import { openSources, type TableSource, type TabularFile } from './tables/sources.ts'
import { TableWriter } from './tables/table-writer.ts'

interface TablePlan {
  writersBySource: Map<TableSource, TableWriter[]>
  problem?: string
}

const SETUP_SQL = 'PRAGMA journal_mode = OFF; PRAGMA cache_size = -1024; BEGIN'

/** Reads the tables of a CSV file or a workbook, and stores them as a database at `location`. */
export async function storeTables(
  location: DatabaseLocation,
  file: TabularFile,
): Promise<StoredTables> {
  const { writersBySource, problem } = planTables(await openSources(file))
  const writers = [...writersBySource.values()].flat()
  const maxRowLength = Math.max(0, ...writers.map(({ scan }) => scan.maxRowLength))
  if (!writers.length) return createEmptyTables(problem)
  const connection = new Connection()
  const mainFile = new DatabaseWriter(location)
  const createTemporaryFile = (): never => {
    throw new Error('An INSERT without a journal opened a temporary file.')
  }
  registerVfs(connection, { mainFile, createTemporaryFile, now: 0 })
  const tables: StoredTable[] = []
  try {
    await connection.openDatabase(OPEN_FLAG.readWrite | OPEN_FLAG.create)
    await connection.executeScript(SETUP_SQL)
    for (const [source, sourceWriters] of writersBySource) {
      const rows = source.readRows()
      for (const writer of sourceWriters) tables.push(await writer.writeTable(connection, rows))
    }
    await connection.executeScript('COMMIT')
    await mainFile.flushBlocks()
  } catch (error) {
    if (!(error instanceof SqlError) || error.code !== 'query_too_expensive') throw error
    return createEmptyTables('Its tables are too large to query.')
  }
  return { tables, keyPrefix: location.keyPrefix, bytes: mainFile.size, maxRowLength, problem }
}

/** Scans the sources, up to the first table that exceeds a limit. */
function planTables(sources: TableSource[]): TablePlan {
  const writersBySource: TablePlan['writersBySource'] = new Map()
  const names = new NameRegistry()
  // Every sheet is named first, so that a further table of one sheet takes no other sheet's name.
  // SQLite reserves the prefix `sqlite_`.
  const sourceNames = sources.map(({ name }) =>
    names.assignName(name.replace(/^\s*(?=sqlite_)/i, '_'), 'sheet'),
  )
  let remainingColumnCount: number = SQL_LIMITS.columnsPerFile
  for (const [sourceIndex, source] of sources.entries()) {
    const sourceName = sourceNames[sourceIndex] ?? ''
    let hasMainTable = false
    for (const scan of scanTables(source)) {
      const name = hasMainTable || scan.isLeading ? names.assignName(sourceName) : sourceName
      hasMainTable ||= !scan.isLeading
      const width = Math.max(scan.headings.length, scan.profiles.length)
      const writer = width <= remainingColumnCount && new TableWriter(name, source, scan)
      const omission = `Table ${quoteName(name)} and those after it cannot be queried`
      if (!writer || writer.columnCount > remainingColumnCount) {
        const limit = formatCount(SQL_LIMITS.columnsPerFile)
        return { writersBySource, problem: `${omission}: a file can have ${limit} columns in all.` }
      }
      if (scan.maxRowLength > SQL_LIMITS.rowLength) {
        const limit = formatCount(SQL_LIMITS.rowLength)
        return { writersBySource, problem: `${omission}: a row can have ${limit} characters.` }
      }
      remainingColumnCount -= writer.columnCount
      if (width) writersBySource.getOrInsert(source, []).push(writer)
    }
  }
  return { writersBySource, problem: undefined }
}
