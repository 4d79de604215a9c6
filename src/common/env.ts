import type { RawSettings } from './settings.ts'

/**
 * The Worker's bindings. Read its variables and secrets with `getSettings`.
 *
 * @example
 * ```ts
 * import type { Env } from 'consult-worker/worker'
 *
 * interface ProjectEnv extends Env {
 *   CRM_URL: string
 * }
 * ```
 */
export interface Env extends RawSettings {
  DB: D1Database
  CACHE: KVNamespace
  FILES: R2Bucket
  CONVERSATIONS: DurableObjectNamespace
  /** Wakes the runner of background tasks. Without it, they run only in the hourly cron. */
  BACKGROUND?: Queue<null>
  /** Needed only for `MODEL_PROVIDER=workers-ai`. */
  AI?: Ai
}
