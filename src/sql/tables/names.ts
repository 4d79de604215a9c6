import { collapseWhitespace, truncateText } from '../../common/text/strings.ts'

const MAX_NAME_LENGTH = 100
const KEY_WORDS =
  'id|key|code|sku|zip|postcode|plz|phone|tel|fax|mobile|no|nr|num|number|nummer|ref|reference|' +
  'iban|ean|upc|isbn|version|^year|fiscal year|#'
/** `Invoice no.` names a key, and `Number of items` does not. */
const KEY_HEADING = new RegExp(`(?:^|[^\\p{L}])(?:${KEY_WORDS})[.:]?$`, 'iu')

/** `Order date` names a date, and `Sales to date` does not. */
const DATE_HEADING = /(?:^|[^\p{L}])(?<!to[ _-])(?:date|fecha)$|datum$/iu

/** Whether `heading` names a column of identifiers, which are not quantities. */
export const isKeyHeading = (heading: string): boolean => KEY_HEADING.test(splitCamelCase(heading))

export const isDateHeading = (heading: string): boolean =>
  DATE_HEADING.test(splitCamelCase(heading))

const splitCamelCase = (text: string): string => text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')

export const quoteIdentifier = (name: string): string => `"${name.replaceAll('"', '""')}"`

/** Assigns the names of one SQL namespace, which is case-insensitive. */
export class NameRegistry {
  readonly #usedNames = new Set<string>()
  readonly #suffixesByName = new Map<string, number>()

  /** Returns `text` as one line, or `fallback` if it is blank. A repeated name gets `_2`, `_3`. */
  assignName(text: string, fallback = ''): string {
    const base = truncateText(collapseWhitespace(text).normalize(), MAX_NAME_LENGTH) || fallback
    let suffix = this.#suffixesByName.get(base) ?? 1
    let name = base
    while (this.#usedNames.has(name.toLowerCase())) name = `${base}_${++suffix}`
    this.#suffixesByName.set(base, suffix)
    this.#usedNames.add(name.toLowerCase())
    return name
  }
}
