import { markScript, type Script } from '../../common/text/inline-notation.ts'
import { findPartitionIndex } from './arrays.ts'
import { computeBounds, measureGap } from './geometry.ts'
import { joinWords, type Word } from './words.ts'

// Distances are in ems of the base text.
const MAX_SCRIPT_SIZE = 0.88
const MIN_SCRIPT_SIZE = 0.4
const MIN_SUPERSCRIPT_RISE = 0.18
const MAX_SUPERSCRIPT_RISE = 0.7
const MIN_SUBSCRIPT_DROP = 0.08
const MAX_SUBSCRIPT_DROP = 0.45
const MAX_SCRIPT_GAP = 0.6
const MAX_TOUCHING_GAP = 0.15
const MAX_SCRIPT_LENGTH = 24
const MAX_DETACHED_LENGTH = 10
const MAX_BASE_CANDIDATE_COUNT = 200
const MAX_STRIKE_OVERHANG = 0.8

/** Returns `words` with each superscript that is drawn apart from its base word moved beside it. */
export function moveDetachedScripts(words: Word[]): Word[] {
  const scriptsByBase = new Map<Word, Word[]>()
  let sortedWords: Word[] | undefined
  let maxSize = 0
  for (const [index, word] of words.entries()) {
    // Producers draw such scripts after the text that they belong to.
    maxSize = Math.max(maxSize, word.size)
    if (word.size > MAX_SCRIPT_SIZE * maxSize || word.text.length > MAX_DETACHED_LENGTH) continue
    const isAttached = (other: Word | undefined): boolean =>
      other !== undefined &&
      measureGap(word, other) < word.size &&
      Math.abs(other.baseline - word.baseline) < other.size * MAX_SUPERSCRIPT_RISE
    if (isAttached(words[index - 1]) || isAttached(words[index + 1])) continue
    sortedWords ??= words.toSorted((upper, lower) => upper.baseline - lower.baseline)
    const base = findBase(word, sortedWords)
    if (base) scriptsByBase.getOrInsertComputed(base, () => []).push(word)
  }
  if (scriptsByBase.size === 0) return words
  // A word that is itself a base stays where it is.
  for (const [base, scripts] of scriptsByBase)
    scriptsByBase.set(
      base,
      scripts.filter((script) => !scriptsByBase.has(script)),
    )
  const movedWords = new Set([...scriptsByBase.values()].flat())
  return words.flatMap((word) => {
    if (movedWords.has(word)) return []
    const scripts = scriptsByBase.get(word)
    return scripts ? [word, ...scripts].sort((first, second) => first.left - second.left) : word
  })
}

/** Prefers the word before `script` to the word after it. */
function findBase(script: Word, sortedWords: Word[]): Word | undefined {
  const findIndex = (drop: number): number =>
    findPartitionIndex(
      sortedWords,
      ({ baseline }) => baseline < script.baseline + drop * script.size,
    )
  const start = findIndex(MIN_SUPERSCRIPT_RISE)
  const candidates = sortedWords
    .slice(start, Math.min(findIndex(1), start + MAX_BASE_CANDIDATE_COUNT))
    .filter(
      (word) => classifyScript(script, word, true) && measureGap(script, word) > -0.3 * script.size,
    )
  return candidates.find((word) => word.left < script.left) ?? candidates[0]
}

/** Marks superscripts and subscripts, and moves them to the baseline of their base word. */
export function markScripts(words: Word[]): void {
  for (let start = 0; start < words.length; start++) {
    const first = words[start] as Word
    const previous = words[start - 1]
    if (previous?.baseline === first.baseline) continue
    const end = findScriptEnd(words, start)
    const last = words[end - 1] as Word
    const next = words[end]
    const suffixKind = previous && classifyScript(first, previous)
    const kind = suffixKind ?? (next && classifyScript(last, next, true))
    const base = suffixKind ? previous : next
    if (!kind || !base) continue
    const scriptWords = words.slice(start, end)
    const text = joinWords(scriptWords)
    if (text.length > MAX_SCRIPT_LENGTH) continue
    // PDFium starts a new line where the baseline shifts.
    if (suffixKind) first.separator = chooseSeparator(base, first)
    if (next && Math.abs(next.baseline - base.baseline) < MIN_SUPERSCRIPT_RISE * base.size) {
      next.separator = suffixKind ? chooseSeparator(last, next) : ' '
    }
    for (const word of scriptWords) {
      if (word !== first) word.separator = ''
      Object.assign(word, { text: '', baseline: base.baseline, size: base.size })
    }
    first.text = /[\p{L}\p{N}]/u.test(text) ? markScript(text, kind, previous?.text ?? '') : text
    start = end - 1
  }
}

function findScriptEnd(words: Word[], start: number): number {
  const { baseline, size } = words[start] as Word
  let end = start + 1
  for (let word = words[end]; word; word = words[++end]) {
    if (Math.abs(word.baseline - baseline) > MIN_SUBSCRIPT_DROP * size) break
    if (measureGap(words[end - 1] as Word, word) > size || end - start > MAX_SCRIPT_LENGTH) break
  }
  return end
}

function classifyScript(word: Word, base: Word, isPrefix = false): Script | undefined {
  const rise = (base.baseline - word.baseline) / base.size
  if (rise > MAX_SUPERSCRIPT_RISE || rise < -MAX_SUBSCRIPT_DROP) return undefined
  const gap = measureGap(word, base) / base.size
  if (word.isRotated || base.isRotated || gap > MAX_SCRIPT_GAP) return undefined
  const scale = word.size / base.size
  const isSmall = scale <= MAX_SCRIPT_SIZE && scale >= MIN_SCRIPT_SIZE
  // A raised number of full size counts only where it would join the word before it.
  const isJoinedNumber =
    !isPrefix && scale <= 1 && gap <= MAX_TOUCHING_GAP && /^[-−]?\d{1,3}$/.test(word.text)
  if (rise >= MIN_SUPERSCRIPT_RISE && (isSmall || isJoinedNumber)) return 'superscript'
  const isLowered = rise <= -MIN_SUBSCRIPT_DROP && gap <= MAX_TOUCHING_GAP
  return isLowered && isSmall && !isPrefix ? 'subscript' : undefined
}

const chooseSeparator = (first: Word, second: Word): '' | ' ' =>
  measureGap(first, second) > MAX_TOUCHING_GAP * Math.max(first.size, second.size) ? ' ' : ''

/** Encloses text in `~~` if a rule passes through it and ends with it, as for a deletion. */
export function markStruckText(words: Word[]): void {
  const struckWords = words.filter((word) => word.strike)
  for (const [rule, run] of Map.groupBy(struckWords, (word) => word.strike)) {
    const [first, last] = [run[0] as Word, run.at(-1) as Word]
    const { left, right } = computeBounds(run)
    const overhang = rule ? Math.max(left - rule.start, rule.end - right) : Infinity
    if (overhang > MAX_STRIKE_OVERHANG * first.size) continue
    if (!/[\p{L}\p{N}]/u.test(joinWords(run))) continue
    first.text = `~~${first.text}`
    last.text += '~~'
  }
}
