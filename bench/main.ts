import { writeFileSync } from 'node:fs'
import { parseArgs } from 'node:util'
import { measureChannels } from './channels.ts'
import { measureConsult } from './consult.ts'
import { seedWorkspace } from './data.ts'
import { measureFeatures } from './features.ts'
import { measureGrowth } from './growth.ts'
import { measureMemory } from './memory.ts'
import { measurePdf } from './pdf.ts'
import { Report } from './report.ts'
import { type Server, startServer } from './server.ts'
import { measureTables } from './tables.ts'
import { measureTokens } from './tokens.ts'

const { values: options } = parseArgs({
  options: {
    quick: { type: 'boolean', default: false },
    json: { type: 'string' },
    nodes: { type: 'string', default: '100000' },
    pdfs: { type: 'string' },
    only: { type: 'string' },
  },
})
const nodeCount = Number(options.nodes)
if (!(nodeCount >= 100_000 && nodeCount % 10_000 === 0))
  throw new RangeError('--nodes must be a multiple of 10000, from 100000.')

const report = new Report()
const servers: Server[] = []
const roundCount = options.quick ? 3 : 7

async function startSeededServer(count: number): Promise<Server> {
  console.error(`Writing ${count.toLocaleString('en-US')} nodes`)
  const server = await startServer()
  servers.push(server)
  await seedWorkspace(server.api, count)
  return server
}

try {
  const { api, startMs } = await startSeededServer(nodeCount)
  const suites: Record<string, () => Promise<void>> = {
    async growth() {
      const smallServer = await startSeededServer(nodeCount / 10)
      await measureGrowth(smallServer.api, api, report, roundCount * 70)
    },
    consult: () => measureConsult(api, report, roundCount),
    pdf: () => measurePdf(api, report, roundCount * 4, options.pdfs),
    tables: () => measureTables(api, report, roundCount * 4),
    tokens: () => measureTokens(api, report),
    memory: () => measureMemory(report),
    channels: () => measureChannels(report),
    async features() {
      report.addTiming('start workerd and answer', { ms: startMs })
      await measureFeatures(api, report, 40)
    },
  }
  const selectedNames =
    options.only?.split(',') ??
    Object.keys(suites).filter(
      (name) => !options.quick || !['memory', 'channels', 'features'].includes(name),
    )
  for (const name of selectedNames) {
    console.error(`Measuring ${name}`)
    const measureSuite = suites[name]
    if (!measureSuite) throw new RangeError(`--only takes ${Object.keys(suites).join(', ')}.`)
    await measureSuite()
  }
} finally {
  console.log(String(report))
  await Promise.all(servers.map((server) => server.stop()))
}
if (options.json) writeFileSync(options.json, `${JSON.stringify(report, null, 2)}\n`)
