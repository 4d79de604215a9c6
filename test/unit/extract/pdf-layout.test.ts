import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { describeFont } from '../../../src/extract/pdf/fonts.ts'
import { layOutText } from '../../../src/extract/pdf/layout.ts'
import { mergeRules } from '../../../src/extract/pdf/rules.ts'
import { createWord } from '../../../src/extract/pdf/words.ts'

const COLUMN_WIDTH = 70
const ROW_HEIGHT = 14

const placement = fc.record({
  column: fc.nat(4),
  row: fc.nat(9),
  width: fc.constantFrom(20, 40, 130),
  prefix: fc.constantFrom('', 'Item', 'and'),
  fontName: fc.constantFrom('Regular', 'Bold'),
})
const buildRules = (indexes: number[], spacing: number) =>
  mergeRules(indexes.map((index) => ({ position: index * spacing - 2, start: -2, end: 400 })))

test('the layout of a PDF page loses no word', async () => {
  const property = fc.property(
    fc.array(placement, { maxLength: 40, size: 'max' }),
    fc.boolean(),
    fc.subarray([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
    fc.subarray([0, 1, 2, 3, 4, 5]),
    (placements, isDrawnByRow, rowRules, columnRules) => {
      if (isDrawnByRow) placements.sort((a, b) => a.row - b.row || a.column - b.column)
      const words = placements.map(({ column, row, width, prefix, fontName }, index) => {
        const [left, top] = [column * COLUMN_WIDTH, row * ROW_HEIGHT]
        const box = { left, top, right: left + width, bottom: top + 10 }
        const style = { font: describeFont(fontName), size: 10, isRotated: false }
        return createWord(`${prefix}${100 + index}`, box, top + 8, style)
      })
      const text = layOutText(words, [], [], {
        horizontal: buildRules(rowRules, ROW_HEIGHT),
        vertical: buildRules(columnRules, COLUMN_WIDTH),
      })
      expect(words.map((word) => word.text).filter((word) => !text.includes(word))).toEqual([])
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 1000 })
})
