import { posix } from 'node:path'
import { decodeText } from '../../common/text/encoding.ts'
import { findElement, getAttribute, scanElements } from '../../common/xml.ts'
import { decodePart, type Parts } from '../../common/zip-package.ts'
import { createCorruptFileError } from '../errors.ts'
import { convertHtmlToMarkdown } from '../html/html.ts'
import { StyleRules } from '../html/style-rules.ts'
import { appendSections } from './sections.ts'

/** An HTML parser would read `<title/>` or `<a/>` as a start tag. */
const EMPTY_ELEMENT = /<(?!(?:br|hr|img|input|meta|link|col)\b)([\w:-]+)(\s[^<>]*)?\/>/g
const TITLE = /<title\b[^<>]*>[^<]*<\/title>/i

/** Returns the chapters in reading order, each converted as HTML. */
export async function convertEpub(parts: Parts): Promise<string> {
  const container = decodePart(parts, 'META-INF/container.xml')
  const packageName = getAttribute(findElement(container, 'rootfile'), 'full-path') ?? ''
  const packageXml = decodePart(parts, packageName)
  const partNames = new Map(
    scanElements(packageXml, 'item').map((item) => {
      const path = (getAttribute(item, 'href') ?? '').replace(
        /(?:%[\da-f]{2})+/gi,
        decodeURIComponent,
      )
      return [getAttribute(item, 'id'), posix.resolve('/', packageName, '..', path).slice(1)]
    }),
  )
  const chapterNames = new Set(
    scanElements(packageXml, 'itemref').map(
      (item) => partNames.get(getAttribute(item, 'idref')) ?? '',
    ),
  )
  if (!chapterNames.values().some((name) => parts[name])) throw createCorruptFileError()
  const rules = new StyleRules()
  for (const name of Object.keys(parts)) {
    if (/\.css$/i.test(name)) rules.addStyleSheet(decodePart(parts, name))
  }
  const chapters: string[] = []
  for (const name of chapterNames) {
    const bytes = parts[name]
    const xhtml = bytes
      ? decodeText(bytes, undefined, true).text
      : '(A chapter is missing from the file.)'
    const html = xhtml.replace(EMPTY_ELEMENT, '<$1$2></$1>').replace(TITLE, '')
    chapters.push(await convertHtmlToMarkdown(html, { rules }))
  }
  return appendSections(chapters.filter(Boolean).join('\n\n'), {}, String)
}
