import { expect, test } from 'vitest'
import { convertHtmlToText } from '../../../src/extract/html/html.ts'
import { streamHtml } from '../../../src/extract/text/html-sections.ts'

const repeat = (format) => Array.from({ length: 15_000 }, (_, index) => format(index)).join('')
const PARAGRAPHS = repeat((index) => `<p>Fictional order <b>${index}</b> is late.</p>`)
const ROWS = repeat((index) => `<tr><td>${index}</td><td>Kettle<br>red</td></tr>`)
const SPANNED_ROWS = repeat((index) => `<tr><td rowspan=2>${index}<td>Upper<tr><td>Lower`)
const HEAD = '<thead><tr><th>id</th><th>item</th></tr></thead>'

test.each([
  ['paragraphs', `<html><body><main>${PARAGRAPHS}</main></body></html>`],
  ['a table', `<p>Before</p><table>${HEAD}<tbody>${ROWS}</tbody></table><p>After</p>`],
  ['a table with row spans', `<table><tr><th>id<th>item${SPANNED_ROWS}</table>`],
  [
    'hidden text',
    `<style>.x{display:none}</style><p>A</p><div class=x>${PARAGRAPHS}</div><p>B</p>`,
  ],
])('converting %s in sections equals converting the whole page', async (_, html) => {
  const sections = await Array.fromAsync(streamHtml(html.match(/.{1,5000}/gs)))
  expect(sections.length).toBeGreaterThan(1)
  expect(
    sections.join('').replace(/\n{3,}/g, '\n\n') === (await convertHtmlToText(html)).text,
  ).toBe(true)
})
