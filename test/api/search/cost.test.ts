import { expect, test } from 'vitest'
import {
  buildProduct,
  buildSupportCase,
  createConversation,
  createUniqueName,
  measureCost,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { createRange } from '../../support/results.ts'

/** Returns the cost of a search over cases with their own owners, under a parent's teams. */
async function measureSearch(teamCount) {
  const name = createUniqueName('group')
  const teams = createRange(teamCount).map((index) => `${name}-${1000 + index}`)
  await writeTeam(teams.at(-1), `user:${name}`)
  await writeNodes(
    buildProduct(
      name,
      teams.map((team) => `team:${team}`),
    ),
  )
  const parent = { type: 'Product', key: name }
  const cases = createRange(300).map((index) =>
    buildSupportCase(`${name}-${index}`, [`user:owner${index}`], { body: `${name}x` }, { parent }),
  )
  await writeNodes(...cases)
  const member = await createConversation(name)
  return measureCost(() => member.getResult('search', { query: `${name}x` }))
}

test('the rows read do not grow with the teams that a parent grants', async () => {
  const [few, many] = [await measureSearch(1), await measureSearch(100)]
  expect(many.value.results).toHaveLength(10)
  expect(many.rowsRead).toBeLessThan(1.5 * few.rowsRead)
})

test('a search of records takes three round trips', async () => {
  expect((await measureSearch(1)).d1).toBe(3)
})
