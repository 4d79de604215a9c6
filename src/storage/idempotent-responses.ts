import { IDEMPOTENCY_TTL_MS } from '../common/idempotency.ts'
import { createStatement, type Database, type Statement } from './database.ts'

// After this time without a response, the request that holds a claim is presumed to have
// terminated. It is shorter than the CLI's retry period.
const CLAIM_TTL_MS = 30_000

/** One request's exclusive right to execute under an idempotency key. */
export interface Claim {
  keyDigest: string
  claimId: string
}

interface IdempotencyRecord {
  claimId: string | null
  fingerprint: string
  response: string | null
  /** 1 if the request has neither failed nor exceeded `CLAIM_TTL_MS`. */
  isActive: number
}

const DELETE_EXPIRED_SQL = 'DELETE FROM idempotent_responses WHERE created <= ?'

const INSERT_CLAIM_SQL = `
  INSERT INTO idempotent_responses (key_digest, claim_id, fingerprint, created)
  VALUES (?1, ?2, ?3, ?4)
  ON CONFLICT DO UPDATE SET claim_id = ?2, fingerprint = ?3, created = ?4
    WHERE response IS NULL AND NOT has_written AND created <= ?4 - ${CLAIM_TTL_MS}`

const SELECT_RECORD_SQL = `SELECT
  json_object('claimId', claim_id, 'fingerprint', fingerprint, 'response', response,
    'isActive', claim_id IS NOT NULL AND created > ?) AS data
  FROM idempotent_responses WHERE key_digest = ?`

const CLAIM_CONDITION = 'key_digest = ? AND claim_id = ?'

/**
 * Claims the key if it is unused or its claim has expired without a write, and returns its record.
 * The claim succeeded if the record has this `claimId`.
 */
export async function claimKey(
  database: Database,
  { keyDigest, claimId }: Claim,
  fingerprint: string,
): Promise<IdempotencyRecord | undefined> {
  const now = Date.now()
  const [record] = await database.write<IdempotencyRecord>([
    createStatement(DELETE_EXPIRED_SQL, now - IDEMPOTENCY_TTL_MS),
    createStatement(INSERT_CLAIM_SQL, keyDigest, claimId, fingerprint, now),
    createStatement(SELECT_RECORD_SQL, now - CLAIM_TTL_MS, keyDigest),
  ])
  return record
}

/**
 * Sets `has_written` atomically with a write of the request. Aborts the transaction if the claim
 * was released or taken over, so that a delayed write cannot commit after a retry.
 */
export const buildClaimStatements = ({ keyDigest, claimId }: Claim): Statement[] =>
  [
    `INSERT INTO aborts SELECT 1
      WHERE NOT EXISTS (SELECT 1 FROM idempotent_responses WHERE ${CLAIM_CONDITION})`,
    `UPDATE idempotent_responses SET has_written = 1 WHERE ${CLAIM_CONDITION}`,
  ].map((sql) => createStatement(sql, keyDigest, claimId))

/** Does nothing if another request has taken over the claim. */
export async function saveResponse(
  database: Database,
  { keyDigest, claimId }: Claim,
  response: string,
): Promise<void> {
  const sql = `UPDATE idempotent_responses SET response = ? WHERE ${CLAIM_CONDITION}`
  await database.write([createStatement(sql, response, keyDigest, claimId)])
}

/** Ends the claim of a failed request. The key is reusable only if no write has committed. */
export async function releaseClaim(
  database: Database,
  { keyDigest, claimId }: Claim,
): Promise<void> {
  const statements = [
    `DELETE FROM idempotent_responses WHERE ${CLAIM_CONDITION} AND NOT has_written`,
    `UPDATE idempotent_responses SET claim_id = NULL WHERE ${CLAIM_CONDITION}`,
  ].map((sql) => createStatement(sql, keyDigest, claimId))
  await database.write(statements)
}
