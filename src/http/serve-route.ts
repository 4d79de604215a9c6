import type { Context } from 'hono'
import { authenticateAdmin, authenticateUser, parseBearerToken } from '../auth/authenticate.ts'
import { authorizeCaller } from '../auth/authorize.ts'
import type { Caller } from '../common/caller.ts'
import type { Env } from '../common/env.ts'
import { createIdempotency } from '../common/idempotency.ts'
import { readJson } from '../common/json.ts'
import { Database } from '../storage/database.ts'
import type { Workspace } from '../tools/workspace.ts'
import { readIdempotencyKey, runAdminRequestOnce } from './idempotency.ts'
import { parseInput } from './input.ts'
import { createJsonResponse, isUserAccess, type Route } from './route.ts'

export type AppContext = Context<{ Bindings: Env }>

/** Authenticates a request, validates its input, and runs the handler of `route`. */
export async function serveRoute(
  workspace: Workspace,
  route: Route,
  { env, req }: AppContext,
): Promise<Response> {
  const { raw } = req
  const params: Record<string, string> = req.param()
  const caller = await authenticateRequest(env, raw, route, params.conversation)
  const query = route.query && parseInput(route.query, req.query())
  const body = route.body && parseInput(route.body, await readJson(raw))
  const idempotencyKey = route.access === 'public' ? undefined : readIdempotencyKey(raw)
  const request = { env, workspace, raw, caller, params, query, body, idempotencyKey }
  const runHandler = async (database: Database): Promise<unknown> =>
    (await route.handle({ ...request, database })) ?? { ok: true }

  // Only for admin routes: a conversation stores each outcome itself, atomically with its effects.
  const idempotency =
    route.access === 'admin' && createIdempotency(idempotencyKey, route.name, params, body)
  if (idempotency) {
    const json = await runAdminRequestOnce(env.DB, parseBearerToken(raw), idempotency, (database) =>
      runHandler(database).then(JSON.stringify),
    )
    return createJsonResponse(json)
  }
  const result = await runHandler(new Database(env.DB))
  return result instanceof Response ? result : createJsonResponse(JSON.stringify(result))
}

/** Returns the caller of a user route, and undefined for an admin or public route. */
async function authenticateRequest(
  env: Env,
  request: Request,
  route: Route,
  pathConversation?: string,
): Promise<Caller | undefined> {
  if (route.access === 'admin') await authenticateAdmin(env, request, route.apiKeyScope)
  if (!isUserAccess(route.access)) return undefined
  const caller = await authenticateUser(env, request)
  authorizeCaller(caller, {
    conversation: route.usesTokenConversation ? caller.conversation : pathConversation,
    requiresHuman: route.access === 'humanUser',
    changesNodes: route.changesNodes,
  })
  return caller
}
