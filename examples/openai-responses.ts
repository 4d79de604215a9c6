import { type Conversation, formatToolOutput } from 'consult-worker/client'
import type OpenAI from 'openai'

export async function ask(
  conversation: Conversation,
  message: string,
  openai: OpenAI,
  model: string,
) {
  const turn = await conversation.turn({ message, format: 'openai-responses' })
  let input: OpenAI.Responses.ResponseInput = turn.history.input
  let previous_response_id: string | undefined
  for (let step = 0; step < 10; step++) {
    const response = await openai.responses.create({
      model,
      ...turn.context,
      input,
      previous_response_id,
    })
    const calls = response.output.filter((item) => item.type === 'function_call')
    if (!calls.length) return turn.answer(response.output_text)
    previous_response_id = response.id
    input = []
    for (const { call_id, name, arguments: args } of calls) {
      const output = formatToolOutput('openai-responses', await turn.call(name, args))
      input.push({ type: 'function_call_output', call_id, output })
    }
  }
  throw new Error('The model gave no answer in ten steps.')
}
