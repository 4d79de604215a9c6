// Turns ranked documents into what a search reports.
import { collapseWhitespace, truncateText } from '../common/text/strings.ts'
import type { ProvenanceRecorder } from '../provenance/provenance.ts'
import { FILE_PROPERTY } from '../schema/property-versions.ts'
import { formatTitle } from '../storage/query/node-hydrator.ts'
import type { RankedDocument, RankingContext } from './document-ranker.ts'
import { selectExcerpt } from './excerpts.ts'
import type { PostingList } from './postings.ts'
import type { Term } from './query.ts'
import { listSearchableFields, type SearchTarget } from './search-target.ts'

export interface NodeHit {
  rowId: number
  id: string
  type: string
  title: string
  excerpt: string
  page?: number
}

/** The parts of the query that no hit of this page contains, as they were typed. */
export interface TermReport {
  /** Those for which a hit has a similar word. */
  approximatedTerms: string[]
  /** Those that no visible document contains. */
  unmatchedTerms: string[]
  /** True if there is any. Whether other documents contain it is then a fact about those. */
  hasTermsOutsideHits: boolean
}

/** JSON escapes can make a text six times as long, and ten hits must fit in one result. */
const MAX_JSON_LENGTH = 600

function fitJsonLength(text: string): string {
  let fitted = text
  while (JSON.stringify(fitted).length > MAX_JSON_LENGTH)
    fitted = truncateText(fitted, fitted.length >> 1)
  return fitted
}

export function createHit(
  provenance: ProvenanceRecorder,
  { weights, matchText }: RankingContext,
  { document, passage }: RankedDocument,
): NodeHit {
  const { rowId, version, id, key, type, texts } = document
  const fieldNames = listSearchableFields(type).map(({ name }) => name)
  provenance.recordNode(
    type.name,
    passage ? [...fieldNames, FILE_PROPERTY] : fieldNames,
    rowId,
    version,
  )
  const title = fitJsonLength(
    collapseWhitespace(formatTitle(document.title || type.title.fallback, key)),
  )
  const sources = passage ? [passage.text] : texts.toSorted((a, b) => b.length - a.length)
  const excerpt = fitJsonLength(selectExcerpt(sources, weights, matchText)) || title
  return { rowId, id, type: type.name, title, excerpt, page: passage?.page }
}

export function classifyTerms(
  termLists: Map<Term, PostingList>,
  { typeWords }: SearchTarget,
  hits: RankedDocument[],
): TermReport {
  const isLiteral = ({ kind }: Term): boolean => kind === 'exact' || kind === 'synonym'
  const toTexts = (terms: Term[]): Set<string> => new Set(terms.map(({ text }) => text))
  const terms = [...termLists.keys()].filter(({ phrases }) => !typeWords.has(phrases.join()))
  const hitTerms = hits.flatMap(({ matchedTerms, document }) => [
    ...matchedTerms,
    ...document.terms.filter(isLiteral),
  ])
  const outsideHits = toTexts(terms.filter(({ kind }) => kind === 'exact')).difference(
    toTexts(hitTerms.filter(isLiteral)),
  )
  const approximated = outsideHits.intersection(toTexts(hitTerms))
  const matched = toTexts(
    [...termLists].flatMap(([term, { postings }]) =>
      isLiteral(term) && postings.length ? term : [],
    ),
  )
  return {
    approximatedTerms: [...approximated],
    unmatchedTerms: [...outsideHits.difference(approximated).difference(matched)],
    hasTermsOutsideHits: outsideHits.size > approximated.size,
  }
}
