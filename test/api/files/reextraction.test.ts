import { createScheduledController } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { afterEach, expect, test, vi } from 'vitest'
import {
  createPrivateConversation,
  createSharedConversation,
  expectOk,
  sendAsAdmin,
} from '../../support/api.ts'
import { buildPdf, buildZip, encodeSingleByte } from '../../support/files.ts'
import { createRange } from '../../support/results.ts'
import { findDamagedFiles, interceptStatement, NO_DAMAGED_FILES } from '../../support/storage.ts'
import worker from '../../support/worker.ts'

const listTasks = async () => (await expectOk(sendAsAdmin('GET', '/background'))).tasks
const waitForTasks = () => expect.poll(listTasks, { timeout: 30_000 }).toEqual([])
const runSql = (sql, id) => env.DB.prepare(sql).bind(id).run()
const IS_FILE_SQL = 'file = (SELECT file FROM nodes WHERE id = ?1)'

/** Gives the file of node `id` the details of version 0.1.0, and runs the upgrade. */
async function upgradeFile(id, details = {}) {
  const patch = JSON.stringify({ extractionVersion: null, declaredType: null, ...details })
  await runSql(
    `UPDATE files SET details = json_patch(details, '${patch}') WHERE ${IS_FILE_SQL}`,
    id,
  )
  await worker.scheduled(createScheduledController(), env)
  await waitForTasks()
}

/** Returns the text, after the upgrade, of a file that version 0.1.0 decoded as `charset`. */
async function readAfterUpgrade(bytes, charset) {
  const { member } = await createPrivateConversation()
  const form = new FormData()
  form.set('file', new File([bytes], 'note.txt', { type: `text/plain; charset=${charset}` }))
  const { id } = await expectOk(member.request('POST', '/files', form))
  await upgradeFile(id)
  return (await member.consult(id)).text
}

afterEach(() => vi.restoreAllMocks())

test('an upgrade replaces old text, and withholds no history or citation', async () => {
  const { ana, ben } = await createSharedConversation()
  const { id } = await ana.upload('plan.pdf', buildPdf(['Current text.']))
  await runSql(
    `UPDATE passages SET passage = json_set(passage, '$.text', 'Old text.')
    WHERE ${IS_FILE_SQL}`,
    id,
  )
  await runSql(
    `UPDATE nodes SET fields = json_set(fields, '$.pages', 9),
    marks = json_set(marks, '$.pages[0]', 'outdated') WHERE id = ?1`,
    id,
  )
  await ana.consult(id)
  await upgradeFile(id)
  expect(JSON.stringify(await ben.history())).not.toContain('withheld')
  expect((await ben.request('GET', '/snippets/1')).body).toMatchObject({ quote: 'Old text.' })
  expect(await ben.consult(id)).toMatchObject({ pages: 1, text: expect.stringMatching(/Current/) })
  expect(await findDamagedFiles()).toEqual(NO_DAMAGED_FILES)
})

test('an upgrade reads a file that was unreadable', async () => {
  const { member } = await createPrivateConversation()
  const { id } = await member.upload('note.txt', 'Readable now.')
  await upgradeFile(id, { passages: 0, unreadable: { code: 'damaged', problem: '', instead: '' } })
  expect((await member.consult(id)).text).toContain('Readable now.')
})

/** Makes the first `failureCount` attempts to decode `failingText` throw. */
function injectDecoderBug(failingText, failureCount) {
  const { decode } = TextDecoder.prototype
  vi.spyOn(TextDecoder.prototype, 'decode').mockImplementation(function (bytes, options) {
    const text = decode.call(this, bytes, options)
    if (text === failingText && failureCount-- > 0) throw new TypeError('Injected bug')
    return text
  })
}

test('a bug in the extractor of a contained file is retried', async () => {
  const { member } = await createPrivateConversation()
  injectDecoderBug('Third attempt.', 2)
  const { id } = await member.upload('notes.zip', buildZip({ 'note.txt': 'Third attempt.' }))
  await waitForTasks()
  expect((await member.consult(id)).text).toContain('Third attempt.')
})

test('a bug in an extractor is not reported as damage, and is retried', async () => {
  const { member } = await createPrivateConversation()
  injectDecoderBug('Second attempt.', 1)
  const { id, unreadable } = await member.upload('note.txt', 'Second attempt.')
  expect(unreadable.code).toBe('extraction_failed')
  await waitForTasks()
  expect((await member.consult(id)).text).toContain('Second attempt.')
})

test('a storage failure after the first batch of passages stores nothing', async () => {
  const { member } = await createPrivateConversation()
  let batchCount = 0
  const failSecondBatch = (send) =>
    ++batchCount === 2 ? Promise.reject(new Error('Down')) : send()
  interceptStatement('INTO passages', failSecondBatch, 2)
  await expect(member.upload('long.txt', 'A fictional line.\n'.repeat(70_000))).rejects.toThrow()
  expect(await findDamagedFiles()).toEqual(NO_DAMAGED_FILES)
})

test('a CSV of 120 columns takes at most 4 times its size in D1', async () => {
  const { member } = await createPrivateConversation()
  const measureDatabase = async () => (await env.DB.prepare('SELECT 1').run()).meta.size_after
  const header = createRange(120).map((column) => `quarterly_measure_${column}`)
  const rows = createRange(3200).map((row) =>
    header.map((_, column) => (row * 7919 + column * 104_729) % 9973),
  )
  const csv = [header, ...rows].join('\n')
  const sizeBefore = await measureDatabase()
  const { id } = await member.upload('wide.csv', csv)
  expect(((await measureDatabase()) - sizeBefore) / csv.length).toBeLessThan(4)
  const { next } = await member.consult(id)
  expect((await member.consult(id, { cursor: next })).text).toMatch(/^\| quarterly_measure_0 \|/)
})

test.for([
  ['iso-8859-2', 'Šťastný žák šel do školy.'],
  ['iso-8859-15', 'Le cœur coûte 5 €.'],
  ['ibm866', 'Счёт за поставку оплачен.'],
  ['windows-1252', 'Müller;ö;£5'],
  ['windows-1257', 'Sąskaita už prekes apmokėta.'],
])('an upgrade keeps the text of a file that was declared as %s', async ([charset, text]) => {
  expect(await readAfterUpgrade(encodeSingleByte(text, charset), charset)).toContain(text)
})

test('an upgrade corrects Cyrillic text that was decoded as windows-1252', async () => {
  const text = 'Счёт за поставку оборудования оплачен в январе.'
  const bytes = encodeSingleByte(text, 'windows-1251')
  expect(await readAfterUpgrade(bytes, 'windows-1252')).toContain(text)
})
