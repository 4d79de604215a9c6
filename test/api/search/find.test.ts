import { expect, test } from 'vitest'
import { createPrivateConversation } from '../../support/api.ts'
import { buildXlsx } from '../../support/files.ts'
import { buildPdf } from '../../support/pdf-file.ts'
import { createRange, MAX_RESULT_LENGTH } from '../../support/results.ts'

async function uploadFile(name, content) {
  const { member } = await createPrivateConversation()
  const { id } = await member.upload(name, content)
  const findPages = async (find) =>
    (await member.call('consult', { id, find })).snippets.map(({ page }) => page)
  return { member, id, findPages }
}

test('a whole question finds the page that answers it', async () => {
  const pages = ['What the company is.', 'Total current liabilities were 5,466.', 'The total.']
  const { findPages } = await uploadFile('filing.pdf', buildPdf(pages))
  const preamble = 'Please answer as an analyst would. '.repeat(40)
  const question = `${preamble}What is the current liability?`
  expect((await findPages(question))[0]).toBe(2)
})

test('the six passages are spread over the best pages', async () => {
  const rows = createRange(600).map((index) => [`Kettle descaling step ${index}`])
  const sheets = { Long: rows, Second: [['Kettle descaling']], Third: [['Descaling a kettle']] }
  const { findPages } = await uploadFile('guide.xlsx', buildXlsx(sheets))
  expect(new Set(await findPages('kettle descaling'))).toEqual(new Set([1, 2, 3]))
})

test("a sheet's name matches", async () => {
  const sheets = { Staff: [['Ana', 1]], Forecast: [['North', 2]] }
  const { findPages } = await uploadFile('plan.xlsx', buildXlsx(sheets))
  expect(await findPages('forecast')).toEqual([2])
})

test('a heading ranks above a mention in the text', async () => {
  const filler = 'Other words follow here. '.repeat(300)
  const text = `See notice periods below. ${filler}\n\n## Notice periods\n\nFour weeks. ${filler}`
  const { member, id } = await uploadFile('contract.md', text)
  const { snippets } = await member.call('consult', { id, find: 'notice period' })
  expect(snippets[0].quote).toContain('Four weeks')
})

test('quoted text is required', async () => {
  const { findPages } = await uploadFile('a.pdf', buildPdf(['Income, net.', 'Net income.']))
  expect(await findPages('"net income" total')).toEqual([2])
})

test('the cursor of the longest question continues with every match once', async () => {
  const { member, id } = await uploadFile('weather.txt', '今日は晴れです。'.repeat(6000))
  const find = '晴れ'.repeat(1000)
  const pages = await member.getAllPages('consult', { id, find })
  const numbers = pages.flatMap(({ text }) => text.match(/\[\d+\]/g))
  expect(numbers).toHaveLength(pages[0].matches)
  expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(
    MAX_RESULT_LENGTH,
  )
})
