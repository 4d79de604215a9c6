export type Script = 'superscript' | 'subscript'

/** These read the same on the baseline. */
const UNMARKED_SUPERSCRIPT = /^(?:st|nd|rd|th|er|[®™©°*†‡]+)?$/

/**
 * Marks raised or lowered `text`, so that it does not join the number before it: `10^6`, `101_2`.
 * A subscript after a letter stays unmarked, so that a search for `CO2` finds it.
 */
export function markScript(text: string, script: Script, precedingText: string): string {
  const content = text.trim()
  const isUnmarked =
    script === 'superscript'
      ? UNMARKED_SUPERSCRIPT.test(content)
      : !content || !/\d/.test(precedingText.slice(-1))
  if (isUnmarked) return text
  const operand =
    /^[-−]?[\p{L}\p{N}]+$/u.test(content) || /^\(.*\)$/.test(content) ? content : `(${content})`
  return text.replace(content, () => (script === 'superscript' ? '^' : '_') + operand)
}

/** Encloses struck-out `text` in `~~`, with its outer whitespace outside. */
export function markStruck(text: string): string {
  const content = text.trim()
  return content ? text.replace(content, () => `~~${content}~~`) : text
}
