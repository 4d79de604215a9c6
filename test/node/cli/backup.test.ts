import { appendFileSync, readFileSync, rmSync } from 'node:fs'
import { beforeEach, describe, expect, test } from 'vitest'
import { createCliFixture } from '../support/cli-fixture.ts'
import { IMPORT_KEY } from '../support/test-worker.ts'

const fixture = await createCliFixture()
const { admin, resolvePath, runCommand, expectCommand, consultNode, createConversation } = fixture

const readFile = (path) => readFileSync(resolvePath(path), 'utf8')
const createPublicNote = (key) => ({
  type: 'Note',
  key,
  viewers: ['everyone'],
  fields: { title: 'Kettle', text: 'Kettle' },
})

async function populateWorkspace() {
  await admin.writeTeam('finance', ['user:ben'])
  await admin.writeUser('leaver', { disabled: true, accounts: ['telegram:1'] })
  await admin.defineAttribute({ type: 'Group', name: 'budget', team: 'finance' })
  await admin.writeSettings({ retentionDays: 30 })
  await admin.writeNodes([
    {
      type: 'Group',
      key: 'g',
      parent: { type: 'Note', key: 'n' },
      fields: { name: 'Kettle\u2028club', active: true },
      links: { administrator: ['later'] },
      attributes: { budget: 4, undefinedYet: 'x' },
      timestamp: '2020-02-02',
      source: 's',
    },
    createPublicNote('n'),
  ])
  await (await createConversation('ana')).upload(new File(['Kettle'], 'mine.txt'))
  const html = 'Kettle <b>prices</b> <a href="/more">here</a>'
  await admin.writeFile('prices', new File([html], 'prices', { type: 'text/html' }), {
    viewers: ['everyone'],
    url: 'https://example.com/prices',
  })
  // Imports add file keys with special characters, an unreadable file, and a run in the status.
  fixture.writeFile('docs/50% off?.md', 'Kettles are cheap.')
  fixture.writeFile('docs/hr/invalid.pdf', '%PDF-1.4')
  const csv = new File(['item,cost\nDesk,40\nLamp,2'], 'costs.csv')
  await admin.writeFile('costs', csv, { viewers: ['everyone'] })
  await expectCommand('import', 'docs', '--source', 'drive', '--viewers', 'everyone')
}

async function modifyWorkspace() {
  await admin.writeTeam('finance', ['user:ana'])
  await admin.writeTeam('extra', ['user:ana'])
  await admin.writeUser('leaver', { disabled: false })
  await admin.writeNodes([createPublicNote('extra')])
}

async function readToolResults() {
  const searchAs = async (user) =>
    (await (await createConversation(user)).call('search', { query: 'kettle' })).result
  return {
    anaGroup: await consultNode('ana', 'Group', 'g'),
    benGroup: await consultNode('ben', 'Group', 'g'),
    anaSearch: await searchAs('ana'),
    benSearch: await searchAs('ben'),
    page: await consultNode('ana', 'FileEntry', 'prices'),
    sum: await consultNode('ana', 'FileEntry', 'costs', { sql: 'SELECT sum(cost) FROM data' }),
  }
}

function readExport(directory) {
  // Enabling a user revokes their earlier tokens, and a restore keeps that revocation.
  const omitRevocation = (key, value) => (key === 'tokensValidFrom' ? undefined : value)
  const lines = readFile(`${directory}/nodes.jsonl`).trim().split('\n').sort()
  return {
    workspace: JSON.parse(readFile(`${directory}/workspace.json`), omitRevocation),
    nodes: lines.map((line) => ({ ...JSON.parse(line), fileOrder: undefined })),
  }
}

test('consult export rejects the import key', async () => {
  expect((await runCommand(['export', 'backup'], { CONSULT_KEY: IMPORT_KEY })).exitCode).toBe(1)
})

test('consult restore keeps names that start with a subject prefix', async () => {
  await admin.writeUser('user:user:ben', { disabled: true, accounts: ['telegram:1'] })
  await admin.writeTeam('team:team:ops', ['user:user:ben'])
  await admin.defineAttribute({ type: 'Group', name: 'grade', team: 'team:team:ops' })
  await expectCommand('export', 'backup')
  await expectCommand('restore', 'backup', '--replace')
  expect((await admin.listUsers()).users).toMatchObject([{ user: 'user:ben', disabled: true }])
  expect((await admin.listTeams()).teams).toEqual([{ name: 'team:ops', size: 1 }])
  expect((await admin.listAttributes()).attributes).toMatchObject([{ team: 'team:ops' }])
})

describe('consult restore over a modified workspace', () => {
  const editManifest = (search, replacement) =>
    fixture.writeFile(
      'backup/manifest.json',
      readFile('backup/manifest.json').replace(search, replacement),
    )

  beforeEach(async () => {
    await populateWorkspace()
    await expectCommand('export', 'backup')
  })

  test('restores the same tool results', async () => {
    const expected = await readToolResults()
    expect(expected.benGroup.attributes).toEqual({ budget: 4 })
    await modifyWorkspace()
    expect((await expectCommand('restore', 'backup', '--replace')).stderr).toBe('')
    expect(await readToolResults()).toEqual(expected)
  })

  test('restores a workspace whose export is the same', async () => {
    await modifyWorkspace()
    await expectCommand('restore', 'backup', '--replace')
    await expectCommand('export', 'second')
    expect(readExport('second')).toEqual(readExport('backup'))
  })

  test('changes nothing without --replace', async () => {
    await modifyWorkspace()
    expect((await runCommand(['restore', 'backup'])).stderr).toContain('--replace')
    expect(await fixture.findNode('Note', 'extra')).toBeDefined()
  })

  test.each([
    [
      'a checksum does not match',
      () => appendFileSync(resolvePath('backup/nodes.jsonl'), '\n'),
      'not as it was exported',
    ],
    [
      'files are missing',
      () => rmSync(resolvePath('backup/files'), { recursive: true }),
      'missing or damaged',
    ],
    ['the format is newer', () => editManifest('"version": 2', '"version": 3'), 'format 3'],
    [
      'the schema no longer restricts a field',
      () => editManifest('Person.salary', 'Person.email'),
      'does not restrict Person.email',
    ],
  ])('changes nothing if %s', async (_title, corruptExport, expectedMessage) => {
    await modifyWorkspace()
    corruptExport()
    expect((await runCommand(['restore', 'backup', '--replace'])).stderr).toContain(expectedMessage)
    expect(await fixture.findNode('Note', 'extra')).toBeDefined()
  })
})
