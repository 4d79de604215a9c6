import { collapseWhitespace, formatCount, truncateText } from '../../common/text/strings.ts'

const MAX_NAME_LENGTH = 255
/** Leaves room for the entry's own page number in a page's heading. */
const MAX_HEADING_PATH_LENGTH = 80
const MAX_LISTED_NAMES = 1000

/** Returns `name` as one line of bounded length. */
export const cleanEntryName = (name: string): string =>
  truncateText(collapseWhitespace(name), MAX_NAME_LENGTH) || 'unnamed'

/** Joins `names`, outermost first. A long path loses its leading segments, not its file name. */
export function formatEntryPath(names: string[]): string {
  const path = names.join('/')
  if (path.length <= MAX_HEADING_PATH_LENGTH) return path
  const separatorIndex = path.indexOf('/', path.length - MAX_HEADING_PATH_LENGTH)
  const startIndex = separatorIndex < 0 ? path.lastIndexOf('/') : separatorIndex
  return startIndex < 0 ? path : `…${path.slice(startIndex)}`
}

/** Returns the names of the first entries, followed by the count of the others. */
export function listEntryNames(entries: { name: string }[], unlistedCount = 0): string[] {
  const names = entries.slice(0, MAX_LISTED_NAMES).map(({ name }) => cleanEntryName(name))
  const otherCount = entries.length - names.length + unlistedCount
  return otherCount ? [...names, `and ${formatCount(otherCount)} more`] : names
}
