import { type Audience, intersectAccessSnapshot } from '../storage/access/audience.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { restrictTools, type Tool } from '../tools/tool.ts'

/** Returns `tools` as a member of only `teams` sees them. Without `teams`, there is no audience. */
export const filterSharedTools = (tools: Tool[], teams: string[] | undefined): Tool[] =>
  teams ? restrictTools(tools, teams) : tools

/** Returns those of the teams that affect the asker's `tools` which the whole audience is in. */
export async function findSharedTeams(
  graph: UserGraph,
  tools: Tool[],
  audience: Audience,
): Promise<string[]> {
  const fieldTeams = graph.hydrator.teams
  const teams = new Set([
    ...tools.flatMap(({ team }) => team ?? []),
    ...tools.flatMap(({ attributeTeams = [] }) => attributeTeams),
    ...fieldTeams.filter((team) => hasTeamArguments(tools, fieldTeams, team)),
  ])
  if (!teams.size) return []
  const snapshot = { user: graph.user, teams, nodes: new Map(), attributes: new Map() }
  return [...(await intersectAccessSnapshot(graph.database, snapshot, audience)).teams]
}

/** Returns true if leaving `team` would change the arguments of any of `tools`. */
function hasTeamArguments(tools: Tool[], teams: readonly string[], team: string): boolean {
  const otherTeams = teams.filter((other) => other !== team)
  return tools.some((tool) => tool.restrictToTeams?.(teams) !== tool.restrictToTeams?.(otherTeams))
}
