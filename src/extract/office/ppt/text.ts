import type { Buffer } from 'node:buffer'
import type { TextBudget } from '../../limits.ts'
import { formatListNumber } from '../../rich-text/list-numbers.ts'
import { encodeRun } from '../../rich-text/runs.ts'
import { findRange } from '../ranges.ts'
import { type BinaryRecord, findRecord } from '../records.ts'
import { applyStyle, formatLink } from '../render-document.ts'
import { type Numbering, readNumberings, readTextStyles } from './text-styles.ts'

export const TEXT_HEADER = 0x0f9f
export const NUMBERING_ATOM = 0x0fac
const UTF16_TEXT = 0x0fa0
const LATIN1_TEXT = 0x0fa8
const TEXT_STYLES = 0x0fa1
const LINK_ATOM = 0x0ff3
const LINK_RANGE = 0x0fdf
/** Slide number, date, header and footer fields. Each is stored as an asterisk. */
const FIELD_TYPES = [0x0fd8, 0x0ff7, 0x0ff8, 0x0ff9, 0x0ffa, 0x1015]
const TITLE_TYPES = [0, 6]
/** The placeholders that have bullets by default. */
const BODY_TYPES = [1, 7, 8]
/** By scheme: the number's format, between its prefix and its suffix. */
const NUMBERING_SCHEMES = (
  'lowerAlpha. upperAlpha. decimal) decimal. (lowerRoman) lowerRoman) lowerRoman. upperRoman. ' +
  '(lowerAlpha) lowerAlpha) (upperAlpha) upperAlpha) (decimal) decimal (upperRoman) upperRoman)'
).split(' ')

export interface TextContext {
  fonts: string[]
  /** Link addresses by id. */
  links: Map<number | undefined, string>
  budget: TextBudget
}

/** Returns the Markdown of the `records` that start with one text header. */
export function renderText(
  records: BinaryRecord[],
  numberingAtom: Buffer | undefined,
  context: TextContext,
): string {
  const findBody = (type: number): Buffer | undefined =>
    records.find((record) => record.type === type)?.body
  const text =
    findBody(UTF16_TEXT)?.toString('utf16le') ?? findBody(LATIN1_TEXT)?.toString('latin1') ?? ''
  if (text === '*' && FIELD_TYPES.some(findBody)) return ''
  const textType = findBody(TEXT_HEADER)?.[0] ?? -1
  const { paragraphs, characters } = readTextStyles(
    findBody(TEXT_STYLES),
    text.length,
    context.fonts,
  )
  const numberings = readNumberings(numberingAtom)
  const links = records.flatMap(({ type, body }, index) => {
    if (type !== LINK_RANGE) return []
    const address = context.links.get(
      findRecord(records[index - 1]?.body, LINK_ATOM)?.readUInt32LE(4),
    )
    return address ? { start: body.readUInt32LE(), end: body.readUInt32LE(4), address } : []
  })
  const renderRange = (start: number, end: number): string => {
    let markdown = ''
    for (let position = start; position < end;) {
      const run = findRange(characters, position)
      const link = findRange(links, position)
      const address = link && link.start <= position ? link.address : undefined
      const runEnd = Math.min(end, run?.end ?? end, (address ? link?.end : link?.start) ?? end)
      const runText = applyStyle(
        encodeRun(text.slice(position, runEnd), run?.format ?? {}),
        run?.style ?? {},
      )
      markdown += context.budget.consumeText(address ? formatLink(runText, address) : runText)
      position = runEnd
    }
    return markdown.replaceAll('\v', '\n').trim()
  }
  const counters: (Numbering & { count: number })[] = []
  let markdown = ''
  let isInList = false
  for (const { 0: paragraph, index } of text.matchAll(/[^\r]+/g)) {
    const content = renderRange(index, index + paragraph.length)
    if (!content) continue
    const { level = 0, hasBullet = BODY_TYPES.includes(textType) } =
      findRange(paragraphs, index) ?? {}
    const numbering = hasBullet
      ? numberings[findRange(characters, index)?.numberingIndex ?? 0]
      : undefined
    const label = countParagraph(counters, level, numbering) ?? '-'
    markdown += hasBullet && isInList ? '\n' : '\n\n'
    if (TITLE_TYPES.includes(textType)) markdown += `## ${content.replaceAll('\n', ' ')}`
    else markdown += hasBullet ? `${'  '.repeat(level)}${label} ${content}` : content
    isInList = hasBullet
  }
  return markdown.trim()
}

/** Advances the counter of `level`, and returns the label of a numbered paragraph. */
function countParagraph(
  counters: (Numbering & { count: number })[],
  level: number,
  numbering: Numbering | undefined,
): string | undefined {
  const previous = counters[level]
  counters.length = level
  if (!numbering) return undefined
  const { scheme, start } = numbering
  const count = previous?.scheme === scheme && previous.start === start ? previous.count + 1 : 0
  counters[level] = { scheme, start, count }
  return (NUMBERING_SCHEMES[scheme] ?? 'decimal.').replace(/\w+/, (format) =>
    formatListNumber(start + count, format),
  )
}
