import { expect, test } from 'vitest'
import { aiTools, formatToolOutput } from '../../../src/client/index.ts'

const data = 'aW1hZ2U='
const response = { result: { ok: true }, images: [{ mediaType: 'image/png', data }] }
const turn = { context: { tools: [{ name: 'consult', description: '', inputSchema: {} }] } }

test.each([
  ['anthropic', { type: 'image', source: { type: 'base64', media_type: 'image/png', data } }],
  ['openai-responses', { type: 'input_image', image_url: `data:image/png;base64,${data}` }],
])('the format %s has an image part after the result', (format, part) => {
  expect(formatToolOutput(format, response)).toMatchObject([{ text: '{"ok":true}' }, part])
})

test('the format gemini has the image beside the response', () => {
  expect(formatToolOutput('gemini', response)).toEqual({
    response: { output: { ok: true } },
    parts: [{ inlineData: { mimeType: 'image/png', data } }],
  })
})

test.each(['openai-chat', 'deepseek'])('the format %s has a notice instead', (format) => {
  const result = JSON.parse(formatToolOutput(format, response))
  expect(result).toEqual({ ok: true, notice: expect.stringContaining('image is omitted') })
})

test('the AI SDK adapter returns a file part', () => {
  const { value } = aiTools(turn, { images: true }).consult.toModelOutput({ output: response })
  expect(value[1]).toEqual({ type: 'file', mediaType: 'image/png', data: { type: 'data', data } })
})

test('the AI SDK adapter returns a notice by default', () => {
  const output = aiTools(turn).consult.toModelOutput({ output: response })
  expect(output).toEqual({ type: 'text', value: expect.stringContaining('image is omitted') })
})
