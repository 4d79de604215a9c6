import { parse as parseContentType } from 'content-type'
import { ApiError } from '../common/errors.ts'
import { LIMITS } from '../common/limits.ts'
import { createTooLargeError } from '../common/read-body.ts'
import { MAX_UNRESERVED_BYTES, reserveBytes } from '../ingest/files/memory-limits.ts'
import type { Upload } from '../ingest/files/write-file.ts'

/** The allowance for a multipart body's boundaries and other parts. */
const FORM_OVERHEAD_BYTES = 256 * 1024
const MAX_BODY_BYTES = LIMITS.fileBytes + FORM_OVERHEAD_BYTES
/** A stalled upload must not keep its reservation. */
const IDLE_TIMEOUT_MS = 30_000

const FILE_NAME_PATTERN = /; name="file"; filename="([^\r\n]{0,2000})"\r\n/
const FILE_PART_HEADER = /^content-disposition:.*;\s*name="file"/im

const createFileTooLargeError = (): ApiError => createTooLargeError('A file', LIMITS.fileBytes)

const createInvalidFormError = (): ApiError =>
  new ApiError(
    'invalid_request',
    "Send multipart/form-data with one file, with a file name, in the field 'file'.",
  )

/**
 * Returns the `file` part of a multipart body, and its other parts. It adds the memory reservation
 * for the body to `resources`.
 */
export async function readUpload(
  request: Request,
  resources: DisposableStack,
): Promise<{ upload: Upload; form: FormData }> {
  const body = await readBody(request, resources)
  const contentType = request.headers.get('content-type') ?? ''
  // `formData` copies a file twice, so it receives the body without the file's content.
  const [start, end] = findFileContent(body, parseContentType(contentType).parameters.boundary)
  const envelope = Buffer.concat([body.subarray(0, start), body.subarray(end)])
  const form = await new Response(envelope, { headers: { 'content-type': contentType } })
    .formData()
    .catch(() => Promise.reject(createInvalidFormError()))
  const [file, secondFile] = form.getAll('file')
  if (!(file instanceof File) || secondFile !== undefined) throw createInvalidFormError()
  const bytes = file.size
    ? await file.bytes()
    : new Uint8Array(body.buffer, body.byteOffset + start, end - start)
  if (bytes.length > LIMITS.fileBytes) throw createFileTooLargeError()
  form.delete('file')
  const name = parseFileName(envelope, file)
  return { upload: { bytes, name, contentType: file.type || undefined }, form }
}

/** Reads the body into one buffer, and reserves memory before it holds more than a small file. */
async function readBody(request: Request, resources: DisposableStack): Promise<Buffer> {
  const maxBytes = Number(request.headers.get('content-length') ?? MAX_BODY_BYTES)
  if (maxBytes > MAX_BODY_BYTES) throw createFileTooLargeError()
  if (!request.body) throw createInvalidFormError()
  let buffer = Buffer.alloc(Math.min(maxBytes, MAX_UNRESERVED_BYTES))
  let byteCount = 0
  const reader = request.body.getReader()
  for (let chunk = await readChunk(reader); chunk; chunk = await readChunk(reader)) {
    if (byteCount + chunk.length > maxBytes) throw createFileTooLargeError()
    if (byteCount + chunk.length > buffer.length) {
      resources.use(await reserveBytes(maxBytes))
      buffer = Buffer.concat([buffer], maxBytes)
    }
    buffer.set(chunk, byteCount)
    byteCount += chunk.length
  }
  return buffer.subarray(0, byteCount)
}

/** Returns undefined at the end of the body. */
async function readChunk(
  reader: ReadableStreamDefaultReader<Uint8Array>,
): Promise<Uint8Array | undefined> {
  const { promise: timeout, reject } = Promise.withResolvers<never>()
  const timer = setTimeout(reject, IDLE_TIMEOUT_MS)
  try {
    return (await Promise.race([reader.read(), timeout])).value
  } catch {
    throw new ApiError('invalid_request', 'The upload stalled or was interrupted. Send it again.')
  } finally {
    clearTimeout(timer)
  }
}

/** Returns the offsets of the content of the part named `file`, or an empty range. */
function findFileContent(body: Buffer, boundary = ''): [start: number, end: number] {
  const delimiter = `\r\n--${boundary}`
  for (let partStart = 0; boundary && partStart < FORM_OVERHEAD_BYTES;) {
    const headerEnd = body.indexOf('\r\n\r\n', partStart)
    const end = headerEnd < 0 ? -1 : body.indexOf(delimiter, headerEnd + 4)
    if (end < 0) break
    if (FILE_PART_HEADER.test(body.toString('latin1', partStart, headerEnd)))
      return [headerEnd + 4, end]
    partStart = end + delimiter.length
  }
  return [0, 0]
}

/**
 * Reads the file name from the raw body, because `formData` drops backslashes, which would join a
 * Windows directory to the name. Browsers encode a quote as %22.
 */
function parseFileName(envelope: Buffer, file: File): string {
  const bodyPrefix = envelope.toString('utf8', 0, FORM_OVERHEAD_BYTES)
  const [, rawName = file.name] = FILE_NAME_PATTERN.exec(bodyPrefix) ?? []
  return rawName.replaceAll('\\"', '"').replace(/%(22|0D|0A)/g, decodeURIComponent)
}
