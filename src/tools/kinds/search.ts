import { z } from 'zod'
import { encodeCursor } from '../../common/cursor.ts'
import { quoteName, truncateText } from '../../common/text/strings.ts'
import { parseOptions } from '../../common/validation.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import { tokenize } from '../../search/analyzer.ts'
import type { Synonyms } from '../../search/query.ts'
import { type SearchPage, searchNodes } from '../../search/search.ts'
import type { UserGraph } from '../../storage/query/user-graph.ts'
import { cursorArgumentSchema } from '../arguments.ts'
import {
  buildContinuationHint,
  hashToolArguments,
  parseListCursor,
} from '../pagination/page-cursor.ts'
import { selectReadingTool } from '../reading-tools.ts'
import type { Tool, ToolContext } from '../tool.ts'
import { toolOptionsSchema } from './options.ts'

const synonymSchema = z
  .string()
  .transform(tokenize)
  .refine((tokens) => tokens.length, 'must contain a word')

const searchOptionsSchema = toolOptionsSchema.extend({
  description: toolOptionsSchema.shape.description.default(
    'Finds records and files, best match first. Send a question, keywords or an identifier. ' +
      'Any word can match, so add alternative words. "Quoted text" must match exactly.',
  ),
  instructions: z
    .string()
    .default(
      "Read a search hit with the tool in its 'readWith'. Without one, ask the user to attach it.",
    ),
  types: z.array(z.string()).min(1).optional(),
  synonyms: z.array(z.array(synonymSchema).min(2).max(20)).default([]),
})

const indexSchema = z.int().min(0).max(10_000)
const positionSchema = z.tuple([indexSchema, indexSchema])

interface SearchArguments {
  query: string
  type?: string
  cursor?: string
}

type CursorPage = Omit<SearchPage, 'next'> & { next?: string }

/** Returns one page of hits among `typeNames`, for the tool, the HTTP route and chat commands. */
export async function loadSearchPage(
  graph: UserGraph,
  typeNames: string[],
  { query, type, cursor }: SearchArguments,
  synonyms?: Synonyms,
): Promise<CursorPage> {
  const argumentsHash = hashToolArguments('search', { query, type })
  const position = parseListCursor(argumentsHash, positionSchema, cursor) ?? [0, 0]
  const types = (type ? [type] : typeNames).map((name) => getNodeType(graph.schema, name))
  const page = await searchNodes(graph, { query, types, position, synonyms })
  return { ...page, next: page.next && encodeCursor([argumentsHash, page.next]) }
}

export function createSearchTool(schema: Schema, options: unknown): Tool {
  const {
    name = 'search',
    types = [...schema.types.keys()],
    synonyms,
    ...common
  } = parseOptions(searchOptionsSchema, options)
  const inputSchema = z.strictObject({
    query: z.string().describe('What to look for.'),
    type: z
      .enum(types.map((type) => getNodeType(schema, type).name))
      .optional()
      .describe('Search only this type.'),
    cursor: cursorArgumentSchema,
  })
  return {
    ...common,
    name,
    label: 'Searching',
    writes: false,
    input: inputSchema,
    async run(input, context) {
      const args = input as z.output<typeof inputSchema>
      context.label = `Searching for '${truncateText(args.query, 100)}'`
      const [page, tools] = await Promise.all([
        loadSearchPage(context.graph, types, args, synonyms),
        context.listReadingTools(),
      ])
      const results = page.hits.map(({ rowId, ...hit }) => {
        const attached = context.conversation.findAttachment(hit.id)?.rowId === rowId
        return { ...hit, attached, readWith: selectReadingTool(tools, hit.type, attached)?.name }
      })
      const notice = listNotices(context, name, page).join(' ') || undefined
      return {
        result: { ok: true, results, notice, next: page.next },
        history: { results: results.map(({ id, title }) => ({ id, title })) },
      }
    },
  }
}

const MAX_LISTED_TERMS = 8

const formatTerms = (terms: string[]): string =>
  terms.slice(0, MAX_LISTED_TERMS).map(quoteName).join(', ') +
  (terms.length > MAX_LISTED_TERMS ? ' and others' : '')

function listNotices(
  { conversation, graph }: ToolContext,
  toolName: string,
  page: CursorPage,
): string[] {
  const { hits, next, unmatchedTerms, approximatedTerms } = page
  const notices: string[] = []
  // Whether any item has a term describes all that the user can view, as an empty result does.
  // Other members cannot see such a result, so it is omitted where it would hide hits from them.
  if (page.hasTermsOutsideHits && (conversation.isPrivate || !hits.length)) {
    graph.hydrator.hasEmptyResult = true
    if (unmatchedTerms.length) notices.push(`No item contains ${formatTerms(unmatchedTerms)}.`)
  }
  if (approximatedTerms.length)
    notices.push(`These results have only words that resemble ${formatTerms(approximatedTerms)}.`)
  if (!hits.length && !next) notices.push('Nothing matches. Try other words.')
  if (page.isQueryTruncated) notices.push('The query is too long, so its end was ignored.')
  if (page.isIndexOutdated) notices.push('The index is being rebuilt, so matches can be missing.')
  if (next) notices.push(`There are more. ${buildContinuationHint(toolName)}`)
  else if (hits.length && page.hasOmittedMatches) {
    graph.hydrator.hasEmptyResult = true
    notices.push('Further items match only common words. Add a rarer word to find them.')
  }
  return notices
}
