import { getSubjectName } from '../../common/subjects.ts'
import { type Cell, CellError, isBlank } from '../../tabular/cells.ts'
import { parseJsonValues } from '../../tabular/json.ts'
import { CommandError } from '../errors.ts'
import { openTable } from './open-table.ts'
import {
  getColumnIndex,
  getColumnIndexes,
  type ImportOptions,
  normalizeName,
  splitPair,
} from './options.ts'
import type { Report } from './report.ts'
import type { Row, Table } from './table.ts'
import { openText } from './text.ts'
import {
  catchCellError,
  clearNullReference,
  requireDecodedCell,
  splitListCell,
  splitSubjects,
  throwCellError,
  toSubject,
  toText,
} from './values.ts'

/** The normalized headings of each column, in order of preference. */
const HEADINGS = {
  team: ['team', 'teams', 'teamname', 'group', 'groups', 'groupname'],
  member: ['member', 'members', 'user', 'users', 'username', 'memberemail', 'useremail', 'email'],
}
/** `name` is the team only beside `members`. */
const TEAM_OR_NAME_HEADINGS = [...HEADINGS.team, 'name']

type Role = keyof typeof HEADINGS

interface TeamFile {
  membersByTeam: Map<string, Set<string>>
  fileErrors: Set<string>
}

/** Reports invalid rows, which add no member. */
export async function readTeamFile(report: Report, options: ImportOptions): Promise<TeamFile> {
  const { path } = report
  const mappedColumns = new Map<string, string>()
  for (const pair of options.map ?? []) {
    const [column, role] = splitPair('--map', pair, 'COLUMN=team or COLUMN=member')
    mappedColumns.set(role, column)
  }
  const headings = [...HEADINGS.team, ...HEADINGS.member, ...mappedColumns.values()]
  const isHeading = (text: string): boolean =>
    headings.some((heading) => normalizeName(heading) === normalizeName(text))
  const table = (await openTeamObject(path, options)) ?? (await openTable(path, isHeading, options))
  const { columns, fileErrors } = table
  report.describeTable(table)
  const membersByTeam = new Map<string, Set<string>>()
  if (fileErrors.size && !columns.length) return { membersByTeam, fileErrors }

  const hasColumn = (heading: string): boolean => columns.map(normalizeName).includes(heading)
  const getRoleColumn = (role: Role): string => {
    const defaults =
      role === 'team' && hasColumn('members') ? TEAM_OR_NAME_HEADINGS : HEADINGS[role]
    const name = mappedColumns.get(role) ?? defaults.find(hasColumn)
    if (name) return name
    throw new CommandError(`${path} has no '${role}' column. Name one with --map 'COLUMN=${role}'.`)
  }
  const teamIndex = getColumnIndex(columns, '--map', getRoleColumn('team'))
  const memberIndexes = getColumnIndexes(columns, '--map', getRoleColumn('member'))
  const indexes = { team: teamIndex, member: memberIndexes[0] ?? 0 }
  report.addHiddenColumns(table, new Set([teamIndex, ...memberIndexes]))
  const parsers = await createCellParsers(table, indexes, options)

  for await (const { location, cells, isHidden, error: alignmentError } of table.readRows()) {
    if (isHidden) report.addFinding('hidden', location)
    if (alignmentError) {
      report.addError(alignmentError, location)
      continue
    }
    const readCell = (role: Role, index: number): string[] => {
      const result = catchCellError(() =>
        parsers[role](clearNullReference(requireDecodedCell(cells[index], table.hasInvalidBytes))),
      )
      if (!(result instanceof CellError)) return result
      report.addError(result.message, location, columns[index])
      return []
    }
    const rowMembers = memberIndexes.flatMap((index) => readCell('member', index))
    for (const team of readCell('team', teamIndex)) {
      const members = membersByTeam.getOrInsertComputed(team, () => new Set())
      for (const member of rowMembers) members.add(member)
    }
  }
  return { membersByTeam, fileErrors }
}

/**
 * A column holds lists if its heading ends in 's', or with --separator. If the member column holds
 * lists, the flags describe it alone, so that the team 'Sales, North' is not split at its comma.
 */
async function createCellParsers(
  table: Table,
  indexes: Record<Role, number>,
  options: ImportOptions,
): Promise<Record<Role, (cell: Cell) => string[]>> {
  const isPlural = (role: Role): boolean =>
    normalizeName(table.columns[indexes[role]] ?? '').endsWith('s')
  const splitMembers = (cell: Cell): Cell[] =>
    isPlural('member') || options.separator
      ? splitSubjects(cell, 'ambiguous', options)
      : splitListCell([cell].flat())
  let hasMemberLists = isPlural('member')
  for await (const { cells } of hasMemberLists ? [] : table.readRows()) {
    const members = catchCellError(() => splitMembers(cells[indexes.member]))
    if (Array.isArray(members) && members.length > 1) hasMemberLists = true
  }
  const splitTeams = (cell: Cell): Cell[] => {
    if (isPlural('team') || (options.separator && !hasMemberLists))
      return splitSubjects(cell, hasMemberLists ? 'literal' : 'ambiguous', options)
    if (isBlank(cell) && !Array.isArray(cell)) throw new CellError('A team is required.')
    return splitListCell([cell].flat())
  }
  return {
    team: (cell) => splitTeams(cell).map(parseTeamName),
    member: (cell) => splitMembers(cell).map(parseMember),
  }
}

const parseMember = (cell: Cell): string =>
  toSubject(cell, toText(cell) === 'everyone' ? undefined : 'user')

function parseTeamName(cell: Cell): string {
  const subject = toSubject(cell, 'team')
  return subject.startsWith('team:')
    ? getSubjectName(subject)
    : throwCellError(cell, 'is not a team.')
}

/** Reads JSON such as `{"finance": ["ben"]}` as a table. Returns undefined for any other file. */
async function openTeamObject(path: string, options: ImportOptions): Promise<Table | undefined> {
  if (!/\.json$/i.test(path)) return undefined
  const { streamText, fileErrors, encodingWarnings, hasInvalidBytes } = await openText(
    path,
    options.encoding,
  )
  const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null
  const rows: Row[] = []
  let nonListCount = 0
  for await (const entry of parseJsonValues(path, streamText(), 1, fileErrors)) {
    const { line, value, propertyName, isArrayItem } = entry
    const isRecordList = Array.isArray(value) && value.length > 0 && value.every(isObject)
    const isRecordProperty =
      typeof value === 'string' && TEAM_OR_NAME_HEADINGS.includes(normalizeName(propertyName))
    if (isArrayItem || isRecordList || isRecordProperty) return undefined
    if (!Array.isArray(value) && value !== null) nonListCount++
    const isValid = Array.isArray(value) && !value.some(isObject)
    const members = isValid ? value : new CellError('A list of names is required.')
    rows.push({ location: `line ${line}`, cells: [propertyName, members] })
  }
  // An object such as an API's error response is not a list of teams.
  if (nonListCount > 0 && nonListCount * 2 >= rows.length) return undefined
  return {
    columns: ['team', 'members'],
    fileErrors,
    encodingWarnings,
    hasInvalidBytes,
    async *readRows() {
      yield* rows
    },
  }
}
