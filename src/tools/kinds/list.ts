import { z } from 'zod'
import { parseOptions } from '../../common/validation.ts'
import { parseOrder, validateTake } from '../../schema/query-plan.ts'
import { getNodeType, type Schema } from '../../schema/schema.ts'
import { compileSelection } from '../../storage/query/selection.ts'
import { cursorArgumentSchema } from '../arguments.ts'
import { hashToolArguments, parseListCursor } from '../pagination/page-cursor.ts'
import { assertReferences, listReferences } from '../references.ts'
import type { Tool } from '../tool.ts'
import { parseColumns, planColumns } from './columns.ts'
import { collectionOptionsSchema, compileFilterArguments } from './filters.ts'
import { toPluralName, toWords } from './options.ts'
import { keysetPositionSchema, paginateRows } from './rows.ts'

const listOptionsSchema = collectionOptionsSchema.extend({
  show: z.array(z.string()).default([]),
  orderBy: z.string().default('-timestamp'),
  sortable: z.array(z.string().regex(/^[^-]/, "must not start with '-'")).default([]),
  take: z.number().default(25),
})

export function createListTool(schema: Schema, typeName: string, options: unknown): Tool {
  const type = getNodeType(schema, typeName)
  const {
    name = `list_${toPluralName(type)}`,
    filters,
    where,
    show,
    orderBy,
    sortable,
    take,
    ...common
  } = parseOptions(listOptionsSchema, options)
  const orderNames = [...new Set([...sortable.flatMap((field) => [field, `-${field}`]), orderBy])]
  const orders = new Map(orderNames.map((orderName) => [orderName, parseOrder(type, orderName)]))
  const orderSchema = z
    .enum(orderNames)
    .optional()
    .describe(`The order, descending with '-'. Default: '${orderBy}'.`)
  const sortSchemas = sortable.length ? { orderBy: orderSchema } : {}
  const { argumentSchemas, references, buildPlan } = compileFilterArguments(
    type,
    { filters, where },
    Object.keys(sortSchemas),
  )
  const columns = parseColumns(type, [...show, 'timestamp'])
  const projection = planColumns(type, columns)
  validateTake(take)
  return {
    ...common,
    name,
    label: `Listing ${toWords(toPluralName(type))}`,
    writes: false,
    input: z.strictObject({ ...argumentSchemas, ...sortSchemas, cursor: cursorArgumentSchema }),
    references,
    async run(args, context) {
      const argumentsHash = hashToolArguments(name, args)
      const after = parseListCursor(argumentsHash, keysetPositionSchema, args.cursor)
      const order = orders.get(String((sortable.length && args.orderBy) || orderBy))
      const plan = buildPlan(args, { ...projection, order, after })
      const [rows] = await Promise.all([
        context.graph.loadRows(compileSelection(schema, plan, take)),
        assertReferences(context, listReferences(args, references)),
      ])
      return paginateRows(context, rows, { toolName: name, argumentsHash, plan, take, columns })
    },
  }
}
