import type { Env } from '../common/env.ts'
import { ApiError, createItemNotFoundError } from '../common/errors.ts'
import { createLogger } from '../common/logger.ts'
import type { Passage } from '../common/text/passages.ts'
import { findImageAddress } from '../ingest/files/render-page.ts'
import { readFileDetails } from '../storage/files/file-text.ts'
import { loadVisibleItems } from '../storage/query/items.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { isCsvType } from '../tabular/media-types.ts'
import { createConsultTool } from '../tools/kinds/consult.ts'
import { runTool } from '../tools/run-tool.ts'
import type { Attachment, ConversationView } from '../tools/tool.ts'
import type { Workspace } from '../tools/workspace.ts'
import type { Snippet, SnippetPage } from '../wire/items.ts'
import type { PageImage, ToolResponse } from '../wire/tools.ts'
import { parseSheetRows } from './cited-sheet.ts'

export interface CitationRequest {
  env: Env
  workspace: Workspace
  graph: UserGraph
  snippet: Snippet
}

/** In a container, the name of the workbook precedes it. */
const SHEET_HEADING = /(?:^|, )sheet \d+(?:: (.*))?/s

async function loadCitedItem({ graph, snippet: { id } }: CitationRequest): Promise<Attachment> {
  const [item] = await loadVisibleItems(graph, [id])
  if (!item) throw createItemNotFoundError()
  return { id, rowId: item.rowId, type: item.type }
}

/**
 * Reads a snippet's page through the gate and the item's reader. The conversation is temporary, so
 * the call adds no history and uses no snippet numbers.
 */
async function consultCitedPage(
  { env, workspace, graph, snippet: { id, page } }: CitationRequest,
  attachment: Attachment,
  args: object,
): Promise<ToolResponse & { passages: Passage[] }> {
  let snippetCount = 0
  const passages: Passage[] = []
  const conversation: ConversationView = {
    id,
    members: [graph.user],
    isPrivate: true,
    findAttachment: () => attachment,
    getAttachments: () => [attachment],
    registerSnippet: () => ++snippetCount,
  }
  const response = await runTool(
    createConsultTool(workspace.readers),
    { id, page, ...args },
    {
      graph,
      conversation,
      cache: env.CACHE,
      files: env.FILES,
      log: createLogger({ user: graph.user }),
      listReadingTools: async () => [],
      onCitedPassage: (passage, sourceId) => sourceId === id && passages.push(passage),
      snippets: [],
      label: '',
    },
  )
  // There are none if the type has no reader, or if the page no longer exists.
  return { ...response, passages: response.result.ok ? passages : [] }
}

/** Returns the passages on a snippet's page, for a person to read. */
export async function readCitedPage(
  request: CitationRequest,
  cursor?: string,
): Promise<Omit<SnippetPage, 'snippet'>> {
  const { graph, snippet } = request
  const [attachment, details] = await Promise.all([
    loadCitedItem(request),
    readFileDetails(graph, snippet.id),
  ])
  // The result of a statement is on no page.
  if (snippet.sql) return { passages: [] }
  const { result, passages } = await consultCitedPage(request, attachment, { cursor })
  if (!result.ok && cursor)
    throw new ApiError(
      result.code === 'stale_cursor' ? result.code : 'invalid_cursor',
      result.error,
    )
  const page = {
    passages: passages.map(({ text }) => text.trim()),
    next: result.ok ? result.next : undefined,
  }
  if (!details || !passages.length) return page
  const sheetHeading = SHEET_HEADING.exec(passages[0]?.heading ?? '')
  if (!sheetHeading && !isCsvType(details.contentType ?? ''))
    return { ...page, hasImage: findImageAddress(details, snippet.page) && true }

  const isCited = ({ text }: Passage): boolean => text.trim() === snippet.quote
  const citedPassage = passages.find(isCited)
  const sheet = { name: sheetHeading?.[1], ...parseSheetRows(passages, citedPassage) }
  if (citedPassage || cursor || !page.next) return { ...page, sheet }
  // The rows are further down the sheet. Their passage has the header that aligns their cells.
  const matches = await consultCitedPage(request, attachment, { find: snippet.quote })
  const match = matches.passages.find(isCited)
  return { ...page, sheet, citedRows: match && parseSheetRows([match], match) }
}

/** Returns no image if the page has none, or if the reader withholds the file's text. */
export async function readCitedImages(request: CitationRequest): Promise<PageImage[]> {
  const attachment = await loadCitedItem(request)
  return (await consultCitedPage(request, attachment, { image: true })).images ?? []
}
