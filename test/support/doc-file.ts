import { Buffer } from 'node:buffer'
import { writeCompoundFile } from '../../src/extract/office/compound-file.ts'

/** Text, with the bytes of its character properties if it has any. */
type Run = string | { text: string; properties: number[] }

const TEXT_OFFSET = 1024
const PROPERTY_PAGE_OFFSET = 3584
const PAGE_BYTES = 512

/**
 * Returns a Word 97 file with one UTF-16 text piece. A paragraph ends with `\r`. `font` has index
 * 0.
 */
export function buildDoc(
  body: Run[],
  {
    header = '',
    footer = '',
    comment = '',
    footnote = '',
    textBox = '',
    font = '',
    data = [] as number[],
    styles = [] as number[],
  } = {},
): Uint8Array {
  const runs = body.map((run) => (typeof run === 'string' ? { text: run, properties: [] } : run))
  const bodyText = runs.map(({ text }) => text).join('')
  // Six note separators, then the even header, odd header, even footer and odd footer.
  const stories = ['', '', '', '', '', '', '', `${header}\r\r`, '', `${footer}\r\r`]
  const textByLengthOffset: [number, string][] = [
    [0x4c, bodyText],
    [0x50, footnote && `${footnote}\r\r`],
    [0x54, `${stories.join('')}\r`],
    [0x5c, `${comment}\r\r`],
    [0x64, `${textBox}\r\r`],
  ]
  const text = textByLengthOffset.map(([, part]) => part).join('')

  const wordStream = Buffer.alloc(PROPERTY_PAGE_OFFSET + PAGE_BYTES)
  wordStream.writeUInt16LE(0xa5ec, 0)
  for (const [offset, part] of textByLengthOffset) wordStream.writeUInt32LE(part.length, offset)
  wordStream.write(text, TEXT_OFFSET, 'utf16le')

  const runOffsets = getBoundaries(runs.map((run) => run.text)).map(
    (index) => TEXT_OFFSET + 2 * index,
  )
  const page = wordStream.subarray(PROPERTY_PAGE_OFFSET)
  page.set(encodeIntegers(runOffsets))
  for (const [index, { properties }] of runs.entries()) {
    const offset = 256 + 16 * index
    page[4 * runOffsets.length + index] = offset / 2
    page.set([properties.length, ...properties], offset)
  }
  page[PAGE_BYTES - 1] = runs.length

  const pieceTable = Buffer.alloc(21)
  pieceTable[0] = 2
  pieceTable.set(encodeIntegers([16, 0, text.length]), 1)
  pieceTable.writeUInt32LE(TEXT_OFFSET, 15)
  const fontName = Buffer.from(`${font}\0`, 'utf16le')
  const tableByPointerOffset: [number, Uint8Array][] = [
    [0xf2, encodeIntegers(getBoundaries(stories))],
    [
      0xfa,
      encodeIntegers([TEXT_OFFSET, runOffsets.at(-1) ?? 0, PROPERTY_PAGE_OFFSET / PAGE_BYTES]),
    ],
    [0xa2, Uint8Array.from(styles)],
    [0x112, Uint8Array.of(1, 0, 0, 0, 39 + fontName.length, ...Array(39).fill(0), ...fontName)],
    [0x1a2, pieceTable],
  ]
  if (footnote) {
    // The reference is the character `\x02` in the body.
    tableByPointerOffset.push(
      [0xaa, Uint8Array.of(...encodeIntegers([bodyText.indexOf('\x02'), bodyText.length]), 1, 0)],
      [0xb2, encodeIntegers([0, footnote.length + 1, footnote.length + 2])],
    )
  }
  let tableStream = Buffer.alloc(0)
  for (const [offset, table] of tableByPointerOffset) {
    wordStream.set(encodeIntegers([tableStream.length, table.length]), offset)
    tableStream = Buffer.concat([tableStream, table])
  }
  return writeCompoundFile({
    WordDocument: wordStream,
    '0Table': tableStream,
    Data: Uint8Array.from(data),
  })
}

function getBoundaries(parts: string[]): number[] {
  return [0, ...parts.map((_, index) => parts.slice(0, index + 1).join('').length)]
}

function encodeIntegers(values: number[]): Uint8Array {
  return new Uint8Array(Uint32Array.from(values).buffer)
}
