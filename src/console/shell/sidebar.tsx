import {
  Boxes,
  LogOut,
  Menu,
  Network,
  Plug,
  ScrollText,
  UserRound,
  UsersRound,
  X,
} from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { formatDateTime, formatNames } from '../format.ts'
import { listConversations } from '../state/conversations.ts'
import { useListQuery } from '../state/queries.ts'
import { buildHref, route } from '../state/route.ts'
import { type Session, signOut } from '../state/session.ts'
import { PagedResult } from '../ui/query-result.tsx'
import { Brand } from './brand.tsx'
import { CurrentUser } from './current-user.tsx'
import { NewConversationButton } from './new-conversation-button.tsx'

const ADMIN_PAGES = [
  { path: 'schema', name: 'Schema', Icon: Network },
  { path: 'nodes', name: 'Nodes', Icon: Boxes },
  { path: 'teams', name: 'Teams', Icon: UsersRound },
  { path: 'users', name: 'Users', Icon: UserRound },
  { path: 'audit', name: 'Audit', Icon: ScrollText },
  { path: 'connect', name: 'Connect', Icon: Plug },
]

export function Sidebar({ session }: { session: Session }): ComponentChildren {
  const { user } = session
  const [section, activeId] = route.value.segments
  const query = useListQuery('conversations', (cursor) => listConversations(user, cursor), [user])
  // Applies only to narrow viewports. Wider ones always show the sidebar.
  const [isExpanded, setExpanded] = useState(false)
  useEffect(() => setExpanded(false), [route.value, user])
  useEffect(() => {
    const adminPage = ADMIN_PAGES.find(({ path }) => path === section)
    document.title = `${adminPage?.name ?? 'Conversations'} · Consult`
  }, [section])
  return (
    <header class="sidebar">
      <div class="row">
        <Brand />
        <button
          type="button"
          class="icon menu-toggle"
          aria-label="Menu"
          aria-expanded={isExpanded}
          onClick={() => setExpanded(!isExpanded)}
        >
          {isExpanded ? <X /> : <Menu />}
        </button>
      </div>
      <div class="sidebar-body" data-expanded={isExpanded}>
        <CurrentUser session={session} />
        {user && !session.conversation && <NewConversationButton user={user} />}
        <nav class="conversation-list" aria-label="Conversations">
          <h2>Conversations</h2>
          <PagedResult query={query}>
            {(conversations) =>
              conversations.map(({ id, members, created }) => (
                <a
                  key={id}
                  href={buildHref(['conversations', id])}
                  aria-current={section === 'conversations' && id === activeId}
                >
                  <span class="stacked-text">
                    <span>{formatNames(members)}</span>{' '}
                    <small>{created && formatDateTime(created)}</small>
                  </span>
                </a>
              ))
            }
          </PagedResult>
          {query.data?.length === 0 && <p class="muted">None yet.</p>}
        </nav>
        {session.isAdmin && (
          <nav aria-label="Admin">
            <h2>Admin</h2>
            {ADMIN_PAGES.map(({ path, name, Icon }) => (
              <a key={path} href={buildHref([path])} aria-current={section === path}>
                <Icon />
                {name}
              </a>
            ))}
          </nav>
        )}
        <button type="button" class="sign-out" onClick={() => signOut()}>
          <LogOut />
          Sign out
        </button>
      </div>
    </header>
  )
}
