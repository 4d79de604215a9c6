#!/usr/bin/env node
import { readFileSync } from 'node:fs'
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander'
import { ConsultError } from '../client/error.ts'
import { CommandError, UsageError } from './errors.ts'
import { printJson, printWarning } from './output.ts'
import { PACKAGE_ROOT } from './paths.ts'

// Each action imports its module lazily, so that a command loads only its own libraries.

const root = process.cwd()
const { version } = JSON.parse(readFileSync(`${PACKAGE_ROOT}/package.json`, 'utf8'))

const appendValue = (value: string, previous: string[] = []): string[] => [...previous, value]

function parsePositiveNumber(value: string): number {
  if (Number(value) > 0) return Number(value)
  throw new InvalidArgumentError('It must be a number above 0.')
}

function parseHttpUrl(value: string): string {
  if (/^https?:\/\//.test(value) && URL.canParse(value)) return value
  throw new InvalidArgumentError('It must start with https:// or http://.')
}

const program = new Command('consult')
  .description('Run a workspace, import and export its data, and deploy it.')
  .version(version)
  .enablePositionalOptions()
  .exitOverride()
  .addHelpText('after', '\nExit codes: 0 success, 1 failure, 2 usage error.')

/** Adds a command that sends requests to a running Worker. */
function addRemoteCommand(name: string, description: string, examples: string[]): Command {
  const helpLines = [
    '\nThe key is read from CONSULT_KEY, or for a local URL from .dev.vars.',
    '\nExamples:',
    ...examples.map((example) => `  consult ${example}`),
  ]
  return program
    .command(name)
    .description(description)
    .addOption(
      new Option('--url <url>', "the Worker's URL")
        .env('CONSULT_URL')
        .default('http://localhost:8787')
        .argParser(parseHttpUrl),
    )
    .addHelpText('after', helpLines.join('\n'))
}

program
  .command('init')
  .description('create a project')
  .argument('[directory]', 'where to create it', '.')
  .option(
    '--from <origin>',
    "the tarball or git URL to install Consult from (default: this copy's origin)",
  )
  .option('--no-install', "do not run 'npm install'")
  .action(async (directory, options) => {
    const { initializeProject } = await import('./init/init.ts')
    initializeProject(directory, options)
  })

program
  .command('start')
  .description(
    "check, migrate and serve locally; options such as --port are passed to 'wrangler dev'",
  )
  .argument('[options...]')
  .allowUnknownOption()
  .action(async (args) => {
    const { runDevServer } = await import('./dev/start.ts')
    process.exitCode = await runDevServer(root, args)
  })

program
  .command('check')
  .description('validate and type-check readers/')
  .action(async () => {
    const { runCheck } = await import('./check.ts')
    await runCheck(root)
  })

addRemoteCommand('import', 'import records, a directory of documents, or teams', [
  'import products.csv --type Product --viewers team:staff',
  "import cases.xlsx --type SupportCase --key 'Case no' --map 'Subject=summary' " +
    '--source helpdesk --prune',
  "import handbook/ --viewers everyone --folder 'hr=team:hr' --source handbook --prune",
  'import --teams groups.csv',
])
  .argument('[path]', 'a CSV, TSV, XLSX, JSON or JSON Lines file, or a directory of documents')
  .option(
    '--source <name>',
    "the system that the data comes from, for --prune and 'consult status'",
  )
  .option('--prune', 'revoke and delete the nodes of this type that the source no longer has')
  .option(
    '--force',
    "allow removing over 10% of nodes, teams or memberships, or replacing another source's files",
  )
  .option('--teams <file>', "replace teams' members from a table with team and member columns")
  .option('--revoke-only', 'remove the grants and members that the input omits, and add nothing')
  .option('--dry-run', 'report the changes without applying them')
  .option('--json', 'print the summary as JSON')
  .optionsGroup('Grants, unless columns specify them:')
  .option(
    '--viewers <subjects>',
    "user:NAME, team:NAME or 'everyone', comma-separated",
    appendValue,
  )
  .option('--editors <subjects>', 'the same, for edit access', appendValue)
  .option('--parent <Type:key>', 'the node whose viewers these nodes inherit')
  .option('--keep-grants', 'only update records that exist, and keep their grants')
  .option(
    '--grant-separator <text>',
    "in grant and team columns, ',' if a comma separates names, or ';' if it is part of a name",
  )
  .optionsGroup('Records:')
  .option('--type <type>', 'the type of the records')
  .option(
    '--key <column>',
    "the column that identifies a record (default: 'key', or else 'id'); repeat for a " +
      'composite key',
    appendValue,
  )
  .option('--timestamp <column>', "the column with a record's time (default: 'timestamp')")
  .option(
    '--map <column=target>',
    'a field, link, attributes.NAME, viewers[:user|:team], editors[…] or parent[:Type]; repeatable',
    appendValue,
  )
  .option('--ignore <column>', 'skip a column; repeatable', appendValue)
  .option('--sheet <name>', 'the sheet of a workbook, or the list within a JSON object')
  .addOption(
    new Option('--dates <order>', 'whether 03/04/2026 has the day or the month first').choices([
      'dmy',
      'mdy',
    ]),
  )
  .addOption(
    new Option('--decimal <mark>', 'whether one and a half is 1.5 or 1,5').choices([
      'point',
      'comma',
    ]),
  )
  .option('--timezone <zone>', 'for times without an offset, such as UTC or Europe/Paris')
  .option(
    '--separator <text>',
    'between the items in one cell (default: any of , ; | and a new line)',
  )
  .option('--encoding <name>', 'such as windows-1250 (default: detected)')
  .optionsGroup('Documents:')
  .option(
    '--folder <path=subjects>',
    "a subdirectory's viewers, instead of the other grants; repeatable",
    appendValue,
  )
  .option('--exclude <glob>', 'skip files or directories; repeatable', appendValue)
  .option('--prefix <path>', "a prefix for each file's key, to distinguish directories")
  .action(async (path, options) => {
    const { runImport } = await import('./import/index.ts')
    process.exitCode = await runImport(path, options)
  })

addRemoteCommand('status', "show each source's last successful import", [
  'status',
  'status helpdesk --max-age 26',
])
  .argument('[sources...]', 'show only these sources')
  .option(
    '--max-age <hours>',
    'fail if a source has not succeeded for this long',
    parsePositiveNumber,
  )
  .option('--json', 'print JSON')
  .action(async (sources, options) => {
    const { printStatus } = await import('./status.ts')
    process.exitCode = await printStatus(sources, options)
  })

addRemoteCommand('export', 'write nodes, files, teams, users and settings to a new directory', [
  'export backups/monday',
])
  .argument('<directory>')
  .action(async (directory, options) => {
    const { exportWorkspace } = await import('./backup/export.ts')
    await exportWorkspace(directory, options)
  })

addRemoteCommand('restore', 'load an export into an empty workspace, or resume doing so', [
  'restore backups/monday',
])
  .argument('<directory>')
  .option('--replace', 'first delete every node, file, team, chat account, attribute and setting')
  .option(
    '--force',
    "continue although the schema has lifted a field's restriction since the export",
  )
  .option('--dry-run', 'check the export, and change nothing')
  .action(async (directory, options) => {
    const { restoreWorkspace } = await import('./backup/restore.ts')
    await restoreWorkspace(directory, options)
  })

addRemoteCommand('token', 'mint a token for a user, and print {token, expiresAt}', [
  'token ana --ttl 600 | jq -r .token',
])
  .argument('<user>')
  .option('--ttl <seconds>', 'its lifetime (default: an hour)', parsePositiveNumber)
  .option('--conversation <id>', 'restrict it to this conversation')
  .option('--agent', 'it calls tools, but cannot attach, upload or approve')
  .option('--read-only', 'it cannot create, change or delete any node')
  .action(async (user, { url, ttl, ...options }) => {
    const { createAdminClient } = await import('./remote.ts')
    printJson(await createAdminClient({ url }).mintToken(user, { ...options, ttlSeconds: ttl }))
  })

addRemoteCommand('call', 'call a tool as a user, and print {result, label, snippets, history}', [
  `call search '{"query": "kettle"}' --as ana`,
  'call consult --attach SupportCase:1042 --as ana',
])
  .argument('[tool]', "without it, the user's tools are listed")
  .argument('[arguments]', 'a JSON object, or - to read it from standard input', '{}')
  .option('--as <user>', 'the calling user (default: the holder of CONSULT_TOKEN)')
  .option('--conversation <id>', 'the conversation (default: a new conversation)')
  .option(
    '--attach <item>',
    "an id or Type:key to attach first, which 'consult' then reads; repeatable",
    appendValue,
  )
  .action(async (tool, json, options) => {
    const { callTool } = await import('./call.ts')
    process.exitCode = await callTool(tool, json, options)
  })

program
  .command('deploy')
  .description('check, provision, migrate, set the secrets that are missing, and deploy')
  .option('--import-key', 'also generate a key that only imports, if there is none')
  .option('--mint-key', 'also generate a key that only mints tokens, if there is none')
  .option('--env <name>', 'an environment in wrangler.toml')
  .option('--dry-run', 'check, build and time the start-up, without calling Cloudflare')
  .action(async (options) => {
    const { deployProject } = await import('./deploy/deploy.ts')
    await deployProject(root, options)
  })

try {
  await program.parseAsync()
} catch (error) {
  const isSystemError = error instanceof Error && 'syscall' in error
  if (error instanceof CommanderError) process.exitCode = error.exitCode ? 2 : 0
  else if (error instanceof CommandError || error instanceof ConsultError || isSystemError) {
    printWarning(error.message)
    process.exitCode = error instanceof UsageError ? 2 : 1
  } else throw error
}
