export type { AccessExplanation, ListPatch, UserRecord } from '../wire/access.ts'
export type { ChatEvent } from '../wire/chat-events.ts'
export type {
  AuditEntry,
  ConversationSummary,
  History,
  HistoryEntry,
} from '../wire/conversations.ts'
export type { FormatName, Formats } from '../wire/formats.ts'
export type { Added, Item, OwnFile, SearchHit, Snippet, Unreadable } from '../wire/items.ts'
export type { AdminNode, FileNode, NodeInput, Placement } from '../wire/nodes.ts'
export type { Page, Paging } from '../wire/primitives.ts'
export type { TokenOptions } from '../wire/tokens.ts'
export { formatToolOutput, type ToolOutputs } from '../wire/tool-output.ts'
export type {
  Context,
  PageImage,
  ToolDescription,
  ToolResponse,
  ToolResult,
} from '../wire/tools.ts'
export type { AttributeDefinition, SchemaDescription, Settings } from '../wire/workspace.ts'
export { ConsultAdmin } from './admin.ts'
export { type AiSdkTool, aiTools } from './ai-sdk.ts'
export { type Bearer, Connection, type Endpoint } from './connection.ts'
export type { CallOptions, Conversation } from './conversation.ts'
export { ConsultError } from './error.ts'
export { createIdempotencyKey, type IdempotencyOptions, pages, path } from './requests.ts'
export type { Turn } from './turn.ts'
export { ConsultClient } from './user.ts'
