import { DatabaseSync } from 'node:sqlite'

const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' })

const splitWords = (text: string): string[] =>
  [...segmenter.segment(text)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []))

/** Returns SQLite's BM25 over `texts`: a function from a query to text indexes, best first. */
export function createBm25Ranker(texts: string[]): (query: string, limit: number) => number[] {
  const database = new DatabaseSync(':memory:')
  database.exec(
    `CREATE VIRTUAL TABLE texts
      USING fts5 (text, tokenize = 'porter unicode61 remove_diacritics 2')`,
  )
  const insert = database.prepare('INSERT INTO texts (rowid, text) VALUES (?, ?)')
  for (const [index, text] of texts.entries()) insert.run(index, splitWords(text).join(' '))
  const select = database.prepare(
    'SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?',
  )
  return (query, limit) => {
    const match = splitWords(query).map((word) => `"${word.replaceAll('"', '""')}"`)
    return select.all(match.join(' OR '), limit).map(({ rowid }) => Number(rowid))
  }
}
