import { ScrollText } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { formatDateTime, formatNames } from '../format.ts'
import { useListQuery } from '../state/queries.ts'
import { buildHref, navigateTo } from '../state/route.ts'
import { admin } from '../state/session.ts'
import { EmptyState } from '../ui/empty-state.tsx'
import { InlineForm } from '../ui/form.tsx'
import { Page } from '../ui/page.tsx'
import { QueryResult } from '../ui/query-result.tsx'
import { ShowMoreButton } from '../ui/show-more-button.tsx'
import { AuditTrail } from './audit-trail.tsx'

export function AuditPage({ id }: { id?: string }): ComponentChildren {
  const query = useListQuery('conversations', (cursor) => admin.listConversations({ cursor }), [])
  return (
    <Page
      title="Audit"
      description="Who did what in each conversation. Open a deleted one's trail by its id."
    >
      <QueryResult query={query}>
        {(conversations) => {
          const selectedId = id ?? conversations[0]?.id
          return (
            <div class="list-detail">
              <div class="stack">
                <nav aria-label="Everyone's conversations">
                  {conversations.map(({ id, creator, members, created }) => (
                    <a key={id} href={buildHref(['audit', id])} aria-current={id === selectedId}>
                      <span class="stacked-text">
                        <span>{formatNames(members) || `A ${creator.toLowerCase()} chat`}</span>
                        <small> {formatDateTime(created)}</small>
                      </span>
                    </a>
                  ))}
                </nav>
                <ShowMoreButton onClick={query.loadMore} />
                <InlineForm
                  name="id"
                  label="Conversation id"
                  placeholder="Conversation id"
                  submitLabel="Open"
                  onSubmit={(input) => navigateTo(['audit', encodeURIComponent(input)])}
                />
              </div>
              <div class="stack">
                {selectedId ? (
                  <AuditTrail id={selectedId} />
                ) : (
                  <EmptyState icon={ScrollText} title="No conversations yet" />
                )}
              </div>
            </div>
          )
        }}
      </QueryResult>
    </Page>
  )
}
