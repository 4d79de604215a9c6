import type { Snippet } from '../../wire/items.ts'
import type { ToolContext } from '../tool.ts'
import { type Fragment, getJsonLength, KEY_OVERHEAD_LENGTH } from './fragments.ts'

// Reserved for a snippet's number. It is at least the per-passage allowance in a file's `reach`.
const MARKER_LENGTH = 20
/** An array's two brackets and a comma. */
const ARRAY_OVERHEAD_LENGTH = 3
const BRACKETED_NUMBER = /(?<![\w\])\\])\[(\d{1,4})\]/g

/** Returns the page heading and table header for a passage that does not continue `previous`. */
function buildPassagePrefix({ path, index, passage }: Fragment, previous?: Fragment): string {
  if (!passage) return ''
  const isSameText = previous?.path === path
  if (isSameText && previous.index === index - 1 && previous.passage?.page === passage.page)
    return ''
  const heading = passage.heading ? `--- ${passage.heading} ---\n` : ''
  return `${isSameText ? '\n\n' : ''}${heading}${passage.header ?? ''}`
}

/** Escapes a cited document's own "[12]", which the model would cite as another snippet. */
function escapePassageText({ passage, source }: Fragment): string {
  const text = passage?.text ?? ''
  return source ? text.replace(BRACKETED_NUMBER, '\\[$1\\]') : text
}

/** Returns the JSON length that `fragment` adds after `previous`, including any new keys. */
function measureFragment(fragment: Fragment, previous?: Fragment): number {
  const { path, passage, value } = fragment
  const content = passage
    ? buildPassagePrefix(fragment, previous) + escapePassageText(fragment)
    : value
  let length = getJsonLength(content) + (passage ? MARKER_LENGTH : 1)
  const firstNewDepth = path.findIndex((key, depth) => key !== previous?.path[depth])
  for (const key of firstNewDepth < 0 ? [] : path.slice(firstNewDepth)) {
    length +=
      typeof key === 'number' ? ARRAY_OVERHEAD_LENGTH : getJsonLength(key) + KEY_OVERHEAD_LENGTH
  }
  return length
}

/** Returns the leading fragments whose JSON fits in `maxLength`, and always the first one. */
export function takeWithinLimit(fragments: Fragment[], maxLength: number): Fragment[] {
  let length = 0
  const end = fragments.findIndex((fragment, index) => {
    length += measureFragment(fragment, fragments[index - 1])
    return length > maxLength && index > 0
  })
  return end < 0 ? fragments : fragments.slice(0, end)
}

/** Joins the passages of each text into one value, and registers a snippet for each cited one. */
export function renderFragments(
  context: ToolContext,
  fragments: Fragment[],
): Pick<Fragment, 'path' | 'value'>[] {
  return [...Map.groupBy(fragments, ({ path }) => path)].map(([path, group]) => {
    if (!group[0]?.passage) return { path, value: group[0]?.value }
    const texts = group.map(
      (fragment, index) =>
        buildPassagePrefix(fragment, group[index - 1]) +
        registerCitation(context, fragment) +
        escapePassageText(fragment),
    )
    return { path, value: texts.join('') }
  })
}

/** Registers a cited passage as a snippet and returns its marker. Otherwise returns ''. */
function registerCitation(context: ToolContext, { passage, source }: Fragment): string {
  const quote = passage?.text.trim()
  if (!passage || !source || !quote) return ''
  context.onCitedPassage?.(passage, source.id)
  const { page, endPage = page } = passage
  const citation = { id: source.id, title: source.title, page, endPage, quote }
  return `[${registerSnippet(context, source.rowId, citation)}] `
}

/** Adds `citation` to the conversation and to the response, and returns its number. */
export function registerSnippet(
  context: ToolContext,
  rowId: number,
  citation: Omit<Snippet, 'number'>,
): number {
  const number = context.conversation.registerSnippet(rowId, citation)
  if (!context.snippets.some((snippet) => snippet.number === number))
    context.snippets.push({ number, ...citation })
  return number
}
