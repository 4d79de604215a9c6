import type { Demo } from 'consult-worker'
import { generateNodes, TEAMS } from './generate-data.ts'

export default {
  teams: TEAMS,
  nodes: generateNodes(240, new Date()),
  conversation: { members: ['ana', 'ben', 'cleo'], attach: [{ type: 'Order', key: 'SO-10001' }] },
} satisfies Demo
