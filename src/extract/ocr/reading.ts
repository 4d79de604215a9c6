// Tesseract finds "words" in any texture. This separates text from that noise by confidence.
import type { OcrResult } from '../types.ts'

/** The result of one pass over an image. */
export interface Reading extends OcrResult {
  /** The characters of the reliable words. It is 0 if the image is judged to have no text. */
  score: number
}

interface Word {
  /** Identifies the paragraph and the line. */
  paragraph: string
  line: string
  left: number
  right: number
  top: number
  bottom: number
  confidence: number
  text: string
}

interface Line {
  words: Word[]
  first: Word
  /** Whether its paragraph has the long lines of running text, unlike a column of a table. */
  isProse: boolean
  text: string
}

const WORD_LEVEL = '5'
const RELIABLE_WORD = /[\p{L}\p{N}][^\s]*[\p{L}\p{N}][^\s]*[\p{L}\p{N}]|[^\0-\u2e7f]/u
const MIN_RELIABLE_CONFIDENCE = 80
const MIN_LINE_CONFIDENCE = 50
/** Without a reliable word, a line needs this confidence, as a short number does. */
const MIN_SHORT_LINE_CONFIDENCE = 75
const MIN_SCORE = 4
/** The share of all characters that must be in reliable words for an image to be mostly text. */
const MIN_RELIABLE_SHARE = 0.3
/** Lines with this many reliable characters, at a high confidence, do not arise from noise. */
const MIN_CLEAR_LINE_SCORE = 12
const MIN_CLEAR_LINE_CONFIDENCE = 88
const MIN_PROSE_WORDS_PER_LINE = 6
const MIN_ILLEGIBLE_LENGTH = 12
const ILLEGIBLE_MARKER = '[illegible]'

export const EMPTY_READING: Reading = { text: '', confidence: 0, score: 0 }

const countCharacters = (words: Word[]): number =>
  words.reduce((sum, { text }) => sum + text.length, 0)

const computeConfidence = (words: Word[]): number =>
  words.reduce((sum, { text, confidence }) => sum + text.length * confidence, 0) /
  countCharacters(words)

const computeScore = (words: Word[]): number =>
  countCharacters(
    words.filter(
      ({ text, confidence }) => confidence >= MIN_RELIABLE_CONFIDENCE && RELIABLE_WORD.test(text),
    ),
  )

const isLegible = ({ words }: Line): boolean =>
  computeConfidence(words) >=
  (computeScore(words) > 0 ? MIN_LINE_CONFIDENCE : MIN_SHORT_LINE_CONFIDENCE)

const isClear = ({ words }: Line): boolean =>
  computeScore(words) >= MIN_CLEAR_LINE_SCORE &&
  computeConfidence(words) >= MIN_CLEAR_LINE_CONFIDENCE

/** Converts Tesseract's TSV to text. In an image of mostly noise, it keeps only the clear lines. */
export function parseReading(tsv: string): Reading {
  const words = tsv.split('\n').flatMap(parseWord)
  const lines = groupLines(words)
  const isMostlyText = computeScore(words) >= countCharacters(words) * MIN_RELIABLE_SHARE
  const keptLines = new Set(lines.filter(isMostlyText ? isLegible : isClear))
  const score = computeScore([...keptLines].flatMap((line) => line.words))
  if (score < MIN_SCORE) return EMPTY_READING
  const shownLines = lines.flatMap((line) => {
    if (keptLines.has(line)) return line
    return line.text.length < MIN_ILLEGIBLE_LENGTH ? [] : { ...line, text: ILLEGIBLE_MARKER }
  })
  const confidence = Math.round(computeConfidence(shownLines.flatMap((line) => line.words)))
  return { text: joinLines(mergeTableRows(shownLines)), confidence, score }
}

function parseWord(row: string): Word | [] {
  const [level, , block, paragraph, line, , ...values] = row.split('\t')
  const [left = 0, top = 0, width = 0, height = 0, confidence = 0] = values.map(Number)
  const text = values[5]?.trim()
  if (level !== WORD_LEVEL || !text) return []
  const box = { left, top, right: left + width, bottom: top + height }
  return { paragraph: `${block}.${paragraph}`, line: `${line}`, ...box, confidence, text }
}

function groupLines(allWords: Word[]): Line[] {
  return [...Map.groupBy(allWords, ({ paragraph }) => paragraph).values()].flatMap((paragraph) => {
    const lines = [...Map.groupBy(paragraph, ({ line }) => line).values()]
    const isProse = lines.length > 1 && paragraph.length >= lines.length * MIN_PROSE_WORDS_PER_LINE
    return lines.map((words) => {
      const text = words.map((word) => word.text).join(' ')
      return { words, first: words[0] as Word, isProse, text }
    })
  })
}

/** Tesseract reads a table column by column, which separates each amount from its label. */
function mergeTableRows(lines: Line[]): Line[] {
  const rows: Line[] = []
  for (const line of lines) {
    const { left, top, bottom } = line.first
    const centerY = (top + bottom) / 2
    const isCell = !line.isProse && line.words.length < MIN_PROSE_WORDS_PER_LINE
    const row = rows.findLast(({ words, isProse }) => {
      const last = words.at(-1) as Word
      return isCell && !isProse && last.right < left && last.top < centerY && centerY < last.bottom
    })
    if (!row) rows.push({ ...line })
    else
      Object.assign(row, { words: row.words.concat(line.words), text: `${row.text} ${line.text}` })
  }
  return rows
}

function joinLines(lines: Line[]): string {
  return lines
    .filter(({ text }, index) => text !== ILLEGIBLE_MARKER || lines[index - 1]?.text !== text)
    .map(({ first, text }, index, shown) =>
      first.paragraph === shown[index - 1]?.first.paragraph ? `\n${text}` : `\n\n${text}`,
    )
    .join('')
    .replace(/(?<=\p{Ll})-\n(?=\p{Ll})/gu, '')
    .trim()
}
