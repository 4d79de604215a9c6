import { UsersRound } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import type { ListPatch } from '../../client/index.ts'
import { decodeName, encodeName, parseNameInput } from '../../common/subject-syntax.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import { useListQuery, useQuery } from '../state/queries.ts'
import { buildHref, navigateTo, replaceRoute, route } from '../state/route.ts'
import { admin } from '../state/session.ts'
import { Card } from '../ui/card.tsx'
import { ChipList } from '../ui/chip-list.tsx'
import { EmptyState } from '../ui/empty-state.tsx'
import { InlineForm } from '../ui/form.tsx'
import { Page } from '../ui/page.tsx'
import { QueryResult } from '../ui/query-result.tsx'
import { ShowMoreButton } from '../ui/show-more-button.tsx'

const openTeam = (input: string): void =>
  navigateTo(['teams'], { team: encodeName('team', parseNameInput('team', input)) })

function TeamCard({ encodedName }: { encodedName: string }): ComponentChildren {
  const name = decodeName('team', encodedName)
  const query = useQuery(async () => admin.readTeam(encodedName), [])
  async function patchMembers(patch: ListPatch): Promise<void> {
    // A team without members is not listed, so its name goes in the URL to keep it selected.
    replaceRoute(['teams'], { team: encodedName })
    await admin.patchTeam(encodedName, patch)
  }
  return (
    <Card
      title={name}
      subtitle={query.data && formatCountWithNoun(query.data.members.length, 'member')}
    >
      <QueryResult query={query}>
        {({ members }) => (
          <ChipList
            name={name}
            values={members}
            placeholder="user:NAME or team:NAME"
            onPatch={patchMembers}
          />
        )}
      </QueryResult>
    </Card>
  )
}

export function TeamsPage(): ComponentChildren {
  const query = useListQuery('teams', (cursor) => admin.listTeams({ cursor }), [])
  return (
    <Page
      title="Teams"
      description="Teams hold users and other teams. Changes apply from the next call."
    >
      <QueryResult query={query}>
        {(summaries) => {
          const teams = summaries.map((team) => ({
            ...team,
            encodedName: encodeName('team', team.name),
          }))
          const selectedTeam = route.value.query.get('team') ?? teams[0]?.encodedName
          return (
            <div class="list-detail">
              <div class="stack">
                <nav aria-label="Teams">
                  {teams.map(({ name, encodedName, size }) => (
                    <a
                      key={name}
                      href={buildHref(['teams'], { team: encodedName })}
                      aria-current={encodedName === selectedTeam}
                    >
                      <span class="truncate grow">{name}</span>{' '}
                      <small>{size.toLocaleString('en')}</small>
                    </a>
                  ))}
                </nav>
                <ShowMoreButton onClick={query.loadMore} />
                <InlineForm
                  name="team"
                  label="Team name"
                  placeholder="New or existing"
                  submitLabel="Open"
                  onSubmit={openTeam}
                />
              </div>
              {selectedTeam ? (
                <TeamCard key={selectedTeam} encodedName={selectedTeam} />
              ) : (
                <EmptyState icon={UsersRound} title="No team has members yet">
                  <p>Open one by name, and add its first member.</p>
                </EmptyState>
              )}
            </div>
          )
        }}
      </QueryResult>
    </Page>
  )
}
