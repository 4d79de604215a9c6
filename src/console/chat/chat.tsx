import { MessageSquare } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import type { AssistantStatus } from '../../wire/workspace.ts'
import { useConversation } from '../state/active-conversation.ts'
import { useQuery } from '../state/queries.ts'
import { createUserClient } from '../state/session.ts'
import { EmptyState } from '../ui/empty-state.tsx'
import { ErrorMessage } from '../ui/error-message.tsx'
import { QueryResult } from '../ui/query-result.tsx'
import { ApprovalCard } from './approval-card.tsx'
import { Composer } from './composer.tsx'
import { AssistantMessage, HistoryList, ToolStatus } from './history-list.tsx'
import { SourcePanel } from './source-panel.tsx'
import { useChat } from './use-chat.ts'

const AUTO_SCROLL_THRESHOLD_PX = 80

export function Chat(): ComponentChildren {
  const { user } = useConversation()
  const modelQuery = useQuery(
    () => createUserClient(user).connection.json<AssistantStatus>('GET', '/v1/assistant'),
    [],
  )
  const { entries, omitted, parts, isAnswering, error, sendMessage } = useChat(
    modelQuery.data?.configured ?? false,
  )
  const [openCitation, setOpenCitation] = useState<number>()
  // Memoized, so that a streamed text delta does not re-render the history.
  const historyList = useMemo(
    () => <HistoryList entries={entries ?? []} viewer={user} onCite={setOpenCitation} />,
    [entries],
  )
  const citations = parts.flatMap((part) => (part.type === 'citation' ? part.number : []))
  const scrollerRef = useRef<HTMLDivElement>(null)
  // Scrolls to new content, unless the user has scrolled up.
  const autoScrollRef = useRef(true)
  useLayoutEffect(() => {
    if (autoScrollRef.current)
      scrollerRef.current?.scrollTo({ top: scrollerRef.current.scrollHeight })
  }, [entries, parts, modelQuery.data?.configured])
  function handleScroll({ scrollHeight, scrollTop, clientHeight }: HTMLElement): void {
    autoScrollRef.current = scrollHeight - scrollTop - clientHeight < AUTO_SCROLL_THRESHOLD_PX
  }
  function handleSend(message: string): Promise<void> {
    autoScrollRef.current = true
    return sendMessage(message)
  }

  return (
    <div class="chat">
      <div class="chat-main">
        <div
          class="chat-scroll"
          ref={scrollerRef}
          onScroll={(event) => handleScroll(event.currentTarget)}
        >
          <div class="messages" role="log" aria-label="Messages" aria-busy={isAnswering}>
            <QueryResult query={{ data: entries, error }}>
              {(visibleEntries) => (
                <>
                  {omitted && (
                    <p class="muted">Not shown: {formatCountWithNoun(omitted, 'older message')}.</p>
                  )}
                  {historyList}
                  {visibleEntries.length === 0 && (
                    <EmptyState icon={MessageSquare} title="Nothing has been said yet">
                      <p>Answers cite the attachments, and use only what {user} may see.</p>
                    </EmptyState>
                  )}
                </>
              )}
            </QueryResult>
            {parts.map((part, index) => {
              if (part.type === 'text')
                return (
                  <AssistantMessage
                    key={index}
                    text={part.text}
                    citations={citations}
                    onCite={setOpenCitation}
                  />
                )
              if (part.type === 'tool') return <ToolStatus key={index} {...part} />
              if (part.type === 'error') return <ErrorMessage key={index} error={part.error} />
              if (part.type === 'approval') return <ApprovalCard key={part.call} approval={part} />
              return null
            })}
            {isAnswering && <span class="typing-indicator" role="status" aria-label="Answering" />}
          </div>
        </div>
        <div class="chat-footer">
          <QueryResult query={modelQuery}>
            {({ configured, error }) =>
              configured ? (
                <Composer user={user} isAnswering={isAnswering} onSend={handleSend} />
              ) : (
                <p class="model-notice">
                  <strong>Chat needs a model.</strong> {error} The tool bench works without one.
                </p>
              )
            }
          </QueryResult>
        </div>
      </div>
      {openCitation !== undefined && (
        <SourcePanel number={openCitation} onClose={() => setOpenCitation(undefined)} />
      )}
    </div>
  )
}
