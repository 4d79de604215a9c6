import { CFB } from '@e965/xlsx'
import { createContainerFormat } from '../containers/container.ts'
import {
  createCorruptFileError,
  createEncryptedFileError,
  createUnreadableFormat,
  createUnsupportedFormatError,
} from '../errors.ts'
import { assertSizeLimit, MAX_XLS_BYTES } from '../limits.ts'
import type { Content, Format } from '../types.ts'
import { convertWorkbook } from './workbook.ts'

const OUTLOOK_STREAM = /^__(?:properties_version|substg)1\.0/
const UNUSED_ENTRY_TYPE = 0

/** The indexes of an entry's left and right siblings and of its child, or -1. */
type DirectoryLinks = Record<'L' | 'R' | 'C', number>

interface Container {
  FileIndex: ({
    name: string
    type: number
    size: number
    content?: ArrayLike<number>
  } & DirectoryLinks)[]
  FullPaths: string[]
}

/** DOC, PPT, XLS and encrypted Office files share one container. Its root streams differ. */
export function detectLegacyOfficeFormat(bytes: Uint8Array): Format {
  const container = readContainer(bytes)
  const { FileIndex, FullPaths } = container
  if (FileIndex.some(({ size, content }) => content && content.length < size)) {
    throw createCorruptFileError()
  }
  const streams = new Set(FullPaths.map((path) => path.slice(path.indexOf('/') + 1).toLowerCase()))
  if (streams.has('worddocument')) {
    return {
      contentType: 'application/msword',
      readContent: async () => (await import('./doc/doc.ts')).readDoc(bytes, container),
    }
  }
  if (streams.has('powerpoint document')) {
    const readContent = async (): Promise<Content> =>
      (await import('./ppt/ppt.ts')).readPpt(container)
    return { contentType: 'application/vnd.ms-powerpoint', readContent }
  }
  if (streams.has('workbook') || streams.has('book')) {
    const size = FileIndex.find(({ name }) => /^(?:work)?book$/i.test(name))?.size ?? 0
    const readContent = async (): Promise<Content> => {
      assertSizeLimit('The workbook contains', size, MAX_XLS_BYTES)
      return convertWorkbook(bytes)
    }
    return { contentType: 'application/vnd.ms-excel', readContent }
  }
  if (streams.values().some((name) => OUTLOOK_STREAM.test(name))) {
    assertAcyclicDirectory(container)
    return createOutlookFormat(bytes)
  }
  const error = streams.has('encryptedpackage')
    ? createEncryptedFileError()
    : createUnsupportedFormatError('in a Microsoft format other than DOC, PPT, XLS and MSG')
  return createUnreadableFormat('application/x-cfb', error)
}

/** The message reader follows a cycle until memory runs out. Index 0 is the root. */
function assertAcyclicDirectory({ FileIndex }: Container): void {
  const usedEntries = FileIndex.filter(({ type }) => type !== UNUSED_ENTRY_TYPE)
  const links = usedEntries.flatMap(({ L, R, C }) => [L, R, C]).filter((index) => index >= 0)
  if (new Set([0, ...links]).size <= links.length) throw createCorruptFileError()
}

/** A separate function, so that its closure does not retain the parsed container. */
const createOutlookFormat = (bytes: Uint8Array): Format =>
  createContainerFormat('application/vnd.ms-outlook', async () =>
    (await import('../mail/outlook.ts')).openOutlookMessage(bytes),
  )

function readContainer(bytes: Uint8Array): Container {
  try {
    return CFB.read(bytes, { type: 'buffer' })
  } catch {
    // The library reports a truncated file with a TypeError, which otherwise indicates a bug.
    throw createCorruptFileError()
  }
}
