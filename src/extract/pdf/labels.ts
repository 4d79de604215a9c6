import { CHECKED, UNCHECKED } from '../../common/text/placeholders.ts'
import { findPartitionIndex } from './arrays.ts'
import { isOverlapping, measureGap } from './geometry.ts'
import {
  groupIntoLines,
  isLayoutPhrase,
  isLongPhrase,
  isRightToLeft,
  type Line,
  type Phrase,
} from './lines.ts'

// Distances are in ems.
const MIN_PASS_JUMP = 1
const MAX_PARAGRAPH_PITCH = 1.55
const MAX_CAPTION_DISTANCE = 2.6
const MAX_CAPTION_OFFSET = 1.5
const MAX_CHECKBOX_GAP = 2.5
const MAX_SCANNED_PHRASE_COUNT = 50

/** Where a value belongs in the reading order. */
interface Anchor {
  phrase: Phrase
  side: 'before' | 'after'
}

/**
 * Moves each value that is drawn after the rest of its form next to its label. `phrases` are in
 * drawing order, and `overlays` are values that are not page text, such as form fields. Only the
 * phrases that `isMovable` accepts are values or labels.
 */
export function positionValues(
  phrases: Phrase[],
  overlays: Set<Phrase>,
  isMovable: (phrase: Phrase) => boolean,
): Phrase[] {
  const movablePhrases = phrases.filter(isMovable)
  const passes = numberPasses(movablePhrases, overlays)
  if (!passes.get(movablePhrases.at(-1) as Phrase))
    return phrases.filter((phrase) => !overlays.has(phrase) || !isMovable(phrase))
  const finder = new AnchorFinder(movablePhrases, passes, overlays)
  const anchors = new Map<Phrase, Anchor>()
  for (const phrase of movablePhrases) {
    const anchor = passes.get(phrase) ? finder.findAnchor(phrase) : undefined
    if (anchor) anchors.set(phrase, anchor)
  }
  const valuesByLabel = Map.groupBy(anchors.keys(), (value) => anchors.get(value)?.phrase)
  const result: Phrase[] = []
  const appendPhrase = (phrase: Phrase): void => {
    const values = groupIntoLines(valuesByLabel.get(phrase) ?? []).flatMap((line) => line.phrases)
    for (const value of values) if (anchors.get(value)?.side === 'before') appendPhrase(value)
    result.push(phrase)
    for (const value of values) if (anchors.get(value)?.side === 'after') appendPhrase(value)
  }
  for (const phrase of phrases) {
    const isUnlabelled = overlays.has(phrase) && isMovable(phrase)
    if (!anchors.has(phrase) && !isUnlabelled) appendPhrase(phrase)
  }
  for (const [index, phrase] of result.entries()) {
    const isMoved = anchors.has(phrase) || anchors.has(result[index - 1] as Phrase)
    if (isMoved && phrase.words[0]) phrase.words[0].separator = ' '
  }
  return result
}

/** A pass is a run of phrases down the page. The next starts where drawing moves back up. */
function numberPasses(phrases: Phrase[], overlays: Set<Phrase>): Map<Phrase, number> {
  let pass = 0
  return new Map(
    phrases.map((phrase, index) => {
      const previous = phrases[index - 1] ?? phrase
      const isUpward = previous.baseline - phrase.baseline > MIN_PASS_JUMP * phrase.size
      if (overlays.has(phrase) ? !overlays.has(previous) : isUpward) pass++
      return [phrase, pass]
    }),
  )
}

class AnchorFinder {
  readonly #passes: Map<Phrase, number>
  readonly #overlays: Set<Phrase>
  readonly #lines: Line[]
  /** The phrases that are drawn directly above or below the next or previous one. */
  readonly #stackedPhrases = new Set<Phrase>()

  constructor(phrases: Phrase[], passes: Map<Phrase, number>, overlays: Set<Phrase>) {
    this.#passes = passes
    this.#overlays = overlays
    this.#lines = groupIntoLines(phrases.filter(({ words }) => !words[0]?.isRotated))
    for (const [index, lower] of phrases.entries()) {
      const upper = phrases[index - 1]
      const pitch = upper ? (lower.baseline - upper.baseline) / lower.size : 0
      if (upper && pitch > 0.5 && pitch < MAX_PARAGRAPH_PITCH && isOverlapping(upper, lower)) {
        this.#stackedPhrases.add(upper).add(lower)
      }
    }
  }

  findAnchor(value: Phrase): Anchor | undefined {
    if (!isLayoutPhrase(value)) return undefined
    const isOverlay = this.#overlays.has(value)
    const neighbors = this.#findEarlierPhrases(value, 0.6, -0.6)
    const left = neighbors.findLast((phrase) => phrase.left < value.left)
    const right = neighbors.find((phrase) => phrase.left >= value.left)
    // A box that follows its label, as in "Yes ☐   No ☐", is closer to the text on its left.
    const maxGap = Math.min(
      MAX_CHECKBOX_GAP * value.size,
      left && !left.text.endsWith(':') ? measureGap(left, value) + 0.3 * value.size : Infinity,
    )
    const isNearRight = right && measureGap(value, right) < maxGap
    const isMirrored = right && isRightToLeft(right.text)
    if (isMirrored && (isOverlay || right.text.includes(':')))
      return { phrase: right, side: 'after' }
    if (!isOverlay && this.#isInRow(value)) return undefined
    const isCheckbox = isOverlay && (value.text === CHECKED || value.text === UNCHECKED)
    if (right && isNearRight && isCheckbox) return { phrase: right, side: 'before' }
    if (left && /[:_]$/.test(left.text)) return { phrase: left, side: 'after' }
    if (!isOverlay && this.#stackedPhrases.has(value)) return undefined
    if (right && isOverlay && isNearRight && !left) return { phrase: right, side: 'before' }
    const caption = this.#findEarlierPhrases(value, MAX_CAPTION_DISTANCE, 0.6).findLast(
      (phrase) => Math.abs(phrase.left - value.left) < MAX_CAPTION_OFFSET * value.size,
    )
    const isCaptionEarlier = caption && (!left || this.#getPass(caption) < this.#getPass(left))
    const label = isCaptionEarlier ? caption : left
    if (!label) return undefined
    const isParagraphLine = this.#stackedPhrases.has(label)
    // The headings of adjacent columns are long, and have the same font.
    const isHeading = isLongPhrase(value) && value.words[0]?.font === label.words[0]?.font
    return (isParagraphLine || isHeading) && !isOverlay
      ? undefined
      : { phrase: label, side: 'after' }
  }

  #getPass(phrase: Phrase): number {
    return this.#passes.get(phrase) ?? 0
  }

  /** Whether `value` is drawn together with a label or a sentence on its line. */
  #isInRow(value: Phrase): boolean {
    return this.#findPhrases(value, 0.6, -0.6).some(
      (phrase) =>
        Math.abs(phrase.order - value.order) === 1 &&
        (isLongPhrase(phrase) ||
          phrase.words[0]?.isLeader ||
          (phrase.left < value.left ? phrase : value).text.endsWith(':')),
    )
  }

  #findEarlierPhrases(value: Phrase, maxRise: number, minRise: number): Phrase[] {
    const pass = this.#getPass(value)
    return this.#findPhrases(value, maxRise, minRise).filter((other) => this.#getPass(other) < pass)
  }

  /**
   * Returns the phrases whose baseline is from `maxRise` to `minRise` ems above that of `value`.
   */
  #findPhrases({ baseline, size }: Phrase, maxRise: number, minRise: number): Phrase[] {
    const start = findPartitionIndex(
      this.#lines,
      (line) => line.baseline < baseline - maxRise * size,
    )
    const end = findPartitionIndex(this.#lines, (line) => line.baseline < baseline - minRise * size)
    return this.#lines
      .slice(start, Math.min(end, start + MAX_SCANNED_PHRASE_COUNT))
      .flatMap((line) => line.phrases.slice(0, MAX_SCANNED_PHRASE_COUNT))
  }
}
