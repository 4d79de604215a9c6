import { z } from 'zod'
import type { RouteSpec } from './route-spec.ts'

const taskSummarySchema = z.object({
  kind: z.string(),
  count: z.int().describe('The unfinished tasks of this kind.'),
  completed: z.int().describe('The units of work that they have completed.'),
  total: z.int().describe('Their units of work in all. A task that has not begun adds none.'),
  retrying: z.int().describe('The tasks whose current step has failed. The log has the error.'),
})

export type TaskSummary = z.output<typeof taskSummarySchema>

export const BACKGROUND_ROUTES = {
  listBackgroundTasks: {
    method: 'GET',
    path: '/v1/admin/background',
    summary: 'The progress of background work, by kind.',
    returns: z.object({ tasks: z.array(taskSummarySchema) }),
  },
} as const satisfies Record<string, RouteSpec>
