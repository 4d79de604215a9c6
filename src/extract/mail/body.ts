import { convertHtmlToText } from '../html/html.ts'
import { flattenLayoutTables } from './layout-tables.ts'

const URL_PATTERN = /\b(?:https?|mailto|cid|tel):[^\s>)]+/gi
/** A hidden preview line or a placeholder, which the plain text is not expected to have. */
const CONVERTER_NOTE = /\((?:hidden: |picture not read)[^()\n]*\)/g
const TABLE_SEPARATOR = /^\| :?-{3}/m
const MAX_MISSING_SHARE = 0.02
/** A stub such as "Open this message in a client that displays HTML" is shorter. */
const MAX_STUB_WORDS = 40

const collectWords = (text: string): Set<string> =>
  new Set(
    text
      .replace(URL_PATTERN, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu),
  )

/**
 * Returns the text of a message's two alternatives, either of which can be a stub. `plainText` is
 * preferred if it is complete, because it has no layout. Otherwise `html` is what recipients saw.
 */
export async function selectBody(plainText = '', html = ''): Promise<string> {
  const plain = plainText.trim()
  const markdown = html && (await convertHtmlToText(flattenLayoutTables(html))).text
  if (!plain || !markdown) return plain || markdown
  const plainWords = collectWords(plain)
  const htmlWords = collectWords(markdown.replace(CONVERTER_NOTE, ''))
  const missingWords = [...htmlWords.difference(plainWords)]
  const isPlainComplete =
    missingWords.length <= htmlWords.size * MAX_MISSING_SHARE &&
    !missingWords.some((word) => /\d/.test(word))
  if (isPlainComplete && !markdown.includes('~~') && !TABLE_SEPARATOR.test(markdown)) return plain
  const extraWordCount = plainWords.difference(htmlWords).size
  // If the HTML is as short as a stub, either alternative may be the stub.
  const maxExtraWords = htmlWords.size > MAX_STUB_WORDS ? MAX_STUB_WORDS : 0
  return extraWordCount > maxExtraWords
    ? `${markdown}\n\nThe plain-text version of this message differs:\n\n${plain}`
    : markdown
}
