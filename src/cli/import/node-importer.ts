import { type ConsultAdmin, pages } from '../../client/index.ts'
import { nodeId } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { getSubjectName } from '../../common/subjects.ts'
import { quoteName } from '../../common/text/strings.ts'
import {
  IMPORT_ROUTES,
  type ImportOutcome,
  MAX_IDS_PER_REQUEST,
  type RowGrants,
} from '../../wire/imports.ts'
import type { SchemaDescription, TypeDescription } from '../../wire/workspace.ts'
import { sendWithSplitting, splitIntoBatches } from '../batches.ts'
import { callRoute } from '../remote.ts'
import { DEFAULT_TEAM_SOURCE, recordImportRun, sendRevocations } from './job.ts'
import { ImportKeyIndex, type InputNode } from './key-index.ts'
import type { ImportContext, ImportOptions } from './options.ts'
import { Report } from './report.ts'

/** A parsed file of records or directory of documents. Its keys and grants are in the key index. */
export interface ParsedInput {
  /** Errors that reject the whole input. */
  fileErrors: Set<string>
  /** False if the input is rejected and no key is readable, so that no node counts as stale. */
  isReadable: boolean
  /** Without --prune: revokes on stored nodes that the input covers and could not list. */
  revokeUnlisted?(): Promise<void>
  writeNodes(): Promise<void>
}

/** The state and the requests that an import of records and an import of documents share. */
export class NodeImporter implements Disposable {
  readonly admin: ConsultAdmin
  readonly schema: SchemaDescription
  readonly type: TypeDescription
  readonly options: ImportOptions
  readonly report: Report
  readonly keyIndex = new ImportKeyIndex()
  /** The granted teams, and then the stored teams that an empty one may be a misspelling of. */
  readonly teamNames = new Set<string>()

  constructor(admin: ConsultAdmin, path: string, { schema, type, options }: ImportContext) {
    this.schema = schema
    this.admin = admin
    this.type = type
    this.options = options
    this.report = new Report(path, type.name, options.dryRun)
  }

  /** Returns each of `inputs` with its outcome. */
  async sendNodes<Input extends InputNode>(
    inputs: Input[],
  ): Promise<{ input: Input; outcome: ImportOutcome }[]> {
    const { source, dryRun, keepGrants: existingOnly } = this.options
    const outcomes = await sendWithSplitting(
      inputs.map(({ node }) => ({ ...node, source })),
      async (nodes) => {
        const body = { nodes, dryRun, existingOnly }
        return (await callRoute(this.admin, IMPORT_ROUTES.importNodes, body)).outcomes
      },
      ({ message }): ImportOutcome => ({ outcome: 'refused', problems: [message] }),
    )
    return outcomes.map((outcome, index) => ({ input: inputs[index] as Input, outcome }))
  }

  /** Counts an accepted node, and records the nodes and teams that it references. */
  recordOutcome({ location, node }: InputNode, result: ImportOutcome): void {
    const { report, keyIndex } = this
    const { outcome, takenFrom, unreadable, overwrittenEdits } = result
    // A node whose only change was a revocation is already up to date when its row is sent.
    const wasRevoked = keyIndex.unmarkRevoked(node.key)
    if (outcome !== 'refused') report.counts[wasRevoked ? 'updated' : outcome]++
    if (takenFrom)
      report.addFinding('takenOver', `${quoteName(node.key)} from ${quoteName(takenFrom)}`)
    if (overwrittenEdits)
      report.addFinding(
        'overwrittenEdits',
        `${quoteName(node.key)}: ${overwrittenEdits.join(', ')}`,
      )
    if (unreadable) report.addFinding('unreadableFiles', `${location}: ${unreadable}`)
    if (node.parent) keyIndex.addReference({ ...node.parent, location })
    for (const { name, target: type } of this.type.links)
      for (const key of node.links?.[name] ?? []) keyIndex.addReference({ type, key, location })
    for (const subject of [...(node.viewers ?? []), ...(node.editors ?? [])])
      if (subject.startsWith('team:')) this.teamNames.add(getSubjectName(subject))
  }

  /** Removes from stored nodes the grants that `rows` omit. `sourceOnly` skips other sources. */
  revokeGrants(rows: Iterable<RowGrants>, { sourceOnly = false } = {}): Promise<void> {
    const { source, dryRun, force } = this.options
    // With --force the import replaces another source's files, so it revokes on them too.
    const scope = sourceOnly ? { source, sourceOnly } : { source: force ? undefined : source }
    return sendRevocations(rows, LIMITS.nodesPerWrite, async (batch) => {
      const body = { type: this.type.name, ...scope, rows: batch, dryRun }
      const { keys } = await callRoute(this.admin, IMPORT_ROUTES.revokeGrants, body)
      if (!sourceOnly) for (const key of keys) this.keyIndex.markRevoked(key)
    })
  }

  /** Yields the stored keys of this type and source. */
  async *listStoredKeys(): AsyncGenerator<string> {
    const scope = { source: this.options.source, type: this.type.name }
    const keyPages = pages((cursor) =>
      callRoute(this.admin, IMPORT_ROUTES.listSourceKeys, { ...scope, cursor }),
    )
    for await (const { keys } of keyPages) yield* keys
  }

  async completeReport(isApplied: boolean): Promise<void> {
    const { admin, keyIndex, options, report } = this
    for (const key of keyIndex.listRevokedKeys()) report.addFinding('narrowed', quoteName(key))
    if (!isApplied) return
    await this.#reportDanglingReferences()
    if (options.source) await recordImportRun(admin, options.source, report)
  }

  [Symbol.dispose](): void {
    this.keyIndex[Symbol.dispose]()
  }

  async #reportDanglingReferences(): Promise<void> {
    const { admin, keyIndex, report } = this
    // A dry run has not stored the nodes that its own rows link to.
    const references = keyIndex
      .listReferences()
      .filter(({ type, key }) => !(report.dryRun && type === report.type && keyIndex.findKey(key)))
    for await (const batch of splitIntoBatches(references, MAX_IDS_PER_REQUEST)) {
      const byId = new Map(batch.map((target) => [nodeId(target.type, target.key), target]))
      const absent = await callRoute(admin, IMPORT_ROUTES.findAbsent, { ids: [...byId.keys()] })
      for (const { type, key, location } of absent.ids.flatMap((id) => byId.get(id) ?? []))
        report.addFinding('danglingLinks', `${type} ${quoteName(key)} (${location})`)
    }
    for await (const teams of splitIntoBatches(this.teamNames, LIMITS.nodesPerWrite)) {
      const absent = await callRoute(admin, IMPORT_ROUTES.findAbsent, { teams })
      for (const team of absent.teams) report.addFinding('emptyTeams', team)
    }
    if (report.findings.emptyTeams) await this.#addStoredTeamNames()
  }

  async #addStoredTeamNames(): Promise<void> {
    const lowerCaseNames = new Set(this.teamNames.values().map((name) => name.toLowerCase()))
    for (const source of new Set([
      DEFAULT_TEAM_SOURCE,
      this.options.source ?? DEFAULT_TEAM_SOURCE,
    ])) {
      const { teams } = await callRoute(this.admin, IMPORT_ROUTES.readSourceTeams, { source })
      for (const name of teams) if (lowerCaseNames.has(name.toLowerCase())) this.teamNames.add(name)
    }
  }
}
