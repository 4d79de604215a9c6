// Loads the text by which the candidates of a search are ranked.
import { getNodeType, type NodeType } from '../schema/schema.ts'
import { buildIsGrantedSql, SUBJECTS_CTE } from '../storage/access/predicate.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import type { Candidate } from './candidates.ts'
import {
  buildChunkSql,
  MAX_CHUNK_COUNT,
  MIN_CHUNK_LENGTH,
  type StoredChunk,
  trimChunk,
} from './field-chunks.ts'
import { type PassageKey, readPassageContexts, readPassageLists } from './file-passages.ts'
import { buildNodeRowIdSql, FIRST_FILE_ID } from './index-layout.ts'
import { type IndexedPassage, preselectPassages, weighPassageTerms } from './passage-ranker.ts'
import type { Term } from './query.ts'
import type { Weights } from './ranker.ts'
import { findField, listSearchableFields, type SearchTarget } from './search-target.ts'

interface DocumentRow {
  /** Its index among the candidates. */
  index: number
  rowId: number
  version: number
  id: string
  key: string
  typeName: string
  /** The text of each field, or one chunk of it if it is long. */
  values: Record<string, string | number | StoredChunk | null>
}

export interface Document
  extends Omit<DocumentRow, 'typeName' | 'values'>,
    Pick<Candidate, 'terms'> {
  type: NodeType
  title: string
  /** The text of each other searchable field that has any. */
  texts: string[]
  /** For a file, the sequence numbers of its best passages, and those with their contexts. */
  bestSequences: number[]
  passages: IndexedPassage[]
}

const MAX_PASSAGE_TERMS = 8
const PASSAGES_PER_FILE = 2
const NEIGHBORS_PER_SIDE = 1

/** Returns those of `candidates` that the user can still view, in the same order. */
export async function loadDocuments(
  graph: UserGraph,
  target: SearchTarget,
  candidates: Candidate[],
  weights: Weights,
): Promise<Document[]> {
  if (!candidates.length) return []
  const [rows, bestKeys] = await Promise.all([
    readDocumentRows(graph, target, candidates),
    locateBestPassages(graph, candidates, weights),
  ])
  const passages = await readPassageContexts(graph, bestKeys, NEIGHBORS_PER_SIDE)
  return rows.map(({ typeName, values, ...row }) => {
    const { documentId, terms } = candidates[row.index] as Candidate
    const type = getNodeType(graph.schema, typeName)
    const getText = ({ name }: { name: string }): string =>
      toText(Object.hasOwn(values, name) ? values[name] : null)
    const otherFields = listSearchableFields(type).filter((field) => field !== type.title)
    return {
      ...row,
      type,
      terms,
      title: getText(type.title),
      texts: otherFields.map(getText).filter(Boolean),
      bestSequences: bestKeys.flatMap(([fileId, sequence]) =>
        fileId === documentId ? sequence : [],
      ),
      passages: passages.filter(({ fileId }) => fileId === documentId),
    }
  })
}

function toText(value: DocumentRow['values'][string] | undefined): string {
  if (!Array.isArray(value)) return String(value ?? '')
  const [chunk, isFirst, isLast] = value
  return trimChunk(chunk, Boolean(isFirst), Boolean(isLast))
}

/** Returns the index of the best chunk of each field, by name. A title is read from its start. */
function selectChunks({ postings }: Candidate, target: SearchTarget): Record<string, number> {
  const weightsBySlot = new Map<number, number>()
  for (const [slot, weight] of postings)
    weightsBySlot.set(slot, (weightsBySlot.get(slot) ?? 0) + weight)
  const bestLast = [...weightsBySlot].sort(([slotA, a], [slotB, b]) => a - b || slotB - slotA)
  const entries = bestLast.flatMap(([slot]) => {
    const { type, field } = findField(target, slot) ?? {}
    return field && field !== type?.title ? [[field.name, slot % MAX_CHUNK_COUNT]] : []
  })
  return Object.fromEntries(entries)
}

// For a field `f` of node `a`, and an input row `j` of [documentId, chunk indexes by field name].
// Each field is cut by its own length, because that of the row includes restricted fields.
const FIELD_TEXT_SQL = `CASE
  WHEN f.type = 'array' THEN (SELECT group_concat(value, ' ') FROM json_each(f.value))
  WHEN f.type NOT IN ('true', 'false') THEN f.value END`
const FIELD_CHUNK_SQL = buildChunkSql(FIELD_TEXT_SQL, 'ifnull(j.value -> 1 ->> f.key, 0)')
const FIELD_VALUES_SQL = `
  SELECT json_group_object(f.key, json(iif(octet_length(f.value) > ${MIN_CHUNK_LENGTH},
    ${FIELD_CHUNK_SQL}, json_quote(${FIELD_TEXT_SQL}))))
  FROM json_each(a.fields) f`

function readDocumentRows(
  graph: UserGraph,
  target: SearchTarget,
  candidates: Candidate[],
): Promise<DocumentRow[]> {
  const inputs = candidates.map((candidate) => [
    candidate.documentId,
    selectChunks(candidate, target),
  ])
  return graph.query(
    (sql) => `WITH ${SUBJECTS_CTE}
      SELECT json_object('index', j.key, 'rowId', a.n, 'version', a.version, 'id', a.id,
        'key', a.key, 'typeName', a.type, 'values', json((${FIELD_VALUES_SQL}))) AS data
      FROM ${sql.addTable(inputs)} j
      CROSS JOIN nodes a ON a.n = ${buildNodeRowIdSql('(j.value ->> 0)')}
      WHERE ${buildIsGrantedSql('a')}`,
  )
}

/** Returns the best passages of each file, or its first if only its name matches. */
async function locateBestPassages(
  graph: UserGraph,
  candidates: Candidate[],
  weights: Weights,
): Promise<PassageKey[]> {
  const files = candidates.filter(({ documentId }) => documentId >= FIRST_FILE_ID)
  if (!files.length) return []
  const getPriority = (term: Term): number =>
    term.isRequired ? Number.MAX_VALUE : (weights.get(term) ?? 0)
  const terms = [...new Set(files.flatMap((file) => file.terms))]
    .sort((first, second) => getPriority(second) - getPriority(first))
    .slice(0, MAX_PASSAGE_TERMS)
  const matches = await readPassageLists(
    graph,
    ['file', files.map(({ documentId }) => documentId)],
    terms,
  )
  return matches.flatMap(({ fileId, passageCount, lists }) => {
    const best = preselectPassages(weighPassageTerms(lists, passageCount), lists)
    const sequences = best.length ? best.slice(0, PASSAGES_PER_FILE) : [0]
    return sequences.map((sequence): PassageKey => [fileId, sequence])
  })
}
