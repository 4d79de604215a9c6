// The part of SQLite's C interface that this directory uses: https://sqlite.org/c3ref/intro.html

type Call = (...args: (number | bigint)[]) => number

type FunctionName =
  | 'aggregate_context'
  | 'bind_double'
  | 'bind_int64'
  | 'bind_null'
  | 'bind_parameter_count'
  | 'bind_text'
  | 'column_bytes'
  | 'column_count'
  | 'column_double'
  | 'column_name'
  | 'column_text'
  | 'column_type'
  | 'create_function'
  | 'create_window_function'
  | 'drop_modules'
  | 'errmsg'
  | 'exec'
  | 'finalize'
  | 'initialize'
  | 'limit'
  | 'open_v2'
  | 'prepare_v2'
  | 'progress_handler'
  | 'reset'
  | 'result_double'
  | 'result_int'
  | 'result_int64'
  | 'result_text'
  | 'set_authorizer'
  | 'step'
  | 'stmt_isexplain'
  | 'stmt_readonly'
  | 'strglob'
  | 'strlike'
  | 'user_data'
  | 'value_bytes'
  | 'value_text'
  | 'vfs_register'

export interface SqliteApi extends Record<`sqlite3_${FunctionName}`, Call> {
  __indirect_function_table: WebAssembly.Table
  __wasm_call_ctors(): void
  malloc(byteCount: number): number
  free(pointer: number): void
}

export const RESULT = {
  ok: 0,
  noMemory: 7,
  notFound: 12,
  tooBig: 18,
  row: 100,
  done: 101,
  shortRead: 522,
} as const

export const VALUE_TYPE = { integer: 1, float: 2, text: 3, blob: 4, null: 5 } as const
export const ACTION = { pragma: 19, read: 20, select: 21, function: 31, recursive: 33 } as const
export const LIMIT = { length: 0, expressionDepth: 3, programSize: 5 } as const
/** SQLITE_UTF8 and SQLITE_DETERMINISTIC. */
export const FUNCTION_FLAGS = 0x801
/** SQLITE_TRANSIENT. */
export const COPY_VALUE = -1
export const OPEN_FLAG = { readOnly: 1, readWrite: 2, create: 4, mainDatabase: 0x100 } as const

/**
 * JavaScript Promise Integration, which suspends a wasm call while an import's promise is pending.
 */
export const { Suspending, promising } = WebAssembly as unknown as {
  Suspending: new (callback: (...args: never[]) => unknown) => () => void
  promising(wasmFunction: Call): (...args: number[]) => Promise<number>
}
