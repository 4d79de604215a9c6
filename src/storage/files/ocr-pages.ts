import type { ExtractionErrorInfo, OcrResult, PageAddress } from '../../extract/types.ts'
import { buildBulkStatements, createStatement, type Database, type Statement } from '../database.ts'

export type OcrOutcome = OcrResult | { failure: ExtractionErrorInfo }

/** The pages that OCR has finished, by `encodeAddress`. */
export type OcrOutcomes = Map<string, OcrOutcome>

export type OcrPageRow = [address: string, page: number, outcome: OcrOutcome | null]

// Rows: `OcrPageRow`. ?2: the R2 key.
const INSERT_PAGES_SQL = `
  INSERT OR IGNORE INTO ocr_pages (object, address, page, outcome)
  SELECT ?2, value ->> 0, value ->> 1, value ->> 2 FROM json_each(?1)`

export const encodeAddress = ({ entryPath, pageIndex }: PageAddress): string =>
  JSON.stringify({ entryPath, pageIndex })

export const buildOcrPageInserts = (objectKey: string, rows: OcrPageRow[]): Statement[] =>
  buildBulkStatements(INSERT_PAGES_SQL, rows, objectKey)

export const buildOcrPageDeletions = (objectKeys: string[]): Statement[] =>
  buildBulkStatements(
    'DELETE FROM ocr_pages WHERE object IN (SELECT value FROM json_each(?1))',
    objectKeys,
  )

export async function readOcrOutcomes(database: Database, objectKey: string): Promise<OcrOutcomes> {
  const sql = `SELECT json_array(address, json(outcome)) AS data FROM ocr_pages
    WHERE object = ? AND outcome IS NOT NULL`
  return new Map(await database.read<[string, OcrOutcome]>(createStatement(sql, objectKey)))
}

/** Returns the pages without an outcome, in reading order. */
export function listPendingAddresses(
  database: Database,
  objectKey: string,
): Promise<PageAddress[]> {
  const sql = `SELECT address AS data FROM ocr_pages WHERE object = ? AND outcome IS NULL
    ORDER BY page`
  return database.read(createStatement(sql, objectKey))
}

/** Has no effect after the file's deletion, so it never restores deleted text. */
export async function saveOcrOutcome(
  database: Database,
  objectKey: string,
  address: PageAddress,
  outcome: OcrOutcome,
): Promise<void> {
  const sql = 'UPDATE ocr_pages SET outcome = ? WHERE object = ? AND address = ?'
  const values = [JSON.stringify(outcome), objectKey, encodeAddress(address)]
  await database.write([createStatement(sql, ...values)])
}
