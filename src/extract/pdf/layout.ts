import { measureGap } from './geometry.ts'
import { LINE_END_HYPHEN } from './glyphs.ts'
import { positionValues } from './labels.ts'
import { buildPhrases, createPhrase, type Phrase } from './lines.ts'
import { splitIntoRegions } from './regions.ts'
import type { Rules } from './rules.ts'
import { findAlignedTables } from './tables/aligned.ts'
import { TableContinuation } from './tables/continuation.ts'
import { findRuledTables } from './tables/ruled.ts'
import { formatTable, type Table } from './tables/table.ts'
import { joinWords, type Word } from './words.ts'

/** Bounds the time and the memory of one page. A dense page has a few thousand words. */
const MAX_WORD_COUNT = 30_000
/** The most that two baselines of one line differ, in ems. */
const MAX_LINE_SHIFT = 0.6

/**
 * Returns `words` as text in drawing order, except that a table becomes Markdown and a value moves
 * next to its label. A word of `checkboxes` or `fields` is omitted if it has no label or cell.
 */
export function layOutText(
  words: Word[],
  checkboxes: Word[],
  fields: Word[],
  rules: Rules,
  continuation = new TableContinuation(),
): string {
  if (words.length > MAX_WORD_COUNT) return joinWords(words, '\n')
  const phrases = buildPhrases(words, rules.vertical)
  const overlays = new Set(
    [...checkboxes, ...fields].map((word, index) => createPhrase([word], phrases.length + index)),
  )
  const tables = findRuledTables([...phrases, ...overlays], rules)
  const tablesByWord = new Map<Word, Table>()
  const registerTable = (table: Table): void => {
    for (const phrase of table.phrases)
      for (const word of phrase.words) tablesByWord.set(word, table)
  }
  tables.forEach(registerTable)
  const isOutsideTables = ({ words }: Phrase): boolean => !tablesByWord.has(words[0] as Word)
  const regions = splitIntoRegions(phrases)
  distributeOverlays(regions, overlays)
  const orderedPhrases = regions.flatMap((region) => {
    const alignedTables = findAlignedTables(region.filter(isOutsideTables), rules)
    alignedTables.forEach(registerTable)
    return positionValues(region, overlays, isOutsideTables)
  })
  continuation.addPage([...new Set(tablesByWord.values())], phrases.filter(isOutsideTables))
  return formatPhrases(orderedPhrases, tablesByWord)
}

/** Appends each of `overlays` to the region that has the nearest phrase. */
function distributeOverlays(regions: Phrase[][], overlays: Set<Phrase>): void {
  const targets = [...overlays].map((overlay) => {
    if (regions.length === 1) return regions[0]
    const distances = regions.map((region) =>
      region.reduce(
        (minimum, phrase) => Math.min(minimum, measureDistance(overlay, phrase)),
        Infinity,
      ),
    )
    return regions[distances.indexOf(Math.min(...distances))]
  })
  for (const [index, overlay] of [...overlays].entries()) targets[index]?.push(overlay)
}

/** A label is more often beside its value than above it, so vertical distance weighs more. */
const measureDistance = (first: Phrase, second: Phrase): number =>
  Math.max(0, measureGap(first, second)) + 10 * Math.abs(first.baseline - second.baseline)

/** PDFium's line breaks are unreliable beside a phrase of another size, or one that has moved. */
function chooseSeparator(previous: Phrase, next: Phrase): string {
  const { separator, isRotated } = next.words[0] as Word
  if (isRotated || previous.words[0]?.isRotated || previous.text.endsWith(LINE_END_HYPHEN))
    return separator
  const shift = Math.abs(next.baseline - previous.baseline) / Math.max(previous.size, next.size)
  if (shift > MAX_LINE_SHIFT) return separator && '\n'
  return separator === '\n' && measureGap(previous, next) > -next.size ? ' ' : separator
}

/** Writes each table where its first phrase is drawn. */
function formatPhrases(phrases: Phrase[], tablesByWord: Map<Word, Table>): string {
  const blocks: string[] = []
  const writtenTables = new Set<Table>()
  let text = ''
  let previous: Phrase | undefined
  for (const phrase of phrases) {
    const firstWord = phrase.words[0] as Word
    const table = tablesByWord.get(firstWord)
    if (!table) {
      if (text) text += previous ? chooseSeparator(previous, phrase) : '\n'
      text += phrase.text
    } else if (!writtenTables.has(table)) {
      writtenTables.add(table)
      blocks.push(text, formatTable(table))
      text = ''
    }
    previous = table ? undefined : phrase
  }
  return [...blocks, text].filter(Boolean).join('\n\n')
}
