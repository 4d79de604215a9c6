// Pseudo-relevance feedback within one window of hits. A relevant text often shares more vocabulary
// with the best hits than with the query.
import { countTokens } from './analyzer.ts'

type Vector = Map<string, number>

const FEEDBACK_TEXT_COUNT = 4
const SIMILARITY_WEIGHT = 5
/** Keeps a near copy of a good hit from overtaking texts that match the query far better. */
const MAX_FACTOR = 2

/** Returns unit vectors of TF-IDF weights, with the document frequencies of these texts. */
function createVectors(tokenLists: string[][]): Vector[] {
  const vectors = tokenLists.map(countTokens)
  const frequencies = countTokens(vectors.flatMap((vector) => [...vector.keys()]))
  for (const vector of vectors) {
    let sumOfSquares = 0
    for (const [token, count] of vector) {
      const weight =
        (1 + Math.log(count)) * Math.log(vectors.length / (frequencies.get(token) ?? 1))
      vector.set(token, weight)
      sumOfSquares += weight ** 2
    }
    for (const [token, weight] of vector) vector.set(token, weight / Math.sqrt(sumOfSquares || 1))
  }
  return vectors
}

function computeCosine(first: Vector, second: Vector): number {
  let product = 0
  for (const [token, weight] of first) product += weight * (second.get(token) ?? 0)
  return product
}

/** Returns a factor for the score of each text: more than 1 if it resembles the first few. */
export function computeFeedbackFactors(bestFirst: string[][]): number[] {
  const vectors = createVectors(bestFirst)
  return vectors.map((vector, index) => {
    // A question with one answer usually has it first already.
    if (index === 0) return MAX_FACTOR
    const others = vectors.slice(0, FEEDBACK_TEXT_COUNT).filter((other) => other !== vector)
    const similarity =
      others.reduce((sum, other) => sum + computeCosine(vector, other), 0) / others.length
    return Math.min(MAX_FACTOR, 1 + SIMILARITY_WEIGHT * similarity)
  })
}
