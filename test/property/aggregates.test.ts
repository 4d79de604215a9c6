import * as fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import {
  createConversation,
  createUniqueName,
  deleteNode,
  writeNodes,
  writeTeam,
} from '../support/api.ts'
import { callQuery, deploySales, isLastEntryWithheld } from '../support/sales-workspace.ts'
import { AggregateModel } from './aggregate-model.ts'
import { getNodeId, parseKey, ReferenceModel, TEAM_BY_FIELD } from './reference-model.ts'
import { createKeys, generateSometimes, generateSubset } from './scenario.ts'

const SEED = 1
const RUN_COUNT = 8
const MAX_SHRINKS = 100
const SHRINK_TIMEOUT_MS = 600_000

const KEYS_BY_TYPE = {
  Person: createKeys('Person', 3),
  Product: createKeys('Product', 3),
  Order: createKeys('Order', 8),
  Line: createKeys('Line', 16),
}
const KEYS = Object.values(KEYS_BY_TYPE).flat()
const TEAMS = ['finance', 'hr', 'red']

const hasCountry = (values) => values.some((country) => country.toLowerCase() === 'österreich')

/** `filters` are `[definition, argument, predicate]`. The predicate gets the path's values. */
const SUMMARIES = {
  Order: {
    measures: {
      amount: { sum: 'total', unit: 'currency' },
      mean: { average: 'total' },
      lowest: { minimum: 'total' },
      highest: { maximum: { subtract: ['total', 0.1] } },
      refunds: { sum: 'refund' },
      topSalary: { maximum: 'customer.salary' },
    },
    by: {
      customer: 'customer',
      country: 'customer.country',
      tag: 'tags',
      line: 'lines',
      product: 'lines.product',
      weight: 'lines.product.weight',
      day: { day: 'sent' },
      week: { week: 'due' },
      month: { month: 'timestamp' },
      quarter: { quarter: 'sent' },
      year: { year: 'due' },
    },
    filters: {
      country: ['customer.country', 'ÖSTERREICH', hasCountry],
      unassigned: [{ isNull: 'customer' }, true, (targets) => !targets.length],
      bulk: [{ atLeast: 'lines.quantity' }, 5, (values) => values.some((value) => value >= 5)],
    },
  },
  Line: {
    measures: {
      revenue: {
        sum: {
          multiply: [
            { multiply: ['quantity', 'price'] },
            { subtract: [1, { coalesce: ['discount', 0] }] },
          ],
        },
      },
      weight: { sum: { multiply: ['quantity', 'product.weight'] } },
    },
    by: {
      customer: 'order.customer',
      country: 'order.customer.country',
      tag: 'order.tags',
      week: { week: 'order.sent' },
    },
    filters: {
      country: ['order.customer.country', 'österreich', hasCountry],
      due: [{ lessThan: 'order.due' }, '2027-01-01', ([due]) => due < '2027-01-01'],
    },
  },
}

const mapValues = (object, mapValue) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, mapValue(value)]))

beforeAll(() =>
  deploySales(({ summarize }) =>
    Object.entries(SUMMARIES).map(([type, { measures, by, filters }]) => {
      const definitions = mapValues(filters, ([definition]) => definition)
      return summarize(type, {
        name: type,
        description: 'Sums.',
        measures,
        by,
        filters: definitions,
      })
    }),
  ),
)

const generateOptional = (arbitrary) => generateSometimes(85, arbitrary, undefined)
const generateLink = (type) =>
  generateSometimes(90, fc.tuple(fc.constantFrom(...KEYS_BY_TYPE[type])), [])
const amountArbitrary = fc.integer({ min: -1e8, max: 1e8 }).map((cents) => cents / 100)
// The days around the end of 2026, which has 53 ISO weeks.
const timeArbitrary = fc.date({
  min: new Date('2026-12-26'),
  max: new Date('2027-01-06'),
  noInvalidDate: true,
})

const FIELD_ARBITRARIES = {
  Person: { country: fc.constantFrom('Österreich', 'Peru'), salary: amountArbitrary },
  Product: { weight: fc.integer({ min: 1, max: 3 }) },
  Order: {
    due: timeArbitrary.map((time) => time.toISOString().slice(0, 10)),
    sent: fc
      .tuple(timeArbitrary, fc.constantFrom('Z', '+11:00', '-09:30'))
      .map(([time, offset]) => time.toISOString().replace('Z', offset)),
    total: amountArbitrary,
    currency: fc.constantFrom('EUR', 'USD'),
    tags: fc.array(fc.constantFrom('gift', 'rush'), { maxLength: 3 }),
    refund: amountArbitrary,
  },
  Line: {
    quantity: fc.integer({ min: 1, max: 9 }),
    price: amountArbitrary,
    discount: fc.constantFrom(0.05, 0.15, 0.33),
  },
}
const LINK_TARGETS = { Order: { customer: 'Person' }, Line: { order: 'Order', product: 'Product' } }

function generateContent(key) {
  const { type } = parseKey(key)
  return fc.record({
    fields: fc.record({
      name: fc.constantFrom('amber', 'birch', 'cedar'),
      ...mapValues(FIELD_ARBITRARIES[type], generateOptional),
    }),
    links: fc.record(mapValues(LINK_TARGETS[type] ?? {}, generateLink)),
    timestamp: timeArbitrary.map((time) => time.toISOString()),
  })
}

const generateNode = (key) =>
  fc.record({
    key: fc.constant(key),
    viewers: generateSubset(['everyone', ...TEAMS.map((team) => `team:${team}`)], 45),
    content: generateContent(key),
    hiddenContent: generateContent(key),
  })

const scenarioArbitrary = fc.record({
  userTeams: generateSubset(TEAMS, 50),
  nodes: fc.tuple(...KEYS.map(generateNode)),
})

/** Writes the scenario to the Worker and to a new model, for a new user. */
async function loadScenario({ userTeams, nodes }) {
  const model = new ReferenceModel()
  const member = await createConversation(createUniqueName('ana'))
  for (const team of TEAMS) {
    const members = userTeams.includes(team) ? [`user:${member.user}`] : []
    model.teams.set(team, members)
    await writeTeam(team, ...members)
  }
  const storeNodes = (writes) => {
    for (const node of writes) model.writeNode(JSON.parse(JSON.stringify(node)))
    return writeNodes(...writes)
  }
  await storeNodes(
    nodes.map(({ key, viewers, content }) => ({
      ...parseKey(key),
      ...content,
      viewers,
      editors: [],
    })),
  )
  return { model, member, storeNodes, view: new AggregateModel(model, member.user) }
}

/** Returns each grouping with one of the filters or with none, and each filter alone. */
function listCalls(type) {
  const { by, filters } = SUMMARIES[type]
  const filterNames = [undefined, ...Object.keys(filters)]
  return [
    ...Object.keys(by).map((name, index) => [name, filterNames[index % filterNames.length]]),
    ...Object.keys(by).map((name) => [name]),
    ...filterNames.map((filterName) => [undefined, filterName]),
  ]
}

/** Compares every summary with the model, and returns the results as JSON. */
async function checkSummaries({ model, member, view }) {
  const results = []
  for (const [type, summary] of Object.entries(SUMMARIES)) {
    const isVisible = (definition) =>
      Object.keys(TEAM_BY_FIELD).every(
        (field) =>
          !JSON.stringify(definition).includes(field) || model.canViewField(member.user, field),
      )
    const measures = Object.fromEntries(
      Object.entries(summary.measures).filter(([, definition]) => isVisible(definition)),
    )
    const buildExpected = (nodes) => {
      const expected = view.computeMeasures(nodes, measures)
      // An average is the only measure that has no exact decimal form.
      if (expected.mean) expected.mean = expect.closeTo(expected.mean, 6)
      return [nodes.length, expected]
    }
    for (const [by, filterName] of listCalls(type)) {
      const [definition, argument, predicate] = summary.filters[filterName] ?? []
      const path = typeof definition === 'object' ? Object.values(definition)[0] : definition
      const nodes = model
        .listVisibleNodes(member.user, type)
        .filter((node) => !path || predicate(view.readPath(node, path)))
      const args = { by, ...(filterName && { [filterName]: argument }) }
      const result = await member.getResult(type, args)
      results.push(result)
      const label = `${type} ${JSON.stringify(args)}`
      expect([result.total, result.measures], label).toEqual(buildExpected(nodes))
      if (!by) continue
      const groups = result.groups.map(({ id, value, count, measures }) => [
        id ?? value,
        [count, measures],
      ])
      const expectedGroups = [...view.groupNodes(nodes, summary.by[by])].map(([key, members]) => [
        key,
        buildExpected(members),
      ])
      expect(groups, label).toHaveLength(expectedGroups.length)
      expect(new Map(groups), label).toEqual(new Map(expectedGroups))
      const ungroupedNodes = nodes.filter((node) => !view.groupNodes([node], summary.by[by]).size)
      const ungroupedCount = Number(result.notice?.match(/The groups omit (\d+)/)?.[1] ?? 0)
      expect(ungroupedCount, label).toBe(ungroupedNodes.length)
    }
  }
  return JSON.stringify(results)
}

/** Compares a sum over a walk, which reaches an order through each of its lines. */
async function checkWalk({ model, member, view }) {
  const measures = { amount: { sum: 'total' } }
  const lines = model.listVisibleNodes(member.user, 'Line')
  const orders = [
    ...new Map(
      lines.flatMap((line) => view.readPath(line, 'order')).map((order) => [order.key, order]),
    ).values(),
  ]
  const { value } = await callQuery(member, (scope) =>
    scope.all('Line').walk('order').aggregate(measures),
  )
  expect(value).toEqual({ count: orders.length, measures: view.computeMeasures(orders, measures) })
}

async function assertProperty(checkScenario) {
  const property = fc.property(fc.limitShrink(scenarioArbitrary, MAX_SHRINKS), async (scenario) => {
    try {
      await checkScenario(await loadScenario(scenario), scenario)
    } finally {
      // Every run uses the same keys.
      for (const key of KEYS) await deleteNode(getNodeId(key))
    }
  })
  await fc.assert(property, { seed: SEED, numRuns: RUN_COUNT, plugins: [fc.unbiased()] })
}

test('aggregates match the reference model, and hidden data changes no byte', {
  timeout: SHRINK_TIMEOUT_MS,
}, async () => {
  await assertProperty(async (fixture, { nodes }) => {
    const { model, member, storeNodes } = fixture
    const expected = await checkSummaries(fixture)
    await checkWalk(fixture)
    const rewrittenNodes = nodes.map(({ key, hiddenContent }) => {
      const node = model.nodes.get(key)
      if (!model.canView(member.user, key)) return { ...node, ...hiddenContent }
      const hiddenFields = Object.entries(hiddenContent.fields).filter(
        ([field]) => !model.canViewField(member.user, field),
      )
      return { ...node, fields: { ...node.fields, ...Object.fromEntries(hiddenFields) } }
    })
    await storeNodes(rewrittenNodes)
    // Deleting half of the hidden nodes shows that hidden equals missing.
    const hiddenKeys = KEYS.filter((key) => !model.canView(member.user, key))
    for (const key of hiddenKeys.filter((_, index) => index % 2)) {
      model.deleteNode(key)
      await deleteNode(getNodeId(key))
    }
    expect(await checkSummaries(fixture)).toBe(expected)
    expect(JSON.stringify(await member.history())).not.toContain('withheld')
  })
})

test('a sum in history is withheld exactly while one of its sources is revoked', {
  timeout: SHRINK_TIMEOUT_MS,
}, async () => {
  const outcomes = new Set()
  await assertProperty(async ({ model, member, view, storeNodes }) => {
    const lines = model
      .listVisibleNodes(member.user, 'Line')
      .filter((line) => view.readPath(line, 'order.due')[0] < '2027-01-01')
    const sources = lines.flatMap((line) => [
      line,
      ...['order', 'order.customer', 'product'].flatMap((path) => view.readPath(line, path)),
    ])
    await member.call('Line', { by: 'customer', due: '2027-01-01' })
    for (const node of [...model.nodes.values()]) {
      await storeNodes([{ ...node, viewers: [] }])
      const isSource = sources.some(({ key }) => key === node.key)
      expect(await isLastEntryWithheld(member), node.key).toBe(isSource)
      outcomes.add(isSource)
      await storeNodes([node])
    }
  })
  expect(outcomes).toEqual(new Set([true, false]))
})
