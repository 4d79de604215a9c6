import { quoteName } from '../../common/text/strings.ts'
import { SqlError } from '../errors.ts'
import type { Connection } from './connection.ts'
import { FUNCTION_FLAGS } from './sqlite-api.ts'
import sumStepModule from './sum-step.wasm'

/** The aggregate context that sum-step.wat maintains. */
interface SumState {
  sum: number
  /** The rounding errors of the additions. */
  compensation: number
  /** The sum of the absolute values, to which the error of the values is proportional. */
  magnitude: number
  count: number
  floatCount: number
}

const FUNCTION_NAMES = ['sum', 'total', 'avg'] as const
/** The decimal digits that survive a round trip through a double. */
export const SIGNIFICANT_DIGITS = 15
const MIN_DECIMALS = 2
const MAX_DECIMALS = 100

const readState = ({ heap }: Connection, pointer: number): SumState => ({
  sum: heap.readDoubleLE(pointer),
  compensation: heap.readDoubleLE(pointer + 8),
  magnitude: heap.readDoubleLE(pointer + 16),
  count: heap.readInt32LE(pointer + 24),
  floatCount: heap.readInt32LE(pointer + 28),
})

/** Rounds to the digits that are above the rounding error, so 0.1 + 0.2 - 0.3 is 0. */
function roundSum({ sum, compensation, magnitude }: SumState): number {
  if (!Number.isFinite(sum)) return sum
  const decimals = SIGNIFICANT_DIGITS - Math.ceil(Math.log10(Math.abs(magnitude)))
  const boundedDecimals = Math.min(Math.max(decimals, MIN_DECIMALS), MAX_DECIMALS)
  return Number((sum + compensation).toFixed(boundedDecimals))
}

function returnResult(connection: Connection, context: number): void {
  const { api } = connection
  const name = FUNCTION_NAMES[api.sqlite3_user_data(context)]
  const pointer = api.sqlite3_aggregate_context(context, 0)
  const state = pointer ? readState(connection, pointer) : undefined
  if (!state?.count) {
    if (name === 'total') api.sqlite3_result_double(context, 0)
  } else if (name === 'sum' && !state.floatCount && Math.abs(state.sum) < 2 ** 62) {
    api.sqlite3_result_int64(context, BigInt(state.sum) + BigInt(state.compensation))
  } else api.sqlite3_result_double(context, roundSum(state) / (name === 'avg' ? state.count : 1))
}

/**
 * Replaces `sum`, `total` and `avg`. SQLite's own count text as zero, and return the rounding
 * errors of binary fractions, which break a condition such as `HAVING sum(amount) <> 0`.
 */
export function registerSumFunctions(connection: Connection): void {
  const { api, memory } = connection
  function rejectText(value: number): never {
    const text = quoteName(connection.readString(api.sqlite3_value_text(value)))
    const problem = `A sum or average received the text ${text}, which is not a number.`
    throw new SqlError('invalid_sql', `${problem} Use a numeric column, or exclude such rows.`)
  }
  const host = Object.assign(Object.create(api), { memory, rejectText })
  const { exports } = new WebAssembly.Instance(sumStepModule, { host })
  const [xStep, xInverse] = [exports.xStep, exports.xInverse].map((step) =>
    connection.addFunction(step),
  )
  const { xValue } = connection.registerCallbacks({
    xValue: (context: number) => returnResult(connection, context),
  })
  for (const [index, name] of FUNCTION_NAMES.entries()) {
    const signature = [connection.allocateString(name), 1, FUNCTION_FLAGS, index]
    const callbacks = [xStep, xValue, xValue, xInverse] as number[]
    api.sqlite3_create_window_function(connection.handle, ...signature, ...callbacks, 0)
  }
}
