// Needs V8's flag --expose-statistics. A sample follows a full garbage collection, so it counts
// what is reachable: the heap, array buffers, external strings and wasm memory.
declare function getV8Statistics(collectGarbage: boolean): Record<string, number>

let peakBytes: number | undefined

/** V8 reports a wasm memory that has grown at the next power of two of its size. */
function getOverstatedBytes(target: unknown): number {
  if (!(target instanceof WebAssembly.Memory)) return 0
  const { byteLength } = target.buffer
  return 2 ** Math.ceil(Math.log2(byteLength)) - byteLength
}

function sampleMemory(overstatedBytes = 0): void {
  // The second collection accounts for the buffers that the first one freed.
  getV8Statistics(true)
  const statistics = Object.entries(getV8Statistics(true))
  const sizes = statistics.filter(([name]) => /_live_bytes$|^amount_of_external/.test(name))
  peakBytes = Math.max(
    peakBytes ?? 0,
    sizes.reduce((sum, [, bytes]) => sum + bytes, -overstatedBytes),
  )
}

/** Samples after every `interval` calls of `target[name]`. */
function sampleOnCall(target: object, name: string, interval: number): void {
  const original = Reflect.get(target, name)
  let callCount = 0
  Reflect.set(target, name, function (this: unknown, ...args: unknown[]) {
    const result = original.apply(this, args)
    if (++callCount % interval === 0) sampleMemory(getOverstatedBytes(this))
    return result
  })
}

/** Returns the peak since the previous call. The first call starts the sampling. */
export function resetPeakMemory(database: D1Database): number {
  if (peakBytes === undefined) {
    sampleOnCall(Object.getPrototypeOf(database), 'batch', 3)
    sampleOnCall(WebAssembly.Memory.prototype, 'grow', 1)
    // These observe the parsers that run without I/O.
    sampleOnCall(TextDecoder.prototype, 'decode', 5000)
    sampleOnCall(String.prototype, 'trim', 700_000)
  }
  sampleMemory()
  const result = peakBytes ?? 0
  peakBytes = 0
  return result
}
