import { posix } from 'node:path'
import { escapeText } from 'entities'
import { formatPlaceholder } from '../../../common/text/placeholders.ts'
import { findElement, getAttribute, readText, scanElements } from '../../../common/xml.ts'
import { decodePart, type Parts } from '../../../common/zip-package.ts'
import { encodeMarkupRun, type MarkupElement, rewriteMarkup } from '../../rich-text/markup.ts'
import { HIDDEN_MARKER, LABEL_MARKER, type RunFormat } from '../../rich-text/runs.ts'
import { formatSlideMarker, type SlideDetails } from '../slides.ts'
import { readControl, readFieldmark } from './forms.ts'
import { countItem, type ListState, type Numbering } from './numbering.ts'
import type { OdfStyles } from './styles.ts'

const STYLE_FAMILIES = new Map([
  ['p', 'paragraph'],
  ['h', 'paragraph'],
  ['span', 'text'],
])
const SHAPE_NAME = /^(?:custom-shape|rect|ellipse|circle|polygon|path|caption|line|connector)$/

interface PartContext {
  parts: Parts
  styles: OdfStyles
  /** Only for the body of a text document. */
  numbering?: Numbering
  /** Receives an entry for each slide. */
  slides: SlideDetails[]
}

interface State {
  /** Absent outside a paragraph. */
  format?: RunFormat
  slide?: SlideDetails
  isHiddenParagraph?: boolean
  list?: ListState
  /** Set on a list item until its first paragraph. */
  isUncounted?: boolean
  label?: string
}

type Element = MarkupElement<State>

/** Returns the OpenDocument part `xml` with what the converter would drop written as text. */
export function prepareOdfPart(
  xml: string,
  { parts, styles, numbering, slides }: PartContext,
): string {
  const controls = new Map<string | undefined, string>()
  const footers = new Map<string | undefined, string>()
  return rewriteMarkup<State>(xml, {
    isXml: true,
    initialState: {},
    onStart(element) {
      const { name, prefix, state } = element
      const resolveStyle = (family: string): RunFormat =>
        styles.resolveStyle(`${family}/${element.getAttribute('style-name')}`)
      if (numbering) trackList(element, numbering)
      const family = prefix === 'text:' && STYLE_FAMILIES.get(name)
      if (family) {
        const { isHidden } = state.format ?? {}
        state.format = {
          ...(name === 'span' ? state.format : { isHidden }),
          ...resolveStyle(family),
        }
      } else if (prefix === 'draw:' && name === 'page') {
        state.slide = {
          isHidden: Boolean(resolveStyle('drawing-page').isHidden),
          comments: [],
          footer: footers.get(element.getAttribute('use-footer-name')),
        }
        slides.push(state.slide)
      }
    },
    onText(source, { state: { format, slide } }) {
      if (slide && format?.isHidden) slide.hasHiddenText = true
      return format ? encodeMarkupRun(source, format) : source
    },
    onEnd(element) {
      const { name, prefix, state } = element
      if (state.label !== undefined && element.content) {
        element.insert(element.contentStart, LABEL_MARKER + escapeText(state.label) + LABEL_MARKER)
      }
      const replaceWithText = (text: string): void =>
        element.replace(state.format ? escapeText(text) : buildTextFrame(text))
      if (prefix === 'form:' && element.getAttribute('id')) {
        controls.set(element.getAttribute('id'), readControl(element))
      } else if (name === 'control') {
        const id = element.getAttribute('control')
        replaceWithText(` ${controls.get(id) ?? formatPlaceholder('form control')} `)
        controls.delete(id)
      } else if (name === 'footer-decl')
        footers.set(element.getAttribute('name') ?? '', readText(element.content))
      else if (name === 'fieldmark') replaceWithText(readFieldmark(element))
      else if (name === 'annotation') replaceComment(element)
      else if (prefix === 'text:') removeHiddenContent(element)
      else if (prefix !== 'draw:') return
      else if (name === 'page') {
        // A title, because the converter moves titles to the front of their slide.
        const marker = buildTextFrame(
          formatSlideMarker(slides.length - 1),
          ' presentation:class="title"',
        )
        element.replaceTags(`<draw:page>${marker}`, '</draw:page>')
      } else if (name === 'image') element.replace('')
      else if (name === 'frame') replaceGraphic(element, parts, replaceWithText)
      else if (SHAPE_NAME.test(name) && !state.slide) {
        // The converter would join a shape's text to the sentence that it is anchored in.
        element.replaceTags('<draw:frame><draw:text-box>', '</draw:text-box></draw:frame>')
      }
    },
  })
}

function trackList(element: Element, numbering: Numbering): void {
  const { name, parent, state } = element
  const isParagraph = name === 'p' || name === 'h'
  state.label =
    isParagraph && state.list && parent?.state.isUncounted
      ? countItem(parent, state.list)
      : undefined
  state.isUncounted = name === 'list-item'
  if (name === 'list') state.list = numbering.startList(element, state.list)
  if (!isParagraph) return
  // A list in this paragraph's notes or frames is a separate list.
  state.list = undefined
  if (parent) parent.state.isUncounted = false
}

function buildTextFrame(text: string, attributes = ''): string {
  return buildFrame(`<text:p>${escapeText(text)}</text:p>`, attributes)
}

function buildFrame(xml: string, attributes = ''): string {
  return `<draw:frame${attributes}><draw:text-box>${xml}</draw:text-box></draw:frame>`
}

function readChildText(xml: string, namePattern: string): string {
  return readText(findElement(xml, namePattern)?.content ?? '')
}

/** The converter concatenates a comment's author, date and text with the annotated sentence. */
function replaceComment(element: Element): void {
  const { content, state } = element
  const author = readChildText(content, 'creator')
  const text = scanElements(content, 'p')
    .map((paragraph) => readText(paragraph.content.replace(/<text:(?:s|tab|line-break)\b/g, ' $&')))
    .toArray()
    .join(' ')
  state.slide?.comments.push({ author, text })
  element.replace(state.slide ? '' : escapeText(` (comment: ${author && `${author}: `}${text})`))
}

function removeHiddenContent(element: Element): void {
  const { name, parent } = element
  const isHidden = (): boolean => element.getAttribute('is-hidden') === 'true'
  if (name === 'hidden-text' && isHidden()) element.replace(HIDDEN_MARKER)
  if (name === 'hidden-paragraph' && isHidden() && parent) parent.state.isHiddenParagraph = true
  const isHiddenSection =
    name === 'section' && (element.getAttribute('display') === 'none' || isHidden())
  if (isHiddenSection || (name === 'p' && element.state.isHiddenParagraph)) {
    element.replace(`<text:p>${HIDDEN_MARKER}</text:p>`)
  }
}

/** Replaces a chart with its title and data, and a picture or an object with a placeholder. */
function replaceGraphic(
  frame: Element,
  parts: Parts,
  replaceWithText: (text: string) => void,
): void {
  const graphic = findElement(frame.content, 'text-box|table|image|object|object-ole|plugin')
  if (!graphic || graphic.name === 'text-box' || graphic.name === 'table') return
  const description = readChildText(frame.content, 'desc') || readChildText(frame.content, 'title')
  if (graphic.name === 'image') {
    const caption = readText(graphic.content.replace(/<office:binary-data>[^<]*/, '')).trim()
    replaceWithText(formatPlaceholder('picture', description) + (caption && ` ${caption}`))
    return
  }
  const partName = posix.join(getAttribute(graphic, 'href') ?? 'missing', 'content.xml')
  const xml = partName === 'content.xml' ? '' : decodePart(parts, partName)
  // The converter reads formulas.
  if (/<(?:\w+:)?math[\s>]/.test(xml.slice(0, 1000) + graphic.content)) return
  // Removed so that many references to one part cannot multiply its size.
  if (xml) delete parts[partName]
  const chart = findElement(xml, 'chart')?.content
  const table = findElement(chart ?? '', 'table')
  if (!chart || !table) {
    replaceWithText(formatPlaceholder(chart ? 'chart' : 'embedded object', description))
    return
  }
  const title = `Chart: ${readChildText(chart, 'title')}`
  const rows = table.content.replace(/<draw:g>.*?(?:<\/draw:g>|$)/gs, '')
  const tableXml = `<table:table>${rows}</table:table>`
  frame.replace(
    buildTextFrame(title) +
      (frame.state.slide ? `<draw:frame>${tableXml}</draw:frame>` : buildFrame(tableXml)),
  )
}
