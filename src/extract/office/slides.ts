import { hasOnlyPlaceholders } from '../../common/text/placeholders.ts'
import { truncateText } from '../../common/text/strings.ts'
import { decodeRuns, HIDDEN_MARKER, SEPARATOR } from '../rich-text/runs.ts'
import type { Content } from '../types.ts'

/** Every slide can refer to one footer. */
const MAX_FOOTER_LENGTH = 500

export interface SlideDetails {
  isHidden: boolean
  comments: { author: string; text: string }[]
  hasHiddenText?: boolean
  footer?: string
}

export interface Slide extends SlideDetails {
  /** Markdown with the markers of `encodeRun`. */
  text: string
}

/** The converter concatenates slides, so each gets this text, with its index, to split on. */
export const formatSlideMarker = (index: number): string => SEPARATOR + index + SEPARATOR

/** Splits the converter's output at the slide markers, which are indexes of `details`. */
export function splitSlides(markdown: string, details: SlideDetails[]): Slide[] {
  const [, ...segments] = markdown
    .replaceAll(HIDDEN_MARKER, '')
    .split(/^[^\ufdd5\n]*\ufdd5(\d+)\ufdd5.*$/m)
  return segments.flatMap((index, segmentIndex) => {
    const slide = segmentIndex % 2 === 0 && details[Number(index)]
    return slide ? { ...slide, text: segments[segmentIndex + 1] ?? '' } : []
  })
}

export function buildPresentation(slides: Slide[]): Content {
  const texts = slides.map(({ text, isHidden, comments, hasHiddenText, footer = '' }) => {
    const blocks = [
      isHidden && '(hidden slide)',
      text.trim(),
      footer.trim() && `Footer: ${truncateText(footer.trim(), MAX_FOOTER_LENGTH)}`,
      ...comments.map(({ author, text }) => `Comment${author && ` by ${author}`}: ${text}`),
    ]
    return decodeRuns(blocks.filter(Boolean).join('\n\n') + (hasHiddenText ? HIDDEN_MARKER : ''))
  })
  const isBlank = hasOnlyPlaceholders(texts.join(''))
  return { unit: 'slide', pages: texts.map((text) => ({ text: isBlank ? '' : text })) }
}
