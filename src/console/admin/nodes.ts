import type { AdminNode, SchemaDescription } from '../../client/index.ts'
import type { NodeIdResult } from '../../wire/nodes.ts'
import { navigateTo } from '../state/route.ts'
import { admin } from '../state/session.ts'

export function getNodeTitle({ types }: SchemaDescription, node: AdminNode): string {
  const titleField = types.find(({ name }) => name === node.type)?.title ?? ''
  return String(node.fields[titleField] ?? node.key)
}

export async function openNodeByKey(type: string, key: string): Promise<void> {
  const { id } = await admin.connection.json<NodeIdResult>('GET', '/v1/admin/node-id', {
    query: { type, key },
  })
  navigateTo(['nodes', id])
}
