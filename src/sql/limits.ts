const KB = 1024
const MB = 1024 * KB

/** A statement that exceeds a limit fails with `query_too_expensive`. docs/tables.md lists them. */
export const SQL_LIMITS = {
  statementLength: 8000,
  /** SQLite instructions per statement: `baseInstructions`, plus this many per row of the file. */
  instructionsPerRow: 100,
  baseInstructions: 40_000_000,
  /** For instructions that are slow, such as a copy of a long string. */
  timeoutMs: 8000,
  /** One value or intermediate row. It is higher for a file with longer rows. */
  valueBytes: 64 * KB,
  /** The JSON of the rows that `scope.sql` returns. */
  scopeResultLength: 2_000_000,
  heapBytes: 16 * MB,
  /** The temporary files of one statement. Only one statement at a time may exceed the first. */
  sharedTemporaryBytes: 4 * MB,
  temporaryBytes: 32 * MB,
  concurrentStatements: 3,
  /** The size of each R2 object of a database. */
  blockBytes: 2 * MB,
  blockReadsPerStatement: 200,
  cacheBytes: 12 * MB,
  /** The descriptions of all columns are in one D1 row, which each read of the file loads. */
  columnsPerFile: 1900,
  rowLength: 500_000,
} as const
