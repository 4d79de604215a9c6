// The duration of these functions is proportional to the product of their arguments' lengths, and
// SQLite counts a call as one instruction. These replacements charge the budget before each call.
import { createValueTooLongError, SqlError } from '../errors.ts'
import type { StatementBudget } from './budget.ts'
import type { Connection } from './connection.ts'
import { COPY_VALUE, FUNCTION_FLAGS } from './sqlite-api.ts'

/** Receives a pointer to the UTF-8 text of each argument. */
type Implementation = (pointers: number[]) => string | number

/** The byte comparisons that take about as long as one instruction. */
const COMPARISONS_PER_INSTRUCTION = 32
/** Accounts for the cost of a call, and of decoding an argument. */
const MIN_COMPARED_BYTES = 8
const MAX_PATTERN_BYTES = 500
/** Also quadratic, and not needed for tables. */
export const UNSUPPORTED_FUNCTION = /^(?:unhex|jsonb?_patch)$/i

function findPosition(text = '', needle = ''): number {
  const index = text.indexOf(needle)
  return index < 0 ? 0 : [...text.slice(0, index)].length + 1
}

function trimCharacters(side: 'left' | 'right' | 'both', text = '', characters = ''): string {
  const codePoints = [...text]
  const isKept = (codePoint: string): boolean => !characters.includes(codePoint)
  const start = side === 'right' ? 0 : codePoints.findIndex(isKept)
  const end = side === 'left' ? codePoints.length : codePoints.findLastIndex(isKept) + 1
  return start < 0 ? '' : codePoints.slice(start, end).join('')
}

/** `maxValueBytes` is the connection's limit on the length of a value. */
export function registerSearchFunctions(
  connection: Connection,
  budget: StatementBudget,
  maxValueBytes: number,
): void {
  const { api } = connection
  const decodeArguments =
    (implementation: (...texts: string[]) => string | number): Implementation =>
    (pointers) =>
      implementation(...pointers.map((pointer) => connection.readString(pointer)))

  // The matcher recurses at each wildcard.
  function checkPattern(pattern: number): void {
    if (connection.heap.indexOf(0, pattern) - pattern <= MAX_PATTERN_BYTES) return
    throw new SqlError('invalid_sql', `A pattern can have ${MAX_PATTERN_BYTES} bytes.`)
  }

  function matchGlob([pattern = 0, text = 0]: number[]): number {
    checkPattern(pattern)
    return Number(api.sqlite3_strglob(pattern, text) === 0)
  }

  function matchLike([pattern = 0, text = 0, escapePointer = 0]: number[]): number {
    checkPattern(pattern)
    const [escapeText, extraText] = connection.readString(escapePointer)
    if (escapePointer && (!escapeText || extraText))
      throw new SqlError('invalid_sql', 'ESCAPE must be a single character.')
    return Number(api.sqlite3_strlike(pattern, text, escapeText?.codePointAt(0) ?? 0) === 0)
  }

  function replaceText(text = '', needle = '', replacement = ''): string {
    if (!needle) return text
    const parts = text.split(needle)
    if ((parts.length - 1) * replacement.length > maxValueBytes) throw createValueTooLongError()
    return parts.join(replacement)
  }

  const definitions: [name: string, argumentCount: number, implementation: Implementation][] = [
    ['like', 2, matchLike],
    ['like', 3, matchLike],
    ['glob', 2, matchGlob],
    ['instr', 2, decodeArguments(findPosition)],
    ['replace', 3, decodeArguments(replaceText)],
    ['trim', 2, decodeArguments(trimCharacters.bind(null, 'both'))],
    ['ltrim', 2, decodeArguments(trimCharacters.bind(null, 'left'))],
    ['rtrim', 2, decodeArguments(trimCharacters.bind(null, 'right'))],
  ]

  const { xFunc } = connection.registerCallbacks({
    xFunc(context: number, argumentCount: number, argumentArray: number) {
      const pointers: number[] = []
      let comparisonCount = 1
      for (let index = 0; index < argumentCount; index++) {
        const value = connection.heap.readInt32LE(argumentArray + 4 * index)
        pointers.push(api.sqlite3_value_text(value))
        if (index < 2) comparisonCount *= api.sqlite3_value_bytes(value) + MIN_COMPARED_BYTES
      }
      // A NULL argument has no text, and the default result is NULL.
      if (pointers.includes(0)) return
      budget.addInstructions(comparisonCount / COMPARISONS_PER_INSTRUCTION)
      const result = definitions[api.sqlite3_user_data(context)]?.[2](pointers) ?? 0
      if (typeof result === 'number') return api.sqlite3_result_int(context, result)
      const pointer = connection.allocateString(result)
      api.sqlite3_result_text(context, pointer, -1, COPY_VALUE)
      api.free(pointer)
    },
  })
  for (const [index, [name, argumentCount]] of definitions.entries()) {
    const signature = [connection.allocateString(name), argumentCount, FUNCTION_FLAGS, index]
    api.sqlite3_create_function(connection.handle, ...signature, xFunc, 0, 0)
  }
}
