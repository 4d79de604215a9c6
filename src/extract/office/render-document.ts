import type { Block, Document, Inline, List, Style, Table } from '@firecrawl/anydoc-wasm'
import { formatCheckbox, formatPlaceholder } from '../../common/text/placeholders.ts'
import { formatListNumber } from '../rich-text/list-numbers.ts'
import { HIDDEN_MARKER, LABEL_MARKER } from '../rich-text/runs.ts'
import { renderTable } from './render-table.ts'

// The converter's own Markdown leaves merged cells empty and drops pictures without a trace.

const SCRIPT = /^([\ufdd0\ufdd1])[^\ufdd0\ufdd1]*\1$/

export function renderDocument({ blocks, notes }: Document): string {
  // A note whose reference is hidden or deleted arrives without text.
  const emptyNotes = notes.filter(({ blocks }) => !new Renderer().renderBlocks(blocks))
  const renderer = new Renderer(new Set(emptyNotes.map(({ id }) => id)))
  const body = renderer.renderBlocks(blocks)
  const noteTexts = notes.flatMap(({ id, blocks }) => {
    const text = renderer.renderBlocks(blocks)
    return text ? `[^${renderer.getNoteNumber(id)}]: ${indentLines(text, 4)}` : []
  })
  return [body, ...noteTexts].join('\n\n') + (renderer.hasHiddenText ? HIDDEN_MARKER : '')
}

export function formatLink(text: string, address: string): string {
  const escapedAddress = address.replace(
    /[ ()]/g,
    (character) => `%${character.charCodeAt(0).toString(16)}`,
  )
  return `[${text || address}](${escapedAddress})`
}

/** Returns `text` in Markdown emphasis, with its outer whitespace outside the delimiters. */
export function applyStyle(text: string, { bold, italic, strike, code }: Partial<Style>): string {
  const content = text.trim()
  // `10*^6*` would read as a multiplication.
  const isScript = SCRIPT.test(content)
  const delimiters = [
    strike && '~~',
    bold && !isScript && '**',
    italic && !isScript && '*',
    code && '`',
  ].filter(Boolean)
  if (delimiters.length === 0 || !content) return text
  return text.replace(
    content,
    () => delimiters.join('') + content + delimiters.toReversed().join(''),
  )
}

class Renderer {
  hasHiddenText = false
  #tableDepth = 0
  readonly #noteNumbers = new Map<string, number>()
  readonly #emptyNoteIds: Set<string>

  constructor(emptyNoteIds = new Set<string>()) {
    this.#emptyNoteIds = emptyNoteIds
  }

  /** Notes are numbered in the order of their first reference. */
  getNoteNumber(id: string): number {
    const number = this.#noteNumbers.get(id) ?? this.#noteNumbers.size + 1
    this.#noteNumbers.set(id, number)
    return number
  }

  renderBlocks(blocks: Block[] = [], separator = '\n\n'): string {
    return blocks
      .map((block) => this.#renderBlock(block))
      .filter(Boolean)
      .join(separator)
  }

  #renderBlock(block: Block): string {
    if (block.list) return this.#renderList(block.list)
    if (block.table) return this.#renderTable(block.table)
    switch (block.kind) {
      case 'heading': {
        const text = this.#renderParagraph(block.content).replaceAll('\n', ' ')
        return text && `${'#'.repeat(Math.min(block.level ?? 1, 6))} ${text}`
      }
      case 'blockQuote':
        return this.renderBlocks(block.blocks)
          .replace(/^(?=.)/gm, '> ')
          .replaceAll('\n\n', '\n>\n')
      case 'codeBlock':
        return `\`\`\`${block.lang ?? ''}\n${block.text?.trimEnd()}\n\`\`\``
      case 'math':
        return `$$\n${block.text}\n$$`
      case 'rule':
        return '---'
      default:
        // Text must not be mistaken for a heading, a quotation or a table row.
        return this.#renderParagraph(block.content).replace(/^(?=#+ |>|\|)/gm, '\\')
    }
  }

  #renderParagraph(inlines: Inline[] = []): string {
    const labelIndex = findLabelIndex(inlines)
    if (labelIndex < 0) return this.#renderInlines(inlines).trim()
    // What precedes the label is the converter's own number. A label can span several inlines.
    const endIndex = inlines.findLastIndex(({ text }) => text?.includes(LABEL_MARKER))
    const labelTexts = inlines.slice(labelIndex, endIndex + 1).map(({ text }) => text)
    const [, label = '', remainder] = labelTexts.join('').split(LABEL_MARKER)
    const firstInline: Inline = {
      kind: 'text',
      style: inlines[endIndex]?.style,
      text: remainder ?? '',
    }
    const text = this.#renderInlines([firstInline, ...inlines.slice(endIndex + 1)])
    return `${label} ${text.trim()}`.trim()
  }

  #renderInlines(inlines: Inline[] = []): string {
    const segments: string[] = []
    let pendingText = ''
    for (const [index, inline] of inlines.entries()) {
      if (!inline.style) {
        segments.push(this.#renderObject(inline))
        continue
      }
      pendingText += inline.text
      if (isSameStyle(inline.style, inlines[index + 1]?.style)) continue
      this.hasHiddenText ||= pendingText.includes(HIDDEN_MARKER)
      segments.push(applyStyle(pendingText.replaceAll(HIDDEN_MARKER, ''), inline.style))
      pendingText = ''
    }
    return segments.join('')
  }

  #renderObject(inline: Inline): string {
    switch (inline.kind) {
      case 'link': {
        const text = this.#renderInlines(inline.content)
        const { target } = inline
        // A link whose text is hidden or deleted has no text.
        return target && target.kind !== 'anchor' && text ? formatLink(text, target.value) : text
      }
      case 'image':
        return formatPlaceholder('picture', inline.alt)
      case 'noteRef': {
        const id = inline.noteId ?? ''
        return this.#emptyNoteIds.has(id) ? '' : `[^${this.getNoteNumber(id)}]`
      }
      case 'lineBreak':
        return '\n'
      case 'math':
        return `$${inline.text}$`
      case 'checkbox':
        return formatCheckbox(Boolean(inline.checked))
      default:
        return ''
    }
  }

  #renderList({ items, marker, start }: List): string {
    const lines = items.flatMap(({ blocks, markerLabel }, index) => {
      const text = indentLines(this.renderBlocks(blocks, '\n'), 2)
      if (!text || findLabelIndex(blocks[0]?.content) >= 0) return text || []
      // The item stands for a skipped level.
      if (blocks[0]?.list) return `  ${text}`
      // In a cell, a hyphen would read as a minus sign.
      if (marker === 'bullet') return `${this.#tableDepth ? '•' : '-'} ${text}`
      return `${markerLabel ?? `${formatListNumber(start + index, marker)}.`} ${text}`
    })
    return lines.join('\n')
  }

  #renderTable({ grid, headerRows, kind }: Table): string {
    this.#tableDepth++
    const cells = grid.flatMap((slots, row) =>
      slots.flatMap(({ cell }, column) => {
        if (!cell) return []
        const { blocks, rowSpan, colSpan: columnSpan } = cell
        return { row, column, rowSpan, columnSpan, text: this.renderBlocks(blocks) }
      }),
    )
    this.#tableDepth--
    // Markdown has no nested tables.
    if (this.#tableDepth) {
      const rows = Map.groupBy(cells, ({ row }) => row).values()
      return rows
        .map((row) => row.map(({ text }) => text).join(' / '))
        .toArray()
        .join('\n')
    }
    if (kind === 'layout' && cells.length === 1) return cells[0]?.text ?? ''
    return renderTable(cells, headerRows > 0)
  }
}

function findLabelIndex(inlines: Inline[] = []): number {
  return inlines.findIndex(({ text }) => text?.includes(LABEL_MARKER))
}

function isSameStyle(left: Style, right: Style | undefined): boolean {
  return (
    left.bold === right?.bold &&
    left.italic === right.italic &&
    left.strike === right.strike &&
    left.code === right.code
  )
}

function indentLines(text: string, width: number): string {
  return text.replace(/\n(?=.)/g, `\n${' '.repeat(width)}`)
}
