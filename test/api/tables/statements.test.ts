import { env } from 'cloudflare:workers'
import { beforeAll, describe, expect, it } from 'vitest'
import { uploadTable } from '../../support/tables.ts'

const ENDLESS = 'WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c)'
const TRANSACTIONS = 'account,amount\nA,0.1\nA,0.2\nA,-0.3\nB,1234.56\nC,1234.46'

let transactions
beforeAll(async () => {
  transactions = await uploadTable(TRANSACTIONS)
})

describe('results', () => {
  it('describes the tables in the first result, and points to sql', async () => {
    const columns = [
      { name: 'account', type: 'text' },
      { name: 'amount', type: 'real' },
    ]
    const { tables, notice, text } = await transactions.consult()
    expect(tables).toEqual([{ name: 'data', rowCount: 5, columns }])
    expect(notice).toContain("'sql'")
    expect(text).toContain('1234.56')
  })

  it('returns columns and rows', async () => {
    const result = await transactions.query(
      'SELECT account, count(*) AS n FROM data GROUP BY 1; -- end',
    )
    expect(result).toMatchObject({ ok: true, id: transactions.id, columns: ['account', 'n'] })
    expect(result.rows).toEqual([
      ['A', 3],
      ['B', 1],
      ['C', 1],
    ])
  })

  it.each([
    ["SELECT sum(amount) FROM data WHERE account = 'A'", [[0]]],
    ['SELECT account FROM data GROUP BY 1 HAVING sum(amount) <> 0', [['B'], ['C']]],
    ["SELECT max(amount) - min(amount) FROM data WHERE account > 'A'", [[0.1]]],
    ['SELECT sum(amount) OVER (ROWS 1 PRECEDING) FROM data LIMIT 3', [[0.1], [0.3], [-0.1]]],
    ['SELECT sum(amount), total(amount), avg(amount) FROM data WHERE 0', [[null, 0, null]]],
    ['SELECT 9007199254740993, 1e999, 1.0 / 3', [['9007199254740993', 'Inf', 0.333333333333333]]],
    ["SELECT sum(DISTINCT value) FROM json_each('[1, 2, 2]')", [[3]]],
    ["SELECT name FROM pragma_table_info('data')", [['account'], ['amount']]],
  ])('%s', async (sql, expected) => {
    expect(await transactions.getRows(sql)).toEqual(expected)
  })

  it('says that a division of integers drops the fraction', async () => {
    const { query } = await uploadTable('a,b\n1,2')
    expect((await query('SELECT a / b FROM data')).notice).toContain('drops the fraction')
    expect((await query('SELECT 1.0 * a / b FROM data')).notice).toBeUndefined()
  })

  it('pages through a random order without losing or repeating a row', async () => {
    const numbers = Array.from({ length: 6000 }, (_, index) => index + 1)
    const { member, id } = await uploadTable(`n\n${numbers.join('\n')}`)
    const sql = 'SELECT n FROM data ORDER BY random()'
    const pages = await member.getAllPages('consult', { id, sql })
    expect(pages.length).toBeGreaterThan(2)
    for (const page of pages) expect(JSON.stringify(page).length).toBeLessThanOrEqual(16_000)
    expect(pages.flatMap(({ rows }) => rows.flat()).sort((a, b) => a - b)).toEqual(numbers)
  })

  it('rejects the cursor of another statement', async () => {
    const { next } = await transactions.query(`${ENDLESS} SELECT x FROM c`)
    expect(await transactions.consult({ cursor: next })).toMatchObject({ ok: true, columns: ['x'] })
    expect(await transactions.query('SELECT 1', { cursor: next })).toMatchObject({
      code: 'invalid_cursor',
    })
  })

  it('keeps the first result of a very wide table within the limit', async () => {
    const names = Array.from({ length: 1500 }, (_, index) => `measurement_${index}`)
    const { consult, getRows } = await uploadTable(`${names}\n${names.map(() => 1)}`)
    expect(await consult()).toMatchObject({ ok: true, notice: expect.stringMatching(/pragma_/) })
    expect(await getRows('SELECT measurement_1499 FROM data')).toEqual([[1]])
  })

  it('sorts a table that spans several stored blocks', async () => {
    const rows = Array.from(
      { length: 4000 },
      (_, index) => `${index},${String(index).padEnd(1700, '.')}x`,
    )
    const { getRows } = await uploadTable(`n,memo\n${rows.join('\n')}`)
    const { objects } = await env.FILES.list()
    expect(objects.some(({ key }) => key.endsWith('.3'))).toBe(true)
    const sql = 'SELECT sum(n), count(DISTINCT memo) FROM data'
    expect(await getRows(sql)).toEqual([[7_998_000, 4000]])
  })
})

describe('errors', () => {
  it.each([
    'SELECT "amonut" FROM data',
    'SELECT * FROM orders',
    'SELEC 1',
    '-- only a comment',
    'SELECT sum(account) FROM data',
    'SELECT ?',
    "SELECT x'00'",
    "SELECT datetime('now', 'localtime')",
    'SELECT * FROM sqlite_dbpage',
    'SELECT 1; SELECT 2',
    'SELECT 1\0; SELECT 2',
    'DELETE FROM data',
    'WITH x AS (SELECT 1) INSERT INTO data SELECT 1, 2',
    'CREATE TEMP TABLE t AS SELECT 1',
    "ATTACH ':memory:' AS other",
    'PRAGMA table_info(data)',
    'EXPLAIN SELECT 1',
    'VACUUM',
  ])('rejects %j, and lists the tables and columns', async (sql) => {
    const error = expect.stringContaining('"data" ("account" text, "amount" real)')
    expect(await transactions.query(sql)).toEqual({ ok: false, code: 'invalid_sql', error })
  })

  it.each([
    ['instructions', `${ENDLESS} SELECT count(*) FROM c`],
    ['sorts or groups', `${ENDLESS} SELECT x, hex(zeroblob(500)) FROM c ORDER BY 1 DESC`],
    ['too long', 'SELECT length(hex(zeroblob(1000000000)))'],
    ['instructions', "SELECT instr(hex(zeroblob(30000)), hex(zeroblob(15000)) || 'x')"],
    ['too long', "SELECT replace(hex(zeroblob(30000)), '0', hex(zeroblob(30000)))"],
    ['too long', "SELECT printf('%.*c', 1000000000, 'x')"],
    ['too much memory', `${ENDLESS} SELECT median(x) FROM c`],
    ['longer than a result', 'SELECT hex(zeroblob(9000))'],
  ])('stops a statement with the error "%s"', async (problem, sql) => {
    const error = expect.stringContaining(problem)
    expect(await transactions.query(sql)).toMatchObject({ code: 'query_too_expensive', error })
    expect(await transactions.getRows('SELECT count(*) FROM data')).toEqual([[5]])
  })

  it("answers another user while one user's endless statements run", async () => {
    const other = await uploadTable(TRANSACTIONS)
    const finished = []
    const runEndless = () =>
      transactions.query(`${ENDLESS} SELECT count(*) FROM c`).then(() => finished.push('endless'))
    const pending = [runEndless(), runEndless(), runEndless()]
    await scheduler.wait(50)
    expect(await other.getRows('SELECT count(*) FROM data')).toEqual([[5]])
    expect(finished).toEqual([])
    await Promise.all(pending)
  })

  it('says that a text file has no tables', async () => {
    const { query } = await uploadTable('Only prose.', 'a.txt')
    const error = expect.stringContaining('no tables')
    expect(await query('SELECT 1')).toMatchObject({ code: 'invalid_sql', error })
  })
})
