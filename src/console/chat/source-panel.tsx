import { X } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { ConsultError, path } from '../../client/index.ts'
import type { SnippetPage } from '../../wire/items.ts'
import type { PageImage } from '../../wire/tools.ts'
import { formatPageRange } from '../format.ts'
import { useConversation } from '../state/active-conversation.ts'
import { usePagedQuery, useQuery } from '../state/queries.ts'
import { createUserClient } from '../state/session.ts'
import { IconButton } from '../ui/icon-button.tsx'
import { PagedResult, QueryResult } from '../ui/query-result.tsx'
import { PageCanvas } from './page-image.tsx'
import { SheetTable } from './sheet-table.tsx'

const scrollToElement = (element: Element | null): void =>
  element?.scrollIntoView({ block: 'nearest' })

function CitedImage({ number, label }: { number: number; label: string }): ComponentChildren {
  const { id, user } = useConversation()
  const imagePath = path`/v1/conversations/${id}/snippets/${number}/image`
  const query = useQuery<{ images: PageImage[] }>(
    () => createUserClient(user).connection.json('GET', imagePath),
    [number],
  )
  return (
    <QueryResult query={query}>
      {({ images: [image] }) => image && <PageCanvas image={image} label={label} />}
    </QueryResult>
  )
}

function CitedSheet({ pages }: { pages: SnippetPage[] }): ComponentChildren {
  const [{ snippet, sheet, citedRows, passages }] = pages as [SnippetPage]
  const isOnFirstPage = passages.includes(snippet.quote)
  return (
    <>
      <h2>{sheet?.name ?? snippet.title}</h2>
      {citedRows && <SheetTable parts={[citedRows]} />}
      {!citedRows && !isOnFirstPage && <mark>{snippet.quote}</mark>}
      {!isOnFirstPage && <h2>The current sheet, from its first row</h2>}
      <SheetTable
        parts={pages.flatMap((page) => page.sheet ?? [])}
        scrollsToCitation={isOnFirstPage}
      />
    </>
  )
}

/** Displays the page of a citation, with the cited passage highlighted. */
export function SourcePanel({
  number,
  onClose,
}: {
  number: number
  onClose(): void
}): ComponentChildren {
  const { id, user } = useConversation()
  async function fetchCitedPage(cursor?: string): Promise<SnippetPage> {
    try {
      const pagePath = path`/v1/conversations/${id}/snippets/${number}/page`
      return await createUserClient(user).connection.json('GET', pagePath, { query: { cursor } })
    } catch (error) {
      const isNotFound = error instanceof ConsultError && error.status === 404
      throw isNotFound
        ? new Error(`There is no passage with this number that ${user} can see.`)
        : error
    }
  }
  const query = usePagedQuery(fetchCitedPage, [number])
  const snippet = query.data?.[0]?.snippet
  const panelRef = useRef<HTMLElement>(null)
  useEffect(() => {
    const previousFocus = document.activeElement as HTMLElement | null
    panelRef.current?.focus()
    return () => previousFocus?.focus()
  }, [])
  return (
    <aside
      ref={panelRef}
      class="source-panel"
      aria-label="Source"
      tabIndex={-1}
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
    >
      <header class="row">
        <span class="citation">{number}</span>
        <span class="stacked-text">
          <strong>{snippet?.title}</strong> <small>{snippet && formatPageRange(snippet)}</small>
        </span>
        <IconButton icon={X} label="Close the source" onClick={onClose} />
      </header>
      <div class="source-text" dir="auto">
        <PagedResult query={query}>
          {(pages) => {
            if (snippet?.sql) {
              return (
                <>
                  <h2>Statement</h2>
                  <pre dir="ltr">{snippet.sql}</pre>
                  <h2>Result</h2>
                  <mark>{snippet.quote.slice(snippet.sql.length).trim()}</mark>
                </>
              )
            }
            if (pages[0]?.sheet) return <CitedSheet pages={pages} />
            const hasImage = pages[0]?.hasImage
            const passages = pages.flatMap((page) => page.passages)
            const citedIndex = passages.indexOf(snippet?.quote ?? '')
            const highlight = (
              <mark ref={hasImage ? undefined : scrollToElement}>{snippet?.quote}</mark>
            )
            return (
              <>
                {hasImage && (
                  <CitedImage
                    number={number}
                    label={`Page ${snippet?.page} of ${snippet?.title}`}
                  />
                )}
                {citedIndex < 0 && highlight}
                {citedIndex < 0 && passages.length > 0 && <h2>The current text of its page</h2>}
                {passages.map((passage, index) =>
                  index === citedIndex ? highlight : <p key={index}>{passage}</p>,
                )}
              </>
            )
          }}
        </PagedResult>
      </div>
    </aside>
  )
}
