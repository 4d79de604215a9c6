import { createScheduledController } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { vi } from 'vitest'
import { expectOk, sendAsAdmin } from './api.ts'
import worker from './worker.ts'

const TWO_HOURS_MS = 2 * 60 * 60 * 1000

export const EXPORT_ID = '1'.repeat(22)

/** Starts a restore of `EXPORT_ID`, which deletes all stored data. */
export async function beginRestore() {
  const body = { export: EXPORT_ID, replace: true }
  for (let isReady = false; !isReady;)
    isReady = (await expectOk(sendAsAdmin('POST', '/restore', body))).ready
}

export function putFile(key, content, { node = {}, name = 'file.txt', type = '' } = {}) {
  const body = new FormData()
  body.set('file', new File([content], name, { type }))
  body.set('node', JSON.stringify(node))
  return sendAsAdmin('PUT', `/files/${key}`, body)
}

/** Runs the cron handler with the clock past the age at which an unreferenced file is deleted. */
export async function runSweep() {
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + TWO_HOURS_MS)
  try {
    await worker.scheduled(createScheduledController(), env)
  } finally {
    clock.mockRestore()
  }
}

/** The result of `findDamagedFiles` when D1 and R2 are consistent. */
export const NO_DAMAGED_FILES = { missingObjects: [], orphanedRows: [], orphanedObjects: [] }

/** Compares the files that nodes reference with the `files` table and with R2. */
export async function findDamagedFiles() {
  const sql =
    "SELECT details ->> 'object' AS object, a.id FROM files LEFT JOIN nodes a USING (file)"
  const { results: rows } = await env.DB.prepare(sql).all()
  const referenced = new Set(rows.filter(({ id }) => id).map(({ object }) => object))
  const stored = new Set((await env.FILES.list()).objects.map(({ key }) => key))
  return {
    missingObjects: [...referenced.difference(stored)],
    orphanedRows: rows.filter(({ id }) => !id),
    orphanedObjects: [...stored].filter((key) => !referenced.has(key.replace(/\.tables-.*/, ''))),
  }
}

/** Passes each D1 call to `intercept(send, statements)`, until the mocks are restored. */
export function interceptD1(intercept) {
  const databasePrototype = Object.getPrototypeOf(env.DB)
  const statementPrototype = Object.getPrototypeOf(env.DB.prepare('SELECT 1'))
  const { batch } = databasePrototype
  const { all } = statementPrototype
  const describeStatement = ({ statement, params }) => ({ sql: statement, values: params })
  vi.spyOn(databasePrototype, 'batch').mockImplementation(function (statements) {
    return intercept(() => batch.call(this, statements), statements.map(describeStatement))
  })
  vi.spyOn(statementPrototype, 'all').mockImplementation(function () {
    return intercept(() => all.call(this), [describeStatement(this)])
  })
}

/** Like `interceptD1`, for only the first `count` calls whose SQL includes `fragment`. */
export function interceptStatement(fragment, intercept, count = 1) {
  const state = { callCount: 0 }
  interceptD1((send, statements) =>
    statements.some(({ sql }) => sql.includes(fragment)) && ++state.callCount <= count
      ? intercept(send)
      : send(),
  )
  return state
}
