import { formatMegabytes } from '../../common/limits.ts'
import { Semaphore } from '../../common/semaphore.ts'
import { formatCount } from '../../common/text/strings.ts'
import { createTooExpensiveError } from '../errors.ts'
import { SQL_LIMITS } from '../limits.ts'
import type { BlockFile } from './vfs.ts'

interface BudgetOptions {
  /** The rows of all tables of the file. */
  rowCount: number
  maxValueBytes: number
  /** Performs I/O. The clock of a deployed Worker does not advance otherwise. */
  advanceClock(): Promise<unknown>
}

/** The instructions between two calls of `reportProgress`. */
export const INSTRUCTIONS_PER_REPORT = 1000
/**
 * A slice takes a few seconds if each of its instructions processes a value of the maximum size.
 */
const MAX_BYTES_PER_SLICE = 40e9
/** Each I/O step of another request waits for one such interval. */
const PAUSE_INTERVAL_MS = 15
const TEMPORARY_BLOCK_BYTES = 128 * 1024

const largeStatements = new Semaphore(1)

/** The instructions, time and temporary storage of one statement. Throws when one is exhausted. */
export class StatementBudget {
  readonly #maxInstructions: number
  #instructionCount = 0
  readonly #instructionsPerSlice: number
  readonly #advanceClock: BudgetOptions['advanceClock']
  #sliceStartCount = 0
  #temporaryBytes = 0
  #lastPauseTime = Date.now()
  #deadline = Date.now() + SQL_LIMITS.timeoutMs
  #permit?: Disposable

  constructor({ rowCount, maxValueBytes, advanceClock }: BudgetOptions) {
    this.#maxInstructions = SQL_LIMITS.baseInstructions + SQL_LIMITS.instructionsPerRow * rowCount
    this.#instructionsPerSlice = MAX_BYTES_PER_SLICE / maxValueBytes
    this.#advanceClock = advanceClock
  }

  addInstructions(instructionCount: number): void {
    this.#instructionCount += instructionCount
    if (this.#instructionCount <= this.#maxInstructions) return
    throw createTooExpensiveError(
      `It needs over ${formatCount(this.#maxInstructions)} instructions.`,
    )
  }

  /** At intervals, returns a promise during which the isolate's other requests run. */
  reportProgress(): Promise<void> | undefined {
    this.addInstructions(INSTRUCTIONS_PER_REPORT)
    const now = Date.now()
    if (now > this.#deadline)
      throw createTooExpensiveError(`It was stopped after ${SQL_LIMITS.timeoutMs / 1000} seconds.`)
    if (this.#instructionCount - this.#sliceStartCount >= this.#instructionsPerSlice) {
      this.#sliceStartCount = this.#instructionCount
      return this.#pauseUntil(this.#advanceClock())
    }
    const needsPause = now - this.#lastPauseTime > PAUSE_INTERVAL_MS
    // A timer of 0 ms resumes before workerd polls for I/O, which would starve other requests.
    return needsPause ? this.#pauseUntil(scheduler.wait(1)) : undefined
  }

  /** Returns a file in memory, for a sort or an intermediate table. */
  createTemporaryFile(): BlockFile {
    const blocksByIndex = new Map<number, Uint8Array>()
    return {
      blockBytes: TEMPORARY_BLOCK_BYTES,
      size: 0,
      getBlock: async (index) => {
        if (!blocksByIndex.has(index)) await this.#chargeTemporaryBlock()
        return blocksByIndex.getOrInsertComputed(index, () => new Uint8Array(TEMPORARY_BLOCK_BYTES))
      },
      close: () => {
        this.#temporaryBytes -= blocksByIndex.size * TEMPORARY_BLOCK_BYTES
      },
    }
  }

  releaseResources(): void {
    this.#permit?.[Symbol.dispose]()
  }

  async #pauseUntil(promise: Promise<unknown>): Promise<void> {
    await promise
    this.#lastPauseTime = Date.now()
  }

  async #chargeTemporaryBlock(): Promise<void> {
    this.#temporaryBytes += TEMPORARY_BLOCK_BYTES
    if (this.#temporaryBytes > SQL_LIMITS.temporaryBytes) {
      const limit = formatMegabytes(SQL_LIMITS.temporaryBytes)
      throw createTooExpensiveError(`It sorts or groups more than ${limit}.`)
    }
    if (this.#permit || this.#temporaryBytes <= SQL_LIMITS.sharedTemporaryBytes) return
    const waitStart = Date.now()
    this.#permit = await largeStatements.acquirePermit(1)
    this.#deadline += Date.now() - waitStart
  }
}
