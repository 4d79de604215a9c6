import type { Caller } from '../common/caller.ts'
import type { Env } from '../common/env.ts'
import { ApiError } from '../common/errors.ts'
import { createIdempotency } from '../common/idempotency.ts'
import { computeDigest } from '../common/ids.ts'
import { getDefaultConversationId } from '../conversation/creation.ts'
import { callConversation } from '../durable-object/client.ts'
import type { Workspace } from '../tools/workspace.ts'
import type { Context, ToolResponse } from '../wire/tools.ts'

export interface McpRequestOptions {
  env: Env
  workspace: Workspace
  caller: Caller
  idempotencyKey?: string
  /** If omitted, the user's default conversation. */
  conversation?: string
}

/** A client of one conversation, for one request. It can only read the context and call tools. */
export class McpConversationClient {
  readonly #options: McpRequestOptions
  readonly #id: string
  #context?: Promise<Context>

  constructor(options: McpRequestOptions) {
    this.#options = options
    this.#id = options.conversation ?? getDefaultConversationId(options.caller.user)
  }

  readContext(): Promise<Context> {
    const { env, caller } = this.#options
    this.#context ??= this.#retryIfNotCreated(() =>
      callConversation(env, this.#id, 'readContext', caller),
    )
    return this.#context
  }

  /**
   * Sends no basis: an MCP client keeps its own transcript, so a call can depend on every result
   * that the user has received in this conversation.
   */
  async callTool(name: string, args: Record<string, unknown>): Promise<ToolResponse> {
    const { env, workspace, caller, idempotencyKey } = this.#options
    // One request can hold a batch of calls, so each call's input is part of its key.
    const idempotency = createIdempotency(
      idempotencyKey && computeDigest(JSON.stringify([idempotencyKey, name, args])),
    )
    const sendCall = (): Promise<ToolResponse> =>
      callConversation(env, this.#id, 'callTool', caller, { name, args, idempotency })
    if (!workspace.tools.get(name)?.writes) return this.#retryIfNotCreated(sendCall)
    // A conversation that is deleted during a write is also a 404, and a write must not run twice.
    await this.#ensureDefaultConversation()
    return sendCall()
  }

  /** The default conversation nearly always exists, so it is created only after a 404. */
  async #retryIfNotCreated<Result>(operation: () => Promise<Result>): Promise<Result> {
    try {
      return await operation()
    } catch (error) {
      const isNotFound = error instanceof ApiError && error.code === 'not_found'
      if (this.#options.conversation || !isNotFound) throw error
      await this.#ensureDefaultConversation()
      return operation()
    }
  }

  async #ensureDefaultConversation(): Promise<void> {
    const { env, caller, conversation } = this.#options
    if (!conversation) await callConversation(env, this.#id, 'ensureDefaultConversation', caller)
  }
}
