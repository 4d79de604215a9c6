/// <reference path="../wasm.d.ts" />
/// <reference path="./tesseract-core.d.ts" />
import { gunzipSync } from 'node:zlib'
import createCore from 'tesseract.js-core/tesseract-core-simd-lstm.js'
import { MB } from '../limits.ts'
import type { GrayscaleImage, OcrLanguages } from '../types.ts'
import { MemoryCap, withOverrides } from './wasm-runtime.ts'

/** Tesseract's page segmentation modes. */
export const SEGMENTATION = { automatic: 3, singleBlock: 6 } as const

/** Returns the words of `image` as Tesseract's TSV. */
export type Recognizer = (image: GrayscaleImage, segmentation: number) => string

const MAX_MEMORY_BYTES = 56 * MB
const MEMORY_BYTES_PER_EXTRA_LANGUAGE = 8 * MB
const GZIP_FIRST_BYTE = 0x1f

/** Runs `callback` with a new instance of the engine, whose memory is garbage afterwards. */
export async function withTesseract<Result>(
  extraLanguages: OcrLanguages,
  callback: (recognize: Recognizer) => Result,
): Promise<Result> {
  const [{ default: wasmModule }, { default: eng }] = await Promise.all([
    import('tesseract.js-core/tesseract-core-simd-lstm.wasm'),
    // package.json maps this to a `.gz` file, because wrangler bundles only `.bin` by default.
    import('#ocr/eng.traineddata.bin'),
  ])
  const memoryCap = new MemoryCap(
    MAX_MEMORY_BYTES + Object.keys(extraLanguages).length * MEMORY_BYTES_PER_EXTRA_LANGUAGE,
  )
  let memory!: WebAssembly.Memory
  // With either global, the loader looks up its own location, which a Worker does not have.
  const hiddenGlobals = { process: undefined, WorkerGlobalScope: undefined }
  const core = await withOverrides(globalThis, hiddenGlobals, () =>
    createCore({
      print() {},
      printErr() {},
      instantiateWasm(imports, onInstantiated) {
        const instance = new WebAssembly.Instance(wasmModule, imports)
        memory = memoryCap.applyTo(instance)
        onInstantiated(instance)
      },
    }),
  )
  const languages = Object.entries({ eng, ...extraLanguages })
  for (const [code, data] of languages) {
    const bytes = new Uint8Array(data)
    const model = bytes[0] === GZIP_FIRST_BYTE ? gunzipSync(bytes) : bytes
    core.FS.writeFile(`/${code}.traineddata`, model, { canOwn: true })
  }
  const api = new core.TessBaseAPI()
  const codes = languages.map(([code]) => code)
  if (api.Init('/', codes.join('+')) !== 0)
    throw new Error(`Loading the OCR models ${codes} failed.`)
  for (const code of codes) core.FS.unlink(`/${code}.traineddata`)

  const recognize: Recognizer = ({ pixels, width, height }, segmentation) => {
    const pointer = core._malloc(pixels.length)
    if (!pointer) throw memoryCap.createError()
    new Uint8Array(memory.buffer).set(pixels, pointer)
    api.SetPageSegMode(segmentation)
    api.SetImage(pointer, width, height, 1, width)
    core._free(pointer)
    const tsv = api.GetTSVText(0)
    api.Clear()
    // After a failed allocation, the engine can return part of the page without an error.
    if (memoryCap.isExceeded) throw memoryCap.createError()
    return tsv
  }
  try {
    return callback(recognize)
  } catch (error) {
    throw memoryCap.isExceeded ? memoryCap.createError() : error
  }
}
