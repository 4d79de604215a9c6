import { expect, test } from 'vitest'
import {
  buildPerson,
  buildSupportCase,
  createConversation,
  createPrivateConversation,
  createSharedConversation,
  createUniqueName,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'

/** Creates a case, which a get tool reads, and a person, which none does. */
async function createFixture(conversationOptions = {}) {
  const { viewers, member: owner } = await createPrivateConversation()
  const member = await createConversation(owner.user, conversationOptions)
  const [caseId, personId] = await writeNodes(
    buildSupportCase(createUniqueName('case'), viewers, { summary: 'Heron' }),
    buildPerson(createUniqueName('person'), viewers, { name: 'Heron Smith' }),
  )
  const listReadWith = async () =>
    (await member.getResult('search', { query: 'heron' })).results.map(({ readWith }) => readWith)
  return { member, caseId, personId, listReadWith }
}

test('a hit that is not attached names its get tool, if it has one', async () => {
  expect(await (await createFixture()).listReadWith()).toEqual(['get_support_case', undefined])
})

test('an attached hit names consult', async () => {
  const { member, caseId, personId, listReadWith } = await createFixture()
  await Promise.all([member.attach(caseId), member.attach(personId)])
  expect(await listReadWith()).toEqual(['consult', 'consult'])
})

test('a hit does not name a tool that the conversation lacks', async () => {
  const { listReadWith } = await createFixture({ tools: ['consult', 'search'] })
  expect(await listReadWith()).toEqual([undefined, undefined])
})

test('consult names the get tool of an item that is not attached', async () => {
  const { member, caseId, personId } = await createFixture()
  expect((await member.consult(caseId)).error).toContain('Call get_support_case')
  expect((await member.consult(personId)).error).toContain('Ask the user to attach it')
})

test('a shared conversation gets the hits without the terms that its asker lacks', async () => {
  const { ana, ben } = await createSharedConversation()
  await writeNodes(buildSupportCase('shared', [`user:${ana.user}`, `user:${ben.user}`]))
  const { results, notice } = await ana.getResult('search', { query: 'shared takeover' })
  expect([results.length, notice]).toEqual([1, undefined])
  expect(JSON.stringify(await ben.history())).not.toContain('withheld')
})

test('an answer about the terms of other items is withheld when a team is lost', async () => {
  const { member, viewers } = await createPrivateConversation()
  await writeTeam('zoo', ...viewers)
  await writeNodes(
    buildSupportCase('kettle', viewers, { body: 'kettle' }),
    buildSupportCase('zebra', ['team:zoo'], { body: 'zebra' }),
  )
  await member.call('search', { query: '"kettle" zebra' })
  await member.postMessage('assistant', 'Some item mentions it.')
  await writeTeam('zoo')
  expect(JSON.stringify(await member.history())).not.toContain('Some item')
})
