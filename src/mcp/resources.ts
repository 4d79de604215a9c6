import {
  type CompleteResult,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  type ResourceTemplateType,
} from '@modelcontextprotocol/server'
import type { Item } from '../wire/items.ts'
import type { McpConversationClient } from './conversation-client.ts'

// The id is in the path, because clients may lowercase a host.
const URI_PREFIX = 'consult://attachments/'
// The protocol's limit.
const MAX_COMPLETIONS = 100
const MIME_TYPE = 'application/json'

export const ITEM_TEMPLATE: ResourceTemplateType = {
  name: 'attachment',
  description: "An attached item, as the tool 'consult' reads it.",
  uriTemplate: `${URI_PREFIX}{id}{?page,find,cursor}`,
  mimeType: MIME_TYPE,
}

export const toResource = ({ id, type, title, timestamp }: Item): Resource => ({
  uri: URI_PREFIX + id,
  name: title,
  description: type,
  mimeType: MIME_TYPE,
  annotations: { lastModified: timestamp },
})

/** Completes the template's `id`. `value` is a prefix of an id or a substring of a title. */
export function completeId(
  attachments: Item[],
  { name, value }: { name: string; value: string },
): CompleteResult {
  const isMatch = ({ id, title }: Item): boolean =>
    id.startsWith(value) || title.toLowerCase().includes(value.toLowerCase())
  const ids = name === 'id' ? attachments.filter(isMatch).map(({ id }) => id) : []
  return {
    completion: {
      values: ids.slice(0, MAX_COMPLETIONS),
      total: ids.length,
      hasMore: ids.length > MAX_COMPLETIONS,
    },
  }
}

/** Calls the tool `consult`, so a read is authorized and audited like any other call. */
export async function readResource(
  client: McpConversationClient,
  uri: string,
): Promise<ReadResourceResult> {
  const url = uri.startsWith(URI_PREFIX) ? URL.parse(uri) : null
  if (!url) {
    // An authorization error takes precedence over an invalid `uri`.
    await client.readContext()
    const message = `Resources here have the form ${ITEM_TEMPLATE.uriTemplate}.`
    throw new ResourceNotFoundError(uri, message)
  }
  const id = url.pathname.slice(1)
  const { page, ...args } = Object.fromEntries(url.searchParams)
  const { result } = await client.callTool('consult', {
    ...args,
    page: page ? Number(page) : null,
    id,
  })
  if (!result.ok) throw new ResourceNotFoundError(uri, result.error)
  const content = { uri, mimeType: MIME_TYPE, text: JSON.stringify(result) }
  if (!result.next) return { contents: [content] }
  const nextUri = `${URI_PREFIX}${id}?cursor=${result.next}`
  return { contents: [{ ...content, _meta: { 'consult/next': nextUri } }] }
}
