import { splitText } from '../common/text/passages.ts'
import { collapseWhitespace } from '../common/text/strings.ts'
import { splitWords } from './analyzer.ts'
import type { Matcher } from './matcher.ts'
import { scoreTexts, type Weights } from './ranker.ts'

/** An excerpt is this many adjacent segments, so that a match is rarely at its edge. */
const SEGMENTS_PER_EXCERPT = 3
const MAX_SEGMENT_LENGTH = 130

/** Returns the part of `texts` that matches best, or the start of the first if none matches. */
export function selectExcerpt(texts: string[], weights: Weights, matchText: Matcher): string {
  const title = matchText('')
  const excerpts = texts.flatMap((text) => {
    const segments = splitText(text, MAX_SEGMENT_LENGTH)
    return segments.flatMap((segment, start) => {
      const excerpt = segments.slice(start, start + SEGMENTS_PER_EXCERPT).join('')
      const { positions } = matchText(excerpt)
      // An excerpt begins with a match, so that it does not open with another subject.
      const leadingCount = positions.size && splitWords(segment).length
      if (!positions.values().some(([first = 0]) => first < leadingCount)) return []
      // Without its length, a short field does not win over the sentence that explains it.
      return { text: excerpt, title, body: { positions, tokens: [] } }
    })
  })
  const scores = scoreTexts(weights, excerpts)
  const best = excerpts[scores.indexOf(Math.max(...scores))]?.text
  const [start = ''] = splitText(texts[0] ?? '', SEGMENTS_PER_EXCERPT * MAX_SEGMENT_LENGTH)
  return collapseWhitespace(best ?? start)
}
