import { Lock } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import type { AdminNode, AttributeDefinition } from '../../client/index.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import { formatDateTime } from '../format.ts'
import { useQuery } from '../state/queries.ts'
import { buildHref } from '../state/route.ts'
import { admin } from '../state/session.ts'
import { Card } from '../ui/card.tsx'
import { ChipList } from '../ui/chip-list.tsx'
import { CopyButton } from '../ui/copy-button.tsx'
import { ErrorMessage } from '../ui/error-message.tsx'
import { FileStateBadge } from '../ui/file-state-badge.tsx'
import { Page } from '../ui/page.tsx'
import { QueryResult } from '../ui/query-result.tsx'
import { AccessCheck } from './access-check.tsx'
import { NodeLinks } from './node-links.tsx'
import { getNodeTitle } from './nodes.ts'

const ROLES = ['viewers', 'editors'] as const

const DescriptionItem = ({
  term,
  children,
}: {
  term: string
  children: ComponentChildren
}): ComponentChildren => (
  <div>
    <dt>{term}</dt>
    <dd>{children}</dd>
  </div>
)

function FieldsCard({
  node,
  definitions,
}: {
  node: AdminNode
  definitions: Pick<AttributeDefinition, 'name' | 'team'>[]
}): ComponentChildren {
  return (
    <Card title="Fields">
      <dl class="description-list">
        {Object.entries({ ...node.fields, ...node.attributes }).map(([name, value]) => {
          const team = definitions.find((definition) => definition.name === name)?.team
          return (
            <DescriptionItem key={name} term={name}>
              <div class="field-value">
                <bdi>{Array.isArray(value) ? value.join(', ') : String(value)}</bdi>{' '}
                {team && (
                  <span class="badge warning">
                    <Lock /> {team} only
                  </span>
                )}
              </div>
            </DescriptionItem>
          )
        })}
      </dl>
    </Card>
  )
}

const GrantsCard = ({ node }: { node: AdminNode }): ComponentChildren => (
  <Card title="Grants" subtitle="Changes apply from the next call">
    <dl class="description-list">
      {ROLES.map((role) => (
        <DescriptionItem key={role} term={role}>
          <ChipList
            name={role}
            values={node[role]}
            placeholder="user:NAME, team:NAME or everyone"
            onPatch={(patch) => admin.patchGrants(node.id, { [role]: patch })}
          />
        </DescriptionItem>
      ))}
      {node.parent && (
        <DescriptionItem term="inherits from">
          <NodeLinks type={node.parent.type} keys={[node.parent.key]} />
        </DescriptionItem>
      )}
    </dl>
  </Card>
)

export const NodePage = ({ id }: { id: string }): ComponentChildren => (
  <QueryResult
    query={useQuery(
      () => Promise.all([admin.readNode(id), admin.readSchema(), admin.listAttributes()]),
      [],
    )}
  >
    {([node, schema, { attributes }]) => {
      const type = schema.types.find(({ name }) => name === node.type)
      const links = type?.links.filter(({ reverse }) => !reverse) ?? []
      const definitions = [
        ...(type?.fields ?? []),
        ...attributes.filter((attribute) => attribute.type === node.type),
      ]
      const description = (
        <>
          <a href={buildHref(['nodes'], { type: node.type })}>{node.type}</a> · {node.key} ·{' '}
          {formatDateTime(node.timestamp)}
          {node.source && ` · from ${node.source}`}
          {node.file && ` · ${formatCountWithNoun(node.file.bytes, 'byte')}`}
          {' · '}
          <code>{id}</code> <CopyButton text={id} subject="the id" />
        </>
      )
      return (
        <Page title={getNodeTitle(schema, node)} description={description}>
          <ErrorMessage error={node.file?.unreadable?.problem} />
          {node.file?.pendingPageCount && (
            <p>
              <FileStateBadge {...node.file} />
            </p>
          )}
          <div class="two-columns">
            <div class="stack">
              <FieldsCard node={node} definitions={definitions} />
              <Card title="Links">
                {links.length === 0 && <p class="muted">This type has no links of its own.</p>}
                <dl class="description-list">
                  {links.map(({ name, target }) => (
                    <DescriptionItem key={name} term={name}>
                      <NodeLinks type={target} keys={node.links[name] ?? []} />
                    </DescriptionItem>
                  ))}
                </dl>
              </Card>
            </div>
            <div class="stack">
              <AccessCheck id={id} />
              <GrantsCard node={node} />
            </div>
          </div>
        </Page>
      )
    }}
  </QueryResult>
)
