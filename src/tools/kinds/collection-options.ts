import type { GroupingDefinition, Measures, OneOf } from '../../schema/aggregate-types.ts'
import type { GraphTypes, OrderName, PathName, Where } from '../../schema/types.ts'
import type { ToolOptions } from './options.ts'

type FilterDefinition<G extends GraphTypes, T extends keyof G> =
  | PathName<G, T, { restricted: false }>
  | { isNull: PathName<G, T, { restricted: false }> }
  | { contains: PathName<G, T, { restricted: false; value: string | readonly string[] }> }
  | OneOf<
      'atLeast' | 'atMost' | 'greaterThan' | 'lessThan',
      PathName<G, T, { restricted: false; isLink: false }>
    >

interface CollectionOptions<G extends GraphTypes, T extends keyof G> extends ToolOptions {
  /** Maps the name of each optional argument to the field or link that it filters by. */
  filters?: Record<string, FilterDefinition<G, T>>
  /** Conditions that apply to every call. */
  where?: Where<G, T>
}

export interface ListOptions<G extends GraphTypes, T extends keyof G>
  extends CollectionOptions<G, T> {
  /** The fields and links of each result. A link shows the `id` and `name` of its targets. */
  show?: PathName<G, T, unknown, false>[]
  /** The default order, descending if it starts with `-`. */
  orderBy?: OrderName<G, T> | `-${OrderName<G, T>}`
  /** The fields that the model can sort by, with the argument `orderBy`. */
  sortable?: OrderName<G, T>[]
  /** The number of results per page. */
  take?: number
}

export interface SummarizeOptions<G extends GraphTypes, T extends keyof G>
  extends CollectionOptions<G, T> {
  /** The groupings that the model can select with the argument `by`. */
  by?: Record<string, GroupingDefinition<G, T>>
  /** The sums, averages, minimums and maximums to return, by name. */
  measures?: Measures<G, T>
}
