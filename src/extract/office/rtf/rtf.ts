import { Buffer } from 'node:buffer'
import { createCorruptFileError } from '../../errors.ts'
import { assertSizeLimit, MAX_DOCUMENT_PART_BYTES } from '../../limits.ts'
import { toMarkdown } from '../anydoc.ts'
import { appendSections } from '../sections.ts'
import { findGroupEnd, findGroups } from './groups.ts'
import { prepareRtf } from './prepare.ts'

/** Images and embedded objects. The start of a run is kept, since it may end a control word. */
const HEX_DATA = /(?<![\da-f\r\n])([\da-f\r\n]{64})[\da-f\r\n]{2000}[\da-f\r\n]*/gi
// The control words that open the groups which the converter skips.
const HEADER = /(?<!\\)\{\s*(?:\\\*\s*)?\\header[lrf]?(?![a-z]) ?/g
const FOOTER = /(?<!\\)\{\s*(?:\\\*\s*)?\\footer[lrf]?(?![a-z]) ?/g
const COMMENT = /(?<!\\)\{\s*(?:\\\*\s*)?\\annotation(?![a-z]) ?/g
const FONT_TABLE = /\{\s*\\fonttbl/g
const CHARSET_SETTINGS = /\\(?:ansi|mac|pca?|ansicpg\d+|deff\d+|uc\d)\b/g

export function convertRtf(bytes: Uint8Array): string {
  const source = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    .toString('latin1')
    .replace(HEX_DATA, '$1')
  assertSizeLimit('Without its pictures, the document is', source.length, MAX_DOCUMENT_PART_BYTES)
  // The converter accepts a truncated file without an error.
  if (findGroupEnd(source, 0) === undefined) throw createCorruptFileError()
  const fontTable = findGroups(source, FONT_TABLE)[0] ?? ''
  const rtf = prepareRtf(source, fontTable)
  const body = convertSource(rtf)
  // The code page of a group's text depends on the document's settings and on its font table.
  const settings = /^\{[^{}]*/.exec(rtf)?.[0].match(CHARSET_SETTINGS)?.join('') ?? ''
  const preamble = `{\\rtf1${settings}{\\fonttbl${fontTable}}`
  const sections = {
    'Page headers': findGroups(rtf, HEADER),
    'Page footers': findGroups(rtf, FOOTER),
    Comments: findGroups(rtf, COMMENT),
  }
  return appendSections(body, sections, (group) => convertSource(`${preamble}${group}}`))
}

function convertSource(rtf: string): string {
  return toMarkdown(Buffer.from(rtf, 'latin1'), 'rtf')
}
