import { z } from 'zod'
import type { Logger } from '../common/logger.ts'
import type { Passage } from '../common/text/passages.ts'
import type { NodeType } from '../schema/schema.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import type { Snippet } from '../wire/items.ts'
import type { PageImage, ToolDescription, ToolResult } from '../wire/tools.ts'
import type { AttributeDefinition } from '../wire/workspace.ts'
import type { ResultOptions } from './result.ts'

export interface Attachment {
  id: string
  /** The node's row id, which distinguishes it from a later node with the same key. */
  rowId: number
  type: string
}

/** The interface between a tool and the conversation that it runs in. */
export interface ConversationView {
  id: string
  members: readonly string[]
  /** True if no other user can ever read it. */
  isPrivate: boolean
  findAttachment(id: string): Attachment | undefined
  getAttachments(): Attachment[]
  registerSnippet(rowId: number, snippet: Omit<Snippet, 'number'>): number
}

/** The state that makes a tool's write audited and idempotent. */
export interface WriteContext {
  /** The key for a node that the call creates. It is the same on a retry of an interrupted call. */
  readonly nodeKey: string
  /** Whether an earlier attempt with this Idempotency-Key recorded its intent and no outcome. */
  readonly wasInterrupted: boolean
  readonly bucket: R2Bucket
  /**
   * Call it just before the write. `target` is the id of the node, if it is known. A retry receives
   * `retryKey` as its `nodeKey`: a deletion passes the row id of its target.
   */
  recordIntent(target?: string, retryKey?: string): void
  /** Audits one of a call's several writes. Returns the function that records its outcome. */
  beginAuditEntry(action: string, target?: string): (outcome: string, reason?: string) => void
}

/** One execution of one tool, which sets `snippets`, `label`, `target` and `reason`. */
export interface ToolContext {
  readonly graph: UserGraph
  readonly conversation: ConversationView
  readonly cache: KVNamespace
  readonly files: R2Bucket
  readonly log: Logger
  /** Present if the tool writes. */
  readonly write?: WriteContext
  /** Returns the tools with `readableTypes` that this user can call in this conversation. */
  listReadingTools(): Promise<Tool[]>
  /** Receives each cited passage of the result, with its layout, which a snippet lacks. */
  onCitedPassage?(passage: Passage, sourceId: string): void
  readonly snippets: Snippet[]
  label: string
  /** For the audit trail: the id of the requested node. */
  target?: string
  /** For the audit trail: the cause of a failure, if the caller's error omits it. */
  reason?: string
}

export function requireWriteContext({ write }: ToolContext): WriteContext {
  if (write) return write
  throw new TypeError("Only a tool with 'writes' can write.")
}

export interface ToolOutput extends Pick<ResultOptions, 'history' | 'historyKey'> {
  result: ToolResult
  images?: PageImage[]
}

export interface Tool {
  name: string
  description: string
  instructions?: string
  /** Only members of this team can list or call the tool. */
  team?: string
  /** Whether a call has side effects. */
  writes: boolean
  /** The initial value of `ToolContext.label`, which the user sees while the tool runs. */
  label: string
  input: z.ZodObject
  /** The node type of each argument that contains ids. */
  references?: Map<string, NodeType>
  /** The types whose reader it runs on the node with a given id. */
  readableTypes?: Pick<ReadonlySet<string>, 'has'>
  /** Returns the variant for a member of `teams`, if the arguments name restricted fields. */
  restrictToTeams?(teams: readonly string[]): Tool
  /** Returns the variant that can write these custom attributes, which the user can view. */
  withAttributes?(definitions: AttributeDefinition[]): Tool
  /** The teams of the restricted attributes that its arguments name. */
  attributeTeams?: string[]
  /** The property keys, by type, whose existence its arguments reveal. */
  argumentFields?: [type: string, fields: string[]][]
  /** Returns the result for a repeat of a successful call whose own result is withheld. */
  buildReplayResult?(args: Record<string, unknown>): ToolResult
  /** Returns the remediation for a malformed `id` argument. */
  suggestId?(context: ToolContext, id: unknown): Promise<string>
  run(args: Record<string, unknown>, context: ToolContext): Promise<ToolOutput>
}

const descriptionCache = new WeakMap<Tool, ToolDescription>()

export const describeTool = (tool: Tool): ToolDescription =>
  descriptionCache.getOrInsertComputed(tool, buildDescription)

function buildDescription({
  name,
  description,
  instructions,
  writes,
  input,
}: Tool): ToolDescription {
  // zod's patterns for dates cost hundreds of tokens and add nothing to `format`.
  const { $schema, ...inputSchema } = z.toJSONSchema(input, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.format) delete jsonSchema.pattern
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
    },
  })
  return { name, description, inputSchema, instructions, writes }
}

/** Returns `tools` as a member of exactly `teams` sees them. */
export const restrictTools = (tools: Tool[], teams: string[]): Tool[] =>
  tools
    .filter(({ team }) => !team || teams.includes(team))
    .map((tool) => tool.restrictToTeams?.(teams) ?? tool)
