import {
  foldCase,
  listFoldedLetters,
  listUnicodeForms,
  MAX_FOLDED_LETTERS,
} from '../../common/text/case-folding.ts'
import { dateSchema, instantSchema } from '../../common/time.ts'
import { DefinitionError } from '../../common/validation.ts'
import type { Column } from '../../schema/property-path.ts'
import type { Filter, Operator } from '../../schema/query-plan.ts'
import type { Field } from '../../schema/schema.ts'
import type { Scalar } from '../../wire/primitives.ts'
import type { SqlBuilder } from './sql-builder.ts'

/** Where a query reads the columns of a node. */
export interface NodeColumns {
  /** The alias of the row of `nodes`. */
  node: string
  /** The node's timestamp, or the copy of it in a link row. */
  timestamp: string
}

const SQL_OPERATORS = { eq: 'IS', ne: 'IS NOT', gt: '>', gte: '>=', lt: '<', lte: '<=' } as const

const MAX_NESTED_CALLS = 6

/** The value of `field`, or its default, as JSON text. */
export function buildFieldJsonSql(sql: SqlBuilder, field: Field, node: string): string {
  const json = `${node}.fields -> '$.${field.name}'`
  return field.fallback === undefined
    ? json
    : `ifnull(${json}, ${sql.addParameter(JSON.stringify(field.fallback))})`
}

/** The value of `column`, or its default. */
function buildValueSql(sql: SqlBuilder, column: Column, source: NodeColumns): string {
  if (column === 'timestamp') return source.timestamp
  return column.fallback === undefined
    ? `${source.node}.fields ->> '$.${column.name}'`
    : `(${buildFieldJsonSql(sql, column, source.node)}) ->> '$'`
}

/**
 * Returns the SQL function, if any, that makes `column` comparable with `operands`. As text, a time
 * does not compare with a date, or with a time that has another UTC offset.
 */
function selectConversion(column: Column, operands: unknown[] = []): 'date' | 'julianday' | '' {
  if (column === 'timestamp') return ''
  const isDate = (operand: unknown): boolean => dateSchema.validate(operand)
  const isTime = (operand: unknown): boolean => !isDate(operand) && instantSchema.validate(operand)
  // A date field is its UTC midnight, whereas a date operand stands for the whole UTC day.
  if (column.kind === 'date') return operands.some(isTime) ? 'julianday' : ''
  if (column.kind !== 'datetime') return ''
  return operands.length && operands.every(isDate) ? 'date' : 'julianday'
}

/** The value of `column`, or its default, for sorting and arithmetic. */
export const buildColumnSql = (sql: SqlBuilder, column: Column, source: NodeColumns): string =>
  `${selectConversion(column)}(${buildValueSql(sql, column, source)})`

/** A list field matches if any element does. For `ne`, it matches if no element is equal. */
export function buildColumnFilterSql(
  sql: SqlBuilder,
  { column, operator, value }: Extract<Filter, { column: Column }>,
  source: NodeColumns,
): string {
  const conversion = selectConversion(column, [value].flat())
  const toComparable = (operand: string): string => `${conversion}(${operand})`
  const buildComparison = (left: string, comparison: Operator): string => {
    if (comparison === 'contains' || comparison === 'eqIgnoreCase') {
      const text = buildFoldedSql(left, String(value))
      const operands = listUnicodeForms(String(value)).map((form) =>
        sql.addParameter(foldCase(form)),
      )
      if (comparison === 'eqIgnoreCase') return `${text} IN (${operands})`
      return `(${operands.map((operand) => `instr(${text}, ${operand})`).join(' OR ')})`
    }
    if (comparison === 'in') {
      const table = sql.addTable([value].flat())
      return `${toComparable(left)} IN (SELECT ${toComparable('value')} FROM ${table})`
    }
    const scalar = value as Scalar | null
    const right = sql.addParameter(typeof scalar === 'boolean' ? Number(scalar) : scalar)
    return `${toComparable(left)} ${SQL_OPERATORS[comparison]} ${toComparable(right)}`
  }
  if (column === 'timestamp' || column.kind !== 'list')
    return buildComparison(buildValueSql(sql, column, source), operator)
  // As JSON, text that was stored before the field became a list is one element, and not an error.
  const json = buildFieldJsonSql(sql, column, source.node)
  if (value === null) return buildComparison(`nullif((${json}) ->> '$', '[]')`, operator)
  const elements = `SELECT 1 FROM json_each(${json}) item`
  return operator === 'ne'
    ? `NOT EXISTS (${elements} WHERE ${buildComparison('item.value', 'eq')})`
    : `EXISTS (${elements} WHERE ${buildComparison('item.value', operator)})`
}

/** SQLite's `lower` folds only ASCII, so `replace` folds each other letter that `operand` has. */
function buildFoldedSql(text: string, operand: string): string {
  const letters = listFoldedLetters(operand)
  if (letters.length > MAX_FOLDED_LETTERS) {
    throw new DefinitionError(
      `A text comparison takes at most ${MAX_FOLDED_LETTERS} distinct non-ASCII letters with case.`,
    )
  }
  const toLiteral = (characters: string): string =>
    `char(${Array.from(characters, (character) => character.codePointAt(0))})`
  const replaceLetters = (input: string, batch: string[]): string =>
    batch.reduce(
      (folded, letter) =>
        `replace(${folded}, ${toLiteral(letter)}, ${toLiteral(foldCase(letter))})`,
      input,
    )
  if (letters.length <= MAX_NESTED_CALLS) return replaceLetters(`lower(${text})`, letters)
  // D1 limits the depth of an expression, to which a subquery in FROM does not add.
  let query = `SELECT lower(${text}) AS text`
  while (letters.length)
    query = `SELECT ${replaceLetters('text', letters.splice(0, MAX_NESTED_CALLS))} AS text
      FROM (${query})`
  return `(SELECT text FROM (${query}))`
}
