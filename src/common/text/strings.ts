/** Truncates `text` to at most `length` UTF-16 units, including a final ellipsis. */
export function truncateText(text: string, length: number): string {
  return text.length <= length
    ? text
    : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`
}

/** Returns `text` as one line without control characters, which JSON escapes as six units each. */
export const collapseWhitespace = (text: string): string =>
  text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()

/** Quotes and truncates a caller's `name` for an error message. */
export const quoteName = (name: string): string => `'${truncateText(name, 60)}'`

export const formatCount = (count: number): string => count.toLocaleString('en-US')

export const formatCountWithNoun = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`
