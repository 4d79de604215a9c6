import {
  type Element,
  findElement,
  getAttribute,
  readText,
  replaceElements,
  rewriteChunks,
  scanElements,
  scanTags,
  type Tag,
} from '../../common/xml.ts'
import { decodePart, type Parts, takePart } from '../../common/zip-package.ts'
import {
  addIndexRange,
  createSheetDetails,
  type Drawing,
  type Font,
  MAX_COLUMN_COUNT,
  type SheetDetails,
  type WorkbookDetails,
} from './details.ts'
import { addPageMargin } from './drawings.ts'
import { isSignificantFont, joinRuns, scanRuns, TextFormats, type TextRun } from './text-formats.ts'

const SHAPES =
  'frame|custom-shape|rect|ellipse|circle|caption|line|connector|polygon|polyline|path|measure'

interface Style {
  font: Font
  isHidden: boolean
  pageName?: string
}

/** Reads the details of each sheet, and rewrites in `parts` what SheetJS would misread. */
export function prepareOds(parts: Parts): WorkbookDetails {
  const scanner = new OdsScanner(parts)
  const content = parts['content.xml'] ?? new Uint8Array()
  parts['content.xml'] = rewriteChunks(content, '</table:table-row>', (xml) =>
    scanner.rewriteChunk(xml),
  )
  return { sheets: scanner.sheets, needsFormulas: true }
}

class OdsScanner {
  readonly sheets: SheetDetails[] = []
  readonly #parts: Parts
  readonly #styles = new Map<string | undefined, Style>()
  readonly #pages = new Map<string | undefined, string>()
  readonly #formats = new TextFormats()
  #details = createSheetDetails()
  #columnStyleNames: (string | undefined)[] = []
  #rowIndex = 0

  constructor(parts: Parts) {
    this.#parts = parts
    const stylesXml = decodePart(parts, 'styles.xml')
    this.#addStyles(stylesXml)
    for (const page of scanElements(stylesXml, 'master-page')) {
      this.#pages.set(getAttribute(page, 'name'), page.content)
    }
  }

  rewriteChunk(xml: string): string {
    this.#addStyles(xml)
    // A table's start tag is matched alone, since its end may be in a later chunk.
    return xml
      .split(/(?=<table:table\s)/)
      .map((piece) => {
        const [table] = piece.startsWith('<table:table') ? scanTags(piece, 'table') : []
        if (table?.offset === 0) this.#startSheet(table)
        return this.#rewriteRows(piece)
      })
      .join('')
  }

  #addStyles(xml: string): void {
    for (const style of scanElements(xml, 'style')) {
      const parent = this.#styles.get(getAttribute(style, 'parent-style-name') ?? '')
      this.#styles.set(getAttribute(style, 'name'), {
        font: { ...parent?.font, ...readFont(findElement(style.content, 'text-properties')) },
        isHidden:
          getAttribute(findElement(style.content, 'table-properties'), 'display') === 'false',
        pageName: getAttribute(style, 'master-page-name'),
      })
    }
  }

  #getStyle(tag: Tag): Style | undefined {
    return this.#styles.get(getAttribute(tag, 'style-name') ?? '')
  }

  #startSheet(table: Tag): void {
    const style = this.#getStyle(table)
    this.#details = { ...createSheetDetails(), isHidden: style?.isHidden }
    this.sheets.push(this.#details)
    this.#columnStyleNames = []
    this.#rowIndex = 0
    for (const margin of scanElements(this.#pages.get(style?.pageName) ?? '', 'header|footer')) {
      if (getAttribute(margin, 'display') === 'false') continue
      const fields = 'page-number|page-count|sheet-name|date|time|title|file-name'
      const xml = replaceElements(
        margin.content.replaceAll('&amp;', '&amp;&amp;'),
        fields,
        ({ name }) => (name === 'page-number' ? '&amp;P' : '&amp;N'),
      )
      const kind = margin.name === 'header' ? 'page header' : 'page footer'
      addPageMargin(this.#details, kind, joinRuns(this.#readRuns(xml)))
    }
  }

  #rewriteRows(piece: string): string {
    // SheetJS would add a shape's text to the cell that it is anchored in.
    const xml = replaceElements(piece, `${SHAPES}|checkbox|radio`, (shape) => {
      this.#details.drawings.push(this.#readShape(shape))
      return ''
    })
    return replaceElements(xml, 'table-column|table-row', (element) => {
      const isRow = element.name === 'table-row'
      const count = getRepeatCount(element, isRow ? 'rows' : 'columns')
      const first = isRow ? this.#rowIndex : this.#columnStyleNames.length
      if (/^(?:collapse|filter)$/.test(getAttribute(element, 'visibility') ?? '')) {
        addIndexRange(
          this.#details[isRow ? 'hiddenRows' : 'hiddenColumns'],
          first,
          first + count - 1,
        )
      }
      if (!isRow) {
        this.#columnStyleNames.length = Math.min(first + count, MAX_COLUMN_COUNT)
        this.#columnStyleNames.fill(getAttribute(element, 'default-cell-style-name'), first)
        return undefined
      }
      this.#rowIndex += count
      const content = this.#rewriteCells(element.content, first, count)
      return content === element.content
        ? undefined
        : `${element.source}${content}</table:table-row>`
    })
  }

  #rewriteCells(rowXml: string, rowIndex: number, rowCount: number): string {
    let nextColumnIndex = 0
    return replaceElements(rowXml, '(?:covered-)?table-cell', (cell) => {
      const firstColumnIndex = nextColumnIndex
      nextColumnIndex += getRepeatCount(cell, 'columns')
      if (cell.name !== 'table-cell') return undefined
      if (!cell.content.trim()) return markMissingResult(cell)
      const columnStyleName = this.#columnStyleNames[firstColumnIndex]
      const font = (this.#getStyle(cell) ?? this.#styles.get(columnStyleName ?? ''))?.font
      const replacement = applyColumnStyle(cell, columnStyleName)
      const isRich = cell.content.includes('<text:span')
      if (!isRich && !isSignificantFont(font)) return replacement
      const runs = isRich
        ? this.#readRuns(
            replaceElements(cell.content, 'annotation', () => ''),
            font,
          )
        : undefined
      for (let index = rowIndex; index < rowIndex + rowCount; index++) {
        for (let columnIndex = firstColumnIndex; columnIndex < nextColumnIndex; columnIndex++) {
          this.#formats.addCell(this.#details, [index, columnIndex], font, runs)
        }
      }
      return replacement
    })
  }

  #readRuns(xml: string, cellFont?: Font): TextRun[] {
    const lines = scanElements(xml, 'p|h').map(({ content }) =>
      content
        .replace(/\s+/g, ' ')
        .replace(/<text:(?:s|tab)\b[^<>]*>/g, ' ')
        .replace(/<text:line-break\b[^<>]*>/g, '\n'),
    )
    return scanRuns(lines.toArray().join('\n'), 'span', cellFont ?? {}, (span, font) => ({
      ...font,
      ...this.#getStyle(span)?.font,
    }))
  }

  #readShape(shape: Element): Drawing {
    const { name, content } = shape
    if (name === 'checkbox' || name === 'radio') {
      const isChecked = /current-(?:state="checked|selected="true)"/.test(shape.source)
      const text = getAttribute(shape, 'label') ?? ''
      return { kind: isChecked ? 'checked box' : 'unchecked box', text }
    }
    const description = readText(findElement(content, 'title|desc')?.content ?? '')
    const object = findElement(content, 'object|object-ole')
    if (object) {
      const directory = getAttribute(object, 'href')?.replace(/^\.\/|\/$/g, '')
      const chart = findElement(takePart(this.#parts, `${directory}/content.xml`), 'chart')
      const title = findElement(chart?.content.split('<chart:plot-area', 1)[0] ?? '', 'title')
      const text = joinRuns(this.#readRuns(title?.content ?? '')) || description
      return { kind: chart ? 'chart' : 'embedded object', text }
    }
    if (findElement(content, 'image')) return { kind: 'picture', text: description }
    return { kind: 'text box', text: joinRuns(this.#readRuns(content)) }
  }
}

function getRepeatCount(tag: Tag, axis: 'rows' | 'columns'): number {
  return Math.max(1, Number.parseInt(getAttribute(tag, `number-${axis}-repeated`) ?? '', 10) || 1)
}

/** SheetJS drops a formula that has no value. As a number, its value is NaN. */
function markMissingResult(cell: Element): string | undefined {
  if (!getAttribute(cell, 'formula') || getAttribute(cell, 'value-type')) return undefined
  const startTag = cell.source.replace(/\/?>$/, ' office:value-type="float">')
  return `${startTag}</table:table-cell>`
}

/** SheetJS ignores a column's style, which drops the sign of a percentage or a currency. */
function applyColumnStyle(cell: Element, styleName = ''): string | undefined {
  const hasUnit = /value-type="(?:percentage|currency)"/.test(cell.source)
  if (!hasUnit || !/^[\w-]{1,64}$/.test(styleName) || getAttribute(cell, 'style-name'))
    return undefined
  const startTag = `${cell.source.slice(0, -1)} table:style-name="${styleName}">`
  return `${startTag}${cell.content}</table:table-cell>`
}

/** Omits the properties that the style inherits. */
function readFont(properties: Tag | undefined): Font {
  const name = getAttribute(properties, 'font-name')
  const position = getAttribute(properties, 'text-position')
  const strike = getAttribute(properties, 'text-line-through-(?:style|type)')
  const baseline = Number.parseFloat(position?.replace('super', '1').replace('sub', '-1') ?? '')
  const script = baseline > 0 ? 'superscript' : 'subscript'
  return {
    // LibreOffice numbers the declarations of one font, as in `Wingdings1`.
    ...(name && { name: name.replace(/(?<=[a-z])\d+$/, '') }),
    ...(position && { script: baseline ? script : undefined }),
    ...(strike && { isStruck: strike !== 'none' }),
  }
}
