// The prompt of a turn in a channel has only what every member of the channel can view.
import { beforeAll, expect, test, vi } from 'vitest'
import { writeTeam } from '../../support/api.ts'
import { createChannel, createMember } from '../../support/chat-channels.ts'
import {
  defineProjectAttribute,
  deployWritesWorkspace,
  writeNode,
} from '../../support/writes-workspace.ts'

beforeAll(() => deployWritesWorkspace({ self: { type: 'Employee' } }))

/** Posts as `asker` in a channel of `members`, and returns the body of the model's request. */
async function readModelRequest(asker, members) {
  using fetchSpy = vi.spyOn(globalThis, 'fetch')
  await createChannel('slack', members).createThread().post(asker, { text: 'Hello' })
  return fetchSpy.mock.calls.find(([url]) => String(url).includes('model.test'))[1].body
}

test('names a restricted attribute only if every member is in its team', async () => {
  const [ana, ben, cleo] = [await createMember(), await createMember(), await createMember()]
  await writeTeam('treasury', ana.subject, ben.subject)
  await defineProjectAttribute('margin', { team: 'treasury' })
  expect(await readModelRequest(ana, [ana, ben])).toContain('margin')
  expect(await readModelRequest(ana, [ana, cleo])).not.toContain('margin')
})

test("names the asker's own node only if every member can view it", async () => {
  const [ana, ben, cleo] = [await createMember(), await createMember(), await createMember()]
  const { id } = await writeNode('Employee', { key: ana.name, viewers: [ana.subject, ben.subject] })
  expect(await readModelRequest(ana, [ana, ben])).toContain(id)
  expect(await readModelRequest(ana, [ana, cleo])).not.toContain(id)
})
