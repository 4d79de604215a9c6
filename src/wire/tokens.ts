import { z } from 'zod'
import { userNameSchema } from '../common/subjects.ts'
import { idSchema } from './primitives.ts'

const MAX_TOKEN_TTL_SECONDS = 366 * 24 * 60 * 60

export const tokenRequestSchema = z.strictObject({
  user: userNameSchema,
  ttlSeconds: z.int().min(1).max(MAX_TOKEN_TTL_SECONDS).nullish().describe('The default is 3600.'),
  conversation: idSchema.nullish().describe('The token opens only this conversation.'),
  agent: z
    .boolean()
    .nullish()
    .describe('The token calls tools, but cannot attach, upload or approve.'),
  readOnly: z.boolean().nullish().describe('The token cannot create, change or delete any node.'),
})

/**
 * The lifetime and restrictions of a token. `ttlSeconds` defaults to 3600. With `conversation`, it
 * opens only that conversation. With `agent`, it calls tools but cannot attach, upload or approve.
 * With `readOnly`, it cannot create, change or delete any node.
 *
 * @example
 * ```ts
 * import type { TokenOptions } from 'consult-worker/client'
 * const options: TokenOptions = { ttlSeconds: 600, agent: true, readOnly: true }
 * ```
 */
export type TokenOptions = Omit<z.input<typeof tokenRequestSchema>, 'user'>

export const issuedTokenSchema = z.object({ token: z.string(), expiresAt: z.string() })

export type IssuedToken = z.output<typeof issuedTokenSchema>

export const callerDescriptionSchema = z.object({
  user: z.string(),
  conversation: idSchema.optional(),
  agent: z.boolean(),
  readOnly: z.boolean().optional(),
})

export type CallerDescription = z.output<typeof callerDescriptionSchema>

export const signInCodeSchema = z.object({ code: z.string(), expiresAt: z.string() })

export type SignInCode = z.output<typeof signInCodeSchema>
