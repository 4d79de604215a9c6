import { z } from 'zod'
import { encodeCursor } from '../../common/cursor.ts'
import { LIMITS } from '../../common/limits.ts'
import { truncateText } from '../../common/text/strings.ts'
import type { PropertyPath } from '../../schema/property-path.ts'
import type { KeysetPosition, QueryPlan } from '../../schema/query-plan.ts'
import type { NodeType } from '../../schema/schema.ts'
import type { Taken } from '../../schema/types.ts'
import type { AnyNode } from '../../storage/query/node-hydrator.ts'
import type { NodeRow } from '../../storage/query/selection.ts'
import { buildContinuationHint } from '../pagination/page-cursor.ts'
import { toFieldKey } from '../result.ts'
import type { ToolContext, ToolOutput } from '../tool.ts'

const MAX_VALUE_LENGTH = 2000
const MIN_VALUE_LENGTH = 10
// The remainder is reserved for the cursor and the notices.
const MAX_RESULTS_LENGTH = LIMITS.resultLength - 1500

export const keysetPositionSchema = z.tuple([z.union([z.string(), z.number()]), z.string()])

interface RowPageOptions {
  toolName: string
  argumentsHash: string
  plan: QueryPlan
  take: number
  /** The properties of each result in addition to `id` and `name`. */
  columns: PropertyPath[]
}

/**
 * Returns the leading `rows` that fit in one result, with a keyset cursor after the last. Only
 * those rows and the next one are recorded as provenance.
 */
export function paginateRows(
  { graph: { hydrator } }: ToolContext,
  rows: NodeRow[],
  { toolName, argumentsHash, plan, take, columns }: RowPageOptions,
): ToolOutput {
  const results: Record<string, unknown>[] = []
  let remainingLength = MAX_RESULTS_LENGTH
  let hasTruncatedValues = false
  for (const row of rows.slice(0, take)) {
    const { entry, isTruncated } = formatEntry(hydrator.hydrateNode(plan, row), plan.type, columns)
    remainingLength -= JSON.stringify(entry).length + 1
    if (remainingLength < 0 && results.length) break
    results.push(entry)
    hasTruncatedValues ||= isTruncated
  }
  hydrator.recordConditions(plan)

  const notices: string[] = []
  const lastRow = rows[results.length - 1]
  const nextRow = rows[results.length]
  let next: string | undefined
  if (lastRow && nextRow) {
    hydrator.recordNextRow(plan, nextRow)
    next = encodeCursor([argumentsHash, [lastRow.sortValue, lastRow.id] satisfies KeysetPosition])
    notices.push(`There are more. ${buildContinuationHint(toolName)}`)
  }
  if (hasTruncatedValues)
    notices.push('Values that end in … were truncated. Read the record for the full value.')
  if (!rows.length) {
    hydrator.hasEmptyResult = true
    notices.push('Nothing matches.')
  }
  return {
    result: { ok: true, results, notice: notices.join(' ') || undefined, next },
    history: { results: results.map(({ id, name }) => ({ id, name })) },
  }
}

/** Truncates the values to successively shorter lengths until the entry fits in one result. */
function formatEntry(
  node: AnyNode,
  type: NodeType,
  columns: PropertyPath[],
): { entry: Record<string, unknown>; isTruncated: boolean } {
  // If the title field is called `name`, the entry's own `name` already has its value.
  const shownColumns = columns.filter(({ name }) => name !== type.title.name || name !== 'name')
  for (let maxLength = MAX_VALUE_LENGTH; ; maxLength = Math.ceil(maxLength / 4)) {
    let isTruncated = false
    const formatValue = (value: unknown): unknown => {
      if (String(value ?? '').length <= maxLength) return value
      isTruncated = true
      return truncateText(String(value), maxLength)
    }
    const formatTarget = ({ id, title }: AnyNode): object => ({ id, name: formatValue(title) })
    const formatLink = (value?: AnyNode | Taken<AnyNode>): unknown => {
      if (!Array.isArray(value)) return value && formatTarget(value)
      isTruncated ||= value.more
      return [...value.map(formatTarget), ...(value.more ? ['…'] : [])]
    }
    const values = shownColumns.map(({ name, column }) => {
      const value = readPath(node, name)
      const key = name === 'name' ? toFieldKey(name) : name
      return [key, column ? formatValue(value) : formatLink(value as AnyNode | undefined)]
    })
    const entry = { id: node.id, name: node.title, ...Object.fromEntries(values) }
    if (maxLength < MIN_VALUE_LENGTH || JSON.stringify(entry).length <= MAX_RESULTS_LENGTH)
      return { entry, isTruncated }
  }
}

const readPath = (node: AnyNode, path: string): unknown =>
  path.split('.').reduce<unknown>((owner, name) => (owner as AnyNode | undefined)?.[name], node)
