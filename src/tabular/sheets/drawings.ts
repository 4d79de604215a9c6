import {
  type Element,
  findElement,
  getAttribute,
  hasFlag,
  readText,
  replaceElements,
  scanElements,
} from '../../common/xml.ts'
import {
  type Parts,
  type Relationship,
  readRelationships,
  takePart,
} from '../../common/zip-package.ts'
import type { Drawing, Font, SheetDetails } from './details.ts'
import { joinRuns } from './text-formats.ts'

/** The codes of a page header: `&L`, `&P`, `&"Arial,Bold"`, `&12`, `&KFF0000` and `&&`. */
const HEADER_CODE = /&(?:"[^"]*"|\d+|K[\w+-]{6}|.)/gs

/** Reads the objects that the `relationships` of an XLSX or XLSB sheet lead to. */
export function readDrawings(parts: Parts, relationships: Map<string, Relationship>): Drawing[] {
  const typesByTarget = new Map(relationships.values().map(({ type, target }) => [target, type]))
  // LibreOffice stores a control's state only in these parts, which are numbered in its order.
  const checkedStates = [...typesByTarget.keys()]
    .filter((target) => typesByTarget.get(target) === 'ctrlProp')
    .sort((left, right) => left.length - right.length || (left < right ? -1 : 1))
    .map((target) => findElement(takePart(parts, target), 'formControlPr'))
    .filter((control) => /^(?:CheckBox|Radio)$/.test(getAttribute(control, 'objectType') ?? ''))
    .map((control) => getAttribute(control, 'checked') === 'Checked')
  const drawings = [...typesByTarget].flatMap(([target, type]): Drawing[] => {
    if (type === 'drawing') return readDrawingPart(parts, target)
    if (type === 'vmlDrawing') return readFormControls(takePart(parts, target), checkedStates)
    return type === 'oleObject' || type === 'package' ? [{ kind: 'embedded object', text: '' }] : []
  })
  // A control has a copy among the shapes.
  const labels = new Set(
    drawings.flatMap(({ kind, text }) => (kind.endsWith('checked box') ? text : [])),
  )
  return drawings.filter(({ kind, text }) => kind !== 'text box' || !labels.has(text))
}

function readDrawingPart(parts: Parts, name: string): Drawing[] {
  const relationships = readRelationships(parts, name)
  const readTarget = (element: Element | undefined, attribute: string): string =>
    takePart(parts, relationships.get(getAttribute(element, attribute) ?? '')?.target)
  // A fallback repeats its object for older programs.
  const xml = replaceElements(takePart(parts, name), 'Fallback', () => '')
  const drawings: Drawing[] = []
  for (const { name: shape, content } of scanElements(xml, 'sp|pic|graphicFrame')) {
    const properties = findElement(content, 'cNvPr')
    const isHidden = hasFlag(properties, 'hidden')
    const description = getAttribute(properties, 'descr') ?? ''
    const chart = findElement(content, 'chart')
    if (shape === 'pic') drawings.push({ kind: 'picture', text: description, isHidden })
    else if (chart) {
      const [titleXml = ''] = readTarget(chart, 'id').split(/<(?:\w+:)?plotArea\b/, 1)
      drawings.push({ kind: 'chart', text: readParagraphs(titleXml) || description, isHidden })
    } else if (!findElement(content, 'compatExt')) {
      // `compatExt` marks the copy of a form control, and `relIds` refers to a SmartArt's text.
      const text = readParagraphs(content + readTarget(findElement(content, 'relIds'), 'dm'))
      if (text) drawings.push({ kind: 'text box', text, isHidden })
    }
  }
  return drawings
}

function readParagraphs(xml: string): string {
  const lines = scanElements(xml, 'p').map((paragraph) => {
    const runs = scanElements(paragraph.content, 'r|fld|br').map(({ name, content }) => ({
      text: name === 'br' ? '\n' : readText(findElement(content, 't')?.content ?? ''),
      font: readRunFont(content),
    }))
    return joinRuns(runs.toArray()).trim()
  })
  return lines.filter(Boolean).toArray().join('\n')
}

function readRunFont(xml: string): Font {
  const properties = findElement(xml, 'rPr')
  const baseline = Number.parseFloat(getAttribute(properties, 'baseline') ?? '')
  const script = baseline > 0 ? 'superscript' : 'subscript'
  return {
    name: getAttribute(findElement(xml, 'latin'), 'typeface'),
    script: baseline ? script : undefined,
    isStruck: /^(?:sng|dbl)Strike$/.test(getAttribute(properties, 'strike') ?? ''),
  }
}

function readFormControls(vml: string, checkedStates: boolean[]): Drawing[] {
  const hasStates = vml.includes(':Checked>')
  let controlIndex = 0
  return scanElements(vml, 'shape')
    .flatMap(({ content }): Drawing[] => {
      const type = getAttribute(findElement(content, 'ClientData'), 'ObjectType')
      if (type !== 'Checkbox' && type !== 'Radio') return []
      const isChecked = hasStates
        ? findElement(content, 'Checked')?.content.trim() === '1'
        : checkedStates[controlIndex++]
      const label = readText(findElement(content, 'textbox')?.content ?? '')
      const text = label.replace(/\s+/g, ' ').trim()
      return [{ kind: isChecked ? 'checked box' : 'unchecked box', text }]
    })
    .toArray()
}

/** Adds a page header or footer, unless it has only fields such as the page number. */
export function addPageMargin(
  { drawings }: SheetDetails,
  kind: 'page header' | 'page footer',
  codedText: string,
): void {
  const text = codedText
    .replace(/(?:(?:Page|Seite|P[aá]gina) )?&P(?:\s?[\p{L}/]{1,5}\s?&N)?/gu, '')
    .replace(HEADER_CODE, (code) => (code === '&&' ? '&' : /^&[LCR]$/.test(code) ? ' ' : ''))
    .replace(/\s+/g, ' ')
    .trim()
  if (/[\p{L}\p{N}]/u.test(text)) drawings.push({ kind, text })
}
