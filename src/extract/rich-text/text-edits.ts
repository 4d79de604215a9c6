/** Collects replacements of ranges of `source`, in any order. */
export class TextEdits {
  readonly source: string
  #offset = 0
  #edits: { start: number; end: number; text: string }[] = []

  constructor(source: string) {
    this.source = source
  }

  replace(start: number, end: number, text: string): void {
    this.#edits.push({ start, end, text })
  }

  /**
   * Returns the edited text from the previous call's `endOffset` to this one, which no edit may
   * span. An edit inside the range of another is discarded.
   */
  apply(endOffset = Infinity): string {
    // At one offset, insertions come first, and then the longest range.
    const getRank = ({ start, end }: { start: number; end: number }): number =>
      start === end ? this.source.length + 1 : end
    this.#edits.sort((left, right) => left.start - right.start || getRank(right) - getRank(left))
    const segments: string[] = []
    for (const { start, end, text } of this.#edits) {
      if (start < this.#offset || start >= endOffset) continue
      segments.push(this.source.slice(this.#offset, start), text)
      this.#offset = end
    }
    segments.push(this.source.slice(this.#offset, endOffset))
    this.#offset = endOffset
    this.#edits = this.#edits.filter(({ start }) => start >= endOffset)
    return segments.join('')
  }
}
