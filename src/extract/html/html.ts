import { hasOnlyPlaceholders } from '../../common/text/placeholders.ts'
import { cleanMetadata, cleanText } from '../clean.ts'
import { decodeMarkers } from '../rich-text/runs.ts'
import type { DocumentMetadata } from '../types.ts'
import { decodeHtmlMarkers, prepareHtml } from './prepare.ts'
import { StyleRules } from './style-rules.ts'
import { alignTables } from './tables.ts'

const SLICE_LENGTH = 64 * 1024
const HEAD_LENGTH = 512 * 1024
const TITLE = /<title\b[^<>]*>[^<]*<\/title>/i
const LANGUAGE = /<html\b[^<>]*?\blang=["']?([\w-]+)/i
/** Only the alt text is kept: the model cannot read an image, and an inline one is large. */
const MARKDOWN_IMAGE = /!\[((?:\\[[\]]|[^[\]\n])*)\]\((?:<[^<>\n]*>[^()\n]*|[^()\n]*)\)/g
const INLINE_DATA = /(\s(?:src|href)=["'])data:[^"'<>]*/gi

// The converter drops a space that precedes an unknown tag or is an element's only content.
// Either turns "5 6" into "56".
const UNKNOWN_INLINE = /<(\/?)(?:font|big|tt|nobr|data|bdi|acronym|\w+:[\w-]+)(?=[\s>])/gi
const INLINE = '(?:span|a|b|i|u|s|em|strong|small|sup|sub|mark)[\\s>]'
const ENCLOSED_SPACE = new RegExp(`((?:<(?=${INLINE})[^<>]*>){1,8})([ \\t\\r\\n]+)(?=<|$)`, 'gi')

/** Converts `html` to Markdown. Relative links are resolved against `url`. */
export async function convertHtmlToText(
  html: string,
  url?: string,
): Promise<{ text: string } & DocumentMetadata> {
  const { htmlToMarkdown } = await import('@mdream/js')
  const text = await convertHtmlToMarkdown(html, { url, rules: new StyleRules() })
  const head = html.slice(0, HEAD_LENGTH).split(/<body\b/i, 1)[0] ?? ''
  const title = htmlToMarkdown(TITLE.exec(head)?.[0] ?? '', { format: 'text' })
  const language = LANGUAGE.exec(head)?.[1]
  return {
    text: hasOnlyPlaceholders(text) ? '' : cleanText(text),
    ...cleanMetadata({ title, language }),
  }
}

/** `rules` are those of external style sheets. The page's own are added to them. */
export async function convertHtmlToMarkdown(
  html: string,
  { url, rules }: { url?: string; rules: StyleRules },
): Promise<string> {
  // The JavaScript engine, because the wasm one retains the memory of its largest input.
  const { streamHtmlToMarkdown } = await import('@mdream/js')
  // No plugins: with one, the engine retains all of its output at every slice.
  const slices = streamSlices(prepareHtml(alignTables(html), rules))
  const texts: string[] = []
  let pendingChunks: string[] = []
  const decodePendingChunks = (): void => {
    texts.push(
      decodeMarkers(decodeHtmlMarkers(pendingChunks.join('').replace(MARKDOWN_IMAGE, '$1'))),
    )
  }
  // Decoded in whole lines, since each replacement in the whole text would copy it.
  for await (const chunk of streamHtmlToMarkdown(slices, { origin: url })) {
    const lineEnd = chunk.lastIndexOf('\n') + 1
    if (lineEnd) {
      pendingChunks.push(chunk.slice(0, lineEnd))
      decodePendingChunks()
      pendingChunks = []
    }
    pendingChunks.push(chunk.slice(lineEnd))
  }
  decodePendingChunks()
  return texts.join('').trim()
}

/** Converting a large page in one call would exceed a Worker's memory. */
function streamSlices(segments: Iterable<string>): ReadableStream<string> {
  const slices = Iterator.from(segments).flatMap(splitSegment)
  return new ReadableStream({
    pull(controller) {
      const { done, value } = slices.next()
      if (done) controller.close()
      else controller.enqueue(value)
    },
  })
}

function* splitSegment(html: string): Generator<string> {
  const boundary = new RegExp(`<(?!${INLINE})`, 'gi')
  for (let offset = 0; offset < html.length;) {
    // A slice ends before a tag, because incomplete text is parsed again with each later slice.
    boundary.lastIndex = offset + SLICE_LENGTH
    const slice = html.slice(offset, boundary.exec(html)?.index)
    offset += slice.length
    yield slice
      .replace(INLINE_DATA, '$1#')
      .replace(UNKNOWN_INLINE, '<$1span')
      .replace(ENCLOSED_SPACE, '$2$1')
  }
}
