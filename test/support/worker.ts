import { createConsult } from 'consult-worker/worker'
import testWorkspace from '../workspace/index.ts'

let deployed = createConsult(testWorkspace)

/** Swaps the workspace. Durable Objects that start from now on run the new one. */
export function setWorkspace(definition = testWorkspace) {
  deployed = createConsult(definition)
}

let vars = {}

/** Adds settings for the requests and Durable Objects that start from now on. */
export function setVars(overrides = {}) {
  vars = overrides
}

export class Conversation extends deployed.Conversation {
  constructor(ctx, env) {
    super(ctx, env)
    // biome-ignore lint/correctness/noConstructorReturn: the class is selected at run time.
    return Reflect.construct(deployed.Conversation, [ctx, { ...env, ...vars }])
  }
}

export default {
  fetch: (request, env, ctx) => deployed.handler.fetch(request, { ...env, ...vars }, ctx),
  queue: (batch, env, ctx) => deployed.handler.queue(batch, { ...env, ...vars }, ctx),
  scheduled: (controller, env, ctx) =>
    deployed.handler.scheduled(controller, { ...env, ...vars }, ctx),
}
