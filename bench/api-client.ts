import { Agent, type IncomingMessage, request } from 'node:http'
import { text } from 'node:stream/consumers'
import pMap from 'p-map'
import type { Added } from '../src/wire/items.ts'
import type { ToolResponse } from '../src/wire/tools.ts'
import type { Cost } from './worker/instrumentation.ts'

const ATTACH_CONCURRENCY = 8
const MCP_VERSION = '2026-07-28'

/** A client on `node:http`. `fetch` uses several times the CPU, on cores shared with workerd. */
export class ApiClient {
  readonly url: string
  readonly adminKey: string
  readonly #agent = new Agent({ keepAlive: true, timeout: 2000 })

  constructor(url: string, adminKey: string) {
    this.url = url
    this.adminKey = adminKey
  }

  /** Throws unless the request succeeds, so that a fast error is never timed as a result. */
  async sendRequest<ResponseBody>(
    credential: string,
    method: string,
    path: string,
    body?: object,
    extraHeaders: Record<string, string> = {},
  ): Promise<ResponseBody> {
    const headers: Record<string, string> = {
      authorization: `Bearer ${credential}`,
      'content-type': 'application/json',
      ...extraHeaders,
    }
    let payload = body instanceof Uint8Array ? body : JSON.stringify(body)
    if (body instanceof FormData) {
      const encoded = new Response(body)
      headers['content-type'] = encoded.headers.get('content-type') ?? ''
      payload = await encoded.bytes()
    }
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.url + path, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(payload)
    })
    const json = await text(response)
    if (response.statusCode !== 200 || json.includes('"ok":false'))
      throw new Error(`${method} ${path} returned ${response.statusCode}: ${json.slice(0, 500)}`)
    return JSON.parse(json || 'null')
  }

  sendAdminRequest<ResponseBody>(
    method: string,
    path: string,
    body?: object,
  ): Promise<ResponseBody> {
    return this.sendRequest(this.adminKey, method, `/v1/admin${path}`, body)
  }

  /** See `resetInstrumentation` in the Worker. */
  resetInstrumentation(hopMs?: number): Promise<Cost> {
    return this.sendRequest('', 'POST', '/bench/instrument', { hopMs })
  }

  async createConversation(
    user: string,
    attachmentIds: string[] = [],
  ): Promise<ConversationClient> {
    const body = { user, ttlSeconds: 86_400 }
    const { token } = await this.sendAdminRequest<{ token: string }>('POST', '/tokens', body)
    const { id } = await this.sendRequest<{ id: string }>(token, 'POST', '/v1/conversations', {})
    const conversation = new ConversationClient(this, token, id)
    await pMap(attachmentIds, (id) => conversation.sendRequest('POST', '/attachments', { id }), {
      concurrency: ATTACH_CONCURRENCY,
    })
    return conversation
  }

  close(): void {
    this.#agent.destroy()
  }
}

export class ConversationClient {
  readonly api: ApiClient
  readonly token: string
  readonly id: string

  constructor(api: ApiClient, token: string, id: string) {
    this.api = api
    this.token = token
    this.id = id
  }

  sendRequest<ResponseBody>(
    method: string,
    subpath: string,
    body?: object,
    headers?: Record<string, string>,
  ): Promise<ResponseBody> {
    const path = `/v1/conversations/${this.id}${subpath}`
    return this.api.sendRequest(this.token, method, path, body, headers)
  }

  callTool(tool: string, args: object, basis = ''): Promise<ToolResponse> {
    return this.sendRequest('POST', `/tools/${tool}${basis && `?basis=${basis}`}`, args)
  }

  callMcpTool(name: string, args: object): Promise<unknown> {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MCP_VERSION,
      'io.modelcontextprotocol/clientCapabilities': {},
    }
    const headers = {
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': MCP_VERSION,
      'mcp-method': 'tools/call',
      'mcp-name': name,
    }
    const params = { name, arguments: args, _meta }
    const message = { jsonrpc: '2.0', id: 1, method: 'tools/call', params }
    return this.sendRequest('POST', '/mcp', message, headers)
  }

  uploadFile(name: string, content: Uint8Array | string): Promise<Added> {
    const form = new FormData()
    form.set('file', new File([content], name))
    return this.sendRequest('POST', '/files', form)
  }
}
