// A database is stored as several R2 objects, so that neither its writer nor its readers hold it
// all.
import { LRUCache } from 'lru-cache'
import { wrapR2Errors } from '../../storage/files/stored-files.ts'
import { listBlockKeys } from '../../storage/files/stored-tables.ts'
import { createTooExpensiveError, SqlError } from '../errors.ts'
import { SQL_LIMITS } from '../limits.ts'
import type { BlockFile } from './vfs.ts'

export interface DatabaseLocation {
  bucket: R2Bucket
  keyPrefix: string
}

const { blockBytes } = SQL_LIMITS
/** The first block, which the commit changes, and the last two. */
const MAX_BUFFERED_BLOCKS = 3

const blockCache = new LRUCache<string, Uint8Array>({
  maxSize: SQL_LIMITS.cacheBytes,
  sizeCalculation: (block) => block.length,
})

function getBlockKey({ keyPrefix }: DatabaseLocation, index: number): string {
  const key = listBlockKeys(keyPrefix)[index]
  if (!key) throw createTooExpensiveError('The database is too large.')
  return key
}

async function loadBlock(location: DatabaseLocation, index: number): Promise<Uint8Array> {
  const object = await wrapR2Errors(location.bucket.get(getBlockKey(location, index)))
  if (!object) throw new SqlError('try_again', 'The file changed during the call. Call again.')
  return wrapR2Errors(object.bytes())
}

/** Opens a stored database of `size` bytes for one statement. */
export function openStoredDatabase(location: DatabaseLocation, size: number): BlockFile {
  let current: { index: number; block: Uint8Array } | undefined
  let readCount = 0
  async function switchBlock(index: number): Promise<Uint8Array> {
    const key = getBlockKey(location, index)
    let block = blockCache.get(key)
    if (!block) {
      if (++readCount > SQL_LIMITS.blockReadsPerStatement)
        throw createTooExpensiveError('It reads the tables too many times.')
      block = await loadBlock(location, index)
      blockCache.set(key, block)
    }
    current = { index, block }
    return block
  }
  return {
    blockBytes,
    size,
    getBlock: (index) => (current?.index === index ? current.block : switchBlock(index)),
  }
}

/** A new database. It stores its least recently used block whenever it needs another. */
export class DatabaseWriter implements BlockFile {
  readonly blockBytes = blockBytes
  size = 0
  readonly #location: DatabaseLocation
  readonly #blocks = new Map<number, Uint8Array>()
  readonly #storedIndexes = new Set<number>()

  constructor(location: DatabaseLocation) {
    this.#location = location
  }

  async getBlock(index: number): Promise<Uint8Array> {
    let block = this.#blocks.get(index)
    this.#blocks.delete(index)
    if (!block) {
      const oldestIndex = this.#blocks.keys().find((other) => other > 0)
      const isFull = oldestIndex && this.#blocks.size === MAX_BUFFERED_BLOCKS
      block = isFull ? (await this.#storeBlock(oldestIndex)).fill(0) : new Uint8Array(blockBytes)
      if (this.#storedIndexes.has(index)) block.set(await loadBlock(this.#location, index))
    }
    this.#blocks.set(index, block)
    return block
  }

  async flushBlocks(): Promise<void> {
    for (const index of this.#blocks.keys()) await this.#storeBlock(index)
  }

  /** Returns the block's buffer for reuse. */
  async #storeBlock(index: number): Promise<Uint8Array> {
    const block = this.#blocks.get(index) as Uint8Array
    const content = block.subarray(0, this.size - index * blockBytes)
    await wrapR2Errors(this.#location.bucket.put(getBlockKey(this.#location, index), content))
    this.#blocks.delete(index)
    this.#storedIndexes.add(index)
    return block
  }
}
