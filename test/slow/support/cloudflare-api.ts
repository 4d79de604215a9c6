import { once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

class ApiError extends Error {
  constructor(status, code) {
    super(`Mock error ${code}`)
    Object.assign(this, { status, code })
  }
}

function throwApiError(status, code) {
  throw new ApiError(status, code)
}

/** The routes that wrangler calls during a deploy, with the error codes that its source handles. */
function createRoutes(account) {
  const getWorker = (name) => account.workers[name] ?? throwApiError(404, 10007)
  const listBindings = (name) => Object.values(getWorker(name))
  const getDatabase = (key) =>
    account.databases.find(({ uuid, name }) => key === uuid || key === name) ??
    throwApiError(404, 7404)
  const listBuckets = () => (account.isR2Enabled ? account.buckets : throwApiError(403, 10042))
  const insertUnique = (list, key, item, status, code) => {
    if (list.some((other) => other[key] === item[key])) throwApiError(status, code)
    list.push(item)
    return item
  }
  const getTimestamp = () => new Date().toISOString()
  return {
    'GET d1/database': () => account.databases,
    'POST d1/database': (_, { name, jurisdiction = null }) => {
      const database = { uuid: crypto.randomUUID(), name, jurisdiction, created_at: getTimestamp() }
      return insertUnique(account.databases, 'name', database, 409, 7502)
    },
    'GET d1/database/*': getDatabase,
    'POST d1/database/*/query': (_, { sql }) => {
      account.migrations.push(
        ...[...sql.matchAll(/d1_migrations\W+\(name\)\s+values \('(.+?)'\)/gi)].map(
          ([, name]) => name,
        ),
      )
      return [{ success: true, meta: {}, results: account.migrations.map((name) => ({ name })) }]
    },
    'GET storage/kv/namespaces': () => account.namespaces,
    'POST storage/kv/namespaces': (_, { title }) =>
      insertUnique(account.namespaces, 'title', { id: crypto.randomUUID(), title }, 400, 10014),
    'GET r2/buckets': () => ({ buckets: listBuckets() }),
    'GET r2/buckets/*': (name) =>
      listBuckets().find((bucket) => bucket.name === name) ?? throwApiError(404, 10006),
    'POST r2/buckets': (_, { name }) =>
      insertUnique(listBuckets(), 'name', { name, creation_date: getTimestamp() }, 409, 10004),
    'GET queues': (_, __, query) =>
      account.queues.filter(
        ({ queue_name }) => !query.has('name') || query.has('name', queue_name),
      ),
    'POST queues': (_, { queue_name }) => {
      const queue = { queue_id: crypto.randomUUID(), queue_name, consumers: [] }
      return insertUnique(account.queues, 'queue_name', queue, 409, 11009)
    },
    'POST queues/*/consumers': (id, { type, script_name: script }) => {
      const { consumers } = account.queues.find(({ queue_id }) => queue_id === id)
      return insertUnique(consumers, 'type', { consumer_id: 'consumer', type, script }, 400, 11004)
    },
    'PUT queues/*/consumers/consumer': () => ({}),
    'GET /zones/*/workers/routes': () => [],
    'PUT workers/scripts/*/routes': () => [],
    'GET workers/subdomain': () => ({ subdomain: 'mock' }),
    'GET workers/services/*': (name) =>
      getWorker(name) && { default_environment: { script: { tag: name } } },
    'GET workers/scripts/*/settings': (name) => ({
      bindings: listBindings(name).map((binding) => ({ ...binding, id: binding.database_id })),
    }),
    'GET workers/scripts/*/secrets': (name) =>
      listBindings(name).flatMap(({ type, name }) =>
        type === 'secret_text' ? { type, name } : [],
      ),
    'GET workers/scripts/*/deployments': () => ({ deployments: [] }),
    'PUT workers/scripts/*': (name, { bindings }) => {
      const previous = account.workers[name] ?? {}
      const secrets = Object.values(previous).filter(({ type }) => type === 'secret_text')
      const uploaded = bindings.map((binding) =>
        binding.type === 'inherit'
          ? (previous[binding.name] ?? throwApiError(400, 10057))
          : binding,
      )
      account.workers[name] = Object.fromEntries(
        [...secrets, ...uploaded].map((binding) => [binding.name, binding]),
      )
      return { deployment_id: crypto.randomUUID() }
    },
    'GET workers/workers/*': () => ({ subdomain: { enabled: true, previews_enabled: true } }),
    'POST workers/scripts/*/subdomain': () => ({ enabled: true, previews_enabled: true }),
    'PUT workers/scripts/*/schedules': () => ({ schedules: [] }),
  }
}

async function parseBody(request) {
  const response = new Response(await buffer(request), { headers: request.headers })
  const isForm = request.headers['content-type']?.startsWith('multipart/')
  return JSON.parse(
    (isForm ? (await response.formData()).get('metadata') : await response.text()) || '{}',
  )
}

/**
 * Starts a mock of Cloudflare's API on loopback, for one test. `account.workers` maps each Worker's
 * name to its bindings by name. The route `account.failingRoute` takes effect and then fails.
 */
export async function startCloudflareApi(initialState = {}) {
  const account = {
    isR2Enabled: true,
    databases: [],
    migrations: [],
    namespaces: [],
    buckets: [],
    queues: [],
    workers: {},
    ...initialState,
  }
  const routes = Object.entries(createRoutes(account))
  const server = createServer(async (request, response) => {
    const call = `${request.method} ${request.url.replace(/^\/accounts\/\w+\/|\?.*/g, '')}`
    response.setHeader('content-type', 'application/json')
    try {
      const matchRoute = (route) => new RegExp(`^${route.replace('*', '([^/]+)')}$`).exec(call)
      const [route, handleRequest] =
        routes.find(([route]) => matchRoute(route)) ?? throwApiError(404, 7003)
      const query = new URLSearchParams(request.url.split('?')[1])
      const result = handleRequest(matchRoute(route)[1], await parseBody(request), query)
      if (route === account.failingRoute) throwApiError(400, 10013)
      response.end(JSON.stringify({ success: true, errors: [], messages: [], result }))
    } catch ({ status = 400, code, message }) {
      response.statusCode = status
      response.end(
        JSON.stringify({ success: false, errors: [{ code, message: `${call}: ${message}` }] }),
      )
    }
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  onTestFinished(() => server[Symbol.asyncDispose]())
  return { account, url: `http://127.0.0.1:${server.address().port}` }
}
