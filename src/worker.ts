import { waitUntil } from 'cloudflare:workers'
import { TaskRunner } from './background/runner.ts'
import type { Env } from './common/env.ts'
import { runScheduledCleanup } from './durable-object/cleanup.ts'
import {
  type ConversationClass,
  createConversationClass,
} from './durable-object/conversation-object.ts'
import { createApp } from './http/app.ts'
import { createOcrHandler } from './ingest/files/ocr-task.ts'
import { TASK_HANDLERS } from './ingest/task-handlers.ts'
import type { WorkspaceDefinition } from './tools/definitions.ts'
import { compileWorkspace } from './tools/workspace.ts'

export type { Env }

/**
 * The exports of a Worker's entry module.
 *
 * @example
 * ```ts
 * import type { Consult, Env } from 'consult-worker/worker'
 *
 * declare const consult: Consult
 * export const { Conversation } = consult
 * export default {
 *   ...consult.handler,
 *   fetch(request, env, context) {
 *     if (new URL(request.url).pathname === '/ping') return new Response('pong')
 *     return consult.handler.fetch(request, env, context)
 *   },
 * } satisfies ExportedHandler<Env>
 * ```
 */
export interface Consult {
  /** The `fetch`, `queue` and `scheduled` handlers. Use it as the default export. */
  handler: Required<Pick<ExportedHandler<Env>, 'fetch' | 'queue' | 'scheduled'>>
  /** The Durable Object class. Export it under this name, which wrangler.toml binds. */
  Conversation: ConversationClass
}

/**
 * The options of `createConsult`.
 *
 * @example
 * ```ts
 * import type { ConsultOptions } from 'consult-worker/worker'
 *
 * // From `import deu from './deu.traineddata.bin'`.
 * declare const deu: ArrayBuffer
 * const options: ConsultOptions = { ocrLanguages: { deu } }
 * ```
 */
export interface ConsultOptions {
  /** Tesseract models to use besides English, by language code: `.traineddata`, or its gzip. */
  ocrLanguages?: Record<string, ArrayBuffer>
}

/**
 * Compiles `definition`, and returns the Worker's handlers and its Durable Object class.
 *
 * @throws If `definition` is invalid, so that the Worker fails at start-up instead of in a request.
 * @example
 * ```ts
 * import type { WorkspaceDefinition } from 'consult-worker'
 * import { createConsult } from 'consult-worker/worker'
 *
 * // The default export of readers/index.ts.
 * declare const workspace: WorkspaceDefinition
 *
 * const consult = createConsult(workspace)
 * export const { Conversation } = consult
 * export default consult.handler
 * ```
 */
export function createConsult(
  definition: WorkspaceDefinition,
  options: ConsultOptions = {},
): Consult {
  const { workspace, issues } = compileWorkspace(definition)
  if (issues.length)
    throw new Error(issues.map(({ name, message }) => `${name}: ${message}`).join('\n'))
  const app = createApp(workspace)
  const runner = new TaskRunner(workspace.schema, [
    ...TASK_HANDLERS,
    createOcrHandler(options.ocrLanguages ?? {}),
  ])
  let isFirstRequest = true
  return {
    handler: {
      fetch(request, env, context) {
        // A new isolate can follow an upgrade or a crash.
        if (isFirstRequest) waitUntil(runner.resumeTasks(env))
        isFirstRequest = false
        return app.fetch(request, env, context)
      },
      queue: (_batch, env) => runner.runTasks(env),
      async scheduled({ scheduledTime }, env) {
        await runScheduledCleanup(env, workspace.schema, scheduledTime)
        await runner.resumeTasks(env)
        await runner.runTasks(env)
      },
    },
    Conversation: createConversationClass(workspace),
  }
}
