/// <reference path="../wasm.d.ts" />
import type { Document } from '@firecrawl/anydoc-wasm'
import wasmModule from '@firecrawl/anydoc-wasm/anydoc_wasm_bg.wasm'
import { createCorruptFileError, createEncryptedFileError, createTooLargeError } from '../errors.ts'
import { renderDocument } from './render-document.ts'

// The package's loader keeps one permanent instance: a trap would corrupt it for later files, and
// its memory would never be freed. So each conversion creates an instance through the package's
// internal ABI, which is why package.json pins the version.

/** The converter's format codes. */
const FORMAT_CODES = { doc: 0, docx: 1, odt: 2, pptx: 5, rtf: 6, odp: 10 }
type DocumentFormat = keyof typeof FORMAT_CODES

/** The ABI reserves the first handles, and ends them with these constants. */
const CONSTANTS = [undefined, null, true, false]
const FIRST_CONSTANT_HANDLE = 1024

interface Converter {
  memory: WebAssembly.Memory
  /** Allocates memory, and returns a pointer to it. */
  __wbindgen_export(length: number, alignment: number): number
  toDocument(resultPointer: number, inputPointer: number, length: number, format: number): void
}

/** The JavaScript values that the converter refers to by handle. */
class Handles {
  readonly #values: unknown[] = [...Array(FIRST_CONSTANT_HANDLE), ...CONSTANTS]
  readonly #freeHandles: number[] = []

  add(value: unknown): number {
    const handle = this.#freeHandles.pop() ?? this.#values.length
    this.#values[handle] = value
    return handle
  }

  get<Value>(handle: number): Value {
    return this.#values[handle] as Value
  }

  take<Value>(handle: number): Value {
    if (handle >= FIRST_CONSTANT_HANDLE + CONSTANTS.length) this.#freeHandles.push(handle)
    return this.get(handle)
  }
}

/** Returns Markdown that still contains the markers of `encodeRun`. */
export function toMarkdown(bytes: Uint8Array, format: DocumentFormat): string {
  return renderDocument(parseDocument(bytes, format))
}

function parseDocument(bytes: Uint8Array, format: DocumentFormat): Document {
  const handles = new Handles()
  const converter = createConverter(handles)
  const resultPointer = converter.__wbindgen_export(16, 8)
  const inputPointer = converter.__wbindgen_export(bytes.length, 1)
  new Uint8Array(converter.memory.buffer).set(bytes, inputPointer)
  converter.toDocument(resultPointer, inputPointer, bytes.length, FORMAT_CODES[format])
  const result = new Uint32Array(converter.memory.buffer, resultPointer, 3)
  const [documentHandle = 0, errorHandle = 0, hasFailed] = result
  if (!hasFailed) return handles.get(documentHandle)
  const { code } = handles.get<{ code?: string }>(errorHandle)
  if (code === 'encrypted') throw createEncryptedFileError()
  if (code === 'resourceLimit') {
    throw createTooLargeError("The document exceeds the converter's limit on nesting or elements.")
  }
  throw createCorruptFileError()
}

function createConverter(handles: Handles): Converter {
  const decoder = new TextDecoder('utf-8', { fatal: false, ignoreBOM: true })
  const getBytes = (pointer: number, length: number): Uint8Array<ArrayBuffer> =>
    new Uint8Array(converter.memory.buffer, pointer, length)
  const sharedValues = new Map<string, unknown>()
  // Reduces the model's memory: a grown array has spare capacity, and few styles are distinct.
  const compactValue = (key: string | number, value: unknown): unknown => {
    if (Array.isArray(value)) return value.slice()
    if (key !== 'style' && key !== 'kind') return value
    const id = key === 'kind' ? String(value) : Object.values(value as object).join()
    return sharedValues.getOrInsert(id, value)
  }
  const setProperty = (target: number, key: string | number, value: unknown): boolean =>
    value === undefined || Reflect.set(handles.get<object>(target), key, compactValue(key, value))
  const functions: Record<string, (first: number, second: number, third: number) => unknown> = {
    __wbg_getRandomValues_cc7f052a444bb2ce: (pointer, length) =>
      void crypto.getRandomValues(getBytes(pointer, length)),
    __wbg_new_32b398fb48b6d94a: () => handles.add([]),
    __wbg_set_6be42768c690e380: (target, key, value) =>
      setProperty(target, handles.take(key), handles.take(value)),
    __wbg_set_8535240470bf2500: (target, key, value) =>
      setProperty(target, handles.get(key), handles.get(value)),
    __wbg_set_8a16b38e4805b298: (target, index, value) =>
      setProperty(target, index, handles.take(value)),
    __wbindgen_cast_0000000000000001: (number) => handles.add(number),
    __wbindgen_cast_0000000000000003: (pointer, length) =>
      handles.add(decoder.decode(getBytes(pointer, length))),
    __wbindgen_object_clone_ref: (handle) => handles.add(handles.get(handle)),
    __wbindgen_object_drop_ref: (handle) => void handles.take(handle),
  }
  // The other imports create an object, an error, or an image's bytes, which are not needed.
  const createObject = (): number => handles.add({})
  const imports: Record<string, WebAssembly.ModuleImports> = {}
  for (const { module, name } of WebAssembly.Module.imports(wasmModule)) {
    imports[module] = { ...imports[module], [name]: functions[name] ?? createObject }
  }
  const converter = new WebAssembly.Instance(wasmModule, imports).exports as unknown as Converter
  return converter
}
