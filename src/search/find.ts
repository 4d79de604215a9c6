// `find`: ranks the passages of one item. Some are in memory, and a file's are in D1 after those.
import type { UserGraph } from '../storage/query/user-graph.ts'
import {
  type FileMatches,
  type PassageKey,
  readPassageContexts,
  readPassageLists,
} from './file-passages.ts'
import { createMatcher } from './matcher.ts'
import {
  CONTEXT_RADIUS,
  type IndexedPassage,
  matchPassages,
  type PassageLists,
  preselectPassages,
  rankPassages,
  weighPassageTerms,
} from './passage-ranker.ts'
import { parseQuery, type Term } from './query.ts'

interface FindRequest {
  find: string
  /** Their indexes are below `fileStart`. */
  passages: IndexedPassage[]
  fileStart: number
  /** The result of `readFileMatches` for the same `find`. */
  file?: FileMatches
  /** The rank of the first passage to return. */
  offset: number
}

/** The number of passages that are ranked together, by their text. */
const PASSAGES_PER_WINDOW = 36

/** The length of `find` bounds its terms, and each costs one seek in one file. */
const parseTerms = (find: string): Term[] => parseQuery(find, Infinity).terms

/** Reads the index for the file of node `id`. It can share the round trip that loads the node. */
export async function readFileMatches(
  graph: UserGraph,
  id: string,
  find: string,
  page?: number,
  endPage?: number,
): Promise<FileMatches | undefined> {
  const [matches] = await readPassageLists(graph, ['id', [id]], parseTerms(find), page, endPage)
  return matches
}

/** Returns the passages from rank `offset` to the end of its window, and the count of all ranks. */
export async function findPassages(
  graph: UserGraph,
  { find, passages, fileStart, file, offset }: FindRequest,
): Promise<{ ranked: IndexedPassage[]; matchCount: number }> {
  const terms = file ? [...file.lists.keys()] : parseTerms(find)
  const matchText = createMatcher(terms)
  const lists: PassageLists = new Map(
    terms.map((term) => [
      term,
      file?.lists.get(term)?.map((sequence) => fileStart + sequence) ?? [],
    ]),
  )
  for (const { index, passage } of passages)
    for (const term of matchText(passage.text).positions.keys()) lists.get(term)?.push(index)
  const weights = weighPassageTerms(lists, fileStart + (file?.passageCount ?? 0))
  const preselected = preselectPassages(weights, lists)

  const windowStart = offset - (offset % PASSAGES_PER_WINDOW)
  const window = preselected.slice(windowStart, windowStart + PASSAGES_PER_WINDOW)
  const keys = window.flatMap((index): PassageKey[] =>
    file && index >= fileStart ? [[file.fileId, index - fileStart]] : [],
  )
  const filePassages = await readPassageContexts(graph, keys, CONTEXT_RADIUS)
  const loaded = [
    ...passages.filter(({ index }) =>
      window.some((center) => Math.abs(center - index) <= CONTEXT_RADIUS),
    ),
    ...filePassages.map(({ index, passage }) => ({ index: fileStart + index, passage })),
  ]
  const ranked = rankPassages(weights, matchPassages(matchText, window, loaded))
  return { ranked: ranked.slice(offset - windowStart), matchCount: preselected.length }
}
