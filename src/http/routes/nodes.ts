import { z } from 'zod'
import { encodeCursor } from '../../common/cursor.ts'
import { ApiError, createItemNotFoundError } from '../../common/errors.ts'
import { nodeId } from '../../common/ids.ts'
import { LIMITS } from '../../common/limits.ts'
import { userNameSchema } from '../../common/subjects.ts'
import { formatCount } from '../../common/text/strings.ts'
import { deleteNodes } from '../../ingest/nodes/delete-nodes.ts'
import { patchGrants } from '../../ingest/nodes/update-grants.ts'
import { writeNodes } from '../../ingest/nodes/write-nodes.ts'
import { parseNodes } from '../../schema/node-input.ts'
import { explainAccess } from '../../storage/access/explain-access.ts'
import { listNodes } from '../../storage/nodes/admin-reads.ts'
import { accessExplanationSchema, grantsPatchSchema } from '../../wire/access.ts'
import {
  adminNodeSchema,
  nodeIdResultSchema,
  nodeInputSchema,
  nodeKeySchema,
  writeNodesResultSchema,
} from '../../wire/nodes.ts'
import { idSchema, nextCursorSchema, pagingSchema } from '../../wire/primitives.ts'
import { parseInput } from '../input.ts'
import { parseKeysetCursor } from '../pagination.ts'
import { defineRoute } from '../route.ts'

// `parseNodes` validates each node, so that one error can list the issues of all of them.
const nodeBatchSchema = z.strictObject({
  nodes: z.array(z.unknown()),
  merge: z.boolean().default(false).describe('Keep the fields that are omitted.'),
})

export const nodeRoutes = [
  defineRoute({
    method: 'POST',
    path: '/v1/admin/nodes',
    name: 'writeNodes',
    summary: 'Write nodes atomically. Writing the same values again changes nothing.',
    access: 'admin',
    apiKeyScope: 'IMPORT_KEY',
    body: nodeBatchSchema,
    documentedBody: nodeBatchSchema.extend({ nodes: z.array(nodeInputSchema) }),
    returns: writeNodesResultSchema,
    async handle({ workspace, database, body }) {
      if (body.nodes.length > LIMITS.nodesPerWrite) {
        throw new ApiError(
          'too_many_nodes',
          `One write holds at most ${formatCount(LIMITS.nodesPerWrite)} nodes. Nothing was stored.`,
        )
      }
      const { writes, issues } = parseNodes(workspace.schema, body.nodes, body.merge)
      const changes = await writeNodes(database, writes, issues)
      return { ids: writes.map((write) => write.id), changed: changes.length }
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/nodes',
    name: 'listNodes',
    summary: 'A page of nodes, as they were written.',
    access: 'admin',
    query: pagingSchema.extend({ type: z.string().optional(), source: z.string().optional() }),
    returns: z.object({ nodes: z.array(adminNodeSchema), next: nextCursorSchema }),
    async handle({ workspace, database, query: { type, source, cursor } }) {
      const { nodes, next } = await listNodes(database, workspace.schema, {
        type: type || undefined,
        source: source || undefined,
        after: parseKeysetCursor(cursor),
      })
      return { nodes, next: next && encodeCursor(next) }
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/nodes/:id',
    name: 'readNode',
    summary: 'One node, with its links and direct grants.',
    access: 'admin',
    returns: adminNodeSchema,
    async handle({ workspace, database, params }) {
      const [node] = (await listNodes(database, workspace.schema, params)).nodes
      if (!node) throw createItemNotFoundError()
      return node
    },
  }),
  defineRoute({
    method: 'DELETE',
    path: '/v1/admin/nodes/:id',
    name: 'deleteNode',
    summary: 'Delete a node with its text, index entries, links and bytes. A repeat does nothing.',
    access: 'admin',
    apiKeyScope: 'IMPORT_KEY',
    returns: z.object({ ok: z.literal(true), deleted: z.int() }),
    async handle({ env, database, params }) {
      const id = parseInput(idSchema, params.id, 'id')
      return { ok: true as const, deleted: await deleteNodes(database, env.FILES, [id]) }
    },
  }),
  defineRoute({
    method: 'PATCH',
    path: '/v1/admin/nodes/:id/grants',
    name: 'patchGrants',
    summary: "Add and remove a node's viewers and editors atomically, effective on the next call.",
    access: 'admin',
    body: grantsPatchSchema,
    returns: adminNodeSchema.pick({ viewers: true, editors: true }),
    handle: ({ workspace, database, params, body }) =>
      patchGrants(database, workspace.schema, params.id, body),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/nodes/:id/access',
    name: 'explainAccess',
    summary: 'Whether a user can view a node, and through which teams, grants and parents.',
    access: 'admin',
    query: z.strictObject({ user: userNameSchema }),
    returns: accessExplanationSchema,
    async handle({ database, params, query }) {
      const explanation = await explainAccess(database, params.id, query.user)
      if (!explanation) throw createItemNotFoundError()
      return explanation
    },
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/node-id',
    name: 'findNodeId',
    summary: 'The id that is derived from a type and key, whether or not the node exists.',
    access: 'admin',
    query: z.strictObject({ type: z.string().max(200), key: nodeKeySchema }),
    returns: nodeIdResultSchema,
    handle: ({ query }) => ({ id: nodeId(query.type, query.key) }),
  }),
]
