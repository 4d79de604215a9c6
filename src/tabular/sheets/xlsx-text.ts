import { utils } from '@e965/xlsx'
import { formatPlaceholder } from '../../common/text/placeholders.ts'
import { findElement, getAttribute, readText, scanElements, splitChunks } from '../../common/xml.ts'
import { type Font, type SheetDetails, toPosition } from './details.ts'
import { TextFormats, type TextRun } from './text-formats.ts'

/** Reads the fonts of the cell styles, and the runs of the shared strings. */
export function readXlsxTextFormats(stylesXml: string, sharedStrings?: Uint8Array): TextFormats {
  const scanChildren = (parent: string, name: string) =>
    scanElements(findElement(stylesXml, parent)?.content ?? '', name)
  const fonts = Array.from(scanChildren('fonts', 'font'), ({ content }) => readFont(content))
  const formats = new TextFormats(
    Array.from(scanChildren('cellXfs', 'xf'), (xf) => fonts[Number(getAttribute(xf, 'fontId'))]),
  )
  let stringIndex = 0
  for (const chunk of splitChunks(sharedStrings, '</si>')) {
    for (const { content } of scanElements(chunk.toString(), 'si')) {
      formats.addSharedString(stringIndex++, readRuns(content))
    }
  }
  return formats
}

/** Adds to `details` the cells in `rowXml` whose fonts change their meaning. */
export function addCellFormats(
  details: SheetDetails,
  formats: TextFormats,
  rowIndex: number,
  rowXml: string,
): void {
  let columnIndex = -1
  for (const cell of scanElements(rowXml, 'c')) {
    const reference = getAttribute(cell, 'r')
    columnIndex = reference ? utils.decode_cell(reference).c : columnIndex + 1
    if (!cell.content) continue
    // Excel stores the error #VALUE! in place of a picture in a cell.
    if (getAttribute(cell, 'vm') && getAttribute(cell, 't') === 'e') {
      details.richTexts.set(
        toPosition(rowIndex, columnIndex),
        formatPlaceholder('picture or linked data'),
      )
      continue
    }
    const isShared = getAttribute(cell, 't') === 's'
    const content = isShared ? Number(readText(cell.content)) : readRuns(cell.content)
    formats.addCell(details, [rowIndex, columnIndex], Number(getAttribute(cell, 's') ?? 0), content)
  }
}

function readRuns(xml: string): TextRun[] {
  if (!/[<:]r>/.test(xml)) return []
  // A phonetic guide is matched so that its text is skipped.
  return scanElements(xml, 'r|t|rPh')
    .filter(({ name }) => name !== 'rPh')
    .map(({ name, content }) => {
      const properties = findElement(content, 'rPr')
      const text = readText(name === 't' ? content : (findElement(content, 't')?.content ?? ''))
      return { text: decodeEscapes(text), font: properties && readFont(properties.content) }
    })
    .toArray()
}

/** Office writes a control character as `_x000D_`. */
const decodeEscapes = (text: string): string =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))

function readFont(xml: string): Font {
  const font: Font = {}
  for (const element of scanElements(xml, 'name|rFont|vertAlign|strike')) {
    const value = getAttribute(element, 'val')
    if (element.name === 'strike') font.isStruck = value !== '0' && value !== 'false'
    else if (element.name !== 'vertAlign') font.name = value
    else if (value === 'superscript' || value === 'subscript') font.script = value
  }
  return font
}
