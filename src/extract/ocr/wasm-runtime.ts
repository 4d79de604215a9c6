import { ExtractionError } from '../errors.ts'
import { MB } from '../limits.ts'

const WASM_PAGE_BYTES = 65_536

/** Caps the memory of one Emscripten instance, whose `malloc` then fails instead of growing it. */
export class MemoryCap {
  /** Whether the latest attempt to grow was refused. Emscripten retries with smaller sizes. */
  isExceeded = false
  readonly #maxBytes: number

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes
  }

  /** Returns the memory of `instance`. */
  applyTo(instance: WebAssembly.Instance): WebAssembly.Memory {
    const [memory] = Object.values(instance.exports).filter(
      (value) => value instanceof WebAssembly.Memory,
    )
    if (!memory) throw new TypeError('The wasm instance exports no memory.')
    const grow = memory.grow.bind(memory)
    memory.grow = (pageCount: number): number => {
      this.isExceeded = memory.buffer.byteLength + pageCount * WASM_PAGE_BYTES > this.#maxBytes
      if (this.isExceeded) throw new RangeError(`The memory limit is ${this.#maxBytes} bytes.`)
      return grow(pageCount)
    }
    return memory
  }

  createError(): ExtractionError {
    const limit = Math.floor(this.#maxBytes / MB)
    return new ExtractionError(
      'too_large',
      `The image needs more than the limit of ${limit} MB of memory.`,
      'Ask the user for a crop of the part that matters, or for a JPEG.',
    )
  }
}

/** Runs the synchronous part of `callback` with `overrides` as properties of `target`. */
export function withOverrides<Result>(
  target: object,
  overrides: Record<string, unknown>,
  callback: () => Result,
): Result {
  const descriptors = Object.keys(overrides).map(
    (key) => [key, Object.getOwnPropertyDescriptor(target, key)] as const,
  )
  for (const [key, value] of Object.entries(overrides))
    Object.defineProperty(target, key, { value, configurable: true })
  try {
    return callback()
  } finally {
    for (const [key, descriptor] of descriptors) {
      if (descriptor) Object.defineProperty(target, key, descriptor)
      else Reflect.deleteProperty(target, key)
    }
  }
}
