import { defineGraph, reverse, visibleTo, z } from 'consult-worker'

export const { reader, get, list, lookup, summarize, search, tool, workspace } = defineGraph({
  Customer: {
    title: 'name',
    fields: { name: z.string(), country: z.string() },
  },
  Product: {
    title: 'name',
    fields: { name: z.string(), category: z.string(), cost: visibleTo('finance', z.number()) },
  },
  Order: {
    title: 'number',
    fields: {
      number: z.string(),
      ordered: z.iso.date(),
      due: z.iso.date(),
      shipped: z.iso.date().optional(),
      freight: z.number(),
    },
    links: { customer: 'Customer', lines: reverse('OrderLine', 'order') },
  },
  OrderLine: {
    title: 'number',
    fields: {
      number: z.string(),
      quantity: z.int(),
      price: z.number(),
      discount: z.number().default(0),
    },
    links: { order: 'Order', product: 'Product' },
  },
})
