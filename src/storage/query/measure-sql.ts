import { type Expression, listMeasurePaths, type Measure } from '../../schema/aggregate-plan.ts'
import type { PropertyPath } from '../../schema/property-path.ts'
import { buildIsTeamMemberSql } from '../access/predicate.ts'
import { buildColumnSql, type NodeColumns } from './filters.ts'
import { joinVisibleTargets, renderFromWhere } from './link-joins.ts'
import type { SqlBuilder } from './sql-builder.ts'

/** The partial aggregates of the nodes that have the same units. */
export type Partition = [
  nodeCount: number,
  /** For each measure. `value` is text, because SQLite's JSON can drop a number's last digits. */
  partials: [valueCount: number, value: string, magnitude: number | null, unit: unknown][],
]

/** The SQL of one measure. */
interface CompiledMeasure {
  measure: Measure
  /** The measure's value for one row of `CompiledMeasures.inputColumns`. */
  nodeValue: string
  /** The names of its columns in a partition. */
  countColumn: string
  valueColumn: string
  /** The aggregate function that combines values, and also partial aggregates. */
  combine: 'total' | 'min' | 'max'
}

export interface CompiledMeasures {
  measures: CompiledMeasure[]
  /** The result columns that read each operand and unit from a node. */
  inputColumns: string[]
  /** The names of the input columns that are units. */
  unitColumns: string[]
  /** The result columns that aggregate rows of `inputColumns` into a partition. */
  partitionColumns: string[]
  /** The result columns that merge partitions into one with the same columns. */
  mergeColumns: string[]
  /** Aggregates partitions into a JSON array of `Partition`. */
  partitionsJson: string
}

const COMBINERS = { sum: 'total', average: 'total', minimum: 'min', maximum: 'max' } as const
// Multiplying by 1.0 prevents integer division.
const SQL_OPERATORS = { add: '+', subtract: '-', multiply: '*', divide: '* 1.0 /' } as const

export function compileMeasures(
  sql: SqlBuilder,
  measures: Measure[],
  source: NodeColumns,
): CompiledMeasures {
  const paths = listMeasurePaths(measures)
  const getInputColumn = (path: PropertyPath): string =>
    `input_${paths.findIndex(({ name }) => name === path.name)}`
  const unitColumns = [
    ...new Set(measures.flatMap(({ unit }) => (unit ? getInputColumn(unit) : []))),
  ]
  const partitionColumns = ['count(*) AS size', ...unitColumns]
  const mergeColumns = ['sum(size) AS size', ...unitColumns]
  const partials: string[] = []
  const compiledMeasures = measures.map((measure, index): CompiledMeasure => {
    const { value, magnitude } = compileExpression(measure.expression, getInputColumn)
    const combine = COMBINERS[measure.aggregate]
    const [countColumn, valueColumn] = [`count_${index}`, `value_${index}`]
    const magnitudeColumn = `magnitude_${index}`
    const combineMagnitudes = combine === 'total' ? combine : 'max'
    partitionColumns.push(
      `count(${value}) AS ${countColumn}`,
      `${combine}(${value}) AS ${valueColumn}`,
      `${combineMagnitudes}(${magnitude}) AS ${magnitudeColumn}`,
    )
    mergeColumns.push(
      `sum(${countColumn}) AS ${countColumn}`,
      `${combine}(${valueColumn}) AS ${valueColumn}`,
      `${combineMagnitudes}(${magnitudeColumn}) AS ${magnitudeColumn}`,
    )
    const unit = measure.unit ? getInputColumn(measure.unit) : 'NULL'
    partials.push(`json_array(${countColumn}, quote(${valueColumn}), ${magnitudeColumn}, ${unit})`)
    return { measure, nodeValue: value, countColumn, valueColumn, combine }
  })
  return {
    measures: compiledMeasures,
    inputColumns: paths.map(
      (path) => `${buildInputSql(sql, path, source)} AS ${getInputColumn(path)}`,
    ),
    unitColumns,
    partitionColumns,
    mergeColumns,
    partitionsJson: `json_group_array(json_array(size, json_array(${partials})))`,
  }
}

/** The value at `path`. It is NULL if a link's target or the field is hidden from the user. */
function buildInputSql(sql: SqlBuilder, path: PropertyPath, source: NodeColumns): string {
  const { column = 'timestamp' } = path
  const [link, ...links] = path.links
  if (link) {
    const join = joinVisibleTargets(sql, source.node, link)
    const value = buildInputSql(sql, { ...path, links }, join)
    return `(SELECT ${value} ${renderFromWhere(join)} LIMIT 1)`
  }
  const value = buildColumnSql(sql, column, source)
  if (column === 'timestamp' || !column.team) return value
  return `iif(${buildIsTeamMemberSql(sql.addParameter(column.team))}, ${value}, NULL)`
}

/**
 * `magnitude` is the value with every term made positive. The floating-point error of a result is
 * proportional to it, even if the terms cancel.
 */
function compileExpression(
  expression: Expression,
  getInputColumn: (path: PropertyPath) => string,
): { value: string; magnitude: string } {
  if (typeof expression === 'number')
    return { value: `(${expression})`, magnitude: `${Math.abs(expression)}` }
  if ('links' in expression) {
    const column = getInputColumn(expression)
    // Text that was stored before the field became a number sorts after '', and would sum as 0.
    const value = `iif(${column} < '', ${column}, NULL)`
    return { value, magnitude: `abs(${value})` }
  }
  const { operator } = expression
  const operands = expression.operands.map((operand) => compileExpression(operand, getInputColumn))
  const values = operands.map(({ value }) => value)
  const magnitudes = operands.map(({ magnitude }) => magnitude)
  if (operator === 'coalesce')
    return { value: `coalesce(${values})`, magnitude: `coalesce(${magnitudes})` }
  const magnitudeOperator = SQL_OPERATORS[operator === 'subtract' ? 'add' : operator]
  return {
    value: `(${values.join(` ${SQL_OPERATORS[operator]} `)})`,
    magnitude: `(${magnitudes.join(` ${magnitudeOperator} `)})`,
  }
}
