// Measures lists, summaries and iteration on examples/orders, with about 100,000 nodes.
import { generateNodes, TEAMS } from '../examples/orders/generate-data.ts'
import { nodeId } from '../src/common/ids.ts'
import { LIMITS } from '../src/common/limits.ts'
import { measureOperation } from './measure.ts'
import { Report } from './report.ts'
import { startServer } from './server.ts'

const ORDER_COUNT = 28_000
const CALL_COUNT = 3
const LAST_QUARTER = { from: '2026-10-01', to: '2026-12-31' }

const SCENARIOS: [name: string, tool: string, args: object][] = [
  ['revenue', 'summarize_sales', {}],
  ['revenue by customer, one quarter', 'summarize_sales', { by: 'customer', ...LAST_QUARTER }],
  ['top five products', 'summarize_sales', { by: 'product', limit: 5 }],
  [
    'revenue of one customer by month',
    'summarize_sales',
    { by: 'month', customer: nodeId('Customer', 'customer-7') },
  ],
  ['orders per month', 'summarize_orders', { by: 'month' }],
  ['overdue orders', 'list_orders', { unshipped: true, dueBefore: '2027-01-07', orderBy: 'due' }],
  ['iteration over all orders', 'get_median_freight', {}],
]

const report = new Report()
const { api, stop } = await startServer({}, 'examples/orders/index.ts')
try {
  const nodes = generateNodes(ORDER_COUNT, new Date('2027-01-07'))
  console.error(`Writing ${nodes.length.toLocaleString('en-US')} nodes`)
  for (const [team, members] of Object.entries(TEAMS))
    await api.sendAdminRequest('PUT', `/teams/${team}`, { members })
  while (nodes.length)
    await api.sendAdminRequest('POST', '/nodes', { nodes: nodes.splice(0, LIMITS.nodesPerWrite) })
  for (const [name, tool, args] of SCENARIOS) {
    for (const user of ['ana', 'ben']) {
      const conversation = await api.createConversation(user)
      const callTool = (): Promise<unknown> => conversation.callTool(tool, args)
      report.addTiming(`${name} (${user})`, await measureOperation(api, callTool, CALL_COUNT))
    }
  }
} finally {
  console.log(String(report))
  await stop()
}
