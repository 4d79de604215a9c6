import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import pMap from 'p-map'
import { type ConsultAdmin, ConsultError } from '../../client/index.ts'
import { LIMITS } from '../../common/limits.ts'
import { encodeName } from '../../common/subjects.ts'
import { NO_GRANTS } from '../../storage/access/acls.ts'
import type { UserRecord } from '../../wire/access.ts'
import { BACKUP_ROUTES, type ExportedNode } from '../../wire/exports.ts'
import { splitIntoBatches } from '../batches.ts'
import { writeTeams } from '../import/teams.ts'
import { Progress } from '../output.ts'
import { callRoute, createAdminClient, type RemoteOptions } from '../remote.ts'
import {
  type ExportedWorkspace,
  formatCounts,
  listFieldTeams,
  type Manifest,
  WORKSPACE_FILE,
} from './format.ts'
import {
  createPreconditionError,
  type ExportedFile,
  indexExport,
  readLatestNodes,
  readManifest,
} from './read-export.ts'

interface RestoreOptions extends RemoteOptions {
  replace?: boolean
  force?: boolean
  dryRun?: boolean
}

/** Verifies the whole export, then writes each restriction before the data that it protects. */
export async function restoreWorkspace(directory: string, options: RestoreOptions): Promise<void> {
  const manifest = await readManifest(directory)
  const { files, parentIds, lineIndexById } = await indexExport(directory)
  const { users, teams, ...definitions }: ExportedWorkspace = JSON.parse(
    readFileSync(join(directory, WORKSPACE_FILE), 'utf8'),
  )
  const admin = createAdminClient(options)
  if (!options.force) await checkRestrictions(admin, manifest)
  if (options.dryRun)
    return console.log(`${directory} is complete: ${formatCounts(manifest)}. Nothing was changed.`)

  await beginRestore(admin, manifest, options.replace)
  await restoreUsers(admin, users)
  await callRoute(admin, BACKUP_ROUTES.restoreDefinitions, definitions)
  for await (const ids of splitIntoBatches(parentIds, LIMITS.nodesPerWrite))
    await callRoute(admin, BACKUP_ROUTES.clearGrants, { ids })
  await writeTeams(admin, teams)
  await uploadFiles(admin, files)
  await restoreNodes(admin, readLatestNodes(directory, lineIndexById), manifest.counts.nodes)
  await callRoute(admin, BACKUP_ROUTES.endRestore)
  console.log(`Restored ${formatCounts(manifest)}, as of ${manifest.created}.`)
}

/** Field restrictions are declared in the workspace's code, so an export cannot restore them. */
async function checkRestrictions(admin: ConsultAdmin, { restricted }: Manifest): Promise<void> {
  const changedFields = listFieldTeams(await admin.readSchema())
    .filter(({ field, team }) => restricted[field] && restricted[field] !== team)
    .map(({ field }) => `${field} (team ${restricted[field]})`)
  if (changedFields.length)
    throw createPreconditionError(
      `This workspace's schema does not restrict ${changedFields.join(', ')} as the export's ` +
        'did. Pass --force to override.',
    )
}

async function beginRestore(admin: ConsultAdmin, { id }: Manifest, replace = false): Promise<void> {
  try {
    // With `replace`, each request deletes one batch of nodes.
    while (!(await callRoute(admin, BACKUP_ROUTES.beginRestore, { export: id, replace })).ready);
  } catch (error) {
    if (!(error instanceof ConsultError && error.code === 'not_empty')) throw error
    throw createPreconditionError(
      'This workspace contains data. Restore into an empty one, or pass --replace to delete all ' +
        'of it first.',
    )
  }
}

async function restoreUsers(admin: ConsultAdmin, users: UserRecord[]): Promise<void> {
  await pMap(
    users,
    ({ user, disabled, accounts, tokensValidFrom }) =>
      admin.writeUser(encodeName('user', user), {
        // A user who is disabled in the target stays disabled.
        disabled: disabled || undefined,
        accounts,
        tokensValidFrom,
      }),
    { concurrency: 4 },
  )
}

/** Uploads without grants, and sequentially, because search lists the newest file first. */
async function uploadFiles(admin: ConsultAdmin, files: ExportedFile[]): Promise<void> {
  using progress = new Progress('files', files.length)
  for (const { key, fields, declaredType, path } of files) {
    const { name = key, contentType, url = null, language = null } = fields
    const file = new File([readFileSync(path)], name, { type: declaredType ?? contentType })
    // On a resumed restore the key can exist, with grants that were made for other bytes.
    await admin.writeFile(key, file, { ...NO_GRANTS, url, language, source: null })
    progress.add(1)
  }
}

async function restoreNodes(
  admin: ConsultAdmin,
  allNodes: AsyncIterable<ExportedNode>,
  nodeCount: number,
): Promise<void> {
  using progress = new Progress('nodes', nodeCount)
  for await (const nodes of splitIntoBatches(allNodes, LIMITS.nodesPerWrite)) {
    await callRoute(admin, BACKUP_ROUTES.restoreNodes, { nodes })
    progress.add(nodes.length)
  }
}
