import { decodeChunks, detectEncoding } from '../../common/text/encoding.ts'
import { readCsvSample } from '../../tabular/csv-layout.ts'
import { createContainerFormat } from '../containers/container.ts'
import { createUnreadableFormat, createUnsupportedFormatError } from '../errors.ts'
import { convertHtmlToText } from '../html/html.ts'
import { MB } from '../limits.ts'
import type { Content, FileMetadata, Format } from '../types.ts'
import { detectDelimitedFormat } from './delimited.ts'

/** An XML declaration and comments. */
const HTML_PROLOG = /^\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:[^-]|-(?!->))*-->\s*)*/
const HTML_DOCUMENT_START = /^<(?:!doctype\s+html|html|head|body)[\s>]/i
const HTML_TAG =
  /<(?:html|body|meta|title|p|div|span|table|h[1-6]|ul|a|br|article|main|script)[\s/>]/i
const MAIL_HEADERS = /^(?:From .*\r?\n)?(?:[!-9;-~]+:.*\r?\n(?:[ \t].*\r?\n)*)+/
const NEXT_MESSAGE = /\n\r?\nFrom .*\r?\n[!-9;-~]+:/
const MAIL_ONLY_HEADER = /^(?:mime-version|message-id|received|return-path|content-type):/im

// biome-ignore lint/suspicious/noControlCharactersInRegex: they are rare in text
const NON_TEXT_CHARACTERS = /[\x01-\x08\x0e-\x19\ufffd]/g

const MAX_WHOLE_HTML_BYTES = 2 * MB

const EXTENSIONS_BY_TYPE = Object.entries({
  'text/html': /\.x?html?$/i,
  'message/rfc822': /\.eml$/i,
  'text/csv': /\.csv$/i,
  'text/tab-separated-values': /\.(?:tsv|tab)$/i,
  'text/markdown': /\.(?:md|markdown)$/i,
  'application/json': /\.json$/i,
})

/** Detects a text-based format. Returns `undefined` for binary data. */
export function detectTextFormat(bytes: Uint8Array, metadata: FileMetadata): Format | undefined {
  const { encoding, isGuessed } = detectEncoding(bytes, metadata.contentType)
  const readChunks = (): Iterable<string> => decodeChunks(bytes, encoding)
  const prefix = readCsvSample(readChunks())
  const head = prefix.slice(0, 32_000)
  if (isBinary(head)) return undefined
  const declaredType = getDeclaredType(metadata)
  if (isMail(head, declaredType)) {
    // The parser would read only a mailbox's first message, and drop the rest.
    if (head.startsWith('From ') && NEXT_MESSAGE.test([...readChunks()].join(''))) {
      const error = createUnsupportedFormatError('a mailbox of several messages')
      return createUnreadableFormat('application/mbox', error)
    }
    // Its parts declare their own charsets, unless an editor has saved it with a byte order mark.
    const message = bytes[0] === head.charCodeAt(0) ? bytes : [...readChunks()].join('')
    const importReader = () => import('../mail/mail.ts')
    if (isMhtml(head)) {
      const readContent = async (): Promise<Content> => (await importReader()).readMhtml(message)
      return { contentType: 'multipart/related', readContent }
    }
    return createContainerFormat('message/rfc822', async () =>
      (await importReader()).openMail(message),
    )
  }
  if (isHtml(head, declaredType)) {
    const html = detectEncoding(bytes, metadata.contentType, true)
    return {
      contentType: 'text/html',
      guessedEncoding: html.isGuessed ? html.encoding : undefined,
      readContent: () => readHtml(bytes, html.encoding, metadata.url),
    }
  }
  // An even offset keeps UTF-16 aligned.
  const tail = new TextDecoder(encoding).decode(
    bytes.subarray(Math.max(0, bytes.length - 400) & ~1),
  )
  const format = detectPlainTextFormat({ prefix, tail, readChunks }, declaredType)
  return { ...format, guessedEncoding: isGuessed ? encoding : undefined }
}

/** The start and the end of a text, and a function that decodes all of it. */
interface TextSample {
  prefix: string
  tail: string
  readChunks(): Iterable<string>
}

function detectPlainTextFormat(sample: TextSample, declaredType: string): Format {
  const { prefix, readChunks } = sample
  const readVerbatim = async (): Promise<Content> => ({ pages: [{ text: readChunks() }] })
  if (isJson(sample, declaredType))
    return { contentType: 'application/json', readContent: readVerbatim }
  if (declaredType === 'text/markdown')
    return { contentType: declaredType, readContent: readVerbatim }
  const isDeclaredTable =
    declaredType === 'text/csv' || declaredType === 'text/tab-separated-values'
  return (
    detectDelimitedFormat(prefix, readChunks, isDeclaredTable) ?? {
      contentType: 'text/plain',
      readContent: readVerbatim,
    }
  )
}

function isBinary(head: string): boolean {
  // Exported text can contain a stray NUL. An archive of text files has hundreds in each header.
  const nulCount = head.match(/\0/g)?.length ?? 0
  return (
    nulCount > 1 + head.length / 1000 ||
    (head.match(NON_TEXT_CHARACTERS)?.length ?? 0) * 20 > head.length
  )
}

function getDeclaredType({ name = '', contentType = '' }: FileMetadata): string {
  const [extensionType] = EXTENSIONS_BY_TYPE.find(([, extension]) => extension.test(name)) ?? []
  return extensionType ?? contentType.replace(/\s*;.*/, '').toLowerCase()
}

function isMail(head: string, declaredType: string): boolean {
  const headers = MAIL_HEADERS.exec(head)?.[0] ?? ''
  if (/^mime-version:/im.test(headers) && /^content-type:/im.test(headers)) return true
  if (declaredType === 'message/rfc822') return /^(?:from|to|subject):/im.test(headers)
  return /^from:/im.test(headers) && MAIL_ONLY_HEADER.test(headers)
}

/** A browser writes a `From` header without an address, and other programs write none. */
function isMhtml(head: string): boolean {
  const headers = MAIL_HEADERS.exec(head)?.[0] ?? ''
  return (
    /^content-type:\s*multipart\/related/im.test(headers) &&
    !/^(?:to:|cc:|received:|from:.*(?:\r?\n[ \t].*)?@)/im.test(headers)
  )
}

function isHtml(head: string, declaredType: string): boolean {
  if (HTML_DOCUMENT_START.test(head.replace(HTML_PROLOG, ''))) return true
  // A fragment could be Markdown or a template, except a table, which web apps export as ".xls".
  return declaredType === 'text/html'
    ? HTML_TAG.test(head)
    : declaredType !== 'text/markdown' && /^\s*<table[\s>]/i.test(head)
}

/** Tests only the start and the end, since parsing uses several times the file's size in memory. */
function isJson({ prefix, tail }: TextSample, declaredType: string): boolean {
  const startPattern = declaredType === 'application/json' ? /^\s*[[{]/ : /^\s*(?:\[\s*)?\{\s*"/
  return startPattern.test(prefix) && /[\]}]\s*$/.test(tail)
}

async function readHtml(bytes: Uint8Array, encoding: string, url?: string): Promise<Content> {
  const html = new TextDecoder(encoding).decode(bytes.subarray(0, MAX_WHOLE_HTML_BYTES))
  if (bytes.length <= MAX_WHOLE_HTML_BYTES) {
    const { text, ...documentMetadata } = await convertHtmlToText(html, url)
    return { pages: [{ text }], ...documentMetadata }
  }
  const { streamHtml } = await import('./html-sections.ts')
  const { title, language } = await convertHtmlToText(html.split(/<body\b/i, 1).join())
  return { pages: [{ text: streamHtml(decodeChunks(bytes, encoding), url) }], title, language }
}
