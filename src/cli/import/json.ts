import { quoteName } from '../../common/text/strings.ts'
import { formatSuggestion } from '../../common/text/suggestions.ts'
import type { HeadingPredicate } from '../../tabular/header.ts'
import {
  flattenRecord,
  getRecordCell,
  isJsonObject,
  type JsonValue,
  parseJsonValues,
  type RootObjectSummary,
  scanRootObject,
} from '../../tabular/json.ts'
import { readLines } from '../../tabular/lines.ts'
import { CommandError } from '../errors.ts'
import { normalizeName } from './options.ts'
import type { Table, TableOptions } from './table.ts'
import { openText } from './text.ts'

const MAX_COLUMNS = 10_000
const ERROR_LIST_NAME = /error|warning|message/i
const JSON_LINES_START = /^\s*\{.*\}\s*\n\{/

/** Opens an array of records, a sequence of records, or an object that has such an array. */
export async function openJsonTable(
  path: string,
  isHeading: HeadingPredicate,
  options: TableOptions,
): Promise<Table> {
  const { streamText, fileErrors, encodingWarnings, hasInvalidBytes } = await openText(
    path,
    options.encoding,
  )
  let prefix = ''
  for await (prefix of streamText()) if (prefix.trim()) break
  const isArray = prefix.trimStart().startsWith('[')
  const mayBeWrapped = !isArray && /\.json$/i.test(path) && !JSON_LINES_START.test(prefix)
  const listName = mayBeWrapped
    ? findRecordList(path, await scanRootObject(streamText()), isHeading, options)
    : undefined

  async function* readRecords(): AsyncGenerator<JsonValue> {
    const depth = listName === undefined ? Number(isArray) : 2
    let lastParsedLine = 0
    for await (const record of parseJsonValues(path, streamText(), depth, fileErrors)) {
      lastParsedLine = record.line
      if (listName === undefined || record.propertyName === listName) yield record
    }
    if (!fileErrors.size || isArray || mayBeWrapped) return
    // In JSON Lines, the lines after a syntax error can be parsed independently.
    let line = 0
    for await (const text of readLines(streamText())) {
      if (++line <= lastParsedLine) continue
      for await (const record of parseJsonValues(path, [text], 0, new Set()))
        yield { ...record, line }
    }
  }

  const columns = await collectColumns(path, readRecords())
  return {
    columns,
    fileErrors,
    encodingWarnings,
    hasInvalidBytes,
    async *readRows() {
      let recordNumber = 0
      for await (const { line, value } of readRecords()) {
        recordNumber++
        const cells = flattenRecord(value)
        yield {
          location:
            recordNumber === line ? `line ${line}` : `line ${line} (record ${recordNumber})`,
          cells: columns.map((column) => getRecordCell(cells, column)),
          error: isJsonObject(value) ? undefined : 'It is not a JSON object.',
        }
      }
    },
  }
}

async function collectColumns(path: string, records: AsyncIterable<JsonValue>): Promise<string[]> {
  const columns = new Set<string>()
  for await (const { value } of records) {
    for (const column of flattenRecord(value).keys()) columns.add(column)
    if (columns.size > MAX_COLUMNS) {
      throw new CommandError(`${path} has over ${MAX_COLUMNS} different properties.`)
    }
  }
  return [...columns]
}

/** Returns the name of the root object's property that contains the records, if there is one. */
function findRecordList(
  path: string,
  root: RootObjectSummary,
  isHeading: HeadingPredicate,
  options: TableOptions,
): string | undefined {
  const { recordListNames, emptyListNames } = root
  const { sheet } = options
  if (sheet !== undefined) {
    const listNames = recordListNames.union(emptyListNames)
    if (listNames.has(sheet)) return sheet
    const suggestion = formatSuggestion(sheet, listNames)
    throw new CommandError(
      `${path} has no list of records named ${quoteName(sheet)}. ${suggestion}`,
    )
  }
  if (recordListNames.size > 1) {
    const names = [...recordListNames].map(quoteName).join(', ')
    throw new CommandError(`${path} has the lists ${names}. Choose one with --sheet.`)
  }
  const [recordListName] = recordListNames
  return recordListName ?? findEmptyRecordList(root, isHeading, options)
}

/** The document's only array, unless the document is an error response or a single record. */
function findEmptyRecordList(
  root: RootObjectSummary,
  isHeading: HeadingPredicate,
  { key = ['key'], map = [] }: TableOptions,
): string | undefined {
  const [listName] = root.emptyListNames
  if (listName === undefined || root.arrayCount > 1 || ERROR_LIST_NAME.test(listName)) {
    return undefined
  }
  const mappedKeys = map.flatMap((pair) => /^(.+)=\s*key\s*$/is.exec(pair)?.[1] ?? [])
  const headings = [...root.propertyNames].filter(isHeading)
  // The column `customer.id` belongs to the property `customer`.
  const keyProperties = ['id', ...key, ...mappedKeys].map((column) =>
    normalizeName(column.replace(/\..*/, '')),
  )
  const hasKey = root.propertyNames
    .values()
    .some((name) => keyProperties.includes(normalizeName(name)))
  // A record of a teams file has no key: {"team": "sales", "members": []}.
  const isListColumn = headings.includes(listName) && headings.length > 1
  return hasKey || isListColumn ? undefined : listName
}
