// A workspace of orders and their lines, for tests of filters, lists and aggregates.
import { defineGraph, reverse, visibleTo, z } from 'consult-worker'
import { deployWorkspace } from './api.ts'

export const defineSalesGraph = () =>
  defineGraph({
    Person: {
      title: 'name',
      fields: {
        name: z.string(),
        country: z.string().optional(),
        salary: visibleTo('hr', z.number().optional()),
      },
      links: { orders: reverse('Order', 'customer') },
    },
    Product: {
      title: 'name',
      fields: { name: z.string(), weight: z.number().optional() },
    },
    Order: {
      title: 'name',
      fields: {
        name: z.string(),
        status: z.enum(['open', 'sent']).optional(),
        due: z.iso.date().optional(),
        sent: z.iso.datetime({ offset: true }).optional(),
        total: z.number().optional(),
        currency: z.string().optional(),
        tags: z.array(z.string()).optional(),
        refund: visibleTo('finance', z.number().optional()),
      },
      links: { customer: 'Person', lines: reverse('Line', 'order') },
    },
    Line: {
      title: 'name',
      fields: {
        name: z.string(),
        quantity: z.number().optional(),
        price: z.number().optional(),
        discount: z.number().optional(),
      },
      links: { order: 'Order', product: 'Product' },
    },
  })

let handler

/** Deploys the tools that `defineTools(graph)` returns, and the tool that `callQuery` uses. */
export function deploySales(defineTools = (_graph) => []) {
  const graph = defineSalesGraph()
  const runHandler = graph.tool({
    name: 'run_handler',
    description: "Runs the test's handler.",
    run: async (_args, scope) => ({ value: await handler(scope) }),
  })
  const tools = [runHandler, ...defineTools(graph)]
  return deployWorkspace(graph.workspace({ readers: [], tools }))
}

/** Runs `query(scope)` in a custom tool. Its return value is the `value` of the tool's result. */
export function callQuery(member, query) {
  handler = query
  return member.getResult('run_handler')
}

export const buildNode = (type, key, viewers, fields = {}, links = {}) => ({
  type,
  key,
  viewers,
  fields: { name: key, ...fields },
  links,
})

export const isLastEntryWithheld = async (member) =>
  (await member.history()).messages.at(-1).withheld === true
