// Concurrent requests share one isolate's 128 MB. Reserve bytes first and extract second, never in
// the other order, which could deadlock.
import { LIMITS } from '../../common/limits.ts'
import { Semaphore } from '../../common/semaphore.ts'
import { type FileSource, wrapR2Errors } from '../../storage/files/stored-files.ts'

/** A smaller file needs no reservation, so that it never waits for a slow upload. */
export const MAX_UNRESERVED_BYTES = 256 * 1024

const bytesSemaphore = new Semaphore(LIMITS.fileBytes)
const extractionSemaphore = new Semaphore(1)

/** Waits until the files in memory, with `byteCount` more, are within the size limit of one. */
export const reserveBytes = async (byteCount: number): Promise<Disposable | undefined> =>
  byteCount > MAX_UNRESERVED_BYTES ? bytesSemaphore.acquirePermit(byteCount) : undefined

/** Frees the buffer of `bytes` at once, although callers still reference it. It becomes empty. */
export const freeBytes = (bytes: Uint8Array): void => void (bytes.buffer as ArrayBuffer).transfer(0)

/** Runs one parser at a time, because even a small file can expand to most of the memory. */
export const runExclusiveExtraction = <Result>(extract: () => Promise<Result>): Promise<Result> =>
  extractionSemaphore.runWithPermit(1, extract)

/** Runs `callback` with the original bytes of `file`, under a reservation. */
export async function withStoredBytes<Result>(
  bucket: R2Bucket,
  file: FileSource,
  callback: (bytes: Uint8Array) => Promise<Result>,
): Promise<Result> {
  using _reservation = await reserveBytes(file.bytes)
  const object = await wrapR2Errors(bucket.get(file.object))
  if (!object) throw new Error(`R2 has no object ${file.object}.`)
  return await callback(await wrapR2Errors(object.bytes()))
}
