// A search, stage by stage: parse the query, retrieve postings, order the candidates, load the text
// of one window of them, and rank that text.
import type { NodeType } from '../schema/schema.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { type Candidate, rankCandidates } from './candidates.ts'
import { type RankedDocument, type RankingContext, rankDocuments } from './document-ranker.ts'
import { type Document, loadDocuments } from './documents.ts'
import { classifyTerms, createHit, type NodeHit, type TermReport } from './hits.ts'
import { createMatcher } from './matcher.ts'
import { parseQuery, type Synonyms } from './query.ts'
import { CANDIDATES_PER_WINDOW, retrievePostings } from './retriever.ts'
import { createSearchTarget, type SearchTarget } from './search-target.ts'

/** A window of candidates, and the number of its hits that earlier pages returned. */
export type SearchPosition = [windowIndex: number, skip: number]

export interface SearchRequest {
  query: string
  types: NodeType[]
  position: SearchPosition
  synonyms?: Synonyms
}

export interface SearchPage extends TermReport {
  hits: NodeHit[]
  next?: SearchPosition
  isQueryTruncated: boolean
  /** True if documents can match that no page returns. */
  hasOmittedMatches: boolean
  isIndexOutdated: boolean
}

interface RankedWindow {
  windowIndex: number
  ranked: RankedDocument[]
  /** The first candidate of the next window. */
  following?: Document
}

const MAX_SEARCH_TERMS = 32
const PAGE_SIZE = 10
const MAX_WINDOWS_PER_CALL = 4

export async function searchNodes(graph: UserGraph, request: SearchRequest): Promise<SearchPage> {
  const [firstWindowIndex, skip] = request.position
  const query = parseQuery(request.query, MAX_SEARCH_TERMS, request.synonyms)
  const target = createSearchTarget(request.types)
  const retrieval = await retrievePostings(graph, target, query)
  const { weights, termLists, documentCount, isIndexOutdated } = retrieval
  const candidates = rankCandidates(retrieval, target)
  const context = { query, weights, matchText: createMatcher(weights.keys()) }
  const { windowIndex, ranked, following } = await rankWindow(
    graph,
    target,
    context,
    candidates,
    firstWindowIndex,
  )

  const { hydrator } = graph
  const shown = ranked.slice(skip, skip + PAGE_SIZE)
  const nextHit = ranked[skip + PAGE_SIZE]?.document
  const nextDocument = nextHit ?? following
  // A cursor reveals that the next hit exists.
  if (nextDocument)
    hydrator.provenance.recordNode(
      nextDocument.type.name,
      [],
      nextDocument.rowId,
      nextDocument.version,
    )
  if (!shown.length) hydrator.hasEmptyResult = true
  return {
    hits: shown.map((hit) => createHit(hydrator.provenance, context, hit)),
    next: nextDocument && (nextHit ? [windowIndex, skip + PAGE_SIZE] : [windowIndex + 1, 0]),
    ...classifyTerms(termLists, target, shown),
    isQueryTruncated: query.isTruncated,
    hasOmittedMatches:
      candidates.length < documentCount &&
      termLists.values().some(({ isTruncated }) => isTruncated),
    isIndexOutdated,
  }
}

/** Skips windows without a hit: the text can reject every candidate that a related term found. */
async function rankWindow(
  graph: UserGraph,
  target: SearchTarget,
  context: RankingContext,
  candidates: Candidate[],
  firstWindowIndex: number,
): Promise<RankedWindow> {
  for (let windowIndex = firstWindowIndex; ; windowIndex++) {
    const start = windowIndex * CANDIDATES_PER_WINDOW
    const window = candidates.slice(start, start + CANDIDATES_PER_WINDOW + 1)
    const documents = await loadDocuments(graph, target, window, context.weights)
    const [following] = documents.splice(CANDIDATES_PER_WINDOW)
    const ranked = rankDocuments(context, documents)
    const isLastAttempt = windowIndex === firstWindowIndex + MAX_WINDOWS_PER_CALL - 1
    if (ranked.length || !following || isLastAttempt) return { windowIndex, ranked, following }
  }
}
