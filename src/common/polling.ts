const FIRST_INTERVAL_MS = 25
const MAX_INTERVAL_MS = 1000

/** Calls `condition` at growing intervals. Returns false if it is still false after `timeoutMs`. */
export async function pollUntil(
  condition: () => Promise<boolean>,
  timeoutMs: number,
): Promise<boolean> {
  for (let waitedMs = 0; !(await condition());) {
    if (waitedMs >= timeoutMs) return false
    const intervalMs = Math.min(FIRST_INTERVAL_MS + waitedMs / 4, MAX_INTERVAL_MS)
    await new Promise((resolve) => setTimeout(resolve, intervalMs))
    waitedMs += intervalMs
  }
  return true
}
