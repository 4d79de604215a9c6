import { createUnavailableError } from '../../common/errors.ts'
import { createLogger } from '../../common/logger.ts'
import type { FieldValue } from '../../schema/schema.ts'
import type { Added, Unreadable } from '../../wire/items.ts'
import { createStatement, type Database } from '../database.ts'
import type { OutlineDetails } from './stored-outline.ts'
import type { StoredTables } from './stored-tables.ts'

export type PageRange = [firstPage: number, lastPage: number]

export type ImageEntry = [firstPage: number, lastPage: number, entryPath: number[]]

/** The pages that need OCR, by state. A list that would be empty is absent. */
export interface OcrDetails {
  pendingPages?: PageRange[]
  /** The pages with text from OCR. */
  ocrPages?: PageRange[]
  lowConfidencePages?: PageRange[]
  /** The pages that OCR could not read, by the cause. */
  skippedPages?: Record<string, PageRange[]>
}

/** A file's metadata. This is the JSON in `files.details`: changing it needs a migration. */
export interface FileDetails extends OcrDetails, OutlineDetails {
  /** The key of the original bytes in R2. */
  object: string
  bytes: number
  digest: string
  /** The media type and charset that the uploader declared. Version 0.1.0 did not store it. */
  declaredType?: string
  /** The detected media type, title and language. Version 0.1.0 did not store them here. */
  contentType?: string
  title?: string
  language?: string
  guessedEncoding?: string
  pages: number
  passages: number
  characters: number
  /** The ranges of pages that have no text. */
  withoutText: PageRange[]
  unreadable?: Unreadable
  /** For a CSV file or a workbook. Version 0.1.0 did not store it. */
  sql?: StoredTables
  /** The `EXTRACTION_VERSION` that produced the text. Version 0.1.0 did not store it. */
  extractionVersion?: number
  /** Set if `unreadable` results from an unexpected exception. */
  isRetryable?: true
  /** Set if a bug or a failed import left a contained file unread. */
  hasFailedEntry?: true
  /** The long table headers that passages refer to by index. */
  tableHeaders?: string[]
  /** For a container: the pages of each PDF or picture in it. */
  imageEntries?: ImageEntry[]
}

/** The details that do not depend on extraction. */
export type FileSource = Pick<FileDetails, 'object' | 'bytes' | 'digest' | 'declaredType'>

/** Appends `page`, which must be greater than every page in `ranges`. */
export function addPageToRanges(ranges: PageRange[], page: number): void {
  const lastRange = ranges.at(-1)
  if (lastRange?.[1] === page - 1) lastRange[1] = page
  else ranges.push([page, page])
}

export const countPages = (ranges: PageRange[]): number =>
  ranges.reduce((sum, [first, last]) => sum + last - first + 1, 0)

/** Whether a file has text, as the API reports it. */
export type FileState = Pick<Added, 'unreadable' | 'pendingPageCount'>

export const describeState = (
  file?: Pick<FileDetails, 'unreadable' | 'pendingPages'>,
): FileState => ({
  unreadable: file?.unreadable,
  pendingPageCount: file?.pendingPages && countPages(file.pendingPages),
})

/** A row of `files`. */
export interface FileRow extends FileDetails {
  fileId: number
}

/** A file, with the name and fields of the node that references it. */
export interface StoredFile extends FileRow {
  nodeId: string
  name: string
  fields: Record<string, FieldValue>
}

const SELECT_STORED_FILE_SQL = `
  SELECT json_set(f.details, '$.fileId', f.file, '$.nodeId', a.id, '$.name', a.fields ->> 'name',
    '$.fields', json(a.fields)) AS data`

/** Returns the file of node `id` without an access check. For the admin, and for writes. */
export async function readStoredFile(
  database: Database,
  id: string,
): Promise<StoredFile | undefined> {
  const sql = `${SELECT_STORED_FILE_SQL}
    FROM nodes a CROSS JOIN files f ON f.file = a.file WHERE a.id = ?`
  const [file] = await database.read<StoredFile>(createStatement(sql, id))
  return file
}

/** Returns the file with the R2 key `objectKey` that a node references, if any does. */
export async function readFileByObject(
  database: Database,
  objectKey: string,
): Promise<StoredFile | undefined> {
  const sql = `${SELECT_STORED_FILE_SQL}
    FROM files f CROSS JOIN nodes a ON a.file = f.file WHERE f.details ->> 'object' = ?`
  const [file] = await database.read<StoredFile>(createStatement(sql, objectKey))
  return file
}

/** Returns the state of each file among the nodes `ids`, without an access check. */
export async function readFileStates(
  database: Database,
  ids: string[],
): Promise<Map<string, FileState>> {
  // The patch omits the properties that are NULL.
  const sql = `
    SELECT json_array(a.id, json_patch('{}', json_object('unreadable', f.details -> 'unreadable',
      'pendingPages', f.details -> 'pendingPages'))) AS data
    FROM json_each(?) j CROSS JOIN nodes a ON a.id = j.value CROSS JOIN files f ON f.file = a.file`
  const rows = await database.read<[string, FileDetails]>(createStatement(sql, JSON.stringify(ids)))
  return new Map(rows.map(([id, details]) => [id, describeState(details)]))
}

/** Returns true if both files have the same bytes and the same extracted text. */
export async function hasSameContent(
  database: Database,
  first: FileRow,
  second: FileRow,
): Promise<boolean> {
  const summarizeFile = ({ digest, pages, passages, unreadable }: FileRow): string =>
    JSON.stringify([digest, pages, passages, unreadable?.code])
  if (summarizeFile(first) !== summarizeFile(second)) return false
  const differences = `FROM passages p LEFT JOIN passages q ON q.file = ?2 AND q.seq = p.seq
    WHERE p.file = ?1 AND (p.page, p.passage ->> 'text') IS NOT (q.page, q.passage ->> 'text')`
  return !(await database.hasRows(differences, first.fileId, second.fileId))
}

/** Logs an R2 failure and throws the same 503 as for a D1 failure. */
export async function wrapR2Errors<Result>(operation: Promise<Result>): Promise<Result> {
  try {
    return await operation
  } catch (error) {
    createLogger().error('R2 failed', { error })
    throw createUnavailableError()
  }
}
