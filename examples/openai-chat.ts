import { type Conversation, formatToolOutput } from 'consult-worker/client'
import type OpenAI from 'openai'

export async function ask(
  conversation: Conversation,
  message: string,
  openai: OpenAI,
  model: string,
) {
  const turn = await conversation.turn({ message, format: 'openai-chat' })
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    ...turn.context.messages,
    ...turn.history.messages,
  ]
  for (let step = 0; step < 10; step++) {
    const { choices } = await openai.chat.completions.create({
      model,
      tools: turn.context.tools,
      messages,
    })
    const reply = choices[0]?.message
    if (!reply?.tool_calls?.length) return turn.answer(reply?.content ?? '')
    messages.push(reply)
    for (const call of reply.tool_calls.filter((call) => call.type === 'function')) {
      const output = await turn.call(call.function.name, call.function.arguments)
      const content = formatToolOutput('openai-chat', output)
      messages.push({ role: 'tool', tool_call_id: call.id, content })
    }
  }
  throw new Error('The model gave no answer in ten steps.')
}
