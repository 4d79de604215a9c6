import { z } from 'zod'
import { findModelSettingsError } from '../../assistant/settings.ts'
import { createIdempotency } from '../../common/idempotency.ts'
import { callConversation, callConversationRaw } from '../../durable-object/client.ts'
import { UserGraph } from '../../storage/query/user-graph.ts'
import { messageTextSchema } from '../../wire/conversations.ts'
import { assistantStatusSchema } from '../../wire/workspace.ts'
import { defineRoute, JSON_HEADERS } from '../route.ts'

const EVENT_STREAM = 'text/event-stream'

const createEventResponse = (events: ReadableStream): Response =>
  new Response(events, { headers: { ...JSON_HEADERS, 'content-type': EVENT_STREAM } })

/** The built-in assistant. */
export const chatRoutes = [
  defineRoute({
    method: 'GET',
    path: '/v1/assistant',
    name: 'checkAssistant',
    summary: 'Whether a model is configured, and if not, which settings are missing.',
    access: 'user',
    usesTokenConversation: true,
    returns: assistantStatusSchema,
    async handle({ env, workspace, database, caller }) {
      await new UserGraph(workspace.schema, database, caller).assertUserEnabled()
      const error = findModelSettingsError(env)
      return { configured: !error, error }
    },
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/chat',
    name: 'chat',
    summary:
      'Ask the assistant. The events are text, tool, citation, approval, restart, error and, ' +
      'last, done.',
    access: 'user',
    body: z.strictObject({ message: messageTextSchema.regex(/\S/, 'must not be empty') }),
    returns: EVENT_STREAM,
    handle: ({ env, caller, params, body, idempotencyKey }) =>
      callConversationRaw(
        env,
        params.conversation,
        'startTurn',
        caller,
        body.message,
        createIdempotency(idempotencyKey, 'chat', body),
      ).then(createEventResponse),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/conversations/:conversation/chat',
    name: 'watchChat',
    summary: "Every event of the user's running or waiting turn. If there is none, only done.",
    access: 'user',
    returns: EVENT_STREAM,
    handle: ({ env, caller, params }) =>
      callConversationRaw(env, params.conversation, 'watchTurn', caller).then(createEventResponse),
  }),
  defineRoute({
    method: 'POST',
    path: '/v1/conversations/:conversation/approvals/:call',
    name: 'decideApproval',
    summary: "Approve or decline a call that the user's turn waits for. The turn then resumes.",
    access: 'humanUser',
    changesNodes: true,
    body: z.strictObject({ approve: z.boolean() }),
    handle({ env, caller, params: { conversation, call }, body, idempotencyKey }) {
      const idempotency = createIdempotency(idempotencyKey, 'decide', call, body)
      return callConversation(
        env,
        conversation,
        'resolveApproval',
        caller,
        call,
        body.approve,
        idempotency,
      )
    },
  }),
]
