import type { Buffer } from 'node:buffer'
import { createCorruptFileError, createEncryptedFileError } from '../../errors.ts'
import { TextBudget } from '../../limits.ts'
import type { Content } from '../../types.ts'
import { readStream } from '../compound-file.ts'
import {
  type BinaryRecord,
  decodeString,
  findRecord,
  findRecords,
  readRecords,
} from '../records.ts'
import { buildPresentation, type Slide } from '../slides.ts'
import { renderShapes } from './shapes.ts'
import { NUMBERING_ATOM, renderText, TEXT_HEADER, type TextContext } from './text.ts'

// Reads PowerPoint 97 files, as specified in [MS-PPT]. The document converter is not used, since it
// drops slide boundaries, tables, links, numbers, comments and superscripts.

const TYPES = {
  document: 0x03e8,
  slideAtom: 0x03ef,
  slideEntry: 0x03f3,
  slideShowInfo: 0x03f9,
  outlineExtensions: 0x0fae,
  font: 0x0fb7,
  string: 0x0fba,
  linkAtom: 0x0fd3,
  link: 0x0fd7,
  footers: 0x0fd9,
  footersAtom: 0x0fda,
  slideList: 0x0ff0,
  comment: 0x2ee0,
}
const SLIDES_INSTANCE = 0
const NOTES_INSTANCE = 2
const ENCRYPTED_TOKEN = 0xf3d1_c4df
const HIDDEN_FLAG = 4
const SLIDE_FOOTERS_INSTANCE = 3
const FOOTER_TEXT_INSTANCE = 2
const FOOTER_FLAG = 0x20

interface SlideEntry {
  id: number
  objectId: number
  /** The records of each placeholder's text. */
  texts: BinaryRecord[][]
}

/** `container` is a result of `CFB.read`. */
export function readPpt(container: unknown): Content {
  const currentUser = readStream(container, 'Current User')
  if (currentUser.readUInt32LE(12) === ENCRYPTED_TOKEN) throw createEncryptedFileError()
  const objects = new ObjectDirectory(
    readStream(container, 'PowerPoint Document'),
    currentUser.readUInt32LE(16),
  )
  const document = objects.takeObject(objects.documentId)
  if (document?.type !== TYPES.document) throw createCorruptFileError()
  const context = readTextContext(document.body)
  const outlineNumberings = readOutlineNumberings(document.body)
  const renderEntry = ({ id, texts }: SlideEntry, body: Buffer | undefined): string => {
    const outlineTexts = texts.map((records, index) =>
      renderText(records, outlineNumberings.get(`${id}/${index}`), context),
    )
    return renderShapes(body, { ...context, outlineTexts }).join('\n\n')
  }
  const notes = new Map(
    readSlideList(document.body, NOTES_INSTANCE).map((entry) => [
      entry.id,
      renderEntry(entry, objects.takeObject(entry.objectId)?.body),
    ]),
  )
  const defaultFooter = readFooter(document.body)
  const slides = readSlideList(document.body, SLIDES_INSTANCE).map((entry): Slide => {
    const body = objects.takeObject(entry.objectId)?.body
    const noteText = notes.get(findRecord(body, TYPES.slideAtom)?.readUInt32LE(16) ?? 0) ?? ''
    const comments = findRecords(body, TYPES.comment).map((comment) => ({
      author: decodeString(findRecord(comment.body, TYPES.string, 0)),
      text: decodeString(findRecord(comment.body, TYPES.string, 1)),
    }))
    return {
      text: [
        renderEntry(entry, body),
        context.budget.consumeText(noteText).replace(/^(?=.)/gm, '> '),
      ].join('\n\n'),
      isHidden: Boolean((findRecord(body, TYPES.slideShowInfo)?.[10] ?? 0) & HIDDEN_FLAG),
      comments: [...comments],
      footer: readFooter(body) ?? defaultFooter,
    }
  })
  return buildPresentation(slides)
}

/** Locates the current version of each object. A file also keeps those of earlier saves. */
class ObjectDirectory {
  readonly documentId: number
  readonly #stream: Buffer
  readonly #offsets = new Map<number, number>()
  /** Valid records do not overlap, so together they cannot exceed the stream. */
  #remainingLength: number

  constructor(stream: Buffer, lastEditOffset: number) {
    this.#stream = stream
    this.#remainingLength = stream.length
    this.documentId = stream.readUInt32LE(lastEditOffset + 24)
    for (let editOffset = lastEditOffset; editOffset > 0;) {
      const edit = this.#takeRecord(editOffset).body
      const directory = this.#takeRecord(edit.readUInt32LE(12)).body
      for (let offset = 0; offset < directory.length; offset += 4) {
        const header = directory.readUInt32LE(offset)
        const firstId = header & 0xf_ffff
        for (let id = firstId; id < firstId + (header >>> 20); id++) {
          offset += 4
          if (!this.#offsets.has(id)) this.#offsets.set(id, directory.readUInt32LE(offset))
        }
      }
      editOffset = edit.readUInt32LE(8) < editOffset ? edit.readUInt32LE(8) : 0
    }
  }

  takeObject(id: number): BinaryRecord | undefined {
    const offset = this.#offsets.get(id)
    return offset === undefined ? undefined : this.#takeRecord(offset)
  }

  #takeRecord(offset: number): BinaryRecord {
    const [record] = readRecords(this.#stream.subarray(offset))
    this.#remainingLength -= record?.body.length ?? 0
    if (!record || this.#remainingLength < 0) throw createCorruptFileError()
    return record
  }
}

/** Returns `undefined` if `container` has no footer settings, and '' if they disable the footer. */
function readFooter(container: Buffer | undefined): string | undefined {
  const settings =
    findRecord(container, TYPES.footers, SLIDE_FOOTERS_INSTANCE) ??
    findRecord(container, TYPES.footers, 0)
  if (!settings) return undefined
  const isDisplayed = (findRecord(settings, TYPES.footersAtom)?.[2] ?? 0) & FOOTER_FLAG
  return isDisplayed ? decodeString(findRecord(settings, TYPES.string, FOOTER_TEXT_INSTANCE)) : ''
}

function readTextContext(document: Buffer): TextContext {
  const fonts = findRecords(document, TYPES.font).map(({ body }) =>
    decodeString(body.subarray(0, 64)),
  )
  const links = findRecords(document, TYPES.link).map(
    ({ body }) =>
      [
        findRecord(body, TYPES.linkAtom)?.readUInt32LE(),
        decodeString(findRecord(body, TYPES.string, 1)),
      ] as const,
  )
  return { fonts: [...fonts], links: new Map(links), budget: new TextBudget() }
}

/** Returns the numbering atoms of placeholders, by slide id and text index. */
function readOutlineNumberings(document: Buffer): Map<string, Buffer> {
  const atoms = new Map<string, Buffer>()
  let key = ''
  for (const { type, instance, body } of readRecords(
    findRecord(document, TYPES.outlineExtensions),
  )) {
    if (type === NUMBERING_ATOM) atoms.set(key, body)
    else key = `${body.readUInt32LE()}/${instance}`
  }
  return atoms
}

function readSlideList(document: Buffer, instance: number): SlideEntry[] {
  const entries: SlideEntry[] = []
  for (const record of readRecords(findRecord(document, TYPES.slideList, instance))) {
    const { type, body } = record
    if (type === TYPES.slideEntry)
      entries.push({ objectId: body.readUInt32LE(), id: body.readUInt32LE(12), texts: [] })
    else if (type === TEXT_HEADER) entries.at(-1)?.texts.push([record])
    else entries.at(-1)?.texts.at(-1)?.push(record)
  }
  return entries
}
