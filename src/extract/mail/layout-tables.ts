import { Parser } from 'htmlparser2'

const TABLE_TAGS = new Set(['table', 'thead', 'tbody', 'tfoot', 'tr', 'td', 'th'])

interface Table {
  hasNestedTable: boolean
  rowCount: number
  cellCount: number
}

/**
 * Mail is laid out with nested tables, which Markdown cannot express. Returns `html` with the tags
 * of every table that holds no data renamed to `div`.
 */
export function flattenLayoutTables(html: string): string {
  const openTables: Table[] = []
  const tags: { table: Table; name: string; offset: number }[] = []
  const recordTag = (name: string, prefix: string): void => {
    const table = openTables.at(-1)
    const offset = parser.startIndex + prefix.length
    if (table && html.slice(offset, offset + name.length).toLowerCase() === name)
      tags.push({ table, name, offset })
  }
  const parser = new Parser({
    onopentag(name, _attributes, isImplied) {
      if (!TABLE_TAGS.has(name) || isImplied) return
      const table = openTables.at(-1)
      if (name === 'table') {
        if (table) table.hasNestedTable = true
        openTables.push({ hasNestedTable: false, rowCount: 0, cellCount: 0 })
      } else if (table && name === 'tr') table.rowCount++
      else if (table && (name === 'td' || name === 'th')) table.cellCount++
      recordTag(name, '<')
    },
    onclosetag(name, isImplied) {
      if (TABLE_TAGS.has(name) && !isImplied) recordTag(name, '</')
      if (name === 'table') openTables.pop()
    },
  })
  parser.end(html)
  let result = ''
  let copiedLength = 0
  for (const { table, name, offset } of tags) {
    if (!isLayout(table)) continue
    result += `${html.slice(copiedLength, offset)}div`
    copiedLength = offset + name.length
  }
  return result + html.slice(copiedLength)
}

const isLayout = ({ hasNestedTable, rowCount, cellCount }: Table): boolean =>
  hasNestedTable || rowCount < 2 || cellCount <= rowCount
