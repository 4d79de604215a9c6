import { Buffer } from 'node:buffer'
import { decompressRTF } from '@kenjiuno/decompressrtf'
import msgReaderModule, { type FieldsData } from '@kenjiuno/msgreader'
import { deEncapsulateSync } from 'rtf-stream-parser'
import { decodeText, detectEncoding } from '../../common/text/encoding.ts'
import { toBuffer } from '../../common/xml.ts'
import { createCorruptFileError } from '../errors.ts'
import { assertSizeLimit, MB } from '../limits.ts'
import type { Container } from '../types.ts'
import { convertMessage, formatMailbox, type Message, type MessageAttachment } from './message.ts'

// The module is CommonJS, and bundlers differ in whether they unwrap its default export.
const MsgReader =
  (msgReaderModule as { default?: typeof msgReaderModule }).default ?? msgReaderModule
type Reader = InstanceType<typeof MsgReader>

/** The library's internal reader of the compound file. */
interface SectorReader {
  getNextBlockInner(...args: unknown[]): number
  ds: { _trimAlloc(): void }
}

const ANSI_STRING_TYPE = 0x1e
/** The smallest sector has 64 bytes, and none is read more than a few times. */
const MIN_BYTES_PER_STEP = 8
const UTF8_CODE_PAGE = 65001
/** The decompressor returns an array of numbers, up to 8 times as long as its input. */
const MAX_COMPRESSED_RTF_BYTES = MB
/** The code pages for which `TextDecoder` has no label of the form `windows-N`. */
const ENCODING_LABELS: Record<string, string> = {
  932: 'shift_jis',
  936: 'gbk',
  949: 'euc-kr',
  950: 'big5',
  20127: 'ascii',
  [UTF8_CODE_PAGE]: 'utf-8',
}

const getEncodingLabel = (codePage: number | string): string =>
  ENCODING_LABELS[codePage] ?? `windows-${codePage}`

/** Opens an Outlook `.msg` file: a mail, an appointment or a contact. */
export async function openOutlookMessage(bytes: Uint8Array): Promise<Container> {
  const reader = createReader(bytes)
  const fields = reader.getFileData()
  if (fields.error) throw createCorruptFileError()
  return convertMessage({
    subject: fields.subject,
    headers: formatHeaders(fields),
    ...(await readBody(fields)),
    attachments: (fields.attachments ?? []).map((file) => toMessageAttachment(reader, file)),
  })
}

/** A message that is not Unicode is parsed twice, because its code page is one of its fields. */
function createReader(bytes: Uint8Array): Reader {
  const ansiStrings: Uint8Array[] = []
  const probe = createBoundedReader(bytes)
  probe.parserConfig = {
    propertyObserver(_fields, tag, raw) {
      if (raw && (tag & 0xffff) === ANSI_STRING_TYPE) ansiStrings.push(raw)
    },
  }
  const { messageCodepage } = probe.getFileData()
  if (ansiStrings.length === 0) return probe
  const ansiEncoding = messageCodepage
    ? getEncodingLabel(messageCodepage)
    : detectEncoding(Buffer.concat(ansiStrings).filter(Boolean)).encoding
  const reader = createBoundedReader(bytes)
  reader.parserConfig = { ansiEncoding }
  return reader
}

/**
 * The library follows a cyclic chain of sectors forever, so this counts its steps through
 * an internal method, which is why package.json pins the version.
 */
function createBoundedReader(bytes: Uint8Array): Reader {
  const reader = new MsgReader(new DataView(bytes.buffer, bytes.byteOffset, bytes.length))
  const sectors: SectorReader = Reflect.get(reader, 'reader')
  // It would copy the whole file if `bytes` is a view of a larger buffer.
  sectors.ds._trimAlloc = () => {}
  const getNextSector = sectors.getNextBlockInner.bind(sectors)
  let remainingSteps = bytes.length / MIN_BYTES_PER_STEP
  sectors.getNextBlockInner = (...args) => {
    if (remainingSteps-- < 0) throw createCorruptFileError()
    return getNextSector(...args)
  }
  return reader
}

function formatHeaders(fields: FieldsData): Message['headers'] {
  // Within Exchange, the plain address is a directory path such as "/O=EXAMPLE/CN=KIM".
  const selectAddress = (...addresses: (string | undefined)[]): string | undefined =>
    addresses.find((address) => address?.includes('@'))
  const formatRecipients = (type: FieldsData['recipType']): string =>
    (fields.recipients ?? [])
      .filter(({ recipType = 'to' }) => recipType === type)
      .map(({ name, smtpAddress, email }) => formatMailbox(name, selectAddress(smtpAddress, email)))
      .join(', ')
  const sender = selectAddress(fields.senderSmtpAddress, fields.senderEmail)
  return {
    From: formatMailbox(fields.senderName, sender),
    To: formatRecipients('to'),
    Cc: formatRecipients('cc'),
    Bcc: formatRecipients('bcc'),
    Date: fields.clientSubmitTime ?? fields.messageDeliveryTime,
    Start: fields.apptStartWhole,
    End: fields.apptEndWhole,
    Location: fields.apptLocation,
    Recurrence: fields.apptRecur && 'recurring (the pattern is not read)',
    Company: fields.companyName,
    'Job title': fields.title,
    Email: fields.email1EmailAddress,
    'Business phone': fields.businessTelephoneNumber,
    'Mobile phone': fields.mobileTelephoneNumber,
    'Home phone': fields.homeTelephoneNumber,
    Address: fields.postalAddress,
  }
}

async function readBody(fields: FieldsData): Promise<Pick<Message, 'plainText' | 'html'>> {
  const { body: plainText, bodyHtml, html, compressedRtf, internetCodepage } = fields
  if (bodyHtml) return { plainText, html: bodyHtml }
  if (html) {
    const contentType = internetCodepage === UTF8_CODE_PAGE ? 'text/html; charset=utf-8' : undefined
    return { plainText, html: decodeText(html, contentType, true).text }
  }
  if (!compressedRtf) return { plainText }
  try {
    return await readRtfBody(toBuffer(compressedRtf), plainText)
  } catch (error) {
    // Outlook derives the plain body from the RTF, so only formatting is lost.
    if (plainText) return { plainText }
    throw error
  }
}

/** Outlook usually stores an HTML body only inside RTF. */
async function readRtfBody(
  compressedRtf: Buffer,
  plainText?: string,
): Promise<Pick<Message, 'plainText' | 'html'>> {
  assertSizeLimit('The compressed body is', compressedRtf.length, MAX_COMPRESSED_RTF_BYTES)
  // The decompressor trusts the length in the header.
  if (compressedRtf.readUInt32LE(0) > compressedRtf.length) throw createCorruptFileError()
  const rtf = Buffer.from(decompressRTF([...compressedRtf]))
  if (!/\\from(?:html|text)/.test(rtf.toString('latin1', 0, 200)))
    return { plainText: plainText || (await import('../office/rtf/rtf.ts')).convertRtf(rtf) }
  const { mode, text } = deEncapsulateSync(rtf, {
    decode: (buffer, encoding) =>
      new TextDecoder(getEncodingLabel(encoding.replace(/^cp/, ''))).decode(buffer),
    warn() {},
  })
  return mode === 'html' ? { plainText, html: String(text) } : { plainText: String(text) }
}

function toMessageAttachment(reader: Reader, file: FieldsData): MessageAttachment {
  const name = file.fileName || file.fileNameShort || file.name || 'unnamed'
  // A link to a file on a server has neither.
  const hasContent = file.innerMsgContent || file.dataId !== undefined
  return {
    name: file.innerMsgContent ? `${file.name || 'message'}.msg` : name,
    contentType: file.attachMimeTag,
    contentId: file.pidContentId,
    isInline: Boolean(file.attachmentHidden),
    byteCount: file.contentLength,
    getBytes: () => (hasContent ? reader.getAttachment(file).content : new Uint8Array()),
  }
}
