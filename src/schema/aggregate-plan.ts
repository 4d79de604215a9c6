import { z } from 'zod'
import { quoteName } from '../common/text/strings.ts'
import { DefinitionError, getOrThrow, parseOptions } from '../common/validation.ts'
import { NAME_PATTERN } from '../wire/nodes.ts'
import {
  getPathKind,
  type PropertyPath,
  resolvePath,
  resolveUnrestrictedPath,
} from './property-path.ts'
import type { NodeType } from './schema.ts'

const AGGREGATE_FUNCTIONS = ['sum', 'average', 'minimum', 'maximum'] as const
const ARITHMETIC_OPERATORS = ['add', 'subtract', 'multiply', 'divide', 'coalesce'] as const
const PERIODS = ['day', 'week', 'month', 'quarter', 'year'] as const

export type AggregateFunction = (typeof AGGREGATE_FUNCTIONS)[number]
export type ArithmeticOperator = (typeof ARITHMETIC_OPERATORS)[number]
export type Period = (typeof PERIODS)[number]

export type Expression =
  number | PropertyPath | { operator: ArithmeticOperator; operands: Expression[] }

export interface Measure {
  name: string
  aggregate: AggregateFunction
  expression: Expression
  /** The fields that `expression` reads. */
  operands: PropertyPath[]
  /** The teams that those fields are restricted to. The user must be in all of them. */
  teams: string[]
  /** The field that contains each value's currency or other unit. */
  unit?: PropertyPath
  decimals?: number
}

export interface Grouping {
  path: PropertyPath
  period?: Period
}

interface GroupOrder {
  by: Measure | 'count' | 'value'
  descending: boolean
}

/** The groups to return: `take` of them from `offset` on, in `order`. */
export interface GroupSelection extends Grouping {
  order: GroupOrder
  offset: number
  take: number
}

// These keep a statement within D1's limits on columns, parameters and expression depth.
const MAX_MEASURES = 12
const MAX_FIELDS = 24
const MAX_EXPRESSION_TERMS = 16

const BUILT_IN_ORDERS = ['count', 'value'] as const

const measureOptionsSchema = z.strictObject({
  ...Object.fromEntries(AGGREGATE_FUNCTIONS.map((name) => [name, z.unknown().optional()])),
  unit: z.string().optional(),
  decimals: z.int().min(0).max(20).optional(),
})

/** Returns the only entry of `input`, whose key must be one of `keys`. */
export function parseSingleEntry<Key extends string>(
  input: unknown,
  keys: readonly Key[],
  subject: string,
): [key: Key, value: unknown] {
  const [entry, ...otherEntries] = typeof input === 'object' ? Object.entries(input ?? {}) : []
  if (!entry || otherEntries.length)
    throw new DefinitionError(`${subject} must have exactly one of ${keys.join(', ')}.`)
  const keysByName = new Map(keys.map((key) => [key, key]))
  return [getOrThrow(keysByName, entry[0], `one of ${keys.join(', ')}`), entry[1]]
}

export function parseMeasures(type: NodeType, definitions: object = {}): Measure[] {
  const measures = Object.entries(definitions).map(([name, definition]) => {
    try {
      return parseMeasure(type, name, definition)
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error
      throw new DefinitionError(`Measure ${quoteName(name)}: ${error.message}`)
    }
  })
  if (measures.length > MAX_MEASURES || listMeasurePaths(measures).length > MAX_FIELDS) {
    throw new DefinitionError(
      `'measures' can have at most ${MAX_MEASURES} entries, which read ${MAX_FIELDS} fields.`,
    )
  }
  return measures
}

/** Returns the distinct operands and units of `measures`. */
export function listMeasurePaths(measures: Measure[]): PropertyPath[] {
  const paths = measures.flatMap(({ operands, unit }) => operands.concat(unit ?? []))
  return [...new Map(paths.map((path) => [path.name, path])).values()]
}

/** Returns the measures that a member of exactly `teams` can view. */
export const filterMeasures = (measures: Measure[], teams: readonly string[]): Measure[] =>
  measures.filter((measure) => measure.teams.every((team) => teams.includes(team)))

function parseMeasure(type: NodeType, name: string, definition: unknown): Measure {
  if (!NAME_PATTERN.test(name) || BUILT_IN_ORDERS.some((reserved) => reserved === name))
    throw new DefinitionError("Its name must be an identifier other than 'count' and 'value'.")
  const { unit, decimals, ...functions } = parseOptions(measureOptionsSchema, definition)
  const [aggregate, input] = parseSingleEntry(functions, AGGREGATE_FUNCTIONS, 'It')
  const operands: PropertyPath[] = []
  let termCount = 0
  const parseExpression = (term: unknown): Expression => {
    if (++termCount > MAX_EXPRESSION_TERMS)
      throw new DefinitionError(`Its expression has more than ${MAX_EXPRESSION_TERMS} terms.`)
    if (typeof term === 'number' && Number.isFinite(term)) return term
    if (typeof term === 'string') {
      const path = requireSingleValue(resolvePath(type, term), 'number')
      operands.push(path)
      return path
    }
    const subject = 'A term that is not a field or a finite number'
    const [operator, terms] = parseSingleEntry(term, ARITHMETIC_OPERATORS, subject)
    if (!Array.isArray(terms) || terms.length < 2)
      throw new DefinitionError(`'${operator}' must be an array of two or more terms.`)
    return { operator, operands: terms.map(parseExpression) }
  }
  return {
    name,
    aggregate,
    expression: parseExpression(input),
    operands,
    teams: operands.flatMap(({ column }) => (typeof column === 'object' && column.team) || []),
    unit: unit ? requireSingleValue(resolveUnrestrictedPath(type, unit), 'string') : undefined,
    decimals,
  }
}

function requireSingleValue(path: PropertyPath, kind: 'number' | 'string'): PropertyPath {
  if (getPathKind(path) !== kind)
    throw new DefinitionError(`'${path.name}' is not a ${kind} field.`)
  const listLink = path.links.find((link) => link.many)
  if (!listLink) return path
  throw new DefinitionError(
    `'${path.name}' has several values, because '${listLink.name}' is a list. ` +
      `Aggregate ${listLink.target.name} instead.`,
  )
}

export function parseGrouping(type: NodeType, definition: unknown): Grouping {
  if (typeof definition === 'string') return { path: resolveUnrestrictedPath(type, definition) }
  const [period, name] = parseSingleEntry(definition, PERIODS, 'A grouping that is not a path')
  const path = resolveUnrestrictedPath(type, String(name))
  if (['date', 'datetime'].includes(getPathKind(path))) return { path, period }
  throw new DefinitionError(`'${path.name}' is not a date or a time, so it has no ${period}.`)
}

/** Returns each order by its name. A name that starts with `-` is descending. */
export function listGroupOrders(measures: Measure[]): Map<string, GroupOrder> {
  return new Map(
    [...measures, ...BUILT_IN_ORDERS].flatMap((by): [string, GroupOrder][] => {
      const name = typeof by === 'string' ? by : by.name
      return [
        [`-${name}`, { by, descending: true }],
        [name, { by, descending: false }],
      ]
    }),
  )
}

/** By default, periods are chronological, and other groups descend by first measure or count. */
export function parseGroupOrder(
  { period }: Grouping,
  measures: Measure[],
  name = period ? 'value' : `-${measures[0]?.name ?? 'count'}`,
): GroupOrder {
  return getOrThrow(listGroupOrders(measures), name, 'an order of groups')
}
