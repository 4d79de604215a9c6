import { statSync } from 'node:fs'
import type { ConsultAdmin } from '../../client/index.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import { CommandError, UsageError } from '../errors.ts'
import { readDocuments } from './documents.ts'
import { type ImportJob, runAllSteps } from './job.ts'
import { NodeImporter } from './node-importer.ts'
import { getType, type ImportOptions, parseFlag } from './options.ts'
import { Pruner } from './prune.ts'
import { readRecords } from './records.ts'

/** Parses a file of records or a directory of documents. `resources` owns its key index. */
export async function createNodeImport(
  admin: ConsultAdmin,
  path: string,
  options: ImportOptions,
  resources: DisposableStack,
): Promise<ImportJob> {
  const stats = statSync(path)
  const schema = await admin.readSchema()
  const typeName = stats.isDirectory() ? FILE_TYPE : options.type
  if (!typeName) {
    const types = schema.types.flatMap(({ name }) => (name === FILE_TYPE ? [] : name))
    throw new UsageError(`Pass --type with the type of the records: ${types.join(', ')}.`)
  }
  const type = parseFlag('--type', () => getType(schema, typeName))
  if (!stats.isDirectory() && !stats.isFile())
    throw new CommandError(`${path} is read twice, so it must be a file and not a pipe.`)
  const importer = resources.use(new NodeImporter(admin, path, { schema, type, options }))
  const input = stats.isDirectory() ? readDocuments(importer) : await readRecords(importer)
  for (const message of input.fileErrors) importer.report.addRawError(message)
  const { prune, source } = options
  const pruner = prune && source && input.isReadable ? new Pruner(importer, source) : undefined
  return {
    report: importer.report,
    isRejected: input.fileErrors.size > 0,
    teamNames: importer.teamNames,
    revokeAccess: () =>
      runAllSteps([
        () => importer.revokeGrants(importer.keyIndex.listGrants()),
        async () => (pruner ? pruner.revokeStaleNodes() : input.revokeUnlisted?.()),
      ]),
    async applyInput() {
      await pruner?.loadBaseline()
      await input.writeNodes()
      await pruner?.deleteStaleNodes()
    },
    completeReport: (isApplied) => importer.completeReport(isApplied),
  }
}
