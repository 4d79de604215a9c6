/** Returns the value below which `fraction` of `values` lie, or undefined if there is none. */
export const computeQuantile = (values: number[], fraction: number): number | undefined =>
  values.toSorted((left, right) => left - right)[Math.floor((values.length - 1) * fraction)]

/** As `flatMap`, which V8 runs several times slower. */
export function concatMap<Item, Result>(
  items: readonly Item[],
  getResults: (item: Item) => readonly Result[],
): Result[] {
  const results: Result[] = []
  for (const item of items) for (const result of getResults(item)) results.push(result)
  return results
}

/** Returns the fraction of `items` that `predicate` accepts, or 0 if there is none. */
export const computeRatio = <Item>(
  items: readonly Item[],
  predicate: (item: Item, index: number) => unknown,
): number => items.filter(predicate).length / (items.length || 1)

/** Returns the number of leading `items` that `isBefore` accepts, by binary search. */
export function findPartitionIndex<Item>(
  items: readonly Item[],
  isBefore: (item: Item) => boolean,
): number {
  let low = 0
  let high = items.length
  while (low < high) {
    const middle = (low + high) >>> 1
    if (isBefore(items[middle] as Item)) low = middle + 1
    else high = middle
  }
  return low
}
