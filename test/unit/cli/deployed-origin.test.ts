import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { WranglerOutput } from '../../../src/cli/deploy/health-check.ts'

test.each([
  [['https://acme.test.workers.dev', 'schedule: 17 * * * *'], 'https://acme.test.workers.dev'],
  [['acme.example (custom domain - zone name: acme.example)'], 'https://acme.example'],
  [['*.acme.example/*', 'app.acme.example/* (zone id: 1)'], 'https://app.acme.example'],
  [['acme.example/consult/*'], undefined],
  [['acme.example (custom domain) [production: disabled]'], undefined],
  [['schedule: 17 * * * *', 'Producer for acme-background'], undefined],
  [undefined, undefined],
])('the targets %j have the origin %s', (targets, expectedOrigin) => {
  using output = new WranglerOutput()
  const entries = [{ type: 'wrangler-session' }, { type: 'deploy', targets }]
  const lines = entries.map((entry) => `${JSON.stringify(entry)}\n`)
  writeFileSync(join(output.directory, 'wrangler-output-1.json'), lines.join(''))
  expect(output.findDeployedOrigin()).toBe(expectedOrigin)
})
