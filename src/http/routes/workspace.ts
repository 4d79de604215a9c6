import { z } from 'zod'
import { ApiError } from '../../common/errors.ts'
import type { NodeType } from '../../schema/schema.ts'
import { isMigrated } from '../../storage/migrations.ts'
import { readSettings, writeSettings } from '../../storage/workspace-settings.ts'
import {
  schemaDescriptionSchema,
  type TypeDescription,
  workspaceSettingsSchema,
} from '../../wire/workspace.ts'
import { defineRoute } from '../route.ts'

function describeType(type: NodeType, hasReader: boolean): TypeDescription {
  const fields = [...type.fields.values()].map(({ name, kind, required, team, value }) => {
    const { $schema, ...jsonSchema } = z.toJSONSchema(value)
    return { name, kind, required, team, jsonSchema }
  })
  const links = [...type.links.values()].map(({ name, target, many, reverse }) => ({
    name,
    target: target.name,
    many,
    reverse,
  }))
  const { name, title, attributes } = type
  return { name, title: title.name, hasReader, attributes, fields, links }
}

export const workspaceRoutes = [
  defineRoute({
    method: 'GET',
    path: '/v1/admin/schema',
    name: 'readSchema',
    summary: "The workspace's types, fields, links and tools.",
    access: 'admin',
    apiKeyScope: 'IMPORT_KEY',
    returns: schemaDescriptionSchema,
    handle: ({ workspace: { schema, readers, tools } }) => ({
      types: [...schema.types.values()].map((type) => describeType(type, readers.has(type.name))),
      tools: [...tools.values()].map(({ name, description, writes, team }) => ({
        name,
        description,
        writes,
        team,
      })),
    }),
  }),
  defineRoute({
    method: 'GET',
    path: '/v1/admin/settings',
    name: 'readSettings',
    summary: 'The settings that can change without a deploy.',
    access: 'admin',
    returns: workspaceSettingsSchema,
    handle: ({ database }) => readSettings(database),
  }),
  defineRoute({
    method: 'PUT',
    path: '/v1/admin/settings',
    name: 'writeSettings',
    summary: 'Change settings. Omitted settings are unchanged.',
    access: 'admin',
    body: workspaceSettingsSchema.partial(),
    handle: ({ database, body }) => writeSettings(database, body),
  }),
  defineRoute({
    method: 'GET',
    path: '/health',
    name: 'checkHealth',
    summary: 'Returns 200 if the database is migrated.',
    access: 'public',
    async handle({ database }) {
      if (await isMigrated(database)) return
      const message = "The database is not migrated. Run 'wrangler d1 migrations apply DB'."
      throw new ApiError('not_migrated', message)
    },
  }),
]
