// Orders documents by the index alone, which has no counts and no lengths.
import type { NodeType } from '../schema/schema.ts'
import { TITLE_BONUS } from './probes.ts'
import type { Term } from './query.ts'
import type { Retrieval } from './retriever.ts'
import { findField, listTypeWords, type SearchTarget } from './search-target.ts'

export interface Candidate {
  documentId: number
  /** The terms that the index has for this document: the first one for each part of the query. */
  terms: Term[]
  /** The slot of each posting, with the weight of its terms. */
  postings: [slot: number, weight: number][]
  score: number
}

/** The chunk that is loaded must have the quoted text, whatever other chunks have. */
const REQUIRED_TERM_WEIGHT = 1000

/** Returns the sum of the weights of the terms that are words of the name of `type`. */
export function scoreTypeName(weights: Map<Term, number>, type: NodeType): number {
  let score = 0
  for (const [{ kind, phrases }, weight] of weights)
    if (kind === 'exact' && listTypeWords(type).includes(phrases.join())) score += weight
  return score
}

/** Returns the documents that have every required term, best first, then newest first. */
export function rankCandidates(
  { weights, weightedPostings }: Retrieval,
  target: SearchTarget,
): Candidate[] {
  const candidates = new Map<number, Candidate>()
  const typeScores = new Map(target.types.map((type) => [type, scoreTypeName(weights, type)]))
  for (const { postings, terms, bonus } of weightedPostings) {
    const weight = terms.reduce((sum, term) => sum + (weights.get(term) ?? 0), 0)
    const isRequired = terms.some((term) => term.isRequired)
    let previous: Candidate | undefined
    for (const [documentId, slot] of postings) {
      const { type, field } = findField(target, slot) ?? {}
      const score = (type && typeScores.get(type)) ?? 0
      const candidate = candidates.getOrInsert(documentId, {
        documentId,
        terms: [],
        postings: [],
        score,
      })
      candidate.postings.push([slot, isRequired ? REQUIRED_TERM_WEIGHT : weight])
      if (candidate !== previous) candidate.score += bonus * weight
      previous = candidate
      for (const term of terms) {
        if (candidate.terms.some(({ text }) => text === term.text)) continue
        candidate.terms.push(term)
        candidate.score += weights.get(term) ?? 0
      }
      // An expansion adds nothing if the document has an earlier term for the same part.
      const isTitleMatch = !bonus && type && field === type.title
      if (isTitleMatch && candidate.terms.at(-1) === terms[0])
        candidate.score += TITLE_BONUS * weight
    }
  }
  const requiredTerms = [...weights.keys()].filter(({ isRequired }) => isRequired)
  return [...candidates.values()]
    .filter(({ terms }) => requiredTerms.every((term) => terms.includes(term)))
    .sort((first, second) => second.score - first.score || second.documentId - first.documentId)
}
