import { env } from 'cloudflare:workers'
import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest'
import { uploadTable } from '../../support/tables.ts'

const ENDLESS = 'WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c)'

let table
beforeAll(async () => {
  table = await uploadTable(`name,memo\nshort,b\nlong,${'a'.repeat(100_000)}`)
})

it.each([
  ["instr('😀éb', 'b'), instr('a', 'x'), instr('a', ''), instr(120, 2)", [3, 0, 1, 2]],
  ["replace('a.b.', '.', '$&'), replace('a', '', 'x'), replace(10, 1, 2)", ['a$&b$&', 'a', '20']],
  ["trim('😀a😀', '😀'), ltrim('xyax', 'yx'), rtrim('xa', 'xa'), trim(' a')", ['a', 'ax', '', 'a']],
  ["'Abc' LIKE 'a_%', 'a' NOT LIKE 'b', 'a%' LIKE 'a!%' ESCAPE '!'", [1, 1, 1]],
  ["'ab' LIKE 'a!%' ESCAPE '!', 'Ab' GLOB 'a*', 12 GLOB '[0-9]2'", [0, 0, 1]],
  ["instr(NULL, 'a'), replace('a', 'a', NULL), NULL LIKE 'a'", [null, null, null]],
])('returns the result of SQLite for %s', async (expressions, expected) => {
  expect(await table.getRows(`SELECT ${expressions}`)).toEqual([expected])
})

it('searches a long value for a short one', async () => {
  const sql = "SELECT name FROM data WHERE memo LIKE '%aa%' AND instr(memo, 'b') = 0"
  expect(await table.getRows(sql)).toEqual([['long']])
})

describe('with a clock that advances only during I/O', () => {
  afterEach(() => vi.restoreAllMocks())

  function freezeClock() {
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now())
    vi.spyOn(Object.getPrototypeOf(env.FILES), 'head').mockImplementation(async () => {
      clock.mockReturnValue(Date.now() + 5000)
      return null
    })
  }

  it.each([
    "instr(memo, substr(memo, 50000) || 'b')",
    "length(replace(memo, substr(memo, 50000) || 'b', ''))",
    "length(trim(memo, hex(zeroblob(25000)) || 'a'))",
  ])('refuses %s before the call', async (expression) => {
    const { code, error } = await table.query(`SELECT ${expression} FROM data`)
    expect([code, error]).toEqual(['query_too_expensive', expect.stringContaining('instructions')])
  })

  it('stops a statement of slow instructions at the timeout', async () => {
    freezeClock()
    const { error } = await table.query(`${ENDLESS} SELECT max(printf('%900d', x)) FROM c`)
    expect(error).toContain('after 8 seconds')
  })
})
