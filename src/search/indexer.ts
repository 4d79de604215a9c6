import type { Passage } from '../common/text/passages.ts'
import type { FieldValue } from '../schema/schema.ts'
import { buildBulkStatements, generateBulkStatements, type Statement } from '../storage/database.ts'
import { MAX_CHUNK_COUNT, splitChunks, toSearchableText } from './field-chunks.ts'
import { buildInDocumentSql, buildRowidSql, DOCUMENT_ID_SQL, getFieldSlot } from './index-layout.ts'
import { createIndexColumns } from './index-tokens.ts'

/** Field `name` of node `id` has a new `value`. */
export interface FieldChange {
  id: string
  type: { name: string; title?: { name: string } }
  name: string
  value: FieldValue | null
  wasIndexed: boolean
}

// For input rows `j` that begin with [nodeId, slot].
const CHANGED_NODES_SQL = 'json_each(?1) j CROSS JOIN nodes a ON a.id = j.value ->> 0'
const FIELD_ROWID_SQL = buildRowidSql(DOCUMENT_ID_SQL, 'j.value ->> 1')

// Rows: [nodeId, slot of the field's first chunk].
const DELETE_FIELDS_SQL = `
  DELETE FROM search WHERE rowid IN (
    SELECT s.rowid FROM ${CHANGED_NODES_SQL} CROSS JOIN search s
      ON s.rowid BETWEEN ${FIELD_ROWID_SQL} AND ${FIELD_ROWID_SQL} + ${MAX_CHUNK_COUNT - 1})`

// Rows: [nodeId, slot, ...IndexColumns]. Sorted, because FTS5 writes a new segment whenever a rowid
// is lower than the previous one.
const INSERT_FIELDS_SQL = `
  INSERT INTO search (rowid, title, body)
  SELECT ${FIELD_ROWID_SQL}, j.value ->> 2, j.value ->> 3 FROM ${CHANGED_NODES_SQL} ORDER BY 1`

// Rows: [sequence, ...IndexColumns]. ?2: the file id.
const INSERT_PASSAGES_SQL = `
  INSERT OR REPLACE INTO search (rowid, title, body)
  SELECT ${buildRowidSql('?2', 'value ->> 0')}, value ->> 1, value ->> 2 FROM json_each(?1)`

// Rows: document ids.
const DELETE_DOCUMENTS_SQL = `
  DELETE FROM search WHERE rowid IN (
    SELECT s.rowid FROM json_each(?1) j CROSS JOIN search s ON ${buildInDocumentSql('j.value')})`

/** Run these statements after the nodes are written, in the same batch. */
export function* generateIndexUpdates(changes: FieldChange[]): Generator<Statement> {
  const staleFields = changes
    .filter(({ wasIndexed }) => wasIndexed)
    .map(({ id, type, name }) => [id, getFieldSlot(type.name, name)])
  yield* generateBulkStatements(DELETE_FIELDS_SQL, staleFields)
  yield* generateBulkStatements(INSERT_FIELDS_SQL, changes.values().flatMap(createChunkRows))
}

function createChunkRows({ id, type, name, value }: FieldChange): unknown[][] {
  return splitChunks(toSearchableText(value)).map((chunk, index) => [
    id,
    getFieldSlot(type.name, name) + index,
    ...createIndexColumns(chunk, name === type.title?.name && index === 0),
  ])
}

/** Returns the name in a heading such as "sheet 2: Totals", or '' if the page has none. */
export const getPageName = ({ heading = '' }: Pick<Passage, 'heading'>): string =>
  /: (.*)/s.exec(heading)?.[1] ?? ''

/** Indexes each passage, with the name of its page, under its sequence number. */
export function buildPassageIndexInserts(
  fileId: number,
  passages: [sequence: number, passage: Passage][],
): Statement[] {
  const rows = passages.values().map(([sequence, passage]) => {
    return [sequence, ...createIndexColumns(`${getPageName(passage)}\n${passage.text}`)]
  })
  return buildBulkStatements(INSERT_PASSAGES_SQL, rows, fileId)
}

export const buildIndexDeletions = (documentIds: number[]): Statement[] =>
  buildBulkStatements(DELETE_DOCUMENTS_SQL, documentIds)
