import { beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { nodeId } from '../../src/common/ids.ts'
import { buildPdf } from '../support/files.ts'
import { CASE_ID, startDemoWorker } from './demo-worker.ts'
import {
  clickButton,
  createSuiteCleanup,
  expectText,
  getPanel,
  getRegion,
  sendMessage,
  waitForTurnEnd,
} from './support.ts'

const { model, admin, openConversation } = await startDemoWorker()

describe('an answer with a citation', () => {
  /** Asks about a PDF. The model's stream stays open until `beforeEnd` resolves. */
  async function startAnswer({ beforeEnd, ...pageOptions }) {
    const { page, conversation, log } = await openConversation('chat', pageOptions)
    const pdf = buildPdf(['Welcome.', 'Revenue grows by a tenth.'])
    const { id } = await conversation.upload(new File([pdf], 'Q3.pdf'))
    const text = 'It grows by **a tenth** [1].\n\n- Mostly north &amp; east\n- Then south'
    model.script({ calls: [['consult', { id, page: 2 }]] }, { text, beforeEnd })
    await sendMessage(page, 'How does revenue go?')
    return { page, log }
  }

  test('is rendered with its tool call while it streams', async () => {
    const streamEnd = Promise.withResolvers()
    const { page, log } = await startAnswer({ beforeEnd: () => streamEnd.promise })
    await expectText(log.locator('strong')).toBe('a tenth')
    await expectText(log).toContain("Reading 'Q3.pdf'")
    expect(await log.getAttribute('aria-busy')).toBe('true')
    streamEnd.resolve()
    await waitForTurnEnd(page)
  })

  describe('after a reload', () => {
    const registerCleanup = createSuiteCleanup()
    let page

    beforeAll(async () => {
      page = (await startAnswer({ registerCleanup })).page
      await page.getByText('Then south').waitFor()
      await waitForTurnEnd(page)
    })
    beforeEach(() => page.reload())

    test('is rendered as Markdown', async () => {
      await expectText(page.getByRole('log').getByRole('listitem')).toBe(
        'Mostly north & east\nThen south',
      )
    })

    test('opens the cited passage on its page', async () => {
      await clickButton(page, 'Citation 1')
      const sourcePanel = getPanel(page, 'Source')
      await expectText(sourcePanel.locator('mark')).toBe('Revenue grows by a tenth.')
      await expectText(sourcePanel).toMatch(/Q3\.pdf\s+page 2/)
    })

    test('returns focus to the citation when Escape closes the source', async () => {
      await clickButton(page, 'Citation 1')
      await page.locator('aside:focus').waitFor()
      await page.keyboard.press('Escape')
      await expectText(page.locator(':focus')).toBe('1')
    })
  })
})

test('renders only cited markers as buttons, while streaming and from the history', async () => {
  const { page, log } = await openConversation('chat')
  const streamEnd = Promise.withResolvers()
  const literalText = 'Jones [2019] UKSC 5 at [45], items[1] and the range [0, 1]'
  const text = `It leaks [1]. ${literalText} differ [7]. End.`
  model.script(
    { calls: [['consult', { id: CASE_ID }]] },
    { text, beforeEnd: () => streamEnd.promise },
  )
  async function expectAnswer() {
    await expectText(log).toContain(`${literalText} differ. End.`)
    await expectText(log.getByRole('button', { name: /^Citation/ })).toBe('1')
  }
  await sendMessage(page, 'What is wrong?')
  await expectAnswer()
  streamEnd.resolve()
  await waitForTurnEnd(page)
  await page.reload()
  await expectAnswer()
})

test('keeps the citations of an answer that ends in a list of sources', async () => {
  const { log } = await openConversation('chat', {
    prepare: (conversation) =>
      conversation.postMessage('assistant', 'It grows [1].\n\n[1]: Q3.pdf'),
  })
  await expectText(log).toMatch(/It grows.*Q3\.pdf/s)
  expect(await log.getByRole('button', { name: 'Citation 1' }).count()).toBe(2)
})

test('renders deeply nested Markdown and the messages after it', async () => {
  const { log } = await openConversation('chat', {
    async prepare(conversation) {
      for (const depth of [8000, 1500])
        await conversation.postMessage('assistant', `${'>'.repeat(depth)} Depth ${depth}`)
      await conversation.postMessage('assistant', 'It grows.')
    },
  })
  await expectText(log).toMatch(/Depth 8000.*Depth 1500.*It grows/s)
})

describe('a write that needs approval', () => {
  const groupId = nodeId('Group', 'demo-tasting')
  const writeReply = { calls: [['add_or_update_group', { id: groupId, meetingDay: 'Monday' }]] }
  const readMeetingDay = async () => (await admin.readNode(groupId)).fields.meetingDay

  /** Opens a chat in which the user has declined `writeReply`. */
  async function openWithDeclinedWrite() {
    const { page, log } = await openConversation('chat')
    model.script(writeReply, 'I left it.')
    await sendMessage(page, 'Move the club to Monday.')
    await clickButton(page, 'Decline')
    await expectText(log).toContain('I left it.')
    await waitForTurnEnd(page)
    return { page, log }
  }

  test('is not executed if declined', async () => {
    await openWithDeclinedWrite()
    expect(await readMeetingDay()).toBe('Thursday')
  })

  test('stays pending across a reload, and is executed when approved', async () => {
    const { page, log } = await openWithDeclinedWrite()
    model.script(writeReply, 'It is moved.')
    await sendMessage(page, 'Do move it.')
    await expectText(getRegion(page, 'Approval')).toMatch(
      /"meetingDay": "Monday".* is Tasting club/s,
    )
    await page.reload()
    expect(await readMeetingDay()).toBe('Thursday')
    await clickButton(page, 'Approve')
    await expectText(log.getByRole('article')).toMatch(
      /I left it\.\n.*Do move it\.\nIt is moved\.$/s,
    )
    expect(await readMeetingDay()).toBe('Monday')
  })
})

test('displays a model error until the next message is answered', async () => {
  const { page, log } = await openConversation('chat')
  model.script({ status: 401 }, 'Here again.')
  await sendMessage(page, 'Hello?')
  await log.getByRole('alert').waitFor()
  await waitForTurnEnd(page)
  await sendMessage(page, 'And now?')
  await expectText(log).toContain('Here again.')
  expect(await log.getByRole('alert').count()).toBe(0)
})

test('shows the statement and its rows for the citation of a sum', async () => {
  const { page, conversation } = await openConversation('chat')
  const { id } = await conversation.upload(new File(['item,cost\nDesk,40\nLamp,2'], 'costs.csv'))
  const sql = 'SELECT sum(cost) AS total FROM data'
  model.script({ calls: [['consult', { id, sql }]] }, { text: 'It is 42 [1].' })
  await sendMessage(page, 'What is the total?')
  await waitForTurnEnd(page)
  await clickButton(page, 'Citation 1')
  await expectText(getPanel(page, 'Source').locator('pre')).toBe(sql)
  await expectText(getPanel(page, 'Source').locator('mark')).toBe('total\n42')
})
