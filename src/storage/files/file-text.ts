import type { Passage } from '../../common/text/passages.ts'
import { buildCanViewSql } from '../access/predicate.ts'
import type { SqlBuilder } from '../query/sql-builder.ts'
import type { UserGraph } from '../query/user-graph.ts'
import type { FileDetails } from './stored-files.ts'

export interface NumberedPassage {
  /** The index of the passage in its file. */
  sequence: number
  passage: Passage
}

// Concatenation avoids parsing the stored JSON.
const SELECT_PASSAGE_SQL = `
  SELECT '{"sequence":' || p.seq || ',"passage":' || p.passage || '}' AS data`

/** FROM and WHERE for node `id` as `a`, joined to `join`. No rows if the user cannot view it. */
const buildFromVisibleNodeSql = (sql: SqlBuilder, id: string, join: string): string =>
  `FROM nodes a CROSS JOIN ${join} WHERE a.id = ${sql.addParameter(id)} AND ${buildCanViewSql('a')}`

export async function readFileDetails(
  graph: UserGraph,
  id: string,
  includesOutline = false,
): Promise<FileDetails | undefined> {
  const column = includesOutline ? 'f.details' : "json_remove(f.details, '$.outline')"
  const join = 'files f ON f.file = a.file'
  const [details] = await graph.query<FileDetails>(
    (sql) => `SELECT ${column} AS data ${buildFromVisibleNodeSql(sql, id, join)}`,
  )
  return details
}

/**
 * Returns the passages from `firstSequence` on that could fit in one result, plus one. With `page`,
 * returns only passages from that page to `endPage`.
 */
export function readWindow(
  graph: UserGraph,
  id: string,
  firstSequence: number,
  page?: number,
  endPage = page,
): Promise<NumberedPassage[]> {
  return graph.query((sql) => {
    // Each bound of a range is one lookup in the index on `page`, so no other page is read.
    const applyBound = (index: string, name: 'max' | 'min', boundPage?: number): string => {
      if (boundPage === undefined) return index
      const [operator, order] = name === 'max' ? ['>=', 'ASC'] : ['<=', 'DESC']
      return `${name}(${index}, (
        SELECT seq FROM passages
        WHERE file = a.file AND page ${operator} ${sql.addParameter(boundPage)}
        ORDER BY page ${order}, seq ${order} LIMIT 1))`
    }
    // `s` is the first passage. Its `reach` is the last one that could share a result with it.
    const join = `passages s ON s.file = a.file
        AND s.seq = ${applyBound(sql.addParameter(firstSequence), 'max', page)}
      CROSS JOIN passages p ON p.file = a.file
        AND p.seq BETWEEN s.seq AND ${applyBound('s.reach + 1', 'min', endPage)}`
    return `${SELECT_PASSAGE_SQL} ${buildFromVisibleNodeSql(sql, id, join)} ORDER BY p.seq LIMIT -1`
  })
}

export function readPage(graph: UserGraph, id: string, page: number): Promise<NumberedPassage[]> {
  return graph.query((sql) => {
    const join = `passages p ON p.file = a.file AND p.page = ${sql.addParameter(page)}`
    return `${SELECT_PASSAGE_SQL} ${buildFromVisibleNodeSql(sql, id, join)} ORDER BY p.seq LIMIT -1`
  })
}
