import { beforeEach, expect, test } from 'vitest'
import { createImportFixture, createLines, expectImport } from '../support/import-fixture.ts'

const { admin, importRecords, listViewers, readAccess, expectCommand } = await createImportFixture()

const createCsv = (count, name = 'A') =>
  `key,name,active\n${createLines(count, (index) => `p${index},${name},yes`)}`
const importKeepingGrants = (content, options?) =>
  importRecords(content, { keepGrants: true, prune: true, ...options })
const importCompleteFile = () => expectImport(importKeepingGrants(createCsv(8)))

beforeEach(async () => {
  await expectImport(importRecords(createCsv(8), { editors: ['user:ana'], prune: true }))
  await importKeepingGrants(createCsv(2))
})

test('the complete file returns the grants that a truncated file removed', async () => {
  expect(await readAccess()).toHaveLength(2)
  expect((await importCompleteFile()).counts).toMatchObject({ updated: 6, unchanged: 2 })
  expect(await readAccess()).toMatchObject(Array(8).fill({ user: 'ana', canEdit: 1 }))
})

test.each([
  ['a second truncated file', () => importKeepingGrants(createCsv(2))],
  ['a dry run', () => importKeepingGrants(createCsv(8), { dryRun: true })],
  [
    'an update without --source',
    () => importKeepingGrants(createCsv(8, 'B'), { source: undefined, prune: false }),
  ],
  [
    'an export and a restore',
    async () => {
      await expectCommand('export', 'backup')
      await expectCommand('restore', 'backup', '--replace')
    },
  ],
])('%s neither returns nor discards the grants', async (_title, runStep) => {
  await runStep()
  expect(await listViewers('p7')).toEqual([])
  await importCompleteFile()
  expect(await listViewers('p7')).toEqual(['ana'])
})

test.each([
  [['user:ben'], ['ben']],
  [[], []],
])('the editors %j, written in between, replace the pruned grants', async (editors, expected) => {
  await admin.writeNodes([{ type: 'Product', key: 'p7', editors }])
  await importCompleteFile()
  expect(await listViewers('p7')).toEqual(expected)
  expect(await listViewers('p6')).toEqual(['ana'])
})

test('an import with blank grants in between discards the pruned grants', async () => {
  await expectImport(importRecords('key,name,active,viewers\np7,A,yes,\n'))
  await importCompleteFile()
  expect(await listViewers('p7')).toEqual([])
  expect(await listViewers('p6')).toEqual(['ana'])
})

test('an export is consistent when a pruned record is a parent', async () => {
  await expectImport(importRecords('key,name,active,parent\nchild,A,yes,Product:p7\n'))
  await expectCommand('export', 'backup')
  await expectCommand('restore', 'backup', '--replace')
  expect(await listViewers('child')).toEqual([])
  await expectImport(importKeepingGrants(createCsv(8), { prune: false }))
  expect(await listViewers('child')).toEqual(['ana'])
})
