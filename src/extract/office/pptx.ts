import { escapeText } from 'entities'
import { strToU8 } from 'fflate'
import { formatPlaceholder } from '../../common/text/placeholders.ts'
import { findElement, getAttribute, readText, scanElements, scanTags } from '../../common/xml.ts'
import { decodePart, type Parts, readRelationships } from '../../common/zip-package.ts'
import { encodeMarkupRun, type MarkupElement, rewriteMarkup } from '../rich-text/markup.ts'
import type { RunFormat } from '../rich-text/runs.ts'
import type { Content } from '../types.ts'
import { toMarkdown } from './anydoc.ts'
import { buildPresentation, formatSlideMarker, type SlideDetails, splitSlides } from './slides.ts'
import { buildDocumentZip } from './zip.ts'

const DRAWING_NAMESPACE = 'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
const MAX_ADDRESS_LENGTH = 2048
const SHAPE_NAMES = new Set(['sp', 'pic', 'grpSp', 'graphicFrame', 'cxnSp'])

type Relationships = ReturnType<typeof readRelationships>

interface State {
  run?: RunFormat
  shape?: { isHidden?: boolean; description?: string; address?: string; isFooter?: boolean }
}

export function convertPptx(parts: Parts): Content {
  const authors = readAuthors(parts)
  const details: SlideDetails[] = []
  for (const name of Object.keys(parts)) {
    const directory = /^ppt\/(slides|notesSlides)\/[^/]+\.xml$/i.exec(name)?.[1]
    if (!directory) continue
    const relationships = readRelationships(parts, name)
    const slide = { isHidden: false, comments: takeComments(parts, relationships, authors) }
    const marker = /^slides$/i.test(directory) ? formatSlideMarker(details.push(slide) - 1) : ''
    parts[name] = strToU8(prepareSlide(decodePart(parts, name), marker, slide, relationships))
  }
  return buildPresentation(splitSlides(toMarkdown(buildDocumentZip(parts), 'pptx'), details))
}

/** Returns `xml` with what the converter would drop written as text, and fills in `slide`. */
function prepareSlide(
  xml: string,
  marker: string,
  slide: SlideDetails,
  relationships: Relationships,
): string {
  return rewriteMarkup<State>(xml, {
    isXml: true,
    initialState: {},
    onStart(element) {
      const { name, state } = element
      if (name === 'sld') slide.isHidden = /^(?:0|false)$/.test(element.getAttribute('show') ?? '')
      if (name === 'spTree' && marker)
        element.insert(element.contentStart, buildTextBox(element, marker))
      if (name === 'r' || name === 'fld') state.run = {}
      if (SHAPE_NAMES.has(name)) state.shape = {}
      if (name === 'cNvPr' && state.shape) {
        state.shape.isHidden = /^(?:1|true)$/.test(element.getAttribute('hidden') ?? '')
        state.shape.description = element.getAttribute('descr')
      }
      if (name === 'ph' && state.shape)
        state.shape.isFooter = element.getAttribute('type') === 'ftr'
      if (name === 'hlinkClick' && state.shape && element.parent?.name === 'cNvPr') {
        const link = relationships.get(element.getAttribute('id') ?? '')
        if (link?.type === 'hyperlink')
          state.shape.address = link.target.slice(0, MAX_ADDRESS_LENGTH)
      }
      if (!state.run) return
      const offset = name === 'rPr' ? Number.parseFloat(element.getAttribute('baseline') ?? '') : 0
      if (offset) state.run.position = offset > 0 ? 'superscript' : 'subscript'
      if (name === 'latin') state.run.font = element.getAttribute('typeface')
      if (name === 'sym') state.run.symbolFont = element.getAttribute('typeface')
    },
    onText(source, { name, state: { run } }) {
      if (name !== 't' || !run) return source
      return encodeMarkupRun(source, run)
    },
    onEnd(element) {
      if (!SHAPE_NAMES.has(element.name)) return
      const { isHidden, description, address, isFooter } = element.state.shape ?? {}
      if (address && !isHidden)
        element.insert(element.end, buildTextBox(element, `(link: ${address})`))
      if (isHidden) {
        slide.hasHiddenText ||= Boolean(findElement(element.content, 't'))
        element.replace('')
      } else if (isFooter) {
        slide.footer = readText(findElement(element.content, 'txBody')?.content ?? '')
      } else if (element.name === 'pic') {
        element.replace(buildTextBox(element, formatPlaceholder('picture', description)))
      } else if (
        element.name === 'graphicFrame' &&
        !findElement(element.content, 'tbl|chart|relIds')
      ) {
        element.replace(buildTextBox(element, formatPlaceholder('embedded object', description)))
      }
    },
  })
}

function buildTextBox({ prefix }: MarkupElement<State>, text: string): string {
  const paragraph = `<a:p ${DRAWING_NAMESPACE}><a:r><a:t>${escapeText(text)}</a:t></a:r></a:p>`
  return `<${prefix}sp><${prefix}txBody>${paragraph}</${prefix}txBody></${prefix}sp>`
}

function readAuthors(parts: Parts): Map<string | undefined, string | undefined> {
  const xml = decodePart(parts, 'ppt/commentAuthors.xml') + decodePart(parts, 'ppt/authors.xml')
  const tags = scanElements(xml, 'cmAuthor|author')
  return new Map(tags.map((tag) => [getAttribute(tag, 'id'), getAttribute(tag, 'name')]))
}

/** Returns the comments and replies of a slide. Removes their parts, so that each is read once. */
function takeComments(
  parts: Parts,
  relationships: Relationships,
  authors: ReturnType<typeof readAuthors>,
): SlideDetails['comments'] {
  const comments: SlideDetails['comments'] = []
  for (const { type, target } of relationships.values()) {
    if (type !== 'comments') continue
    const xml = decodePart(parts, target)
    delete parts[target]
    const openComments: SlideDetails['comments'] = []
    let textOffset = 0
    for (const tag of scanTags(xml, 'cm|reply|text|txBody')) {
      if (tag.name === 'cm' || tag.name === 'reply') {
        const comment = { author: authors.get(getAttribute(tag, 'authorId')) ?? '', text: '' }
        if (tag.isStart) comments.push(comment)
        if (tag.isStart) openComments.push(comment)
        if (tag.isEnd) openComments.pop()
      } else if (tag.isEnd) {
        const text = readText(xml.slice(textOffset, tag.offset).replace(/<\/\w+:p>/g, '\n')).trim()
        if (!tag.isStart) Object.assign(openComments.at(-1) ?? {}, { text })
      }
      textOffset = tag.offset
    }
  }
  return comments
}
