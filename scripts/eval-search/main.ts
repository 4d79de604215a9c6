// Scores a test collection through the HTTP API of a local Worker, beside a BM25 baseline.
// docs/search.md describes the collection's files.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { SearchHit, Snippet } from '../../src/client/index.ts'
import { startWorkspace, type TestWorkspace } from '../../src/testing/index.ts'
import { createBm25Ranker } from './baseline.ts'

/** The scores of one query, from 0 to 1. */
interface Scores {
  consult: number
  baseline: number
}

const HIT_COUNT = 10
const PASSAGE_COUNT = 6
const NODES_PER_WRITE = 200

const [directory = ''] = process.argv.slice(2)
if (!existsSync(join(directory, 'queries.jsonl'))) {
  console.error('Usage: npm run eval:search -- DIR, where DIR contains a queries.jsonl')
  process.exit(2)
}

const readJsonLines = <Row>(name: string): Row[] =>
  readFileSync(join(directory, name), 'utf8')
    .split('\n')
    .flatMap((line) => (line.trim() ? JSON.parse(line) : []))

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0)

/** nDCG with binary relevance. */
function computeNdcg(keys: (string | undefined)[], relevant: string[]): number {
  const getGain = (rank: number): number => 1 / Math.log2(rank + 2)
  const gains = keys.map((key, rank) => (relevant.includes(key ?? '') ? getGain(rank) : 0))
  return sum(gains) / sum(relevant.slice(0, HIT_COUNT).map((_, rank) => getGain(rank)))
}

async function scoreSearch({ admin, as }: TestWorkspace): Promise<Scores[]> {
  const documents = readJsonLines<{ key: string; title: string; text: string }>('documents.jsonl')
  const ids: string[] = []
  for (let start = 0; start < documents.length; start += NODES_PER_WRITE) {
    const nodes = documents.slice(start, start + NODES_PER_WRITE).map(({ key, title, text }) => ({
      type: 'Note',
      key,
      viewers: ['everyone'],
      fields: { title, text },
    }))
    ids.push(...(await admin.writeNodes(nodes)).ids)
  }
  const rankWithBm25 = createBm25Ranker(documents.map(({ title, text }) => `${title} ${text}`))
  const user = as('reader')
  const scores: Scores[] = []
  for (const { text, relevant } of readJsonLines<{ text: string; relevant: string[] }>(
    'queries.jsonl',
  )) {
    const scoreIndexes = (indexes: number[]): number =>
      computeNdcg(
        indexes.map((index) => documents[index]?.key),
        relevant,
      )
    const result = await user.call('search', { query: text })
    const hits = result.ok ? (result.results as SearchHit[]) : []
    scores.push({
      consult: scoreIndexes(hits.map(({ id }) => ids.indexOf(id))),
      baseline: scoreIndexes(rankWithBm25(text, HIT_COUNT)),
    })
  }
  return scores
}

async function scoreFind({ as }: TestWorkspace): Promise<Scores[]> {
  const queries = readJsonLines<{ file: string; text: string; pages: number[] }>('queries.jsonl')
  const scores: Scores[] = []
  for (const [file, fileQueries] of Map.groupBy(queries, ({ file }) => file)) {
    // One user for each file avoids the upload rate limit.
    const conversation = await as(`reader${scores.length}`).conversation()
    const { id } = await conversation.upload(new File([readFileSync(join(directory, file))], file))
    const passages: Snippet[] = []
    let cursor: unknown
    do {
      const { result, snippets } = await conversation.call('consult', { id, cursor })
      passages.push(...snippets)
      cursor = result.ok && result.next
    } while (cursor)
    const rankWithBm25 = createBm25Ranker(passages.map(({ quote }) => quote))
    for (const { text, pages } of fileQueries) {
      const scorePassages = (found: (Snippet | undefined)[]): number =>
        Number(found.slice(0, PASSAGE_COUNT).some((passage) => pages.includes(passage?.page ?? 0)))
      const { snippets } = await conversation.call('consult', { id, find: text })
      scores.push({
        consult: scorePassages(snippets),
        baseline: scorePassages(rankWithBm25(text, PASSAGE_COUNT).map((index) => passages[index])),
      })
    }
  }
  return scores
}

const hasDocuments = existsSync(join(directory, 'documents.jsonl'))
const workspace = await startWorkspace({
  configPath: new URL('../../wrangler.toml', import.meta.url),
})
try {
  const scores = await (hasDocuments ? scoreSearch : scoreFind)(workspace)
  const getMean = (name: keyof Scores): number =>
    sum(scores.map((row) => row[name])) / scores.length
  const [consult, baseline] = [getMean('consult'), getMean('baseline')]
  const metric = hasDocuments ? `nDCG@${HIT_COUNT}` : `evidence page in the first ${PASSAGE_COUNT}`
  console.log(
    `${scores.length} queries, ${metric}: Consult ${consult.toFixed(3)}, ` +
      `BM25 ${baseline.toFixed(3)}, ratio ${(consult / baseline).toFixed(2)}`,
  )
} finally {
  await workspace.stop()
}
