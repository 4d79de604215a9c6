import {
  APICallError,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  StreamProviderError,
  streamText,
  ToolChoiceViolationError,
} from 'ai'
import type { Env } from '../common/env.ts'
import { ApiError } from '../common/errors.ts'
import { LIMITS } from '../common/limits.ts'
import { createLogger } from '../common/logger.ts'
import { getSettings } from '../common/settings.ts'
import { parseRetryAfter } from '../conversation/job-runner.ts'
import type { ToolDescription } from '../wire/tools.ts'
import { fetchWithReasoningFallback } from './reasoning-fallback.ts'
import type { Provider } from './settings.ts'
import { createOverBudgetError } from './turn.ts'

interface ModelRequest {
  instructions: string
  messages: ModelMessage[]
  tools: ToolDescription[]
  /** The turn's budget is exhausted, so the model cannot call a tool. */
  mustAnswer: boolean
}

interface ModelStep {
  /** The model's output, with opaque fields that the provider requires back within the turn. */
  messages: ModelMessage[]
  calls: { toolCallId: string; toolName: string; input: unknown }[]
  isTruncated: boolean
}

const STEP_TIMEOUT_MS = 5 * 60_000

type ModelOptions = Pick<
  Parameters<typeof streamText>[0],
  'providerOptions' | 'maxOutputTokens'
> & {
  model: LanguageModel
}

async function createModelOptions(env: Env): Promise<ModelOptions> {
  const { MODEL_PROVIDER, MODEL_NAME: name = '', MODEL_API_KEY, MODEL_BASE_URL } = getSettings(env)
  const connection = {
    apiKey: MODEL_API_KEY,
    baseURL: MODEL_BASE_URL,
  }
  switch (MODEL_PROVIDER as Provider) {
    case 'anthropic': {
      const { createAnthropic } = await import('@ai-sdk/anthropic')
      const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } }
      return { model: createAnthropic(connection)(name), providerOptions, maxOutputTokens: 16_000 }
    }
    case 'openai': {
      const { createOpenAI } = await import('@ai-sdk/openai')
      // Revocation could not reach a copy that the provider stored.
      return {
        model: createOpenAI(connection).responses(name),
        providerOptions: { openai: { store: false } },
      }
    }
    case 'workers-ai': {
      const { createWorkersAI } = await import('workers-ai-provider')
      return { model: createWorkersAI({ binding: env.AI as Ai })(name), maxOutputTokens: 4096 }
    }
    case 'openai-compatible': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
      const settings = {
        ...connection,
        name: 'model',
        baseURL: connection.baseURL ?? '',
        fetch: fetchWithReasoningFallback,
      }
      return { model: createOpenAICompatible(settings)(name) }
    }
  }
}

/** Sends one request. The turn runs tools and retries, not the SDK, so that each step is stored. */
export async function requestModelStep(
  env: Env,
  { instructions, messages, tools, mustAnswer }: ModelRequest,
  onText: (delta: string) => Promise<void>,
): Promise<ModelStep> {
  const abortController = new AbortController()
  const timer = setTimeout(() => abortController.abort(), STEP_TIMEOUT_MS)
  try {
    const result = streamText({
      ...(await createModelOptions(env)),
      instructions,
      messages,
      // Strict schemas would make optional arguments required. Tools validate their arguments.
      tools: Object.fromEntries(
        tools.map(({ name, description, inputSchema }) => [
          name,
          {
            description,
            inputSchema: jsonSchema(inputSchema),
            strict: getSettings(env).MODEL_PROVIDER === 'openai' ? false : undefined,
          },
        ]),
      ),
      toolChoice: mustAnswer ? 'none' : undefined,
      maxRetries: 0,
      abortSignal: abortController.signal,
      // The default handler logs the error with the whole prompt.
      onError: () => {},
    })
    const calls: ModelStep['calls'] = []
    let outputLength = 0
    for await (const part of result.stream) {
      if (part.type === 'error') throw part.error
      if (part.type === 'text-delta' || part.type === 'reasoning-delta')
        outputLength += part.text.length
      if (part.type === 'tool-input-delta') outputLength += part.delta.length
      if (outputLength > LIMITS.messageLength)
        throw new ApiError('model_failed', 'The model did not stop writing.')
      if (part.type === 'text-delta') await onText(part.text)
      if (part.type === 'tool-call')
        calls.push({ toolCallId: part.toolCallId, toolName: part.toolName, input: part.input })
    }
    abortController.signal.throwIfAborted()
    const finishReason = await result.finishReason
    if (finishReason === 'error') throw new Error('The stream ended before the answer did.')
    const assistantMessages = (await result.responseMessages).filter(
      ({ role }) => role === 'assistant',
    )
    return {
      messages: assistantMessages,
      calls,
      isTruncated: finishReason === 'length' || finishReason === 'content-filter',
    }
  } catch (error) {
    throw error instanceof ApiError ? error : toModelError(error, getSettings(env).MODEL_API_KEY)
  } finally {
    clearTimeout(timer)
    abortController.abort()
  }
}

/** A provider's message can contain `key`, so it is only logged, with the key redacted. */
function toModelError(error: unknown, key: string | undefined): ApiError {
  if (ToolChoiceViolationError.isInstance(error)) return createOverBudgetError()
  const providerError =
    APICallError.isInstance(error) || StreamProviderError.isInstance(error) ? error : undefined
  const status = providerError?.statusCode ?? 0
  const description = error instanceof Error ? String(error) : String(JSON.stringify(error))
  createLogger().warn('The model failed', {
    status,
    error: key ? description.replaceAll(key, '…') : description,
  })
  const permanentMessage = describePermanentWorkersAiError(error)
  if (permanentMessage) return new ApiError('model_failed', permanentMessage)
  if (status >= 400 && !providerError?.isRetryable) {
    const remediation = [401, 403, 404].includes(status)
      ? 'check the MODEL_ settings'
      : 'check the log'
    return new ApiError(
      'model_failed',
      `The model's provider rejected the request with status ${status}. ` +
        `Ask the admin to ${remediation}.`,
    )
  }
  const header = APICallError.isInstance(error) ? error.responseHeaders?.['retry-after'] : undefined
  const cause = status === 429 ? 'The model is over its rate limit.' : 'The model did not answer.'
  return new ApiError('model_unavailable', `${cause} Ask again in a while.`, {
    retryAfterSeconds: parseRetryAfter(header),
  })
}

const CONTEXT_OVERFLOW_CODE = 5021
// 3036 has status 429, but the allocation resets only once a day.
const DAILY_LIMIT_CODES = [3036, 4006]

/**
 * Returns the user's message for a Workers AI error that is permanent although its HTTP status
 * is missing or retryable. `workers-ai-provider` assigns a status to only some error codes.
 */
function describePermanentWorkersAiError(error: unknown): string | undefined {
  if (!APICallError.isInstance(error) || !error.url.startsWith('workers-ai:')) return undefined
  const code = Number(
    /\b(\d{4}):/.exec(error.message)?.[1] ?? (error.cause as { code?: unknown } | undefined)?.code,
  )
  if (code === CONTEXT_OVERFLOW_CODE || /context (window|length)/i.test(error.message))
    return (
      "The prompt exceeds the model's context window. Start a new conversation, " +
      'or ask the admin to set MODEL_NAME to a model with a larger one.'
    )
  if (DAILY_LIMIT_CODES.includes(code))
    return (
      "The account's daily allocation of Workers AI is used up. " +
      'Ask again tomorrow, or ask the admin to upgrade the plan.'
    )
  // Every 5xxx code that the provider lists is a client error.
  if (!error.statusCode && code >= 5000 && code < 6000)
    return `Workers AI rejected the request with error ${code}. Ask the admin to check the log.`
}
