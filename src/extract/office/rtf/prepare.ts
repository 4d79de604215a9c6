import { formatCheckbox, formatPlaceholder } from '../../../common/text/placeholders.ts'
import { isSymbolFont } from '../../../common/text/symbol-fonts.ts'
import { createTooLargeError } from '../../errors.ts'
import {
  encodeRun,
  isPlainFormat,
  LABEL_MARKER,
  POSITION_MARKERS,
  type RunFormat,
} from '../../rich-text/runs.ts'
import { TextEdits } from '../../rich-text/text-edits.ts'
import { readSymbolField } from '../symbol-codes.ts'

/** A control word, a run of text, a brace or a control symbol. */
const TOKEN =
  /\\([a-zA-Z]+)(-?\d+)? ?|((?:[^\\{}]+|\\'[\da-fA-F]{2}|\\[\\{}~_-]){1,4096})|[{}]|\\./gs
/** One character of the text that follows `\u` for readers without Unicode. */
const FALLBACK_CHARACTER = /[\r\n]*(?:\\'[\da-f]{2}|[^\\{}])/iy
const PARAGRAPH_BOUNDARY = /^(?:par|cell|nestcell|row|sect)$/
const CHARACTER_WORD = /^(?:e[mn]dash|bullet|[lr](?:dbl)?quote|tab|line|e[mn]space)$/
/** The groups whose text is data. Other such groups start with `\*`. */
const DATA_DESTINATION = /^(?:fonttbl|colortbl|stylesheet|info|pict|sp|listtext|pntext|xe|tc)$/
const TEXT_DESTINATION = /^(?:footnote|annotation|shptxt|(?:header|footer)[lrf]?)$/
const GRAPHIC_DESTINATION = /^(?:shp|shpgrp|shppict|nonshppict|pict|object)$/
/** The properties of a field or a graphic are within this distance of its start. */
const MAX_PROPERTIES_LENGTH = 8192
const MAX_DEPTH = 256
/** In half-points. */
const MIN_RAISED_OFFSET = 4
/** The value of `\ffres` if the field has its default. */
const DEFAULT_RESULT = '25'

interface Group {
  start: number
  format: RunFormat
  fallbackLength: number
  isData: boolean
  destination?: string
  /** The outermost graphic that contains the group. */
  graphic?: { start: number; hasPicture: boolean }
}

/** Returns `rtf` with what the converter would drop or misread written as text. */
export function prepareRtf(rtf: string, fontTable: string): string {
  const fonts = parseFonts(fontTable)
  const edits = new TextEdits(rtf)
  const parents: Group[] = []
  let group: Group = { start: 0, format: {}, fallbackLength: 1, isData: false }
  let isParagraphStart = true
  const tokens = new RegExp(TOKEN)
  for (let token = tokens.exec(rtf); token; token = tokens.exec(rtf)) {
    const { 0: source, 1: word = '', 2: parameter, 3: text, index } = token
    if (!group.isData && PARAGRAPH_BOUNDARY.test(word)) isParagraphStart = true
    if (!group.isData && (word === 'u' || text?.trim())) isParagraphStart = false
    if (source === '{') {
      if (parents.push(group) > MAX_DEPTH) {
        throw createTooLargeError(
          `The document has more than ${MAX_DEPTH} levels of nested groups.`,
        )
      }
      group = { ...group, start: index, destination: undefined }
    } else if (source === '}') {
      if (!group.format.isHidden && !group.format.isDeleted)
        replaceGroup(group, tokens.lastIndex, edits)
      // LibreOffice also writes the numbers of a note's paragraphs in the paragraph that cites it.
      if (group.destination === 'listtext' && isParagraphStart) {
        insertListLabel(group, tokens.lastIndex, edits)
        isParagraphStart = false
      }
      const outerFormat = parents.at(-1)?.format
      if (group.destination === 'footnote' && (outerFormat?.isHidden || outerFormat?.isDeleted))
        edits.replace(group.start, tokens.lastIndex, escapeRtf(encodeRun('note', outerFormat)))
      group = parents.pop() ?? group
    } else if (source === '\\*') group.isData = true
    else if (word === 'bin') tokens.lastIndex += Math.max(0, Number(parameter ?? 0))
    else if (text || word === 'u' || CHARACTER_WORD.test(word)) {
      if (group.isData || isPlainFormat(group.format) || !/[^\r\n]/.test(source)) continue
      for (let count = word === 'u' ? group.fallbackLength : 0; count > 0; count--) {
        FALLBACK_CHARACTER.lastIndex = tokens.lastIndex
        if (!FALLBACK_CHARACTER.test(rtf)) break
        tokens.lastIndex = FALLBACK_CHARACTER.lastIndex
      }
      const character = word === 'u' ? String.fromCharCode(Number(parameter)) : undefined
      edits.replace(index, tokens.lastIndex, encodeToken(source, character, group.format))
    } else if (word) applyControlWord(group, word, Number(parameter ?? 1), fonts)
  }
  return edits.apply()
}

function parseFonts(fontTable: string): Map<number, string> {
  const entries = fontTable.replace(/\{\\\*[^{}]*\}/g, '').split(';')
  return new Map(
    entries.map((entry) => [
      Number(/\\f(\d+)/.exec(entry)?.[1]),
      entry.replace(/\\[a-z]+-?\d*|[{}]/g, '').trim(),
    ]),
  )
}

function applyControlWord(
  group: Group,
  word: string,
  value: number,
  fonts: Map<number, string>,
): void {
  const setFormat = (format: RunFormat): void => {
    group.format = { ...group.format, ...format }
  }
  if (word === 'plain') group.format = {}
  else if (word === 'f') setFormat({ font: fonts.get(value) })
  else if (word === 'v') setFormat({ isHidden: value !== 0 })
  else if (word === 'deleted') setFormat({ isDeleted: value !== 0 })
  else if (word === 'super' || word === 'sub')
    setFormat({ position: value ? `${word}script` : 'baseline' })
  else if (word === 'nosupersub') setFormat({ position: 'baseline' })
  else if (word === 'up' && (group.format.position ?? 'raised') === 'raised') {
    setFormat({ position: value >= MIN_RAISED_OFFSET ? 'raised' : undefined })
  } else if (word === 'uc') group.fallbackLength = value
  if (group.destination) return
  group.destination = word
  if (DATA_DESTINATION.test(word)) group.isData = true
  if (TEXT_DESTINATION.test(word)) Object.assign(group, { isData: false, graphic: undefined })
  if (GRAPHIC_DESTINATION.test(word)) group.graphic ??= { start: group.start, hasPicture: false }
  if (word === 'pict' && group.graphic) group.graphic.hasPicture = true
}

/** `character` is the value of a `\u` token. Other text stays in the document's code page. */
function encodeToken(source: string, character: string | undefined, format: RunFormat): string {
  const { position = 'baseline', font, isHidden, isDeleted } = format
  const isControlWord = /^\\[a-z]/.test(source)
  if (character || isHidden || isDeleted || (isSymbolFont(font) && !isControlWord)) {
    const text = source.replace(/[\r\n]|\\'(..)|\\(.)/g, (_, hex, escaped = '') =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : escaped,
    )
    return escapeRtf(encodeRun(character ?? text, format))
  }
  const marker =
    position === 'baseline' || !source.trim() ? '' : escapeRtf(POSITION_MARKERS[position])
  return marker + source + marker
}

function escapeRtf(text: string): string {
  const escapedText = text.replace(
    /[^ -[\]-z]/g,
    (character) => `\\u${(character.charCodeAt(0) << 16) >> 16} `,
  )
  return `{\\uc0 ${escapedText}}`
}

/** Replaces a field that has no stored result, and appends a placeholder to a graphic. */
function replaceGroup({ start, destination, graphic }: Group, end: number, edits: TextEdits): void {
  const source = edits.source.slice(start, Math.min(end, start + MAX_PROPERTIES_LENGTH))
  if (destination === 'field') {
    const value = readField(source)
    if (value) edits.replace(start, end, value)
  }
  if (graphic?.start !== start) return
  const findProperty = (name: string): string =>
    new RegExp(`\\\\sn ${name}\\}\\s*\\{\\\\sv ([^{}]*)\\}`).exec(source)?.[1]?.trim() ?? ''
  if (destination === 'nonshppict') edits.replace(start, end, '{}')
  else if (destination === 'object') {
    const placeholder = `{${formatPlaceholder('embedded object')}}`
    edits.replace(graphic.hasPicture ? start : end, end, placeholder)
  } else if (graphic.hasPicture) {
    const placeholder = `{${formatPlaceholder('picture', findProperty('wzDescription'))}}`
    edits.replace(destination?.endsWith('pict') ? start : end, end, placeholder)
  } else if (findProperty('gtextUNICODE'))
    edits.replace(end, end, `{ ${findProperty('gtextUNICODE')} }`)
}

/**
 * Inserts the number that the file's writer displayed, unless it is a bullet. The converter
 * computes its own, and restarts it at each instance of a shared list.
 */
function insertListLabel({ start, format }: Group, end: number, edits: TextEdits): void {
  if (format.isHidden || format.isDeleted) return
  const label = edits.source
    .slice(start, end)
    .replace(/\\(?!u-?\d)[a-z]+-?\d* ?|[{}\r\n]/g, '')
    .trim()
  const marker = escapeRtf(LABEL_MARKER)
  if (/\d|[a-z][.)]/i.test(label.replace(/\\'..|\\u-?\d+/g, '')))
    edits.replace(end, end, `{${marker}${label}${marker}}`)
}

/** Returns the RTF of a check box, a drop-down list or a symbol, or '' for another field. */
function readField(source: string): string {
  const instruction = (source.split('\\fldrslt', 1)[0] ?? '')
    .replace(/\\\\|\\\*|\\[a-z]+-?\d* ?|[{}\r\n]/g, (token) => (token === '\\\\' ? '\\' : ''))
    .trim()
  const result = /\\ffres(\d+)/.exec(source)?.[1] ?? DEFAULT_RESULT
  const index = Number(
    result === DEFAULT_RESULT ? (/\\ffdefres(\d+)/.exec(source)?.[1] ?? 0) : result,
  )
  if (instruction.startsWith('FORMCHECKBOX')) {
    const hasState = source.includes('\\formfield')
    return escapeRtf(hasState ? formatCheckbox(index > 0) : formatPlaceholder('form control'))
  }
  if (instruction.startsWith('FORMDROPDOWN')) {
    const entry = [...source.matchAll(/\\ffl\b ?((?:[^\\{}]|\\.)*)\}/g)][index]?.[1]
    return entry ? `{${entry}}` : ''
  }
  const symbol = readSymbolField(instruction)
  return symbol && escapeRtf(symbol)
}
