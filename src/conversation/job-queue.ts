/** Work that is stored before it runs. */
export interface Job<Body = unknown> {
  readonly id: number
  readonly kind: string
  readonly body: Body
  /** The earliest time of the next attempt, in epoch milliseconds. */
  readonly dueTime: number
  /** The number of times that its current step has been started. */
  readonly attemptCount: number
}

type JobRow = Omit<Job, 'body'> & { body: string }

const LAST_POSITION_SQL = '(SELECT ifnull(max(position), 0) + 1 FROM jobs)'
// Jobs that share the first position run oldest first.
const FIRST_POSITION_SQL = '0'
const DELIVERY_KEY_TTL_MS = 7 * 24 * 60 * 60 * 1000

/** A conversation's jobs, which its alarm runs in order. A suspended job has no position. */
export class JobQueue {
  readonly #storage: DurableObjectStorage
  readonly #sql: SqlStorage

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage
    this.#sql = storage.sql
  }

  enqueueJob<Body>(
    kind: string,
    body: Body,
    { user, isUrgent }: { user?: string; isUrgent?: boolean } = {},
  ): Job<Body> {
    const insert = `INSERT INTO jobs (kind, position, due, tries, user, body)
      VALUES (?, ${isUrgent ? FIRST_POSITION_SQL : LAST_POSITION_SQL}, 0, 0, ?, ?) RETURNING id`
    const { id } = this.#sql
      .exec<{ id: number }>(insert, kind, user ?? null, encodeJobBody(body))
      .one()
    this.scheduleAlarm()
    return { id, kind, body, dueTime: 0, attemptCount: 0 }
  }

  peekJob(): Job | undefined {
    return this.#selectJobs('position IS NOT NULL ORDER BY position, id LIMIT 1')[0]
  }

  /** Returns the user's jobs, oldest first. */
  listUserJobs<Body>(user: string): Job<Body>[] {
    return this.#selectJobs('user = ? ORDER BY id', user)
  }

  hasJob({ id }: Job): boolean {
    return this.#sql.exec('SELECT 1 FROM jobs WHERE id = ?', id).toArray().length > 0
  }

  saveJob({ id, body }: Job): void {
    this.#updateJob(id, 'body = ?', encodeJobBody(body))
  }

  scheduleAttempt({ id }: Job, attemptCount: number, dueTime = 0): void {
    this.#updateJob(id, 'tries = ?, due = ?', attemptCount, dueTime)
  }

  suspendJob({ id }: Job): void {
    this.#updateJob(id, 'position = NULL')
  }

  resumeJob({ id, body }: Job): void {
    this.#updateJob(id, `body = ?, position = ${LAST_POSITION_SQL}`, encodeJobBody(body))
    this.scheduleAlarm()
  }

  removeJob({ id }: Job): void {
    this.#sql.exec('DELETE FROM jobs WHERE id = ?', id)
  }

  /** Returns false if `key` was claimed before. Chat platforms deliver at least once. */
  claimDeliveryKey(key: string): boolean {
    const now = Date.now()
    this.#sql.exec('DELETE FROM received WHERE at < ?', now - DELIVERY_KEY_TTL_MS)
    const insert = 'INSERT OR IGNORE INTO received (key, at) VALUES (?, ?)'
    return this.#sql.exec(insert, key, now).rowsWritten > 0
  }

  /** Not awaited, so that the alarm is committed together with the job. */
  scheduleAlarm(time = Date.now()): void {
    void this.#storage.setAlarm(time)
  }

  #updateJob(id: number, assignments: string, ...values: (string | number)[]): void {
    const update = `UPDATE jobs SET ${assignments} WHERE id = ?`
    if (!this.#sql.exec(update, ...values, id).rowsWritten)
      throw new Error(`Job ${id} was deleted while it ran.`)
  }

  #selectJobs<Body>(condition: string, ...values: string[]): Job<Body>[] {
    const select = `SELECT id, kind, due AS dueTime, tries AS attemptCount, body FROM jobs
      WHERE ${condition}`
    const rows = this.#sql.exec<JobRow>(select, ...values).toArray()
    return rows.map((row) => ({ ...row, body: decodeJobBody<Body>(row.body) }))
  }
}

// Stored job bodies keep the property names of format 1. The source uses the standard names.

const STORED_NAMES = new Map([
  ['buttonValue', 'press'],
  ['executed', 'made'],
  ['fileErrors', 'problems'],
  ['forward', 'handOver'],
  ['fromSequence', 'since'],
  ['historySnippetNumbers', 'earlier'],
  ['provenance', 'sources'],
  ['readItemTitles', 'opened'],
  ['readSnippetNumbers', 'read'],
  ['resolvedWrites', 'settled'],
  ['sender', 'origin'],
  ['toolsetDigest', 'offer'],
  ['usage', 'spent'],
])
const SOURCE_NAMES = new Map(STORED_NAMES.entries().map(([source, stored]) => [stored, source]))

// No other value is renamed, because it can contain a model's or an author's keys.
const NESTED_PROPERTIES = new Set(['draft', 'resolvedWrites', 'settled'])

function renameProperties(value: unknown, names: Map<string, string>): unknown {
  if (Array.isArray(value)) return value.map((item) => renameProperties(item, names))
  if (!value) return value
  const entries = Object.entries(value).map(([name, child]) => [
    names.get(name) ?? name,
    NESTED_PROPERTIES.has(name) ? renameProperties(child, names) : child,
  ])
  return Object.fromEntries(entries)
}

const encodeJobBody = (body: unknown): string =>
  JSON.stringify(renameProperties(body, STORED_NAMES))

const decodeJobBody = <Body>(json: string): Body =>
  renameProperties(JSON.parse(json), SOURCE_NAMES) as Body
