import { createScheduledController } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { nodeId } from 'consult-worker'
import { expect, test } from 'vitest'
import worker from '../support/worker.ts'
import { FIXTURES, upgradeFixture } from './support/fixtures.ts'

test.each(FIXTURES)('a CSV file from $name gets its tables in the background', async (fixture) => {
  const driver = await upgradeFixture(fixture)
  const { tokens, conversations } = fixture.client
  const conversation = driver.createClient(tokens.ana).conversation(conversations.shared)
  const id = nodeId('FileEntry', 'plans/costs.csv')
  await conversation.attach(id)
  await worker.scheduled(createScheduledController(), env)
  const readRows = async () =>
    (await conversation.call('consult', { id, sql: 'SELECT sum(cost) FROM data' })).result.rows
  await expect.poll(readRows, { timeout: 30_000 }).toEqual([[120]])
})
