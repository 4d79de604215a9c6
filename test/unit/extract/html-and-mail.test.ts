import { describe, expect, test } from 'vitest'
import { convertHtmlToText } from '../../../src/extract/html/html.ts'
import { extractText } from '../../../src/extract/index.ts'
import { encodeUtf8, encodeUtf16 } from '../../support/files.ts'

describe('HTML', () => {
  test('converts the visible content to Markdown with absolute links', async () => {
    const html = `<html lang="de"><head><title>A &amp; B</title><style>p{}</style></head>
      <body><script>steal()</script>
      <p>See <a href="../terms">terms</a> <img alt="chart" src="data:image/png;base64,AAAA"></p>
      </body></html>`
    expect(await convertHtmlToText(html, 'https://example.com/shop/cart/')).toEqual({
      text: 'A & B\n\nSee [terms](https://example.com/shop/terms) chart',
      title: 'A & B',
      language: 'de',
    })
  })

  test.each([
    '<font>5</font> <font>6</font>',
    '5 <ix:nonFraction>6</ix:nonFraction>',
    '<span>5</span><span> </span><span>6</span>',
    '5<b><i> </i></b>6',
    '5 <img alt="6" src="data:image/svg+xml,a(1)">',
  ])('keeps the space between the numbers in %s', async (html) => {
    expect((await convertHtmlToText(`<p>${html}</p>`)).text).toBe('5 6')
  })

  test('keeps columns aligned after a short first row and a rowspan', async () => {
    const { text } = await convertHtmlToText(
      '<table><tr><th>Q3<tr><td rowspan=2>North<td>1<tr><td>2</table>',
    )
    expect(text.replace(/ +/g, ' ')).toBe('| Q3 | |\n| --- | --- |\n| North | 1 |\n| North | 2 |')
  })
})

describe('mail', () => {
  const MESSAGE = 'Subject: Café\r\nFrom: ines@example.com\r\nMessage-ID: 1\r\n\r\nAt noon'

  test.each([
    ['UTF-16', encodeUtf16(MESSAGE)],
    ['UTF-8', encodeUtf8(`\ufeff${MESSAGE}`)],
  ])('reads a message with a %s byte order mark', async (_, file) => {
    expect(await extractText(file, {})).toMatchObject({ title: 'Café' })
  })

  test('reads a message that has only an HTML body', async () => {
    const message =
      'From: Ines <ines@example.com>\r\nSubject: =?utf-8?Q?Caf=C3=A9?=\r\n' +
      'Content-Type: text/html\r\n\r\n<p>At noon</p>'
    expect(await extractText(encodeUtf8(message), {})).toEqual({
      ok: true,
      contentType: 'message/rfc822',
      title: 'Café',
      pages: [{ text: 'Subject: Café\nFrom: Ines <ines@example.com>\n\nAt noon' }],
    })
  })
})
