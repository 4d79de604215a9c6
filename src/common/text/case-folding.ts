// Letters that share a folded form with others, but are not the upper case of that form.
const IRREGULAR_LETTERS = 'ßẞİıςµǅǈǋǲ'

/** Bounds the SQL that folds a text, which has one call per letter. */
export const MAX_FOLDED_LETTERS = 60

// The round trip through upper case maps ς to σ, and ß to ss. İ would gain a combining dot.
const foldLetter = (letter: string): string =>
  letter === 'İ' ? 'i' : letter.toLowerCase().toUpperCase().toLowerCase()

/** Returns a form of `text` that is the same for every letter case. */
export const foldCase = (text: string): string => Array.from(text, foldLetter).join('')

/** Returns `text`, and its forms with composed and decomposed accents. SQLite cannot normalize. */
export const listUnicodeForms = (text: string): string[] => [
  ...new Set([text, text.normalize('NFC'), text.normalize('NFD')]),
]

/** Returns each non-ASCII letter that must be folded in another text to compare it with `text`. */
export function listFoldedLetters(text: string): string[] {
  const forms = listUnicodeForms(text).join('')
  const folded = foldCase(forms)
  const foldedLetters = new Set(folded)
  return [...new Set(forms + folded.toUpperCase() + IRREGULAR_LETTERS)].filter((letter) => {
    const replacement = foldLetter(letter)
    const isRelevant = [...replacement].some((character) => foldedLetters.has(character))
    return letter > '\x7f' && replacement !== letter && isRelevant
  })
}
