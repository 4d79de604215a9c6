import {
  ERR_UNSUPPORTED_COMPRESSION,
  type FileEntry,
  Uint8ArrayReader,
  ZipReader,
} from '@zip.js/zip.js/lib/zip-core-native.js'
import { formatCountWithNoun, truncateText } from '../../common/text/strings.ts'
import {
  createCorruptFileError,
  createEmptyFileError,
  createEncryptedFileError,
  createUnsupportedFormatError,
  ExtractionError,
} from '../errors.ts'
import type { Container, ContainerEntry } from '../types.ts'
import { assertEntrySize, MAX_ENTRY_COUNT } from './limits.ts'
import { listEntryNames } from './names.ts'

/** What macOS, Windows and Office write beside a user's files, and a Git repository's store. */
const SYSTEM_FILE =
  /(?:^|\/)(?:(?:__MACOSX|\.git)\/|(?:\.DS_Store|Thumbs\.db|desktop\.ini|(?:\._|~\$)[^/]*)$)/i
/** The library's entries are large objects, so further ones are counted, directories included. */
const MAX_LISTED_ENTRIES = 3 * MAX_ENTRY_COUNT
const MAX_NAME_LIST_LENGTH = 300

/** The archive's own page lists its files. Throws `encrypted` if all of them are encrypted. */
export async function openZipArchive(zip: Uint8Array): Promise<Container> {
  const { files, unlistedCount } = await listFiles(zip)
  if (files.length === 0) throw createEmptyFileError()
  const entries = files.map(toContainerEntry)
  const names = listEntryNames(entries, unlistedCount)
  if (files.every(({ encrypted }) => encrypted)) {
    const { code, problem, instead } = createEncryptedFileError().info
    const nameList = truncateText(names.join(', '), MAX_NAME_LIST_LENGTH)
    throw new ExtractionError(code, `${problem} It contains: ${nameList}.`, instead)
  }
  const fileCount = formatCountWithNoun(files.length + unlistedCount, 'file')
  const text = `A zip archive of ${fileCount}:\n${names.join('\n')}`
  return { content: { pages: [{ text }] }, entries, unlistedCount }
}

async function listFiles(zip: Uint8Array): Promise<{ files: FileEntry[]; unlistedCount: number }> {
  const reader = new ZipReader(new Uint8ArrayReader(zip), {
    useWebWorkers: false,
    checkCrc32: true,
    // A name such as "../a" is harmless, because it is never used as a file system path.
    filenameValidation: 'tolerant',
  })
  const files: FileEntry[] = []
  let remainingCount = 0
  const onprogress = (readCount: number, totalCount: number): void => {
    remainingCount = totalCount - readCount
  }
  for await (const entry of reader.getEntriesGenerator({ onprogress })) {
    if (entry.directory || SYSTEM_FILE.test(normalizeName(entry.filename))) continue
    if (files.length === MAX_LISTED_ENTRIES) return { files, unlistedCount: remainingCount + 1 }
    files.push(entry)
  }
  return { files, unlistedCount: 0 }
}

/** Some Windows tools separate with backslashes, and macOS decomposes accented letters. */
const normalizeName = (name: string): string => name.replaceAll('\\', '/').normalize()

const toContainerEntry = (file: FileEntry): ContainerEntry => ({
  name: normalizeName(file.filename),
  byteCount: file.encrypted ? 0 : file.uncompressedSize,
  readBytes: (maxBytes) => inflateFile(file, maxBytes),
})

async function inflateFile(file: FileEntry, maxBytes: number): Promise<Uint8Array> {
  if (file.encrypted) throw createEncryptedFileError()
  if (file.symlink) throw createUnsupportedFormatError('a symbolic link')
  assertEntrySize(file.uncompressedSize, maxBytes)
  const bytes = new Uint8Array(file.uncompressedSize)
  let offset = 0
  const output = new WritableStream<Uint8Array>({
    write(chunk) {
      // Throws at the first chunk beyond the declared size, which stops the decompression.
      bytes.set(chunk, offset)
      offset += chunk.length
    },
  })
  try {
    await file.getData(output)
  } catch (error) {
    throw error instanceof Error && error.message === ERR_UNSUPPORTED_COMPRESSION
      ? createUnsupportedFormatError(`compressed with zip method ${file.compressionMethod}`)
      : createCorruptFileError()
  }
  return bytes
}
