import { LIMITS } from '../../common/limits.ts'
import { EVERYONE, getSubjectName, toUserSubject } from '../../common/subjects.ts'
import { formatCount } from '../../common/text/strings.ts'
import { editNode } from '../../ingest/nodes/edit-node.ts'
import { createNodeWrite, type NodeWrite } from '../../schema/node-input.ts'
import { toAttributeKey } from '../../schema/property-versions.ts'
import type { FieldValue, NodeType } from '../../schema/schema.ts'
import { listUserTeams } from '../../storage/access/access-snapshot.ts'
import { readStoredNodes } from '../../storage/nodes/stored-nodes.ts'
import type { VisibleItem } from '../../storage/query/items.ts'
import { COPY_ID_HINT, combineErrors, listReferences, validateReferences } from '../references.ts'
import { createToolError, type ToolError } from '../result.ts'
import { requireWriteContext, type ToolContext } from '../tool.ts'
import { CREATOR, type CreateOptions } from './create-options.ts'
import { getReferenceTypes, isLink, isRequired, type Property } from './properties.ts'

export const NOT_SAVED = 'Nothing was saved.'

export interface SaveOptions {
  type: NodeType
  /** The fields and links that this user can set. */
  properties: Property[]
  create?: CreateOptions
}

/** A write whose names and values are valid for this user. A value of null clears. */
export interface SaveRequest {
  /** The node to update. Without it, a node is created. */
  id?: string
  /** Field values and link target ids, by name. */
  values: Record<string, unknown>
  attributes?: NodeWrite['attributes']
  /** The caller's validation errors, which are reported with those found here. */
  issues?: string[]
}

/**
 * Creates or updates a node as the user, and returns its id. Throws a `ToolError` if the write is
 * refused. The caller must record the saved node as provenance.
 */
export async function saveNode(
  context: ToolContext,
  options: SaveOptions,
  request: SaveRequest,
): Promise<string> {
  const { type, properties } = options
  const { id, values, attributes } = request
  const { wasInterrupted, recordIntent } = requireWriteContext(context)
  const create = id === undefined ? options.create : undefined
  const references = listReferences({ ...values, id }, getReferenceTypes(type, properties))
  const [{ itemsById, errors }, isAllowed] = await Promise.all([
    // Recording the target's version from before the write would mark this result as rewritten.
    validateReferences(
      context,
      references.filter((reference) => reference.id !== null),
      id,
    ),
    !create || canCreateNode(context, create.by),
  ])
  // History repeats the values, so it is withheld if one of these properties is restricted later.
  context.graph.hydrator.provenance.recordProperties(type.name, [
    ...Object.keys(values).filter((name) => type.fields.has(name)),
    ...Object.keys(attributes ?? {}).map(toAttributeKey),
  ])
  if (!isAllowed) throw createForbiddenError(`This user may not add a ${type.name}.`)
  // No write follows a rejection, and its error reveals that the target exists.
  const rejectCall = (error: ToolError): never => {
    itemsById.get(String(id))?.reveal()
    throw error
  }
  const remediation = errors.length ? COPY_ID_HINT : 'Correct this and call again.'
  for (const issue of findRequestIssues(properties, request))
    errors.push(createToolError('invalid_arguments', issue))
  if (errors.length) rejectCall(combineErrors(errors, `${NOT_SAVED} ${remediation}`))

  const write = buildNodeWrite(context, { ...options, create }, request, itemsById)
  context.target = write.id
  recordIntent(write.id)
  // A second write would undo any change to its fields or grants since the interrupted attempt.
  const isAlreadyCreated =
    create && wasInterrupted && (await readStoredNodes(context.graph.database, [write.id])).size
  if (!isAlreadyCreated) {
    const outcome = await editNode(context.graph, write, create !== undefined)
    if (outcome.errorCode === 'not_editable')
      rejectCall(createForbiddenError('This user may view this record but not change it.'))
    else if (outcome.errorCode)
      rejectCall(createToolError('invalid_arguments', ...outcome.problems, NOT_SAVED))
  }
  return write.id
}

export const createForbiddenError = (message: string): ToolError =>
  createToolError('forbidden', message, 'Tell them so.', NOT_SAVED)

async function canCreateNode({ graph }: ToolContext, subjects: string[]): Promise<boolean> {
  if (subjects.includes(EVERYONE) || subjects.includes(toUserSubject(graph.user))) return true
  const teams = subjects.filter((subject) => subject.startsWith('team:')).map(getSubjectName)
  return (await listUserTeams(graph, teams)).length > 0
}

function findRequestIssues(
  properties: Property[],
  { id, values, attributes, issues: callerIssues = [] }: SaveRequest,
): string[] {
  const issues: string[] = []
  // Far below a node's limit, so that a rejection cannot reveal the size of its hidden fields.
  if (JSON.stringify([values, attributes]).length > LIMITS.messageLength)
    issues.push(`One call saves at most ${formatCount(LIMITS.messageLength)} characters.`)
  for (const { name } of id === undefined ? properties.filter(isRequired) : [])
    if (values[name] === undefined) issues.push(`'${name}' is required for a new record.`)
  return [...issues, ...callerIssues]
}

function buildNodeWrite(
  context: ToolContext,
  { type, properties, create }: SaveOptions,
  { id, values, attributes }: SaveRequest,
  itemsById: Map<string, VisibleItem>,
): NodeWrite {
  const getKey = (id: unknown): string => itemsById.get(String(id))?.key ?? ''
  const toSubject = (grantee: string): string =>
    grantee === CREATOR ? toUserSubject(context.graph.user) : grantee
  const write = create
    ? createNodeWrite(type, requireWriteContext(context).nodeKey, {
        viewers: create.viewers.map(toSubject),
        editors: create.editors.map(toSubject),
        parent: create.parent,
        attributes,
      })
    : createNodeWrite(type, getKey(id), { attributes })
  for (const property of properties) {
    const value = values[property.name]
    if (value === undefined) continue
    if (isLink(property)) write.links.set(property, [...new Set([value ?? []].flat().map(getKey))])
    else write.fields.set(property.name, value as FieldValue | null)
  }
  return write
}
