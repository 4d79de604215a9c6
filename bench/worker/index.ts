import { Hono } from 'hono'
import workspace from '../../readers/index.ts'
import type { Env } from '../../src/common/env.ts'
import { ConversationState } from '../../src/conversation/state.ts'
import { extractText } from '../../src/extract/index.ts'
import type { Provenance } from '../../src/provenance/provenance.ts'
import { compileWorkspace } from '../../src/tools/workspace.ts'
import type { Snippet } from '../../src/wire/items.ts'
import { createConsult } from '../../src/worker.ts'
import { type BaselineRpc, baselines } from './baselines.ts'
import { resetInstrumentation } from './instrumentation.ts'
import { resetPeakMemory } from './memory-probe.ts'

const consult = createConsult(workspace)
const compiledWorkspace = compileWorkspace(workspace).workspace

/** Consult's Durable Object, with the RPC methods that the baselines call. */
export class Conversation extends consult.Conversation implements BaselineRpc {
  #cachedState?: ConversationState

  get #state(): ConversationState {
    this.#cachedState ??= new ConversationState(compiledWorkspace, this.env, this.ctx.storage)
    return this.#cachedState
  }

  async isAttached(user: string, id: string): Promise<boolean> {
    return this.#state.members.includes(user) && this.#state.findAttachment(id) !== undefined
  }

  async recordCall(
    user: string,
    rowId: number,
    snippet: Omit<Snippet, 'number'>,
    label: string,
    provenance: Provenance,
  ): Promise<number> {
    const { id, title } = snippet
    const number = this.#state.registerSnippet(rowId, snippet)
    const body = { name: 'consult', arguments: { id }, label, content: { id, title, pages: [1] } }
    const audit = { action: 'call', tool: 'consult', target: id, outcome: 'ok' }
    this.#state.log.append({
      user,
      kind: 'call',
      fromSequence: 0,
      provenance,
      body,
      snippets: [number],
      audit,
    })
    return number
  }

  async runMinimalCall(user: string): Promise<void> {
    await this.env.DB.prepare('SELECT 1').all()
    this.#state.log.append({ user, kind: 'event' })
  }
}

const benchRoutes = new Hono<{ Bindings: Env }>()
  .basePath('/bench')
  .route('/baseline', baselines)
  .post('/instrument', async (c) => {
    const { hopMs } = (await c.req.json()) as { hopMs?: number }
    return c.json(resetInstrumentation(c.env, hopMs))
  })
  .post('/memory', (c) => c.json(resetPeakMemory(c.env.DB)))
  .post('/pdf/ours', async (c) => {
    const extraction = await extractText(await c.req.raw.bytes(), {})
    return c.json({ pages: extraction.ok ? extraction.pages.length : 0 })
  })
  .post('/pdf/unpdf', async (c) => {
    const { extractText, getDocumentProxy } = await import('unpdf')
    const { totalPages } = await extractText(
      await getDocumentProxy(await c.req.raw.bytes(), { verbosity: 0 }),
    )
    return c.json({ pages: totalPages })
  })

export default {
  queue: consult.handler.queue,
  fetch: (request, env, ctx) =>
    (request.url.includes('/bench/') ? benchRoutes : consult.handler).fetch(request, env, ctx),
} satisfies ExportedHandler<Env>
