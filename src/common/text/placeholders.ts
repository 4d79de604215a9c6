import { collapseWhitespace } from './strings.ts'

type UnreadContent =
  'picture' | 'picture or linked data' | 'chart' | 'embedded object' | 'form control'

export const EMPTY_FIELD = '(not filled in)'

/** A placeholder without a description, a line break in a cell, or any letter or digit. */
const TEXT_TOKEN = /\((?:picture|chart|embedded object|form control) not read\)|<br>|[\p{L}\p{N}]/gu

/** Returns the text that stands for content which cannot be converted. */
export function formatPlaceholder(content: UnreadContent, description = ''): string {
  const text = collapseWhitespace(description)
  return `(${content} not read${text && `: ${text}`})`
}

/** Whether `markdown` has placeholders and no other text, as a scanned document does. */
export function hasOnlyPlaceholders(markdown: string): boolean {
  let hasPlaceholder = false
  for (const [token] of markdown.matchAll(TEXT_TOKEN)) {
    if (token.startsWith('(')) hasPlaceholder = true
    else if (token !== '<br>') return false
  }
  return hasPlaceholder
}

export const CHECKED = '☒'
export const UNCHECKED = '☐'

export const formatCheckbox = (isChecked: boolean): string => (isChecked ? CHECKED : UNCHECKED)
