import { defineGraph, visibleTo, z } from 'consult-worker'

// Files, web pages and notes are built in. Declare your own types here.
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
  Project: {
    title: 'name',
    fields: {
      name: z.string(),
      brief: z.string(),
      budget: visibleTo('finance', z.number().optional()),
    },
  },
})
