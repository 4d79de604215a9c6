import { listUserTeams } from '../storage/access/access-snapshot.ts'
import { listVisibleAttributes } from '../storage/nodes/attributes.ts'
import type { UserGraph } from '../storage/query/user-graph.ts'
import { findSelf } from '../tools/self.ts'
import { describeTool, restrictTools, type Tool } from '../tools/tool.ts'
import type { Item } from '../wire/items.ts'
import type { Context } from '../wire/tools.ts'
import { listAttachments } from './attachments.ts'
import { defineMemberOperation } from './session.ts'
import type { ConversationState } from './state.ts'

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday']

/** Returns those of `tools` that the user's teams allow, without arguments that they cannot see. */
export async function filterToolsByTeams(graph: UserGraph, tools: Tool[]): Promise<Tool[]> {
  if (!tools.some((tool) => tool.team || tool.restrictToTeams)) return tools
  const [userTeams, attributes] = await Promise.all([
    listUserTeams(
      graph,
      tools.flatMap(({ team }) => team ?? []),
    ),
    tools.some((tool) => tool.withAttributes) ? listVisibleAttributes(graph) : [],
  ])
  return restrictTools(tools, [...userTeams, ...graph.hydrator.teams]).map(
    (tool) => tool.withAttributes?.(attributes) ?? tool,
  )
}

/** Returns those of `tools` that this conversation enables and this user can call. */
export function listAvailableTools(
  state: ConversationState,
  graph: UserGraph,
  tools = [...state.workspace.tools.values()],
): Promise<Tool[]> {
  const enabledNames = state.requireMetadata().tools
  return filterToolsByTeams(
    graph,
    tools.filter(({ name }) => enabledNames?.includes(name) ?? true),
  )
}

export function buildInstructions({ workspace }: ConversationState, tools: Tool[]): string {
  const paragraphs = [workspace, ...tools].flatMap(({ instructions }) => instructions || [])
  return [...new Set(paragraphs)].join('\n\n')
}

/**
 * Appends the user and the date. They come last and omit the time, so that a provider's prompt
 * cache keeps the text before them for all users, and the rest for a day. The name and the title
 * are untrusted text, which JSON keeps on one line.
 */
export function appendUserInstructions(instructions: string, user: string, self?: Item): string {
  const now = new Date()
  const sentences = [`The user's name is ${JSON.stringify(user)}.`]
  if (self) {
    const { type, id, title } = self
    sentences.push(
      `Their own record, for "me" and "my", is ${JSON.stringify({ type, id, title })}.`,
    )
  }
  sentences.push(`Today is ${WEEKDAYS[now.getUTCDay()]}, ${now.toISOString().slice(0, 10)} (UTC).`)
  return `${instructions}\n\n${sentences.join(' ')}`.trimStart()
}

export const readContext = defineMemberOperation(async (session): Promise<Context> => {
  const { state, graph, caller } = session
  const [attachments, availableTools, selfItem] = await Promise.all([
    listAttachments(session),
    listAvailableTools(state, graph),
    findSelf(graph, state.workspace.self),
  ])
  const tools = availableTools.filter(({ writes }) => !writes || !caller.readOnly)
  const self = selfItem?.reveal()
  session.commitListing()
  return {
    instructions: appendUserInstructions(buildInstructions(state, tools), session.user, self),
    self,
    attachments,
    tools: tools.map(describeTool),
  }
})
