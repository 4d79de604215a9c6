// It imports only types, so that the client has no dependency on zod.
import type { FormatName } from './formats.ts'
import type { PageImage, ToolResponse, ToolResult } from './tools.ts'

/** The part of a tool's response that a model receives. */
export type ModelOutput = Pick<ToolResponse, 'result' | 'images'>

/**
 * The return type of `formatToolOutput` for each format.
 *
 * @example
 * ```ts
 * import type { ToolOutputs } from 'consult-worker/client'
 * const content: ToolOutputs['openai-chat'] = '{"ok":true}'
 * ```
 */
export interface ToolOutputs {
  /** The `content` of a `tool_result` block. */
  anthropic:
    | string
    | (
        | { type: 'text'; text: string }
        | {
            type: 'image'
            source: { type: 'base64'; media_type: PageImage['mediaType']; data: string }
          }
      )[]
  /** The `output` of a `function_call_output` item. */
  'openai-responses':
    | string
    | (
        | { type: 'input_text'; text: string }
        | { type: 'input_image'; image_url: string; detail: 'auto' }
      )[]
  /** The `content` of a `tool` message, which cannot contain an image. */
  'openai-chat': string
  deepseek: string
  /** The properties of a `functionResponse` besides `id` and `name`. */
  gemini: {
    response: { output: ToolResult } | { error: ToolResult }
    parts?: { inlineData: { mimeType: string; data: string } }[]
  }
  /** The `output` of a `tool-result` part. */
  'ai-sdk':
    | { type: 'text'; value: string }
    | {
        type: 'content'
        value: (
          | { type: 'text'; text: string }
          | { type: 'file'; mediaType: string; data: { type: 'data'; data: string } }
        )[]
      }
}

const UNSUPPORTED_IMAGE_NOTICE =
  'The image is omitted, because this model cannot receive one from a tool. ' +
  'Use the text, and tell the user that you could not see the page.'

export const appendNotice = (result: ToolResult, notice: string): ToolResult => ({
  ...result,
  notice: [result.notice, notice].filter(Boolean).join(' '),
})

/** Replaces the images of `output` with a notice in its result. */
export const omitImages = ({ result, images }: ModelOutput): ModelOutput => ({
  result: images?.length ? appendNotice(result, UNSUPPORTED_IMAGE_NOTICE) : result,
})

const formatAsText = (output: ModelOutput): string => JSON.stringify(omitImages(output).result)

const FORMATTERS: { [Name in FormatName]: (output: ModelOutput) => ToolOutputs[Name] } = {
  anthropic({ result, images }) {
    const text = JSON.stringify(result)
    if (!images?.length) return text
    const blocks = images.map(
      ({ mediaType, data }) =>
        ({ type: 'image', source: { type: 'base64', media_type: mediaType, data } }) as const,
    )
    return [{ type: 'text', text }, ...blocks]
  },
  'openai-responses'({ result, images }) {
    const text = JSON.stringify(result)
    if (!images?.length) return text
    const parts = images.map(
      ({ mediaType, data }) =>
        ({
          type: 'input_image',
          image_url: `data:${mediaType};base64,${data}`,
          detail: 'auto',
        }) as const,
    )
    return [{ type: 'input_text', text }, ...parts]
  },
  'openai-chat': formatAsText,
  deepseek: formatAsText,
  gemini: ({ result, images }) => ({
    response: result.ok ? { output: result } : { error: result },
    ...(images && {
      parts: images.map(({ mediaType, data }) => ({ inlineData: { mimeType: mediaType, data } })),
    }),
  }),
  'ai-sdk'({ result, images }) {
    const text = JSON.stringify(result)
    if (!images?.length) return { type: 'text', value: text }
    const parts = images.map(
      ({ mediaType, data }) => ({ type: 'file', mediaType, data: { type: 'data', data } }) as const,
    )
    return { type: 'content', value: [{ type: 'text', text }, ...parts] }
  },
}

/**
 * Returns a tool's result and images as the provider expects them. If `format` cannot carry an
 * image, the result has a notice instead.
 *
 * @example
 * ```ts
 * import { formatToolOutput, type Turn } from 'consult-worker/client'
 * declare const turn: Turn<'anthropic'>
 * declare const id: string
 * const response = await turn.call('consult', { id, page: 2, image: true })
 * const block = { type: 'tool_result', content: formatToolOutput('anthropic', response) }
 * ```
 */
export const formatToolOutput = <Name extends FormatName>(
  format: Name,
  response: ModelOutput,
): ToolOutputs[Name] => FORMATTERS[format](response)
