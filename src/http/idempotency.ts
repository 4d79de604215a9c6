import { createHmac } from 'node:crypto'
import { CompactEncrypt, compactDecrypt } from 'jose'
import pRetry from 'p-retry'
import { z } from 'zod'
import { ApiError } from '../common/errors.ts'
import { createKeyReusedError, type Idempotency } from '../common/idempotency.ts'
import { computeDigest, generateId } from '../common/ids.ts'
import { Database } from '../storage/database.ts'
import {
  buildClaimStatements,
  type Claim,
  claimKey,
  releaseClaim,
  saveResponse,
} from '../storage/idempotent-responses.ts'
import { parseInput } from './input.ts'

// An overlapping repeat waits 1.5 seconds in total for the first request's response.
const CLAIM_BACKOFF = { retries: 4, minTimeout: 100 }

export const idempotencyKeySchema = z
  .string()
  .regex(/^[ -~]{1,255}$/, 'must be 1 to 255 printable ASCII characters')

export function readIdempotencyKey({ method, headers }: Request): string | undefined {
  const key = method === 'POST' ? headers.get('idempotency-key') : null
  return key === null ? undefined : parseInput(idempotencyKeySchema, key, 'Idempotency-Key')
}

/**
 * Returns the stored JSON response of an admin request, or claims its key, executes it and stores
 * the response. A response can be a token, so it is encrypted under a key that is derived from
 * `credential`. `execute` must write only through the `Database` that it receives.
 */
export async function runAdminRequestOnce(
  d1: D1Database,
  credential: string,
  { key, fingerprint }: Idempotency,
  execute: (database: Database) => Promise<string>,
): Promise<string> {
  const database = new Database(d1)
  const secret = createHmac('sha256', credential).update(key).digest()
  const claim = { keyDigest: computeDigest(secret), claimId: generateId() }
  const stored = await pRetry(() => claimOrReadResponse(database, claim, fingerprint), {
    ...CLAIM_BACKOFF,
    shouldRetry: ({ error }) => error instanceof ApiError && error.code === 'contended',
  })
  if (stored) return Buffer.from((await compactDecrypt(stored, secret)).plaintext).toString()

  const response = await execute(new Database(d1, buildClaimStatements(claim))).catch((error) =>
    releaseAndThrow(database, claim, error),
  )
  const encrypted = await new CompactEncrypt(Buffer.from(response))
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .encrypt(secret)
  // A failure to save must not replace the outcome of `execute`. `Database` logs it.
  await saveResponse(database, claim, encrypted).catch(() => {})
  return response
}

/** Throws `error` even if the release fails, in which case the claim expires. */
async function releaseAndThrow(database: Database, claim: Claim, error: unknown): Promise<never> {
  await releaseClaim(database, claim).catch(() => {})
  throw error
}

/** Returns the stored response, or undefined if `claim` succeeded. */
async function claimOrReadResponse(
  database: Database,
  claim: Claim,
  fingerprint: string,
): Promise<string | undefined> {
  // The claim can have committed even if D1 reports an error.
  const record = await claimKey(database, claim, fingerprint).catch((error) =>
    releaseAndThrow(database, claim, error),
  )
  if (record?.claimId === claim.claimId) return undefined
  if (record && record.fingerprint !== fingerprint) throw createKeyReusedError()
  if (record?.response) return record.response
  if (record && !record.isActive)
    throw new ApiError(
      'already_applied',
      'A request with this Idempotency-Key took effect, fully or in part, but its response was ' +
        'not stored. It was not executed again. ' +
        'Check the stored data before you send a new request.',
    )
  const message = 'A request with this Idempotency-Key is still in progress. Retry it.'
  throw new ApiError('contended', message, { retryAfterSeconds: 1 })
}
