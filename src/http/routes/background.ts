import { summarizeTasks } from '../../background/task-store.ts'
import { BACKGROUND_ROUTES } from '../../wire/background.ts'
import { implementRoutes } from '../route.ts'

export const backgroundRoutes = implementRoutes(
  BACKGROUND_ROUTES,
  { access: 'admin', apiKeyScope: 'IMPORT_KEY' },
  { listBackgroundTasks: async ({ database }) => ({ tasks: await summarizeTasks(database) }) },
)
