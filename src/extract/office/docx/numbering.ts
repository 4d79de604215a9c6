import { findElement, getAttribute, scanElements } from '../../../common/xml.ts'
import { formatListNumber } from '../../rich-text/list-numbers.ts'
import { findValue, isEnabled, type WordProperties, type WordStyles } from './styles.ts'

// The converter counts each list instance separately, but instances of one definition share their
// counters. It also counts deleted paragraphs.

const LEVEL_COUNT = 9
const MAX_TEMPLATE_LENGTH = 100

interface Level {
  start: number
  format: string
  /** Such as `%1.%2`. */
  template: string
  styleId?: string
  /** A paragraph with a lower level index restarts this level. */
  restartLimit: number
  /** Whether all the numbers in `template` are decimal. */
  isLegal: boolean
}

interface Definition {
  levels: Map<number, Level>
  counters: (number | undefined)[]
  /** The numbering style whose definition replaces this one. */
  linkedStyleId?: string
}

interface Instance {
  definition: Definition
  levelOverrides: Map<number, Level>
  startOverrides: Map<number, number>
  usedLevels: Set<number>
}

/** Computes the number of each paragraph, as Word displays it. */
export class Numbering {
  readonly #instances = new Map<string | undefined, Instance>()

  constructor(xml: string, styles: WordStyles) {
    const definitions = new Map<string | undefined, Definition>()
    for (const element of scanElements(xml, 'abstractNum')) {
      definitions.set(getAttribute(element, 'abstractNumId'), {
        levels: parseLevels(element.content),
        counters: [],
        linkedStyleId: findValue(element.content, 'numStyleLink'),
      })
    }
    for (const element of scanElements(xml, 'num')) {
      const definition = definitions.get(findValue(element.content, 'abstractNumId'))
      if (!definition) continue
      const startOverrides = new Map<number, number>()
      for (const override of scanElements(element.content, 'lvlOverride')) {
        const start = findValue(override.content, 'startOverride')
        if (start) startOverrides.set(Number(getAttribute(override, 'ilvl')), Number(start))
      }
      this.#instances.set(getAttribute(element, 'numId') ?? '', {
        definition,
        levelOverrides: parseLevels(element.content),
        startOverrides,
        usedLevels: new Set(),
      })
    }
    for (const instance of this.#instances.values()) {
      const { listId } = styles.resolveStyle(instance.definition.linkedStyleId)
      instance.definition = this.#instances.get(listId)?.definition ?? instance.definition
    }
  }

  /** Counts a paragraph and returns its label. Returns `undefined` if it has no number. */
  countParagraph({ listId, listLevel, styleId }: WordProperties): string | undefined {
    const instance = this.#instances.get(listId)
    if (!instance) return undefined
    const { definition, levelOverrides, startOverrides, usedLevels } = instance
    const { counters } = definition
    const levels = Array.from(
      { length: LEVEL_COUNT },
      (_, index) => levelOverrides.get(index) ?? definition.levels.get(index),
    )
    const levelIndex =
      listLevel ??
      Math.max(
        0,
        levels.findIndex((level) => styleId && level?.styleId === styleId),
      )
    const level = levels[levelIndex]
    if (!level) return undefined
    const getStart = (index: number): number =>
      startOverrides.get(index) ?? levels[index]?.start ?? 1
    if (startOverrides.has(levelIndex) && !usedLevels.has(levelIndex))
      counters[levelIndex] = undefined
    usedLevels.add(levelIndex)
    counters[levelIndex] = (counters[levelIndex] ?? getStart(levelIndex) - 1) + 1
    for (const [index, otherLevel] of levels.entries()) {
      if (index < levelIndex) counters[index] ??= getStart(index)
      if (index > levelIndex && levelIndex < (otherLevel?.restartLimit ?? 0))
        counters[index] = undefined
    }
    if (level.format === 'bullet') return undefined
    return level.template.replace(/%([1-9])/g, (_, digit: string) => {
      const index = Number(digit) - 1
      const format = levels[index]?.format ?? 'decimal'
      const isDecimal = level.isLegal && format !== 'decimalZero'
      return formatListNumber(counters[index] ?? getStart(index), isDecimal ? 'decimal' : format)
    })
  }
}

function parseLevels(xml: string): Map<number, Level> {
  const entries = scanElements(xml, 'lvl').map((element): [number, Level] => {
    const { content } = element
    const index = Number(getAttribute(element, 'ilvl'))
    const level = {
      start: Number(findValue(content, 'start') ?? 1),
      format: findValue(content, 'numFmt') ?? 'decimal',
      template: (findValue(content, 'lvlText') ?? `%${index + 1}.`).slice(0, MAX_TEMPLATE_LENGTH),
      styleId: findValue(content, 'pStyle'),
      restartLimit: Number(findValue(content, 'lvlRestart') ?? index),
      isLegal: isEnabled(findElement(content, 'isLgl')),
    }
    return [index, level]
  })
  return new Map(entries)
}
