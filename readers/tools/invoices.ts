import { invoice } from '../invoice.ts'
import { get, list, summarize } from '../schema.ts'

export const getInvoice = get(invoice, { description: 'One invoice, in full.' })

export const listInvoices = list('Invoice', {
  description: 'Invoices, newest first.',
  filters: { customer: 'customer' },
  show: ['total', 'currency', 'due'],
})

export const summarizeInvoices = summarize('Invoice', {
  description: 'Counts and sums invoices, in total or by customer, currency or month due.',
  filters: { currency: 'currency', customer: 'customer' },
  by: { customer: 'customer', currency: 'currency', month: { month: 'due' } },
  measures: { amount: { sum: 'total', unit: 'currency' } },
})
