import { Buffer } from 'node:buffer'
import { HIDDEN_MARKER, SEPARATOR } from '../../rich-text/runs.ts'
import type { Content } from '../../types.ts'
import { toMarkdown } from '../anydoc.ts'
import { writeCompoundFile } from '../compound-file.ts'
import { appendSections, type Sections } from '../sections.ts'
import { TextRewriter } from './text-rewriter.ts'
import {
  PAGE_BYTES,
  type Range,
  readRangeList,
  STORY_LENGTHS,
  TABLE_POINTERS,
  WordFile,
} from './word-file.ts'

// The converter keeps tables, lists and links, but ignores character properties such as "deleted",
// and skips all content outside the body and the notes. So it gets a copy of the file whose body
// has those properties applied, and is followed by the other content.

const INCOMPLETE_NOTICE =
  '(Text boxes, page headers, page footers and comments could not be read. ' +
  'The text above may include tracked deletions and hidden text.)'
const NOTE_SEPARATOR_COUNT = 6
/** The stories of each section: even, odd, even, odd, first page, first page. */
const PAGE_REGIONS = [
  'Page headers',
  'Page headers',
  'Page footers',
  'Page footers',
  'Page headers',
  'Page footers',
] as const
const NOTE_KINDS = [
  { story: 'footnotes', references: 'footnoteReferences', texts: 'footnoteTexts' },
  { story: 'endnotes', references: 'endnoteReferences', texts: 'endnoteTexts' },
] as const
/** The paragraph properties whose operand is an offset in the Data stream. */
const DATA_PROPERTY_CODES = [Uint8Array.of(0x46, 0x66), Uint8Array.of(0x6b, 0x64)]
const DATA_MARGIN_BYTES = 128 * 1024
const MIN_STREAM_BYTES = 4096
const ENCRYPTED_FLAG_OFFSET = 0x0b

type Story = Range & { heading: keyof Sections }

/** `container` is `bytes` as parsed by `CFB.read`. */
export function readDoc(bytes: Uint8Array, container: unknown): Content {
  const prepared = tryPrepareDoc(container)
  if (!prepared) {
    const text = appendSections(`${toMarkdown(bytes, 'doc')}\n\n${INCOMPLETE_NOTICE}`, {}, String)
    return { pages: [{ text }] }
  }
  const markdown = toMarkdown(prepared.bytes, 'doc')
  const [body = '', ...texts] = markdown.split(SEPARATOR)
  const sections: Sections = {
    'Text boxes': [],
    'Page headers': [],
    'Page footers': [],
    Comments: [],
  }
  for (const [index, { heading }] of prepared.stories.entries())
    sections[heading]?.push(texts[index] ?? '')
  const notes = texts[prepared.stories.length]?.trim() ?? ''
  const separator = notes.replace(HIDDEN_MARKER, '') && '\n\n'
  return { pages: [{ text: appendSections(body.trim() + separator + notes, sections, String) }] }
}

/** Returns `undefined` if the file is encrypted or its structures are malformed. */
function tryPrepareDoc(container: unknown): { bytes: Uint8Array; stories: Story[] } | undefined {
  try {
    const file = new WordFile(container)
    if (file.wordStream.readUInt8(ENCRYPTED_FLAG_OFFSET) & 1) return undefined
    const stories = listStories(file)
    return { bytes: rewriteFile(file, stories), stories }
  } catch (error) {
    if (error instanceof RangeError) return undefined
    throw error
  }
}

function listStories(file: WordFile): Story[] {
  const headers = file.getStory('headers')
  const regions = readRangeList(file.getTable('headers'), 0)
    .slice(NOTE_SEPARATOR_COUNT)
    .map(({ start, end }, index) => ({
      heading: PAGE_REGIONS[index % PAGE_REGIONS.length] ?? 'Page headers',
      start: headers.start + start,
      end: Math.min(headers.start + end, headers.end),
    }))
  const stories: Story[] = [
    { heading: 'Text boxes', ...file.getStory('textBoxes') },
    { heading: 'Text boxes', ...file.getStory('headerTextBoxes') },
    { heading: 'Comments', ...file.getStory('comments') },
    ...regions,
  ]
  return stories.filter(({ start, end }) => start < end)
}

function rewriteFile(file: WordFile, stories: Story[]): Uint8Array {
  const textLength = getTextLength(file)
  const rewriter = new TextRewriter(file, textLength)
  const lengths = new Map<number, number>()
  // The positions in these tables are updated in place, in a copy of their stream.
  const tableStream = Buffer.from(file.tableStream)
  const writePosition = (
    table: keyof typeof TABLE_POINTERS,
    index: number,
    value: number,
  ): void => {
    tableStream.writeUInt32LE(
      value,
      file.wordStream.readUInt32LE(TABLE_POINTERS[table]) + 4 * index,
    )
  }
  const references = NOTE_KINDS.flatMap(({ references: table }) =>
    readRangeList(file.getTable(table), 2).map(({ start }, index) => ({ table, index, start })),
  )
  const omittedNotes = new Set<string>()
  let position = 0
  for (const { table, index, start } of references.sort(
    (left, right) => left.start - right.start,
  )) {
    rewriter.copyRange({ start: position, end: start })
    writePosition(table, index, rewriter.length)
    position = start + 1
    const format = rewriter.copyRange({ start, end: position }, true)
    if (format?.isHidden || format?.isDeleted) omittedNotes.add(`${table}/${index}`)
  }
  rewriter.copyRange({ start: position, end: file.getStory('body').end })
  for (const story of [...stories, { start: 0, end: 0 }]) {
    rewriter.insertText(`\r${SEPARATOR}\r`)
    rewriter.copyRange(story)
  }
  lengths.set(STORY_LENGTHS.body, rewriter.length)
  for (const { story, references: table, texts } of NOTE_KINDS) {
    const source = file.getStory(story)
    const storyStart = rewriter.length
    for (const [index, { start, end }] of readRangeList(file.getTable(texts), 0).entries()) {
      // An omitted note keeps only its last paragraph mark.
      const isOmitted = omittedNotes.has(`${table}/${index}`)
      rewriter.copyRange({
        start: source.start + (isOmitted ? Math.max(start, end - 1) : start),
        end: Math.min(source.start + end, source.end),
      })
      writePosition(texts, index + 1, rewriter.length - storyStart)
    }
    lengths.set(STORY_LENGTHS[story], rewriter.length - storyStart)
  }
  const { insertedText, pieceTable } = rewriter.serialize()
  const wordStream = Buffer.concat([file.wordStream.subarray(0, textLength), insertedText])
  for (const offset of Object.values(STORY_LENGTHS))
    wordStream.writeUInt32LE(lengths.get(offset) ?? 0, offset)
  wordStream.writeUInt32LE(tableStream.length, TABLE_POINTERS.pieces)
  wordStream.writeUInt32LE(pieceTable.length, TABLE_POINTERS.pieces + 4)
  return writeCompoundFile({
    WordDocument: wordStream,
    [file.tableName]: Buffer.concat([tableStream, pieceTable]),
    Data: file.dataStream.subarray(0, getDataLength(file)),
  })
}

/** Returns the length of the WordDocument stream without the pictures at its end. */
function getTextLength(file: WordFile): number {
  const ends = [
    ...file
      .readPieces()
      .pieces.map((piece) => piece.offset + (piece.end - piece.start) * piece.bytesPerCharacter),
    ...[...file.getPageOffsets('characterPages'), ...file.getPageOffsets('paragraphPages')].map(
      (offset) => offset + PAGE_BYTES,
    ),
  ]
  return Math.min(
    ends.reduce((left, right) => Math.max(left, right), MIN_STREAM_BYTES),
    file.wordStream.length,
  )
}

/** Returns how much of the Data stream holds paragraph properties. The rest is pictures. */
function getDataLength(file: WordFile): number {
  let length = 0
  for (const { properties } of file.readPropertyRuns('paragraphPages')) {
    for (const code of DATA_PROPERTY_CODES) {
      const index = properties.indexOf(code)
      if (index < 0 || index + 6 > properties.length) continue
      length = Math.max(length, properties.readUInt32LE(index + 2) + DATA_MARGIN_BYTES)
    }
  }
  return length
}
