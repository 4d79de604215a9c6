import { isAscii } from 'node:buffer'
import { createReadStream, statSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import type { DetectedEncoding } from '../../common/text/encoding.ts'
import { CommandError } from '../errors.ts'

interface TextFile {
  /** Streams the file's text from its start. */
  streamText(): AsyncIterable<string>
  /** A decoding error is not thrown, because the file's revocations must still be read. */
  fileErrors: Set<string>
  /** For the import's summary: a guessed encoding other than UTF-8, and undecodable bytes. */
  encodingWarnings: string[]
  /** Whether the text has U+FFFD in place of undecodable bytes. */
  hasInvalidBytes?: boolean
}

/** Opens `path` as text in `declaredEncoding`, or else in the detected encoding. */
export async function openText(path: string, declaredEncoding?: string): Promise<TextFile> {
  if (!statSync(path).size) throw new CommandError(`${path} is empty.`)
  const { encoding, isGuessed } = declaredEncoding
    ? { encoding: declaredEncoding, isGuessed: false }
    : await detectFileEncoding(path)
  const file: TextFile = {
    streamText: () => decodeFile(path, encoding),
    fileErrors: new Set(),
    encodingWarnings: [],
  }
  if (isGuessed)
    file.encodingWarnings.push(
      `${path} was read as ${encoding}. If that is wrong, pass --encoding.`,
    )
  const isValid = await isDecodable(path, encoding)
  if (isValid && !(declaredEncoding && (await isMisdeclaredUtf8(path, encoding)))) return file
  if (declaredEncoding) {
    file.fileErrors.add(`${path} is not ${encoding} text. Check --encoding.`)
    file.streamText = () => createReadStream(path, 'utf8')
  } else {
    // Only the cells that contain such a byte are errors, so that the other rows are imported.
    file.hasInvalidBytes = true
    file.encodingWarnings.push(
      `${path} has bytes that are invalid in ${encoding}. They were read as U+FFFD.`,
    )
  }
  return file
}

async function detectFileEncoding(path: string): Promise<DetectedEncoding> {
  // Imported on demand, because the detector's models slow the start of every command.
  const { detectEncoding } = await import('../../common/text/encoding.ts')
  return detectEncoding(await readFile(path))
}

/**
 * A single-byte code page accepts any bytes, but its non-ASCII text is almost never valid UTF-8.
 */
async function isMisdeclaredUtf8(path: string, encoding: string): Promise<boolean> {
  if (!/^(?:windows-|iso-8859-|koi8|ibm|macintosh)/.test(new TextDecoder(encoding).encoding))
    return false
  if (!(await isDecodable(path, 'utf-8'))) return false
  for await (const chunk of createReadStream(path)) if (!isAscii(chunk)) return true
  return false
}

async function* decodeFile(
  path: string,
  encoding: string,
  { fatal = false } = {},
): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding, { fatal, ignoreBOM: false })
  for await (const chunk of createReadStream(path)) yield decoder.decode(chunk, { stream: true })
  yield decoder.decode()
}

/** Returns false if the file has a byte that is invalid in `encoding`, or `encoding` is unknown. */
async function isDecodable(path: string, encoding: string): Promise<boolean> {
  try {
    for await (const _ of decodeFile(path, encoding, { fatal: true }));
    return true
  } catch (error) {
    if (String((error as NodeJS.ErrnoException).code).startsWith('ERR_ENCODING')) return false
    throw error
  }
}
