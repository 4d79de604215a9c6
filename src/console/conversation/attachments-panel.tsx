import { ChevronDown, Download, Globe, Search, StickyNote, Trash2, X } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Conversation, Item } from '../../client/index.ts'
import { useConversation } from '../state/active-conversation.ts'
import { refreshQueries, useMutation, useQuery } from '../state/queries.ts'
import { buildHref, navigateTo, replaceRoute, route } from '../state/route.ts'
import { ErrorMessage } from '../ui/error-message.tsx'
import { FileStateBadge } from '../ui/file-state-badge.tsx'
import { FormDialog } from '../ui/form.tsx'
import { IconButton } from '../ui/icon-button.tsx'
import { ItemLabel } from '../ui/item-label.tsx'
import { AddNoteDialog, AddPageDialog } from './add-item-dialogs.tsx'
import { DropZone } from './drop-zone.tsx'
import { SearchDialog } from './search-dialog.tsx'
import { UploadRow } from './upload-row.tsx'
import { useUploads } from './use-uploads.ts'

const POLL_INTERVAL_MS = 3000

const ADD_DIALOGS = [
  { name: 'Search', Icon: Search, Component: SearchDialog },
  { name: 'URL', Icon: Globe, Component: AddPageDialog },
  { name: 'Note', Icon: StickyNote, Component: AddNoteDialog },
]

async function downloadFile(client: Conversation, { id, title }: Item): Promise<void> {
  const response = await client.download(id)
  const link = Object.assign(document.createElement('a'), {
    href: URL.createObjectURL(await response.blob()),
    download: title,
  })
  link.click()
  URL.revokeObjectURL(link.href)
}

interface Props {
  items?: Item[]
  onDeleted(): void
}

export function AttachmentsPanel({ items, onDeleted }: Props): ComponentChildren {
  const [openDialog, setOpenDialog] = useState<(typeof ADD_DIALOGS)[number]>()
  // Applies only to narrow viewports. Wider ones always show the attachments.
  const [isExpanded, setExpanded] = useState(false)
  const { error, runMutation } = useMutation()
  const [itemToDelete, setItemToDelete] = useState<Item>()
  const { id: conversationId, client } = useConversation()
  const filesQuery = useQuery(() => client.listFiles(), [])
  const deletableFiles = filesQuery.data?.files.filter(({ canDelete }) => canDelete) ?? []
  const detachedFiles = deletableFiles.filter(({ attached }) => !attached)
  const findFile = ({ id }: Item) => filesQuery.data?.files.find((file) => file.id === id)
  useEffect(() => {
    if (!filesQuery.data?.files.some(({ pendingPageCount }) => pendingPageCount)) return
    const timer = setTimeout(refreshQueries, POLL_INTERVAL_MS)
    return () => clearTimeout(timer)
  }, [filesQuery.data])
  const playgroundPath = ['conversations', conversationId, 'bench']

  /** Consults `item` if the playground is open. On any other tab it does not navigate. */
  function openInPlayground(item: Item): void {
    const [, id, tab = 'bench'] = route.peek().segments
    if (id === conversationId && tab === 'bench') navigateTo(playgroundPath, { item: item.id })
  }
  function handleAdded(item: Item): void {
    setOpenDialog(undefined)
    openInPlayground(item)
  }
  async function deleteItem({ id }: Item): Promise<void> {
    await client.deleteFile(id)
    setItemToDelete(undefined)
    if (route.peek().query.get('item') === id) replaceRoute(playgroundPath)
    onDeleted()
  }
  const renderDeleteButton = (item: Item): ComponentChildren => (
    <IconButton
      icon={Trash2}
      label={`Delete ${item.title}`}
      onClick={() => setItemToDelete(item)}
    />
  )
  const { uploads, uploadFiles, dismissUpload } = useUploads(openInPlayground)

  return (
    <aside
      class="attachments"
      aria-label="Attachments"
      data-expanded={isExpanded || uploads.length > 0}
    >
      <h2>
        Attachments <span class="badge">{items?.length ?? '…'}</span>
      </h2>
      <button
        type="button"
        class="attachments-toggle"
        aria-expanded={isExpanded}
        onClick={() => setExpanded(!isExpanded)}
      >
        Attachments <span class="badge">{items?.length ?? '…'}</span>
        <ChevronDown />
      </button>
      <div class="attachments-body stack">
        <DropZone onFiles={uploadFiles} />
        <div class="add-buttons">
          {ADD_DIALOGS.map((dialog) => (
            <button
              key={dialog.name}
              type="button"
              class="small"
              onClick={() => setOpenDialog(dialog)}
            >
              <dialog.Icon />
              {dialog.name}
            </button>
          ))}
        </div>
        {uploads.map((upload) => (
          <UploadRow
            key={upload.file}
            upload={upload}
            onDismiss={() => dismissUpload(upload.file)}
          />
        ))}
        <ErrorMessage error={error ?? (items && filesQuery.error)} />
        {items?.length === 0 && (
          <p class="muted">Nothing is attached. A model can consult only what is.</p>
        )}
        <ul>
          {items?.map((item) => (
            <li key={item.id} class="attachment">
              <a
                href={buildHref(playgroundPath, { item: item.id })}
                title={item.title}
                aria-current={route.value.query.get('item') === item.id}
                onClick={() => setExpanded(false)}
              >
                <ItemLabel {...item} />
                <FileStateBadge {...findFile(item)} />
              </a>
              <span class="attachment-actions">
                {item.type === 'FileEntry' && (
                  <IconButton
                    icon={Download}
                    label={`Download ${item.title}`}
                    onClick={() => runMutation(() => downloadFile(client, item))}
                  />
                )}
                {deletableFiles.some(({ id }) => id === item.id) && renderDeleteButton(item)}
                <IconButton
                  icon={X}
                  label={`Detach ${item.title}`}
                  onClick={() => runMutation(() => client.detach(item.id))}
                />
              </span>
            </li>
          ))}
        </ul>
        {detachedFiles.length > 0 && (
          <section aria-label="Detached">
            <h2>Detached</h2>
            <p class="muted">Stored until deleted, and hidden from other members.</p>
            <ul>
              {detachedFiles.map((file) => (
                <li key={file.id} class="attachment detached">
                  <span class="row">
                    <ItemLabel {...file} />
                  </span>
                  {renderDeleteButton(file)}
                </li>
              ))}
            </ul>
          </section>
        )}
      </div>
      {openDialog && (
        <openDialog.Component
          attached={items ?? []}
          onAdded={handleAdded}
          onClose={() => setOpenDialog(undefined)}
        />
      )}
      {itemToDelete && (
        <FormDialog
          title="Delete this item?"
          submitLabel="Delete"
          variant="danger"
          onSubmit={() => deleteItem(itemToDelete)}
          onClose={() => setItemToDelete(undefined)}
        >
          <p>
            <strong>
              <bdi>{itemToDelete.title}</bdi>
            </strong>{' '}
            is deleted permanently for every member. Answers that depend on it are withheld.
          </p>
        </FormDialog>
      )}
    </aside>
  )
}
