// This file is type-checked by test/slow/types.test.ts, and never run.
import { list, summarize, tool } from '../../examples/orders/schema.ts'

const description = 'Types.'

// @ts-expect-error A measure needs a number field.
summarize('OrderLine', { description, measures: { amount: { sum: 'number' } } })
// @ts-expect-error A measure cannot pass through a list link.
summarize('Order', { description, measures: { amount: { sum: 'lines.price' } } })
// @ts-expect-error An operand is misspelled.
summarize('OrderLine', { description, measures: { amount: { sum: { add: ['prise', 1] } } } })
// @ts-expect-error A restricted field is not a grouping.
summarize('OrderLine', { description, by: { cost: 'product.cost' } })
// @ts-expect-error A number has no month.
summarize('Order', { description, by: { month: { month: 'freight' } } })
// @ts-expect-error `contains` needs text.
list('Order', { description, filters: { part: { contains: 'freight' } } })
// @ts-expect-error `show` cannot pass through a list link.
list('Order', { description, show: ['lines.price'] })

tool({
  name: 'check_types',
  description,
  async run(_args, scope) {
    const lines = scope.all('OrderLine').where({ 'order.due': { lt: '2027-01-01' }, product: null })
    // @ts-expect-error The linked field is a number.
    lines.where({ 'order.freight': 'free' })
    const measures = { units: { sum: 'quantity' }, topPrice: { maximum: 'price' } } as const
    // @ts-expect-error No measure has this name.
    lines.groupBy('product', { measures, orderBy: '-revenue' })
    const [group] = await lines.groupBy('order.customer', { measures, orderBy: '-units' })
    const total = await lines.aggregate({ units: { sum: 'quantity' }, mean: { average: 'price' } })
    // @ts-expect-error No measure has this name.
    total.measures.revenue
    const { cost } = (
      await lines.aggregate({ cost: { sum: { multiply: ['quantity', 'product.cost'] } } })
    ).measures
    // @ts-expect-error A restricted measure can be absent.
    cost.toFixed()
    // @ts-expect-error An average can be null.
    total.measures.mean.toFixed()
    const units: number = total.measures.units
    const mean: number | null = total.measures.mean
    return { units, mean, topPrice: group?.measures.topPrice }
  },
})
