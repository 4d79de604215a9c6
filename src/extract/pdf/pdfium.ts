/// <reference path="../wasm.d.ts" />
import { Buffer } from 'node:buffer'
import { init, type WrappedPdfiumModule } from '@embedpdf/pdfium'
import wasmModule from '@embedpdf/pdfium/pdfium.wasm'
import { releaseIdleInstances, retainIdleInstance } from '../idle-instances.ts'
import { MB } from '../limits.ts'
import readBlockModule from './read-block.wasm'

/** For the instance's memory and the file together. The file stays outside the instance. */
export const MAX_PDFIUM_MEMORY_BYTES = 64 * MB
/** Wasm memory never shrinks, so an instance that has grown beyond this is only weakly held. */
const MAX_RETAINED_MEMORY_BYTES = 24 * MB
const WASM_PAGE_BYTES = 65_536
/** Emscripten grows the heap by up to 20% more than was requested. */
const HEAP_GROWTH_FACTOR = 1.2
const SCRATCH_BYTES = 256
/** The size of `FPDF_FILEACCESS`: a length, a function pointer and its first argument. */
const FILE_ACCESS_BYTES = 12

/** The wasm exports. They take and return only numbers, with 0 for false. */
type NativeApi = Record<keyof WrappedPdfiumModule, (...args: number[]) => number>

/** Larger than any free chunk of a new instance, so it is allocated at the top of the heap. */
const HEAP_PROBE_BYTES = MB

/** The Emscripten exports that access the stack pointer. */
interface StackApi {
  emscripten_stack_get_base(): number
  _emscripten_stack_restore(pointer: number): void
}

/** A grown instance is reused until it is collected, so that two never add up. */
let idleInstance: WeakRef<Pdfium> | undefined

/** PDFium's C API, with methods that pass values through its memory. */
export class Pdfium {
  /** Converts strings and booleans, which costs many times more than a call to `native`. */
  readonly api: WrappedPdfiumModule
  readonly native: NativeApi
  readonly memory: WebAssembly.Memory
  /** A pointer to `SCRATCH_BYTES` bytes for output parameters, aligned for doubles. */
  readonly scratch: number
  /** Whether an allocation was refused. PDFium then either traps or omits content. */
  isOutOfMemory = false
  readonly #stack: StackApi
  readonly #fileAccess: number
  readonly #readBlockPointer: number
  #file: Uint8Array = new Uint8Array()
  /** The used part of the memory after initialization, about 2 MB. */
  #snapshot = new Uint8Array()
  #floats = new Float32Array()
  #doubles = new Float64Array()
  #integers = new Int32Array()

  private constructor(api: WrappedPdfiumModule, { exports }: WebAssembly.Instance) {
    this.api = api
    // V8 keeps so many exports in a hash table, but gives a prototype's properties fast access.
    this.native = Object.create({ ...exports }) as NativeApi
    this.#stack = exports as unknown as StackApi
    this.memory = exports.memory as WebAssembly.Memory
    this.scratch = api.pdfium.wasmExports.malloc(SCRATCH_BYTES)
    this.#fileAccess = api.pdfium.wasmExports.malloc(FILE_ACCESS_BYTES)
    const readBlock = (_: number, offset: number, pointer: number, length: number): boolean => {
      const block = this.#file.subarray(offset, offset + length)
      new Uint8Array(this.memory.buffer, pointer, length).set(block)
      return block.length === length
    }
    const callbacks = new WebAssembly.Instance(readBlockModule, { host: { readBlock } }).exports
    const table = exports.__indirect_function_table as WebAssembly.Table
    this.#readBlockPointer = table.grow(1, callbacks.readBlock)
  }

  /** Returns an instance for the caller's exclusive use, until it calls `release`. */
  static async acquire(): Promise<Pdfium> {
    const pdfium = idleInstance?.deref()
    idleInstance = undefined
    releaseIdleInstances()
    return pdfium ?? Pdfium.#createInstance()
  }

  /** Returns a document handle, or 0. PDFium reads `file` on demand, until `release`. */
  loadDocument(file: Uint8Array): number {
    this.#file = file
    new Uint32Array(this.memory.buffer, this.#fileAccess).set([file.length, this.#readBlockPointer])
    return this.api.FPDF_LoadCustomDocument(this.#fileAccess, '')
  }

  static async #createInstance(): Promise<Pdfium> {
    let instance!: WebAssembly.Instance
    const globalNames = new Set(Object.getOwnPropertyNames(globalThis))
    const options = {
      // An abort is reported through the exception that follows it.
      printErr() {},
      // Workers cannot compile wasm from bytes, which is what the default loader does.
      instantiateWasm(
        imports: WebAssembly.Imports,
        onInstantiated: (instance: WebAssembly.Instance) => void,
      ) {
        const resizeHeap = imports.env?.emscripten_resize_heap as (byteCount: number) => boolean
        const env = {
          ...imports.env,
          emscripten_resize_heap: (byteCount: number) =>
            pdfium.#resizeHeap(byteCount >>> 0, resizeHeap),
        }
        instance = new WebAssembly.Instance(wasmModule, { ...imports, env })
        onInstantiated(instance)
        return instance.exports
      },
    }
    // The loader adds getters to its argument. On an object with a hidden class, V8's feedback for
    // this function would retain them, and with them the instance.
    const api = await init(Object.assign(Object.create(null), options))
    // The loader defines global getters for debugging, which would retain this instance for good.
    for (const name of new Set(Object.getOwnPropertyNames(globalThis)).difference(globalNames))
      if (Object.getOwnPropertyDescriptor(globalThis, name)?.get)
        Reflect.deleteProperty(globalThis, name)
    const pdfium = new Pdfium(api, instance)
    api.PDFiumExt_Init()
    const heapTop = pdfium.withBuffer(HEAP_PROBE_BYTES, (pointer) => pointer)
    pdfium.#snapshot = new Uint8Array(pdfium.memory.buffer).slice(0, heapTop)
    return pdfium
  }

  /** Only `resizeHeap`, Emscripten's own function, updates its views of the memory. */
  #resizeHeap(byteCount: number, resizeHeap: (byteCount: number) => boolean): boolean {
    const maxBytes = MAX_PDFIUM_MEMORY_BYTES - this.#file.length
    const grownByteCount = this.memory.buffer.byteLength * HEAP_GROWTH_FACTOR + WASM_PAGE_BYTES
    if (Math.max(byteCount, grownByteCount) > maxBytes) {
      this.isOutOfMemory = true
      return false
    }
    // Skips the last step, from which a further 20% would exceed the limit.
    const isLastStep =
      Math.max(byteCount, grownByteCount) * HEAP_GROWTH_FACTOR + 2 * WASM_PAGE_BYTES > maxBytes
    return resizeHeap(isLastStep ? maxBytes : byteCount)
  }

  /** Offers the instance for reuse. Its documents must be closed, or it must be reset. */
  release(): void {
    this.#file = new Uint8Array()
    idleInstance = new WeakRef(this)
    if (this.memory.buffer.byteLength <= MAX_RETAINED_MEMORY_BYTES) retainIdleInstance(this)
  }

  /**
   * Restores the initial state, which invalidates every handle. A trap leaves the state undefined,
   * and a replacement instance would coexist with this one until the next garbage collection.
   */
  reset(): void {
    new Uint8Array(this.memory.buffer).set(this.#snapshot)
    this.#stack._emscripten_stack_restore(this.#stack.emscripten_stack_get_base())
    this.isOutOfMemory = false
  }

  /** `scratch` as floats. The view is valid until the next call that allocates. */
  get floats(): Float32Array {
    // Growing the memory detaches its views.
    if (this.#floats.length === 0) {
      this.#floats = new Float32Array(this.memory.buffer, this.scratch, SCRATCH_BYTES / 4)
    }
    return this.#floats
  }

  /** `scratch` as doubles. The view is valid until the next call that allocates. */
  get doubles(): Float64Array {
    if (this.#doubles.length === 0) {
      this.#doubles = new Float64Array(this.memory.buffer, this.scratch, SCRATCH_BYTES / 8)
    }
    return this.#doubles
  }

  /** `scratch` as integers. The view is valid until the next call that allocates. */
  get integers(): Int32Array {
    if (this.#integers.length === 0) {
      this.#integers = new Int32Array(this.memory.buffer, this.scratch, SCRATCH_BYTES / 4)
    }
    return this.#integers
  }

  /** Traps if `length` bytes are not available, as PDFium's own allocations do. */
  allocate(length: number): number {
    const pointer = this.api.pdfium.wasmExports.malloc(length)
    if (!pointer) throw new WebAssembly.RuntimeError(`malloc(${length}) failed`)
    return pointer
  }

  free(pointer: number): void {
    this.api.pdfium.wasmExports.free(pointer)
  }

  withBuffer<Result>(length: number, callback: (pointer: number) => Result): Result {
    const pointer = this.allocate(length)
    try {
      return callback(pointer)
    } finally {
      this.free(pointer)
    }
  }

  readUtf16(pointer: number, codeUnitCount: number): string {
    return Buffer.from(this.memory.buffer, pointer, Math.max(0, codeUnitCount) * 2).toString(
      'utf16le',
    )
  }

  /** Calls `fillBuffer` twice: for the string's size in bytes, and then for its content. */
  readString(fillBuffer: (pointer: number, length: number) => number): string {
    const length = fillBuffer(0, 0)
    if (length <= 2) return ''
    return this.withBuffer(length, (pointer) =>
      this.readUtf16(pointer, fillBuffer(pointer, length) / 2 - 1),
    )
  }
}
