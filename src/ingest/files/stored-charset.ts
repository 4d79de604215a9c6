// Version 0.1.0 decoded a file in the charset that its uploader declared, and did not store that
// charset. The stored text identifies it, so that re-extraction does not replace it with a guess.
import { isAscii } from 'node:buffer'
import { detectEncoding } from '../../common/text/encoding.ts'
import { createStatement, type Database } from '../../storage/database.ts'
import type { StoredFile } from '../../storage/files/stored-files.ts'

/** The WHATWG encodings. Of several that decode a file equally, the first is selected. */
const CHARSETS = [
  'utf-8',
  ...[1252, 1250, 1251, 1253, 1254, 1255, 1256, 1257, 1258, 874].map((page) => `windows-${page}`),
  ...[2, 3, 4, 5, 6, 7, 8, 10, 13, 14, 15, 16].map((part) => `iso-8859-${part}`),
  ...['koi8-r', 'koi8-u', 'ibm866', 'macintosh', 'x-mac-cyrillic'],
  ...['shift_jis', 'euc-jp', 'iso-2022-jp', 'euc-kr', 'gb18030', 'big5'],
]
const TEXT_TYPE = /^(?:text\/|application\/json$)/
const SAMPLE_BYTES = 256 * 1024
const ESCAPE_BYTE = 0x1b
const NON_ASCII_RUN = /[^\p{ASCII}\s\ufffd]+/gu
/** Another alphabet, or Polish, as windows-1252, which was the default without a charset. */
const MISDECODED_TEXT = /[À-ÿ]{5}|[a-z][³¹¿][a-z]/

const SELECT_NON_ASCII_TEXT_SQL = `
  SELECT json_quote(text) AS data FROM (
    SELECT passage ->> 'text' AS text FROM passages WHERE file = ? ORDER BY seq)
  WHERE length(text) < length(CAST(text AS BLOB)) LIMIT 400`

/** Returns `file.declaredType`, or else a type with the charset that its stored text requires. */
export async function recoverDeclaredType(
  database: Database,
  { declaredType, fields, fileId }: StoredFile,
  bytes: Uint8Array,
): Promise<string | undefined> {
  const contentType = String(fields.contentType)
  if (declaredType || !TEXT_TYPE.test(contentType)) return declaredType
  const start = bytes.findIndex((byte) => byte > 0x7f || byte === ESCAPE_BYTE)
  if (start < 0) return undefined
  const { encoding, isGuessed } = detectEncoding(bytes, '', contentType === 'text/html')
  if (encoding === 'utf-8' && !isAscii(bytes)) return undefined

  const texts = await database.read<string>(createStatement(SELECT_NON_ASCII_TEXT_SQL, fileId))
  const storedText = texts.join('\n')
  const storedRuns = new Set(storedText.match(NON_ASCII_RUN))
  const sample = bytes.subarray(start, start + SAMPLE_BYTES)
  const countSharedRuns = (charset: string): number =>
    new Set(new TextDecoder(charset).decode(sample).match(NON_ASCII_RUN)).intersection(storedRuns)
      .size
  const candidates = [encoding, ...CHARSETS]
  const counts = candidates.map(countSharedRuns)
  const charset = candidates[counts.indexOf(Math.max(...counts))]
  const wasMisdecoded = isGuessed && charset === 'windows-1252' && MISDECODED_TEXT.test(storedText)
  return charset === encoding || wasMisdecoded ? undefined : `${contentType}; charset=${charset}`
}
