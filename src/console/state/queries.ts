import { signal } from '@preact/signals'
import { useEffect, useMemo, useState } from 'preact/hooks'
import { ConsultError, type Page } from '../../client/index.ts'
import { session, signOut } from './session.ts'

export const refreshCount = signal(0)

/** Refetches every mounted query. */
export function refreshQueries(): void {
  refreshCount.value++
}

// Permissions or a reader's code may have changed while the window was unfocused.
addEventListener('focus', refreshQueries)

/** Returns the message to display for `error`. A 401 also ends the session. */
export function formatErrorMessage(error: unknown): string {
  if (error instanceof ConsultError && error.status === 401 && session.peek())
    signOut(error.message)
  if (error instanceof TypeError && /fetch|network|load failed/i.test(error.message))
    return 'Consult did not answer. Check that it is running, and your connection.'
  return error instanceof Error ? error.message : String(error)
}

/** `data` and `error` are undefined while the query loads. */
export interface QueryState<Data> {
  data?: Data
  error?: string
  /** Defined only if a paged query has a next page. */
  loadMore?(): void
}

/** Keeps the previous `data` during a refetch, but never after `dependencies` change. */
export function useQuery<Data>(
  fetchData: () => Promise<Data>,
  dependencies: unknown[],
): QueryState<Data> {
  const queryKey = useMemo(() => ({}), dependencies)
  const [state, setState] = useState<QueryState<Data> & { queryKey?: object }>({})
  useEffect(() => {
    let isCurrent = true
    fetchData().then(
      (data) => isCurrent && setState({ queryKey, data }),
      (error) => {
        // A 4xx clears `data`. Other errors keep it, so that a server restart does not unmount a
        // partly filled form.
        const isClientError = error instanceof ConsultError && error.status < 500
        const keepsData = !isClientError && state.queryKey === queryKey && state.data !== undefined
        if (isCurrent && !keepsData) setState({ queryKey, error: formatErrorMessage(error) })
      },
    )
    return () => {
      isCurrent = false
    }
  }, [queryKey, refreshCount.value])
  return state.queryKey === queryKey ? state : {}
}

export function usePagedQuery<Page extends { next?: string }>(
  fetchPage: (cursor?: string) => Promise<Page>,
  dependencies: unknown[],
): QueryState<Page[]> {
  const requested = useMemo(() => ({ pageCount: 1 }), dependencies)
  // The result of `loadMore`. It is valid until a refetch replaces `basePages`.
  const [extended, setExtended] = useState<QueryState<Page[]> & { basePages?: Page[] }>({})
  const fetchRemainingPages = async (pages: Page[]): Promise<Page[]> => {
    const cursor = pages.at(-1)?.next
    if (pages.length && (!cursor || pages.length >= requested.pageCount)) return pages
    return fetchRemainingPages([...pages, await fetchPage(cursor)])
  }
  const base = useQuery(() => fetchRemainingPages([]), dependencies)
  const { data, error } = base.data && extended.basePages === base.data ? extended : base
  if (!data?.at(-1)?.next) return { data, error }
  const loadMore = (): void => {
    requested.pageCount = data.length + 1
    fetchRemainingPages(data).then(
      (pages) => setExtended({ basePages: base.data, data: pages }),
      (error) => setExtended({ basePages: base.data, error: formatErrorMessage(error) }),
    )
  }
  return { data, loadMore }
}

/** A `usePagedQuery` whose `data` is the concatenated `listName` arrays of its pages. */
export function useListQuery<Name extends string, Result extends Page<Name, unknown>>(
  listName: Name,
  fetchPage: (cursor?: string) => Promise<Result>,
  dependencies: unknown[],
): QueryState<Result[Name][number][]> {
  const query = usePagedQuery(fetchPage, dependencies)
  return { ...query, data: query.data?.flatMap((page) => page[listName]) }
}

interface Mutation {
  isPending: boolean
  error?: string
  /** Runs `operation`, which writes, and then refetches every query. */
  runMutation(operation: () => Promise<unknown>): Promise<void>
}

export function useMutation(): Mutation {
  const [state, setState] = useState<Omit<Mutation, 'runMutation'>>({ isPending: false })
  async function runMutation(operation: () => Promise<unknown>): Promise<void> {
    setState({ isPending: true })
    try {
      await operation()
      setState({ isPending: false })
    } catch (error) {
      setState({ isPending: false, error: formatErrorMessage(error) })
    }
    refreshQueries()
  }
  return { ...state, runMutation }
}
