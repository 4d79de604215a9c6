import { ExampleCounter, quoteExample } from './notes.ts'

/** Enough for a column of categories. */
const MAX_VALUES = 100
const MAX_VALUE_LENGTH = 50

const normalizeVariant = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\s+|[.,;]$/g, '')

/** Finds the values of a text column that `=` and GROUP BY separate, such as `East` and `EAST`. */
export class TextVariantDetector {
  readonly #values = new Set<string>()

  addValue(text: string): void {
    const values = this.#values
    if (values.size === MAX_VALUES || text.length > MAX_VALUE_LENGTH || values.has(text)) return
    // A substring would keep its whole chunk of the file in memory.
    values.add(structuredClone(text))
  }

  listNotes(): string[] {
    const counter = new ExampleCounter()
    for (const variants of Map.groupBy(this.#values, normalizeVariant).values()) {
      if (variants.length > 1)
        counter.addExample(variants.slice(0, 2).map(quoteExample).join(' and '))
    }
    return counter.formatNotes('Values with several spellings, which = and GROUP BY separate')
  }
}
