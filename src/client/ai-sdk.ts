import {
  formatToolOutput,
  type ModelOutput,
  omitImages,
  type ToolOutputs,
} from '../wire/tool-output.ts'
import type { ToolResponse } from '../wire/tools.ts'

type JsonObject = Record<string, unknown>

/**
 * Structurally compatible with the AI SDK's `Tool`, so that this package does not require `ai`.
 *
 * @example
 * ```ts
 * import { type AiSdkTool, aiTools, type Conversation } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const turn = await conversation.turn({ format: 'ai-sdk' })
 * const tools: Record<string, AiSdkTool> = aiTools(turn)
 * ```
 */
export interface AiSdkTool {
  description: string
  /** A Standard Schema. */
  inputSchema: {
    '~standard': {
      version: 1
      vendor: string
      validate(value: unknown): { value: unknown }
      jsonSchema: Record<'input' | 'output', () => JsonObject>
    }
  }
  /** The application receives the label and the snippets, and the model the result and images. */
  execute(args: unknown, options: { abortSignal?: AbortSignal }): Promise<ToolResponse>
  toModelOutput(call: { output: ModelOutput }): ToolOutputs['ai-sdk']
}

interface TurnWithTools {
  context: { tools?: { name: string; description: string; inputSchema: JsonObject }[] }
  call(name: string, args: unknown, signal?: AbortSignal): Promise<ToolResponse>
}

function toStandardSchema(jsonSchema: JsonObject): AiSdkTool['inputSchema'] {
  // The SDK mutates the schema that it receives.
  const copySchema = (): JsonObject => structuredClone(jsonSchema)
  return {
    '~standard': {
      version: 1,
      vendor: 'consult',
      // Accepts any value, because the server's validation errors are more useful to the model.
      validate: (value) => ({ value }),
      jsonSchema: { input: copySchema, output: copySchema },
    },
  }
}

/**
 * Returns the tools of `turn`, for the AI SDK's `generateText` and `streamText`. Pass
 * `images: true` only if the model's provider can receive an image from a tool: another provider
 * can send its Base64 as text.
 *
 * @example
 * ```ts
 * import { aiTools, type Conversation } from 'consult-worker/client'
 * declare const conversation: Conversation
 * const turn = await conversation.turn({ message: 'What is attached?', format: 'ai-sdk' })
 * const request = { messages: turn.history.messages, tools: aiTools(turn) }
 * ```
 */
export function aiTools(turn: TurnWithTools, { images = false } = {}): Record<string, AiSdkTool> {
  const entries = turn.context.tools?.map(({ name, description, inputSchema }) => {
    const tool: AiSdkTool = {
      description,
      inputSchema: toStandardSchema(inputSchema),
      execute: (args, { abortSignal }) => turn.call(name, args, abortSignal),
      toModelOutput: ({ output }) =>
        formatToolOutput('ai-sdk', images ? output : omitImages(output)),
    }
    return [name, tool]
  })
  return Object.fromEntries(entries ?? [])
}
