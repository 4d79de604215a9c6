import { env } from 'cloudflare:workers'
import { afterEach, expect, test, vi } from 'vitest'
import { TaskRunner } from '../../../src/background/runner.ts'
import { buildTaskInsert } from '../../../src/background/task-store.ts'
import { Database } from '../../../src/storage/database.ts'
import { expectOk, sendAsAdmin } from '../../support/api.ts'

const addTask = (kind, subject?) => new Database(env.DB).write([buildTaskInsert(kind, subject)])
const listTasks = async () => (await expectOk(sendAsAdmin('GET', '/background'))).tasks
const advanceClock = (seconds) => vi.setSystemTime(Date.now() + seconds * 1000)

/** A runner of tasks that count to `total`. It records its steps and its queue messages. */
function createRunner({ total = 2, failingSteps = [], isRequired = false } = {}) {
  const steps = []
  const send = vi.fn()
  const handler = {
    kind: 'count',
    isRequired: async () => isRequired,
    async runStep({ subject, state }) {
      const completed = (state ?? 0) + 1
      steps.push(`${subject}${completed}`)
      if (failingSteps.includes(steps.length)) throw new Error('Injected failure')
      return completed < total ? { state: completed, completed, total } : undefined
    },
  }
  const runner = new TaskRunner(undefined, [handler])
  const runnerEnv = { ...env, BACKGROUND: { send } }
  return {
    steps,
    send,
    runTasks: () => runner.runTasks(runnerEnv),
    resumeTasks: () => runner.resumeTasks(runnerEnv),
  }
}

afterEach(async () => {
  vi.useRealTimers()
  await env.DB.exec('DELETE FROM background_tasks')
})

test('runs the steps of several tasks in rotation until all are finished', async () => {
  const { steps, runTasks } = createRunner()
  await addTask('count', 'a')
  await addTask('count', 'b')
  await runTasks()
  expect(steps).toEqual(['a1', 'b1', 'a2', 'b2'])
  expect(await listTasks()).toEqual([])
})

test('repeats a failed step from its checkpoint once the backoff has passed', async () => {
  const { steps, send, runTasks } = createRunner({ failingSteps: [2] })
  await addTask('count')
  await runTasks()
  await runTasks()
  expect(steps).toEqual(['1', '2'])
  expect(send).toHaveBeenLastCalledWith(null, { delaySeconds: 20 })
  advanceClock(21)
  await runTasks()
  expect(steps).toEqual(['1', '2', '2'])
})

test('reports the progress of a task that keeps failing', async () => {
  const { runTasks } = createRunner({ total: 4, failingSteps: [2, 3] })
  await addTask('count')
  await runTasks()
  advanceClock(21)
  await runTasks()
  const summary = { kind: 'count', count: 1, completed: 1, total: 4, retrying: 1 }
  expect(await listTasks()).toEqual([summary])
})

test('continues a long task in another invocation', async () => {
  const { steps, send, runTasks } = createRunner({ total: 100 })
  await addTask('count')
  await runTasks()
  expect(steps.length).toBeLessThan(100)
  expect(send).toHaveBeenCalledWith(null, { delaySeconds: 0 })
})

test('runs a step once when two runners start together', async () => {
  const { steps, runTasks } = createRunner({ total: 1 })
  await addTask('count')
  await Promise.all([runTasks(), runTasks()])
  expect(steps).toEqual(['1'])
})

test.each([true, false])(
  'resuming wakes the runner if a task is required: %s',
  async (isRequired) => {
    const { send, resumeTasks } = createRunner({ isRequired })
    await resumeTasks()
    expect(send).toHaveBeenCalledTimes(Number(isRequired))
    expect(await listTasks()).toHaveLength(Number(isRequired))
  },
)
