import { jsonObjectSchema } from '../../wire/primitives.ts'
import { describeApi } from '../openapi.ts'
import { defineRoute, type Route } from '../route.ts'
import { attachmentRoutes } from './attachments.ts'
import { attributeRoutes } from './attributes.ts'
import { backgroundRoutes } from './background.ts'
import { backupRoutes } from './backups.ts'
import { chatRoutes } from './chat.ts'
import { consoleRoutes } from './console.ts'
import { conversationRoutes } from './conversations.ts'
import { fileRoutes } from './files.ts'
import { importRoutes } from './imports.ts'
import { mcpRoutes } from './mcp.ts'
import { messageRoutes } from './messages.ts'
import { nodeRoutes } from './nodes.ts'
import { snippetRoutes } from './snippets.ts'
import { teamRoutes } from './teams.ts'
import { tokenRoutes } from './tokens.ts'
import { toolRoutes } from './tools.ts'
import { uploadRoutes } from './uploads.ts'
import { userRoutes } from './users.ts'
import { webhookRoutes } from './webhooks.ts'
import { workspaceRoutes } from './workspace.ts'

let openApiDocument: Record<string, unknown> | undefined

export const routes: Route[] = [
  ...toolRoutes,
  ...messageRoutes,
  ...snippetRoutes,
  ...conversationRoutes,
  ...attachmentRoutes,
  ...uploadRoutes,
  ...chatRoutes,
  ...mcpRoutes,
  ...nodeRoutes,
  ...fileRoutes,
  ...attributeRoutes,
  ...userRoutes,
  ...teamRoutes,
  ...tokenRoutes,
  ...workspaceRoutes,
  ...importRoutes,
  ...backupRoutes,
  ...backgroundRoutes,
  ...webhookRoutes,
  ...consoleRoutes,
  defineRoute({
    method: 'GET',
    path: '/openapi.json',
    name: 'describeApi',
    summary: 'This document.',
    access: 'public',
    returns: jsonObjectSchema,
    handle() {
      openApiDocument ??= describeApi(routes)
      return openApiDocument
    },
  }),
]
