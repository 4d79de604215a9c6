import { markScript, type Script } from '../../common/text/inline-notation.ts'
import { decodeSymbolFont, isSymbolFont } from '../../common/text/symbol-fonts.ts'

// The converters discard the formatting that changes what text means. So it is encoded in their
// input as Unicode noncharacters, which they pass through, and decoded from their output.

/** `raised` is a manual offset from the baseline, which is also used only to align text. */
export type Position = 'baseline' | Script | 'raised'

/** The formatting of a run of text. An absent property is inherited. */
export interface RunFormat {
  position?: Position
  font?: string
  /** In a presentation, the font of private-use characters. */
  symbolFont?: string
  isHidden?: boolean
  isDeleted?: boolean
}

/** Each is on both sides of the text that it applies to. */
export const POSITION_MARKERS = { superscript: '\ufdd0', subscript: '\ufdd1', raised: '\ufdd2' }
/** Replaces hidden text. */
export const HIDDEN_MARKER = '\ufdd3'
/** On both sides of a paragraph's number, which replaces the converter's own. */
export const LABEL_MARKER = '\ufdd4'
/** A paragraph at which the converter's output is split. */
export const SEPARATOR = '\ufdd5'

const POSITIONED_TEXT = /([\ufdd0-\ufdd2])([^\ufdd0-\ufdd2]*)\1/g
/** Punctuation, or a reference in brackets. */
const SELF_DELIMITING = /^(?:[,.]|\\?\[.*\])$/
const HIDDEN_NOTICE = '(Hidden text is omitted.)'

/** Whether `encodeRun` returns any text in `format` unchanged. */
export function isPlainFormat(format: RunFormat): boolean {
  const { position = 'baseline', font, symbolFont, isHidden, isDeleted } = format
  const hasSymbols = isSymbolFont(font) || isSymbolFont(symbolFont)
  return position === 'baseline' && !isHidden && !isDeleted && !hasSymbols
}

/** Returns the converter's input for `text` in `format`. */
export function encodeRun(text: string, format: RunFormat): string {
  const { position = 'baseline', font, symbolFont, isHidden, isDeleted } = format
  if (isDeleted) return ''
  if (isHidden) return text.trim() && HIDDEN_MARKER
  const marker = position === 'baseline' || !text.trim() ? '' : POSITION_MARKERS[position]
  const decodedText = text.replace(
    /([\uf020-\uf0ff]+)|[^\uf020-\uf0ff]+/g,
    (segment, isPrivateUse) =>
      decodeSymbolFont(segment, isPrivateUse && isSymbolFont(symbolFont) ? symbolFont : font),
  )
  return marker + decodedText + marker
}

/** Replaces the markers in a converter's output with notation such as `10^6`. */
export function decodeMarkers(markdown: string): string {
  return (
    markdown
      .replace(/\ufdd3|\xad/g, '')
      .replace(/([\ufdd0-\ufdd2])\1/g, '')
      .replace(POSITIONED_TEXT, formatPositionedText)
      .replace(/[\ufdd0-\ufdd4]/g, '')
      .replaceAll('\u2011', '-')
      .replaceAll('\uf020', ' ')
      // Codes of a symbol font that has no known mapping.
      .replace(/[\uf021-\uf0ff]/g, '\ufffd')
  )
}

/** `decodeMarkers` for a whole page, which ends with a notice if it had hidden text. */
export function decodeRuns(markdown: string): string {
  const text = decodeMarkers(markdown).trim()
  if (!markdown.includes(HIDDEN_MARKER)) return text
  return `${text.replace(/\n{3,}/g, '\n\n')}\n\n${HIDDEN_NOTICE}`.trim()
}

function formatPositionedText(
  match: string,
  marker: string,
  content: string,
  offset: number,
  markdown: string,
): string {
  const text = content.trim()
  if (SELF_DELIMITING.test(text)) return content
  const precedingText = markdown.slice(Math.max(0, offset - 4), offset).replace(/[*~]+$/, '')
  const isAttached = /[^\s|>]$/.test(precedingText)
  if (marker === POSITION_MARKERS.raised && !(isAttached && /^(?=.*\d)\S{1,5}$/.test(text)))
    return content
  const script = marker === POSITION_MARKERS.subscript ? 'subscript' : 'superscript'
  const markedText = markScript(content, script, precedingText)
  // Without parentheses, the next character would join the script.
  const isContinued = /[\p{L}\p{N}]/u.test(markdown[offset + match.length] ?? '')
  return isContinued ? markedText.replace(/^(\s*[\^_])(\S*[^\s)])$/, '$1($2)') : markedText
}
