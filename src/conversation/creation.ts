import type { Caller } from '../common/caller.ts'
import { ApiError } from '../common/errors.ts'
import { createKeyReusedError } from '../common/idempotency.ts'
import { generateId, nodeId } from '../common/ids.ts'
import { quoteName } from '../common/text/strings.ts'
import { formatSuggestion } from '../common/text/suggestions.ts'
import { indexConversation } from '../storage/conversation-index.ts'
import { Database } from '../storage/database.ts'
import { UserGraph } from '../storage/query/user-graph.ts'
import { filterToolsByTeams } from './context.ts'
import type { ConversationMetadata, ConversationState } from './state.ts'

interface NewConversation {
  id: string
  members?: string[]
  tools?: string[]
}

/** A repeated request derives the same id, and so finds the conversation of the first. */
export const createConversationId = (user: string, idempotencyKey?: string): string =>
  idempotencyKey === undefined
    ? generateId()
    : nodeId('idempotent conversation', `${user}\n${idempotencyKey}`)

/** The conversation id for clients that cannot create one. Its hash input must not change. */
export const getDefaultConversationId = (user: string): string =>
  nodeId('standing conversation', user)

export async function createConversation(
  state: ConversationState,
  caller: Caller,
  { id, members = [], tools }: NewConversation,
): Promise<void> {
  const creator = caller.user
  const allMembers = [...new Set([creator, ...members])]
  if (caller.agent && allMembers.length > 1) {
    const message = "An agent's token cannot start a conversation with other members."
    throw new ApiError('forbidden', message)
  }
  const graph = new UserGraph(state.workspace.schema, new Database(state.env.DB), caller)
  await validateToolNames(state, graph, tools)
  const metadata = { id, creator, members: allMembers, tools, created: Date.now() }
  if (isAlreadyCreated(state, metadata)) return
  await indexConversation(graph.database, metadata)
  if (!isAlreadyCreated(state, metadata)) initializeConversation(state, metadata)
}

/** Another team's tool is reported like a misspelt one, so probing cannot discover its name. */
async function validateToolNames(
  { workspace }: ConversationState,
  graph: UserGraph,
  names: string[] = [],
): Promise<void> {
  const allowedTools = await filterToolsByTeams(graph, [...workspace.tools.values()])
  await graph.assertUserEnabled()
  const allowedNames = allowedTools.map(({ name }) => name)
  const problems = names
    .filter((name) => !allowedNames.includes(name))
    .map(
      (name) =>
        `'tools': there is no tool ${quoteName(name)}. ${formatSuggestion(name, allowedNames)}`,
    )
  if (problems.length) throw new ApiError('invalid_request', problems.join(' '), { problems })
}

/** Only a default conversation is created again after its deletion. */
function isAlreadyCreated(
  { metadata }: ConversationState,
  requested: ConversationMetadata,
): boolean {
  if (!metadata) return false
  if (metadata.deleted && metadata.id === getDefaultConversationId(metadata.creator)) return false
  const [stored, expected] = [metadata, requested].map(({ members, tools }) =>
    JSON.stringify([members, tools]),
  )
  if (stored !== expected) throw createKeyReusedError()
  return true
}

function initializeConversation(state: ConversationState, metadata: ConversationMetadata): void {
  state.metadata = metadata
  state.log.appendEvent(metadata.creator, { action: 'create', outcome: 'ok' })
}

const isActive = ({ metadata }: ConversationState): boolean =>
  metadata !== undefined && !metadata.deleted

export async function ensureDefaultConversation(
  state: ConversationState,
  caller: Caller,
): Promise<void> {
  if (isActive(state)) await state.createGraph(caller).assertUserEnabled()
  else await createConversation(state, caller, { id: getDefaultConversationId(caller.user) })
}

/** Synchronous, so that a webhook is acknowledged without a query. `ensureIndexed` follows. */
export function ensureChatConversation(
  state: ConversationState,
  id: string,
  platform: string,
  direct: boolean,
): void {
  if (isActive(state)) return
  // User names are lower case, so this is no user's name.
  const creator = platform.toUpperCase()
  initializeConversation(state, { id, creator, members: [], chat: { direct }, created: Date.now() })
}

/** Adds a chat platform's conversation to the index that the admin and retention use. */
export async function ensureIndexed(state: ConversationState): Promise<void> {
  const { chat } = state.requireMetadata()
  if (!chat || chat.indexed) return
  await indexConversation(new Database(state.env.DB), state.requireMetadata())
  state.metadata = { ...state.requireMetadata(), chat: { ...chat, indexed: true } }
}
