import { defineGraph, reverse, visibleTo, z } from 'consult-worker'

export const {
  reader,
  lookup,
  get,
  list,
  summarize,
  addOrUpdate,
  remove,
  search,
  tool,
  workspace,
} = defineGraph({
  SupportCase: {
    title: 'summary',
    fields: {
      summary: z.string(),
      number: z.string(),
      status: z.enum(['open', 'closed']),
      body: z.string(),
      refund: visibleTo('finance', z.number().optional()),
    },
    links: { products: ['Product'], customer: 'Person' },
  },
  Invoice: {
    title: 'number',
    fields: { number: z.string(), total: z.number(), currency: z.string(), due: z.iso.date() },
    links: { customer: 'Person', products: ['Product'] },
  },
  Person: {
    title: 'name',
    fields: {
      name: z.string(),
      email: z.string().optional(),
      salary: visibleTo('hr', z.number().optional()),
    },
    links: { cases: reverse('SupportCase', 'customer') },
  },
  Product: {
    title: 'name',
    fields: { name: z.string(), description: z.string().optional(), active: z.boolean() },
  },
  Group: {
    title: 'name',
    fields: {
      name: z.string(),
      active: z.boolean(),
      meetingDay: z.string().optional(),
      careNotes: visibleTo('staff', z.string().optional()),
    },
    links: { groupType: 'GroupType', administrator: 'Person' },
    attributes: true,
  },
  GroupType: { title: 'name', fields: { name: z.string() } },
  ConnectionType: {
    title: 'name',
    fields: { name: z.string(), description: z.string(), active: z.boolean() },
  },
})
