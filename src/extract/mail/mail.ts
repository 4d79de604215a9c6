import { Buffer } from 'node:buffer'
import PostalMime, { type Address, type Attachment, type Email } from 'postal-mime'
import { createEncryptedFileError } from '../errors.ts'
import { convertHtmlToText } from '../html/html.ts'
import type { Container, Content } from '../types.ts'
import { convertMessage, formatMailbox, type MessageAttachment } from './message.ts'

const ENCRYPTED_CONTENT_TYPE = /^multipart\/encrypted|smime-type="?(?:auth)?enveloped/i
const CALENDAR_TYPES = ['text/calendar', 'application/ics']
const DEFAULT_NAMES = new Map([
  ['message/rfc822', 'message.eml'],
  ['text/calendar', 'invite.ics'],
  ['application/ms-tnef', 'winmail.dat'],
])

export async function openMail(message: Uint8Array | string): Promise<Container> {
  const mail = await parseMime(message)
  const getHeader = (name: string): string | undefined =>
    mail.headers.find(({ key }) => key === name)?.value
  if (ENCRYPTED_CONTENT_TYPE.test(getHeader('content-type') ?? '')) throw createEncryptedFileError()
  return convertMessage({
    subject: mail.subject,
    headers: {
      From: formatAddresses(mail.from && [mail.from]),
      'Reply-To': formatAddresses(mail.replyTo),
      To: formatAddresses(mail.to),
      Cc: formatAddresses(mail.cc),
      Bcc: formatAddresses(mail.bcc),
      Date: getHeader('date'),
    },
    plainText: mail.text,
    html: mail.html,
    language: getHeader('content-language'),
    attachments: removeRepeatedInvitation(mail.attachments).map(toMessageAttachment),
  })
}

/** Reads a web page that is saved as one MIME file. Its other parts are styles and images. */
export async function readMhtml(message: Uint8Array | string): Promise<Content> {
  const { html, text: plainText = '', subject } = await parseMime(message)
  const { text, ...metadata } = html ? await convertHtmlToText(html) : { text: plainText }
  return { pages: [{ text }], title: subject, ...metadata }
}

function parseMime(message: Uint8Array | string): Promise<Email> {
  // The parser copies a view, but not an ArrayBuffer.
  const isWholeBuffer = typeof message !== 'string' && message.length === message.buffer.byteLength
  const input = isWholeBuffer ? (message.buffer as ArrayBuffer) : message
  return PostalMime.parse(input, { forceRfc822Attachments: true })
}

const getBytes = ({ content }: Attachment): Uint8Array =>
  content instanceof Uint8Array ? content : new Uint8Array(content as ArrayBuffer)

/** Calendars send an invitation twice: as an alternative of the body, and as a file. */
function removeRepeatedInvitation(attachments: Attachment[]): Attachment[] {
  const invitation = attachments.findLast(({ mimeType }) => CALENDAR_TYPES.includes(mimeType))
  return attachments.filter(
    (attachment) =>
      !invitation ||
      attachment === invitation ||
      Buffer.compare(getBytes(attachment), getBytes(invitation)) !== 0,
  )
}

function toMessageAttachment(attachment: Attachment): MessageAttachment {
  const { filename, mimeType, contentId, disposition, related } = attachment
  return {
    name: filename || DEFAULT_NAMES.get(mimeType) || `unnamed (${mimeType})`,
    contentType: mimeType,
    contentId,
    isInline: disposition === 'inline' || Boolean(related),
    byteCount: getBytes(attachment).length,
    getBytes: () => getBytes(attachment),
  }
}

function formatAddresses(list: Address[] = []): string {
  return list
    .flatMap((entry) => entry.group ?? [entry])
    .map(({ name, address }) => formatMailbox(name, address))
    .join(', ')
}
