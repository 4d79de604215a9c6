import { LIMITS } from '../../common/limits.ts'
import { truncateText } from '../../common/text/strings.ts'
import { toIsoString } from '../../common/time.ts'
import { ProvenanceRecorder } from '../../provenance/provenance.ts'
import type { Column } from '../../schema/property-path.ts'
import { toAttributeKey, toLinkKey } from '../../schema/property-versions.ts'
import { type Filter, listHops, listPathTypes, type QueryPlan } from '../../schema/query-plan.ts'
import type { Field, FieldValue, NodeType } from '../../schema/schema.ts'
import type { NodeHead, Taken } from '../../schema/types.ts'
import type { NodeRow } from './selection.ts'

export type AnyNode = NodeHead & Record<string, unknown>

/** The properties that a plan selects. */
interface Projection {
  unrestrictedFields: Field[]
  restrictedFields: (Field & { team: string })[]
  /** The keys of the unrestricted fields and the included links, which are always recorded. */
  propertyKeys: string[]
}

const projectionCache = new WeakMap<QueryPlan, Projection>()

function buildProjection(plan: QueryPlan): Projection {
  const fields = plan.select ?? [...plan.type.fields.values()]
  const unrestrictedFields = fields.filter((field) => !field.team)
  return {
    unrestrictedFields,
    restrictedFields: fields.flatMap(({ team, ...field }) => (team ? { ...field, team } : [])),
    propertyKeys: [
      ...unrestrictedFields.map(({ name }) => name),
      ...plan.includes.map(({ link }) => toLinkKey(link.name)),
    ],
  }
}

/** Falls back to `key` for a node that was stored before its type had the current title field. */
export const formatTitle = (value: FieldValue | null | undefined, key: string): string =>
  truncateText(String(value ?? key), LIMITS.titleLength)

/** Maps rows to the nodes that tool code receives: redacts fields and records provenance. */
export class NodeHydrator {
  readonly provenance = new ProvenanceRecorder()
  /** The teams named in the schema that the user was in at the last query. */
  teams: readonly string[] = []
  /** The row id of each hydrated node, by id. */
  readonly rowIds = new Map<string, number>()
  /** The limit of each list that had more nodes, by list name. */
  readonly truncatedLists = new Map<string, number>()
  /** What the model must know to interpret the aggregates in the result. */
  readonly notices = new Set<string>()
  /** True if a query or a lookup by id found no node. Such a result is private to its user. */
  hasEmptyResult = false

  hydrateNode(plan: QueryPlan, row: NodeRow): AnyNode {
    const { rowId, version, id, key, timestamp, fields, includes, attributes, path } = row
    const { type } = plan
    const { unrestrictedFields, restrictedFields, propertyKeys } =
      projectionCache.getOrInsertComputed(plan, buildProjection)
    const getValue = ({ name, fallback }: Field): FieldValue | undefined =>
      (Object.hasOwn(fields, name) ? fields[name] : undefined) ?? fallback
    const node: AnyNode = {
      id,
      type: type.name,
      key,
      title: formatTitle(getValue(type.title), key),
      timestamp: toIsoString(timestamp),
    }
    for (const field of unrestrictedFields)
      if (field.name !== 'title') node[field.name] = getValue(field)
    this.provenance.recordNode(type.name, propertyKeys, rowId, version)
    this.rowIds.set(id, rowId)
    if (path) this.recordPath(plan, path)

    // These are recorded only on access, so the result of a reader that ignores them is shareable.
    const defineTrackedProperty = (name: string, trackedKeys: string[], value: unknown): void => {
      const get = (): unknown => {
        this.provenance.recordNode(type.name, trackedKeys, rowId, version)
        return value
      }
      Object.defineProperty(node, name, { get, enumerable: true })
    }
    for (const field of restrictedFields) {
      if (this.teams.includes(field.team))
        defineTrackedProperty(field.name, [field.name], getValue(field))
    }
    if (type.attributes && !plan.select) {
      // The absence of a restricted attribute is restricted too.
      const trackedKeys = attributes
        .filter(({ isRestricted, value }) => isRestricted || value !== null)
        .map(({ name }) => toAttributeKey(name))
      const entries = attributes.flatMap(({ name, value }) =>
        value === null ? [] : [[name, value]],
      )
      defineTrackedProperty('attributes', trackedKeys, Object.fromEntries(entries))
    }
    for (const [index, { link, plan: linkPlan, take }] of plan.includes.entries()) {
      const nodes = this.hydrateNodes(linkPlan, includes[index] ?? [], take, link.name)
      node[link.name] = link.many ? nodes : nodes[0]
    }
    return node
  }

  hydrateNodes(plan: QueryPlan, rows: NodeRow[], take: number, listName?: string): Taken<AnyNode> {
    const nodes = rows.slice(0, take).map((row) => this.hydrateNode(plan, row))
    const nextRow = rows[take]
    if (nextRow && listName) {
      this.recordNextRow(plan, nextRow)
      this.truncatedLists.set(listName, take)
    }
    this.recordConditions(plan)
    return Object.defineProperty(nodes, 'more', { value: nextRow !== undefined }) as Taken<AnyNode>
  }

  /** Records the first row after a limit, because a truncation notice reveals that it matches. */
  recordNextRow(plan: QueryPlan, { rowId, version, path }: NodeRow): void {
    this.provenance.recordNode(plan.type.name, [], rowId, version)
    if (path) this.recordPath(plan, path)
  }

  /** Records the nodes through which a node matched `plan`. */
  recordPath(plan: QueryPlan, path: string): void {
    this.recordNodes(listPathTypes(plan), path)
  }

  /** `path` is `rowId,version,` for the leading `types`. A `rowId` of 0 stands for no node. */
  recordNodes(types: NodeType[], path: string): void {
    const pairs = path.split(',').map(Number)
    for (const type of types) {
      const [rowId, version = 0] = pairs.splice(0, 2)
      if (rowId) this.provenance.recordNode(type.name, [], rowId, version)
    }
  }

  /** Records the fields that filter or sort: the result depends on them even if it omits them. */
  recordConditions(plan: QueryPlan): void {
    if (!plan.filters.length && !plan.order && plan.start.kind !== 'walk') return
    for (const { type, filters, order } of [...listHops(plan), plan])
      this.#recordFilters(type, filters, order?.column)
  }

  #recordFilters(type: NodeType, filters: Filter[], sortColumn?: Column): void {
    const columns = [
      ...filters.flatMap((filter) => ('column' in filter ? filter.column : [])),
      sortColumn,
    ]
    const names = columns.flatMap((column) => (typeof column === 'object' ? column.name : []))
    if (names.length) this.provenance.recordProperties(type.name, names)
    for (const filter of filters)
      if ('filters' in filter) this.#recordFilters(filter.link.target, filter.filters)
  }
}
