// SQL tables that describe what one user can view, for a statement that checks many documents.
// SQLite computes each table once, and only if the statement reaches it.
import { FILE_TYPE } from '../schema/definition.ts'
import { buildIsGrantedSql, SUBJECTS_CTE } from '../storage/access/predicate.ts'
import { buildNodeRowIdSql, DOCUMENT_ID_SQL } from './index-layout.ts'

export interface VisibleScope {
  /** The visible documents, up to `MAX_DOCUMENT_COUNT`. Hidden ones never affect it. */
  documentCount: number
  /**
   * The cheapest access check: a set of the visible documents, a set of the visible ACLs, or a
   * lookup of each node's grants. It depends on hidden nodes, so it must affect only the cost.
   */
  check: 'documents' | 'acls' | 'grants'
}

export const MAX_DOCUMENT_COUNT = 2000
const SAMPLE_SIZE = 50
/** If fewer of the sampled nodes are visible, most postings are hidden, and a set is cheaper. */
const MIN_VISIBLE_IN_SAMPLE = 5

const VISIBLE_ACLS_SQL = 'SELECT DISTINCT list FROM subjects CROSS JOIN grants USING (subject)'

// Fibonacci hashing spreads the sample over the row ids, with no period that the data can share.
const VISIBLE_IN_SAMPLE_SQL = `
  SELECT count(*) FROM json_each('[${[...Array(SAMPLE_SIZE).keys()]}]') j CROSS JOIN nodes a
    ON a.n = (SELECT min(n) FROM nodes WHERE n >= (j.value * 2654435761 % 4294967296)
      * (SELECT seq FROM sqlite_sequence WHERE name = 'nodes') / 4294967296)
  WHERE ${buildIsGrantedSql('a')}`

/**
 * Defines `scope`, whose one row is a `VisibleScope`, and `documents`, the ids of the visible
 * documents of these types. A `knownScope` from an earlier statement saves computing it again.
 */
export function buildScopeCtes(typeNames: string[], knownScope?: VisibleScope): string {
  const visibleNodes = `CROSS JOIN nodes a INDEXED BY nodes_by_list
    ON a.list = acls.list AND a.type IN (${typeNames.map((name) => `'${name}'`)})`
  // Every ACL has a node, so the nodes of many ACLs need no counting.
  const computedScope = `
    SELECT document_count, CASE
      WHEN (NOT has_many_acls AND document_count < ${MAX_DOCUMENT_COUNT})
        OR (${VISIBLE_IN_SAMPLE_SQL}) < ${MIN_VISIBLE_IN_SAMPLE} THEN 'documents'
      WHEN has_many_acls THEN 'grants' ELSE 'acls' END
    FROM (
      SELECT has_many_acls, iif(has_many_acls, ${MAX_DOCUMENT_COUNT},
        (SELECT count(*) FROM (SELECT 1 FROM acls ${visibleNodes} LIMIT ${MAX_DOCUMENT_COUNT})))
        AS document_count
      FROM (SELECT count(*) = ${MAX_DOCUMENT_COUNT} AS has_many_acls FROM acls) LIMIT 1)`
  const scope = knownScope
    ? `SELECT ${knownScope.documentCount}, '${knownScope.check}'`
    : computedScope
  // The index has the type and the row id, so only a file needs its row.
  return `${SUBJECTS_CTE},
    acls AS MATERIALIZED (${VISIBLE_ACLS_SQL} LIMIT ${MAX_DOCUMENT_COUNT}),
    documents AS MATERIALIZED (
      SELECT iif(a.type = '${FILE_TYPE}', ${DOCUMENT_ID_SQL}, a.n) AS document
      FROM (${VISIBLE_ACLS_SQL}) acls ${visibleNodes}),
    scope (document_count, access_check) AS MATERIALIZED (${scope})`
}

/** The access check of `documentId` in a scope whose check is 'acls' or 'grants'. */
export const buildNodeCheckSql = (documentId: string): string => `(
  SELECT iif((SELECT access_check = 'acls' FROM scope), a.list IN acls, ${buildIsGrantedSql('a')})
  FROM nodes a WHERE a.n = ${buildNodeRowIdSql(documentId)})`
