import { ApiError } from '../common/errors.ts'
import {
  computeReplayDelta,
  createRowEvaluator,
  evaluateLogVisibility,
  findDependencyRows,
  isVisibleTo,
} from '../provenance/log-visibility.ts'
import { loadAccessSnapshot } from '../storage/access/access-snapshot.ts'
import { type Audience, intersectAccessSnapshot } from '../storage/access/audience.ts'
import { findSelf } from '../tools/self.ts'
import type { History, HistoryEntry, MessageEntry, ToolEntry } from '../wire/conversations.ts'
import type { Item } from '../wire/items.ts'
import { loadVisibleAttachments } from './attachments.ts'
import type { LogRow } from './log.ts'
import { defineMemberOperation, type MemberOperation, type Session } from './session.ts'
import type { ConversationState } from './state.ts'

export const MAX_HISTORY_TOKENS = 1_000_000

/** The stored body of a `call` row. */
export type CallBody = Pick<ToolEntry, 'name' | 'arguments' | 'label' | 'content'>

interface ReplayOptions {
  maxTokens?: number
  /** Show only what these readers can see too. */
  audience?: Audience
  /** The `seq` of a row to omit. */
  excludedSeq?: number
}

interface Replay {
  history: History
  listing: Item[]
  /** The user's own node. The instructions name it, so it is recorded with the listing. */
  self?: Item
  /** The `seq` of each row whose provenance the history and the listing depend on. */
  dependencies: Set<number>
}

/** Returns the history and the listing that the user can see now, and logs that they were shown. */
export const replayHistory = defineMemberOperation(
  async (
    session,
    { maxTokens = MAX_HISTORY_TOKENS, audience, excludedSeq }: ReplayOptions,
  ): Promise<Replay> => {
    const { state, graph } = session
    const rows = state.log.listRowsAfter(0)
    const provenances = rows.flatMap(({ provenance }) => provenance ?? [])
    // The audience's snapshot must cover the attachments too, to filter the listing.
    if (audience)
      provenances.push({
        nodes: state.getAttachments().map(({ type, rowId }) => [type, [], [rowId, 1]]),
      })
    const [userSnapshot, attachments, selfItem] = await Promise.all([
      loadAccessSnapshot(graph, provenances),
      loadVisibleAttachments(session),
      findSelf(graph, state.workspace.self),
    ])
    if (selfItem) userSnapshot.nodes.getOrInsert(selfItem.rowId, null)
    const snapshot = audience
      ? await intersectAccessSnapshot(graph.database, userSnapshot, audience)
      : userSnapshot
    const { startsAfter = 0 } = state.requireMetadata()
    const listing = attachments
      .filter(({ rowId }) => !audience || snapshot.nodes.has(rowId))
      .map((item) => item.reveal())
    const self = selfItem && snapshot.nodes.has(selfItem.rowId) ? selfItem.reveal() : undefined
    const visibilities = evaluateLogVisibility(rows, createRowEvaluator(graph.schema, snapshot))
    const { messages, shownSeqs, omittedCount } = selectNewestEntries(
      session,
      rows.filter(
        ({ seq, isInHistory }) => isInHistory && seq > startsAfter && seq !== excludedSeq,
      ),
      (row) => isVisibleTo(snapshot.user, row, visibilities.get(row.seq)),
      maxTokens,
    )
    const { replaySeq, dependencies } = recordReplay(session, rows, shownSeqs)
    const basis = formatBasis(state, replaySeq)
    return {
      history: { messages, basis, omitted: omittedCount || undefined },
      listing,
      self,
      dependencies,
    }
  },
)

export const readHistory: MemberOperation<[maxTokens?: number], History> = async (
  state,
  caller,
  maxTokens,
) => (await replayHistory(state, caller, { maxTokens })).history

/** Logs which rows the replay depends on. A replay that shows nothing new reuses the last row. */
function recordReplay(
  session: Session,
  rows: LogRow[],
  shownSeqs: Set<number>,
): { replaySeq: number; dependencies: Set<number> } {
  const {
    user,
    state: { log },
  } = session
  // The model also sees the listing, and the results of calls that ended during the query.
  const concurrentRows = log.listRowsAfter(rows.at(-1)?.seq ?? 0)
  const dependencies = findDependencyRows(rows, shownSeqs).add(session.commitListing())
  for (const row of concurrentRows)
    if (row.user === user && row.provenance) dependencies.add(row.seq)
  const allRows = [...rows, ...concurrentRows]
  const replayDelta = computeReplayDelta(allRows, user, dependencies)
  const lastRow = allRows.findLast((row) => row.user === user)
  const isUnchanged = lastRow?.replayDelta && !replayDelta.length
  const replaySeq = isUnchanged ? lastRow.seq : log.append({ user, kind: 'replay', replayDelta })
  return { replaySeq, dependencies }
}

/** Tokenizers differ, so this overestimates: one token for every three bytes. */
const estimateTokens = (entry: HistoryEntry): number =>
  Math.ceil(Buffer.byteLength(JSON.stringify(entry)) / 3)

function selectNewestEntries(
  session: Session,
  rows: LogRow[],
  isRowVisible: (row: LogRow) => boolean,
  maxTokens: number,
): { messages: HistoryEntry[]; shownSeqs: Set<number>; omittedCount: number } {
  const messages: HistoryEntry[] = []
  const shownSeqs = new Set<number>()
  const usedKeys = new Set<string>()
  let omittedCount = 0
  let remainingTokens = maxTokens
  for (const row of rows.toReversed()) {
    const isVisible = isRowVisible(row)
    // A withheld entry neither replaces nor is replaced, since either would reveal its key. One
    // member's result does not replace another's, who may have been shown more.
    if (isVisible && row.historyKey !== undefined) {
      const key = `${row.user}\n${row.historyKey}`
      if (usedKeys.has(key)) continue
      usedKeys.add(key)
    }
    if (remainingTokens >= 0) {
      const entry = isVisible ? buildEntry(session, row) : buildWithheldEntry(row)
      remainingTokens -= estimateTokens(entry)
      if (remainingTokens >= 0) messages.push(entry)
    }
    if (remainingTokens < 0) omittedCount++
    else if (isVisible) shownSeqs.add(row.seq)
  }
  return { messages: messages.reverse(), shownSeqs, omittedCount }
}

function buildWithheldEntry({ kind }: LogRow): HistoryEntry {
  if (kind === 'call') return { role: 'tool', withheld: true }
  return { role: kind === 'user' ? 'user' : 'assistant', withheld: true }
}

function buildEntry(
  { state: { log }, user: viewer }: Session,
  { seq, user, kind }: LogRow,
): HistoryEntry {
  if (kind === 'call')
    return { role: 'tool', user, call: `call_${seq}`, ...log.readBody<CallBody>(seq) }
  // Any member can post as the assistant, so others must not mistake that for their model's output.
  const isAssistant = kind === 'answer' || (kind === 'assistant' && user === viewer)
  const body = log.readBody<Pick<MessageEntry, 'content' | 'citations'>>(seq)
  return { role: isAssistant ? 'assistant' : 'user', user, ...body }
}

// A basis names the log row of one replay of history. A message or call that carries it depends on
// what that replay showed, and on what its user was shown afterwards.

const formatBasis = (state: ConversationState, seq: number): string =>
  `${state.id.slice(0, 8)}.${seq}`

/** Returns the `seq` that `basis` names. Without one it returns 0, the start of the log. */
export function parseBasis(
  state: ConversationState,
  user: string,
  basis: string | undefined,
): number {
  if (!basis) return 0
  const seq = Number(basis.split('.')[1])
  const isWellFormed = Number.isSafeInteger(seq) && basis === formatBasis(state, seq)
  if (isWellFormed && state.log.isUserReplay(user, seq)) return seq
  throw new ApiError(
    'invalid_basis',
    "'basis' was not returned to this user by this conversation's history. Read the history again.",
  )
}
