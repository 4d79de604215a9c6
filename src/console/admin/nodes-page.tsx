import { Boxes } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { AdminNode } from '../../client/index.ts'
import { formatDateTime, formatNames } from '../format.ts'
import { useListQuery, useQuery } from '../state/queries.ts'
import { buildHref, navigateTo, route } from '../state/route.ts'
import { admin } from '../state/session.ts'
import { EmptyState } from '../ui/empty-state.tsx'
import { InlineForm } from '../ui/form.tsx'
import { Page } from '../ui/page.tsx'
import { PagedResult, QueryResult } from '../ui/query-result.tsx'
import { Table } from '../ui/table.tsx'
import { getNodeTitle, openNodeByKey } from './nodes.ts'

function formatGrants({ viewers, editors, parent }: AdminNode): string {
  const grants = [
    ...new Set([...editors, ...viewers]),
    ...(parent ? [`those who see its ${parent.type}`] : []),
  ]
  return grants.length ? formatNames(grants) : 'nobody'
}

export function NodesPage(): ComponentChildren {
  const type = route.value.query.get('type') ?? undefined
  const [filter, setFilter] = useState('')
  const schemaQuery = useQuery(() => admin.readSchema(), [])
  const query = useListQuery('nodes', (cursor) => admin.listNodes({ type, cursor }), [type])
  const openNode = (idOrKey: string): unknown =>
    type ? openNodeByKey(type, idOrKey) : navigateTo(['nodes', encodeURIComponent(idOrKey)])
  return (
    <Page title="Nodes" description="Every record and file as it was written, whoever may see it.">
      <QueryResult query={schemaQuery}>
        {(schema) => (
          <>
            <div class="toolbar">
              <select
                aria-label="Type"
                value={type ?? ''}
                onChange={(event) => navigateTo(['nodes'], { type: event.currentTarget.value })}
              >
                <option value="">All types</option>
                {schema.types.map(({ name }) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
              <input
                type="search"
                aria-label="Filter the list"
                placeholder="Filter the list"
                onInput={(event) => setFilter(event.currentTarget.value.trim().toLowerCase())}
              />
              <InlineForm
                name="name"
                label={type ? 'Key' : 'Id'}
                placeholder={type ? 'Exact key' : 'Exact id'}
                submitLabel="Open"
                onSubmit={openNode}
              />
            </div>
            <PagedResult query={query}>
              {(nodes) => {
                const rows = nodes
                  .map((node) => ({ node, title: getNodeTitle(schema, node) }))
                  .filter(({ node, title }) =>
                    `${title} ${node.key}`.toLowerCase().includes(filter),
                  )
                if (!rows.length)
                  return (
                    <EmptyState
                      icon={Boxes}
                      title={filter ? 'None of those listed match' : 'No nodes yet'}
                    />
                  )
                return (
                  <Table columns={['Title', 'Type', 'Granted to', 'Timestamp']}>
                    {rows.map(({ node, title }) => (
                      <tr key={node.id}>
                        <td>
                          <a href={buildHref(['nodes', node.id])}>{title}</a>
                        </td>
                        <td>{node.type}</td>
                        <td>{formatGrants(node)}</td>
                        <td class="muted nowrap">{formatDateTime(node.timestamp)}</td>
                      </tr>
                    ))}
                  </Table>
                )
              }}
            </PagedResult>
          </>
        )}
      </QueryResult>
    </Page>
  )
}
