import { Check, CircleSlash, Ellipsis, LoaderCircle, Lock } from 'lucide-preact'
import { type ComponentChildren, Fragment } from 'preact'
import type { HistoryEntry } from '../../client/index.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import type { ChatEventData } from '../../wire/chat-events.ts'
import { JsonView } from '../ui/json-view.tsx'
import { Markdown, type MarkdownProps } from './markdown.tsx'

const WITHHELD_LABELS = { user: 'A message', assistant: 'An answer', tool: 'A tool call' }

export const AssistantMessage = (props: MarkdownProps): ComponentChildren => (
  <article aria-label="Answer">
    <Markdown {...props} />
  </article>
)

export function ToolStatus({ label, state, ok }: ChatEventData['tool']): ComponentChildren {
  const resultIcon = ok === false ? <CircleSlash /> : <Check />
  return (
    <p class="tool-status">
      {state === 'running' ? <LoaderCircle class="spinning" /> : resultIcon}
      <bdi>{label}</bdi>
      {ok === false && <span class="badge danger">not done</span>}
    </p>
  )
}

function HistoryItem({
  entry,
  viewer,
  onCite,
}: {
  entry: HistoryEntry
  viewer: string
  onCite(number: number): void
}): ComponentChildren {
  if ('withheld' in entry) {
    return (
      <p class="withheld" data-role={entry.role}>
        <Lock />
        {WITHHELD_LABELS[entry.role]} is withheld from {viewer}
      </p>
    )
  }
  if (entry.role === 'assistant')
    return <AssistantMessage text={entry.content} citations={entry.citations} onCite={onCite} />
  if (entry.role === 'tool') {
    const { name, arguments: args, content, label, user } = entry
    const isFailed = 'ok' in content && content.ok === false
    return (
      <details class="tool-call">
        <summary class="tool-status">
          {isFailed ? <CircleSlash /> : <Check />}
          <bdi>{label}</bdi>
          {user !== viewer && <small>for {user}</small>}
          {isFailed && <span class="badge danger">not done</span>}
        </summary>
        <JsonView value={{ tool: name, arguments: args, history: content }} />
      </details>
    )
  }
  return (
    <article class="user-message" data-own={entry.user === viewer}>
      <small>{entry.user}</small>
      <p dir="auto">{entry.content}</p>
    </article>
  )
}

interface Props {
  entries: HistoryEntry[]
  viewer: string
  onCite(number: number): void
}

const VISIBLE_CALL_COUNT = 3

/** Collapses long sequences of tool calls, such as the playground's, so messages stay in view. */
export function HistoryList({ entries, ...itemProps }: Props): ComponentChildren {
  const groups: HistoryEntry[][] = []
  for (const entry of entries) {
    const group = groups.at(-1)
    if (entry.role === 'tool' && group?.[0]?.role === 'tool') group.push(entry)
    else groups.push([entry])
  }
  const renderEntries = (slice: HistoryEntry[]): ComponentChildren =>
    slice.map((entry, index) => <HistoryItem key={index} entry={entry} {...itemProps} />)
  return groups.map((group, index) => {
    const collapsedCount =
      group.length > VISIBLE_CALL_COUNT + 1 ? group.length - VISIBLE_CALL_COUNT : 0
    return (
      <Fragment key={index}>
        {collapsedCount > 0 && (
          <details class="tool-call">
            <summary class="tool-status">
              <Ellipsis />
              {formatCountWithNoun(collapsedCount, 'earlier call')}
            </summary>
            <div class="stack collapsed-calls">{renderEntries(group.slice(0, collapsedCount))}</div>
          </details>
        )}
        {renderEntries(group.slice(collapsedCount))}
      </Fragment>
    )
  })
}
