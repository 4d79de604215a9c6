import { env } from 'cloudflare:workers'
import { expect, test, vi } from 'vitest'
import { LATEST_MIGRATION } from '../../../src/storage/migrations.ts'
import {
  buildPerson,
  buildProduct,
  buildSupportCase,
  createConversation,
  deleteNode,
  expectOk,
  mergeNodes,
  writeNodes,
  writeTeam,
} from '../../support/api.ts'

// `access_lists_stale` holds only the ACLs of the current write, and `sqlite_sequence` two rows.
// `search_version` has one row, and `background_tasks_by_due` is read with LIMIT 1.
const SMALL_TABLES = [
  'access_lists_stale',
  'sqlite_sequence',
  'search_version',
  'background_tasks_by_due',
]
const OPEN_OPCODES = ['OpenRead', 'OpenWrite', 'ReopenIdx']
const SCAN_OPCODES = ['Rewind', 'Last']
const FULL_TEXT_SCAN = /^SCAN (s|search) VIRTUAL TABLE INDEX 0:$/

const queryRows = async (sql, values = []) =>
  (
    await env.DB.prepare(sql)
      .bind(...values)
      .all()
  ).results

/** Returns every statement that `operation` sends, mapped to its parameter values. */
async function recordStatements(operation) {
  const statements = new Map()
  const prototype = Object.getPrototypeOf(env.DB)
  const { prepare } = prototype
  using _spy = vi.spyOn(prototype, 'prepare').mockImplementation((sql) => ({
    bind(...values) {
      statements.set(sql, values)
      return prepare.call(env.DB, sql).bind(...values)
    },
  }))
  await operation()
  return statements
}

/** Splits bytecode by program. A trigger or foreign key action numbers its own cursors. */
function splitPrograms(instructions) {
  const programs = []
  for (const instruction of instructions) {
    if (instruction.addr === 0) programs.push([])
    programs.at(-1).push(instruction)
  }
  return programs
}

/** Returns the tables that `sql` scans. It reads the bytecode, since plans show only aliases. */
async function findScannedTables(sql, values) {
  const tables = await queryRows('SELECT rootpage, name FROM sqlite_master')
  const nameByRootPage = new Map(tables.map(({ rootpage, name }) => [rootpage, name]))
  const scannedTables = splitPrograms(await queryRows(`EXPLAIN ${sql}`, values)).flatMap(
    (program) => {
      const filterByOpcode = (opcodes) => program.filter(({ opcode }) => opcodes.includes(opcode))
      const nameByCursor = new Map(
        filterByOpcode(OPEN_OPCODES).map(({ p1, p2 }) => [p1, nameByRootPage.get(p2)]),
      )
      return filterByOpcode(SCAN_OPCODES).flatMap(({ p1 }) => nameByCursor.get(p1) ?? [])
    },
  )
  const plan = await queryRows(`EXPLAIN QUERY PLAN ${sql}`, values)
  if (plan.some(({ detail }) => FULL_TEXT_SCAN.test(detail))) scannedTables.push('search')
  return scannedTables.filter((name) => !SMALL_TABLES.includes(name))
}

async function runHotPaths() {
  await writeTeam('crew', 'user:ana', 'team:other')
  const viewers = ['team:crew']
  const [caseId, productId, customerId] = await writeNodes(
    buildSupportCase('c', viewers, {}, { links: { products: ['p'], customer: ['m'] } }),
    buildProduct('p', viewers),
    buildPerson('m', viewers),
  )
  await mergeNodes({
    type: 'SupportCase',
    key: 'c',
    fields: { body: 'New words.' },
    links: { products: ['p', 'q'] },
    parent: { type: 'Person', key: 'm' },
    timestamp: '2026-01-01',
  })
  const member = await createConversation('ana')
  const file = await member.upload('a.txt', 'Some words.')
  for (const id of [caseId, customerId]) await member.attach(id)
  const group = await member.getResult('add_or_update_group', {
    name: 'Choir',
    active: true,
    administrator: customerId,
  })
  const toolCalls = [
    ...[caseId, customerId, productId, file.id, '1'.repeat(22)].map((id) => ['consult', { id }]),
    ['consult', { id: file.id, page: 1 }],
    ['consult', { id: file.id, page: 1, find: 'words' }],
    ['add_or_update_group', { id: group.id, name: 'Band' }],
    ['lookup_products', {}],
    ['list_support_cases', { status: 'open', from: '2026-01-01' }],
    ['list_support_cases', { product: productId }],
    ['list_invoices', { customer: customerId }],
    ['summarize_support_cases', { by: 'status' }],
    ['summarize_support_cases', { by: 'product' }],
    ['search', { query: 'words' }],
    ['search', { query: 'new words' }],
  ]
  for (const [tool, args] of toolCalls) await member.call(tool, args)
  await member.context()
  await member.history()
  await expectOk(member.request('GET', '/snippets/1'))
  await deleteNode(productId)
  await expectOk(member.request('DELETE', ''))
}

test.each([
  ['SELECT n FROM nodes a WHERE key = ?', ['x'], 'nodes'],
  ['SELECT rowid FROM search', [], 'search'],
])('findScannedTables detects the scan in %s', async (sql, values, table) => {
  expect(await findScannedTables(sql, values)).toEqual([table])
})

test('no statement on a hot path scans a table', async () => {
  const statements = await recordStatements(runHotPaths)
  expect(statements.size).toBeGreaterThan(50)
  for (const [sql, values] of statements)
    expect.soft(await findScannedTables(sql, values), sql).toEqual([])
})

test('LATEST_MIGRATION, which the health check requires, is the last migration', () => {
  expect(env.MIGRATIONS.at(-1).name).toBe(LATEST_MIGRATION)
})
