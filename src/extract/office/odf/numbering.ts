import { getAttribute, scanElements, type Tag } from '../../../common/xml.ts'
import { formatListNumber, LETTER_FORMATS } from '../../rich-text/list-numbers.ts'
import type { MarkupElement } from '../../rich-text/markup.ts'

// The converter counts an item that only wraps a deeper list, and restarts that list.

const MAX_AFFIX_LENGTH = 50

interface Level {
  format: string
  prefix: string
  suffix: string
  start: number
  /** How many levels the label shows, including this one. */
  displayedCount: number
}

export interface ListState {
  /** Sparse: a level with bullets is absent. */
  levels: Level[]
  counters: (number | undefined)[]
  levelIndex: number
}

/** Computes the label of each list item in a text document. */
export class Numbering {
  readonly #styles = new Map<string | undefined, Level[]>()
  readonly #countersById = new Map<string, ListState['counters']>()
  readonly #countersByStyle = new Map<string | undefined, ListState['counters']>()

  constructor(...xmlParts: string[]) {
    for (const style of xmlParts.flatMap((xml) => [...scanElements(xml, 'list-style')])) {
      const levels: Level[] = []
      for (const tag of scanElements(style.content, 'list-level-style-number')) {
        levels[Number(getAttribute(tag, 'level')) - 1] = parseLevel(tag)
      }
      this.#styles.set(getAttribute(style, 'name'), levels)
    }
  }

  startList(list: MarkupElement<unknown>, outerList: ListState | undefined): ListState {
    if (outerList) return { ...outerList, levelIndex: outerList.levelIndex + 1 }
    const styleName = list.getAttribute('style-name')
    const isContinued = list.getAttribute('continue-numbering') === 'true'
    const counters =
      this.#countersById.get(list.getAttribute('continue-list') ?? '') ??
      (isContinued ? this.#countersByStyle.get(styleName) : undefined) ??
      []
    const id = list.getAttribute('id')
    if (id) this.#countersById.set(id, counters)
    this.#countersByStyle.set(styleName, counters)
    return { levels: this.#styles.get(styleName) ?? [], counters, levelIndex: 0 }
  }
}

/** Counts `item`, and returns its label. Returns `undefined` if it has no number. */
export function countItem(
  item: MarkupElement<unknown>,
  { levels, counters, levelIndex }: ListState,
): string | undefined {
  const getStart = (index: number): number => levels[index]?.start ?? 1
  const number = Number(
    item.getAttribute('start-value') ?? (counters[levelIndex] ?? getStart(levelIndex) - 1) + 1,
  )
  counters.length = levelIndex
  for (let index = 0; index < levelIndex; index++) counters[index] ??= getStart(index)
  counters.push(number)
  const level = levels[levelIndex]
  if (!level) return undefined
  const numbers = counters.map((count = 1, index) =>
    formatListNumber(count, levels[index]?.format ?? 'none'),
  )
  return (
    level.prefix + numbers.slice(-level.displayedCount).filter(Boolean).join('.') + level.suffix
  )
}

function parseLevel(tag: Tag): Level {
  const format = getAttribute(tag, 'num-format')
  return {
    format: format ? (LETTER_FORMATS.get(format) ?? 'decimal') : 'none',
    prefix: getAttribute(tag, 'num-prefix')?.slice(0, MAX_AFFIX_LENGTH) ?? '',
    suffix: getAttribute(tag, 'num-suffix')?.slice(0, MAX_AFFIX_LENGTH) ?? '',
    start: Number(getAttribute(tag, 'start-value') ?? 1),
    displayedCount: Number(getAttribute(tag, 'display-levels')) || 1,
  }
}
