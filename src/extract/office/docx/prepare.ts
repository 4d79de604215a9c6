import { escapeText } from 'entities'
import {
  EMPTY_FIELD,
  formatCheckbox,
  formatPlaceholder,
} from '../../../common/text/placeholders.ts'
import { findElement, getAttribute, readText, scanElements } from '../../../common/xml.ts'
import { encodeMarkupRun, type MarkupElement, rewriteMarkup } from '../../rich-text/markup.ts'
import { encodeRun, LABEL_MARKER, type RunFormat } from '../../rich-text/runs.ts'
import { decodeSymbol, readSymbolField } from '../symbol-codes.ts'
import type { Numbering } from './numbering.ts'
import {
  findValue,
  isEnabled,
  parseProperties,
  type WordProperties,
  type WordStyles,
} from './styles.ts'

const ROW_WRAPPER = /^(?:sdt|sdtContent|customXml)$/
/** Layout and proofing, which are often half of a part's elements and cost the converter memory. */
const UNUSED_ELEMENT = new RegExp(
  '^(?:sz|szCs|bCs|iCs|color|lang|kern|noProof|proofErr|spacing|jc|shd|tabs|' +
    'tcBorders|tcMar|vAlign)$',
)

export interface PartContext {
  styles: WordStyles
  numbering: Numbering
  /** The notes whose reference is hidden or deleted, such as `footnote/2`. The body adds them. */
  omittedNotes: Set<string>
  /** Returns the text that replaces the `altChunk` with the relationship `id`. */
  registerChunk(id: string): string
}

interface State {
  format: RunFormat
  paragraph?: { properties?: WordProperties; labelOffset: number; hasText: boolean }
  /** Whether the element is in an alternative that duplicates other content. */
  isFallback?: boolean
  isDeletedRow?: boolean
  /** Whether the element is a table, or a wrapper of its rows. */
  hasRows?: boolean
}

type Element = MarkupElement<State>

/** Returns the WordprocessingML part `xml` with what the converter would drop written as text. */
export function prepareWordPart(xml: string, context: PartContext): string {
  const prefix = /<([\w-]+:)?[\w-]+[\s>]/.exec(xml)?.[1] ?? ''
  const preparer = new PartPreparer(prefix, context)
  return rewriteMarkup<State>(xml, {
    isXml: true,
    initialState: { format: {} },
    onStart({ name, prefix: elementPrefix, state }) {
      state.hasRows = name === 'tbl' || (state.hasRows && ROW_WRAPPER.test(name))
      if (name === 'Fallback') state.isFallback = true
      if (name === 'del' || name === 'moveFrom') state.format = { isDeleted: true }
      if (name !== 'p' || elementPrefix !== prefix) return
      state.format = {}
      state.paragraph = { labelOffset: 0, hasText: false }
    },
    onText(source, { name, prefix: elementPrefix, state: { format, paragraph } }) {
      if (name !== 't' || elementPrefix !== prefix) return source
      if (paragraph && !format.isHidden && !format.isDeleted) paragraph.hasText = true
      return encodeMarkupRun(source, format)
    },
    onEnd(element) {
      // The converter drops the rows of a repeating section.
      if (element.state.hasRows && element.name !== 'tbl') element.replaceTags('', '')
      if (element.prefix !== prefix) return
      if (UNUSED_ELEMENT.test(element.name)) element.replace('')
      else preparer.visitElement(element)
    },
  })
}

class PartPreparer {
  readonly #prefix: string
  readonly #context: PartContext
  /** The open fields. `value` is displayed by Word, but is not stored as the field's result. */
  readonly #fields: { instruction: string; value: string; hasResult: boolean }[] = []

  constructor(prefix: string, context: PartContext) {
    this.#prefix = prefix
    this.#context = context
  }

  visitElement(element: Element): void {
    const { name, parent, state } = element
    const field = this.#fields.at(-1)
    switch (name) {
      case 'pPr':
        if (parent?.name === 'p') this.#applyParagraphProperties(element, parent)
        break
      case 'rPr':
        if (parent?.name === 'r') this.#applyRunProperties(element, parent)
        break
      case 'p':
        this.#insertLabel(element)
        break
      case 't':
        if (field && element.content) field.hasResult = true
        break
      case 'instrText':
        if (field) field.instruction += readText(element.content)
        break
      case 'fldChar':
        this.#visitFieldCharacter(element)
        break
      case 'fldSimple': {
        const symbol = readSymbolField(element.getAttribute('instr') ?? '')
        if (symbol) element.replace(this.#buildRun(symbol))
        break
      }
      case 'sym': {
        const code = Number.parseInt(element.getAttribute('char') ?? '', 16)
        const symbol = decodeSymbol(element.getAttribute('font') ?? '', code)
        element.replace(this.#buildText(symbol, state.format))
        break
      }
      case 'noBreakHyphen':
      case 'ptab':
        element.replace(this.#buildText(name === 'ptab' ? ' ' : '-', state.format))
        break
      case 'ruby': {
        const [reading, base] = ['rt', 'rubyBase'].map((part) =>
          readText(findElement(element.content, part)?.content ?? '').trim(),
        )
        element.replace(this.#buildText(`${base}(${reading})`, state.format))
        break
      }
      case 'footnoteReference':
      case 'endnoteReference':
        if (!state.format.isHidden && !state.format.isDeleted) break
        this.#context.omittedNotes.add(getNoteKey(element))
        element.replace(this.#buildText(name, state.format))
        break
      case 'footnote':
      case 'endnote':
        if (this.#context.omittedNotes.has(getNoteKey(element))) element.replace('')
        break
      case 'trPr':
        if (parent && findElement(element.content, 'del')) parent.state.isDeletedRow = true
        break
      case 'tr':
        if (state.isDeletedRow) element.replace('')
        break
      case 'sdt':
        this.#markPrompt(element)
        break
      case 'drawing':
      case 'pict':
      case 'object': {
        const text = describeGraphic(element)
        const { isHidden } = state.format
        if (text || isHidden) element.replace(this.#buildText(text || name, { isHidden }))
        break
      }
      case 'altChunk': {
        const text = this.#context.registerChunk(element.getAttribute('id') ?? '')
        element.replace(this.#wrap('p', this.#buildRun(text)))
      }
    }
  }

  #applyParagraphProperties({ content, end }: Element, { state }: Element): void {
    const properties = parseProperties(content)
    const style = this.#context.styles.resolveStyle(properties.styleId)
    state.format = style
    Object.assign(state.paragraph ?? {}, {
      properties: { ...style, ...properties },
      labelOffset: end,
    })
  }

  #applyRunProperties({ content }: Element, { state }: Element): void {
    const properties = parseProperties(content)
    const style = this.#context.styles.resolveStyle(properties.styleId)
    state.format = { ...state.format, ...style, ...properties }
  }

  #insertLabel(element: Element): void {
    const { paragraph, isFallback } = element.state
    if (!paragraph?.properties || isFallback) return
    const { properties, hasText, labelOffset } = paragraph
    if ((properties.isDeleted || properties.isHidden) && !hasText) return
    const label = this.#context.numbering.countParagraph(properties)
    if (label !== undefined)
      element.insert(labelOffset, this.#buildRun(LABEL_MARKER + label + LABEL_MARKER))
  }

  #visitFieldCharacter(element: Element): void {
    const type = element.getAttribute('fldCharType')
    if (type === 'begin') {
      this.#fields.push({
        instruction: '',
        value: readFormField(element.content),
        hasResult: false,
      })
    }
    const field = type === 'end' ? this.#fields.pop() : undefined
    if (!field || field.hasResult) return
    const value = field.value || readSymbolField(field.instruction)
    if (value) element.insert(element.end, this.#buildText(value, element.state.format))
  }

  /** An empty content control contains its prompt, which is not a value. */
  #markPrompt(element: Element): void {
    const properties = findElement(element.content, 'sdtPr')?.content ?? ''
    if (!isEnabled(findElement(properties, 'showingPlcHdr'))) return
    const run = this.#buildRun(` ${EMPTY_FIELD}`)
    const paragraphEnd = element.content.lastIndexOf(`</${this.#prefix}p>`)
    element.insert(paragraphEnd < 0 ? element.end : element.contentStart + paragraphEnd, run)
  }

  #buildRun(text: string): string {
    return this.#wrap('r', this.#buildText(text, {}))
  }

  #buildText(text: string, format: RunFormat): string {
    const content = escapeText(encodeRun(text, { ...format, font: '' }))
    return `<${this.#prefix}t xml:space="preserve">${content}</${this.#prefix}t>`
  }

  #wrap(name: string, content: string): string {
    return `<${this.#prefix}${name}>${content}</${this.#prefix}${name}>`
  }
}

const getNoteKey = (element: Element): string =>
  `${element.name.replace('Reference', '')}/${element.getAttribute('id')}`

/** Returns the state of a legacy check box or drop-down list, or ''. */
function readFormField(xml: string): string {
  const checkbox = findElement(xml, 'checkBox')?.content
  if (checkbox !== undefined) {
    return formatCheckbox(
      isEnabled(findElement(checkbox, 'checked') ?? findElement(checkbox, 'default')),
    )
  }
  const list = findElement(xml, 'ddList')?.content ?? ''
  const index = Number(findValue(list, 'result') ?? findValue(list, 'default') ?? 0)
  return getAttribute([...scanElements(list, 'listEntry')][index], 'val') ?? ''
}

/** Returns the text that replaces a graphic, or '' if the converter reads it. */
function describeGraphic({ content, name }: Element): string {
  if (findElement(content, 'txbxContent|chart|relIds')) return ''
  if (findElement(content, 'control')) return formatPlaceholder('form control')
  if (name === 'object') {
    return formatPlaceholder(
      'embedded object',
      getAttribute(findElement(content, 'OLEObject'), 'ProgID'),
    )
  }
  const wordArt = scanElements(content, 'textpath')
    .map((path) => getAttribute(path, 'string'))
    .find(Boolean)
  if (wordArt || !findElement(content, 'blip|imagedata')) return wordArt ?? ''
  const properties = findElement(content, 'docPr|shape')
  return formatPlaceholder(
    'picture',
    getAttribute(properties, 'descr') ?? getAttribute(properties, 'alt'),
  )
}
