import { beforeAll, describe, expect, test } from 'vitest'
import {
  buildSupportCase,
  createPrivateConversation,
  expectOk,
  measureCost,
  mergeNodes,
  sendRequest,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'
import { createRange, getResultIds } from '../../support/results.ts'

let member, viewers

const searchIds = async (query, args = {}) =>
  getResultIds(await member.getAllPages('search', { query, ...args }))

/** Gives the enclosing suite a new user, who cannot view the nodes of other suites. */
function useNewMember() {
  beforeAll(async () => {
    ;({ member, viewers } = await createPrivateConversation())
  })
}

describe('results', () => {
  let titleMatchId, bodyMatchId, fileId

  useNewMember()
  beforeAll(async () => {
    ;[titleMatchId, bodyMatchId] = await writeNodes(
      buildSupportCase('s1', viewers, { summary: 'Gasket leaks' }),
      buildSupportCase('s2', viewers, { summary: 'Puddle', body: 'The gaskets are worn.' }),
      buildSupportCase('s3', [], { summary: 'Gasket' }),
    )
    const text = `${'Filler words. '.repeat(500)}Replace the gasket yearly.`
    fileId = (await member.upload('manual.txt', text)).id
  })

  test('include visible matches in titles, fields and file text', async () => {
    expect((await searchIds('gasket')).sort()).toEqual([titleMatchId, bodyMatchId, fileId].sort())
  })

  test('rank a title match first', async () => {
    const { results } = await member.getResult('search', { query: 'gasket' })
    expect(results[0]).toMatchObject({
      id: titleMatchId,
      type: 'SupportCase',
      title: 'Gasket leaks',
      attached: false,
    })
  })

  test('mark an attached file and include its excerpt', async () => {
    const { results } = await member.getResult('search', { query: 'gasket' })
    const excerpt = expect.stringContaining('Replace the gasket')
    expect(results).toContainEqual(expect.objectContaining({ id: fileId, attached: true, excerpt }))
  })

  test('keep only id and title in history', async () => {
    const { history } = await member.call('search', { query: 'gasket' })
    expect(history.results[0]).toEqual({ id: titleMatchId, title: 'Gasket leaks' })
  })

  test("match terms across a record's title and fields", async () => {
    expect(await searchIds('puddle worn')).toEqual([bodyMatchId])
  })

  test("match terms across a file's name and passages", async () => {
    expect(await searchIds('manual yearly filler')).toEqual([fileId])
  })

  test('can be filtered by type', async () => {
    expect(await searchIds('gasket', { type: 'FileEntry' })).toEqual([fileId])
  })

  test('are not attached by the search', async () => {
    await searchIds('gasket')
    expect((await member.consult(titleMatchId)).code).toBe('not_attached')
  })

  test('are also returned by GET /v1/search', async () => {
    const { results } = await expectOk(sendRequest(member.token, 'GET', '/v1/search?query=puddle'))
    expect(results).toMatchObject([{ id: bodyMatchId }])
  })
})

test('extracts the excerpt of a long text without transferring the text from D1', async () => {
  const { member } = await createPrivateConversation()
  const filler = 'Filler words. '
  await member.addNote('Long', `${filler.repeat(50_000)}The okapi is here. ${filler.repeat(5000)}`)
  const { value, returned } = await measureCost(() =>
    member.getResult('search', { query: 'Okapi' }),
  )
  expect(value.results[0].excerpt).toContain('The okapi is here.')
  expect(returned.length).toBeLessThan(30_000)
})

describe('tokenization', () => {
  const BODIES = {
    identifier: 'See INV-2024/17.',
    similarIdentifier: 'See INV-2024/170 and 17.',
    French: 'Un café très fort',
    Japanese: '東京都の請求書を確認してください',
    Thai: 'ใบแจ้งหนี้ฉบับนี้',
  }
  const ids = {}

  useNewMember()
  beforeAll(async () => {
    for (const [name, body] of Object.entries(BODIES))
      [ids[name]] = await writeNodes(buildSupportCase(name, viewers, { body }))
  })

  test.each([
    ['inv-2024/17', 'identifier'],
    ['CAFE tres', 'French'],
    ['請求書', 'Japanese'],
    ['京', 'Japanese'],
    ['แจ้งหนี้', 'Thai'],
  ])('%s matches only the %s text', async (query, name) => {
    expect(await searchIds(query)).toEqual([ids[name]])
  })
})

describe('a query', () => {
  useNewMember()
  beforeAll(async () => {
    await writeTeam('staff', ...viewers)
    const fields = { name: 'Quilting', active: true, careNotes: 'asthma' }
    await writeNodes({ type: 'Group', key: 'crafts', viewers, fields })
    await mergeNodes({ type: 'Group', key: 'crafts', fields: { name: 'Sewing' } })
  })

  test.each([
    ['for a restricted field', 'asthma'],
    ['for a title and a quoted restricted field', 'sewing "asthma"'],
    ['for a replaced value', 'quilting'],
    ['that is empty', ''],
    ['with an unbalanced quote', '"'],
    ['with an FTS5 operator', 'a OR'],
    ['with an FTS5 function', 'NEAR(x y)'],
    ['with an FTS5 column filter', 'title:*'],
    ['with SQL syntax', "'; --"],
    ['with NUL and a lone surrogate', '\u0000\ud800'],
    ['of one emoji', '😀'],
    ['of 5,000 terms', 'x '.repeat(5000)],
  ])('%s succeeds without results', async (_name, query) => {
    expect(await member.getResult('search', { query })).toMatchObject({ ok: true, results: [] })
  })

  test('matches a term that is wrapped in FTS5 syntax', async () => {
    expect(await searchIds('"sewing"*')).toHaveLength(1)
  })
})

describe('pagination among hidden matches', () => {
  let visibleIds

  useNewMember()
  beforeAll(async () => {
    const cases = createRange(750).map((index) => {
      const fields = {
        number: 'n',
        summary: index % 2 ? 'Walrus' : 'Other',
        body: 'A walrus tusk.',
      }
      return buildSupportCase(`walrus-${index}`, index % 3 ? [] : viewers, fields)
    })
    visibleIds = (await writeNodes(...cases)).filter((_, index) => index % 3 === 0).sort()
  })

  test.each(['walrus', 'tusk walrus'])("returns each visible match of '%s' once", async (query) => {
    expect((await searchIds(query)).sort()).toEqual(visibleIds)
  })
})
