import { CodedError, type ToolErrorCode } from '../common/errors.ts'
import type { NodeHead } from '../schema/types.ts'

/** The data that a reader or tool returns. The runtime reserves `ok`, `next` and `notice`. */
export type ResultData = (object | Record<string, unknown>) & {
  ok?: never
  next?: never
  notice?: never
  [Symbol.iterator]?: never
}

/**
 * The options of `success` and `noData`.
 *
 * @example
 * ```ts
 * import { type ResultOptions, success } from 'consult-worker'
 *
 * const options: ResultOptions = { historyKey: 'stock', instructions: 'Mention the date.' }
 * success({ inStock: 12, date: '2026-11-03' }, options)
 * ```
 */
export interface ResultOptions {
  /** Replaces the result in later turns. `null` omits the call from history. */
  history?: object | null
  /** In history, a newer result replaces an older one with the same key. */
  historyKey?: string
  /** Instructions to the model about this result. */
  instructions?: string
  /** A link at which the user can view the source of the result. */
  reference?: { title: string; url: string }
}

export class Success {
  readonly data: ResultData
  readonly options: ResultOptions

  constructor(data: ResultData, options: ResultOptions) {
    this.data = data
    this.options = options
  }
}

/** A failure that is reported to the model as a result. It can be returned or thrown. */
export class ToolError extends CodedError<ToolErrorCode | (string & {})> {}

export type HandlerResult = ResultData | Success | ToolError

/**
 * Returns a result with `options`. A handler that needs no options can return `data` itself.
 *
 * @example
 * ```ts
 * import { success } from 'consult-worker'
 *
 * success({ orders: ['A-17', 'A-18'] }, { history: { orderCount: 2 } })
 * ```
 */
export const success = (data: ResultData, options: ResultOptions = {}): Success =>
  new Success(data, options)

/**
 * Returns a successful result that reports that nothing matched.
 *
 * @example
 * ```ts
 * import { noData } from 'consult-worker'
 *
 * noData('This customer has no open orders.')
 * ```
 */
export const noData = (message: string, options: ResultOptions = {}): Success =>
  new Success({ noData: true, message }, options)

/**
 * Returns an error for a reader or tool to return or throw. `message` states what failed, and
 * `remediation` what the model should do next.
 *
 * @example
 * ```ts
 * import { fail } from 'consult-worker'
 *
 * throw fail('This order has already shipped.', 'Offer the user a return.', 'already_shipped')
 * ```
 */
export const fail = (message: string | string[], remediation: string, code = 'failed'): ToolError =>
  new ToolError(code, [message, remediation].flat().join(' '))

export interface NodeName {
  id: string
  name: string
}

/**
 * Returns the `id` and `name` of a linked node: enough for the model to mention it and to fetch it.
 *
 * @example
 * ```ts
 * import { defineGraph, nameOnly, z } from 'consult-worker'
 *
 * defineGraph({
 *   Task: { title: 'name', fields: { name: z.string() }, links: { brief: 'Note' } },
 * }).reader('Task', {
 *   include: { brief: true },
 *   read: ({ name, brief }) => ({ name, brief: nameOnly(brief) }),
 * })
 * ```
 */
export function nameOnly(node: NodeHead): NodeName
export function nameOnly(node: NodeHead | undefined): NodeName | undefined
export function nameOnly(node: NodeHead | undefined): NodeName | undefined {
  return node && { id: node.id, name: node.title }
}

/** Creates one of the runtime's own errors. The last of `sentences` is usually the remediation. */
export const createToolError = (code: ToolErrorCode, ...sentences: string[]): ToolError =>
  new ToolError(code, sentences.join(' '))

/** Renames an author's key that conflicts with the runtime's. No field name contains a dot. */
export const toFieldKey = (key: string): string => `fields.${key}`

/** Validates a handler's return value. Throws it if it is a `ToolError`. */
export function toSuccess(handlerResult: HandlerResult): Success {
  if (handlerResult instanceof ToolError) throw handlerResult
  const result = handlerResult instanceof Success ? handlerResult : success(handlerResult)
  const { data } = result
  if (typeof data !== 'object' || data === null || Array.isArray(data)) {
    throw new TypeError('A reader or tool must return an object, such as { results }.')
  }
  if ('ok' in data || 'next' in data || 'notice' in data) {
    throw new TypeError("The keys 'ok', 'next' and 'notice' are reserved. Use success() or fail().")
  }
  return result
}
