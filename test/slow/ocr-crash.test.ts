import { parseEnv } from 'node:util'
import { afterAll, expect, test } from 'vitest'
import { ConsultClient } from '../../src/client/index.ts'
import { createApiClient } from '../node/support/api-client.ts'
import { createScratchProject } from '../node/support/project.ts'
import { buildScannedPdf, SCANNED_TEXT } from '../support/scans.ts'
import { startDevServer } from './support/dev-server.ts'

const PAGE_COUNT = 12
const POLL_OPTIONS = { timeout: 120_000, interval: 50 }

const project = createScratchProject({ registerCleanup: afterAll })

async function startApi() {
  const server = await startDevServer(project)
  const adminKey = parseEnv(project.readFile('.dev.vars')).ADMIN_KEY
  const api = createApiClient({ url: server.url, adminKey })
  const listTasks = async () => (await api.sendAsAdmin('GET', '/background')).tasks
  const token = await api.mintToken('ana')
  return { server, client: new ConsultClient({ url: server.url, token }), listTasks }
}

test('OCR resumes after workerd is killed, and reads each page once', async () => {
  const first = await startApi()
  const ana = await first.client.createConversation()
  const { id } = await ana.upload(new File([buildScannedPdf(PAGE_COUNT)], 'scan.pdf'))
  const countCompleted = async () => (await first.listTasks())[0].completed
  await expect.poll(countCompleted, POLL_OPTIONS).toBeGreaterThan(0)
  expect(await countCompleted()).toBeLessThan(PAGE_COUNT)
  await first.server.kill()

  const second = await startApi()
  await expect.poll(second.listTasks, POLL_OPTIONS).toEqual([])
  const { result } = await second.client.conversation(ana.id).call('consult', { id })
  const { text, ocrPages, pendingPages } = result
  expect(pendingPages).toBeUndefined()
  expect(ocrPages).toHaveLength(PAGE_COUNT)
  expect(text.split(SCANNED_TEXT)).toHaveLength(PAGE_COUNT + 1)
})
