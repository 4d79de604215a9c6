import { describe, expect, test } from 'vitest'
import { formatTablePrefix, TableTracker } from '../../../src/common/text/table-headers.ts'

const formatRow = (cells: string[]): string => `| ${cells.join(' | ')} |\n`
const formatHeader = (names: string[]): string =>
  formatRow(names) + formatRow(names.map(() => '---'))

/** Splits `text` before each of `markers`, and returns the prefix of each of those passages. */
function findPrefixes(text: string, markers: string[]): (string | undefined)[] {
  for (const marker of markers) expect(text).toContain(marker)
  const offsets = markers.map((marker) => text.indexOf(marker))
  const tracker = new TableTracker()
  tracker.consumeText(text.slice(0, offsets[0]))
  return offsets.map((offset, index) => {
    const position = tracker.consumeText(text.slice(offset, offsets[index + 1]))
    return position && formatTablePrefix(position)
  })
}

/** Returns the prefix for the position at which `marker` starts in `text`. */
function findPrefix(text: string, marker: string): string | undefined {
  return findPrefixes(text, [marker])[0]
}

const HEADER = formatHeader(['name', 'color', 'size', 'price'])
const ROWS = '| Kettle | black | large | 89 |\n| Scale | white | small | 59 |\n'
const DOCUMENT = `Introduction\n\n${HEADER}${ROWS}\nConclusion`

describe('a table whose header can be repeated', () => {
  test.each(['Introduction', 'color', 'Conclusion'])(
    'has no prefix outside its body: %s',
    (word) => {
      expect(findPrefix(DOCUMENT, word)).toBeUndefined()
    },
  )

  test('repeats the header at the start of a row', () => {
    expect(findPrefix(DOCUMENT, '| Scale')).toBe(HEADER)
  })

  test('opens the row inside its first cell', () => {
    expect(findPrefix(DOCUMENT, 'Scale')).toBe(`${HEADER}| `)
  })

  test('repeats the first cell and marks each skipped cell inside a row', () => {
    expect(findPrefix(DOCUMENT, '59')).toBe(`${HEADER}| Scale | … | … | `)
  })

  test('does not count an escaped pipe as a cell border', () => {
    expect(findPrefix(`${HEADER}| A \\| B | red | tiny | 1 |\n`, 'red')).toBe(
      `${HEADER}| A \\| B | `,
    )
  })

  test('truncates a long first cell to 60 characters', () => {
    const text = HEADER + formatRow(['x'.repeat(100), 'red', 'tiny', '1'])
    expect(findPrefix(text, 'red')).toBe(`${HEADER}| ${'x'.repeat(59)}… | `)
  })

  test('accepts CRLF line endings', () => {
    const prefix = findPrefix(DOCUMENT.replaceAll('\n', '\r\n'), '| Scale')
    expect(prefix).toBe(HEADER.replaceAll('\n', '\r\n'))
  })
})

describe('a table whose header is too long to repeat', () => {
  const names = Array.from({ length: 1000 }, (_, index) => `column${index}`)
  const text = formatHeader(names) + formatRow(names.map((_, index) => `value${index}`))

  test('names the first column, then the columns from the offset', () => {
    const header = formatHeader(['column0', 'column998', 'column999'])
    expect(findPrefix(text, 'value998')).toBe(`${header}| value0 | `)
  })

  test('omits the columns that exceed the length limit', () => {
    const prefix = findPrefix(text, 'value100')
    expect(prefix).toMatch(/^\| column0 \| column100 \| column101 \|/)
    expect(prefix?.length).toBeLessThan(4100)
  })
})

test('uses the header of the table that contains the offset', () => {
  const secondHeader = formatHeader(['city'])
  expect(findPrefix(`${HEADER}${ROWS}${secondHeader}| Oslo |\n`, '| Oslo')).toBe(secondHeader)
})

test('does not treat an empty row as a delimiter row', () => {
  expect(findPrefix(`${HEADER}${ROWS}| | | | |\n| Press | | | |\n`, '| Press')).toBe(HEADER)
})

test('returns the same prefixes for ascending offsets as for separate calls', () => {
  const words = ['Kettle', 'black', '89', 'Scale', 'small', 'Conclusion']
  const prefixes = findPrefixes(DOCUMENT, words)
  expect(prefixes).toEqual(words.map((word) => findPrefix(DOCUMENT, word)))
})
