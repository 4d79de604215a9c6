import type { ComponentChildren } from 'preact'
import type { Added } from '../../client/index.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'

/** Shows that a file awaits OCR or has no text. Renders nothing for a readable file. */
export function FileStateBadge({
  pendingPageCount,
  unreadable,
}: Pick<Added, 'pendingPageCount' | 'unreadable'>): ComponentChildren {
  if (pendingPageCount) {
    return (
      <span class="badge" role="status" title="OCR is reading this file">
        OCR: {formatCountWithNoun(pendingPageCount, 'page')} left
      </span>
    )
  }
  return (
    unreadable && (
      <span class="badge" title={unreadable.problem}>
        Unreadable
      </span>
    )
  )
}
