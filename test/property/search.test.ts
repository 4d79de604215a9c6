// Guarantee 2 for ranking, at sizes where posting lists are truncated and frequencies estimated.
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  createConversation,
  createForm,
  createUniqueName,
  deleteNode,
  expectOk,
  mergeNodes,
  sendAsAdmin,
  writeNodes,
} from '../support/api.ts'

// Near spellings and shared roots make typo correction and related forms take part.
const WORDS = `kettle kettles kittle valve value valves spout sprout contract contrast handle
  candle descaler 2018 fy2018`.split(/\s+/)

/** Earlier words are more frequent. */
const wordArbitrary = fc
  .tuple(fc.nat(WORDS.length - 1), fc.nat(WORDS.length - 1))
  .map((indexes) => WORDS[Math.min(...indexes)])
const generateText = (maxLength) =>
  fc.array(wordArbitrary, { minLength: 1, maxLength }).map((words) => words.join(' '))
const queryArbitrary = fc.oneof(
  generateText(8),
  generateText(2).map((text) => `"${text}" valve`),
  fc.constantFrom('secretive', 'secretiv kettle', 'descaller', 'secrtive'),
)

const sample = (arbitrary, seed, numRuns) =>
  fc.sample(arbitrary, { seed, numRuns, plugins: [fc.unbiased()] })

async function writeNotes(prefix, viewers, texts) {
  const nodes = texts.map((text, index) => ({
    type: 'Note',
    key: `${prefix}-${index}`,
    // Distinct ACLs select the check of each node's grants.
    viewers: texts.length > 1100 ? [...viewers, `user:${prefix}-${index}`] : viewers,
    fields: { title: text.split(' ').slice(0, 2).join(' '), text },
  }))
  const ids = []
  for (let start = 0; start < nodes.length; start += 1000)
    ids.push(...(await writeNodes(...nodes.slice(start, start + 1000))))
  return ids
}

const writeFile = (key, viewers, text) =>
  expectOk(
    sendAsAdmin(
      'PUT',
      `/files/${key}`,
      createForm(key, text, { node: JSON.stringify({ viewers }) }),
    ),
  )

/**
 * Writes the same visible nodes for a new user, with `hiddenCount` hidden notes between their
 * halves. Returns a function that runs the queries, with ids replaced by their positions.
 */
async function createFixture(seed, visibleCount, hiddenCount) {
  const user = createUniqueName('user')
  const viewers = [`user:${user}`]
  const texts = await sample(generateText(12), seed, visibleCount)
  const hiddenTexts = (await sample(generateText(6), seed + 1, hiddenCount)).map(
    (text) => `${text} secretive`,
  )
  const ids = await writeNotes(`${user}-a`, viewers, texts.slice(0, visibleCount / 2))
  const hiddenIds = await writeNotes(`${user}-hidden`, [], hiddenTexts)
  ids.push(...(await writeNotes(`${user}-b`, viewers, texts.slice(visibleCount / 2))))
  ids.push(
    ...(await writeNodes({
      type: 'Group',
      key: user,
      viewers,
      fields: { name: 'Valve club', active: true, meetingDay: 'any\0 valve day' },
    })),
  )
  if (hiddenCount) await writeFile(`${user}.txt`, [], hiddenTexts.join('. '))
  const member = await createConversation(user)
  const { id: fileId } = await member.upload('manual.txt', texts.join('. '))
  ids.push(fileId)

  async function runQueries() {
    const outputs = []
    for (const query of await sample(queryArbitrary, seed + 2, 12)) {
      const first = await member.getResult('search', { query })
      outputs.push(
        first,
        first.next && (await member.getResult('search', { query, cursor: first.next })),
      )
    }
    outputs.push(await member.getResult('search', { query: 'club day' }))
    outputs.push((await member.consult(fileId, { find: 'descaler candle secretive' })).text)
    return JSON.stringify(outputs, (key, value) => (key === 'id' ? ids.indexOf(value) : value))
  }
  return { user, hiddenIds, runQueries }
}

// The counts select each way of reading the index: seeks, a set of documents or ACLs, and grants.
test.each([
  [30, 12_000],
  [300, 1000],
  [2100, 1000],
  [2300, 1000],
])('%i visible notes rank the same beside %i hidden ones', async (visibleCount, hiddenCount) => {
  const alone = await createFixture(visibleCount, visibleCount, 0)
  const expected = await alone.runQueries()
  expect(expected).toContain('excerpt')
  const { user, hiddenIds, runQueries } = await createFixture(
    visibleCount,
    visibleCount,
    hiddenCount,
  )
  await mergeNodes({
    type: 'Group',
    key: user,
    fields: { careNotes: 'secretive kettle '.repeat(400) },
  })
  await deleteNode(hiddenIds[0])
  expect(await runQueries()).toBe(expected)
  expect(await alone.runQueries()).toBe(expected)
})
