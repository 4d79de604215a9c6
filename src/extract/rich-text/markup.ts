import { decodeHTML, escapeText } from 'entities'
import { Parser } from 'htmlparser2'
import { encodeRun, isPlainFormat, type RunFormat } from './runs.ts'
import { TextEdits } from './text-edits.ts'

/** The parser's time per tag grows with the depth, so deeper elements are treated as empty. */
const MAX_DEPTH = 256
const SLICE_LENGTH = 64 * 1024

/** An element of XML or HTML source, with the operations that edit it. */
export class MarkupElement<State> {
  /** Without the namespace prefix. */
  readonly name: string
  /** With its colon, or ''. */
  readonly prefix: string
  /** A shallow copy of the parent's state. */
  readonly state: State
  readonly parent: MarkupElement<State> | undefined
  readonly #attributes: Record<string, string>
  readonly #edits: TextEdits
  start = 0
  contentStart = 0
  contentEnd = 0
  end = 0

  constructor(
    tag: { name: string; attributes: Record<string, string> },
    parent: MarkupElement<State> | undefined,
    state: State,
    edits: TextEdits,
  ) {
    this.prefix = tag.name.slice(0, tag.name.indexOf(':') + 1)
    this.name = tag.name.slice(this.prefix.length)
    this.#attributes = tag.attributes
    this.parent = parent
    this.state = { ...state }
    this.#edits = edits
  }

  /** The source between the tags, without edits. Available in `onEnd`. */
  get content(): string {
    return this.#edits.source.slice(this.contentStart, this.contentEnd)
  }

  /** Returns the decoded value of the attribute with the local name `name`. */
  getAttribute(name: string): string | undefined {
    for (const key in this.#attributes) {
      if (key === name || key.endsWith(`:${name}`)) return decodeHTML(this.#attributes[key] ?? '')
    }
    return undefined
  }

  /** Also discards the edits inside the element. */
  replace(markup: string): void {
    this.#edits.replace(this.start, this.end, markup)
  }

  replaceTags(startTag: string, endTag: string): void {
    this.#edits.replace(this.start, this.contentStart, startTag)
    this.#edits.replace(this.contentEnd, this.end, endTag)
  }

  insert(offset: number, markup: string): void {
    this.#edits.replace(offset, offset, markup)
  }
}

interface MarkupVisitor<State> {
  isXml: boolean
  initialState: State
  onStart?(element: MarkupElement<State>): void
  /** Returns the replacement of the text `source`, whose entities are not decoded. */
  onText?(source: string, parent: MarkupElement<State>): string
  onEnd?(element: MarkupElement<State>): void
  /** Whether the text before `element` gets no more edits, so that it can be output. */
  isBoundary?(element: MarkupElement<State>): boolean
}

class DepthLimitedParser extends Parser {
  depth = 0
  #isStartTag = false

  override onopentagname(start: number, endIndex: number): void {
    this.#isStartTag = true
    super.onopentagname(start, endIndex)
  }

  override onclosetag(start: number, endIndex: number): void {
    this.#isStartTag = false
    super.onclosetag(start, endIndex)
  }

  protected override isVoidElement(name: string): boolean {
    return (this.#isStartTag && this.depth >= MAX_DEPTH) || super.isVoidElement(name)
  }
}

/** Returns `source` with the edits that `visitor` makes. It builds no tree. */
export function rewriteMarkup<State>(source: string, visitor: MarkupVisitor<State>): string {
  return [...streamMarkup(source, visitor)].join('')
}

/** Yields the result of `rewriteMarkup` in segments that end at the visitor's boundaries. */
export function* streamMarkup<State>(
  source: string,
  visitor: MarkupVisitor<State>,
): Generator<string> {
  let boundary = 0
  const edits = new TextEdits(source)
  const root = new MarkupElement(
    { name: '', attributes: {} },
    undefined,
    visitor.initialState,
    edits,
  )
  let current = root
  /** The end of the last token, where an element without an end tag ends. */
  let offset = 0
  const parser: DepthLimitedParser = new DepthLimitedParser(
    {
      onopentag(name, attributes) {
        current = new MarkupElement({ name, attributes }, current, current.state, edits)
        offset = source.indexOf('>', parser.endIndex) + 1 || source.length
        current.start = parser.startIndex
        current.contentStart = offset
        parser.depth++
        if (visitor.isBoundary?.(current)) boundary = current.start
        visitor.onStart?.(current)
      },
      ontext(text) {
        offset = parser.endIndex + 1
        const replacement = visitor.onText?.(text, current) ?? text
        if (replacement !== text) edits.replace(offset - text.length, offset, replacement)
      },
      onclosetag(_name, isImplied) {
        current.contentEnd = isImplied ? offset : Math.max(offset, parser.startIndex)
        if (!isImplied) offset = source.indexOf('>', parser.endIndex) + 1 || source.length
        current.end = offset
        visitor.onEnd?.(current)
        current = current.parent ?? root
        parser.depth--
      },
    },
    { xmlMode: visitor.isXml, decodeEntities: false },
  )
  for (let start = 0; start < source.length;) {
    // A slice ends before a tag, so that no entity is split.
    const tagOffset = source.indexOf('<', start + SLICE_LENGTH)
    const end = tagOffset < 0 ? source.length : tagOffset
    parser.write(source.slice(start, end))
    if (boundary > start && end < source.length) yield edits.apply(boundary)
    start = end
  }
  parser.end()
  yield edits.apply()
}

/** `encodeRun` for text whose entities are not decoded. */
export function encodeMarkupRun(source: string, format: RunFormat): string {
  return isPlainFormat(format) ? source : escapeText(encodeRun(decodeHTML(source), format))
}
