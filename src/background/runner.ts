// Tasks live in D1. A queue message only wakes the runner, so losing one loses no work: the first
// request of each isolate and the hourly cron both resume it.
import type { Env } from '../common/env.ts'
import { createLogger } from '../common/logger.ts'
import type { Schema } from '../schema/schema.ts'
import { Database } from '../storage/database.ts'
import {
  buildTaskInsert,
  type Checkpoint,
  claimTask,
  readNextTask,
  saveCheckpoint,
  type Task,
} from './task-store.ts'

export interface TaskContext {
  env: Env
  database: Database
  schema: Schema
}

export interface TaskHandler<State = unknown> {
  kind: string
  /** Returns true if the stored data needs this task, as after an upgrade. Its subject is ''. */
  isRequired?(database: Database): Promise<boolean>
  /**
   * Does a few seconds of work, and returns nothing when the task is finished. It must be
   * idempotent: it runs again after an exception or a crash, with a growing delay.
   */
  runStep(task: Task<State>, context: TaskContext): Promise<Checkpoint<State> | undefined>
}

// An invocation has 30 seconds of CPU and 1,000 D1 calls.
const MAX_RUN_DURATION_MS = 15_000
const MAX_STEPS_PER_RUN = 80

/** Never throws: the task is already stored, and the cron runs it if the message is not sent. */
export async function wakeRunner(env: Env, delaySeconds = 0): Promise<void> {
  try {
    await env.BACKGROUND?.send(null, { delaySeconds })
  } catch (error) {
    createLogger().warn('Waking the background runner failed', { error })
  }
}

export class TaskRunner {
  readonly #schema: Schema
  readonly #handlers: Map<string, TaskHandler>

  constructor(schema: Schema, handlers: TaskHandler[]) {
    this.#schema = schema
    this.#handlers = new Map(handlers.map((handler) => [handler.kind, handler]))
  }

  /** Adds the tasks that the stored data needs, and wakes the runner if any task is unfinished. */
  async resumeTasks(env: Env): Promise<void> {
    const database = new Database(env.DB)
    const handlers = [...this.#handlers.values()]
    try {
      const [hasTasks, ...requirements] = await Promise.all([
        database.hasRows('FROM background_tasks'),
        ...handlers.map((handler) => handler.isRequired?.(database)),
      ])
      const inserts = handlers.flatMap(({ kind }, index) =>
        requirements[index] ? buildTaskInsert(kind) : [],
      )
      if (inserts.length) await database.write(inserts)
      if (hasTasks || inserts.length) await wakeRunner(env)
    } catch (error) {
      createLogger().warn('Resuming background tasks failed; the cron retries it', { error })
    }
  }

  /** Runs the steps of due tasks in rotation, then schedules another run if any task remains. */
  async runTasks(env: Env): Promise<void> {
    const context = { env, database: new Database(env.DB), schema: this.#schema }
    const deadline = Date.now() + MAX_RUN_DURATION_MS
    for (let stepCount = 0; ; stepCount++) {
      const task = await readNextTask(context.database, [...this.#handlers.keys()])
      if (!task) return
      const now = Date.now()
      if (task.dueAt > now || now > deadline || stepCount === MAX_STEPS_PER_RUN)
        return wakeRunner(env, Math.max(0, Math.ceil((task.dueAt - now) / 1000)))
      if (await claimTask(context.database, task)) await this.#runStep(task, context)
    }
  }

  async #runStep(task: Task, context: TaskContext): Promise<void> {
    const { kind, subject, attemptCount } = task
    try {
      const checkpoint = await this.#handlers.get(kind)?.runStep(task, context)
      await saveCheckpoint(context.database, task, checkpoint)
    } catch (error) {
      createLogger().error('A background step failed', { error, kind, subject, attemptCount })
    }
  }
}
