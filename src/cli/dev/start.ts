import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { relative, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { parseArgs } from 'node:util'
import { SIGN_IN_CODE_TTL_MINUTES } from '../../auth/admin-session.ts'
import { ConsultAdmin } from '../../client/index.ts'
import type { Demo } from '../../tools/definitions.ts'
import type { SignInCode } from '../../wire/tokens.ts'
import { printMissingQueueConfig } from '../background-queue.ts'
import { checkProject } from '../check.ts'
import { UsageError } from '../errors.ts'
import { resolvePackageBin } from '../paths.ts'
import {
  formatFlags,
  getConfigDirectory,
  OFFLINE_ENV,
  readWranglerConfig,
  Wrangler,
} from '../wrangler.ts'
import { ensureDevVars } from './dev-vars.ts'
import {
  type DemoConversation,
  ensureDemoConversation,
  getDemoStatePath,
  loadDemoOnce,
} from './local-demo.ts'
import { startPageProxy } from './page-proxy.ts'

/** The options of `wrangler dev` that select its configuration, database and secrets. */
interface DevOptions {
  env?: string
  config?: string
  cwd?: string
  'persist-to'?: string
  'env-file'?: string[]
}

function parseDevOptions(args: string[]): DevOptions {
  const options = {
    env: { type: 'string', short: 'e' },
    config: { type: 'string', short: 'c' },
    cwd: { type: 'string' },
    'persist-to': { type: 'string' },
    'env-file': { type: 'string', multiple: true },
  } as const
  const { values } = parseArgs({ args, strict: false, options })
  for (const name of Object.keys(options))
    if ([values[name]].flat().includes(true)) throw new UsageError(`--${name} needs a value.`)
  if (values.cwd)
    throw new UsageError("--cwd is not supported. Run 'consult start' in that directory.")
  return values as DevOptions
}

/** Checks, migrates, loads the demo, and runs `wrangler dev` with `args`. Returns its exit code. */
export async function runDevServer(root: string, args: string[]): Promise<number> {
  Object.assign(process.env, OFFLINE_ENV)
  const options = parseDevOptions(args)
  const selection = { env: options.env, config: options.config }
  const [{ workspace, demo }, config] = await Promise.all([
    checkProject(root),
    readWranglerConfig(selection),
  ])
  const persistTo = resolve(
    root,
    options['persist-to'] ?? resolve(getConfigDirectory(config), '.wrangler/state'),
  )
  const devVars = ensureDevVars(config, options['env-file'] ?? [])

  const wrangler = new Wrangler(root, formatFlags(selection))
  await wrangler.readOutput('d1', 'migrations', 'apply', 'DB', '--local', '--persist-to', persistTo)
  const demoStatePath = await getDemoStatePath(config, persistTo)
  if (demo) await loadDemoOnce(workspace.schema, demo, config, demoStatePath)

  // A remote Worker cannot reach this machine's loopback interface or its private network.
  const isRemote = args.includes('--remote') || args.includes('-r')
  const proxyArgs = isRemote ? [] : ['--var', `PAGE_PROXY_URL:${(await startPageProxy()).url}`]
  const server = spawn(
    process.execPath,
    [resolvePackageBin(root, 'wrangler', 'wrangler'), 'dev', ...args, ...proxyArgs],
    { stdio: ['inherit', 'inherit', 'pipe', 'ipc'] },
  )
  if (server.stderr) forwardErrorOutput(server.stderr)
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.on(signal, () => server.kill('SIGTERM'))
  server.once('message', async (readyMessage) => {
    const { ip, port } = JSON.parse(String(readyMessage))
    const url = `http://${['0.0.0.0', '[::]'].includes(ip) ? 'localhost' : ip}:${port}`
    console.log(
      `\nConsult is running at ${url}. The admin key is in ${relative(root, devVars.path)}.`,
    )
    printMissingQueueConfig(config)
    const admin = new ConsultAdmin({ url, key: devVars.adminKey })
    await printInstructions(url, admin, demo, demoStatePath)
  })
  const [exitCode] = await once(server, 'exit')
  return exitCode ?? 0
}

/**
 * Copies `input` to standard error, without the process dump that wrangler prints when
 * `consult check` fails, which would scroll the check's message off the screen.
 */
function forwardErrorOutput(input: Readable): void {
  let isInDump = false
  createInterface({ input }).on('line', (line) => {
    isInDump =
      line.includes('Process exited with non-zero status') || (isInDump && /^(\s|$)/.test(line))
    if (!isInDump) console.error(line)
  })
}

/** Prints the demo's commands and a console link. Errors are only logged: both are optional. */
async function printInstructions(
  url: string,
  admin: ConsultAdmin,
  demo: Demo | undefined,
  statePath: string,
): Promise<void> {
  const conversation =
    demo &&
    (await ensureDemoConversation(demo, statePath, url, admin).catch((error) =>
      logFailure("the demo's conversation", error),
    ))
  const link = await createConsoleLink(url, admin, conversation).catch((error) =>
    logFailure("the console's link", error),
  )
  if (conversation) {
    console.log(
      "\nThe demo's people and records are fictional. Consult one record as each of them:\n\n" +
        conversation.commands.join('\n\n'),
    )
  }
  if (link) {
    console.log(
      '\nOpen the console. This link signs you in once, ' +
        `within ${SIGN_IN_CODE_TTL_MINUTES} minutes:\n\n  ${link}\n`,
    )
  }
}

function logFailure(description: string, error: Error): undefined {
  console.error(`Creating ${description} failed: ${error.message}`)
}

/** The sign-in code is in the URL's fragment, which a browser never sends, so no log has it. */
async function createConsoleLink(
  url: string,
  admin: ConsultAdmin,
  conversation?: DemoConversation,
): Promise<string> {
  const { code } = await admin.connection.json<SignInCode>('POST', '/v1/admin/sign-in-codes')
  if (!conversation) return `${url}/#/?code=${code}`
  const { id, firstMember = '', firstAttachmentId = '' } = conversation
  const query = new URLSearchParams({ item: firstAttachmentId, as: firstMember, code })
  return `${url}/#/conversations/${id}?${query}`
}
