import type { ConsultAdmin, ConsultError } from '../../client/index.ts'
import { LIMITS } from '../../common/limits.ts'
import { getSubjectName } from '../../common/subjects.ts'
import { formatCount, quoteName } from '../../common/text/strings.ts'
import type { Team, TeamOutcome } from '../../storage/access/teams.ts'
import { IMPORT_ROUTES, MAX_TEAMS_PER_REQUEST } from '../../wire/imports.ts'
import { sendWithSplitting, splitIntoBatches } from '../batches.ts'
import { callRoute } from '../remote.ts'
import {
  DEFAULT_TEAM_SOURCE,
  type ImportJob,
  recordImportRun,
  runAllSteps,
  sendRevocations,
} from './job.ts'
import type { ImportOptions } from './options.ts'
import { Report } from './report.ts'
import { readTeamFile } from './team-file.ts'
import { findExcessRemovals, saveTeamBaseline } from './team-guard.ts'

const MAX_TEAM_BYTES = LIMITS.jsonBytes - 1024

/** Replaces the members of each team in the file, and empties the source's other teams. */
export async function createTeamImport(
  admin: ConsultAdmin,
  path: string,
  options: ImportOptions,
): Promise<ImportJob> {
  const { source = DEFAULT_TEAM_SOURCE, dryRun, force } = options
  const report = new Report(path, 'teams', dryRun)
  const { membersByTeam, fileErrors } = await readTeamFile(report, options)
  for (const message of fileErrors) report.addRawError(message)
  const teams = [...membersByTeam].map(([name, members]) => ({ name, members: [...members] }))
  // A rejected file without a readable team states nothing.
  const isReadable = teams.length > 0 || !fileErrors.size
  const nestedTeams = teams.flatMap(({ members }) =>
    members.filter((name) => name.startsWith('team:')),
  )
  const teamNames = new Set([...membersByTeam.keys(), ...nestedTeams.map(getSubjectName)])
  const revokedTeams = new Set<string>()
  let guardError: string | undefined

  const revokeMemberships = (inputTeams: Team[]): Promise<void> =>
    sendRevocations(inputTeams.map(limitTeamSize), MAX_TEAMS_PER_REQUEST, async (batch) => {
      const body = { teams: batch, dryRun }
      const result = await callRoute(admin, IMPORT_ROUTES.revokeMemberships, body)
      for (const name of result.teams) revokedTeams.add(name)
    })

  async function clearStaleTeams(): Promise<void> {
    const previous = await callRoute(admin, IMPORT_ROUTES.readSourceTeams, { source })
    const staleNames = previous.teams.filter((name) => !membersByTeam.has(name))
    await revokeMemberships(staleNames.map((name) => ({ name, members: [] })))
    for (const name of staleNames) {
      report.addFinding('emptiedTeams', name)
      teamNames.add(name)
    }
    report.counts.deleted = staleNames.length
  }

  async function revokeAccess(): Promise<void> {
    if (!isReadable) return
    await runAllSteps([
      // First, because a source without a baseline takes it from the stored members.
      async () => {
        if (!force) guardError = await findExcessRemovals(admin, source, teams, dryRun)
      },
      () => revokeMemberships(teams),
      clearStaleTeams,
    ])
    if (!teams.length) report.addError('The file names no team.')
    if (guardError) report.addError(guardError)
  }

  async function applyInput(): Promise<void> {
    // Recorded first, so that an interrupted run leaves no team that the next would not empty.
    const names = [...membersByTeam.keys()]
    if (!dryRun) await callRoute(admin, IMPORT_ROUTES.writeSourceTeams, { source, teams: names })
    const storableTeams = teams.filter(({ name, members }) => {
      if (members.length <= LIMITS.teamMembers) return true
      report.addError(`${quoteName(name)} has over ${formatCount(LIMITS.teamMembers)} members.`)
      return false
    })
    const outcomes = await writeTeams(admin, storableTeams, dryRun, ({ message }, { name }) => {
      report.addError(`${quoteName(name)}: ${message}`)
    })
    for (const [index, { name }] of storableTeams.entries()) {
      const outcome = outcomes[index]
      if (outcome) report.counts[revokedTeams.delete(name) ? 'updated' : outcome]++
    }
  }

  async function completeReport(isApplied: boolean): Promise<void> {
    for (const name of revokedTeams)
      if (membersByTeam.has(name)) report.addFinding('narrowed', name)
    if (!isApplied || dryRun) return
    if (force || !report.errors.count) await saveTeamBaseline(admin, source, teams)
    await recordImportRun(admin, source, report)
  }

  return {
    report,
    isRejected: fileErrors.size > 0,
    teamNames,
    revokeAccess,
    applyInput,
    completeReport,
  }
}

/** A member list that cannot fit in a request retains no member. */
const limitTeamSize = (team: Team): Team =>
  Buffer.byteLength(JSON.stringify(team)) > MAX_TEAM_BYTES ? { ...team, members: [] } : team

export async function writeTeams(
  admin: ConsultAdmin,
  allTeams: Team[],
  dryRun = false,
  handleOversizedTeam?: (error: ConsultError, team: Team) => undefined,
): Promise<(TeamOutcome | undefined)[]> {
  const sendBatch = async (teams: Team[]): Promise<(TeamOutcome | undefined)[]> =>
    (await callRoute(admin, IMPORT_ROUTES.importTeams, { teams, dryRun })).outcomes
  const outcomes: (TeamOutcome | undefined)[] = []
  for await (const batch of splitIntoBatches(allTeams, MAX_TEAMS_PER_REQUEST))
    outcomes.push(...(await sendWithSplitting(batch, sendBatch, handleOversizedTeam)))
  return outcomes
}
