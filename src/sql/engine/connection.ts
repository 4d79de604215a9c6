/// <reference path="../../extract/wasm.d.ts" />
import { Buffer } from 'node:buffer'
import sqliteModule from '@sqlite.org/sqlite-wasm/sqlite3.wasm'
import { createTooExpensiveError, createValueTooLongError, SqlError } from '../errors.ts'
import { SQL_LIMITS } from '../limits.ts'
import callbacksModule from './callbacks.wasm'
import { promising, RESULT, type SqliteApi } from './sqlite-api.ts'

/** By their names in callbacks.wat. */
type Callbacks = Record<string, (...args: never[]) => unknown>

const WASM_PAGE_BYTES = 64 * 1024
/** The minimum that the module declares. */
const INITIAL_PAGE_COUNT = 128

/** Returns an import object with `functions`, and `fallback` for every other import of `module`. */
function createImports(
  module: WebAssembly.Module,
  functions: object,
  fallback: (name: string) => unknown,
): WebAssembly.Imports {
  const descriptors = WebAssembly.Module.imports(module)
  const values = Object.fromEntries(descriptors.map(({ name }) => [name, () => fallback(name)]))
  Object.assign(values, functions)
  return Object.fromEntries(descriptors.map((descriptor) => [descriptor.module, values]))
}

function rejectSystemCall(name: string): never {
  if (name !== '_localtime_js' && name !== '_tzset_js') throw new Error(`SQLite called ${name}.`)
  throw new SqlError('invalid_sql', "The modifiers 'localtime' and 'utc' are not supported.")
}

/**
 * One database in its own instance of SQLite. The instance is never reused or closed: the garbage
 * collector frees its memory, and a callback aborts a statement by throwing through it.
 *
 * The package's JavaScript API is not used. It must be initialized at start-up, and its single
 * instance would hold every file, in memory that has no limit and never shrinks.
 */
export class Connection {
  readonly api: SqliteApi
  /** The `sqlite3*`, after `openDatabase`. */
  handle = 0
  readonly memory = new WebAssembly.Memory({
    initial: INITIAL_PAGE_COUNT,
    maximum: SQL_LIMITS.heapBytes / WASM_PAGE_BYTES,
  })
  #heap = Buffer.from(this.memory.buffer)
  readonly #step: (statement: number) => Promise<number>

  constructor() {
    const functions = {
      memory: this.memory,
      emscripten_resize_heap: (byteCount: number) => this.#growHeap(byteCount >>> 0),
      // Reports an empty environment.
      environ_sizes_get: (countPointer: number, sizePointer: number) => {
        for (const pointer of [countPointer, sizePointer]) this.heap.writeInt32LE(0, pointer)
      },
      environ_get: () => 0,
    }
    const imports = createImports(sqliteModule, functions, rejectSystemCall)
    this.api = new WebAssembly.Instance(sqliteModule, imports).exports as unknown as SqliteApi
    this.api.__wasm_call_ctors()
    this.api.sqlite3_initialize()
    this.#step = promising(this.api.sqlite3_step)
  }

  /** Invalid after any call that allocates. */
  get heap(): Buffer {
    return this.#heap
  }

  /** Returns a function pointer for each of `callbacks`. */
  registerCallbacks<Group extends Callbacks>(callbacks: Group): Record<keyof Group, number> {
    const imports = createImports(callbacksModule, callbacks, rejectSystemCall)
    const { exports } = new WebAssembly.Instance(callbacksModule, imports)
    const entries = Object.keys(callbacks).map((name) => [name, this.addFunction(exports[name])])
    return Object.fromEntries(entries)
  }

  /** Returns a function pointer for an export of another wasm module. */
  addFunction(wasmFunction: unknown): number {
    return this.api.__indirect_function_table.grow(1, wasmFunction)
  }

  allocateString(text: string): number {
    const pointer = this.api.malloc(Buffer.byteLength(text) + 1)
    if (!pointer) this.#assertSuccess(RESULT.noMemory)
    this.heap.write(`${text}\0`, pointer)
    return pointer
  }

  /** Allocates a struct whose fields all have 32 bits. */
  allocateStruct(fields: number[]): number {
    const pointer = this.api.malloc(fields.length * 4)
    this.heap.set(new Uint8Array(Int32Array.from(fields).buffer), pointer)
    return pointer
  }

  readString(pointer: number, byteCount = this.heap.indexOf(0, pointer) - pointer): string {
    return pointer ? this.heap.toString('utf8', pointer, pointer + byteCount) : ''
  }

  /** Opens the main file of the default VFS. */
  async openDatabase(flags: number): Promise<void> {
    const output = this.allocateStruct([0])
    const open = promising(this.api.sqlite3_open_v2)
    const code = await open(this.allocateString('main'), output, flags, 0)
    this.handle = this.heap.readInt32LE(output)
    this.#assertSuccess(code)
  }

  async executeScript(sql: string): Promise<void> {
    const execute = promising(this.api.sqlite3_exec)
    this.#assertSuccess(await execute(this.handle, this.allocateString(sql), 0, 0, 0))
  }

  /** Compiles the first statement of `sql`. `statement` is 0 if it has only comments. */
  async prepareStatement(sql: string): Promise<{ statement: number; remainder: string }> {
    const output = this.allocateStruct([0, 0])
    const prepare = promising(this.api.sqlite3_prepare_v2)
    const text = this.allocateString(sql)
    const code = await prepare(this.handle, text, -1, output, output + 4)
    this.#assertSuccess(code)
    const remainder = this.readString(this.heap.readInt32LE(output + 4))
    this.api.free(text)
    return { statement: this.heap.readInt32LE(output), remainder }
  }

  /** Returns true if `statement` has produced a row, and false at its end. */
  async stepStatement(statement: number): Promise<boolean> {
    const code = await this.#step(statement)
    if (code !== RESULT.row && code !== RESULT.done) this.#assertSuccess(code)
    return code === RESULT.row
  }

  #assertSuccess(code: number): void {
    if (code === RESULT.ok) return
    if (code === RESULT.noMemory) throw createTooExpensiveError('It needs too much memory.')
    if (code === RESULT.tooBig) throw createValueTooLongError()
    const message = this.readString(this.api.sqlite3_errmsg(this.handle))
    throw new SqlError('invalid_sql', /[.?]$/.test(message) ? message : `${message}.`)
  }

  #growHeap(byteCount: number): boolean {
    if (byteCount > SQL_LIMITS.heapBytes) return false
    this.memory.grow(Math.ceil((byteCount - this.#heap.length) / WASM_PAGE_BYTES))
    this.#heap = Buffer.from(this.memory.buffer)
    return true
  }
}
