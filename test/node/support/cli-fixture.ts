import { mkdirSync, mkdtempDisposableSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { afterAll, beforeEach, expect } from 'vitest'
import { nodeId } from '../../../src/common/ids.ts'
import { runCli } from './cli.ts'
import { ADMIN_KEY, startTestWorker } from './test-worker.ts'

const ignoreNotFound = (error) => {
  if (error.status !== 404) throw error
}

/**
 * Starts a Worker for the test file, and runs commands against it in a temporary directory. The
 * workspace and the directory are emptied before each test.
 */
export async function createCliFixture() {
  const worker = await startTestWorker()
  const { url, admin, database } = worker
  const directory = mkdtempDisposableSync(join(tmpdir(), 'consult-'))
  afterAll(() => directory.remove())
  const resolvePath = (path = '') => join(directory.path, path)

  async function resetWorkspace() {
    rmSync(directory.path, { recursive: true })
    mkdirSync(directory.path)
    // A restore deletes everything except disabled users and token revocations.
    await database.exec('DELETE FROM users')
    const body = { export: '1'.repeat(22), replace: true }
    while (!(await admin.connection.json('POST', '/v1/admin/restore', { body })).ready);
    await admin.connection.json('DELETE', '/v1/admin/restore')
  }
  beforeEach(resetWorkspace)

  const env = { CONSULT_URL: url, CONSULT_KEY: ADMIN_KEY }
  const runCommand = (args, overrides = {}) =>
    runCli(directory.path, args, { ...env, ...overrides })
  const createConversation = async (user) => (await worker.createClient(user)).createConversation()
  return {
    ...worker,
    env,
    resolvePath,
    resetWorkspace,
    runCommand,
    createConversation,
    /** Runs a command that must exit with code 0. */
    async expectCommand(...args) {
      const result = await runCommand(args)
      expect(result.exitCode, result.stderr).toBe(0)
      return result
    },
    /** Returns `path`, which is relative to the commands' working directory. */
    writeFile(path, content) {
      mkdirSync(dirname(resolvePath(path)), { recursive: true })
      writeFileSync(resolvePath(path), content)
      return path
    },
    findNode: (type, key) => admin.readNode(nodeId(type, key)).catch(ignoreNotFound),
    /** Attaches the node if `user` can view it, and returns the result of the `consult` tool. */
    async consultNode(user, type, key, args = {}) {
      const id = nodeId(type, key)
      const conversation = await createConversation(user)
      await conversation.attach(id).catch(ignoreNotFound)
      return (await conversation.call('consult', { id, ...args })).result
    },
  }
}
