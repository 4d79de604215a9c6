import { z } from 'zod'
import { ApiError } from '../../common/errors.ts'
import { createIdempotency } from '../../common/idempotency.ts'
import { callConversation } from '../../durable-object/client.ts'
import { UserGraph } from '../../storage/query/user-graph.ts'
import { loadSearchPage } from '../../tools/kinds/search.ts'
import { ToolError } from '../../tools/result.ts'
import { itemSchema, searchHitSchema } from '../../wire/items.ts'
import { idSchema, nextCursorSchema, pagingSchema } from '../../wire/primitives.ts'
import { parseInput } from '../input.ts'
import { defineRoute } from '../route.ts'

/** The search tool reports an invalid or stale cursor as a `ToolError`. */
function throwCursorError(error: unknown): never {
  if (!(error instanceof ToolError)) throw error
  const code = error.code === 'stale_cursor' ? 'stale_cursor' : 'invalid_cursor'
  throw new ApiError(code, error.message)
}

export const attachmentRoutes = [
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/attachments',
    name: 'attach',
    summary: 'Attach an item that the user can view. This grants nothing to the other members.',
    access: 'humanUser',
    body: z.strictObject({ id: idSchema }),
    returns: itemSchema,
    handle({ env, caller, params, body, idempotencyKey }) {
      const idempotency = createIdempotency(idempotencyKey, 'attach', body)
      return callConversation(env, params.conversation, 'attachItem', caller, body.id, idempotency)
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/conversations/:conversation/attachments/:id',
    name: 'detach',
    summary: 'Detach an item. One that was added here stays visible only to its uploader.',
    access: 'humanUser',
    handle: ({ env, caller, params }) =>
      callConversation(env, params.conversation, 'detachItem', caller, params.id),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/search',
    name: 'searchWorkspace',
    summary: 'Search all that the user can view, to choose attachments. Not for a model.',
    access: 'humanUser',
    query: pagingSchema.extend({ query: z.string(), type: z.string().optional() }),
    returns: z.object({ results: z.array(searchHitSchema), next: nextCursorSchema }),
    async handle({ workspace: { schema }, database, caller, query }) {
      const types = [...schema.types.keys()]
      parseInput(z.enum(types).optional(), query.type, 'type')
      const graph = new UserGraph(schema, database, caller)
      const { hits, next } = await loadSearchPage(graph, types, query).catch(throwCursorError)
      await graph.assertUserEnabled()
      return { results: hits.map(({ rowId, ...hit }) => hit), next }
    },
  }),
]
