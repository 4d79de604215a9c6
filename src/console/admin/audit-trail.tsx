import type { ComponentChildren } from 'preact'
import type { Item } from '../../client/index.ts'
import { formatTimestamp } from '../format.ts'
import { useListQuery } from '../state/queries.ts'
import { buildHref } from '../state/route.ts'
import { admin } from '../state/session.ts'
import { PagedResult } from '../ui/query-result.tsx'
import { Table } from '../ui/table.tsx'

const OutcomeBadge = ({ outcome }: { outcome: string }): ComponentChildren => (
  <span class={`badge ${outcome === 'ok' ? 'success' : 'danger'}`}>{outcome}</span>
)

/** An id in the trail is displayed as a title if `items` includes it. */
export function AuditTrail({ id, items = [] }: { id: string; items?: Item[] }): ComponentChildren {
  const query = useListQuery('entries', (cursor) => admin.readAudit(id, { cursor }), [id])
  const titles = new Map(items.map((item) => [item.id, item.title]))
  return (
    <PagedResult query={query}>
      {(entries) => (
        <Table columns={['When', 'Who', 'What', 'Node', 'Outcome and reason']}>
          {entries.map(({ seq, at, user, action, tool, target, outcome, reason }) => (
            <tr key={seq}>
              <td class="muted nowrap" title={at}>
                {formatTimestamp(at)}
              </td>
              <td class="nowrap">{user}</td>
              <td>
                {action} {tool && <code>{tool}</code>}
              </td>
              <td class="audit-target truncate">
                {target && (
                  <a href={buildHref(['nodes', target])}>{titles.get(target) ?? target}</a>
                )}
              </td>
              <td>
                <OutcomeBadge outcome={outcome} /> {reason !== outcome && reason}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </PagedResult>
  )
}
