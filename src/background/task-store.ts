import { createStatement, type Database, type Statement } from '../storage/database.ts'
import type { TaskSummary } from '../wire/background.ts'

export interface Task<State = unknown> {
  kind: string
  /** The id of what the task works on, or '' for the whole workspace. */
  subject: string
  /** The result of the previous step. It is stored as JSON, and holds ids, never content. */
  state: State | null
  /** The starts of this step, including this one. A crash counts as a start. */
  attemptCount: number
}

/** The position after a step, and the progress that `consult status` shows. */
export interface Checkpoint<State = unknown> {
  state: State
  completed: number
  total: number
}

/** Longer than a step. It doubles with each attempt, so it is also the retry backoff. */
const LEASE_MS = 20_000
const MAX_LEASE_DOUBLINGS = 7

const IS_TASK_SQL = 'kind = ? AND subject = ?'

const SELECT_DUE_SQL = `
  SELECT json_object('kind', kind, 'subject', subject, 'state', json(state),
    'attemptCount', attempts + 1, 'dueAt', due) AS data
  FROM background_tasks WHERE kind IN (SELECT value FROM json_each(?)) ORDER BY due LIMIT 1`

const SELECT_SUMMARIES_SQL = `
  SELECT json_object('kind', kind, 'count', count(*), 'completed', sum(completed),
    'total', sum(total), 'retrying', sum(attempts > 1)) AS data
  FROM background_tasks GROUP BY kind`

/** Adds a task unless it exists. Commit it with the data that needs it, then call `wakeRunner`. */
export const buildTaskInsert = (kind: string, subject = ''): Statement =>
  createStatement(
    'INSERT OR IGNORE INTO background_tasks (kind, subject) VALUES (?, ?)',
    kind,
    subject,
  )

/** Returns the task of one of `kinds` that is due first. A new task is due before all others. */
export async function readNextTask(
  database: Database,
  kinds: string[],
): Promise<(Task & { dueAt: number }) | undefined> {
  const statement = createStatement(SELECT_DUE_SQL, JSON.stringify(kinds))
  const [task] = await database.read<Task & { dueAt: number }>(statement)
  return task
}

/** Postpones `task` while a step runs. Returns false if another runner has claimed it. */
export async function claimTask(
  database: Database,
  { kind, subject, attemptCount, dueAt }: Task & { dueAt: number },
): Promise<boolean> {
  const leaseEnd = Date.now() + LEASE_MS * 2 ** Math.min(attemptCount - 1, MAX_LEASE_DOUBLINGS)
  const sql = `UPDATE background_tasks SET due = ?, attempts = ? WHERE ${IS_TASK_SQL} AND due = ?`
  const [changeCount] = await database.write<number>(
    [createStatement(sql, leaseEnd, attemptCount, kind, subject, dueAt)],
    createStatement('SELECT changes()'),
  )
  return changeCount === 1
}

/** Saves the outcome of a step, and moves the task behind the other due ones or deletes it. */
export async function saveCheckpoint(
  database: Database,
  { kind, subject }: Task,
  checkpoint: Checkpoint | undefined,
): Promise<void> {
  const statement = checkpoint
    ? createStatement(
        `UPDATE background_tasks SET due = ?, attempts = 0, state = ?, completed = ?, total = ?
          WHERE ${IS_TASK_SQL}`,
        Date.now(),
        JSON.stringify(checkpoint.state),
        checkpoint.completed,
        checkpoint.total,
        kind,
        subject,
      )
    : createStatement(`DELETE FROM background_tasks WHERE ${IS_TASK_SQL}`, kind, subject)
  await database.write([statement])
}

export const summarizeTasks = (database: Database): Promise<TaskSummary[]> =>
  database.read(createStatement(SELECT_SUMMARIES_SQL))
