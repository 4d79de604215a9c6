import { splitSubject, subjectSchema } from '../../common/subjects.ts'
import { quoteName } from '../../common/text/strings.ts'
import { type Cell, CellError, FormattedValue, formatCell, isBlank } from '../../tabular/cells.ts'
import type { DateOrder } from '../../tabular/date-parser.ts'
import type { DecimalSeparator } from '../../tabular/value-parsers.ts'
import { nodeKeySchema } from '../../wire/nodes.ts'

export interface ValueOptions {
  dates?: DateOrder
  decimal?: DecimalSeparator
  timezone?: string
  separator?: string
  grantSeparator?: string
}

const LIST_SEPARATORS = /[,;|\n]/
const NULL_REFERENCE = /^(?:NULL|Null|null|None|[Nn]\/[Aa]|\\N|[-–—])$/
const JSON_LIST_START = /^\s*\[\s*["\]]/

/** Throws `cell` if it is a `CellError`, and else one with the cell's text and `reason`. */
export function throwCellError(cell: Cell, reason: string): never {
  throw cell instanceof CellError ? cell : new CellError(`${quoteName(formatCell(cell))} ${reason}`)
}

/** Returns the result of `operation`, or the `CellError` that it throws. */
export function catchCellError<Value>(operation: () => Value): Value | CellError {
  try {
    return operation()
  } catch (error) {
    if (error instanceof CellError) return error
    throw error
  }
}

/** Returns `cell`. Throws a `CellError` if its file `hasInvalidBytes`, and one was in this cell. */
export function requireDecodedCell(cell: Cell, hasInvalidBytes = false): Cell {
  if (!hasInvalidBytes || !formatCell(cell).includes('\uFFFD')) return cell
  return throwCellError(
    cell,
    "has a byte that is invalid in the file's encoding. Check --encoding.",
  )
}

export function toText(cell: Cell): string {
  if (Array.isArray(cell) && cell.length > 1)
    throwCellError(cell, 'is a list, but one value is required.')
  const [item] = [cell].flat()
  if (item instanceof CellError) throw item
  return formatCell(item).replace(/\r\n?/g, '\n').normalize()
}

/** Returns the non-blank items of an array, of a JSON array as text, or of separated text. */
export function splitListCell(cell: Cell, separator: string | RegExp = LIST_SEPARATORS): Cell[] {
  if (typeof cell !== 'string') return [cell].flat().filter((item) => !isBlank(item))
  if (!JSON_LIST_START.test(cell)) return splitListCell(cell.split(separator))
  try {
    return splitListCell(JSON.parse(cell))
  } catch {
    return throwCellError(cell, 'starts like a JSON list, but is not valid JSON.')
  }
}

/**
 * Returns '' if `cell` is an export's marker for no value. `NA` and `none` are not markers here,
 * since they are common keys and names.
 */
export function clearNullReference(cell: Cell): Cell {
  return typeof cell === 'string' && NULL_REFERENCE.test(cell.trim()) ? '' : cell
}

export function toKey(cell: Cell): string {
  const isFormatted = cell instanceof FormattedValue
  // Leading zeros of a number format are part of a key. Thousands separators and decimals are not.
  const key = isFormatted && /[.,]/.test(cell.text) ? String(cell.value) : toText(cell)
  if (/^\d[.,]\d+E\+\d+$/i.test(key) || (isFormatted && Number(cell.value) >= 1e15)) {
    throwCellError(cell, 'is a long number that a spreadsheet has rounded. Export it as text.')
  }
  const issue = nodeKeySchema.safeParse(key).error?.issues[0]
  return issue ? throwCellError(cell, `cannot be a key: it ${issue.message}.`) : key
}

/** A name without a prefix is valid only if `defaultKind` is 'user' or 'team'. */
export function toSubject(cell: Cell, defaultKind?: string): string {
  const text = toText(cell)
  const { kind = defaultKind, name } = splitSubject(text)
  const isEveryone = !defaultKind && text.toLowerCase() === 'everyone'
  const parsed = subjectSchema.safeParse(isEveryone ? 'everyone' : `${kind}:${name}`)
  return parsed.data ?? throwCellError(cell, "is not 'user:NAME', 'team:NAME' or 'everyone'.")
}

/**
 * What a comma in a cell means if no flag decides it. `ambiguous` is for columns of bare names,
 * where splitting 'Sales, North' would grant two other teams. `literal` overrides the flags.
 */
type CommaRule = 'separator' | 'ambiguous' | 'literal'

const UNAMBIGUOUS_SEPARATORS = [';', '|', '\n']
const COMPLETE_SUBJECT = /^(?:(?:user|team)\s*:.*|\S+@\S+|everyone)$/is

function listSeparators({ separator, grantSeparator }: ValueOptions): string[] {
  if (grantSeparator) return [grantSeparator, ...UNAMBIGUOUS_SEPARATORS]
  return separator ? [separator] : [',', ...UNAMBIGUOUS_SEPARATORS]
}

/** Splits a cell of a grant, team or member column. Throws a `CellError` for an ambiguous comma. */
export function splitSubjects(cell: Cell, commaRule: CommaRule, options: ValueOptions): Cell[] {
  if (typeof cell !== 'string' || JSON_LIST_START.test(cell)) return splitListCell(cell)
  const items = splitListCell(
    listSeparators(options)
      .filter((separator) => commaRule !== 'literal' || !separator.includes(','))
      .reduce((parts, separator) => parts.flatMap((part) => part.split(separator)), [cell]),
  )
  const isAmbiguous =
    commaRule === 'ambiguous' &&
    !(options.grantSeparator || options.separator) &&
    cell.includes(',') &&
    !items.every((item) => COMPLETE_SUBJECT.test(formatCell(item)))
  if (!isAmbiguous) return items
  const hint = "Pass --grant-separator ',' for several, or --grant-separator ';' for one."
  return throwCellError(cell, `can be one name or several. ${hint}`)
}
