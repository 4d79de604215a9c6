import { createCorruptFileError } from '../errors.ts'
import { MAX_UNPACKED_BYTES } from '../limits.ts'
import type { Container, Format } from '../types.ts'

/** Returns the format of a file that holds other files, which become its further pages. */
export function createContainerFormat(
  contentType: string,
  openContainer: () => Promise<Container>,
): Format {
  return {
    contentType,
    openContainer,
    async readEntry(entryIndex) {
      const entry = (await openContainer()).entries[entryIndex]
      if (!entry) throw createCorruptFileError()
      const bytes = await entry.readBytes(MAX_UNPACKED_BYTES)
      return { bytes, metadata: { name: entry.name, contentType: entry.contentType } }
    },
    readContent: async () => (await openContainer()).content,
  }
}
