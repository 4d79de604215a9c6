import {
  isAttributeKey,
  isFieldKey,
  isLinkKey,
  type PropertyVersions,
} from '../schema/property-versions.ts'
import type { NodeType, Schema } from '../schema/schema.ts'

/** The data that a result depends on. Conversations store this JSON: a change needs a migration. */
export interface Provenance {
  /** Each `NodeGroup`, with flattened pairs: `rowId, version, rowId, version, …`. */
  nodes: [type: string, propertyKeys: string[], nodeVersions: number[]][]
  /** The teams that the called tools were restricted to. */
  teams?: string[]
  /** Present if the result is an aggregate: the teams that its user was in. */
  counted?: string[]
}

/** Nodes of one type from which the same properties were read. */
interface NodeGroup {
  type: string
  propertyKeys: string[]
  /** The version of each node when it was first read, by row id. */
  nodeVersions: Map<number, number>
}

export class ProvenanceRecorder {
  readonly #groups = new Map<string, NodeGroup>()
  readonly #teamConditions: Omit<Provenance, 'nodes'> = {}
  #lastGroup?: NodeGroup

  recordNode(type: string, propertyKeys: string[], rowId: number, version: number): void {
    this.recordProperties(type, propertyKeys).nodeVersions.getOrInsert(rowId, version)
  }

  /** Returns the number of stored pairs. A node counts once for each set of properties. */
  countNodes(): number {
    return this.#groups.values().reduce((count, group) => count + group.nodeVersions.size, 0)
  }

  /** Records a dependency on these properties of `type`, and returns their group. */
  recordProperties(type: string, propertyKeys: string[]): NodeGroup {
    // The nodes of a list are recorded consecutively, with the same `propertyKeys` array.
    if (this.#lastGroup?.type === type && this.#lastGroup.propertyKeys === propertyKeys)
      return this.#lastGroup
    const groupKey = `${type} ${propertyKeys}`
    this.#lastGroup = this.#groups.getOrInsertComputed(groupKey, () => ({
      type,
      propertyKeys,
      nodeVersions: new Map(),
    }))
    return this.#lastGroup
  }

  recordTeam(team: string): void {
    this.#teamConditions.teams = [...(this.#teamConditions.teams ?? []), team]
  }

  recordAggregate(teams: string[]): void {
    this.#teamConditions.counted = teams
  }

  toProvenance(): Provenance {
    const nodes: Provenance['nodes'] = []
    for (const { type, propertyKeys, nodeVersions } of this.#groups.values())
      nodes.push([type, propertyKeys, [...nodeVersions].flat()])
    return { nodes, ...this.#teamConditions }
  }
}

/** Returns the teams that a viewer of the result must be in. */
export const listRequiredTeams = ({ teams = [], counted = [] }: Provenance): string[] =>
  teams.concat(counted)

/** Returns the distinct row ids of the nodes that `records` reference. */
export function listRowIds(records: Provenance[]): number[] {
  const rowIds = new Set<number>()
  for (const [, , nodeVersions] of records.flatMap(({ nodes }) => nodes))
    for (let index = 0; index < nodeVersions.length; index += 2)
      rowIds.add(nodeVersions[index] as number)
  return [...rowIds]
}

/** The current permissions of `user` on what a set of provenance records references. */
export interface AccessSnapshot {
  user: string
  /** The visible nodes, by row id. The value is null for a node that has never changed. */
  nodes: Map<number, PropertyVersions | null>
  teams: Set<string>
  /** Each defined attribute, as 'Type@name', with the team that it is restricted to. */
  attributes: Map<string, string | null>
}

/** In order of severity. A `rewritten` result is visible only to the user it was produced for. */
export const Visibility = { fresh: 0, rewritten: 1, denied: 2 } as const
export type Visibility = (typeof Visibility)[keyof typeof Visibility]

/** Returns the visibility to `snapshot.user` of a result that was produced for `originalUser`. */
export function evaluateVisibility(
  schema: Schema,
  provenance: Provenance,
  originalUser: string,
  snapshot: AccessSnapshot,
): Visibility {
  if (provenance.counted && originalUser !== snapshot.user) return Visibility.denied
  if (listRequiredTeams(provenance).some((team) => !snapshot.teams.has(team)))
    return Visibility.denied
  let visibility: Visibility = Visibility.fresh
  for (const [typeName, propertyKeys, nodeVersions] of provenance.nodes) {
    const type = schema.types.get(typeName)
    if (!type || !propertyKeys.every((key) => canViewProperty(type, key, snapshot)))
      return Visibility.denied
    for (let index = 0; index < nodeVersions.length; index += 2) {
      const rowId = nodeVersions[index] as number
      const recordedVersion = nodeVersions[index + 1] as number
      const propertyVersions = snapshot.nodes.get(rowId)
      if (propertyVersions === undefined) return Visibility.denied
      if (getLastChangedVersion(type, propertyVersions, propertyKeys) > recordedVersion)
        visibility = Visibility.rewritten
    }
  }
  return visibility
}

/**
 * Returns the version at which a node last changed. A restricted field or an attribute counts only
 * if it is in `readKeys`: otherwise withheld history would reveal a change to a hidden value.
 */
export function getLastChangedVersion(
  type: NodeType,
  propertyVersions: PropertyVersions | null,
  readKeys: string[],
): number {
  let lastVersion = 1
  for (const key in propertyVersions) {
    const isUnrestricted = !isAttributeKey(key) && !type.fields.get(key)?.team
    const [, , version = 1] = propertyVersions[key] ?? []
    if (isUnrestricted || readKeys.includes(key)) lastVersion = Math.max(lastVersion, version)
  }
  return lastVersion
}

/** Returns false if the property is restricted to another team, or is no longer declared. */
function canViewProperty(type: NodeType, key: string, snapshot: AccessSnapshot): boolean {
  if (isLinkKey(key)) return type.links.has(key.slice(1))
  if (isAttributeKey(key)) {
    const team = snapshot.attributes.get(type.name + key)
    if (!type.attributes || team === undefined) return false
    return team === null || snapshot.teams.has(team)
  }
  if (!isFieldKey(key)) return true
  const field = type.fields.get(key)
  return field !== undefined && (field.team === undefined || snapshot.teams.has(field.team))
}
