import type { Content, GoogleGenAI, Part } from '@google/genai'
import { type Conversation, formatToolOutput } from 'consult-worker/client'

export async function ask(
  conversation: Conversation,
  message: string,
  google: GoogleGenAI,
  model: string,
) {
  const turn = await conversation.turn({ message, format: 'gemini' })
  const contents: Content[] = [...turn.history.contents]
  for (let step = 0; step < 10; step++) {
    const response = await google.models.generateContent({ model, config: turn.context, contents })
    if (!response.functionCalls) return turn.answer(response.text ?? '')
    const parts: Part[] = []
    for (const { id, name = '', args } of response.functionCalls) {
      const output = await turn.call(name, args)
      parts.push({ functionResponse: { id, name, ...formatToolOutput('gemini', output) } })
    }
    // The model's own content goes back unchanged, with its thought signatures.
    contents.push(response.candidates?.[0]?.content ?? {}, { role: 'user', parts })
  }
  throw new Error('The model gave no answer in ten steps.')
}
