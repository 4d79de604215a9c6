import { createScheduledController } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { beforeEach, describe, expect, test, vi } from 'vitest'
import { expectOk, sendAsAdmin } from '../../support/api.ts'
import { createChannelFixture, createMember, rosters } from '../../support/chat-channels.ts'
import worker from '../../support/worker.ts'

const runCron = () => worker.scheduled(createScheduledController(), env)
const listFilesByMember = (...members) =>
  Promise.all(members.map((member) => member.listVisibleFiles()))

/** Ends a restore whose nodes have no `chat_grants` rows, as with an export of format 1. */
async function simulateRestore(thread, { isNewDeployment }) {
  await env.DB.exec('DELETE FROM chat_grants')
  if (isNewDeployment) {
    await env.DB.exec('DELETE FROM conversations')
    for (const table of ['posted', 'attachments', 'speakers'])
      await thread.runSql(`DELETE FROM ${table}`)
  }
  await expectOk(sendAsAdmin('DELETE', '/restore'))
}

// Nodes of earlier tests would fill the cron handler's batch.
beforeEach(() => env.DB.exec('DELETE FROM chat_grants; UPDATE nodes SET conversation = NULL'))

describe.each(['slack', 'telegram'])('the cron handler on %s', (platform) => {
  test.each([false, true])(
    'revokes after an unreported departure (legacy thread: %s)',
    async (isLegacy) => {
      const { ana, ben, channel, thread } = await createChannelFixture(platform)
      if (isLegacy) await thread.convertToLegacy()
      rosters[channel.chat].clear()
      await runCron()
      expect(await listFilesByMember(ana, ben)).toEqual([['a.txt'], []])
    },
  )

  test('revokes only the absent members of a backfilled thread', async () => {
    const { ana, ben, channel, thread } = await createChannelFixture(platform)
    const cleo = await createMember()
    await thread.post(cleo)
    await thread.convertToLegacy()
    await thread.post(ana)
    rosters[channel.chat].delete(cleo.id)
    await runCron()
    expect(await listFilesByMember(ben, cleo)).toEqual([['a.txt'], []])
  })

  test('revokes if the bot has no access to the channel', async () => {
    const { ben, channel } = await createChannelFixture(platform)
    delete rosters[channel.chat]
    await runCron()
    expect(await ben.listVisibleFiles()).toEqual([])
  })

  test.each([401, 429, 503])('keeps grants if the platform returns %i', async (status) => {
    const { ben } = await createChannelFixture(platform)
    const fetchMock = vi.fn(async () =>
      Response.json({ ok: false, error_code: status }, { status }),
    )
    vi.stubGlobal('fetch', fetchMock)
    await runCron()
    expect(fetchMock).toHaveBeenCalled()
    expect(await ben.listVisibleFiles()).toEqual(['a.txt'])
  })

  test("revokes a restored grant, but not the poster's or the admin's", async () => {
    const { ana, ben, channel, thread } = await createChannelFixture(platform)
    const cleo = await createMember()
    await thread.setViewers(ana, ben, cleo)
    await simulateRestore(thread, { isNewDeployment: false })
    rosters[channel.chat].clear()
    await runCron()
    expect(await listFilesByMember(ana, ben, cleo)).toEqual([['a.txt'], [], ['a.txt']])
  })

  test('suspends grants in a new deployment until their user writes in the thread', async () => {
    const { ana, ben, thread } = await createChannelFixture(platform)
    await simulateRestore(thread, { isNewDeployment: true })
    await runCron()
    await thread.post(ana)
    expect(await listFilesByMember(ana, ben)).toEqual([['a.txt'], []])
  })

  test('keeps the grant of the only viewer of a restored file', async () => {
    const { ana, thread } = await createChannelFixture(platform)
    await thread.setViewers(ana)
    await simulateRestore(thread, { isNewDeployment: true })
    await runCron()
    expect(await ana.listVisibleFiles()).toEqual(['a.txt'])
  })

  test.each([false, true])(
    'need not run for a departure to revoke a restored grant (new deployment: %s)',
    async (isNewDeployment) => {
      const { ana, ben, channel, thread } = await createChannelFixture(platform)
      await simulateRestore(thread, { isNewDeployment })
      await channel.reportDeparture(ben)
      expect(await listFilesByMember(ana, ben)).toEqual([['a.txt'], []])
    },
  )
})

test('a member of a legacy Telegram group regains access with their next message', async () => {
  const { ben, thread } = await createChannelFixture('telegram')
  await thread.convertToLegacy()
  await runCron()
  expect(await ben.listVisibleFiles()).toEqual([])
  await thread.post(ben)
  await runCron()
  expect(await ben.listVisibleFiles()).toEqual(['a.txt'])
})

test('each cron run verifies the 15 least recently checked memberships', async () => {
  const { channel, thread } = await createChannelFixture('telegram')
  for (let index = 0; index < 16; index++) await thread.post(await createMember())
  rosters[channel.chat] = { has: vi.fn(() => true) }
  const { calls } = rosters[channel.chat].has.mock
  await runCron()
  expect(calls).toHaveLength(15)
  await runCron()
  expect(new Set(calls.flat()).size).toBe(17)
})
