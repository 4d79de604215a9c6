import { formatMegabytes, LIMITS } from '../../common/limits.ts'
import { FILE_TYPE } from '../../schema/definition.ts'
import type { NodeWrite } from '../../schema/node-input.ts'
import {
  FILE_PROPERTY,
  isAttributeKey,
  isFieldKey,
  isLinkKey,
  type PropertyVersions,
  TIMESTAMP_PROPERTY,
  toAttributeKey,
  toLinkKey,
} from '../../schema/property-versions.ts'
import type { FieldValue, Link } from '../../schema/schema.ts'
import { type Acl, createAcl, NO_GRANTS } from '../access/acls.ts'
import { createPropertyVersion, type StoredNode } from './stored-nodes.ts'

/** The difference between a write and the stored node. */
export interface NodeChange {
  write: NodeWrite
  stored?: StoredNode
  version: number
  timestamp: number
  source: string | null
  fileId: number | null
  acl: Acl
  propertyVersions: PropertyVersions
  /** The fields and attributes that differ, as a JSON merge patch. */
  patch: Record<string, FieldValue | null>
  /** The links that differ. */
  links: { link: Link; targetKeys: string[] }[]
  /** The keys of the properties whose stored value is a user's edit, and is replaced. */
  overwrittenEdits: string[]
  problems: string[]
  /** False if the write at most replaces a file with an identical one, or confirms an edit. */
  isObservable: boolean
  hasChanges: boolean
}

export function computeNodeChange(
  write: NodeWrite,
  stored: StoredNode | undefined,
  now: number,
): NodeChange {
  const propertyVersions: PropertyVersions = { ...stored?.propertyVersions }
  const nextVersion = (stored?.version ?? 0) + 1
  const overwrittenEdits: string[] = []
  let hasNewVersion = !stored
  let hasConfirmedEdit = false
  /** Returns true, and records the new version, if `value` differs from the stored value. */
  const updateProperty = (key: string, value: unknown): boolean => {
    const entry = createPropertyVersion(value, nextVersion, write.origin === 'user')
    const [digest] = entry
    const [storedDigest = null, , storedVersion = 1, isUserEdit] =
      (Object.hasOwn(propertyVersions, key) && propertyVersions[key]) || []
    if (digest === storedDigest) {
      // The source now has the user's value, so its next change overwrites no edit.
      if (isUserEdit && write.origin === 'import') {
        propertyVersions[key] = createPropertyVersion(value, storedVersion, false)
        hasConfirmedEdit = true
      }
      return false
    }
    if (isUserEdit) overwrittenEdits.push(key)
    propertyVersions[key] = entry
    hasNewVersion = true
    return true
  }

  const storedFileId = stored?.fileId ?? null
  const fileId = write.file?.rowId ?? storedFileId
  const hasNewFile = fileId !== storedFileId
  if (write.file && !write.file.hasSameContent) updateProperty(FILE_PROPERTY, fileId)
  const patch: NodeChange['patch'] = {}
  for (const [key, value] of resolveValues(write, stored)) {
    // A new file is a new document in the search index, so its fields are indexed again.
    if (updateProperty(key, value) || (value !== null && hasNewFile)) patch[key] = value
  }
  const links = [...write.links]
    .filter(([link, keys]) => updateProperty(toLinkKey(link.name), keys.length ? keys : null))
    .map(([link, targetKeys]) => ({ link, targetKeys }))
  const timestamp = write.timestamp ?? stored?.timestamp ?? now
  if (stored && timestamp !== stored.timestamp) updateProperty(TIMESTAMP_PROPERTY, timestamp)

  // An omitted property keeps its stored value, and null clears it.
  const grants = stored?.grants ?? NO_GRANTS
  const {
    viewers = grants.viewers,
    editors = grants.editors,
    parent = grants.parent,
    source = stored?.source ?? null,
  } = write
  const acl = createAcl({ viewers: viewers ?? [], editors: editors ?? [], parent })
  const isObservable = hasNewVersion || acl.id !== stored?.aclId || source !== stored.source
  return {
    write,
    stored,
    version: hasNewVersion ? nextVersion : nextVersion - 1,
    timestamp,
    source,
    fileId,
    acl,
    propertyVersions,
    patch,
    links,
    overwrittenEdits,
    problems: [...write.issues, ...validateChange(write, stored, propertyVersions)],
    isObservable,
    hasChanges: isObservable || hasNewFile || hasConfirmedEdit,
  }
}

const isReplacement = (write: NodeWrite, stored: StoredNode | undefined): boolean =>
  !stored || !write.merge

/** Returns the value of each field and attribute that `write` sets or clears, by property key. */
function resolveValues(
  write: NodeWrite,
  stored: StoredNode | undefined,
): Map<string, FieldValue | null> {
  const values = new Map<string, FieldValue | null>()
  const storedKeys = Object.keys(stored?.propertyVersions ?? {})
  if (isReplacement(write, stored)) {
    for (const key of storedKeys.filter(isFieldKey)) values.set(key, null)
    for (const { name, fallback } of write.type.fields.values()) values.set(name, fallback ?? null)
  }
  for (const [name, value] of write.fields)
    values.set(name, value ?? write.type.fields.get(name)?.fallback ?? null)
  if (write.attributes === null)
    for (const key of storedKeys.filter(isAttributeKey)) values.set(key, null)
  for (const [name, value] of Object.entries(write.attributes ?? {}))
    values.set(toAttributeKey(name), value)
  return values
}

/** Returns the validation errors that depend on the stored node. */
function validateChange(
  write: NodeWrite,
  stored: StoredNode | undefined,
  propertyVersions: PropertyVersions,
): string[] {
  if (write.type.name === FILE_TYPE && !stored && !write.file)
    return ['No such file. Files are created by uploading them: PUT /v1/admin/files/{key}.']
  // A merge need not supply a required field that the schema gained after the node was stored.
  const problems = [...write.type.fields.values()]
    .filter(({ name, required }) => required && (write.fields.get(name) ?? null) === null)
    .filter(({ name }) => isReplacement(write, stored) || write.fields.has(name))
    .map(({ name }) => `'fields.${name}' is required.`)
  let fieldBytes = 0
  let linkBytes = 0
  let attributeCount = 0
  for (const [key, [digest, bytes]] of Object.entries(propertyVersions)) {
    if (digest === null) continue
    if (isFieldKey(key) || isAttributeKey(key)) fieldBytes += key.length + bytes
    if (isLinkKey(key)) linkBytes += key.length + bytes
    if (isAttributeKey(key)) attributeCount++
  }
  if (fieldBytes > LIMITS.fieldBytes) {
    const limit = formatMegabytes(LIMITS.fieldBytes)
    problems.push(`Its fields are over the limit of ${limit}. Upload long text as a file.`)
  }
  if (linkBytes > LIMITS.linkBytes) {
    const limit = formatMegabytes(LIMITS.linkBytes)
    problems.push(`The keys of its links are over the limit of ${limit}.`)
  }
  if (attributeCount > LIMITS.attributesPerNode)
    problems.push(`A node has at most ${LIMITS.attributesPerNode} attributes.`)
  return problems
}
