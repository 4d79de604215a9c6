// Each limit in these statements counts visible postings, so hidden documents change the cost of a
// statement, and never its result. In outline, with the tables of visible-scope.ts:
//
//   SELECT <summary> FROM scope
//   UNION ALL
//   SELECT (<the visible postings `p` of the index rows `s` that match `m`>) FROM <matches> m
//
// `LIMIT -1` and `LIMIT 1` keep SQLite from flattening a subquery, which would lose its order or
// evaluate its columns more than once.
import { FILE_TYPE } from '../schema/definition.ts'
import type { SqlBuilder } from '../storage/query/sql-builder.ts'
import {
  buildInDocumentSql,
  CHUNK_BITS,
  FIRST_FIELD_SLOT,
  SLOT_BITS,
  SLOT_SQL,
} from './index-layout.ts'
import { ANY_DOCUMENT_MATCH } from './index-tokens.ts'
import { IS_INDEX_OUTDATED_SQL } from './index-version.ts'
import type { SearchTarget } from './search-target.ts'
import {
  buildNodeCheckSql,
  buildScopeCtes,
  MAX_DOCUMENT_COUNT,
  type VisibleScope,
} from './visible-scope.ts'

export interface PostingsRequest {
  target: SearchTarget
  /** FTS5 expressions. The newest postings of each are read. */
  matches: string[]
  /** These are read in full, for the postings with the highest sum of `value`. */
  summedMatches?: { match: string; value: number }[]
  /** The scope that an earlier statement returned. */
  knownScope?: VisibleScope
}

// The postings that one statement returns, shared between its lists. A user who can view few
// documents gets fewer, because many hidden postings can precede each visible one.
const MAX_POSTINGS = 1200
const MIN_LIST_LENGTH = 4
const MAX_SUMMED_POSTINGS = 200
const SAMPLE_LENGTH = 150

// For this many visible documents, a seek to each is cheaper than reading a long list.
const MAX_SEEK_DOCUMENTS = 50
const MIN_LONG_LIST_LENGTH = 10_000
/** A seek is repeated for each token of an expression, so it suits only one with two at most. */
const SEEKABLE_MATCH = /^\S+( OR \S+)?$/

/** Few visible rows match a long phrase, so it is read in full, and forwards is faster. */
const LONG_PHRASE_MATCH = /"[^" ]+( [^" ]+){2,}"/

/** The expression of the input row `m`. */
const MATCH_SQL = 'm.value ->> 0'
const DOCUMENT_SQL = `s.rowid >> ${SLOT_BITS}`
const POSTING_SQL = `${DOCUMENT_SQL} AS document,
  iif(${SLOT_SQL} < ${FIRST_FIELD_SLOT}, 0, ${SLOT_SQL}) AS slot`
const USES_DOCUMENT_SET_SQL = "(SELECT access_check = 'documents' FROM scope)"

// The two halves of the access check. The set is cheap enough for every index row `s`. A node's
// check waits until its rows have become one posting `p`, so it runs once for a long file.
const IS_IN_DOCUMENT_SET_SQL = `NOT ${USES_DOCUMENT_SET_SQL} OR ${DOCUMENT_SQL} IN documents`
const PASSES_NODE_CHECK_SQL = `iif(${USES_DOCUMENT_SET_SQL}, 1, ${buildNodeCheckSql('p.document')})`

/** Selects a summary, then the postings of each of `matches`. */
export function buildPostingsSql(sql: SqlBuilder, request: PostingsRequest): string {
  const { target, matches, summedMatches, knownScope } = request
  const typeNames = target.types.map(({ name }) => name)
  const fieldIds = [...target.fields.keys()].map((slot) => slot >> CHUNK_BITS)
  const rowFilter = `CASE WHEN ${IS_IN_DOCUMENT_SET_SQL} THEN iif(${SLOT_SQL} < ${FIRST_FIELD_SLOT},
    ${typeNames.includes(FILE_TYPE)}, ${SLOT_SQL} >> ${CHUNK_BITS} IN (${fieldIds})) END`
  // One or two terms can list every document, since reading two lists in full is affordable.
  const postingsPerDocument = matches.length > 2 ? 0.75 : 2
  const maxListLength = `(
    SELECT iif(document_count <= ${MAX_SEEK_DOCUMENTS}, ${MAX_POSTINGS}, max(${MIN_LIST_LENGTH},
      min(${MAX_POSTINGS}, CAST(${postingsPerDocument} * document_count AS INT))
        / ${matches.length || 1}))
    FROM scope)`
  const buildListSql = (postings: string): string =>
    aggregateRows('json_array(document, slot)', postings, maxListLength)
  const shouldSeek = `m.value ->> 1 AND (SELECT document_count <= ${MAX_SEEK_DOCUMENTS} FROM scope)
    AND (SELECT 1 FROM search WHERE search MATCH ${MATCH_SQL}
      LIMIT 1 OFFSET ${MIN_LONG_LIST_LENGTH})`
  const sample = knownScope ? "'[]'" : buildSampleSql(rowFilter)
  const sums = summedMatches?.length
    ? buildSumsSql(sql.addTable(summedMatches.map(({ match, value }) => [match, value])), rowFilter)
    : "'[]'"
  const inputs = matches.map((match) => [
    match,
    SEEKABLE_MATCH.test(match),
    LONG_PHRASE_MATCH.test(match),
  ])
  return `
    WITH ${buildScopeCtes(typeNames, knownScope)}
    SELECT json_object('documentCount', document_count, 'check', access_check,
      'isIndexOutdated', ${IS_INDEX_OUTDATED_SQL}, 'maxListLength', ${maxListLength},
      'sample', json(${sample}), 'sums', json(${sums})) AS data
    FROM scope
    UNION ALL
    SELECT CASE
      WHEN ${shouldSeek} THEN ${buildListSql(buildSeekSql(rowFilter))}
      WHEN m.value ->> 2 AND ${USES_DOCUMENT_SET_SQL}
        THEN ${buildListSql(buildScanSql(MATCH_SQL, rowFilter, '+s.rowid'))}
      ELSE ${buildListSql(buildScanSql(MATCH_SQL, rowFilter))} END
    FROM ${sql.addTable(inputs)} m`
}

const aggregateRows = (element: string, rows: string, limit: string | number): string =>
  `(SELECT json_group_array(${element}) FROM (${rows} LIMIT ${limit}))`

/** Starts from the index. With the `sortKey` '+s.rowid', it reads forwards and then sorts. */
const buildScanSql = (match: string, rowFilter: string, sortKey = 's.rowid'): string => `
  SELECT * FROM (
    SELECT DISTINCT ${POSTING_SQL} FROM search s WHERE s.search MATCH ${match} AND ${rowFilter}
    ORDER BY ${sortKey} DESC LIMIT -1) p
  WHERE ${PASSES_NODE_CHECK_SQL}`

/** Starts from the user's documents, with the same result. */
const buildSeekSql = (rowFilter: string): string => `
  SELECT DISTINCT ${POSTING_SQL} FROM documents d CROSS JOIN search s
  WHERE s.search MATCH ${MATCH_SQL} AND ${buildInDocumentSql('d.document')} AND ${rowFilter}
  ORDER BY 1 DESC, 2 DESC`

/** A few documents are listed directly, because their postings can be far apart in the index. */
function buildSampleSql(rowFilter: string): string {
  const listed = 'SELECT document FROM documents ORDER BY 1 DESC'
  const scanned = buildScanSql(`'${ANY_DOCUMENT_MATCH}'`, rowFilter)
  return `iif(document_count < ${MAX_DOCUMENT_COUNT},
    ${aggregateRows('document', listed, SAMPLE_LENGTH)},
    ${aggregateRows('document', scanned, SAMPLE_LENGTH)})`
}

/** Sums within each index row that matches several expressions. A file has its highest sum. */
function buildSumsSql(inputTable: string, rowFilter: string): string {
  const rowSums = `
    SELECT rowid, sum(value) AS total FROM (
      SELECT s.rowid, m.weight AS value
      FROM (SELECT value ->> 0 AS expression, value ->> 1 AS weight FROM ${inputTable} LIMIT -1) m
      CROSS JOIN search s WHERE s.search MATCH m.expression AND ${rowFilter})
    GROUP BY rowid HAVING count(*) > 1`
  const postings = `
    SELECT * FROM (
      SELECT ${POSTING_SQL}, max(total) AS total FROM (${rowSums}) s
      GROUP BY 1, 2 ORDER BY 3 DESC, 1 DESC, 2 LIMIT -1) p
    WHERE ${PASSES_NODE_CHECK_SQL}`
  return aggregateRows('json_array(document, slot, total)', postings, MAX_SUMMED_POSTINGS)
}
