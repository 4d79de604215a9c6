import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { PassageSplitter, splitPassages, splitText } from '../../../src/common/text/passages.ts'

const TOKENS = ['word', ' ', '. ', ' | ', '\n', '\n\n', '。', '漢', '😀', '👩‍👩‍👧', 'e\u0301']
const textArbitrary = fc.string({ unit: fc.constantFrom(...TOKENS), maxLength: 200, size: 'max' })

describe('splitText', () => {
  test('returns no chunks for an empty text', () => {
    expect(splitText('', 10)).toEqual([])
  })

  test('does not split a text of exactly maxLength', () => {
    expect(splitText('one two th', 10)).toEqual(['one two th'])
  })

  test.each([
    ['paragraph', 'line', 'aaaaaa\n\n', 'bbb\ncccccccccccc'],
    ['line', 'cell', 'aaaaaa\n', 'bbb | cccccccccccc'],
    ['cell', 'sentence', 'aaaaaa | ', 'bbb. cccccccccccc'],
    ['sentence', 'word', 'aaaaaa. ', 'bbb cccccccccccc'],
    ['CJK sentence', 'word', 'aaaaaa。', 'bbb cccccccccccc'],
  ])('prefers a %s break to a later %s break', (_preferred, _other, first, second) => {
    expect(splitText(first + second, 20)).toEqual([first, second])
  })

  test('skips a preferred break within the first quarter of maxLength', () => {
    expect(splitText('a\n\nbbbbbbbbbb cccccccccc', 20)).toEqual(['a\n\nbbbbbbbbbb ', 'cccccccccc'])
  })

  test('uses a break within the first quarter if there is no other', () => {
    expect(splitText(`a ${'b'.repeat(20)}`, 20)).toEqual(['a ', 'b'.repeat(20)])
  })

  test('splits a text without separators between graphemes', () => {
    expect(splitText('abc👩‍👩‍👧', 10)).toEqual(['abc', '👩‍👩‍👧'])
  })

  test('splits a grapheme longer than maxLength between code points', () => {
    expect(splitText('👩‍👩‍👧', 4)).toEqual(['👩‍', '👩‍', '👧'])
  })

  test('returns well-formed chunks within maxLength that concatenate to the text', async () => {
    await fc.assert(
      fc.property(textArbitrary, fc.integer({ min: 3, max: 60 }), (text, maxLength) => {
        const chunks = splitText(text, maxLength)
        expect(chunks.join('')).toBe(text)
        expect(chunks.filter((chunk) => !chunk || chunk.length > maxLength)).toEqual([])
        expect(chunks.filter((chunk) => !chunk.isWellFormed())).toEqual([])
      }),
    )
  })
})

describe('splitPassages', () => {
  test('copies the location to passages of at most 1,200 characters', () => {
    const location = { page: 2, endPage: 3, heading: 'page 2' }
    expect(splitPassages('a'.repeat(1201), location)).toStrictEqual([
      { ...location, text: 'a'.repeat(1200) },
      { ...location, text: 'a' },
    ])
  })

  test('adds the header only to passages that continue a table', () => {
    const header = '| name | total |\n| --- | --- |\n'
    const text = `${header}${'| Kettle | 89 |\n'.repeat(100)}\n${'Prose. '.repeat(150)}`
    const headers = splitPassages(text, { page: 1 }).map((passage) => passage.header)
    expect(headers).toEqual([undefined, header, undefined])
  })
})

test('PassageSplitter returns the same passages wherever the chunks end', async () => {
  const table = `| name | total |\n| --- | --- |\n${'| Kettle | 89 |\n'.repeat(200)}\n`
  const splitChunks = (chunks) => {
    const splitter = new PassageSplitter()
    return [...chunks.flatMap((chunk) => splitter.splitChunk(chunk)), ...splitter.flushPassages()]
  }
  await fc.assert(
    fc.property(textArbitrary, fc.integer({ min: 50, max: 3000 }), (prose, chunkLength) => {
      const text = `${prose.repeat(8)}\n${table}${prose.repeat(8)}`
      const chunks = text.match(new RegExp(`.{1,${chunkLength}}`, 'gsu'))
      expect(splitChunks(chunks)).toEqual(splitChunks([text]))
    }),
    { seed: 1 },
  )
})
