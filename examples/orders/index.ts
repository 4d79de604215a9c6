import { nameOnly, noData } from 'consult-worker'
import { get, list, lookup, reader, search, summarize, tool, workspace } from './schema.ts'

const fileEntry = reader('FileEntry', {
  read: ({ name, pages, text }, scope) => ({ name, pages, text: scope.cite(text) }),
})

const order = reader('Order', {
  include: { customer: true, lines: { take: 50, include: { product: { select: ['name'] } } } },
  read: ({ number, ordered, due, shipped, freight, customer, lines }) => ({
    number,
    ordered,
    due,
    shipped,
    freight,
    customer: nameOnly(customer),
    lines: lines.map(({ product, quantity, price, discount }) => ({
      product: nameOnly(product),
      quantity,
      price,
      discount,
    })),
  }),
})

const revenue = { multiply: ['quantity', 'price', { subtract: [1, 'discount'] }] } as const

const summarizeSales = summarize('OrderLine', {
  name: 'summarize_sales',
  description: 'Sums order lines. Amounts are in EUR.',
  filters: {
    from: { atLeast: 'order.ordered' },
    to: { atMost: 'order.ordered' },
    customer: 'order.customer',
    country: 'order.customer.country',
    product: 'product',
  },
  by: {
    customer: 'order.customer',
    product: 'product',
    category: 'product.category',
    month: { month: 'order.ordered' },
    quarter: { quarter: 'order.ordered' },
  },
  measures: {
    revenue: { sum: revenue, decimals: 2 },
    units: { sum: 'quantity' },
    // Only the team 'finance' gets this measure, because it reads a restricted field.
    margin: {
      sum: { subtract: [revenue, { multiply: ['quantity', 'product.cost'] }] },
      decimals: 2,
    },
  },
})

const orderFilters = {
  from: { atLeast: 'ordered' },
  to: { atMost: 'ordered' },
  dueBefore: { lessThan: 'due' },
  unshipped: { isNull: 'shipped' },
  customer: 'customer',
  customerName: { contains: 'customer.name' },
  product: 'lines.product',
} as const

const summarizeOrders = summarize('Order', {
  description: 'Counts orders.',
  filters: orderFilters,
  by: { customer: 'customer', week: { week: 'ordered' }, month: { month: 'ordered' } },
  measures: { freight: { sum: 'freight' } },
})

const listOrders = list('Order', {
  description: 'Orders, newest first.',
  filters: orderFilters,
  show: ['customer', 'due', 'shipped'],
  sortable: ['due', 'freight'],
  take: 50,
})

// A median is not a built-in aggregate, so this tool iterates over the orders.
const getMedianFreight = tool({
  name: 'get_median_freight',
  description: 'The median freight of all orders, in EUR.',
  async run(_args, scope) {
    const amounts: number[] = []
    for await (const { freight } of scope.all('Order').select('freight').orderBy('freight'))
      amounts.push(freight)
    const lower = amounts[Math.ceil(amounts.length / 2) - 1]
    const upper = amounts[Math.floor(amounts.length / 2)]
    if (lower === undefined || upper === undefined) return noData('There are no orders.')
    return { median: Number(((lower + upper) / 2).toFixed(3)), orderCount: amounts.length }
  },
})

export default workspace({
  instructions: 'You help the sales team of a fictional wholesaler.',
  readers: [fileEntry, order],
  tools: [
    search(),
    lookup('Customer', { description: 'All customers.', show: ['country'] }),
    lookup('Product', { description: 'All products.', show: ['category'] }),
    get(order, { description: 'One order, with its lines.' }),
    listOrders,
    summarizeOrders,
    summarizeSales,
    getMedianFreight,
  ],
})
