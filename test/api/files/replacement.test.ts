import { env } from 'cloudflare:workers'
import { nodeId } from 'consult-worker'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { writeFile } from '../../../src/ingest/files/write-file.ts'
import { writeNodes } from '../../../src/ingest/nodes/write-nodes.ts'
import { createNodeWrite } from '../../../src/schema/node-input.ts'
import { Database } from '../../../src/storage/database.ts'
import { compileWorkspace } from '../../../src/tools/workspace.ts'
import {
  createPrivateConversation,
  createUniqueName,
  deleteNode,
  expectOk,
  getNode,
  measureCost,
  mergeNodes,
  sendAsAdmin,
} from '../../support/api.ts'
import {
  findDamagedFiles,
  interceptStatement,
  NO_DAMAGED_FILES,
  putFile,
} from '../../support/storage.ts'
import testWorkspace from '../../workspace/index.ts'

afterEach(() => vi.restoreAllMocks())

const PUBLIC = { viewers: ['everyone'] }
const getFileNode = (key) => getNode(nodeId('FileEntry', key))

async function readText(key) {
  const { member } = await createPrivateConversation()
  await member.attach(nodeId('FileEntry', key))
  return (await member.consult(nodeId('FileEntry', key))).text
}

describe('concurrent writes of one key', () => {
  /** Runs `concurrentWrite` after the next upload has read the stored file. */
  const runAfterRead = (concurrentWrite) =>
    interceptStatement('json_set(f.details', async (sendCall) => {
      const result = await sendCall()
      await concurrentWrite()
      return result
    })

  test("never pair one upload's bytes with the other's grants", async () => {
    const key = createUniqueName('file')
    await expectOk(putFile(key, 'Public.', { node: { viewers: [] } }))
    runAfterRead(() => expectOk(putFile(key, 'Secret.', { node: { viewers: ['user:ceo'] } })))
    await expectOk(putFile(key, 'Public.', { node: PUBLIC }))
    expect((await getFileNode(key)).viewers).toEqual(['everyone'])
    expect((await sendAsAdmin('GET', `/files/${key}`)).text).toBe('Public.')
    expect(await findDamagedFiles()).toEqual(NO_DAMAGED_FILES)
  })

  test('an upload does not revert a field that it omits', async () => {
    const key = createUniqueName('file')
    await expectOk(putFile(key, 'First.', { node: { url: 'https://example.com/old' } }))
    runAfterRead(() =>
      expectOk(putFile(key, 'First.', { node: { url: 'https://example.com/new' } })),
    )
    await expectOk(putFile(key, 'Second.'))
    expect((await getFileNode(key)).fields.url).toBe('https://example.com/new')
  })

  test('an upload succeeds when the file is deleted after its read', async () => {
    const key = createUniqueName('file')
    const { id } = await expectOk(putFile(key, 'Text.'))
    runAfterRead(() => deleteNode(id))
    expect((await expectOk(putFile(key, 'Text.', { node: PUBLIC }))).changed).toBe(true)
  })
})

describe('the same bytes', () => {
  // "Да" in windows-1251, which is too short for charset detection.
  const CYRILLIC = Uint8Array.of(0xc4, 0xe0)
  const putCyrillic = (key, charset) =>
    expectOk(putFile(key, CYRILLIC, { node: PUBLIC, type: `text/plain; charset=${charset}` }))

  test('with another charset are extracted again', async () => {
    const key = createUniqueName('file')
    await putCyrillic(key, 'windows-1252')
    expect((await putCyrillic(key, 'windows-1251')).changed).toBe(true)
    expect(await readText(key)).toBe('[1] Да')
  })

  test('with another name are extracted again', async () => {
    const key = createUniqueName('file')
    await expectOk(putFile(key, '<p>Hello</p>', { node: PUBLIC }))
    await expectOk(putFile(key, '<p>Hello</p>', { name: 'file.html' }))
    expect(await readText(key)).toBe('[1] Hello')
  })

  test('with another URL resolve relative links against it', async () => {
    const key = createUniqueName('file')
    for (const url of ['https://example.com/old/', 'https://example.com/new/'])
      await expectOk(
        putFile(key, '<p><a href="page">Link</a></p>', {
          name: 'a.html',
          node: { ...PUBLIC, url },
        }),
      )
    expect(await readText(key)).toContain('https://example.com/new/page')
  })

  test('do not change a file without a stored declared type if the text is equal', async () => {
    const key = createUniqueName('file')
    const { id } = await putCyrillic(key, 'windows-1251')
    await env.DB.prepare("UPDATE files SET details = json_remove(details, '$.declaredType')").run()
    expect((await putCyrillic(key, 'windows-1251')).changed).toBe(false)
    expect(
      await env.DB.prepare('SELECT version FROM nodes WHERE id = ?').bind(id).first('version'),
    ).toBe(1)
    const { member } = await createPrivateConversation()
    const { results } = await member.getResult('search', { query: 'да file' })
    expect(results.map((result) => result.id)).toContain(id)
  })
})

test.each([
  [
    'FileEntry',
    {},
    (database, node) => writeFile(database, env, node, { bytes: Buffer.from('A'), name: 'a' }),
  ],
  ['Note', { title: 'A', text: 'A' }, (database, node) => writeNodes(database, [node])],
])(
  'repeating the addition of a %s to a conversation keeps a revocation',
  async (type, fields, addNode) => {
    const node = createNodeWrite(
      compileWorkspace(testWorkspace).workspace.schema.types.get(type),
      createUniqueName('key'),
      {
        ...PUBLIC,
        fields: new Map(Object.entries(fields)),
        conversation: '1'.repeat(22),
      },
    )
    await addNode(new Database(env.DB), node)
    await mergeNodes({ type, key: node.key, viewers: [] })
    await addNode(new Database(env.DB), node)
    expect((await getNode(node.id)).viewers).toEqual([])
  },
)

describe("an admin's file", () => {
  const ORIGINAL_TEXT = 'Twenty days of leave.'
  const METADATA = { source: 'wiki', url: 'https://example.com/p', language: 'en' }
  const countObjects = async () => (await env.FILES.list()).objects.length

  async function createFixture() {
    const { member, viewers } = await createPrivateConversation()
    const key = `hr/${createUniqueName('policy')}.txt`
    const putText = (text, node = {}) =>
      expectOk(putFile(encodeURIComponent(key), text, { name: 'policy.txt', node }))
    const { id } = await putText(ORIGINAL_TEXT, { viewers, ...METADATA })
    await member.attach(id)
    return { member, id, key, putText }
  }

  test('is read with its own grants and metadata', async () => {
    const { member, id } = await createFixture()
    expect(await member.consult(id)).toMatchObject({ ...METADATA, text: `[1] ${ORIGINAL_TEXT}` })
  })

  test('is downloaded by a key that contains a slash', async () => {
    const { key } = await createFixture()
    expect((await sendAsAdmin('GET', `/files/${key}`)).text).toBe(ORIGINAL_TEXT)
  })

  test('writes no rows when it is uploaded again unchanged', async () => {
    const { id, putText } = await createFixture()
    expect(await measureCost(() => putText(ORIGINAL_TEXT))).toMatchObject({
      value: { id, changed: false },
      rowsWritten: 0,
    })
  })

  test('is searchable by its new text and its metadata after replacement', async () => {
    const { member, putText } = await createFixture()
    await putText('Thirty days of leave.')
    const countMatches = async (query) =>
      (await member.getResult('search', { query })).results.length
    expect(await countMatches('twenty')).toBe(0)
    expect(await countMatches('thirty policy')).toBe(1)
    expect(await countMatches('wiki')).toBe(1)
  })

  test('keeps earlier snippets after replacement', async () => {
    const { member, id, putText } = await createFixture()
    await member.consult(id)
    await putText('Thirty days of leave.')
    expect((await expectOk(member.request('GET', '/snippets/1'))).quote).toBe(ORIGINAL_TEXT)
  })

  test('has its previous R2 object deleted by replacement', async () => {
    const { putText } = await createFixture()
    const expected = await countObjects()
    await putText('Thirty days of leave.')
    expect(await countObjects()).toBe(expected)
  })

  test('leaves no R2 object or passage of any version after deletion', async () => {
    const countPassages = () =>
      env.DB.prepare('SELECT count(*) AS total FROM passages').first('total')
    const expected = [await countObjects(), await countPassages()]
    const { id, putText } = await createFixture()
    await putText('Thirty days of leave.')
    await deleteNode(id)
    expect([await countObjects(), await countPassages()]).toEqual(expected)
  })
})
