import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { Semaphore } from '../../../src/common/semaphore.ts'

beforeEach(() => void vi.useFakeTimers())
afterEach(() => void vi.useRealTimers())

test('a waiter is admitted only after a live holder releases its permit', async () => {
  const semaphore = new Semaphore(10)
  const permit = await semaphore.acquirePermit(6)
  const operation = vi.fn(async () => {})
  void semaphore.runWithPermit(6, operation)
  await vi.advanceTimersByTimeAsync(20_000)
  expect(operation).not.toHaveBeenCalled()
  permit[Symbol.dispose]()
  await vi.advanceTimersByTimeAsync(20)
  expect(operation).toHaveBeenCalled()
})

test('the permit of a cancelled request expires', async () => {
  const semaphore = new Semaphore(1)
  await semaphore.acquirePermit(1)
  // workerd drops the timers of a request that it cancels.
  vi.clearAllTimers()
  const operation = vi.fn(async () => {})
  void semaphore.runWithPermit(1, operation)
  await vi.advanceTimersByTimeAsync(5000)
  expect(operation).toHaveBeenCalled()
})
