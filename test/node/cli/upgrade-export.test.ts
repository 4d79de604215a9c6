import { mkdtempDisposableSync, readdirSync, readFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ConsultClient } from 'consult-worker/client'
import { startWorkspace } from 'consult-worker/testing'
import { beforeAll, describe, expect, test } from 'vitest'
import { readWorkspaceResponses } from '../../upgrade/support/responses.ts'
import { writeWorkerConfig } from '../../upgrade/support/worker-config.ts'
import { runCli } from '../support/cli.ts'

const FIXTURES_DIRECTORY = join(import.meta.dirname, '../../upgrade/fixtures')

describe.each(readdirSync(FIXTURES_DIRECTORY))('the restored export of %s', (name) => {
  const directory = join(FIXTURES_DIRECTORY, name)
  const readFixture = (file) => JSON.parse(readFileSync(join(directory, file), 'utf8')).data
  let worker
  let responses

  beforeAll(async () => {
    const configDirectory = mkdtempDisposableSync(join(tmpdir(), 'consult-'))
    worker = await startWorkspace({ configPath: writeWorkerConfig(configDirectory.path) })
    return () => worker.stop().finally(configDirectory.remove)
  })

  beforeAll(async () => {
    const env = { CONSULT_URL: worker.url, CONSULT_KEY: worker.adminKey }
    const { exitCode, stderr } = await runCli(directory, ['restore', 'export'], env)
    expect(exitCode, stderr).toBe(0)
    responses = await readWorkspaceResponses(worker)
  })

  test('returns the recorded API responses', () => {
    expect(responses).toMatchObject(readFixture('responses.json').workspace)
  })

  test('has the content of every file', async () => {
    const files = Object.values(responses.nodes).filter(({ file }) => file)
    const contents = await Promise.all(
      files.map(async ({ key }) => (await worker.admin.downloadFile(key)).text()),
    )
    expect(contents.sort()).toEqual(Object.values(readFixture('r2.json')).sort())
  })

  test('records the grants of shared chat files only', async () => {
    const response = await fetch(`${worker.url}/v1/admin/export/nodes`, {
      headers: { authorization: `Bearer ${worker.adminKey}` },
    })
    const nodes = (await response.json()).nodes.filter(({ chatGrants }) => chatGrants)
    expect(nodes).toMatchObject([
      {
        fields: { name: 'survey.txt' },
        chatGrants: [{ user: 'user:ana' }, { user: 'user:ben', state: 'active' }],
      },
    ])
  })

  test('is searchable within the permissions of a user', async () => {
    const { token } = await worker.admin.mintToken('ben')
    const client = new ConsultClient({ url: worker.url, token })
    expect((await client.search('girders')).results).toMatchObject([{ title: 'bridge.pdf' }])
    expect((await client.search('takeover')).results).toEqual([])
  })
})
