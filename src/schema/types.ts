import type { z } from 'zod'
import type { Scalar } from '../wire/primitives.ts'
import type {
  BUILT_IN_TYPES,
  GraphDefinition,
  Restricted,
  Reverse,
  TypeDefinition,
} from './definition.ts'

/** A node type's static type. zod is resolved once here, so that errors print plain types. */
export interface InferredType {
  fields: object
  /** The names of the fields that are not restricted to a team. */
  unrestricted: string
  links: Record<string, { target: string; many: boolean }>
  extras: unknown
}

export type GraphTypes = Record<string, InferredType>

type Keys<T> = Extract<keyof T, string>
type Stored<Value> = null extends Value ? NonNullable<Value> | undefined : Value

type InferLink<Link> = Link extends string
  ? { target: Link; many: false }
  : Link extends readonly [infer Target extends string] | Reverse<infer Target>
    ? { target: Target; many: true }
    : never

interface InferType<Type extends TypeDefinition> {
  fields: {
    [Name in keyof Type['fields']]: Type['fields'][Name] extends Restricted<infer Value>
      ? Stored<z.output<Value>> | undefined
      : Stored<z.output<Type['fields'][Name]>>
  }
  unrestricted: {
    [Name in Keys<Type['fields']>]: Type['fields'][Name] extends Restricted ? never : Name
  }[Keys<Type['fields']>]
  links: Type extends { links: infer Links }
    ? { [Name in keyof Links]: InferLink<Links[Name]> }
    : Record<never, never>
  extras: Type extends { attributes: true }
    ? { readonly attributes: Readonly<Record<string, Scalar>> }
    : unknown
}

type InferTypes<Graph extends GraphDefinition> = { [Name in keyof Graph]: InferType<Graph[Name]> }
export type InferGraphTypes<Graph extends GraphDefinition> = InferTypes<
  Graph & typeof BUILT_IN_TYPES
>

export type TypeName<G extends GraphTypes> = Keys<G>
export type FieldName<G extends GraphTypes, T extends keyof G> = Keys<G[T]['fields']>
export type UnrestrictedFieldName<G extends GraphTypes, T extends keyof G> = G[T]['unrestricted']
export type LinkName<G extends GraphTypes, T extends keyof G> = Keys<G[T]['links']>
export type Target<
  G extends GraphTypes,
  T extends keyof G,
  L extends keyof G[T]['links'],
> = G[T]['links'][L]['target'] & TypeName<G>

/**
 * The properties that every node has.
 *
 * @example
 * ```ts
 * import type { NodeHead } from 'consult-worker'
 *
 * const formatNode = (node: NodeHead): string => `${node.title} (${node.timestamp})`
 * ```
 */
export interface NodeHead<T = string> {
  readonly id: string
  readonly type: T
  readonly key: string
  readonly title: string
  /** ISO 8601, in UTC. */
  readonly timestamp: string
}

export type Node<G extends GraphTypes, T extends keyof G> = NodeHead<T> &
  G[T]['fields'] &
  G[T]['extras']

/**
 * A list limited by `take`. `more` is true if the user can view further nodes after these.
 *
 * @example
 * ```ts
 * import type { NodeHead, Taken } from 'consult-worker'
 *
 * const formatCount = (nodes: Taken<NodeHead>): string => `${nodes.length}${nodes.more ? '+' : ''}`
 * ```
 */
export type Taken<Item> = Item[] & { readonly more: boolean }

export interface Comparison<Value> {
  eq?: Value | null
  eqIgnoreCase?: Value extends string ? string : never
  ne?: Value | null
  in?: readonly Value[]
  gt?: Value
  gte?: Value
  lt?: Value
  lte?: Value
  contains?: Value extends string ? string : never
}

type Comparable<Value> = Value extends readonly (infer Item)[] ? Item : NonNullable<Value>

/** The fields, timestamp and links of `T`. */
type OwnProperty<G extends GraphTypes, T extends keyof G> =
  | {
      [Name in FieldName<G, T>]: {
        name: Name
        value: NonNullable<G[T]['fields'][Name]>
        restricted: Name extends UnrestrictedFieldName<G, T> ? false : true
        isLink: false
      }
    }[FieldName<G, T>]
  | { name: 'timestamp'; value: string; restricted: false; isLink: false }
  | { [L in LinkName<G, T>]: { name: L; value: null; restricted: false; isLink: true } }[LinkName<
      G,
      T
    >]

/** The names of the properties that extend `Match`, behind `Depth['length']` links or fewer. */
type MatchingPath<G extends GraphTypes, T extends keyof G, Match, Many, Depth> =
  | (Extract<OwnProperty<G, T>, Match>['name'] & string)
  | (Depth extends [unknown, ...infer Rest]
      ? {
          [L in LinkName<G, T>]: G[T]['links'][L]['many'] extends Many
            ? `${L}.${MatchingPath<G, Target<G, T, L>, Match, Many, Rest>}`
            : never
        }[LinkName<G, T>]
      : never)

/**
 * A field or link of `T`, or a dotted path of up to three names to one, whose `OwnProperty` extends
 * `Match`. If `ThroughLists` is false, the path passes only through single links.
 */
export type PathName<
  G extends GraphTypes,
  T extends keyof G,
  Match = unknown,
  ThroughLists extends boolean = true,
> = MatchingPath<G, T, Match, ThroughLists | false, [0, 0]>

type Condition<G extends GraphTypes, T extends keyof G, Path> = Path extends 'timestamp'
  ? Omit<Comparison<string | Date>, 'ne' | 'in' | 'contains' | 'eqIgnoreCase'>
  : Path extends `${infer L extends LinkName<G, T>}.${infer Rest}`
    ? Condition<G, Target<G, T, L>, Rest>
    : Path extends keyof G[T]['fields']
      ? Comparable<G[T]['fields'][Path]> | Comparison<Comparable<G[T]['fields'][Path]>> | null
      : { eq?: null; ne?: null } | null

/** Conditions that must all be true. `null` matches an absent value. `undefined` is ignored. */
export type Where<G extends GraphTypes, T extends keyof G> = {
  [Path in PathName<G, T, { restricted: false }>]?: Condition<G, T, Path>
}

export type OrderName<G extends GraphTypes, T extends keyof G> =
  UnrestrictedFieldName<G, T> | 'timestamp'

export interface IncludeOptions<G extends GraphTypes, T extends keyof G> {
  /** The fields to load. The title is always loaded. */
  select?: readonly FieldName<G, T>[]
  where?: Where<G, T>
  orderBy?: OrderName<G, T> | `-${OrderName<G, T>}`
  include?: Includes<G, T>
}

/** Links to load with a node. A list requires `take`, because every read is bounded. */
export type Includes<G extends GraphTypes, T extends keyof G> = {
  [L in keyof G[T]['links']]?: G[T]['links'][L]['many'] extends true
    ? IncludeOptions<G, Target<G, T, L>> & { take: number }
    : IncludeOptions<G, Target<G, T, L>> | true
}

export type Selected<G extends GraphTypes, T extends keyof G, Name> = NodeHead<T> &
  Pick<G[T]['fields'], Name & keyof G[T]['fields']>

type Loaded<G extends GraphTypes, T extends keyof G, Options> = (Options extends {
  select: readonly (infer Name)[]
}
  ? Selected<G, T, Name>
  : Node<G, T>) &
  (Options extends { include: infer Nested } ? Included<G, T, Nested> : unknown)

export type Included<G extends GraphTypes, T extends keyof G, I> = {
  readonly [L in keyof I & keyof G[T]['links']]: G[T]['links'][L]['many'] extends true
    ? Taken<Loaded<G, Target<G, T, L>, I[L]>>
    : Loaded<G, Target<G, T, L>, I[L]> | undefined
}
