// Measures search on 200,000 cases whose words follow Zipf's law, against a consult.
import { getCaseId } from './data.ts'
import { computeMedian, createRange, measureOperation } from './measure.ts'
import { formatNumber, formatTable } from './report.ts'
import { createSeededRandom } from './seeded-random.ts'
import { startServer } from './server.ts'

const NODE_COUNT = 200_000
const VOCABULARY_SIZE = 50_000
const CALL_COUNT = 3
/** Each user can view one node in this many. */
const DIVISORS = [1, 10, 100, 1000, 5000]

const generateInt = createSeededRandom(1)
const selectLetter = (letters: string): string => letters.charAt(generateInt(letters.length))
/** In order of frequency. None is a stop word, so the most frequent ones cost their full lists. */
const WORDS = createRange(VOCABULARY_SIZE).map(() =>
  createRange(2 + generateInt(3))
    .map(() => selectLetter('bcdfghklmnprstvz') + selectLetter('aeiou'))
    .join(''),
)
const generateWords = (count: number): string =>
  createRange(count)
    .map(() => WORDS[Math.floor(VOCABULARY_SIZE ** (generateInt(1e9) / 1e9)) - 1])
    .join(' ')

const QUERIES = [
  ...[1, 2, 3, 5, 8, 12, 16, 24].flatMap((length) =>
    createRange(3).map(() => generateWords(length)),
  ),
  ...[1, 3, 6, 12, 24].map((length) => WORDS.slice(0, length).join(' ')),
  WORDS.slice(0, 24).reverse().join(' '),
  WORDS.slice(30, 54).join(' '),
  `"${WORDS.slice(0, 24).join(' ')}"`,
  'C-15000',
  'kutarrimo zolapenne',
]

const { api, stop } = await startServer()
try {
  console.error(`Writing ${formatNumber(NODE_COUNT)} nodes`)
  for (let start = 0; start < NODE_COUNT; start += 1000) {
    const nodes = createRange(1000)
      .map((offset) => start + offset)
      .map((number) => ({
        type: 'SupportCase',
        key: `case-${number}`,
        viewers: DIVISORS.flatMap((divisor) => (number % divisor ? [] : `user:one-in-${divisor}`)),
        fields: {
          number: `C-${number}`,
          summary: generateWords(5),
          status: 'open',
          body: generateWords(60),
        },
      }))
    await api.sendAdminRequest('POST', '/nodes', { nodes })
  }
  const rows: string[][] = []
  for (const divisor of DIVISORS) {
    const id = getCaseId(0)
    const conversation = await api.createConversation(`one-in-${divisor}`, [id])
    const samples = []
    for (const query of QUERIES) {
      // Each query has its own consult time, so that a change in load affects both.
      const consult = await measureOperation(
        api,
        () => conversation.callTool('consult', { id }),
        15,
      )
      const search = await measureOperation(
        api,
        () => conversation.callTool('search', { query }),
        CALL_COUNT,
      )
      samples.push({ ...search, query, ratio: search.ms / consult.ms })
    }
    const summarize = (values: number[]): string[] =>
      [computeMedian(values), Math.max(...values)].map(formatNumber)
    const slowest = samples.reduce((first, second) => (first.ratio > second.ratio ? first : second))
    console.error(`Slowest for 1 in ${divisor}: ${slowest.query}`)
    rows.push([
      `1 in ${formatNumber(divisor)}`,
      ...summarize(samples.map(({ ms }) => ms)),
      ...summarize(samples.map(({ ratio }) => ratio)),
      ...summarize(samples.map(({ rowsRead }) => rowsRead)),
    ])
  }
  const columns = ['ms', 'times a consult', 'rows read'].flatMap((name) => [
    `Median ${name}`,
    'Worst',
  ])
  console.log(formatTable(['User sees', ...columns], rows))
} finally {
  await stop()
}
