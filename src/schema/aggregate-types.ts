import type { Scalar } from '../wire/primitives.ts'
import type { AggregateFunction, ArithmeticOperator, Period } from './aggregate-plan.ts'
import type { GraphTypes, PathName } from './types.ts'

/** An object with exactly one of `Keys`. */
export type OneOf<Keys extends string, Value> = {
  [Key in Keys]: Record<Key, Value> & { [Other in Exclude<Keys, Key>]?: never }
}[Keys]

type Arithmetic<Name> = {
  [Operator in ArithmeticOperator]?: readonly [Term<Name>, Term<Name>, ...Term<Name>[]]
}

type Term<Name> = Name | number | Arithmetic<Name>

/** An aggregate of a number field, or of arithmetic on number fields and constants. */
type MeasureDefinition<G extends GraphTypes, T extends keyof G> = OneOf<
  AggregateFunction,
  Term<PathName<G, T, { value: number }, false>>
> & {
  /** The field that contains each value's currency or other unit. */
  unit?: PathName<G, T, { value: string; restricted: false }, false>
  /** Rounds the result to this many decimals. */
  decimals?: number
}

export type Measures<G extends GraphTypes, T extends keyof G> = Record<
  string,
  MeasureDefinition<G, T>
>

/** A field or link to group by, or a period of a date, a time or the timestamp. */
export type GroupingDefinition<G extends GraphTypes, T extends keyof G> =
  | PathName<G, T, { restricted: false }>
  | OneOf<Period, PathName<G, T, { value: string; restricted: false }>>

/** Every string in a measure's definition. */
type Operand<Definition> = Definition extends string
  ? Definition
  : Definition extends readonly unknown[]
    ? Operand<Definition[number]>
    : Definition extends object
      ? Operand<Definition[keyof Definition]>
      : never

/** A sum of no values is 0, and any other aggregate null. A restricted measure can be absent. */
export type MeasureValues<G extends GraphTypes, T extends keyof G, M> = {
  [Name in keyof M]:
    | number
    | (M[Name] extends { sum: unknown } ? never : null)
    | (Operand<M[Name]> & PathName<G, T, { restricted: true }> extends never ? never : undefined)
}

/** The aggregates of a set of nodes. */
export interface Summary<Values = Record<string, number | null>> {
  count: number
  measures: Values
  /** For each measure that has a `unit`, its value for each unit. */
  byUnit?: { [Name in keyof Values]?: Record<string, Values[Name]> }
}

export interface Group<Values = Record<string, number | null>> extends Summary<Values> {
  /** The field's value, the period, or the linked node's title. */
  value: Scalar
  /** The id of the linked node, when grouping by a link. */
  id?: string
}

export interface GroupOptions<M> {
  measures?: M
  /** A measure, `count` or `value`. It is descending if it starts with `-`. */
  orderBy?: NoInfer<`${'' | '-'}${(keyof M & string) | 'count' | 'value'}`>
  /** The maximum number of groups, up to the default of 1,000. */
  take?: number
}
