import { isAscii } from 'node:buffer'
import { parse as parseContentType } from 'content-type'
import { ResultType, Sniffer } from 'encoding-sniffer/sniffer'
import { chardet } from 'jschardet'

/** The detector's candidates: its encoding names, mapped to TextDecoder labels. */
const ENCODING_LABELS: Record<string, string> = {
  'utf-8': 'utf-8',
  'utf-16-le': 'utf-16le',
  'utf-16-be': 'utf-16be',
  cp1250: 'windows-1250',
  cp1251: 'windows-1251',
  cp1252: 'windows-1252',
  cp1253: 'windows-1253',
  cp1254: 'windows-1254',
  cp1255: 'windows-1255',
  cp1256: 'windows-1256',
  big5hkscs: 'big5',
  'koi8-r': 'koi8-r',
  cp932: 'shift_jis',
  euc_jis_2004: 'euc-jp',
  cp949: 'euc-kr',
  gb18030: 'gb18030',
  // These code pages are not supported. On input that is mostly digits and symbols, their models
  // outscore cp1250 and cp1251, and cp1252's do not. Without them, "£5" is read as "Ł5".
  'iso8859-3': 'windows-1252',
  cp850: 'windows-1252',
  cp874: 'windows-1252',
}

const BYTE_ORDER_MARK_BYTES = 3
const HTML_PRESCAN_BYTES = 1024

export interface DetectedEncoding {
  /** A TextDecoder label. */
  encoding: string
  /** Whether the encoding was undeclared, and is not UTF-8. */
  isGuessed: boolean
}

/**
 * In order of precedence: the byte-order mark, the charset of `contentType`, the `meta` tag if
 * `isHtml`, and the detector's result.
 */
export function detectEncoding(
  bytes: Uint8Array,
  contentType = '',
  isHtml = false,
): DetectedEncoding {
  const sniffer = new Sniffer({
    transportLayerEncodingLabel: parseContentType(contentType).parameters.charset,
    maxBytes: isHtml ? HTML_PRESCAN_BYTES : BYTE_ORDER_MARK_BYTES,
  })
  sniffer.write(bytes)
  if (sniffer.resultType !== ResultType.DEFAULT)
    return { encoding: sniffer.encoding.toLowerCase(), isGuessed: false }
  const options = {
    includeEncodings: Object.keys(ENCODING_LABELS),
    maxBytes: bytes.length,
    compatNames: false,
  }
  const encoding = ENCODING_LABELS[chardet.detect(bytes, options).encoding ?? ''] ?? 'utf-8'
  // Every candidate except UTF-16 decodes ASCII bytes as UTF-8 does.
  const isUtf8 = encoding === 'utf-8' || (isAscii(bytes) && !encoding.startsWith('utf-16'))
  return { encoding, isGuessed: !isUtf8 }
}

/** Decodes `bytes` in the encoding that `detectEncoding` returns. Invalid bytes become U+FFFD. */
export function decodeText(
  bytes: Uint8Array,
  contentType?: string,
  isHtml?: boolean,
): { text: string; guessedEncoding?: string } {
  const { encoding, isGuessed } = detectEncoding(bytes, contentType, isHtml)
  return {
    text: new TextDecoder(encoding).decode(bytes),
    guessedEncoding: isGuessed ? encoding : undefined,
  }
}

const DECODE_CHUNK_BYTES = 64 * 1024

/** Decodes `bytes` in chunks, because a whole string takes up to twice their size. */
export function* decodeChunks(bytes: Uint8Array, encoding: string): Generator<string> {
  const decoder = new TextDecoder(encoding)
  for (let offset = 0; offset < bytes.length; offset += DECODE_CHUNK_BYTES)
    yield decoder.decode(bytes.subarray(offset, offset + DECODE_CHUNK_BYTES), { stream: true })
  yield decoder.decode()
}
