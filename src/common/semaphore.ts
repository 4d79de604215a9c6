// Waiters poll, because workerd cancels a request that awaits only another request's promise. It
// also cancels a request whose client disconnects, without running `finally`. Holders therefore
// send heartbeats, which are counted and not timed, since a long computation delays all timers.

interface Permit {
  weight: number
  heartbeatCount: number
}

const POLL_INTERVAL_MS = 10
const HEARTBEAT_INTERVAL_MS = 250
/** The polls without a heartbeat after which a permit's request counts as cancelled. */
const MAX_MISSED_POLLS = 200

/** Limits the total weight of concurrent operations across the requests of one isolate. */
export class Semaphore {
  readonly #capacity: number
  /** In order of arrival. */
  readonly #permits = new Set<Permit>()

  constructor(capacity: number) {
    this.#capacity = capacity
  }

  async runWithPermit<Result>(weight: number, operation: () => Promise<Result>): Promise<Result> {
    using _permit = await this.acquirePermit(weight)
    return await operation()
  }

  /** Waits until `weight` fits. A weight above the capacity excludes all other holders. */
  async acquirePermit(weight: number): Promise<Disposable> {
    const permit = { weight: Math.min(weight, this.#capacity), heartbeatCount: 0 }
    this.#permits.add(permit)
    const timer = setInterval(() => permit.heartbeatCount++, HEARTBEAT_INTERVAL_MS)
    await this.#waitForCapacity(permit)
    return {
      [Symbol.dispose]: () => {
        clearInterval(timer)
        this.#permits.delete(permit)
      },
    }
  }

  /** Earlier waiters count as holders, so that light operations cannot starve a heavy one. */
  #hasCapacity(permit: Permit): boolean {
    let totalWeight = 0
    for (const other of this.#permits) {
      if (other === permit) break
      totalWeight += other.weight
    }
    return totalWeight + permit.weight <= this.#capacity
  }

  async #waitForCapacity(permit: Permit): Promise<void> {
    let earlierCounts = new Map<Permit, number>()
    for (let pollCount = 0; !this.#hasCapacity(permit); pollCount++) {
      if (pollCount % MAX_MISSED_POLLS === 0) {
        for (const [other, count] of earlierCounts)
          if (other !== permit && other.heartbeatCount === count) this.#permits.delete(other)
        earlierCounts = new Map(
          this.#permits.values().map((other) => [other, other.heartbeatCount]),
        )
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS))
    }
  }
}
