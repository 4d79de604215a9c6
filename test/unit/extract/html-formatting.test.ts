import { unzipSync } from 'fflate'
import { describe, expect, test } from 'vitest'
import { convertHtmlToText } from '../../../src/extract/html/html.ts'
import { convertEpub } from '../../../src/extract/office/epub.ts'
import { buildEpub, encodeUtf8 } from '../../support/files.ts'

const readHtml = async (html: string) => (await convertHtmlToText(html)).text.replace(/ +/g, ' ')

describe('HTML', () => {
  test.each([
    ['a superscript', '10<sup>6</sup> cycles', '10^6 cycles'],
    [
      'a CSS superscript',
      '<style>.n{vertical-align:super}</style>250<span class=n>1</span>',
      '250^1',
    ],
    ['a relative offset', '250<span style="position:relative;top:-4px">1</span>', '250^1'],
    ['a superscript in code', '<code>2<sup>8</sup></code>', '`2^8`'],
    ['a subscript', '101<sub>2</sub> CO<sub>2</sub>', '101_2 CO2'],
    ['a symbol font', '5 <font face="Symbol">m</font>m', '5 μm'],
    ['entities and hyphens', '&check; co&shy;op AB&#8209;12 &lt;b&gt;', '✓ coop AB-12 \\<b>'],
    ['a CSS deletion', '<span style="text-decoration:line-through">60</span>30', '~~60~~30'],
    ['hidden text', '<span hidden>90 <b>days</b></span> 30', '(hidden: 90) **(hidden: days)** 30'],
    [
      'a hidden paragraph without an end tag',
      '<p style="display:none">90<p>30',
      '(hidden: 90)\n\n30',
    ],
    [
      'a class that another rule displays',
      '<style>.t{display:none}.t.on{display:block}</style><p class="t on">A',
      'A',
    ],
    [
      'a class that is hidden in print',
      '<style>@media print{.t{display:none}}</style><p class=t>A',
      'A',
    ],
    ['check boxes', '<input type=radio>Yes <input type=checkbox checked>No', '☐ Yes ☒ No'],
    ['a selected option', '<select><option>Economy<option selected>Business</select>', 'Business'],
    ['a value but no password', '<input value="A &amp; B"><input type=password value=x>', 'A & B'],
    ['list numbers', '<ol type=a start=2><li>B<li value=5>E</ol>', 'b. B\ne. E'],
    [
      'a picture without a description',
      'See <img src=a.png><img src=b.png width=1>',
      'See (picture not read)',
    ],
    ['text after 100,000 unclosed elements', `${'<font>'.repeat(100_000)}A`, 'A'],
  ])('reads %s', async (_, html, expected) => {
    expect(await readHtml(html)).toBe(expected)
  })

  test('keeps the superscripts and list numbers of a page that spans many slices', async () => {
    const text = await readHtml('<p>10<sup>&minus;6</sup></p><ol type=a><li>x</ol>'.repeat(5000))
    expect(text).toBe(Array(5000).fill('10^−6\n\na. x').join('\n\n'))
  })

  test('repeats a group heading over its columns', async () => {
    expect(
      await readHtml('<table><tr><th rowspan=2>Shop<th colspan=2>2025<tr><th>Q1<th>Q2</table>'),
    ).toBe('| Shop | 2025 | 2025 |\n| --- | --- | --- |\n| Shop | Q1 | Q2 |')
  })

  test('does not repeat an amount that spans the column of currency signs', async () => {
    const text = await readHtml('<table><tr><td>A<td>$<td>5<tr><td>B<td colspan=2>70</table>')
    expect(text.match(/70/g)).toHaveLength(1)
  })
})

describe('EPUB', () => {
  test("applies the book's style sheet to a chapter with empty elements", async () => {
    const parts = {
      ...unzipSync(buildEpub('Book', '')),
      'book.css': encodeUtf8('.n { vertical-align: super }'),
      'one.xhtml': encodeUtf8(
        '<html><head><title/></head><body><p>10<span class="n">6</span></p></body></html>',
      ),
    }
    expect(await convertEpub(parts)).toBe('10^6')
  })
})
