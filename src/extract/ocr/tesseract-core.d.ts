declare module 'tesseract.js-core/tesseract-core-simd-lstm.js' {
  export interface TessBaseAPI {
    /** Returns 0 on success. `languages` are joined with `+`. */
    Init(dataPath: string, languages: string): number
    SetVariable(name: string, value: string): boolean
    SetPageSegMode(mode: number): void
    SetImage(pointer: number, width: number, height: number, depth: number, stride: number): void
    GetTSVText(pageIndex: number): string
    Clear(): void
  }

  export interface TesseractCore {
    TessBaseAPI: new () => TessBaseAPI
    FS: {
      writeFile(path: string, data: Uint8Array, options: { canOwn: boolean }): void
      unlink(path: string): void
    }
    _malloc(byteCount: number): number
    _free(pointer: number): void
  }

  export default function createCore(options: {
    print(): void
    printErr(): void
    instantiateWasm(
      imports: WebAssembly.Imports,
      onInstantiated: (instance: WebAssembly.Instance) => void,
    ): void
  }): Promise<TesseractCore>
}

declare module '#ocr/eng.traineddata.bin' {
  const data: ArrayBuffer
  export default data
}
