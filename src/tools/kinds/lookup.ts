import { z } from 'zod'
import { parseOptions } from '../../common/validation.ts'
import {
  createPlan,
  parseFilters,
  parseSelection,
  type QueryPlan,
} from '../../schema/query-plan.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import { loadCachedRows } from '../../storage/query/row-cache.ts'
import { compileSelection } from '../../storage/query/selection.ts'
import { jsonObjectSchema } from '../../wire/primitives.ts'
import { cursorArgumentSchema } from '../arguments.ts'
import { parseListCursor } from '../pagination/page-cursor.ts'
import type { Tool } from '../tool.ts'
import { parseColumns } from './columns.ts'
import { toolOptionsSchema, toPluralName, toWords } from './options.ts'
import { keysetPositionSchema, paginateRows } from './rows.ts'

// More rows than fit in one result.
const MAX_ROWS = 400

const lookupOptionsSchema = toolOptionsSchema.extend({
  where: jsonObjectSchema.default({}),
  show: z.array(z.string()).default([]),
})

export function createLookupTool(schema: Schema, typeName: string, options: unknown): Tool {
  const type = getNodeType(schema, typeName)
  const {
    name = `lookup_${toPluralName(type)}`,
    where,
    show,
    ...common
  } = parseOptions(lookupOptionsSchema, options)
  const plan: QueryPlan = {
    ...createPlan(type, { kind: 'type' }),
    filters: parseFilters(type, where),
    order: { column: type.title, descending: false },
    select: parseSelection(type, show),
  }
  const columns = parseColumns(type, show)
  const firstPage = compileSelection(schema, plan, MAX_ROWS)
  // The only argument is `cursor`, so the name identifies the call.
  const pageOptions = { toolName: name, argumentsHash: name, plan, take: MAX_ROWS, columns }
  return {
    ...common,
    name,
    label: `Looking up ${toWords(toPluralName(type))}`,
    writes: false,
    input: z.strictObject({ cursor: cursorArgumentSchema }),
    async run({ cursor }, context) {
      const after = parseListCursor(name, keysetPositionSchema, cursor)
      const selection = after ? compileSelection(schema, { ...plan, after }, MAX_ROWS) : firstPage
      const rows = await loadCachedRows(context.graph, context.cache, selection)
      return { ...paginateRows(context, rows, pageOptions), historyKey: `${name} ${cursor ?? ''}` }
    },
  }
}
