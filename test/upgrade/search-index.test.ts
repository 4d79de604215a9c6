import { createScheduledController } from 'cloudflare:test'
import { env } from 'cloudflare:workers'
import { describe, expect, test } from 'vitest'
import worker from '../support/worker.ts'
import { FIXTURES, upgradeFixture } from './support/fixtures.ts'

describe.each(FIXTURES)('the search index from $name', (fixture) => {
  async function upgrade() {
    const driver = await upgradeFixture(fixture)
    const conversation = driver
      .createClient(fixture.client.tokens.ben)
      .conversation(fixture.client.conversations.shared)
    const search = async (query) => {
      const { results, notice } = (await conversation.call('search', { query })).result
      return { titles: results.map(({ title }) => title), notice }
    }
    return { driver, search }
  }
  const runCron = () => worker.scheduled(createScheduledController(), env)

  test('answers before it is rebuilt, and says so', async () => {
    const { search } = await upgrade()
    expect(await search('girders')).toEqual({
      titles: ['bridge.pdf'],
      notice: expect.stringContaining('being rebuilt'),
    })
  })

  test('is rebuilt in the background, for fields and passages', async () => {
    const { search } = await upgrade()
    await runCron()
    expect(await search('"invoiced"')).toEqual({ titles: ['Bridge'], notice: undefined })
    expect((await search('"girdered"')).titles).toEqual(['bridge.pdf'])
  })

  test('still excludes restricted fields after it is rebuilt', async () => {
    const { search } = await upgrade()
    await runCron()
    expect((await search('73519')).titles).toEqual([])
  })
})
