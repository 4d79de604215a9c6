// Reads posting lists from the index, as one user sees it.
import type { UserGraph } from '../storage/query/user-graph.ts'
import { buildPostingsSql, type PostingsRequest } from './postings-sql.ts'
import type { VisibleScope } from './visible-scope.ts'

/** A chunk of a field that matches. `slot` is 0 for any number of passages of a file. */
export type Posting = [documentId: number, slot: number]

export interface PostingList {
  /** Newest first. Files come before other nodes. */
  postings: Posting[]
  /** True if older postings may exist. */
  isTruncated: boolean
}

export interface PostingsSummary extends VisibleScope {
  isIndexOutdated: 0 | 1
  maxListLength: number
  /** The ids of the newest visible documents. Empty if the scope was known. */
  sample: number[]
  /** The result for `summedMatches`. */
  sums: [...Posting, sum: number][]
}

export async function readPostingLists(
  graph: UserGraph,
  request: PostingsRequest,
): Promise<{ summary: PostingsSummary; lists: PostingList[] }> {
  const rows = await graph.query((sql) => buildPostingsSql(sql, request))
  const [summary, ...lists] = rows as [PostingsSummary, ...Posting[][]]
  const toList = (postings: Posting[]): PostingList => ({
    postings,
    isTruncated: postings.length === summary.maxListLength,
  })
  return { summary, lists: lists.map(toList) }
}
