import type { ComponentChildren } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Page, SearchHit } from '../../client/index.ts'
import { useConversation } from '../state/active-conversation.ts'
import { useListQuery, useMutation } from '../state/queries.ts'
import { createUserClient } from '../state/session.ts'
import { Dialog } from '../ui/dialog.tsx'
import { ErrorMessage } from '../ui/error-message.tsx'
import { ItemLabel } from '../ui/item-label.tsx'
import { PagedResult } from '../ui/query-result.tsx'
import type { AddItemDialogProps } from './add-item-dialogs.tsx'

const DEBOUNCE_MS = 200

export function SearchDialog({
  attached,
  onAdded,
  onClose,
}: AddItemDialogProps): ComponentChildren {
  const { user, client } = useConversation()
  const [input, setInput] = useState('')
  const [searchText, setSearchText] = useState('')
  useEffect(() => {
    const timer = setTimeout(() => setSearchText(input.trim()), DEBOUNCE_MS)
    return () => clearTimeout(timer)
  }, [input])
  const query = useListQuery(
    'results',
    async (cursor): Promise<Page<'results', SearchHit>> =>
      searchText ? createUserClient(user).search(searchText, { cursor }) : { results: [] },
    [searchText],
  )
  const { error, runMutation } = useMutation()
  return (
    <Dialog title="Search the workspace" onClose={onClose}>
      <input
        inputMode="search"
        aria-label="Words to look for"
        placeholder="Whole words, or an identifier"
        onInput={(event) => setInput(event.currentTarget.value)}
      />
      <ErrorMessage error={error} />
      <div class="search-results">
        <PagedResult query={query}>
          {(hits) => {
            if (!hits.length) {
              return (
                <p class="muted" role="status">
                  {searchText
                    ? `Nothing that ${user} can see matches.`
                    : `This finds only what ${user} can see.`}
                </p>
              )
            }
            return hits.map(({ id, type, title, excerpt }) => (
              <div key={id} class="search-result row">
                <ItemLabel type={type} title={title} excerpt={excerpt} />
                {attached.some((item) => item.id === id) ? (
                  <span class="badge">Attached</span>
                ) : (
                  <button
                    type="button"
                    class="small"
                    aria-label={`Attach ${title}`}
                    onClick={() => runMutation(() => client.attach(id).then(onAdded))}
                  >
                    Attach
                  </button>
                )}
              </div>
            ))
          }}
        </PagedResult>
      </div>
    </Dialog>
  )
}
