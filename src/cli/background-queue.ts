import { basename } from 'node:path'
import { printWarning } from './output.ts'
import { getDefaultResourceName, type WranglerConfig } from './wrangler.ts'

const BINDING = 'BACKGROUND'
const CONSUMER_SETTINGS = { max_batch_size: 100, max_batch_timeout: 0, max_concurrency: 1 }

type QueueSections = Record<string, object[]>

/** Returns the name of the queue of the binding `BACKGROUND`, or undefined if it is not bound. */
export function findBackgroundQueue(
  { queues }: WranglerConfig,
  workerName: string,
): string | undefined {
  const producer = queues.producers?.find(({ binding }) => binding === BINDING)
  return producer && (producer.queue ?? getDefaultResourceName(workerName, BINDING))
}

/** Prints the lines that `config` lacks for the queue. An upgrade does not edit that file. */
export function printMissingQueueConfig(config: WranglerConfig): void {
  const { configPath, name = 'consult', targetEnvironment } = config
  const boundQueue = findBackgroundQueue(config, name)
  const queue = boundQueue ?? getDefaultResourceName(name, BINDING)
  const sections: QueueSections = {}
  if (!boundQueue) sections.producers = [{ binding: BINDING, queue }]
  if (!config.queues.consumers?.some((consumer) => consumer.queue === queue))
    sections.consumers = [{ queue, ...CONSUMER_SETTINGS }]
  if (!configPath || !Object.keys(sections).length) return
  const prefix = targetEnvironment ? `env.${targetEnvironment}.` : ''
  const lines = configPath.endsWith('.toml')
    ? formatToml(sections, prefix)
    : `"queues": ${JSON.stringify(sections, null, 2)}`
  printWarning(
    `\nThe queue ${BINDING} is not configured, so background work, such as rebuilding the ` +
      `search index, runs only in the hourly cron. Add this to ${basename(configPath)}` +
      `${targetEnvironment ? `, for the environment '${targetEnvironment}'` : ''}:\n\n${lines}\n`,
  )
}

function formatToml(sections: QueueSections, prefix: string): string {
  const tables = Object.entries(sections).map(([section, [table = {}]]) => [
    `[[${prefix}queues.${section}]]`,
    ...Object.entries(table).map(([key, value]) => `${key} = ${JSON.stringify(value)}`),
  ])
  return tables.map((lines) => lines.join('\n')).join('\n\n')
}
