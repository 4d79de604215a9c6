import { Buffer } from 'node:buffer'
import iconv from 'iconv-lite'

const UNICODE_ENCODINGS: Record<number, string> = {
  1200: 'utf-16le',
  1201: 'utf-16be',
  65001: 'utf-8',
}

const getEncoding = (codePage: number): string => UNICODE_ENCODINGS[codePage] ?? String(codePage)

/**
 * The argument of SheetJS's `set_cptable`. SheetJS's own tables keep 12 MB for the life of the
 * isolate. A string as `data` has one character for each byte.
 */
export const CODE_PAGE_TABLE = {
  utils: {
    decode: (codePage: number, data: string | ArrayLike<number>): string =>
      iconv.decode(
        typeof data === 'string' ? Buffer.from(data, 'latin1') : Buffer.from(data),
        getEncoding(codePage),
        { stripBOM: false },
      ),
    encode: (codePage: number, text: string): Uint8Array =>
      iconv.encode(text, getEncoding(codePage)),
  },
}
