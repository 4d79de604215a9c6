import { Buffer } from 'node:buffer'
import { crc32 } from 'node:zlib'
import { CFB } from '@e965/xlsx'
import { zlibSync } from 'fflate'
import { SCAN } from './scans.ts'

export interface MimePart {
  type: string
  content: string | Uint8Array
  name?: string
  contentId?: string
}

/** Returns a multipart message with the subject "Delivery". */
export function buildMail(parts: MimePart[], subtype = 'mixed'): Uint8Array {
  const renderPart = ({ type, content, name, contentId }: MimePart): string =>
    [
      `--part\r\nContent-Type: ${type}\r\nContent-Transfer-Encoding: base64\r\n`,
      name && `Content-Disposition: ${contentId ? 'inline' : 'attachment'}; filename="${name}"\r\n`,
      contentId && `Content-ID: <${contentId}>\r\n`,
      `\r\n${Buffer.from(content).toString('base64').replace(/.{76}/g, '$&\r\n')}\r\n`,
    ].join('')
  return Buffer.from(
    'From: kim@example.com\r\nSubject: Delivery\r\nMIME-Version: 1.0\r\n' +
      `Content-Type: multipart/${subtype}; boundary=part\r\n\r\n` +
      `${parts.map(renderPart).join('')}--part--\r\n`,
  )
}

/** The keys are MAPI property tags, after an optional storage. A string is stored as UTF-16. */
export function buildOutlookMessage(properties: Record<string, string | Uint8Array>): Uint8Array {
  const container: unknown = CFB.utils.cfb_new()
  CFB.utils.cfb_add(container, '/__properties_version1.0', Buffer.alloc(32))
  for (const [key, value] of Object.entries(properties)) {
    const content = typeof value === 'string' ? Buffer.from(value, 'utf16le') : Buffer.from(value)
    CFB.utils.cfb_add(container, `/${key.replace(/\w{8}$/, '__substg1.0_$&')}`, content)
  }
  return CFB.write(container, { type: 'buffer' })
}

/** Returns `SCAN` as a PNG. */
export function buildScreenshot(): Uint8Array {
  const encodeInteger = (value: number): Buffer =>
    Buffer.from(value.toString(16).padStart(8, '0'), 'hex')
  const encodeChunk = (type: string, ...data: Uint8Array[]): Buffer => {
    const body = Buffer.concat([Buffer.from(type), ...data])
    return Buffer.concat([encodeInteger(body.length - 4), body, encodeInteger(crc32(body))])
  }
  const stride = Math.ceil(SCAN.width / 8)
  const rows = Array.from({ length: SCAN.height }, (_, y) =>
    Buffer.from([0, ...SCAN.bits.slice(y * stride, (y + 1) * stride)]),
  )
  const size = [SCAN.width, SCAN.height].map(encodeInteger)
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    encodeChunk('IHDR', ...size, Uint8Array.of(1, 0, 0, 0, 0)),
    encodeChunk('IDAT', zlibSync(Buffer.concat(rows))),
    encodeChunk('IEND'),
  ])
}
