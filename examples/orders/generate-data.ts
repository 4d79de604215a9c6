// All data is fictional, and the same for the same arguments.
import type { NodeInput } from 'consult-worker'

const DAY_MS = 24 * 60 * 60 * 1000
const REGION_COUNT = 40
const COUNTRIES = ['Österreich', 'Denmark', 'France', 'Portugal']
const CUSTOMER_NAMES = ['Åkerlund Deli', 'Brasserie Écume', 'Café Müller', 'Dunmore Stores']
const PRODUCT_NAMES = ['Coffee', 'Tea', 'Cocoa', 'Honey', 'Olive oil']

/** `ana` views all orders, `ben` those of one region, and `cleo` also the products' costs. */
export const TEAMS = {
  sales: ['user:ana', 'user:cleo'],
  finance: ['user:cleo'],
  'region-0': ['user:ben'],
}

/** Returns an integer in [0, `bound`) that depends only on `seed`. */
function hashToInteger(seed: number, bound: number): number {
  const mixed = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d)
  return (Math.imul(mixed ^ (mixed >>> 12), 0x297a2d39) >>> 8) % bound
}

const createList = <Item>(length: number, createItem: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => createItem(index))

const formatName = (names: string[], index: number): string =>
  `${names[index % names.length]} ${Math.floor(index / names.length) + 1}`

const getPrice = (productIndex: number): number => (450 + hashToInteger(productIndex, 4000)) / 100

/** Returns customers, products, and `orderCount` orders of the year up to `today` with their lines. */
export function generateNodes(orderCount: number, today: Date): NodeInput[] {
  const customerCount = Math.ceil(orderCount / 20)
  const productCount = 15 + Math.floor(orderCount / 100)
  const formatDate = (daysAgo: number): string =>
    new Date(today.getTime() - daysAgo * DAY_MS).toISOString().slice(0, 10)
  let seed = 0
  const generateInteger = (bound: number): number => hashToInteger(++seed, bound)

  const customers = createList(customerCount, (index) => ({
    type: 'Customer',
    key: `customer-${index}`,
    viewers: ['everyone'],
    fields: {
      name: formatName(CUSTOMER_NAMES, index),
      country: COUNTRIES[generateInteger(COUNTRIES.length)] ?? '',
    },
  }))
  const products = createList(productCount, (index) => ({
    type: 'Product',
    key: `product-${index}`,
    viewers: ['everyone'],
    fields: {
      name: formatName(PRODUCT_NAMES, index),
      category: index % PRODUCT_NAMES.length < 3 ? 'Drinks' : 'Pantry',
      cost: Math.round(getPrice(index) * 60) / 100,
    },
  }))
  const orders = createList(orderCount, (index): NodeInput[] => {
    const key = `SO-${10_001 + index}`
    const daysAgo = Math.floor((365 * (orderCount - 1 - index)) / orderCount)
    const isShipped = daysAgo > 5 && generateInteger(20) > 0
    const timestamp = formatDate(daysAgo)
    const order = {
      type: 'Order',
      key,
      timestamp,
      viewers: ['team:sales', `team:region-${index % REGION_COUNT}`],
      fields: {
        number: key,
        ordered: timestamp,
        due: formatDate(daysAgo - 14),
        ...(isShipped ? { shipped: formatDate(daysAgo - 5) } : {}),
        freight: generateInteger(9000) / 100,
      },
      links: { customer: [`customer-${generateInteger(customerCount)}`] },
    }
    const lines = createList(1 + generateInteger(4), (lineIndex) => {
      const productIndex = generateInteger(productCount)
      const number = `${key}/${lineIndex + 1}`
      return {
        type: 'OrderLine',
        key: number,
        timestamp,
        parent: { type: 'Order', key },
        fields: {
          number,
          quantity: 1 + generateInteger(40),
          price: getPrice(productIndex),
          discount: (Math.max(0, generateInteger(8) - 4) * 5) / 100,
        },
        links: { order: [key], product: [`product-${productIndex}`] },
      }
    })
    return [order, ...lines]
  })
  return [...customers, ...products, ...orders.flat()]
}
