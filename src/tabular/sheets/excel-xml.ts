import { Buffer } from 'node:buffer'
import { getEncoding } from 'encoding-sniffer/sniffer'
import { escapeText } from 'entities'
import {
  type Element,
  findElement,
  getAttribute,
  hasFlag,
  inlineAstralCharacters,
  replaceElements,
  type Tag,
} from '../../common/xml.ts'
import {
  addIndexRange,
  createSheetDetails,
  type Font,
  type PreparedWorkbook,
  type SheetDetails,
} from './details.ts'
import { addPageMargin } from './drawings.ts'
import { scanRuns, TextFormats } from './text-formats.ts'

const RUN_FONTS: Record<string, Font> = {
  Sup: { script: 'superscript' },
  Sub: { script: 'subscript' },
  S: { isStruck: true },
}

/** Reads the details of each sheet of Excel 2003 XML, and rewrites what SheetJS would misread. */
export function prepareExcelXml(bytes: Uint8Array): PreparedWorkbook {
  const text = new TextDecoder(getEncoding(bytes, { defaultEncoding: 'utf-8' })).decode(bytes)
  const fonts = new Map<string | undefined, Font>()
  const sheets: SheetDetails[] = []
  const xml = replaceElements(
    inlineAstralCharacters(escapeCdata(text)),
    'Style|Worksheet',
    (element) => {
      if (element.name === 'Style') {
        const font = findElement(element.content, 'Font')
        const isStruck = hasFlag(font, 'StrikeThrough')
        fonts.set(getAttribute(element, 'ID'), { name: getAttribute(font, 'FontName'), isStruck })
        return undefined
      }
      const details = createSheetDetails()
      sheets.push(details)
      return replaceContent(element, rewriteSheet(element.content, details, fonts))
    },
  )
  // Without a declaration, SheetJS takes the text for HTML or CSV.
  const input = Buffer.from(`<?xml version="1.0"?>${xml.slice(xml.search(/<(?:\w+:)?Workbook\b/))}`)
  return { bytes: input, sheets, needsFormulas: true }
}

function escapeCdata(xml: string): string {
  return xml.replace(/<!\[CDATA\[(.*?)(?:\]\]>|$)/gs, (_, text) => escapeText(text))
}

/** Returns the 0-based index of a row, column or cell whose predecessor ends before `nextIndex`. */
const getIndex = (tag: Tag, nextIndex: number): number =>
  Number(getAttribute(tag, 'Index') ?? nextIndex + 1) - 1

const getCount = (tag: Tag, name: string): number => Number(getAttribute(tag, name) ?? 0)

function replaceContent({ source, name }: Element, content: string): string {
  const qualifiedName = source.slice(1, source.indexOf(name) + name.length)
  return `${source.replace(/\/>$/, '>')}${content}</${qualifiedName}>`
}

function rewriteSheet(
  xml: string,
  details: SheetDetails,
  fonts: Map<string | undefined, Font>,
): string {
  const formats = new TextFormats()
  const nextIndexes = { Column: 0, Row: 0 }
  return replaceElements(xml, 'Column|Row|Header|Footer', (element) => {
    const { name } = element
    if (name !== 'Row' && name !== 'Column') {
      const kind = name === 'Header' ? 'page header' : 'page footer'
      return void addPageMargin(details, kind, getAttribute(element, 'Data') ?? '')
    }
    const index = getIndex(element, nextIndexes[name])
    const lastIndex = index + getCount(element, 'Span')
    nextIndexes[name] = lastIndex + 1
    if (hasFlag(element, 'Hidden')) {
      addIndexRange(name === 'Row' ? details.hiddenRows : details.hiddenColumns, index, lastIndex)
    }
    // SheetJS would allocate each column of a span, and does not count the rows of one.
    if (name === 'Column')
      return element.source.replace(/\s(?:\w+:)?Span="\d{5,}"/, '').replace(/\/?>$/, '/>')
    let nextColumnIndex = 0
    const content = replaceElements(element.content, 'Cell', (cell) => {
      const columnIndex = getIndex(cell, nextColumnIndex)
      nextColumnIndex = columnIndex + 1 + getCount(cell, 'MergeAcross')
      const data = findElement(
        replaceElements(cell.content, 'Comment', () => ''),
        'Data',
      )
      if (!data) return completeEmptyCell(cell)
      const font = fonts.get(getAttribute(cell, 'StyleID') ?? 'Default')
      const runs = data.content.includes('<')
        ? scanRuns(data.content, 'Sup|Sub|S|Font', font ?? {}, applyRunTag)
        : undefined
      return void formats.addCell(details, [index, columnIndex], font, runs)
    })
    const hasIndex = getAttribute(element, 'Index') !== undefined
    const source = hasIndex
      ? element.source
      : element.source.replace('Row', `Row ss:Index="${index + 1}"`)
    return replaceContent({ ...element, source }, content)
  })
}

function applyRunTag(tag: Tag, font: Font): Font {
  return { ...font, name: getAttribute(tag, 'Face') ?? font.name, ...RUN_FONTS[tag.name] }
}

/**
 * Without data, SheetJS drops a cell's formula and comment. In an empty tag, it ignores a merge.
 */
function completeEmptyCell(cell: Element): string | undefined {
  if (getAttribute(cell, 'Formula')) {
    return replaceContent(cell, `<Data ss:Type="Number">NaN</Data>${cell.content}`)
  }
  if (cell.content.trim())
    return replaceContent(cell, `<Data ss:Type="String"></Data>${cell.content}`)
  return getCount(cell, 'MergeAcross') ? replaceContent(cell, '') : undefined
}
