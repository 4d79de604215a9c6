import { formatCount, truncateText } from '../../common/text/strings.ts'

const MAX_EXAMPLES = 3
const MAX_EXAMPLE_LENGTH = 40

/** Counts occurrences, and keeps the first few distinct examples for a note. */
export class ExampleCounter {
  count = 0
  readonly #examples = new Set<string>()
  #hasMoreExamples = false

  addExample(example: string): void {
    this.count++
    if (this.#examples.size < MAX_EXAMPLES) this.#examples.add(example)
    else this.#hasMoreExamples ||= !this.#examples.has(example)
  }

  /** Returns `${subject}: 2 (a, b).`, or no note if the count is zero. */
  formatNotes(subject: string): string[] {
    if (!this.count) return []
    const examples = [...this.#examples, ...(this.#hasMoreExamples ? ['…'] : [])]
    return [`${subject}: ${formatCount(this.count)} (${examples.join(', ')}).`]
  }
}

export const quoteExample = (text: string): string => `'${truncateText(text, MAX_EXAMPLE_LENGTH)}'`
