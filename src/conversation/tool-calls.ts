import { ApiError } from '../common/errors.ts'
import type { Idempotency } from '../common/idempotency.ts'
import { generateId } from '../common/ids.ts'
import { createLogger } from '../common/logger.ts'
import { quoteName, truncateText } from '../common/text/strings.ts'
import { listUserTeams } from '../storage/access/access-snapshot.ts'
import { runTool } from '../tools/run-tool.ts'
import type { Tool, ToolContext, WriteContext } from '../tools/tool.ts'
import type { ToolResponse, ToolResult } from '../wire/tools.ts'
import { findVisibleRow } from './citations.ts'
import { listAvailableTools } from './context.ts'
import { type CallBody, parseBasis } from './history.ts'
import type { RequestRecord } from './idempotent-requests.ts'
import { defineMemberOperation, restrictUnboundAgent, type Session } from './session.ts'

export interface ToolRequest {
  name: string
  args: Record<string, unknown>
  basis?: string
  /** If the tool writes, validate the arguments and then throw `needs_approval`. */
  needsApproval?: boolean
  /** Ignored for a tool that does not write, which runs again. */
  idempotency?: Idempotency
}

/** A finished call, and the `seq` of its log row. */
interface CallOutcome {
  response: ToolResponse
  seq: number
}

const MAX_TOOL_NAME_LENGTH = 64
const MAX_STORED_STRING_LENGTH = 1000
const MAX_STORED_ARGUMENTS_LENGTH = 8000

export const callTool = defineMemberOperation(
  (session, request: ToolRequest): Promise<ToolResponse> => {
    const { requests, workspace } = session.state
    const idempotency = workspace.tools.get(request.name)?.writes ? request.idempotency : undefined
    return requests.runOnce<CallOutcome, ToolResponse>(session.user, idempotency, {
      async execute(saveOutcome, interrupted) {
        const outcome = await executeCall(session, request, interrupted)
        saveOutcome(outcome)
        return outcome.response
      },
      replay: (outcome) => replayCall(session, request, outcome),
    })
  },
  ({ name }) => ({ action: 'call', tool: truncateText(name, MAX_TOOL_NAME_LENGTH) }),
)

async function executeCall(
  session: Session,
  request: ToolRequest,
  interrupted?: RequestRecord<CallOutcome>,
): Promise<CallOutcome> {
  const { state, graph, user } = session
  const { name, args } = request
  const fromSequence = parseBasis(state, user, request.basis)
  const tool = await requireTool(session, name)
  const { provenance } = graph.hydrator
  if (tool.team) provenance.recordTeam(tool.team)
  // History repeats the arguments, which can name restricted fields.
  for (const [type, fields] of tool.argumentFields ?? []) provenance.recordProperties(type, fields)

  const context: ToolContext = {
    graph,
    conversation: state,
    cache: state.env.CACHE,
    files: state.env.FILES,
    log: createLogger({ conversation: state.id, user, tool: name }),
    listReadingTools() {
      const tools = [...state.workspace.tools.values()].filter(({ readableTypes }) => readableTypes)
      return listAvailableTools(state, graph, tools)
    },
    snippets: [],
    label: tool.label,
    write: tool.writes ? createWriteContext(session, request, interrupted) : undefined,
  }
  const runnable =
    request.needsApproval && tool.writes ? { ...tool, run: throwNeedsApproval } : tool
  const { historyKey, ...response } = await runTool(runnable, args, context)

  // An empty result describes everything that the user can view, as a count does.
  if (graph.hydrator.hasEmptyResult) provenance.recordAggregate(await listUserTeams(graph))
  restrictUnboundAgent(session)
  const { result, label, history, snippets } = response
  const outcome = result.ok ? 'ok' : result.code
  const reason = result.ok ? undefined : (context.reason ?? outcome)
  const body: CallBody | undefined = history
    ? { name, arguments: truncateArguments(args), label, content: history }
    : undefined
  session.audit = { action: 'call', tool: name, target: context.target, outcome, reason }
  const snippetNumbers = snippets.length ? snippets.map(({ number }) => number) : undefined
  const seq = session.commit({
    kind: 'call',
    fromSequence,
    historyKey,
    body,
    snippets: snippetNumbers,
  })
  return { response, seq }
}

async function requireTool({ state, graph, caller }: Session, name: string): Promise<Tool> {
  const declared = state.workspace.tools.get(name)
  const [tool] = await listAvailableTools(state, graph, declared ? [declared] : [])
  if (!tool) {
    await graph.assertUserEnabled()
    throw new ApiError(
      'unknown_tool',
      `There is no tool ${quoteName(name)} here. The conversation's context lists its tools.`,
    )
  }
  if (tool.writes && caller.readOnly)
    throw new ApiError('forbidden', `This token is read-only, and ${quoteName(name)} writes.`)
  return tool
}

function createWriteContext(
  session: Session,
  { name, idempotency }: ToolRequest,
  interrupted?: RequestRecord<CallOutcome>,
): WriteContext {
  const { state, user } = session
  const nodeKey = interrupted?.nodeKey ?? generateId()
  return {
    nodeKey,
    wasInterrupted: interrupted !== undefined,
    bucket: state.env.FILES,
    recordIntent(target, retryKey = nodeKey) {
      session.recordIntent(target)
      if (idempotency) state.requests.saveRecord(user, idempotency, { nodeKey: retryKey })
    },
    beginAuditEntry(action, target) {
      state.requireMetadata()
      const intentSeq = state.log.appendIntent(user, { action, tool: name, target })
      return (outcome, reason) => {
        state.log.appendEvent(user, { action, tool: name, target, outcome, reason })
        state.log.removeIntent(intentSeq)
      }
    },
  }
}

function throwNeedsApproval(): never {
  throw new ApiError('needs_approval', 'The user has not approved this call.')
}

/** Returns the stored response of a write, if the user can still see what it showed. */
async function replayCall(
  session: Session,
  { name, args }: ToolRequest,
  { response, seq }: CallOutcome,
): Promise<ToolResponse> {
  const storedRow = session.state.log.findRow(seq)
  const row = await findVisibleRow(session, storedRow ? [storedRow] : [])
  session.audit = undefined
  if (row?.provenance) session.commit({ provenance: row.provenance })
  if (row) return response
  const notice = 'This call already ran. Its result is withheld, because access has changed since.'
  const result: ToolResult = response.result.ok
    ? (session.state.workspace.tools.get(name)?.buildReplayResult?.(args) ?? { ok: true, notice })
    : { ok: false, code: 'withheld', error: notice }
  return { result, label: 'Repeating a call', snippets: [], history: null }
}

/** Shortens arguments for history, so that a long text does not cost tokens in every later turn. */
function truncateArguments(args: Record<string, unknown>): Record<string, unknown> {
  if (JSON.stringify(args).length <= MAX_STORED_STRING_LENGTH) return args
  const json = JSON.stringify(args, (_key, value) =>
    typeof value === 'string' ? truncateText(value, MAX_STORED_STRING_LENGTH) : value,
  )
  if (json.length <= MAX_STORED_ARGUMENTS_LENGTH) return JSON.parse(json)
  return { omitted: 'The arguments were too long to keep.' }
}
