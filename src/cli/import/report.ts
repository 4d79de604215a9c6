import { formatCount, formatCountWithNoun, quoteName } from '../../common/text/strings.ts'
import { printWarning, replaceControlCharacters } from '../output.ts'
import type { Table } from './table.ts'

const MAX_PRINTED_FINDINGS = 20
const MAX_STORED_MESSAGES = 1000

/** The number of messages, and the first `MAX_STORED_MESSAGES` of them. */
class MessageList {
  count = 0
  readonly first: string[] = []

  addMessage(message: string): void {
    if (++this.count <= MAX_STORED_MESSAGES) this.first.push(message)
  }
}

/** The keys are part of the output of --json. */
const FINDING_HEADINGS = {
  encoding: 'Text encoding',
  ignoredColumns: 'Columns that were not imported (--map names their fields)',
  hidden: 'Hidden or filtered in the workbook, and read like the other cells',
  danglingLinks: 'Links and parents whose target does not exist yet',
  emptyTeams: 'Teams that were granted access and have no members',
  similarTeams: 'Team names that differ only in letter case, and so are different teams',
  withoutGrants: 'Rows whose grants are all blank',
  narrowed: 'Not imported, but revoked from the subjects that the input omits',
  takenOver: 'Taken over from another source',
  overwrittenEdits: "Records in which a user's edit is overwritten",
  unreadableFiles: 'Files that are stored but cannot be read',
  skipped: 'Skipped',
  emptiedTeams: 'Teams that are no longer in the file, and so have no members',
  pruned: 'Absent from the source, and so deleted or left without grants',
} as const

type FindingKind = keyof typeof FINDING_HEADINGS

/** The result of one import. --json prints its properties. */
export class Report {
  readonly path: string
  readonly type: string
  readonly dryRun: boolean
  /** The sheet that was read, if the input is a workbook. */
  sheet?: { name: string; hidden: boolean }
  readonly counts = { created: 0, updated: 0, unchanged: 0, deleted: 0 }
  readonly errors = new MessageList()
  readonly findings: Partial<Record<FindingKind, MessageList>> = {}

  constructor(path: string, type: string, dryRun = false) {
    this.path = path
    this.type = type
    this.dryRun = dryRun
  }

  addFinding(kind: FindingKind, message: string): void {
    this.findings[kind] ??= new MessageList()
    this.findings[kind].addMessage(message)
  }

  /** Records how the file was read: its encoding, or its sheet. */
  describeTable({ encodingWarnings = [], sheet }: Table): void {
    for (const warning of encodingWarnings) this.addFinding('encoding', warning)
    if (sheet) this.sheet = { name: sheet.name, hidden: sheet.isHidden }
  }

  /** Lists the columns at `usedIndexes` that the workbook hides. */
  addHiddenColumns({ columns, sheet }: Table, usedIndexes: Set<number>): void {
    for (const index of sheet?.hiddenColumnIndexes ?? [])
      if (usedIndexes.has(index))
        this.addFinding('hidden', `column ${quoteName(columns[index] ?? '')}`)
  }

  /** Prefixes `message` with the input's path, `location` and `column`. */
  addError(message: string, location?: string, column?: string): void {
    const parts = [this.path, location, column !== undefined && `column ${quoteName(column)}`]
    this.addRawError(`${parts.filter(Boolean).join(', ')}: ${message}`)
  }

  /** Prints `message` immediately, because a long import can be interrupted. */
  addRawError(message: string): void {
    this.errors.addMessage(message)
    if (this.errors.count <= MAX_STORED_MESSAGES) printWarning(message)
    else if (this.errors.count === MAX_STORED_MESSAGES + 1)
      printWarning('Further errors are counted and not shown.')
  }

  toString(): string {
    const counts = Object.entries(this.counts)
      .map(([outcome, count]) => `${formatCount(count)} ${outcome}`)
      .concat(formatCountWithNoun(this.errors.count, 'error'))
    const { sheet } = this
    const sheetLabel = sheet
      ? `, ${sheet.hidden ? 'hidden ' : ''}sheet ${quoteName(sheet.name)}`
      : ''
    const lines = [`${this.type} from ${this.path}${sheetLabel}: ${counts.join(', ')}.`]
    for (const [kind, { count, first }] of Object.entries(this.findings)) {
      lines.push(`${FINDING_HEADINGS[kind as FindingKind]}:`)
      for (const message of first.slice(0, MAX_PRINTED_FINDINGS)) lines.push(`  ${message}`)
      if (count > MAX_PRINTED_FINDINGS)
        lines.push(`  and ${formatCount(count - MAX_PRINTED_FINDINGS)} more`)
    }
    if (this.dryRun) lines.push('This was a dry run: nothing was changed.')
    return replaceControlCharacters(lines.join('\n'))
  }
}
