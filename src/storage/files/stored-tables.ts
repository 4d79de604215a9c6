// The tables of a CSV file or a workbook. These types are part of `files.details`.

export type ColumnType = 'integer' | 'real' | 'text' | 'date' | 'datetime'

export interface StoredColumn {
  name: string
  type: ColumnType
  /** What a reader of the column must know, such as values that are not numbers. */
  notes?: string[]
  /** For `real`: the most decimal places of a value. */
  decimals?: number
  /** For `real`: the sum of the absolute values, which bounds the rounding error of a result. */
  magnitude?: number
}

export interface StoredTable {
  name: string
  /** The page of the file's text that shows the table. */
  page: number
  rowCount: number
  columns: StoredColumn[]
  /** What a reader of the table must know, such as rows that were left out. */
  notes?: string[]
}

export interface StoredTables {
  /** Empty if the file has no tables, or if they could not be stored. */
  tables: StoredTable[]
  /** The start of the R2 keys of the SQLite database. */
  keyPrefix: string
  /** The size of that database. */
  bytes: number
  /** The length of the longest row's text. */
  maxRowLength: number
  /** Why some or all tables are missing. */
  problem?: string
}

const MAX_BLOCK_COUNT = 32

export const createEmptyTables = (problem?: string): StoredTables => ({
  tables: [],
  keyPrefix: '',
  bytes: 0,
  maxRowLength: 0,
  problem,
})

/** Includes `fileId`, because extracting a file again adds a row for the same `objectKey`. */
export const getTablesKeyPrefix = (objectKey: string, fileId: number): string =>
  `${objectKey}.tables-${fileId}`

/** Returns every R2 key that a database can use, so that one call deletes even a partial one. */
export const listBlockKeys = (keyPrefix: string): string[] =>
  Array.from({ length: MAX_BLOCK_COUNT }, (_, index) => `${keyPrefix}.${index}`)
