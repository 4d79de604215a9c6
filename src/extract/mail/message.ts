import { collapseWhitespace } from '../../common/text/strings.ts'
import { listEntryNames } from '../containers/names.ts'
import type { Container, ContainerEntry } from '../types.ts'
import { selectBody } from './body.ts'
import { findImageUsages, isLogo } from './logos.ts'

export interface MessageAttachment extends Omit<ContainerEntry, 'readBytes'> {
  contentId?: string
  /** Whether the sender marked it as part of the body. */
  isInline: boolean
  getBytes(): Uint8Array
}

/** What MIME and Outlook messages have in common. */
export interface Message {
  subject?: string
  /** The lines after the subject, by label. An empty one is omitted. */
  headers: Record<string, string | undefined>
  plainText?: string
  html?: string
  language?: string
  attachments: MessageAttachment[]
}

const SIGNATURE_TYPE = /^application\/(?:(?:x-)?pkcs7|pgp)-signature$/i

export const formatMailbox = (name?: string, address?: string): string =>
  name && address && name !== address ? `${name} <${address}>` : ((address || name) ?? '')

/** The message's own page has its headers, the names of all its attachments, and its body. */
export async function convertMessage(message: Message): Promise<Container> {
  const { subject, language, attachments, html = '' } = message
  const usages = findImageUsages(attachments.length ? html : '')
  const entries = attachments.map(({ contentId = '', isInline, getBytes, ...entry }) => {
    const usage = usages.get(contentId.replace(/^<|>$/g, ''))
    const isSkipped =
      SIGNATURE_TYPE.test(entry.contentType ?? '') ||
      ((isInline || usage !== undefined) && isLogo(entry.name, getBytes(), usage))
    return { ...entry, isSkipped, readBytes: async () => getBytes() }
  })
  const formatNames = (isSkipped: boolean): string =>
    listEntryNames(entries.filter((entry) => entry.isSkipped === isSkipped)).join(', ')
  const headerLines = Object.entries({
    Subject: subject,
    ...message.headers,
    Attachments: formatNames(false),
    'Logos, small pictures and digital signatures (not read)': formatNames(true),
  }).flatMap(([label, value]) => (value ? `${label}: ${collapseWhitespace(value)}` : []))
  const text = [headerLines.join('\n'), await selectBody(message.plainText, html)]
    .filter(Boolean)
    .join('\n\n')
  return { content: { pages: [{ text }], title: subject, language }, entries }
}
