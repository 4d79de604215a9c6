import type { ComponentChildren } from 'preact'
import { useState } from 'preact/hooks'
import type { FormatName, ToolDescription } from '../../client/index.ts'
import { formatCountWithNoun } from '../../common/text/strings.ts'
import { formatLength } from '../format.ts'
import { useConversation } from '../state/active-conversation.ts'
import { useQuery } from '../state/queries.ts'
import { Card } from '../ui/card.tsx'
import { CopyButton } from '../ui/copy-button.tsx'
import { JsonView } from '../ui/json-view.tsx'
import { QueryResult } from '../ui/query-result.tsx'

interface Props {
  tools: ToolDescription[]
}

const FORMAT_LABELS: Record<FormatName, string> = {
  'ai-sdk': 'AI SDK',
  anthropic: 'Anthropic',
  deepseek: 'DeepSeek',
  gemini: 'Gemini',
  'openai-chat': 'OpenAI Chat Completions',
  'openai-responses': 'OpenAI Responses',
}

function JsonCard({ title, value }: { title: string; value: unknown }): ComponentChildren {
  return (
    <Card
      title={title}
      subtitle={formatLength(value)}
      actions={<CopyButton text={JSON.stringify(value)} subject={title} />}
    >
      <JsonView value={value} />
    </Card>
  )
}

function ReadableContext({ tools }: Props): ComponentChildren {
  const { client } = useConversation()
  // Only a provider format joins the instructions and the listing, as the model receives them.
  const query = useQuery(
    () => Promise.all([client.context({ format: 'ai-sdk' }), client.history()]),
    [],
  )
  const toolCount = formatCountWithNoun(tools.length, 'tool')
  const toolDefinitions = tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    inputSchema,
  }))
  return (
    <QueryResult query={query}>
      {([{ instructions }, { messages }]) => (
        <>
          <Card
            title="Instructions and listing"
            subtitle={formatLength(instructions)}
            actions={<CopyButton text={instructions} subject="the instructions" />}
          >
            <pre>{instructions}</pre>
          </Card>
          <div class="two-columns">
            <Card title="Tools" subtitle={`${toolCount}, ${formatLength(toolDefinitions)}`}>
              {toolDefinitions.map(({ name, ...definition }) => (
                <details key={name} class="disclosure">
                  <summary>
                    <span class="code truncate grow">{name}</span>
                    <small>{formatLength({ name, ...definition })}</small>
                  </summary>
                  <JsonView value={definition} />
                </details>
              ))}
            </Card>
            <JsonCard title="History" value={messages} />
          </div>
        </>
      )}
    </QueryResult>
  )
}

function ProviderContext({ format }: { format: FormatName }): ComponentChildren {
  const { client } = useConversation()
  const query = useQuery(
    () => Promise.all([client.context({ format }), client.history({ format })]),
    [format],
  )
  return (
    <QueryResult query={query}>
      {([context, history]) => (
        <div class="two-columns">
          <JsonCard title="Context" value={context} />
          <JsonCard title="History" value={history} />
        </div>
      )}
    </QueryResult>
  )
}

/** Everything that a model receives before its turn. */
export function ModelView({ tools }: Props): ComponentChildren {
  const { user } = useConversation()
  const [format, setFormat] = useState<FormatName | ''>('')
  return (
    <>
      <div class="row wrap">
        <p class="muted inline-description">
          What a model is given before it answers {user}. It must call a tool for any content.
        </p>
        <select
          aria-label="Format"
          value={format}
          onChange={(event) => setFormat(event.currentTarget.value as FormatName)}
        >
          <option value="">For reading</option>
          {Object.entries(FORMAT_LABELS).map(([value, name]) => (
            <option key={value} value={value}>
              As sent to {name}
            </option>
          ))}
        </select>
      </div>
      {format ? <ProviderContext format={format} /> : <ReadableContext tools={tools} />}
    </>
  )
}
