import type { Measure } from '../../schema/aggregate-plan.ts'
import type { Summary } from '../../schema/aggregate-types.ts'
import type { Partition } from './measure-sql.ts'
import { formatTitle } from './node-hydrator.ts'

/** One measure's aggregate over the nodes of one partition. */
interface PartialAggregate {
  valueCount: number
  value: number
  magnitude: number
  unit: string
}

const NO_UNIT = '(none)'
// A double has 15 or 16 significant digits, and arithmetic makes the last of them unreliable.
const RELIABLE_DIGITS = 14
const CENT_DECIMALS = 2
const MAX_DECIMALS = 100

const numberFormats = new Map<number, Intl.NumberFormat>()

/** Rounds the decimal form of `value` half away from zero. `toFixed` would round 1.005 down. */
function roundDecimal(value: number, decimals: number): number {
  const format = numberFormats.getOrInsertComputed(
    decimals,
    () => new Intl.NumberFormat('en-US', { maximumFractionDigits: decimals, useGrouping: false }),
  )
  return Number(format.format(`${value}`)) || 0
}

/** Removes the floating-point error of a result whose terms have the total size `magnitude`. */
function removeRoundingError(value: number, magnitude: number): number {
  const decimals = RELIABLE_DIGITS - Math.ceil(Math.log10(magnitude))
  return roundDecimal(value, Math.min(Math.max(decimals, CENT_DECIMALS), MAX_DECIMALS))
}

const sumBy = <Item>(items: Item[], getValue: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + getValue(item), 0)

export const countNodes = (partitions: Partition[]): number =>
  sumBy(partitions, ([nodeCount]) => nodeCount)

/** Returns the number of nodes that have a value for the measure at `index`. */
export const countValues = (partitions: Partition[], index: number): number =>
  sumBy(listPartials(partitions, index), ({ valueCount }) => valueCount)

function listPartials(partitions: Partition[], index: number): PartialAggregate[] {
  return partitions.flatMap(([, partials]) => {
    const [valueCount, value, magnitude, unit] = partials[index] ?? []
    if (!valueCount) return []
    const unitName = formatTitle(unit as string | null, NO_UNIT)
    return { valueCount, value: Number(value), magnitude: magnitude ?? 0, unit: unitName }
  })
}

function combinePartials(measure: Measure, partials: PartialAggregate[]): number | null {
  const { aggregate, expression, decimals } = measure
  const [first] = partials
  if (!first) return aggregate === 'sum' ? 0 : null
  let { value, magnitude } = first
  const isExtreme = aggregate === 'minimum' || aggregate === 'maximum'
  if (isExtreme) {
    const sign = aggregate === 'maximum' ? 1 : -1
    ;({ value, magnitude } = partials.reduce((a, b) => (sign * b.value > sign * a.value ? b : a)))
  } else {
    const divisor = aggregate === 'average' ? sumBy(partials, ({ valueCount }) => valueCount) : 1
    value = sumBy(partials, (partial) => partial.value) / divisor
    magnitude = sumBy(partials, (partial) => partial.magnitude) / divisor
  }
  if (!Number.isFinite(value)) return value
  const isStoredValue = isExtreme && typeof expression === 'object' && 'links' in expression
  if (!isStoredValue) value = removeRoundingError(value, magnitude)
  return decimals === undefined ? value : roundDecimal(value, decimals)
}

/** Returns the count and the `visibleMeasures` of `partitions`, which have all of `measures`. */
export function summarizePartitions(
  partitions: Partition[],
  measures: Measure[],
  visibleMeasures: Measure[],
): Summary {
  const summary: Summary = { count: countNodes(partitions), measures: {} }
  for (const measure of visibleMeasures) {
    const partials = listPartials(partitions, measures.indexOf(measure))
    summary.measures[measure.name] = combinePartials(measure, partials)
    if (!measure.unit || !partials.length) continue
    const valuesByUnit = [...Map.groupBy(partials, ({ unit }) => unit)].map(
      ([unit, unitPartials]) => [unit, combinePartials(measure, unitPartials)],
    )
    summary.byUnit = { ...summary.byUnit, [measure.name]: Object.fromEntries(valuesByUnit) }
  }
  return summary
}
