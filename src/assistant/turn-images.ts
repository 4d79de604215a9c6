import type { ModelMessage } from 'ai'
import { LRUCache } from 'lru-cache'
import type { Env } from '../common/env.ts'
import { getSettings } from '../common/settings.ts'
import { appendNotice, formatToolOutput, omitImages } from '../wire/tool-output.ts'
import type { PageImage, ToolResponse, ToolResult } from '../wire/tools.ts'
import type { Draft } from './turn.ts'

/** The other providers drop a tool's image, or send its Base64 as text. */
const IMAGE_PROVIDERS: unknown[] = ['anthropic', 'openai']
const MAX_IMAGES_PER_TURN = 8
const MAX_CACHED_LENGTH = 16_000_000
/** Bounds how long the image of an abandoned draft stays in memory. */
const CACHE_TTL_MS = 30 * 60_000
const LIMIT_NOTICE = `The image is omitted, because a turn can show only ${MAX_IMAGES_PER_TURN}.`
const EVICTED_NOTICE = 'The image is no longer available. Call again if you need it.'

/** By call id. A draft is stored, so it holds only the ids. */
const imageCache = new LRUCache<string, PageImage[]>({
  maxSize: MAX_CACHED_LENGTH,
  sizeCalculation: (images) => images.reduce((sum, { data }) => sum + data.length, 1),
  ttl: CACHE_TTL_MS,
})

/** Keeps the images of the result that becomes the draft's next message. Returns that result. */
export function retainImages(
  env: Env,
  draft: Draft,
  call: string,
  response: ToolResponse,
): ToolResult {
  if (!response.images) return response.result
  if (!IMAGE_PROVIDERS.includes(getSettings(env).MODEL_PROVIDER)) return omitImages(response).result
  draft.imageCalls ??= {}
  if (Object.keys(draft.imageCalls).length >= MAX_IMAGES_PER_TURN)
    return appendNotice(response.result, LIMIT_NOTICE)
  draft.imageCalls[draft.messages.length] = call
  imageCache.set(call, response.images)
  return response.result
}

/** Returns the draft's messages with their images, or with a notice after a restart. */
export const insertImages = ({ messages, imageCalls }: Draft): ModelMessage[] =>
  messages.map((message, index) => {
    const call = imageCalls?.[index]
    if (!call || message.role !== 'tool') return message
    const content = message.content.map((part) => {
      if (part.type !== 'tool-result' || part.output.type !== 'text') return part
      const result: ToolResult = JSON.parse(part.output.value)
      const images = imageCache.get(call)
      const output = images ? { result, images } : { result: appendNotice(result, EVICTED_NOTICE) }
      return { ...part, output: formatToolOutput('ai-sdk', output) }
    })
    return { ...message, content }
  })

export function releaseImages(draft?: Draft): void {
  for (const call of Object.values(draft?.imageCalls ?? {})) imageCache.delete(call)
}
