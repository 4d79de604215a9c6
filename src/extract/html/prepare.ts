import { decodeHTML, escapeText } from 'entities'
import { EMPTY_FIELD, formatCheckbox, formatPlaceholder } from '../../common/text/placeholders.ts'
import { formatListNumber, LETTER_FORMATS } from '../rich-text/list-numbers.ts'
import { encodeMarkupRun, type MarkupElement, streamMarkup } from '../rich-text/markup.ts'
import { LABEL_MARKER, type RunFormat } from '../rich-text/runs.ts'
import { parseDeclarations, type StyleRules, type TextStyle } from './style-rules.ts'

/** On both sides of hidden text. It is kept, since a page's scripts often reveal it. */
const HIDDEN_DELIMITER = '\ufdd6'
const STYLE_ELEMENT = /<style\b[^<>]*>(.*?)(?:<\/style|$)/gis
const NON_PROSE_NAMES = new Set(['script', 'style', 'title', 'template', 'noscript'])
const INLINE_NAMES = new Set(['span', 'font', 'a', 'b', 'i', 'em', 'strong', 'small', 'sup', 'sub'])
const DEFERRED_NAME = /^(?:su[bp]|msu[bp]|ins|ol|select|textarea|iframe|object|ix:header)$/
const BLOCK_NAME = /^(?:p|div|li|tr|table|br|h[1-6])$/
const BUTTON_TYPE = /^(?:hidden|password|submit|reset|button|image|file)$/
/** In pixels. A smaller image is an icon or a spacer. */
const MIN_PICTURE_SIZE = 50

interface State extends TextStyle {
  isVerbatim?: boolean
  /** Whether an ancestor is edited at its end. */
  isDeferred?: boolean
  list?: { items: Element[] }
  /** The children of a MathML script. */
  children?: Element[]
}

type Element = MarkupElement<State>

/** Returns `html`, in segments, with what the converter would drop or misread written as text. */
export function prepareHtml(html: string, rules: StyleRules): Iterable<string> {
  for (const [, css = ''] of html.matchAll(STYLE_ELEMENT)) rules.addStyleSheet(css)
  return streamMarkup<State>(html, {
    isXml: false,
    initialState: {},
    isBoundary: ({ name, state }) => !state.isDeferred && BLOCK_NAME.test(name),
    onStart(element) {
      const { name, state } = element
      const { position, font, isHidden, isStruck } = resolveStyle(element, rules)
      if (position && INLINE_NAMES.has(name)) state.position = position
      if (font) state.font = font
      state.isHidden ||= isHidden && name !== 'body' && name !== 'html'
      state.isStruck ||= isStruck
      state.isDeferred ||= DEFERRED_NAME.test(element.prefix + name)
      state.isVerbatim ||= NON_PROSE_NAMES.has(name)
      if (name === 'ol' || name === 'ul') state.list = name === 'ol' ? { items: [] } : undefined
      element.parent?.state.children?.push(element)
      state.children = name === 'msup' || name === 'msub' ? [] : undefined
      if (name === 'li') state.list?.items.push(element)
    },
    onText: (source, { state }) => (state.isVerbatim ? source : encodeText(source, state)),
    onEnd(element) {
      const { name, prefix, state } = element
      if (name === 'sup' || name === 'sub' || name === 'ins') element.replaceTags('', '')
      else if (name === 'ol') labelItems(element)
      // The machine-readable facts of an inline XBRL filing.
      else if (prefix === 'ix:' && name === 'header') element.replace('')
      else if (name === 'msup' || name === 'msub') replaceMathScript(element)
      const text = readReplacedElement(element)
      if (text !== undefined)
        element.replace(` ${encodeText(escapeText(text), { isHidden: state.isHidden })} `)
    },
  })
}

/** Replaces the markers that only `prepareHtml` writes, in the converter's output. */
export function decodeHtmlMarkers(markdown: string): string {
  return markdown
    .replace(/(?:\d{1,9}\. +)?\ufdd4([^\ufdd4\n]*)\ufdd4\s*/g, '$1 ')
    .replace(/\ufdd6( *)\ufdd6/g, '$1')
    .replace(/\ufdd6([^\ufdd6]*)\ufdd6/g, '(hidden: $1)')
    .replaceAll(HIDDEN_DELIMITER, '')
}

function resolveStyle(element: Element, rules: StyleRules): TextStyle {
  const { name } = element
  const face = name === 'font' ? element.getAttribute('face') : undefined
  const css = element.getAttribute('style')
  return {
    ...(face && { font: face.split(',', 1)[0] }),
    ...rules.resolveStyle(name, element.getAttribute('class') ?? ''),
    ...(element.getAttribute('hidden') !== undefined && { isHidden: true }),
    ...(css && parseDeclarations(css)),
    ...(name === 'sup' && { position: 'superscript' }),
    ...(name === 'sub' && { position: 'subscript' }),
  }
}

function encodeText(source: string, { position, font, isHidden, isStruck }: State): string {
  if (!source.trim()) return source
  const format: RunFormat = { position, font }
  // The converter knows only the entities of HTML 4.
  const text = encodeMarkupRun(source, format).replace(/&(?!nbsp;)[a-z]\w{1,31};/gi, (entity) => {
    const character = decodeHTML(entity)
    return /^[^&<>"]+$/.test(character) ? character : entity
  })
  if (!isHidden && !isStruck) return text
  const content = text.trim()
  const struckContent = isStruck ? `<del>${content}</del>` : content
  return text.replace(content, () =>
    isHidden ? HIDDEN_DELIMITER + struckContent + HIDDEN_DELIMITER : struckContent,
  )
}

/** The converter counts from `start`, and ignores `type`, `reversed` and `value`. */
function labelItems(list: Element): void {
  const items = list.state.list?.items ?? []
  const listStyle = /list-style(?:-type)?\s*:\s*(lower|upper)-(alpha|latin|roman)/.exec(
    list.getAttribute('style') ?? '',
  )
  const format = listStyle
    ? listStyle[1] + (listStyle[2] === 'roman' ? 'Roman' : 'Alpha')
    : LETTER_FORMATS.get(list.getAttribute('type') ?? '')
  const step = list.getAttribute('reversed') === undefined ? 1 : -1
  if (!format && step === 1 && !items.some((item) => item.getAttribute('value'))) return
  const readInteger = (element: Element, name: string, defaultValue: number): number => {
    const value = Number.parseInt(element.getAttribute(name) ?? '', 10)
    return Number.isNaN(value) ? defaultValue : value
  }
  let number = readInteger(list, 'start', step === 1 ? 1 : items.length) - step
  for (const item of items) {
    number = readInteger(item, 'value', number + step)
    item.insert(
      item.contentStart,
      `${LABEL_MARKER}${formatListNumber(number, format ?? '')}.${LABEL_MARKER}`,
    )
  }
}

/** A MathML script is the second child of its element. */
function replaceMathScript(element: Element): void {
  const script = element.state.children?.[1]
  if (!script) return
  element.insert(script.start, element.name === 'msup' ? '^(' : '_(')
  element.insert(script.end, ')')
}

/** Returns the text that stands for a control or for embedded content. */
function readReplacedElement(element: Element): string | undefined {
  switch (element.name) {
    case 'input': {
      const type = element.getAttribute('type')?.toLowerCase() ?? ''
      if (type === 'checkbox' || type === 'radio')
        return formatCheckbox(element.getAttribute('checked') !== undefined)
      return BUTTON_TYPE.test(type) ? undefined : element.getAttribute('value') || undefined
    }
    case 'select':
      return readSelection(element)
    case 'textarea':
      return decodeHTML(element.content)
    case 'img': {
      const sizes = ['width', 'height'].map((name) =>
        Number(element.getAttribute(name) ?? Number.NaN),
      )
      const isDescribed = element.getAttribute('alt') !== undefined
      return isDescribed || sizes.some((size) => size < MIN_PICTURE_SIZE)
        ? undefined
        : formatPlaceholder('picture')
    }
    case 'iframe':
    case 'embed':
    case 'object': {
      if (element.state.isHidden || (element.name === 'object' && element.content.trim()))
        return undefined
      const address = element.getAttribute('src') ?? element.getAttribute('data') ?? ''
      return formatPlaceholder(
        'embedded object',
        element.getAttribute('title') ?? (/^https?:/.test(address) ? address : ''),
      )
    }
    default:
      return undefined
  }
}

function readSelection(select: Element): string {
  const options = [...select.content.matchAll(/<option\b([^<>]*)>([^<]*)/gi)]
  const selected = options.filter(([, attributes = '']) =>
    /\sselected(?![\w-])/i.test(attributes.replace(/"[^"]*"/g, '')),
  )
  const displayed =
    selected.length || select.getAttribute('multiple') !== undefined
      ? selected
      : options.slice(0, 1)
  return displayed.map(([, , label = '']) => decodeHTML(label).trim()).join(', ') || EMPTY_FIELD
}
