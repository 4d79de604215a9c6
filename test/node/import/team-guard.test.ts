import { describe, expect, test } from 'vitest'
import { createImportFixture, createLines, expectImport } from '../support/import-fixture.ts'

const { database, importTeams, listMembers, runCommand } = await createImportFixture()

const createUserRows = (count, prefix = 'u') =>
  `user,groups\n${createLines(count, (index) => `${prefix}${index},fin;ops`)}`
const createTeamRows = (count) => `team,member\n${createLines(count, (index) => `t${index},ana`)}`
const readStatus = async () => (await runCommand(['status', '--json'])).stdout

test('applies and reports a truncated file that has one row per user', async () => {
  await expectImport(importTeams(createUserRows(100)))
  expect(await importTeams(createUserRows(3))).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('removes 194 of the 200 memberships'),
  })
  expect(await listMembers('fin')).toHaveLength(3)
})

test('accepts the removal of at most 10% of the memberships', async () => {
  await expectImport(importTeams(createUserRows(100)))
  expect((await importTeams(createUserRows(89))).exitCode).toBe(1)
  await expectImport(importTeams(createUserRows(90)))
})

test('estimates the count for a source of over 10,000 memberships', async () => {
  await expectImport(importTeams(createUserRows(6000)))
  const { stderr } = await importTeams(createUserRows(3000), { dryRun: true })
  expect(stderr).toMatch(/removes about (5,9|6,0)\d\d of the 12,000 memberships/)
})

test('takes a missing baseline from the stored members', async () => {
  await expectImport(importTeams(createUserRows(100)))
  await database.exec("DELETE FROM settings WHERE name GLOB 'team-baseline:*'")
  await importTeams(createUserRows(3), { revokeOnly: true })
  expect((await importTeams(createUserRows(3))).stderr).toContain('194 of the 200')
})

describe.each([
  ['emptied teams', createTeamRows(50), createTeamRows(1)],
  ['replaced users', createUserRows(50), createUserRows(50, 'other')],
])('after a file with too many %s', (_title, completeFile, faultyFile) => {
  async function importFaultyFile(options?) {
    await expectImport(importTeams(completeFile))
    await importTeams(faultyFile, options)
    // This run applies any remaining removals, so the next can only fail against the baseline.
    await importTeams(faultyFile)
  }

  test.each([{}, { revokeOnly: true }])('run with %j, a repeat fails too', async (options) => {
    await importFaultyFile(options)
    const status = await readStatus()
    expect((await importTeams(faultyFile)).exitCode).toBe(1)
    expect(await readStatus()).toBe(status)
  })

  test('the complete file succeeds', async () => {
    await importFaultyFile()
    expect((await importTeams(faultyFile)).exitCode).toBe(1)
    await expectImport(importTeams(completeFile))
  })

  test('--force makes it the baseline', async () => {
    await importFaultyFile()
    expect((await importTeams(faultyFile)).exitCode).toBe(1)
    await expectImport(importTeams(faultyFile, { force: true }))
    await expectImport(importTeams(faultyFile))
  })
})
