import type { ComponentChildren } from 'preact'
import { type QueryState, refreshQueries } from '../state/queries.ts'
import { ErrorMessage } from './error-message.tsx'
import { ShowMoreButton } from './show-more-button.tsx'

interface Props<Data> {
  query: QueryState<Data>
  children(data: Data): ComponentChildren
}

export function QueryResult<Data>({
  query: { data, error },
  children,
}: Props<Data>): ComponentChildren {
  if (error) return <ErrorMessage error={error} onRetry={refreshQueries} />
  if (data !== undefined) return children(data)
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  )
}

/** A `QueryResult`, followed by a button that loads the next page. */
export const PagedResult = <Data,>({ query, children }: Props<Data>): ComponentChildren => (
  <>
    <QueryResult query={query}>{children}</QueryResult>
    <ShowMoreButton onClick={query.loadMore} />
  </>
)
