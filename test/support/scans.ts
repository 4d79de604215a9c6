import { Buffer } from 'node:buffer'
import { brotliDecompressSync } from 'node:zlib'
import { buildPdf, type DrawnPage, drawText } from './pdf-file.ts'

/** The fictional text that `SCAN` shows. */
export const SCANNED_TEXT = 'Invoice 4012 for the harbour crane\nremains unpaid since January'

const COMPRESSED_BITS = [
  'G/8dIMZP1S9H4OHoTKc8DkWV8ti5q69LgqiLWkcVnVW1WugAuftFKx0BqzR1cT4wy3e136+eff7ee988oR7SF3HoHopq',
  's0QjQiOpREIlBaZ7o1UvnUwq3giVkIHa5h0/LIJoNDT0MwfK7wbxOoQdPCE1HHFEuvJFL2weExZBcTQ2VmcOFCh7lHle',
  '2857WGT4H5TX3e5BJgp3TooIIeEJNKo8vPU9c44I6gm5eYfrsC9W5HtNgMe8AAETt7lXKQ4jb1pZBSSeLfJ6YvEj3w5G',
  'Fwit4E5lhGe/aDHyrHoVWiVPctuBgEyN+jZsuVKSbtPZz88fQ6FMkRgLWTv7OUV7UlghV0sneayM5AKtY9/P23q2a8SB',
  'u8ywGLpTgLM13GNVFPHaCPfcq2A9WxD7090aYLdGzNOWkMy61/A8mUojh1UGSFC8bY/3H5GwAodJFQxuVGmbUWEDoDc3',
  'kubFvXwd18hGWSIaYM4/z3qsdq808raUbUXADgNhSaIpwY5B/Pbb0oWkiE9hgTwi2yOMPn4mlsW38ciifxNaW//jHNGm',
  'xgQYOR+NQoTdCDwn2AH2ptXmP+PIi094qiKKf0aaVJvCydXFTXUCJskCcKITm32+FfU8Z5JQ51DRv3hmO8648xMZl1Qb',
  '4duM6Lotn+USAd5XrPDw0KNeI+GA6ypfSwhpgXwE9glMhuanGMOmlVJVdYWYHG8DtBd4G6Cuqh4ptrw8VkmrBPo1QSFe',
  'vmLhzaqMQIV5vgheyMgbV6XFKPlVMAft/BccSFB+BvyLA+4BUPgBKZ452gPFuwaN+gWFZ1y3FC6hsQk6XAcU4KqsUFEx',
  'X4dJK6+jyJvpv9DKSagKxeHEZwcFPxvuVEZxWD6CkeoYl7AEqBGeDckaiq++D+a2SyBuz5ORDK3PP0LB5Jd3Rkujgz5r',
  '1VbGMHqoIvnuqknogyKN1yLcjYpi6VLCQpgXp/tJhErfSo8uFZ4V8fNI7E6423Nmbd+vFsFD7/g2WgwJu0WRGT0CD6lb',
  'weFoseDA7mk5JcYYnHc9hJ1WBJaku6QQlb8tEnaWLZtSIKTIkQuhe4w5VYwQJWsXgT1tFOrZt17mmLnU8AihjorixK+j',
  'DC0wRI1Qx2DLJQLhIhRYZZ/DOlPwi3DyAy+LCuzkIkpgFxl74EiKrVHuX46qwcJRsSnjayYmKwJ6wIWiLnwQ6rpoW2EX',
  '5xY1V3TXcU9Vc/f/fA9fNO+5rp3sNKBACBZHKlVlVfH4AjKZxjC6vuVZ8rma5COLjTN7FDeTXNf7ZYE6AEP2fVHpU82m',
  '7D4s2YApxQfTa7N7mKWnnof19Qhnsel+4UUU',
].join('')

/** One bit for each pixel. 0 is black. */
export const SCAN = {
  width: 640,
  height: 96,
  bits: brotliDecompressSync(Buffer.from(COMPRESSED_BITS, 'base64')),
}

/** A page of 3 by 1 inches, half of which is the image `SCAN`. `stamp` is its text layer. */
export function drawScannedPage({ stamp = '', rotation = 0 } = {}): DrawnPage {
  const { width, height, bits } = SCAN
  const image = `BI /W ${width} /H ${height} /BPC 1 /CS /G /F /AHx ID ${bits.toString('hex')}> EI`
  return {
    content: `q 216 0 0 32.4 0 36 cm ${image} Q ${stamp && drawText(8, 12, stamp)}`,
    entries: `/CropBox [0 0 216 72] /Rotate ${rotation}`,
  }
}

export const buildScannedPdf = (pageCount = 1): Uint8Array =>
  buildPdf(Array.from({ length: pageCount }, () => drawScannedPage()))
