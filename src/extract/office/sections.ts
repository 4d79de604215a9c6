import { hasOnlyPlaceholders } from '../../common/text/placeholders.ts'
import { decodeRuns } from '../rich-text/runs.ts'

type Heading = 'Text boxes' | 'Page headers' | 'Page footers' | 'Comments'

/** The content of a document that is outside its body, as fragments in the document's format. */
export type Sections = Partial<Record<Heading, string[]>>

/** Each conversion instantiates the converter, so their number is bounded. */
const MAX_SOURCES_PER_SECTION = 1000

/**
 * Returns `body` followed by each section that has text, under its heading. Duplicates are removed,
 * because a document repeats its headers and footers in each of its page layouts. The markers of
 * `encodeRun` are decoded.
 */
export function appendSections(
  body: string,
  sections: Sections,
  convertSource: (source: string) => string,
): string {
  const blocks = Object.entries(sections).flatMap(([heading, sources]) => {
    const uniqueSources = [...new Set(sources)]
    const texts = new Set(
      uniqueSources.slice(0, MAX_SOURCES_PER_SECTION).map((source) => {
        try {
          const text = convertSource(source).trim()
          // Most often a logo.
          return hasOnlyPlaceholders(text) ? '' : text
        } catch {
          return '(unreadable)'
        }
      }),
    )
    texts.delete('')
    const omittedCount = uniqueSources.length - MAX_SOURCES_PER_SECTION
    if (omittedCount > 0) texts.add(`(${omittedCount} more are not read.)`)
    return texts.size ? [`## ${heading}`, ...texts] : []
  })
  const text = decodeRuns([body.trim(), ...blocks].filter(Boolean).join('\n\n'))
  return hasOnlyPlaceholders(text) ? '' : text
}
