import { deepStrictEqual } from 'node:assert'
import { DatabaseSync } from 'node:sqlite'
import type { ApiClient } from './api-client.ts'
import { createRange, measureDurationMs, measureLatencies } from './measure.ts'
import type { Report } from './report.ts'

const ROW_COUNT = 100_000
const SCHEMA = 'id INTEGER, date TEXT, customer TEXT, region TEXT, quantity INTEGER, amount REAL'
const REGIONS = ['North', 'East', 'South', 'West']

/** The statements, by name. Their results are compared too. */
const STATEMENTS = {
  'top customers': `SELECT customer, round(sum(amount), 2) AS revenue FROM data
    GROUP BY customer ORDER BY revenue DESC, customer LIMIT 10`,
  'revenue by month': `SELECT substr(date, 1, 7), count(*), round(sum(amount), 2) FROM data
    GROUP BY 1`,
  'plain sum': 'SELECT round(sum(amount), 2) FROM data',
  'filtered sum': `SELECT round(sum(amount * quantity), 2) FROM data
    WHERE region = 'North' AND date >= '2026-07-01'`,
}

const createOrder = (index: number): (string | number)[] => [
  index + 1,
  new Date(Date.UTC(2026, 0, 1 + ((index * 31) % 365))).toISOString().slice(0, 10),
  `Customer ${(index * 7919) % 997}`,
  REGIONS[index % REGIONS.length] ?? '',
  1 + (index % 9),
  ((index * 104_729) % 99_991) / 100,
]

/** Compares a whole `consult` call over HTTP with the statement alone in `node:sqlite`. */
export async function measureTables(
  api: ApiClient,
  report: Report,
  callCount: number,
): Promise<void> {
  const orders = createRange(ROW_COUNT).map(createOrder)
  using database = new DatabaseSync(':memory:', { returnArrays: true })
  database.exec(`CREATE TABLE data (${SCHEMA})`)
  const insert = database.prepare('INSERT INTO data VALUES (?, ?, ?, ?, ?, ?)')
  for (const order of orders) insert.run(...order)

  const conversation = await api.createConversation('ana')
  const csv = [SCHEMA.replace(/ \w+(, |$)/g, ',').slice(0, -1), ...orders].join('\n')
  let id = ''
  const uploadMs = await measureDurationMs(async () => {
    id = (await conversation.uploadFile('orders.csv', csv)).id
  })
  report.addTiming('upload a CSV of 100,000 rows', { ms: uploadMs })

  const totalMs = { ours: 0, node: 0 }
  for (const [name, sql] of Object.entries(STATEMENTS)) {
    const operations = {
      ours: () => conversation.callTool('consult', { id, sql }),
      node: async () => database.prepare(sql).all(),
    }
    deepStrictEqual((await operations.ours()).result.rows, await operations.node())
    const { ours, node } = await measureLatencies(operations, callCount)
    report.addTiming(`sql, ${name}`, { ms: ours })
    report.addTiming(`sql, ${name} (node:sqlite)`, { ms: node })
    totalMs.ours += ours
    totalMs.node += node
  }
  report.addRatio('sqlOverNodeSqlite', totalMs.ours, totalMs.node, 'ms')
}
