/** Returns the first of the sorted `ranges` that ends after `value`. */
export function findRange<Item extends { end: number }>(
  ranges: Item[],
  value: number,
): Item | undefined {
  let low = 0
  let high = ranges.length
  while (low < high) {
    const middle = (low + high) >> 1
    if ((ranges[middle]?.end ?? 0) > value) high = middle
    else low = middle + 1
  }
  return ranges[low]
}
