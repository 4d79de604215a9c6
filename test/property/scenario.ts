// Generates a graph and rounds of operations on it. Everything shrinks towards less access and
// fewer operations.
import * as fc from 'fast-check'
import { createRange } from '../support/results.ts'
import { getNodeId, TEAM_BY_FIELD } from './reference-model.ts'

export const USERS = ['ana', 'ben', 'cleo']
export const WORDS = ['amber', 'birch', 'cedar', 'delta']

const TEAMS = [...Object.values(TEAM_BY_FIELD), 'red', 'blue', 'green']
const SUBJECTS = [...USERS.map((user) => `user:${user}`), ...TEAMS.map((team) => `team:${team}`)]

export const createKeys = (type, count) => createRange(count).map((index) => `${type}_${index}`)
const PRODUCT_KEYS = createKeys('Product', 6)
const PERSON_KEYS = createKeys('Person', 4)
export const KEYS = [
  ...PRODUCT_KEYS,
  ...PERSON_KEYS,
  ...createKeys('SupportCase', 8),
  ...createKeys('Group', 3),
]

/** Uses `arbitrary` in `percent` of cases, and otherwise `fallback`. Shrinks to that. */
export const generateSometimes = (percent, arbitrary, fallback) =>
  fc.oneof(
    { withCrossShrink: true },
    { weight: 100 - percent, arbitrary: fc.constant(fallback) },
    { weight: percent, arbitrary },
  )

const generateBoolean = (percent) => generateSometimes(percent, fc.constant(true), false)

/** Includes each of `items` with a probability of `percent`. */
export const generateSubset = (items, percent) =>
  fc
    .tuple(...items.map(() => generateBoolean(percent)))
    .map((flags) => items.filter((_, index) => flags[index]))

/** Almost always generates one value from each of `arbitraries`, but shrinks by removing values. */
const generateEach = (arbitraries) =>
  fc
    .tuple(...arbitraries.map((arbitrary) => fc.option(arbitrary, { freq: 1e6 })))
    .map((values) => values.filter((value) => value !== null))

const keyArbitrary = fc.constantFrom(...KEYS)
const wordArbitrary = fc.constantFrom(...WORDS)
const membersArbitrary = generateSubset(SUBJECTS, 22)

const grantsArbitrary = fc.record({
  viewers: generateSubset([...SUBJECTS, 'everyone'], 12),
  editors: generateSubset(SUBJECTS, 6),
  parentKey: generateSometimes(40, keyArbitrary, null),
})

const contentArbitrary = fc.record({
  words: fc.tuple(wordArbitrary, wordArbitrary),
  isActive: generateBoolean(80),
  status: fc.constantFrom('open', 'closed'),
  day: fc.integer({ min: 1, max: 300 }),
  personKey: fc.constantFrom(...PERSON_KEYS),
  productKeys: generateSubset(PRODUCT_KEYS, 40),
})

/** Generates a write. Unless `replacesContent` is true, an existing node keeps its content. */
const generateNodeWrite = (key) =>
  fc.record({
    kind: fc.constant('writeNode'),
    key,
    grants: grantsArbitrary,
    replacesContent: generateBoolean(30),
    content: contentArbitrary,
  })

const nodeChangeArbitrary = fc.oneof(
  { weight: 85, arbitrary: generateNodeWrite(keyArbitrary) },
  { weight: 15, arbitrary: fc.record({ kind: fc.constant('deleteNode'), key: keyArbitrary }) },
)

const teamWriteArbitrary = fc.record({
  kind: fc.constant('writeTeam'),
  team: fc.constantFrom(...TEAMS),
  members: membersArbitrary,
})

const toolCallArbitrary = fc.oneof(
  fc.constant(['lookup_products', {}]),
  fc.constant(['list_support_cases', {}]),
  fc.constant(['products_of_people', {}]),
  fc.constant(['summarize_support_cases', { by: 'product' }]),
  fc.constant(['get_group', { id: getNodeId(KEYS.at(-1)) }]),
  wordArbitrary.map((query) => ['search', { query }]),
)

const generateTurn = (user) =>
  fc.record({
    kind: fc.constant('runTurn'),
    user: fc.constant(user),
    attachedKeys: generateSubset(KEYS, 15),
    consultedKey: keyArbitrary,
    attachesConsultedKey: generateBoolean(80),
    toolCall: toolCallArbitrary,
    usesBasis: generateBoolean(70),
  })

/** A turn of each user, then changes to the graph, then a check of every tool as `user`. */
const generateRound = (user) =>
  fc.record({
    operations: fc
      .tuple(
        generateEach([...USERS.map(generateTurn), teamWriteArbitrary]),
        fc.array(nodeChangeArbitrary, { maxLength: 10, size: 'max' }),
      )
      .map((lists) => lists.flat()),
    toolCheck: fc.option(
      fc.record({
        user: fc.constant(user),
        attachedKeys: generateSubset(KEYS, 70),
        hiddenContents: fc.array(contentArbitrary, { minLength: 1, maxLength: 20, size: 'max' }),
      }),
      { freq: 1e6 },
    ),
  })

export const scenarioArbitrary = fc.record({
  rounds: generateEach(USERS.map(generateRound)),
  nodeWrites: generateEach(KEYS.map((key) => generateNodeWrite(fc.constant(key)))),
  teams: fc.record(Object.fromEntries(TEAMS.map((team) => [team, membersArbitrary]))),
})
