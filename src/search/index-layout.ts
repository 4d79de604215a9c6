import { createHash } from 'node:crypto'

// The rowids of the FTS5 table `search`, which queries alias as `s`. A change needs a migration.
//
// A rowid is a document id followed by a 30-bit slot. The document id is the node's file id if it
// has a file, and otherwise its row id. A slot below 2^29 is the sequence number of a passage. In a
// higher slot, 24 bits are the hash of a field's name and 5 are the index of a chunk of its text.
// Restricted fields are indexed too: each search lists the slots of the unrestricted ones.
export const SLOT_BITS = 30
export const FIRST_FIELD_SLOT = 2 ** 29
export const CHUNK_BITS = 5
export const FIRST_FILE_ID = 2 ** 32

/** The slot of index row `s`. */
export const SLOT_SQL = `(s.rowid & ${2 ** SLOT_BITS - 1})`

/** The document id of node `a`. */
export const DOCUMENT_ID_SQL = 'ifnull(a.file, a.n)'

/** The row id of the node whose document id is the SQL expression `documentId`. */
export const buildNodeRowIdSql = (documentId: string): string =>
  `iif(${documentId} < ${FIRST_FILE_ID}, ${documentId},
    (SELECT n FROM nodes WHERE file = ${documentId}))`

const slotCache = new Map<string, number>()

const computeSlot = (name: string): number =>
  FIRST_FIELD_SLOT + (createHash('sha256').update(name).digest().readUIntBE(0, 3) << CHUNK_BITS)

/** Returns the slot of the field's first chunk. */
export const getFieldSlot = (type: string, field: string): number =>
  slotCache.getOrInsertComputed(`${type}.${field}`, computeSlot)

export const buildRowidSql = (documentId: string | number, slot: string | number): string =>
  `((${documentId}) << ${SLOT_BITS}) + (${slot})`

/** True if index row `s` belongs to the document, and its slot is below `endSlot`. */
export const buildInDocumentSql = (documentId: string, endSlot = 2 ** SLOT_BITS): string =>
  `s.rowid BETWEEN ${buildRowidSql(documentId, 0)} AND ${buildRowidSql(documentId, endSlot - 1)}`
