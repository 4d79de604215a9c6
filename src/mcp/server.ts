import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
} from '@modelcontextprotocol/server'
import { buildSystemPrompt } from '../assistant/prompt.ts'
import { ApiError } from '../common/errors.ts'
import type { Workspace } from '../tools/workspace.ts'
import type { ModelOutput } from '../wire/tool-output.ts'
import type { Context, ToolDescription } from '../wire/tools.ts'
import type { McpConversationClient } from './conversation-client.ts'
import { describeListingTool, getListingToolName, runListingTool } from './listing-tool.ts'
import { completeId, ITEM_TEMPLATE, readResource, toResource } from './resources.ts'

const SERVER_INFO = { name: 'consult', title: 'Consult', version: '1' }

const PROMPT = {
  name: 'attachments',
  description: 'Tells the model what is attached, and how to read it.',
}

/** These methods authorize the user within their one round trip, and so need no context. */
const SELF_AUTHORIZING_METHODS: unknown[] = ['tools/call', 'resources/read']

/**
 * Creates a server for one request. The SDK's low-level `Server` converts no schema, and leaves
 * argument validation to the runtime, whose messages are more specific. The SDK would send an
 * exception's message to the client, so exceptions go to `onError`.
 */
export async function createServer(
  client: McpConversationClient,
  workspace: Workspace,
  method: unknown,
  onError: (error: unknown) => void,
): Promise<Server> {
  const throwProtocolError = (error: unknown): never => {
    if (error instanceof ProtocolError) throw error
    if (error instanceof ApiError && error.code === 'unknown_tool')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, error.message)
    onError(error)
    throw new ProtocolError(ProtocolErrorCode.InternalError, 'Internal error')
  }
  const server = SELF_AUTHORIZING_METHODS.includes(method)
    ? new Server(SERVER_INFO, { capabilities: { tools: {}, resources: {} } })
    : createDiscoveryServer(workspace, await client.readContext())
  server.setRequestHandler('tools/call', ({ params }) =>
    callTool(client, workspace, params.name, params.arguments).then(
      toMcpResult,
      throwProtocolError,
    ),
  )
  server.setRequestHandler('resources/read', ({ params }) =>
    readResource(client, params.uri).catch(throwProtocolError),
  )
  // A call that its own batch cancels would get no response, and the request would never end.
  server.removeNotificationHandler('notifications/cancelled')
  return server
}

/** Creates a server with a handler for each method that needs only `context`. */
function createDiscoveryServer(workspace: Workspace, context: Context): Server {
  const { instructions, attachments, tools } = context
  const listingHint = `Call ${getListingToolName(workspace)} for the listing of attached items.`
  const server = new Server(SERVER_INFO, {
    capabilities: { tools: {}, resources: {}, prompts: {}, completions: {}, logging: {} },
    instructions: `${instructions}\n\n${listingHint}`,
  })
  server.setRequestHandler('tools/list', () => ({
    tools: [describeListingTool(workspace), ...tools].map(toMcpTool),
  }))
  server.setRequestHandler('resources/list', () => ({ resources: attachments.map(toResource) }))
  server.setRequestHandler('resources/templates/list', () => ({
    resourceTemplates: [ITEM_TEMPLATE],
  }))
  server.setRequestHandler('completion/complete', ({ params }) =>
    completeId(attachments, params.argument),
  )
  server.setRequestHandler('prompts/list', () => ({ prompts: [PROMPT] }))
  server.setRequestHandler('prompts/get', ({ params }) => {
    if (params.name !== PROMPT.name) {
      const message = `The only prompt here is '${PROMPT.name}'.`
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message)
    }
    const text = buildSystemPrompt(context)
    return { messages: [{ role: 'user', content: { type: 'text', text } }] }
  })
  return server
}

/** Throws for a denied caller or an unknown tool. Other API errors become the model's result. */
async function callTool(
  client: McpConversationClient,
  workspace: Workspace,
  name: string,
  args: Record<string, unknown> = {},
): Promise<ModelOutput> {
  try {
    if (name !== getListingToolName(workspace)) return await client.callTool(name, args)
    return { result: runListingTool(await client.readContext(), args) }
  } catch (error) {
    if (!(error instanceof ApiError) || [401, 403, 404].includes(error.status)) throw error
    return { result: { ok: false, code: error.code, error: error.message } }
  }
}

/** Appends `instructions` to the description, since clients may ignore a server's instructions. */
const toMcpTool = ({
  name,
  description,
  instructions,
  inputSchema,
  writes,
}: ToolDescription): Tool => ({
  name,
  description: instructions ? `${description}\n\n${instructions}` : description,
  inputSchema: inputSchema as Tool['inputSchema'],
  annotations: { readOnlyHint: !writes, destructiveHint: writes, openWorldHint: false },
})

/** Some clients pass only the text to the model, and others only the structured content. */
const toMcpResult = ({ result, images = [] }: ModelOutput): CallToolResult => ({
  content: [
    { type: 'text', text: JSON.stringify(result) },
    ...images.map(({ mediaType, data }) => ({ type: 'image' as const, mimeType: mediaType, data })),
  ],
  structuredContent: result,
  isError: !result.ok,
})
