import type { Connection } from './connection.ts'
import { OPEN_FLAG, RESULT, Suspending } from './sqlite-api.ts'

/** A file outside SQLite's heap, as a sequence of equal blocks. */
export interface BlockFile {
  readonly blockBytes: number
  size: number
  /** Returns block `index`. The caller changes it only if `isWrite`, and before its next call. */
  getBlock(index: number, isWrite: boolean): Uint8Array | Promise<Uint8Array>
  close?(): void
}

interface VfsOptions {
  mainFile: BlockFile
  createTemporaryFile(): BlockFile
  /** The Unix time in milliseconds that the statement sees. It also seeds `random()`. */
  now: number
}

const UNIX_EPOCH_JULIAN_MS = 210_866_760_000_000n
const MAX_PATH_LENGTH = 64
const SECTOR_BYTES = 4096

/** Registers the default VFS, which has no other files than those of `options`. */
export function registerVfs(connection: Connection, options: VfsOptions): void {
  const filesByPointer = new Map<number, BlockFile>()
  const getFile = (pointer: number): BlockFile => filesByPointer.get(pointer) as BlockFile
  const succeed = (): number => RESULT.ok
  const writeResult = (value: number, pointer: number): number => {
    if (pointer) connection.heap.writeInt32LE(value, pointer)
    return RESULT.ok
  }

  const createTransfer = (isWrite: boolean): (() => void) =>
    new Suspending(async (pointer: number, buffer: number, length: number, offset: bigint) => {
      const file = getFile(pointer)
      const start = Number(offset)
      if (isWrite) file.size = Math.max(file.size, start + length)
      const byteCount = Math.max(0, Math.min(length, file.size - start))
      for (let copied = 0; copied < byteCount;) {
        const block = await file.getBlock(Math.floor((start + copied) / file.blockBytes), isWrite)
        const blockOffset = (start + copied) % file.blockBytes
        const count = Math.min(byteCount - copied, file.blockBytes - blockOffset)
        const fileBytes = block.subarray(blockOffset, blockOffset + count)
        const heapBytes = connection.heap.subarray(buffer + copied, buffer + copied + count)
        if (isWrite) fileBytes.set(heapBytes)
        else heapBytes.set(fileBytes)
        copied += count
      }
      if (byteCount === length) return RESULT.ok
      connection.heap.fill(0, buffer + byteCount, buffer + length)
      return RESULT.shortRead
    })

  // In the order of the fields of sqlite3_io_methods, version 1.
  const fileMethods = connection.registerCallbacks({
    xClose(pointer: number) {
      getFile(pointer).close?.()
      filesByPointer.delete(pointer)
      return RESULT.ok
    },
    xRead: createTransfer(false),
    xWrite: createTransfer(true),
    xTruncate(pointer: number, size: bigint) {
      getFile(pointer).size = Math.min(getFile(pointer).size, Number(size))
      return RESULT.ok
    },
    xSync: succeed,
    xFileSize(pointer: number, output: number) {
      connection.heap.writeBigInt64LE(BigInt(getFile(pointer).size), output)
      return RESULT.ok
    },
    xLock: succeed,
    xUnlock: succeed,
    xCheckReservedLock: (_pointer: number, output: number) => writeResult(0, output),
    xFileControl: () => RESULT.notFound,
    xSectorSize: () => SECTOR_BYTES,
    xDeviceCharacteristics: () => 0,
  })
  const methodsPointer = connection.allocateStruct([1, ...Object.values(fileMethods)])

  const methods = connection.registerCallbacks({
    xOpen(_vfs: number, _name: number, pointer: number, flags: number, outputFlags: number) {
      const isMain = flags & OPEN_FLAG.mainDatabase
      filesByPointer.set(pointer, isMain ? options.mainFile : options.createTemporaryFile())
      writeResult(methodsPointer, pointer)
      return writeResult(flags, outputFlags)
    },
    xDelete: succeed,
    xAccess: (_vfs: number, _name: number, _flags: number, output: number) =>
      writeResult(0, output),
    xFullPathname(_vfs: number, name: number, _length: number, output: number) {
      connection.heap.write(`${connection.readString(name)}\0`, output)
      return RESULT.ok
    },
    xRandomness(_vfs: number, length: number, output: number) {
      connection.heap.fill(String(options.now), output, output + length)
      return length
    },
    xCurrentTimeInt64(_vfs: number, output: number) {
      connection.heap.writeBigInt64LE(UNIX_EPOCH_JULIAN_MS + BigInt(options.now), output)
      return RESULT.ok
    },
  })
  // In the order of the fields of sqlite3_vfs, version 2.
  const vfs = {
    iVersion: 2,
    szOsFile: 8,
    mxPathname: MAX_PATH_LENGTH,
    pNext: 0,
    zName: connection.allocateString('blocks'),
    pAppData: 0,
    xOpen: methods.xOpen,
    xDelete: methods.xDelete,
    xAccess: methods.xAccess,
    xFullPathname: methods.xFullPathname,
    xDlOpen: 0,
    xDlError: 0,
    xDlSym: 0,
    xDlClose: 0,
    xRandomness: methods.xRandomness,
    xSleep: 0,
    xCurrentTime: 0,
    xGetLastError: 0,
    xCurrentTimeInt64: methods.xCurrentTimeInt64,
  }
  connection.api.sqlite3_vfs_register(connection.allocateStruct(Object.values(vfs)), 1)
}
