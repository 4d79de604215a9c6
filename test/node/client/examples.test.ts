import { globSync, readFileSync } from 'node:fs'
import { createAnthropic } from '@ai-sdk/anthropic'
import Anthropic from '@anthropic-ai/sdk'
import { GoogleGenAI } from '@google/genai'
import OpenAI from 'openai'
import { beforeAll, describe, expect, test, vi } from 'vitest'
import { ask as askAssistant } from '../../../examples/chat.ts'
import { readOwnNote } from '../../../examples/client.ts'
import { startJsonServer } from '../../support/http-server.ts'
import { createUniqueName } from '../support/api-client.ts'
import { createAssistantFixture, createToolCall } from '../support/assistant-fixture.ts'

const { model, worker } = await createAssistantFixture()

test.each(['connecting', 'sign-in'])('each code block of docs/%s.md is an example', (name) => {
  const examples = globSync('examples/*.ts').map((path) => readFileSync(path, 'utf8'))
  const markdown = readFileSync(`docs/${name}.md`, 'utf8')
  const codeBlocks = [...markdown.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code)
  expect(codeBlocks.filter((code) => !examples.includes(code))).toEqual([])
})

test('examples/client.ts reads its own note', async () => {
  const result = await readOwnNote(worker.url, worker.adminKey)
  expect(result).toMatchObject({ text: '[1] Ship on Friday.' })
})

test.each([false, true])('examples/chat.ts applies the confirmation %s', async (isApproved) => {
  const client = await worker.createClient(createUniqueName('ann'))
  model.script(createToolCall('add_or_update_group', { name: 'Chess', active: true }), 'Done.')
  const confirmWrite = vi.fn(async () => isApproved)
  expect(await askAssistant(await client.createConversation(), 'Add it.', confirmWrite)).toBe(
    'Done.',
  )
  expect(confirmWrite).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('Chess'))
  expect((await client.search('chess')).results).toHaveLength(Number(isApproved))
})

const ANSWER = 'Friday [1].'
const createAnthropicResponse = (input) => ({
  type: 'message',
  content: [
    input ? { type: 'tool_use', id: 't1', name: 'consult', input } : { type: 'text', text: ANSWER },
  ],
  stop_reason: input ? 'tool_use' : 'end_turn',
  usage: { input_tokens: 1, output_tokens: 1 },
})
const createFunctionCall = (args) => ({
  name: 'consult',
  arguments: JSON.stringify({ ...args, page: null }),
})
const createOpenAiArguments = (baseURL) => [new OpenAI({ baseURL, apiKey: 'x' }), 'model']

/**
 * `createArguments` returns the example's provider arguments. `createResponse(args)` returns a call
 * of `consult` in the provider's format, or the answer if `args` is undefined.
 */
const PROVIDERS = {
  anthropic: {
    createArguments: (baseURL) => [new Anthropic({ baseURL, apiKey: 'x' }), 'model'],
    createResponse: createAnthropicResponse,
  },
  'ai-sdk': {
    createArguments: (baseURL) => [createAnthropic({ baseURL, apiKey: 'x' })('claude-sonnet-4-5')],
    createResponse: createAnthropicResponse,
  },
  'openai-chat': {
    createArguments: createOpenAiArguments,
    createResponse(args) {
      const call = { id: 't1', type: 'function', function: createFunctionCall(args) }
      return { choices: [{ message: args ? { tool_calls: [call] } : { content: ANSWER } }] }
    },
  },
  'openai-responses': {
    createArguments: createOpenAiArguments,
    createResponse(args) {
      const item = args
        ? { type: 'function_call', call_id: 't1', ...createFunctionCall(args) }
        : { type: 'message', content: [{ type: 'output_text', text: ANSWER }] }
      return { object: 'response', output: [item] }
    },
  },
  gemini: {
    createArguments: (baseUrl) => [
      new GoogleGenAI({ apiKey: 'x', httpOptions: { baseUrl } }),
      'model',
    ],
    createResponse(args) {
      const part = args ? { functionCall: { name: 'consult', args } } : { text: ANSWER }
      return { candidates: [{ content: { role: 'model', parts: [part] } }] }
    },
  },
}

describe.each(Object.entries(PROVIDERS))('two turns of examples/%s.ts', (name, provider) => {
  const requestBodies = []
  let conversation

  beforeAll(async () => {
    conversation = await (await worker.createClient('ann')).createConversation()
    const { id } = await conversation.addNote('Plan', 'Ship on Friday.')
    const server = await startJsonServer((_url, body) => {
      requestBodies.push(body)
      return provider.createResponse(requestBodies.length === 1 ? { id } : undefined)
    })
    const example = await import(`../../../examples/${name}.ts`)
    for (const message of ['When?', 'Sure?'])
      await example.ask(conversation, message, ...provider.createArguments(server.url))
    return server.stop
  })

  test('send the tool definitions', () => {
    expect(requestBodies[0]).toContain('Read only this page')
  })

  test('send a tool result in full only in its own turn', () => {
    const countResults = (body) => body.split('Ship on Friday.').length - 1
    expect(requestBodies.map(countResults)).toEqual([0, 1, 0])
  })

  test('replay the first turn in the second', () => {
    expect(requestBodies[2]).toMatch(/When\?.*call0\w{4}.*call0\w{4}.*Friday \[1\].*Sure\?/)
  })

  test('are stored in the history', async () => {
    const roles = (await conversation.history()).messages.map(({ role }) => role)
    expect(roles).toEqual(['user', 'tool', 'assistant', 'user', 'assistant'])
  })
})
