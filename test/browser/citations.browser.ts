import { expect, test } from 'vitest'
import { buildPdf, buildXlsx, drawText } from '../support/files.ts'
import { startDemoWorker } from './demo-worker.ts'
import { clickButton, expectText, getPanel } from './support.ts'

const { openConversation } = await startDemoWorker()

/** Uploads `file`, reads it with `args`, and opens the citation of the first passage. */
async function openCitation(file, args) {
  const { page } = await openConversation('chat', {
    async prepare(conversation) {
      const { id } = await conversation.upload(file)
      await conversation.call('consult', { id, ...args })
      await conversation.postMessage('assistant', 'See [1].')
    },
  })
  await clickButton(page, 'Citation 1')
  return getPanel(page, 'Source')
}

test('a citation of a PDF shows the cited page in colour', async () => {
  const content = `1 0 0 rg 0 0 200 792 re f 0 g ${drawText(300, 700, 'Revenue grows.')}`
  const panel = await openCitation(new File([buildPdf(['Welcome.', { content }])], 'Q3.pdf'), {
    page: 2,
  })
  const canvas = panel.getByRole('img', { name: 'Page 2 of Q3.pdf' })
  const readPixel = () =>
    canvas.evaluate((element) => [...element.getContext('2d').getImageData(9, 9, 1, 1).data])
  await expect.poll(readPixel).toEqual([255, 0, 0, 255])
})

test("a citation of a sheet shows a table under the sheet's name, with cells as text", async () => {
  const workbook = buildXlsx({
    Cover: [['Title'], ['Q3']],
    Orders: [
      ['Item', 'Note', 'Total'],
      ['Lamp', '<b>a|b</b> *c*', 12],
    ],
  })
  const panel = await openCitation(new File([workbook], 'Q3.xlsx'), { page: 2 })
  await expectText(panel.getByRole('heading')).toBe('Orders')
  await expectText(panel.getByRole('columnheader')).toBe('Item\nNote\nTotal')
  await expectText(panel.locator('tr[aria-current] td')).toBe('Lamp\n<b>a|b</b> *c*\n12')
})

test('a citation far down a CSV file shows its rows under the header', async () => {
  const rows = Array.from({ length: 3000 }, (_, index) => `item${index},${index}`)
  const file = new File([['Item,Total', ...rows].join('\n')], 'orders.csv')
  const table = (await openCitation(file, { find: 'item2900' })).getByRole('table').first()
  await expectText(table.getByRole('columnheader')).toBe('Item\nTotal')
  await expectText(table.locator('tr[aria-current]')).toMatch(/item2900\s+2900/)
})
