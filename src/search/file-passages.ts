// Reads the index and the passages of particular files. No other document affects the results.
import { buildIsGrantedSql, SUBJECTS_CTE } from '../storage/access/predicate.ts'
import type { SqlBuilder } from '../storage/query/sql-builder.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { buildInDocumentSql, FIRST_FIELD_SLOT, SLOT_SQL } from './index-layout.ts'
import { buildTermMatch, buildVersionTolerantMatch } from './index-tokens.ts'
import { IS_INDEX_OUTDATED_SQL } from './index-version.ts'
import type { IndexedPassage, PassageLists } from './passage-ranker.ts'
import type { Term } from './query.ts'

export interface FileMatches {
  fileId: number
  passageCount: number
  lists: PassageLists
}

export type PassageKey = [fileId: number, sequence: number]

// The postings that one statement returns are divided between its terms and its long files. Few
// terms of a long question are common, and a short file has few postings.
const MAX_POSTINGS = 150_000
const MAX_COMMON_TERMS = 40
const LONG_FILE_PASSAGES = 500

/** Returns the passages that contain each of `terms`, for each of these files that is visible. */
export async function readPassageLists(
  graph: UserGraph,
  [column, files]: ['id', nodeIds: string[]] | ['file', fileIds: number[]],
  terms: Term[],
  page?: number,
  endPage = page,
): Promise<FileMatches[]> {
  const matches = terms.map((term) => [buildTermMatch(term), buildVersionTolerantMatch(term)])
  const postingsPerTerm = MAX_POSTINGS / Math.min(terms.length || 1, MAX_COMMON_TERMS)
  const longFileCount = `max(1, total(min(1, passage_count / ${LONG_FILE_PASSAGES}.0)))`
  const buildSql = (sql: SqlBuilder): string => {
    const passagePage = `(SELECT page FROM passages WHERE file = f.file AND seq = ${SLOT_SQL})`
    const pageFilter =
      page && endPage
        ? `AND ${passagePage} BETWEEN ${sql.addParameter(page)} AND ${sql.addParameter(endPage)}`
        : ''
    const list = `SELECT json_group_array(slot) FROM (
      SELECT ${SLOT_SQL} AS slot FROM search s
      WHERE s.search MATCH m.value ->> ${IS_INDEX_OUTDATED_SQL}
        AND ${buildInDocumentSql('f.file', FIRST_FIELD_SLOT)} ${pageFilter}
      LIMIT (SELECT CAST(${postingsPerTerm} / ${longFileCount} AS INT) FROM visible_files))`
    return `WITH ${SUBJECTS_CTE}, visible_files AS MATERIALIZED (
        SELECT a.file,
          (SELECT ifnull(max(seq) + 1, 0) FROM passages WHERE file = a.file) AS passage_count
        FROM ${sql.addTable(files)} j CROSS JOIN nodes a ON a.${column} = j.value
        WHERE a.file IS NOT NULL AND ${buildIsGrantedSql('a')})
      SELECT json_array(f.file, f.passage_count,
        json((SELECT json_group_array(json((${list}))) FROM ${sql.addTable(matches)} m))) AS data
      FROM visible_files f`
  }
  const rows =
    await graph.query<[fileId: number, passageCount: number, lists: number[][]]>(buildSql)
  return rows.map(([fileId, passageCount, lists]) => ({
    fileId,
    passageCount,
    lists: new Map(terms.map((term, index) => [term, lists[index] ?? []])),
  }))
}

/** Returns each passage of `keys`, with those of its page that are at most `radius` from it. */
export async function readPassageContexts(
  graph: UserGraph,
  keys: PassageKey[],
  radius: number,
): Promise<(IndexedPassage & { fileId: number })[]> {
  if (!keys.length) return []
  return graph.query(
    (sql) => `WITH ${SUBJECTS_CTE}
      SELECT '{"fileId":' || p.file || ',"index":' || p.seq || ',"passage":' || p.passage || '}'
        AS data
      FROM passages p WHERE p.rowid IN (
        SELECT neighbor.rowid FROM ${sql.addTable(keys)} j
        CROSS JOIN nodes a ON a.file = j.value ->> 0
        CROSS JOIN passages c ON c.file = a.file AND c.seq = j.value ->> 1
        CROSS JOIN passages neighbor ON neighbor.file = c.file AND neighbor.page = c.page
          AND neighbor.seq BETWEEN c.seq - ${radius} AND c.seq + ${radius}
        WHERE ${buildIsGrantedSql('a')})
      ORDER BY p.file, p.seq LIMIT -1`,
  )
}
