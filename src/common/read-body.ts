import { ApiError } from './errors.ts'
import { formatMegabytes } from './limits.ts'

export function createTooLargeError(label: string, maxBytes: number): ApiError {
  const message = `${label} can be at most ${formatMegabytes(maxBytes)}. Nothing was stored.`
  return new ApiError('too_large', message)
}

/**
 * Returns the bytes of `body`, or undefined as soon as they exceed `maxBytes`. It awaits
 * `onProgress` with the running total before it keeps a chunk.
 */
export async function readBodyWithinLimit(
  { body }: Body,
  maxBytes: number,
  onProgress?: (byteCount: number) => Promise<void>,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = []
  let byteCount = 0
  for await (const chunk of body ?? []) {
    byteCount += chunk.length
    if (byteCount > maxBytes) return undefined
    await onProgress?.(byteCount)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/**
 * Returns the body of `request` without buffering it. It fails with `createError()` as soon as its
 * `Content-Length`, or the number of bytes received, exceeds `maxBytes`.
 */
export function limitBodySize(
  request: Request,
  maxBytes: number,
  createError: () => ApiError,
): Body {
  const contentLength = request.headers.get('content-length')
  if (Number(contentLength) > maxBytes) throw createError()
  if (contentLength !== null || !request.body) return request
  let byteCount = 0
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      byteCount += chunk.length
      if (byteCount > maxBytes) throw createError()
      controller.enqueue(chunk)
    },
  })
  return new Response(request.body.pipeThrough(counter), { headers: request.headers })
}
