import { utils } from '@e965/xlsx'
import {
  findElement,
  getAttribute,
  hasFlag,
  readText,
  rewriteChunks,
  scanElements,
  type Tag,
} from '../../common/xml.ts'
import {
  decodePart,
  findPartName,
  findTarget,
  type Parts,
  readRelationships,
  removeLinkRelationships,
} from '../../common/zip-package.ts'
import {
  addIndexRange,
  createSheetDetails,
  type SheetDetails,
  type WorkbookDetails,
} from './details.ts'
import { addPageMargin, readDrawings } from './drawings.ts'
import type { TextFormats } from './text-formats.ts'
import { addCellFormats, readXlsxTextFormats } from './xlsx-text.ts'

/** The groups are the name, the attributes, the formula element and the value element of a cell. */
const FORMULA_CELL = new RegExp(
  String.raw`<((?:\w+:)?c)(\s[^<>]*)?>\s*(<(?:\w+:)?f\b[^<>]*(?:\/>|` +
    String.raw`>[^<]*<\/(?:\w+:)?f>))\s*(<(?:\w+:)?(?:v|is)\b[^<>]*>[^<]*)?`,
  'g',
)

interface FormulaSummary {
  hasNonZeroResult: boolean
  /** A formula lacks a result, or its text holds a link's address. */
  hasNeededFormula: boolean
}

/** Reads the details of each sheet, and rewrites in `parts` what SheetJS would misread. */
export function prepareXlsx(parts: Parts, workbookName: string): WorkbookDetails {
  const xml = decodePart(parts, workbookName)
  const relationships = readRelationships(parts, workbookName)
  const formulas: FormulaSummary = { hasNonZeroResult: false, hasNeededFormula: false }
  const formats = readXlsxTextFormats(
    decodePart(parts, findTarget(relationships, 'styles') || 'xl/styles.xml'),
    parts[findTarget(relationships, 'sharedStrings')],
  )
  const sheets = Array.from(scanElements(xml, 'sheet'), (sheet, index) => {
    const target = relationships.get(getAttribute(sheet, 'id') ?? '')?.target ?? ''
    const partName = findPartName(parts, target) ?? `xl/worksheets/sheet${index + 1}.xml`
    return prepareSheet(parts, partName, formulas, formats)
  })
  const requestsCalculation = hasFlag(findElement(xml, 'calcPr'), 'fullCalcOnLoad')
  const needsFormulas =
    requestsCalculation || formulas.hasNeededFormula || !formulas.hasNonZeroResult
  return { sheets, needsFormulas, requestsCalculation }
}

function prepareSheet(
  parts: Parts,
  partName: string,
  formulas: FormulaSummary,
  formats: TextFormats,
): SheetDetails {
  const details = createSheetDetails()
  const part = parts[partName]
  if (!part) return details
  const relationships = readRelationships(parts, partName)
  details.drawings = readDrawings(parts, relationships)
  let rowNumber = 0
  parts[partName] = rewriteChunks(part, '</row>', (xml) => {
    for (const tag of scanElements(xml, 'row|col|hyperlink|oddHeader|oddFooter')) {
      if (tag.name === 'row') {
        rowNumber = Number(getAttribute(tag, 'r') ?? rowNumber + 1)
        if (isHidden(tag, 'ht')) addIndexRange(details.hiddenRows, rowNumber - 1)
        if (formats.isUsed || /rPr>|\svm=/.test(tag.content))
          addCellFormats(details, formats, rowNumber - 1, tag.content)
      } else if (tag.name.startsWith('odd')) {
        const kind = tag.name === 'oddHeader' ? 'page header' : 'page footer'
        addPageMargin(details, kind, readText(tag.content))
      } else if (tag.name === 'hyperlink') {
        const target = relationships.get(getAttribute(tag, 'id') ?? '')?.target ?? ''
        const location = getAttribute(tag, 'location')
        const range = utils.decode_range(getAttribute(tag, 'ref') ?? '')
        details.links.push({ range, address: location ? `${target}#${location}` : target })
      } else if (isHidden(tag, 'width')) {
        const [first = 0, last] = ['min', 'max'].map((name) => Number(getAttribute(tag, name)) - 1)
        addIndexRange(details.hiddenColumns, first, last)
      }
    }
    // SheetJS would create every cell of a linked range, and a link may cover whole columns.
    return markMissingResults(xml, formulas).replace(/<(?:\w+:)?hyperlink\s[^<>]*>/g, '')
  })
  // They are read, and SheetJS would hold a second copy.
  if (details.links.length) removeLinkRelationships(parts, partName)
  return details
}

const isHidden = (tag: Tag, sizeAttribute: string): boolean =>
  hasFlag(tag, 'hidden') || Number(getAttribute(tag, sizeAttribute)) === 0

/** SheetJS reads a formula without a result as 0, or drops it. As an error cell, it is kept. */
function markMissingResults(xml: string, formulas: FormulaSummary): string {
  return xml.replace(FORMULA_CELL, (cell, name, attributes = '', formula, valueElement = '') => {
    const value = valueElement.slice(valueElement.indexOf('>') + 1)
    const isText = valueElement && /\st=["'](?:str|inlineStr)["']/.test(attributes)
    formulas.hasNonZeroResult ||= Number(value) !== 0
    formulas.hasNeededFormula ||= /HYPERLINK\(/i.test(formula) || !(value || isText)
    if (value || isText) return cell
    return `<${name}${attributes.replace(/\st=["']\w*["']/, '')} t="e">${formula}${valueElement}`
  })
}
