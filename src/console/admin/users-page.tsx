import { UserRound } from 'lucide-preact'
import type { ComponentChildren } from 'preact'
import { encodeName, parseNameInput, splitSubject } from '../../common/subject-syntax.ts'
import { useListQuery, useMutation } from '../state/queries.ts'
import { admin } from '../state/session.ts'
import { Avatar } from '../ui/avatar.tsx'
import { ChipList } from '../ui/chip-list.tsx'
import { EmptyState } from '../ui/empty-state.tsx'
import { ErrorMessage } from '../ui/error-message.tsx'
import { InlineForm } from '../ui/form.tsx'
import { Page } from '../ui/page.tsx'
import { PagedResult } from '../ui/query-result.tsx'
import { Table } from '../ui/table.tsx'

const createUserRecord = (input: string): Promise<void> =>
  admin.writeUser(encodeName('user', parseNameInput('user', input)), {})

/** A stored name such as `user:ben` is easy to mistake for the subject of `ben`. */
function PrefixWarning({ user }: { user: string }): ComponentChildren {
  const { kind, name } = splitSubject(user)
  return kind && <span class="badge warning">{`not the ${kind} ${name}`}</span>
}

export function UsersPage(): ComponentChildren {
  const query = useListQuery('users', (cursor) => admin.listUsers({ cursor }), [])
  const { error, runMutation } = useMutation()
  return (
    <Page
      title="Users"
      description="Link a user to their chat accounts, or disable them. Other users need no record."
    >
      <div class="toolbar">
        <InlineForm
          name="user"
          label="User name"
          placeholder="User name"
          autocapitalize="none"
          submitLabel="Add a record"
          onSubmit={createUserRecord}
        />
      </div>
      <ErrorMessage error={error} />
      <PagedResult query={query}>
        {(users) => {
          if (!users.length) return <EmptyState icon={UserRound} title="No user has a record yet" />
          return (
            <Table columns={['User', 'Chat accounts', 'Access']}>
              {users.map(({ user, accounts, disabled }) => (
                <tr key={user}>
                  <td>
                    <span class="row nowrap">
                      <Avatar user={user} /> {user} <PrefixWarning user={user} />{' '}
                      {disabled && <span class="badge danger">disabled</span>}
                    </span>
                  </td>
                  <td class="accounts-cell">
                    <ChipList
                      name={`the accounts of ${user}`}
                      values={accounts}
                      placeholder="slack:TEAM:USER or telegram:ID"
                      onPatch={(patch) => admin.patchAccounts(encodeName('user', user), patch)}
                    />
                  </td>
                  <td>
                    <button
                      type="button"
                      onClick={() =>
                        runMutation(() =>
                          admin.writeUser(encodeName('user', user), { disabled: !disabled }),
                        )
                      }
                    >
                      {disabled ? 'Enable' : 'Disable'} <span class="visually-hidden">{user}</span>
                    </button>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }}
      </PagedResult>
    </Page>
  )
}
