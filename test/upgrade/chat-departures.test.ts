import { expect, test } from 'vitest'
import { FIXTURES, upgradeFixture } from './support/fixtures.ts'

test.each(FIXTURES)(
  'leaving a channel ends the file grants of a thread from $name',
  async (fixture) => {
    const driver = await upgradeFixture(fixture)
    const countMatches = async (user: string) =>
      (await driver.createClient(fixture.client.tokens[user]).search('"survey"')).results.length
    await driver.sendSlackDeparture('UBEN', 'CPUBLIC')
    expect(await countMatches('ben')).toBe(1)
    for (const user of ['UANA', 'UBEN']) await driver.sendSlackDeparture(user, 'CPRIVATE')
    // Ana posted the file.
    expect([await countMatches('ana'), await countMatches('ben')]).toEqual([1, 0])
  },
)
