import { z } from 'zod'
import {
  type CitationRequest,
  readCitedImages,
  readCitedPage,
} from '../../conversation/cited-page.ts'
import { callConversation } from '../../durable-object/client.ts'
import { UserGraph } from '../../storage/query/user-graph.ts'
import { type Snippet, snippetPageSchema, snippetSchema } from '../../wire/items.ts'
import { pagingSchema } from '../../wire/primitives.ts'
import { pageImageSchema } from '../../wire/tools.ts'
import { parseInput } from '../input.ts'
import { defineRoute, type UserRequest } from '../route.ts'

const SNIPPET_PATH = '/v1/conversations/:conversation/snippets/:number'

const snippetNumberSchema = z.coerce.number().int('must be a whole number')

function openSnippet({ env, caller, params }: UserRequest<typeof SNIPPET_PATH>): Promise<Snippet> {
  const number = parseInput(snippetNumberSchema, params.number, 'number')
  return callConversation(env, params.conversation, 'openSnippet', caller, number)
}

async function openCitation(request: UserRequest<typeof SNIPPET_PATH>): Promise<CitationRequest> {
  const { env, workspace, database, caller } = request
  const snippet = await openSnippet(request)
  return { env, workspace, snippet, graph: new UserGraph(workspace.schema, database, caller) }
}

export const snippetRoutes = [
  defineRoute({
    method: 'GET',
    path: SNIPPET_PATH,
    name: 'openSnippet',
    summary: 'A cited passage, if the user can still view it.',
    access: 'user',
    returns: snippetSchema,
    handle: openSnippet,
  }),
  defineRoute({
    method: 'GET',
    path: `${SNIPPET_PATH}/page`,
    name: 'openSnippetPage',
    summary: 'A cited passage, and the current passages of its page. The history is unchanged.',
    access: 'humanUser',
    query: pagingSchema,
    returns: snippetPageSchema,
    async handle(request) {
      const citation = await openCitation(request)
      return { snippet: citation.snippet, ...(await readCitedPage(citation, request.query.cursor)) }
    },
  }),
  defineRoute({
    method: 'GET',
    path: `${SNIPPET_PATH}/image`,
    name: 'openSnippetImage',
    summary: "The image of a cited passage's page, if it has one. The history is unchanged.",
    access: 'humanUser',
    returns: z.object({ images: z.array(pageImageSchema) }),
    handle: async (request) => ({ images: await readCitedImages(await openCitation(request)) }),
  }),
]
