import { describe, expect, test } from 'vitest'
import { createImportFixture } from '../support/import-fixture.ts'

const { admin, writeFile, runImport, findNode, listMembers } = await createImportFixture()

/** Imports a teams file, and adds the members of every team to the command's result. */
async function importTeams(content, options = {}, recordsPath?) {
  const teams = writeFile('teams.csv', content)
  const result = await runImport(recordsPath, { teams, ...options })
  const membersByTeam = {}
  for (const { name } of (await admin.listTeams()).teams)
    membersByTeam[name] = await listMembers(name)
  return { ...result, membersByTeam }
}

describe('a teams file', () => {
  test.each([
    ['Department,members', ['Department=team']],
    ['Access,members', ['Access=team']],
    ['Department,member', ['Department=team']],
    ['name,members', []],
    ['groups,members', []],
  ])('with the header %s has one team beside each list of members', async (header, map) => {
    const content = `${header}\n"Sales, South",cleo\n"Sales, North","ben,ana"\n`
    expect((await importTeams(content, { map, separator: ',' })).membersByTeam).toEqual({
      'Sales, North': ['user:ana', 'user:ben'],
      'Sales, South': ['user:cleo'],
    })
  })

  test.each(['fin;ops', 'fin|ops', 'fin\nops'])(
    'splits %j under a plural heading',
    async (cell) => {
      const content = `user,Departments\nana,"${cell}"\n`
      expect(await importTeams(content, { map: ['Departments=team'] })).toMatchObject({
        exitCode: 0,
        membersByTeam: { fin: ['user:ana'], ops: ['user:ana'] },
      })
    },
  )

  test("splits one user's teams at --separator under a singular heading", async () => {
    const { membersByTeam } = await importTeams('user,team\nana,"fin,ops"\n', { separator: ',' })
    expect(Object.keys(membersByTeam)).toEqual(['fin', 'ops'])
  })

  test('splits at --grant-separator only under a plural heading', async () => {
    const listTeamNames = async (heading) => {
      const content = `user,${heading}\nana,"Sales, North"\n`
      return Object.keys((await importTeams(content, { grantSeparator: ',' })).membersByTeam)
    }
    expect(await listTeamNames('team')).toEqual(['Sales, North'])
    expect(await listTeamNames('teams')).toEqual(['North', 'Sales'])
  })
})

describe('a teams file beside a file of records', () => {
  const TEAMS = 'team,members\nfin,"ana,ben"\n'
  const PRODUCTS = 'key,name,active,viewers\na,A,yes,team:fin;team:ops\n'
  const importBoth = (options) =>
    importTeams(TEAMS, { type: 'Product', ...options }, writeFile('products.csv', PRODUCTS))

  test('names --grant-separator in its error for an ambiguous comma', async () => {
    const { stderr } = await importBoth({ separator: ',' })
    expect(stderr).toContain("Pass --grant-separator ','")
  })

  test('is split at --grant-separator', async () => {
    expect(await importBoth({ grantSeparator: ',' })).toMatchObject({
      exitCode: 0,
      membersByTeam: { fin: ['user:ana', 'user:ben'] },
    })
  })
})

describe('--grant-separator in a file of records', () => {
  async function importCase(grantSeparator) {
    const path = writeFile(
      'cases.csv',
      'key,summary,number,status,body,products,Dept,editors\n' +
        'c,S,1,open,B,p1;p2,"Sales, North",user:ana;user:ben\n',
    )
    const options = { type: 'SupportCase', map: ['Dept=viewers:team'], grantSeparator }
    expect((await runImport(path, options)).stderr).toBe('')
    return findNode('SupportCase', 'c')
  }

  test.each([
    [',', ['team:North', 'team:Sales']],
    [';', ['team:Sales, North']],
  ])("'%s' determines whether a comma splits a grant", async (grantSeparator, expected) => {
    expect((await importCase(grantSeparator)).viewers).toEqual(expected)
  })

  test('does not change how links are split', async () => {
    expect((await importCase(',')).links.products).toEqual(['p1', 'p2'])
  })

  test('keeps the semicolon as a separator of grants', async () => {
    expect((await importCase(',')).editors).toEqual(['user:ana', 'user:ben'])
  })
})
