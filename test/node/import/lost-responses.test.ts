import { expect, test, vi } from 'vitest'
import {
  createImportFixture,
  expectImport,
  PRODUCT_FOR_ANA_AND_BEN,
} from '../support/import-fixture.ts'
import { realFetch } from '../support/test-worker.ts'

const { admin, expectCommand, importRecords, listMembers, listViewers, writeFile } =
  await createImportFixture()

const revokeViewer = () =>
  admin.writeNodes([{ type: 'Product', key: 'a', viewers: ['user:ana'] }], { merge: true })

/**
 * Runs a command. Discards the first response from `route`, and calls `revoke` before the retry.
 */
async function runWithLostResponse(args, route, revoke) {
  let requestCount = 0
  using _fetch = vi.spyOn(globalThis, 'fetch').mockImplementation(async (url, init) => {
    const response = await realFetch(url, init)
    if (!url.endsWith(route) || init.method !== 'POST' || ++requestCount > 1) return response
    await revoke()
    throw new TypeError('fetch failed')
  })
  await expectCommand(...args)
  expect(requestCount).toBe(2)
}

test('a retried batch of records restores no revoked grant', async () => {
  const args = ['import', writeFile('records.csv', PRODUCT_FOR_ANA_AND_BEN), '--type', 'Product']
  await runWithLostResponse(args, '/imports/nodes', revokeViewer)
  expect(await listViewers('a')).toEqual(['ana'])
})

test('a retried batch of teams restores no removed member', async () => {
  const args = ['import', '--teams', writeFile('teams.csv', 'team,member\nfin,ana\nfin,ben\n')]
  await runWithLostResponse(args, '/imports/teams', () => admin.writeTeam('fin', ['user:ana']))
  expect(await listMembers('fin')).toEqual(['user:ana'])
})

test('a retried batch of a restore restores no revoked grant', async () => {
  await expectImport(importRecords(PRODUCT_FOR_ANA_AND_BEN))
  await expectCommand('export', 'backup')
  await runWithLostResponse(['restore', 'backup', '--replace'], '/restore/nodes', revokeViewer)
  expect(await listViewers('a')).toEqual(['ana'])
})
