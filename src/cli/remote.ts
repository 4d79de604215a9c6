import { parseEnv } from 'node:util'
import pRetry from 'p-retry'
import type { z } from 'zod'
import { ConsultAdmin, createIdempotencyKey, type Endpoint } from '../client/index.ts'
import { BACKUP_ROUTES } from '../wire/exports.ts'
import { IMPORT_ROUTES } from '../wire/imports.ts'
import type { RouteResponse, RouteSpec } from '../wire/route-spec.ts'
import { CommandError } from './errors.ts'
import { printWarning } from './output.ts'
import { readOptionalFile } from './paths.ts'

export interface RemoteOptions {
  url: string
}

const MAX_RETRIES = 6
const REQUEST_TIMEOUT_MS = 5 * 60_000
const RETRYABLE_STATUSES = [408, 429, 500, 502, 503, 504]
// Executing one of these twice could undo a revocation made in between. A request that only
// removes access gets no idempotency key, so that its retry always executes.
const GRANTING_ROUTES = [
  IMPORT_ROUTES.importNodes,
  IMPORT_ROUTES.importTeams,
  BACKUP_ROUTES.restoreNodes,
]

const isLocalUrl = (url: string): boolean =>
  ['localhost', '127.0.0.1', '[::1]'].includes(new URL(url).hostname)

/** Throws if the value is invalid in a header, because `fetch` would quote it in its error. */
export function readEnvSecret(variable: string): string | undefined {
  const value = process.env[variable]?.trim()
  if (value && /[^ -~]/.test(value))
    throw new CommandError(`${variable} must be one line of ASCII, with the secret alone.`)
  return value
}

/** The key in `.dev.vars` is used only if `url` is local, so it is never sent to another host. */
function getApiKey(url: string): string {
  const isLocal = isLocalUrl(url)
  const devVars = isLocal ? parseEnv(readOptionalFile('.dev.vars')) : {}
  const key = readEnvSecret('CONSULT_KEY') || devVars.ADMIN_KEY
  if (key) return key
  const hint = isLocal
    ? ", or run this in the project's directory, where .dev.vars has the local key"
    : ''
  throw new CommandError(`Set CONSULT_KEY to the key for ${url}${hint}.`)
}

/** Buffers the response body, so that an interrupted transfer fails here and can be retried. */
async function fetchBuffered(url: string, init: RequestInit): Promise<Response> {
  try {
    const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) })
    return new Response(await response.arrayBuffer(), response)
  } catch (error) {
    const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException }
    const reason = cause?.code ?? cause?.message ?? message
    const hint = isLocalUrl(url) ? "Is 'npm start' running? " : ''
    throw new CommandError(
      `${new URL(url).origin} did not respond (${reason}). ${hint}--url selects another Worker.`,
    )
  }
}

function addIdempotencyKey(url: string, init: RequestInit): RequestInit {
  if (!GRANTING_ROUTES.some(({ method, path }) => init.method === method && url.endsWith(path)))
    return init
  const headers = new Headers(init.headers)
  headers.set('idempotency-key', createIdempotencyKey())
  return { ...init, headers }
}

/** A URL that has never responded is more likely wrong than overloaded, so it gets one retry. */
function createRetryingFetch(): typeof fetchBuffered {
  let hasResponded = false
  return (url, init) => {
    const initWithKey = addIdempotencyKey(url, init)
    return pRetry(
      async (attemptNumber) => {
        const response = await fetchBuffered(url, initWithKey)
        hasResponded = true
        if (attemptNumber > MAX_RETRIES || !RETRYABLE_STATUSES.includes(response.status))
          return response
        if ((await response.clone().text()).includes('"not_configured"')) return response
        throw new Error(`status ${response.status}`)
      },
      {
        retries: MAX_RETRIES,
        minTimeout: 500,
        shouldRetry({ attemptNumber }) {
          if (hasResponded)
            printWarning(`A request failed. Retrying (${attemptNumber} of ${MAX_RETRIES}).`)
          return hasResponded || attemptNumber < 2
        },
      },
    )
  }
}

/** Does not retry after a network error. The client retries a 503 with its idempotency key. */
export const createEndpoint = ({ url }: RemoteOptions): Endpoint => ({ url, fetch: fetchBuffered })

/** Retries transient failures. All attempts of one request have the same idempotency key. */
export const createAdminClient = ({ url }: RemoteOptions): ConsultAdmin =>
  new ConsultAdmin({ url, key: getApiKey(url), fetch: createRetryingFetch() })

/** The body or the query of a route. None has both. */
type RouteInput<Spec> = Spec extends { documentedBody: infer Schema }
  ? [input: z.input<Schema>]
  : Spec extends { body: infer Schema } | { query: infer Schema }
    ? [input: z.input<Schema>]
    : []

export function callRoute<Spec extends RouteSpec>(
  { connection }: ConsultAdmin,
  { method, path, query }: Spec,
  ...inputs: RouteInput<Spec>
): Promise<RouteResponse<Spec>> {
  const [input]: unknown[] = inputs
  const options = query ? { query: input as Record<string, string> } : { body: input }
  return connection.json(method, path, options)
}
