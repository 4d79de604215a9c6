import {
  applyD1Migrations,
  evictAllDurableObjects,
  reset,
  runDurableObjectAlarm,
  runInDurableObject,
} from 'cloudflare:test'
import { env, exports } from 'cloudflare:workers'
import { afterAll, vi } from 'vitest'
import { setVars, setWorkspace } from '../../support/worker.ts'
import { Driver } from './driver.ts'
import type { ClientState } from './scenario.ts'
import { MockServices, RETRY_AFTER_SECONDS, TOKEN_SECRET } from './services.ts'
import { loadD1, loadDurableObject, type StorageDump } from './storage.ts'
import workspace from './workspace.ts'

export interface Fixture extends StorageDump {
  name: string
  client: ClientState & { capturedAt: string; servicesOrigin: string }
  responses: Record<string, object>
}

const FILES = import.meta.glob(['../fixtures/**/*.json', '!**/export/**'], {
  eager: true,
  import: 'data',
})

/** One for each directory in ../fixtures. */
export const FIXTURES: Fixture[] = Object.keys(FILES)
  .filter((path) => path.endsWith('/client.json'))
  .map((path) => {
    const name = path.split('/').at(-2)
    const readFile = (file: string) => FILES[`../fixtures/${name}/${file}.json`]
    const [client, responses, d1, r2] = ['client', 'responses', 'd1', 'r2'].map(readFile)
    const durableObjects = Object.fromEntries(
      Object.keys(client.conversations).map((key) => [key, readFile(`durable-objects/${key}`)]),
    )
    return { name, client, responses, d1, r2, durableObjects }
  })

// Stops pending alarms while `fetch` is still mocked.
afterAll(reset)

function restoreClock(): void {
  vi.useRealTimers()
  vi.restoreAllMocks()
}

/** Clears all storage, and runs the current code with the fixtures' workspace and mock services. */
export async function startEmptyWorker(servicesOrigin: string): Promise<Driver> {
  await reset()
  restoreClock()
  const services = new MockServices(servicesOrigin)
  vi.stubGlobal('fetch', async (input, init) => {
    const request = new Request(input, init)
    return services.handleRequest(request.url, Buffer.from(await request.arrayBuffer()).toString())
  })
  setWorkspace(workspace)
  // Without the queue, background work waits until a test runs the cron handler.
  setVars({ ...services.getVars(), TOKEN_SECRET, BACKGROUND: undefined })
  const fetch = (url: string, init: RequestInit): Promise<Response> =>
    exports.default.fetch(url, init)
  return new Driver({ url: 'https://consult.test', fetch }, env.ADMIN_KEY, services)
}

/** Lets `Date` run from `time`. Alarms use the real clock, so their times are converted. */
export async function setClock(time: number): Promise<void> {
  restoreClock()
  const offset = Date.now() - time
  vi.useFakeTimers({ toFake: ['Date'], now: time, shouldAdvanceTime: true })
  await runInDurableObject(env.CONVERSATIONS.getByName('clock'), (_, { storage }) => {
    const prototype = Object.getPrototypeOf(storage)
    const { setAlarm, getAlarm } = prototype
    vi.spyOn(prototype, 'setAlarm').mockImplementation(function (alarmTime, options) {
      return setAlarm.call(this, Number(alarmTime) + offset, options)
    })
    vi.spyOn(prototype, 'getAlarm').mockImplementation(async function (options) {
      const alarmTime = await getAlarm.call(this, options)
      return alarmTime && alarmTime - offset
    })
  })
}

/**
 * Loads `fixture` under its own migrations and applies the later ones, as a deploy does.
 * The clock is set just past the capture's rate limits, so tokens are valid and every job is due.
 */
export async function upgradeFixture({ client, d1, r2, durableObjects }: Fixture): Promise<Driver> {
  const driver = await startEmptyWorker(client.servicesOrigin)
  await setClock(Date.parse(client.capturedAt) + (RETRY_AFTER_SECONDS + 1) * 1000)
  await applyD1Migrations(env.DB, env.MIGRATIONS.slice(0, d1.tables.d1_migrations.length))
  await loadD1(env.DB, d1)
  await applyD1Migrations(env.DB, env.MIGRATIONS)
  await Promise.all([
    ...Object.entries(r2).map(([key, content]) => env.FILES.put(key, content)),
    ...Object.entries(durableObjects).map(([name, dump]) =>
      runInDurableObject(
        env.CONVERSATIONS.getByName(client.conversations[name]),
        (_, { storage }) => loadDurableObject(storage, dump),
      ),
    ),
  ])
  await evictAllDurableObjects()
  return driver
}

/** Runs the alarm that was pending in conversation `name` at capture, and awaits its handler. */
export async function runStoredAlarm(
  { client, durableObjects }: Fixture,
  name: string,
): Promise<void> {
  if (!durableObjects[name].alarm) throw new Error(`Conversation '${name}' has no stored alarm.`)
  const stub = env.CONVERSATIONS.getByName(client.conversations[name])
  await runInDurableObject(stub, (_, { storage }) => storage.setAlarm(Date.now() + 60_000))
  await runDurableObjectAlarm(stub)
}
