import { getRoot, splitWords, stemWord } from './analyzer.ts'
import type { Term } from './query.ts'

const ALPHABETS = [
  'abcdefghijklmnopqrstuvwxyz',
  'абвгдежзиклмнопрстуфхцчшщъыьэюя',
  'αβγδεζηθικλμνξοπρστυφχψω',
]
const MAX_TYPO_WORD_LENGTH = 30

/**
 * Returns the spellings that are one edit away from `term` within its root, if it is a word. An
 * edit after the root needs none, because the `related` term matches it.
 */
export function createTypoTerm({ text, phrases, isRequired }: Term): Term | undefined {
  const [word = '', secondWord] = splitWords(text)
  const alphabet = ALPHABETS.find((letters) =>
    [...word].every((letter) => letters.includes(letter)),
  )
  const root = getRoot(word)
  if (isRequired || secondWord || !alphabet || !root || word.length > MAX_TYPO_WORD_LENGTH) return
  const variants = [...root].flatMap((letter, index) => {
    const [head, tail] = [word.slice(0, index), word.slice(index + 1)]
    const edits = [...alphabet].flatMap((other) => [other, other + letter])
    const transposed = head + tail.charAt(0) + letter + tail.slice(1)
    return [transposed, ...['', ...edits].map((edit) => head + edit + tail)]
  })
  const tokens = new Set(variants.map(stemWord)).difference(new Set(phrases[0]))
  return { kind: 'typo', text, phrases: Array.from(tokens, (token) => [token]) }
}
