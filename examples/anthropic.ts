import type Anthropic from '@anthropic-ai/sdk'
import { type Conversation, formatToolOutput } from 'consult-worker/client'

export async function ask(
  conversation: Conversation,
  message: string,
  anthropic: Anthropic,
  model: string,
) {
  const turn = await conversation.turn({ message, format: 'anthropic' })
  const messages: Anthropic.MessageParam[] = [...turn.history.messages]
  for (let step = 0; step < 10; step++) {
    const { content } = await anthropic.messages.create({
      model,
      max_tokens: 4096,
      ...turn.context,
      messages,
    })
    const calls = content.filter((block) => block.type === 'tool_use')
    if (!calls.length)
      return turn.answer(content.map((block) => (block.type === 'text' ? block.text : '')).join(''))
    const results: Anthropic.ToolResultBlockParam[] = []
    for (const { id, name, input } of calls) {
      const output = await turn.call(name, input)
      results.push({
        type: 'tool_result',
        tool_use_id: id,
        content: formatToolOutput('anthropic', output),
        is_error: !output.result.ok,
      })
    }
    messages.push({ role: 'assistant', content }, { role: 'user', content: results })
  }
  throw new Error('The model gave no answer in ten steps.')
}
