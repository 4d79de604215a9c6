import { z } from 'zod'
import {
  issueSignInCode,
  openSession,
  SESSION_TTL_HOURS,
  SIGN_IN_CODE_TTL_MINUTES,
} from '../../auth/admin-session.ts'
import { authenticateAdmin } from '../../auth/authenticate.ts'
import { mintToken } from '../../auth/minted-tokens.ts'
import { ApiError } from '../../common/errors.ts'
import { requireSecrets } from '../../common/secrets.ts'
import { UserGraph } from '../../storage/query/user-graph.ts'
import {
  callerDescriptionSchema,
  issuedTokenSchema,
  signInCodeSchema,
  tokenRequestSchema,
} from '../../wire/tokens.ts'
import { defineRoute } from '../route.ts'

export const tokenRoutes = [
  defineRoute({
    method: 'POST',
    path: '/v1/admin/tokens',
    name: 'mintToken',
    summary: 'Mint a token for a user.',
    access: 'admin',
    apiKeyScope: 'MINT_KEY',
    body: tokenRequestSchema,
    returns: issuedTokenSchema,
    handle: ({ env, body }) => mintToken(requireSecrets(env).TOKEN_SECRET, body.user, body),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/caller',
    name: 'readCaller',
    summary: "The token's user and restrictions.",
    access: 'user',
    usesTokenConversation: true,
    returns: callerDescriptionSchema,
    async handle({ workspace, database, caller }) {
      await new UserGraph(workspace.schema, database, caller).assertUserEnabled()
      const { user, conversation, agent = false, readOnly } = caller
      return { user, conversation, agent, readOnly: readOnly || undefined }
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/admin/sign-in-codes',
    name: 'issueSignInCode',
    summary:
      `A code that opens one admin session, within ${SIGN_IN_CODE_TTL_MINUTES} minutes. ` +
      'A session cannot request one.',
    access: 'admin',
    returns: signInCodeSchema,
    async handle({ env, database, raw }) {
      // Otherwise a session could renew itself indefinitely.
      if ((await authenticateAdmin(env, raw)) !== 'ADMIN_KEY')
        throw new ApiError('forbidden', 'Only the admin key can do this. A session cannot.')
      return issueSignInCode(database, requireSecrets(env).ADMIN_KEY)
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/admin-sessions',
    name: 'openAdminSession',
    summary: `Exchange a sign-in code for an admin token that lasts ${SESSION_TTL_HOURS} hours.`,
    access: 'public',
    body: z.strictObject({ code: z.string().max(100) }),
    returns: issuedTokenSchema,
    handle: ({ env, database, body }) =>
      openSession(database, requireSecrets(env).ADMIN_KEY, body.code),
  }),
]
