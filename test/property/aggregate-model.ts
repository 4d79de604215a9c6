// A deliberately naive implementation of summaries, over the nodes of a `ReferenceModel`.
import { getNodeId } from './reference-model.ts'

const DAY_MS = 24 * 60 * 60 * 1000
const REVERSE_LINKS = { lines: ['Line', 'order'], orders: ['Order', 'customer'] }
const LINK_NAMES = ['customer', 'order', 'product', ...Object.keys(REVERSE_LINKS)]
// Every generated value, and every product of them, is a whole multiple of 1 / SCALE.
const SCALE = 10_000

function formatIsoWeek(date) {
  const thursday = new Date(date.getTime() + (3 - ((date.getUTCDay() + 6) % 7)) * DAY_MS)
  const year = thursday.getUTCFullYear()
  const week = Math.floor((thursday.getTime() - Date.UTC(year, 0, 1)) / (7 * DAY_MS)) + 1
  return `${year}-W${String(week).padStart(2, '0')}`
}

const PERIOD_FORMATTERS = {
  day: (date) => date.toISOString().slice(0, 10),
  week: formatIsoWeek,
  month: (date) => date.toISOString().slice(0, 7),
  quarter: (date) => `${date.getUTCFullYear()}-Q${Math.floor(date.getUTCMonth() / 3) + 1}`,
  year: (date) => String(date.getUTCFullYear()),
}

const addAll = (values) => values.reduce((sum, value) => sum + value, 0)

const AGGREGATORS = {
  sum: (values) => addAll(values) / SCALE,
  average: (values) => (values.length ? addAll(values) / values.length / SCALE : null),
  minimum: (values) => (values.length ? Math.min(...values) / SCALE : null),
  maximum: (values) => (values.length ? Math.max(...values) / SCALE : null),
}

/** The graph as one user sees it. */
export class AggregateModel {
  #model
  #user

  constructor(model, user) {
    this.#model = model
    this.#user = user
  }

  /** Returns the values, or the visible nodes, that the dotted `path` leads to from `node`. */
  readPath(node, path) {
    return path
      .split('.')
      .reduce((owners, name) => owners.flatMap((owner) => this.#readProperty(owner, name)), [node])
  }

  #readProperty(node, name) {
    if (name === 'timestamp') return node.timestamp
    if (!LINK_NAMES.includes(name)) return node.fields[name] ?? []
    if (!REVERSE_LINKS[name])
      return node.links[name].flatMap((key) => this.#model.getVisibleNode(this.#user, key) ?? [])
    const [type, link] = REVERSE_LINKS[name]
    return this.#model
      .listVisibleNodes(this.#user, type)
      .filter(({ links }) => links[link].includes(node.key))
  }

  /** Returns NaN if a term has no value. */
  #evaluateTerm(node, term) {
    if (typeof term === 'number') return term
    if (typeof term === 'string') return this.readPath(node, term)[0] ?? Number.NaN
    const [[operator, terms]] = Object.entries(term)
    const [left, right] = terms.map((operand) => this.#evaluateTerm(node, operand))
    const coalesce = Number.isNaN(left) ? right : left
    return { multiply: left * right, subtract: left - right, coalesce }[operator]
  }

  /** Computes each of `measures` in exact integer arithmetic. */
  computeMeasures(nodes, measures) {
    const entries = Object.entries(measures).map(([name, definition]) => {
      const [[aggregate, term]] = Object.entries(definition)
      const values = nodes.map((node) => Math.round(this.#evaluateTerm(node, term) * SCALE))
      return [name, AGGREGATORS[aggregate](values.filter((value) => !Number.isNaN(value)))]
    })
    return Object.fromEntries(entries)
  }

  /** Returns the distinct nodes of each group, by the linked node's id or by the value. */
  groupNodes(nodes, grouping) {
    const [period, path] =
      typeof grouping === 'string' ? [null, grouping] : Object.entries(grouping)[0]
    const groups = new Map()
    for (const node of nodes) {
      const keys = this.readPath(node, path).map((value) => {
        if (period) return PERIOD_FORMATTERS[period](new Date(value))
        return value.key ? getNodeId(value.key) : value
      })
      for (const key of new Set(keys)) groups.getOrInsert(key, []).push(node)
    }
    return groups
  }
}
