import { Buffer } from 'node:buffer'
import { CFB } from '@e965/xlsx'
import { toBuffer } from '../../common/xml.ts'

const SECTOR_BYTES = 512
const SECTORS_PER_FAT_SECTOR = 128
const FAT_SECTOR_COUNT_OFFSET = 0x2c

/** Returns a view of the root stream `name` in a result of `CFB.read`. Empty if it is absent. */
export function readStream(container: unknown, name: string): Buffer {
  const content = CFB.find(container, `/${name}`)?.content ?? []
  return content instanceof Uint8Array ? toBuffer(content) : Buffer.from(content)
}

/** Returns a compound file, the container of DOC, PPT and XLS, with `streams` at its root. */
export function writeCompoundFile(streams: Record<string, Uint8Array>): Uint8Array {
  const container: unknown = CFB.utils.cfb_new()
  for (const [name, content] of Object.entries(streams)) CFB.utils.cfb_add(container, name, content)
  const file: Uint8Array = CFB.write(container, { type: 'buffer' })
  // The writer marks the unused entries of its allocation table (FAT) as allocated, and the
  // converter rejects a file that lacks those sectors. Zero padding supplies them.
  const header = Buffer.from(file.slice(0, SECTOR_BYTES))
  const sectorCount = header.readUInt32LE(FAT_SECTOR_COUNT_OFFSET) * SECTORS_PER_FAT_SECTOR
  const paddedFile = new Uint8Array((1 + sectorCount) * SECTOR_BYTES)
  paddedFile.set(file)
  return paddedFile
}
