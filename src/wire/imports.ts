import { z } from 'zod'
import { LIMITS } from '../common/limits.ts'
import { createIdentifierSchema, literalTeamNameSchema, subjectSchema } from '../common/subjects.ts'
import { nodeInputSchema, nodeKeySchema } from './nodes.ts'
import { idSchema, jsonObjectSchema, nextCursorSchema, pagingSchema } from './primitives.ts'
import type { RouteSpec } from './route-spec.ts'

export const MAX_IDS_PER_REQUEST = 5000
export const MAX_TEAMS_PER_REQUEST = 100
export const MAX_SAMPLE_SIZE = 10_000

const sourceSchema = createIdentifierSchema(200)
const typeSchema = createIdentifierSchema(48)
const dryRunSchema = z.boolean().default(false)
const countSchema = z.int().min(0)
const teamScopeSchema = z.strictObject({ source: sourceSchema })
const nodeScopeSchema = teamScopeSchema.extend({ type: typeSchema })
const teamNamesSchema = z.array(literalTeamNameSchema).max(LIMITS.teamMembers)
const writeOutcomeSchema = z.enum(['created', 'updated', 'unchanged'])

const importOutcomeSchema = z.object({
  outcome: z.enum([...writeOutcomeSchema.options, 'refused']),
  problems: z.array(z.string()).optional(),
  takenFrom: z.string().optional().describe("The node's previous source, if it is another one."),
  overwrittenEdits: z
    .array(z.string())
    .optional()
    .describe("The fields, links and attributes in which a user's edit was replaced."),
  upload: z.boolean().optional().describe('The outcome applies after the file is uploaded.'),
  unreadable: z.string().optional(),
})

export type ImportOutcome = z.output<typeof importOutcomeSchema>

const rowGrantsSchema = z.strictObject({
  key: nodeKeySchema,
  viewers: z.array(subjectSchema).optional(),
  editors: z.array(subjectSchema).optional(),
  parent: z.strictObject({ type: typeSchema, key: nodeKeySchema }).nullish(),
})

/** The grants that an input states for one key. An omitted property is not stated. */
export type RowGrants = z.output<typeof rowGrantsSchema>

const revocationSchema = z.strictObject({
  type: typeSchema,
  source: sourceSchema.optional(),
  sourceOnly: z.boolean().default(false).describe('Skip nodes that do not have this source.'),
  rows: z.array(rowGrantsSchema).max(LIMITS.nodesPerWrite),
  dryRun: dryRunSchema,
})

export type Revocation = z.output<typeof revocationSchema>

const importRunSchema = nodeScopeSchema.extend({
  created: countSchema,
  updated: countSchema,
  unchanged: countSchema,
  deleted: countSchema,
  at: z.string(),
})

/** An import that completed without errors. `type` is a node type or `teams`. */
export type ImportRun = z.output<typeof importRunSchema>

const setSampleSchema = z.strictObject({
  count: countSchema,
  digests: z.array(z.string().max(22)).max(MAX_SAMPLE_SIZE),
})

/** The size of a set, and the digests of a uniform sample of its items. */
export type SetSample = z.output<typeof setSampleSchema>

const teamBaselineSchema = z.strictObject({ teams: setSampleSchema, memberships: setSampleSchema })

/** The teams and memberships of a source after its last successful or forced import. */
export type TeamBaseline = z.output<typeof teamBaselineSchema>

const createNodeBatchSchema = <Node extends z.ZodType>(nodeSchema: Node) =>
  z.strictObject({
    nodes: z.array(nodeSchema).max(LIMITS.nodesPerWrite),
    dryRun: dryRunSchema,
    existingOnly: z.boolean().default(false).describe('Reject a node that does not exist yet.'),
  })

const createTeamBatchSchema = (membersSchema: z.ZodType<string[], string[]>) =>
  z.strictObject({
    teams: z
      .array(z.strictObject({ name: literalTeamNameSchema, members: membersSchema }))
      .max(MAX_TEAMS_PER_REQUEST),
    dryRun: dryRunSchema,
  })

/** The routes of `consult import` and `consult status`, by operation id. */
export const IMPORT_ROUTES = {
  importNodes: {
    method: 'POST',
    path: '/v1/admin/imports/nodes',
    summary: 'Merge the valid nodes, and return the outcome of each. A file is sent as its digest.',
    body: createNodeBatchSchema(jsonObjectSchema),
    documentedBody: createNodeBatchSchema(
      nodeInputSchema.extend({ digest: z.string().optional() }),
    ),
    returns: z.object({ outcomes: z.array(importOutcomeSchema) }),
  },
  revokeGrants: {
    method: 'POST',
    path: '/v1/admin/imports/revocations',
    summary: 'Remove from stored nodes the grants that these rows omit, and add none.',
    body: revocationSchema,
    returns: z.object({ keys: z.array(z.string()) }),
  },
  revokeMemberships: {
    method: 'POST',
    path: '/v1/admin/imports/team-revocations',
    summary: 'Remove the members that these teams no longer list, and add none.',
    // No member limit: a team that is too large to store still loses its unlisted members.
    body: createTeamBatchSchema(z.array(subjectSchema)),
    returns: z.object({ teams: z.array(z.string()).describe('The teams that lost a member.') }),
  },
  importTeams: {
    method: 'POST',
    path: '/v1/admin/imports/teams',
    summary: 'Replace the members of several teams. All removals precede the first addition.',
    body: createTeamBatchSchema(z.array(subjectSchema).max(LIMITS.teamMembers)),
    returns: z.object({ outcomes: z.array(writeOutcomeSchema) }),
  },
  readSourceTeams: {
    method: 'GET',
    path: '/v1/admin/imports/team-names',
    summary: 'The teams that a source has written.',
    query: teamScopeSchema,
    returns: z.strictObject({ teams: teamNamesSchema }),
  },
  writeSourceTeams: {
    method: 'PUT',
    path: '/v1/admin/imports/team-names',
    summary: 'Record the teams that a source has written.',
    body: teamScopeSchema.extend({ teams: teamNamesSchema }),
  },
  ensureTeamBaseline: {
    method: 'POST',
    path: '/v1/admin/imports/team-baseline',
    summary: "A source's baseline for the teams guard. The first is taken from the stored members.",
    body: teamScopeSchema.extend({ teams: teamNamesSchema, dryRun: dryRunSchema }),
    returns: teamBaselineSchema,
  },
  writeTeamBaseline: {
    method: 'PUT',
    path: '/v1/admin/imports/team-baseline',
    summary: "Set a source's baseline for the teams guard.",
    body: teamScopeSchema.extend({ baseline: teamBaselineSchema }),
  },
  listSourceKeys: {
    method: 'GET',
    path: '/v1/admin/imports/keys',
    summary: "The keys of a source's nodes of one type. Without `source`, those that have none.",
    query: pagingSchema.extend({ source: sourceSchema.optional(), type: typeSchema }),
    returns: z.object({ keys: z.array(z.string()), next: nextCursorSchema }),
  },
  readPruneBaseline: {
    method: 'GET',
    path: '/v1/admin/imports/prune-baseline',
    summary: 'The node count that the prune limit of a source and type is computed from.',
    query: nodeScopeSchema,
    returns: z.object({ count: countSchema.optional() }),
  },
  writePruneBaseline: {
    method: 'PUT',
    path: '/v1/admin/imports/prune-baseline',
    summary: 'Set the node count that the prune limit of a source and type is computed from.',
    body: nodeScopeSchema.extend({ count: countSchema }),
  },
  pruneNodes: {
    method: 'POST',
    path: '/v1/admin/imports/deletions',
    summary: 'Delete the nodes with these keys, if they still have this source.',
    body: nodeScopeSchema.extend({ keys: z.array(nodeKeySchema).max(LIMITS.nodesPerWrite) }),
    returns: z.object({ deleted: countSchema }),
  },
  findAbsent: {
    method: 'POST',
    path: '/v1/admin/imports/absent',
    summary: 'Which of these ids no node has, and which of these teams have no user.',
    body: z.strictObject({
      ids: z.array(idSchema).max(MAX_IDS_PER_REQUEST).default([]),
      teams: z.array(literalTeamNameSchema).max(LIMITS.nodesPerWrite).default([]),
    }),
    returns: z.object({ ids: z.array(idSchema), teams: z.array(z.string()) }),
  },
  noteImport: {
    method: 'POST',
    path: '/v1/admin/imports',
    summary: 'Record that an import has completed without errors.',
    body: importRunSchema.omit({ at: true }),
  },
  listImports: {
    method: 'GET',
    path: '/v1/admin/imports',
    summary: "Each source's last successful import, by type.",
    returns: z.object({ imports: z.array(importRunSchema), unfinishedRestore: z.boolean() }),
  },
} satisfies Record<string, RouteSpec>
