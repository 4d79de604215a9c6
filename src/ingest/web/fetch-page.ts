import { unescape as percentDecode } from 'node:querystring'
import { parse as parseContentDisposition } from 'content-disposition'
import { ApiError } from '../../common/errors.ts'
import { formatMegabytes } from '../../common/limits.ts'
import { readBodyWithinLimit } from '../../common/read-body.ts'
import { MAX_UNRESERVED_BYTES, reserveBytes } from '../files/memory-limits.ts'
import { requestPage } from './page-request.ts'
import { parsePublicUrl } from './public-url.ts'

interface FetchedPage {
  /** The URL after redirects. */
  url: string
  bytes: Uint8Array
  contentType?: string
  name?: string
}

const TIMEOUT_SECONDS = 20
const MAX_REDIRECTS = 5
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308])

/**
 * Fetches a public URL, through `proxyUrl` if set. The timeout covers redirects and the body. It
 * adds the memory reservation for a large body to `resources`.
 */
export async function fetchPage(
  url: string,
  maxBytes: number,
  proxyUrl?: string,
  resources?: DisposableStack,
): Promise<FetchedPage> {
  const controller = new AbortController()
  const deadline = Date.now() + TIMEOUT_SECONDS * 1000
  let timer = setTimeout(() => controller.abort(), deadline - Date.now())
  let isReserved = false
  async function reserveBody(byteCount: number): Promise<void> {
    if (!resources || isReserved || byteCount <= MAX_UNRESERVED_BYTES) return
    isReserved = true
    // The wait for other uploads does not count toward the timeout.
    const remainingMs = deadline - Date.now()
    clearTimeout(timer)
    // `Content-Length` is no bound, because the body may be compressed.
    resources.use(await reserveBytes(maxBytes))
    timer = setTimeout(() => controller.abort(), remainingMs)
  }
  try {
    const page = await fetchWithRedirects(url, controller.signal, proxyUrl)
    return await downloadBody(page, maxBytes, reserveBody)
  } catch (error) {
    if (error instanceof ApiError) throw error
    throw createFetchError(
      controller.signal.aborted
        ? `The page took over ${TIMEOUT_SECONDS} seconds.`
        : 'The connection failed.',
    )
  } finally {
    clearTimeout(timer)
  }
}

async function fetchWithRedirects(
  initialUrl: string,
  signal: AbortSignal,
  proxyUrl?: string,
): Promise<{ url: URL; response: Response }> {
  let url = parsePublicUrl(initialUrl)
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    if (url instanceof ApiError) throw describeRejection(url, redirectCount)
    const response = await requestPage(url, signal, proxyUrl)
    if (response instanceof ApiError) throw describeRejection(response, redirectCount)
    if (response.ok) return { url, response }
    await response.body?.cancel()
    const location = response.headers.get('location')
    if (!REDIRECT_STATUSES.has(response.status) || !location)
      throw createFetchError(`The server answered ${response.status}.`)
    url = parsePublicUrl(location, url)
  }
  throw createFetchError(`The page redirects more than ${MAX_REDIRECTS} times.`)
}

async function downloadBody(
  { url, response }: { url: URL; response: Response },
  maxBytes: number,
  onProgress: (byteCount: number) => Promise<void>,
): Promise<FetchedPage> {
  const { headers } = response
  const isTooLarge = Number(headers.get('content-length')) > maxBytes
  if (isTooLarge) await response.body?.cancel()
  const bytes = !isTooLarge && (await readBodyWithinLimit(response, maxBytes, onProgress))
  if (!bytes) {
    const limit = formatMegabytes(maxBytes)
    const message = `The page is over the limit of ${limit}. Upload the part that matters.`
    throw new ApiError('too_large', message)
  }
  const contentType = headers.get('content-type') || undefined
  return { url: url.href, bytes, contentType, name: getFileName(url, headers) }
}

const describeRejection = (error: ApiError, redirectCount: number): ApiError =>
  redirectCount ? new ApiError(error.code, `The page redirects elsewhere. ${error.message}`) : error

function getFileName(url: URL, headers: Headers): string | undefined {
  // Some servers omit the disposition type, or percent-encode the plain `filename` parameter.
  const disposition = `inline; ${headers.get('content-disposition') ?? ''}`
  const { filename } = parseContentDisposition(disposition).parameters
  const path = percentDecode(filename || url.pathname)
  return path.split(/[/\\]/).at(-1)?.trim() || undefined
}

const createFetchError = (cause: string): ApiError =>
  new ApiError('fetch_failed', `${cause} Check the URL, or supply the HTML or the file instead.`)
